"""Make SAM's int8 graphs from a checkpoint, once for a machine."""

from __future__ import annotations

import json
import logging
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock

from stillthere.core.errors import ModelError
from stillthere.core.installation import require_torch_extra
from stillthere.pretrained.filling import fill
from stillthere.pretrained.runtime import weight_bits
from stillthere.pretrained.telemetry import turn_off_telemetry
from stillthere.pretrained.weights import Weights
from stillthere.sources.pixels.sam.shapes import (
    FOLLOW_SIDE,
    GRAPH_VERSION,
    GRAPHS,
    WEIGHT_PREFIX,
    blank_name,
)

log = logging.getLogger("stillthere")

SHIPPED = Path(__file__).parent / "blanks"
"""The graphs of SAM 2.1-tiny without weights, which scripts/trace_graphs.py writes."""
ARCHITECTURE = "architecture.json"


def converted(weights: Weights) -> Path:
    """The folder of this model's ONNX graphs, made on first use."""
    turn_off_telemetry()
    from huggingface_hub import cached_assets_path

    bits = weight_bits()
    key = f"{weights.revision}-{FOLLOW_SIDE}px-int{bits}-v{GRAPH_VERSION}"
    folder = cached_assets_path("stillthere", "sam2", "onnx") / key
    if folder.is_dir():
        return folder
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():  # otherwise it was made while this process waited
            scratch = folder.with_suffix(".partial")
            scratch.mkdir(exist_ok=True)
            try:
                _convert(weights, scratch, bits)
                scratch.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def settings_of(config: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """A nested configuration, with dotted keys."""
    settings: dict[str, Any] = {}
    for key, value in config.items():
        is_nested = isinstance(value, dict)
        settings |= settings_of(value, f"{prefix}{key}.") if is_nested else {prefix + key: value}
    return settings


def fits_shipped_graphs(config: dict[str, Any]) -> bool:
    """A setting that a configuration leaves out has SAM 2.1-tiny's value."""
    given, shipped = settings_of(config), json.loads((SHIPPED / ARCHITECTURE).read_bytes())
    return all(given.get(key, value) == value for key, value in shipped.items())


def _convert(weights: Weights, folder: Path, bits: int) -> None:
    is_shipped = fits_shipped_graphs(weights.config())
    if not is_shipped:
        require_torch_extra(f"Converting {weights.name}, which is not a SAM 2.1-tiny,")
    log.warning("Converting %s for this processor. This happens once.", weights.name)
    if not is_shipped:
        _trace(weights, folder)
    for side, names in GRAPHS.items():
        for name in names:
            blank = (SHIPPED if is_shipped else folder) / blank_name(name, side)
            try:
                fill(blank, weights.file, WEIGHT_PREFIX, folder / f"{name}-{side}.onnx", bits)
            except OSError:
                raise
            except Exception as error:  # safetensors and ONNX Runtime share no base class
                raise _unusable(weights, str(error).partition("\n")[0]) from error


def _trace(weights: Weights, folder: Path) -> None:
    """In a process of its own, which gives PyTorch's memory back."""
    module = "stillthere.sources.pixels.sam.tracing"
    command = [sys.executable, "-m", module, str(weights.folder), str(folder)]
    done = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)
    if done.returncode:
        raise _unusable(
            weights, (done.stderr.strip().splitlines() or [f"exit {done.returncode}"])[-1]
        )


def _unusable(weights: Weights, reason: str) -> ModelError:
    return ModelError(
        f"cannot load the model in {weights.folder}: {reason}\n"
        "If its files are damaged, delete them and fetch them again."
    )
