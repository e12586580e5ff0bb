"""SAM's graphs: built without PyTorch, once, and with nothing reported to anyone."""

import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import onnx
import pytest

from stillthere.core.errors import ModelError
from stillthere.pretrained import layers
from stillthere.pretrained.graphs import INPUT
from stillthere.pretrained.telemetry import SWITCHES
from stillthere.pretrained.weights import Weights
from stillthere.sources.pixels.sam import converting
from stillthere.sources.pixels.sam.graphs.tokens import order

MATRIX = np.random.default_rng(0).standard_normal((6, 40), np.float32)


@pytest.fixture
def assets(tmp_path, monkeypatch):
    folder = tmp_path / "assets"
    folder.mkdir()
    monkeypatch.setattr("huggingface_hub.cached_assets_path", lambda *_: folder)
    return folder


def checkpoint(folder, **config):
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "model.safetensors").write_bytes(b"cut short")
    return Weights("mine", folder, "abc")


def linear_layer(matrix):
    net = layers.Layers({"w.weight": matrix, "w.bias": np.arange(6.0)}.get)
    return net, net.linear(INPUT, "w")


@pytest.mark.parametrize(("bits", "most"), [(7, 63), (8, 127)])
def test_int8_weights_have_the_range_that_the_processor_can_sum(monkeypatch, bits, most):
    monkeypatch.setattr(layers, "weight_bits", lambda: bits)
    net, output = linear_layer(MATRIX)
    model = onnx.load_from_string(net.serialised({INPUT: (np.float32, 2)}, [output]))
    tensors = map(onnx.numpy_helper.to_array, model.graph.initializer)
    (whole,) = (each for each in tensors if each.dtype == np.int8)
    assert np.abs(whole).max(axis=0).tolist() == [most] * 6


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_a_layer_computes_with_the_checkpoints_weights(kind):
    matrix = (MATRIX * [[1], [0], [1], [1], [1], [1]]).astype(kind)
    net, output = linear_layer(matrix)
    (product,) = net.compile(2, output)(MATRIX[:3])
    assert product == pytest.approx(MATRIX[:3] @ matrix.T + np.arange(6), abs=0.3)


@pytest.mark.parametrize(("stride", "window"), [(4, 2), (4, 8), (8, 4), (16, 14), (32, 7)])
def test_each_window_is_a_run_of_tokens(stride, window):
    grid = 448 // stride
    rows, columns = np.divmod(order(448, stride).reshape(-1, window**2), grid)
    assert not np.ptp(rows // window, axis=1).any()
    assert not np.ptp(columns // window, axis=1).any()
    assert sorted(order(448, stride)) == list(range(grid**2))


def test_those_who_ask_at_once_share_one_conversion(tmp_path, assets, monkeypatch):
    weights, conversions, all_came = checkpoint(tmp_path), [], Barrier(3)
    real_lock = converting.FileLock

    def lock_once_all_have_found_nothing(path):
        all_came.wait(10)
        return real_lock(path)

    monkeypatch.setattr(converting, "FileLock", lock_once_all_have_found_nothing)
    monkeypatch.setattr(converting, "_convert", lambda *args: conversions.append(args))
    with ThreadPoolExecutor(3) as pool:
        (folder,) = set(pool.map(converting.converted, [weights] * 3))
    assert folder.is_dir()
    assert len(conversions) == 1


def test_damaged_weights_leave_no_converted_model(tmp_path, assets):
    with pytest.raises(ModelError, match="damaged"):
        converting.converted(checkpoint(tmp_path))
    assert not [each for each in assets.iterdir() if each.is_dir()]


@pytest.mark.parametrize(
    ("library", "switch", "call"),
    [
        ("onnxruntime", "ORT_DISABLE_TELEMETRY", "runtime.Session(b'')"),
        ("huggingface_hub", "HF_HUB_DISABLE_TELEMETRY", "weights.locate('a/b', '', '')"),
    ],
)
def test_telemetry_is_off_before_a_library_loads(tmp_path, library, switch, call):
    (tmp_path / f"{library}.py").write_text(f"import os; raise SystemExit(os.getenv('{switch}'))")
    code = f"from stillthere.pretrained import layers, runtime, weights; {call}"
    env = {key: value for key, value in os.environ.items() if key not in SWITCHES}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True)
    assert done.stderr.strip() == b"1"
