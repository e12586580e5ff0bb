"""Where a model runs."""

from __future__ import annotations

import platform
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

import cv2

from stillthere.core.errors import InputError
from stillthere.core.installation import has_torch_extra, require_torch
from stillthere.pretrained.telemetry import turn_off_telemetry
from stillthere.pretrained.threads import thread_limit, thread_share


class Session:
    """ONNX Runtime on the CPU, for a graph's path or its bytes.

    With `shares_cores` it leaves cores to other processes as they come and go. That is only for a
    graph whose outputs do not depend on its threads, or a result would depend on the load.
    A graph that `is_rare` gives its working memory back after each run.
    """

    def __init__(
        self, graph: str | bytes, *, shares_cores: bool = False, is_rare: bool = False
    ) -> None:
        self._graph = graph if shares_cores else None
        self._is_rare = is_rare
        self._threads = thread_share() if shares_cores else thread_limit()
        self._session = _open(graph, self._threads, is_rare)

    def run(self, feed: dict[str, Any]) -> list[Any]:
        threads = thread_share()
        if self._graph and threads != self._threads:  # ONNX Runtime fixes them when it opens
            self._session, self._threads = _open(self._graph, threads, self._is_rare), threads
        return self._session.run(None, feed)


def _open(graph: str | bytes, threads: int, is_rare: bool) -> Any:
    turn_off_telemetry()
    import onnxruntime as ort

    ort.disable_telemetry_events()
    options = ort.SessionOptions()
    options.log_severity_level = 3
    options.intra_op_num_threads = threads
    # A thread that sleeps between layers wakes too late to help with ones this small. One that
    # spins on after the run takes a core from the next graph.
    options.add_session_config_entry("session.intra_op.spin_duration_us", "500")
    options.add_session_config_entry("session.force_spinning_stop", "1")
    options.enable_cpu_mem_arena = options.enable_mem_pattern = not is_rare
    # An arena would keep the room of weights that have been repacked.
    options.add_session_config_entry("session.use_device_allocator_for_initializers", "1")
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
    require_torch(f"--device {device}")
    import torch

    present = {"cuda": torch.cuda.is_available(), "mps": torch.backends.mps.is_available()}
    if kind == "auto":
        return next((name for name, found in present.items() if found), "cpu")
    if not present[kind]:
        raise InputError(f"PyTorch finds no {kind} device here.\nUse --device cpu or auto.")
    return device


def _may_have_gpu() -> bool:
    """A quick no, where that is certain: importing PyTorch to ask costs seconds."""
    if not has_torch_extra():
        return False
    if sys.platform == "darwin":
        return platform.machine() == "arm64"
    if metadata.version("torch").endswith("+cpu"):
        return False
    drivers = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")
    return sys.platform != "linux" or any(Path(driver).exists() for driver in drivers)
