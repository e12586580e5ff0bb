"""Read a detector's file."""

from __future__ import annotations

import json
from pathlib import Path

from safetensors import SafetensorError, safe_open

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.detection.base import HEADER_KEY, KIND, VERSION, Detector, checksum
from stillthere.detection.cater import CaterDetector
from stillthere.detection.embedding_detector import EmbeddingDetector
from stillthere.formats.versions import check_stamp

SHIPPED = {"cater": Path(__file__).parent / "weights" / "cater.safetensors"}


def detector_file(name: AnyPath) -> Path:
    """A file of that name comes before a shipped detector."""
    return Path(name) if Path(name).is_file() else SHIPPED.get(str(name), Path(name))


def load_detector(path: AnyPath, *, backbone: AnyPath | None = None) -> Detector:
    """Read a file that `teach` or `adapt` wrote, or the shipped detector "cater".

    `backbone` is a folder with its backbone's weights, where they cannot be had by their name.
    """
    if not (file_path := detector_file(path)).is_file():
        cause = "is not a file" if file_path.exists() else "does not exist"
        raise InputError(
            f"{path} {cause}.\nName a detector that `stillthere teach` wrote, or cater."
        )
    try:
        with safe_open(file_path, "numpy") as file:
            header = json.loads((file.metadata() or {}).get(HEADER_KEY, "null"))
            check_stamp(header, KIND, VERSION, path)
            tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, json.JSONDecodeError, TypeError) as error:
        raise _damaged(path, str(error)) from error
    if header.pop("checksum", None) != checksum(header, tensors):
        raise _damaged(path, "its contents do not match their checksum")
    if header["method"] == CaterDetector.method:
        return CaterDetector(tensors)
    if header["method"] == "rcnn":
        from stillthere.detection.rcnn import RcnnDetector

        return RcnnDetector.read(header, tensors)
    return EmbeddingDetector.read(header, tensors, backbone)


def as_detector(detector: Detector | AnyPath, backbone: AnyPath | None = None) -> Detector:
    if isinstance(detector, Detector):
        return detector
    return load_detector(detector, backbone=backbone)


def _damaged(path: AnyPath, cause: str) -> InputError:
    return InputError(
        f"{path} is damaged, or is not a detector ({cause}).\nCopy it again, or teach it again."
    )
