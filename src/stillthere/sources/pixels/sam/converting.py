"""Make SAM's int8 graphs from a checkpoint, once for a machine."""

from __future__ import annotations

import logging
import shutil
from pathlib import Path

from filelock import FileLock

from stillthere.core.errors import ModelError
from stillthere.pretrained.runtime import weight_bits
from stillthere.pretrained.telemetry import turn_off_telemetry
from stillthere.pretrained.weights import Weights
from stillthere.sources.pixels.sam.shapes import GRAPH_VERSION, GRAPHS

log = logging.getLogger("stillthere")


def converted(weights: Weights) -> Path:
    """The folder of this model's ONNX graphs, made on first use."""
    turn_off_telemetry()
    from huggingface_hub import cached_assets_path

    sides = "-".join(map(str, GRAPHS))
    key = f"{weights.revision}-{sides}px-int{weight_bits()}-v{GRAPH_VERSION}"
    folder = cached_assets_path("stillthere", "sam2", "onnx") / key
    if folder.is_dir():
        return folder
    with FileLock(folder.with_suffix(".lock")):
        if not folder.is_dir():  # otherwise it was made while this process waited
            scratch = folder.with_suffix(".partial")
            scratch.mkdir(exist_ok=True)
            try:
                _convert(weights, scratch)
                scratch.rename(folder)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return folder


def _convert(weights: Weights, folder: Path) -> None:
    from stillthere.sources.pixels.sam.graphs.building import built

    log.warning("Converting %s for this processor. This happens once.", weights.name)
    for side, names in GRAPHS.items():
        for name in names:
            try:
                graph = built(weights, name, side)
            except Exception as error:  # safetensors and NumPy share no base class
                raise ModelError(
                    f"cannot load the model in {weights.folder}: {error}\n"
                    "If its files are damaged, delete them and fetch them again."
                ) from error
            (folder / f"{name}-{side}.onnx").write_bytes(graph)
