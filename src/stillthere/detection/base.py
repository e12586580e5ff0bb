"""What every taught detector offers, and the one file that holds it.

The file is safetensors. Its metadata key `stillthere` holds JSON: the format, version, method,
classes, working size, the backbone's name and SHA-1, and a checksum. The default method stores a
few thousand of the features that it was taught from, and not the backbone's weights.
"""

from __future__ import annotations

import hashlib
import json
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar

import cv2
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import save

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame, Image
from stillthere.core.outputs import AnyPath, atomic_path, check_outputs
from stillthere.detection.equations import Floats, Ints
from stillthere.formats.versions import stamp

KIND, VERSION = "detector", 1
HEADER_KEY = "stillthere"

Tensors = dict[str, NDArray[Any]]


@dataclass(frozen=True, eq=False)
class Detections:
    """What was found in one picture, best first."""

    boxes: NDArray[np.float64]
    """n x (x1, y1, x2, y2): whole objects, cut to the picture."""
    scores: NDArray[np.float64]
    """The probability that each is an object, and of that class."""
    class_ids: Ints
    """Places in the detector's `classes`."""
    labels: tuple[str, ...]
    accepted: NDArray[np.bool_]
    """Whether each passes the detector's own threshold."""

    def __len__(self) -> int:
        return len(self.scores)


Found = tuple[Floats, Floats, Ints, NDArray[np.bool_]]
"""Boxes, scores, class ids, and whether each is accepted."""


class Detector(ABC):
    """Finds the classes that it was taught. `teach` makes one, and `load_detector` reads one."""

    method: ClassVar[str]
    classes: tuple[str, ...]
    longest_side: int
    """Pictures are resized to this, so another resolution of the same view makes no difference."""

    def detect(self, picture: Frame | Image, min_score: float | None = None) -> Detections:
        """Look at a video's frame, or at an RGB array of height x width x 3 bytes.

        By default, only what passes the detector's threshold is given.
        """
        check_min_score(min_score)
        image = _checked_image(picture.image if isinstance(picture, Frame) else picture)
        size = picture.size if isinstance(picture, Frame) else Size(*image.shape[1::-1])
        image = resized(image, working_size(size, self.longest_side))
        boxes, scores, class_ids, accepted = self._find(image)
        rows = np.flatnonzero(accepted if min_score is None else scores >= min_score)
        rows = rows[np.argsort(-scores[rows], kind="stable")]
        return Detections(
            boxes[rows] * np.tile(np.divide(size, image.shape[1::-1]), 2),
            scores[rows].astype(float),
            class_ids[rows],
            tuple(self.classes[class_id] for class_id in class_ids[rows]),
            accepted[rows],
        )

    def save(self, path: AnyPath) -> None:
        """Write one safetensors file. An earlier file there stays until the new one is whole."""
        check_outputs([path])
        header, tensors = self._packed()
        with atomic_path(path) as scratch:
            scratch.write_bytes(save(tensors, {HEADER_KEY: json.dumps(header)}))

    @property
    def revision(self) -> str:
        """A digest of all that it has learned."""
        return str(self._packed()[0]["checksum"])

    def _packed(self) -> tuple[dict[str, Any], Tensors]:
        settings, tensors = self._contents()
        tensors = {name: np.ascontiguousarray(values) for name, values in tensors.items()}
        own = {"method": self.method, "classes": self.classes, "longest_side": self.longest_side}
        header = stamp(KIND, VERSION) | own | settings
        return header | {"checksum": checksum(header, tensors)}, tensors

    @abstractmethod
    def _find(self, image: Image) -> Found:
        """Everything that might be an object, in a picture of the working size."""

    @abstractmethod
    def _contents(self) -> tuple[dict[str, Any], Tensors]: ...


def checksum(header: dict[str, Any], tensors: Tensors) -> str:
    """Safetensors notices a file that is cut short, but not a changed byte."""
    digest = hashlib.sha256(json.dumps(header, sort_keys=True).encode())
    for name, values in sorted(tensors.items()):
        digest.update(f"{name} {values.dtype} {values.shape}".encode())
        digest.update(values.tobytes())
    return digest.hexdigest()


def check_min_score(score: float | None) -> None:
    if score is not None and not 0 <= score <= 1:
        raise InputError(f"--min-score {score:g} is not a score.\nGive a number from 0 to 1.")


def working_size(size: Size, longest_side: int) -> Size:
    return Size(*(max(round(side * longest_side / max(size)), 1) for side in size))


def resized(image: Image, size: Size) -> Image:
    if image.shape[1::-1] == size:
        return image
    method = cv2.INTER_AREA if size.width < image.shape[1] else cv2.INTER_LINEAR
    return np.asarray(cv2.resize(image, size, interpolation=method))


def _checked_image(picture: Any) -> Image:
    image = np.asarray(picture)
    if image.dtype != np.uint8 or image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(
            f"The picture is an array of {image.dtype} with the shape {image.shape}.\n"
            "Give RGB as height x width x 3, of uint8."
        )
    return np.ascontiguousarray(image)
