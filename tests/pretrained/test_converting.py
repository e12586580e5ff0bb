"""SAM's graphs: filled without PyTorch, once, and with nothing reported to anyone."""

import gzip
import json
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper
from safetensors.numpy import save_file

from stillthere.core.errors import MissingExtraError, ModelError
from stillthere.pretrained.filling import fill
from stillthere.pretrained.runtime import Session
from stillthere.pretrained.telemetry import SWITCHES
from stillthere.pretrained.weights import Weights
from stillthere.sources.pixels.sam import converting
from stillthere.sources.pixels.sam.weights import find_weights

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


def filled_product(folder, matrix, bits=7):
    shapes = {"x": [3, 40], "net.w": [6, 40], "y": [3, 6]}
    x, w, y = (helper.make_tensor_value_info(n, TensorProto.FLOAT, s) for n, s in shapes.items())
    nodes = [
        helper.make_node("Transpose", ["net.w"], ["t"]),
        helper.make_node("MatMul", ["x", "t"], ["y"]),
    ]
    model = helper.make_model(
        helper.make_graph(nodes, "product", [x, w], [y]),
        opset_imports=[helper.make_opsetid("", 20)],
        ir_version=9,
    )
    (folder / "blank.gz").write_bytes(gzip.compress(model.SerializeToString()))
    save_file({"w": matrix}, folder / "w.safetensors")
    fill(folder / "blank.gz", folder / "w.safetensors", "net.", folder / "full.onnx", bits)
    return folder / "full.onnx"


@pytest.mark.parametrize(("bits", "most"), [(7, 64), (8, 127)])
def test_a_filled_graph_has_int8_weights_of_the_range_asked_for(tmp_path, bits, most):
    tensors = onnx.load(filled_product(tmp_path, MATRIX, bits)).graph.initializer
    (whole,) = (onnx.numpy_helper.to_array(each) for each in tensors if len(each.dims) == 2)
    assert whole.dtype == np.int8
    assert np.abs(whole).max(axis=0).tolist() == [most] * 6


@pytest.mark.parametrize("kind", [np.float32, np.float16])
def test_a_filled_graph_computes_with_the_files_weights(tmp_path, kind):
    matrix = (MATRIX * [[1], [0], [1], [1], [1], [1]]).astype(kind)
    (product,) = Session(str(filled_product(tmp_path, matrix))).run({"x": MATRIX[:3]})
    assert product == pytest.approx(MATRIX[:3] @ matrix.T, abs=0.3)


def test_a_weight_of_another_shape_is_named(tmp_path):
    with pytest.raises(ValueError, match=r"w has the shape \(5, 40\)"):
        filled_product(tmp_path, MATRIX[:5])


def test_the_shipped_graphs_fit_the_default_model_and_no_other_size():
    config = find_weights(None).config()
    assert converting.fits_shipped_graphs(config | {"transformers_version": "9", "dtype": "half"})
    config["vision_config"]["backbone_config"]["blocks_per_stage"] = [1, 2, 11, 2]
    assert not converting.fits_shipped_graphs(config)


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


def test_another_size_names_the_extra(tmp_path, assets, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(MissingExtraError, match=r"\[torch\]"):
        converting.converted(checkpoint(tmp_path, memory_attention_num_layers=6))


def test_the_child_that_traces_another_size_has_telemetry_off(tmp_path, assets, monkeypatch):
    for switch in SWITCHES:
        monkeypatch.delenv(switch, raising=False)
    python = tmp_path / "python"
    python.write_text(
        '#!/bin/sh\necho "$ORT_DISABLE_TELEMETRY/$HF_HUB_DISABLE_TELEMETRY" >&2\nexit 1'
    )
    python.chmod(0o755)
    monkeypatch.setattr(sys, "executable", str(python))
    with pytest.raises(ModelError, match=": 1/1"):
        converting.converted(checkpoint(tmp_path, memory_attention_num_layers=6))


@pytest.mark.parametrize(
    ("library", "switch", "call"),
    [
        ("onnxruntime", "ORT_DISABLE_TELEMETRY", "runtime.Session(b'')"),
        ("huggingface_hub", "HF_HUB_DISABLE_TELEMETRY", "weights.locate('a/b', '', '')"),
    ],
)
def test_telemetry_is_off_before_a_library_loads(tmp_path, library, switch, call):
    (tmp_path / f"{library}.py").write_text(f"import os; raise SystemExit(os.getenv('{switch}'))")
    code = f"from stillthere.pretrained import filling, runtime, weights; {call}"
    env = {key: value for key, value in os.environ.items() if key not in SWITCHES}
    done = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, env=env, capture_output=True)
    assert done.stderr.strip() == b"1"
