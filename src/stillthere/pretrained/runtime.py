"""Where a model runs."""

from __future__ import annotations

import os
import platform
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

import cv2

from stillthere.core.errors import InputError


def onnx_session(graph: str | bytes) -> Any:
    """ONNX Runtime on the CPU, for a graph's path or its bytes."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime as ort

    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.log_severity_level = 3
    # OpenCV knows the cores that this process may really use, in a container too.
    options.intra_op_num_threads = int(os.environ.get("OMP_NUM_THREADS") or cv2.getNumThreads())
    # Spinning threads make a run several times slower when anything else wants a core.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return ort.InferenceSession(graph, options, ["CPUExecutionProvider"])


def weight_bits() -> int:
    """Without VNNI, x86 sums int8 products in 16 bits, which 8-bit weights can overflow."""
    if platform.machine().lower() not in ("x86_64", "amd64"):
        return 8
    present = (feature for feature in range(256) if cv2.checkHardwareSupport(feature))
    return 8 if "AVX512VNNI" in map(cv2.getHardwareFeatureName, present) else 7


def pick_device(device: str) -> str:
    kind = device.partition(":")[0]
    if kind not in ("auto", "cpu", "cuda", "mps"):
        raise InputError(f"there is no device named {device!r}.\nUse auto, cpu, cuda or mps.")
    if kind == "cpu" or (kind == "auto" and not _may_have_gpu()):
        return "cpu"
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if kind == "auto":
        return next((name for name, found in present.items() if found), "cpu")
    if not present[kind]:
        raise InputError(f"PyTorch finds no {kind} device here.\nUse --device cpu or auto.")
    return device


def _may_have_gpu() -> bool:
    """A quick no, where that is certain: importing PyTorch to ask costs seconds."""
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    if metadata.version("torch").endswith("+cpu"):
        return False
    drivers = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")
    return sys.platform != "linux" or any(Path(driver).exists() for driver in drivers)
