"""The paper's "Detector + Tracker" baseline: an appearance tracker bridges the unseen frames."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from functools import cache
from pathlib import Path
from typing import Any

import cv2

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import ModelError
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.frames import Image
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.baselines.following import HIDDEN_CONFIDENCE

_SMALLEST_SIDE_PX = 4  # OpenCV cannot start on a sliver at the edge of the picture

DASIAMRPN_FILES = {
    "model": "dasiamrpn_model.onnx",
    "kernel_cls1": "dasiamrpn_kernel_cls1.onnx",
    "kernel_r1": "dasiamrpn_kernel_r1.onnx",
}


def track_through_gaps(
    frames: Sequence[FrameSightings],
    images: Iterable[Image],
    target: int,
    weights: Path | None = None,
) -> list[Estimate]:
    """The target's sighting, or else the box of a tracker that starts on the first missed frame.

    It ends with the shorter of `frames` and `images`. `weights` is a folder of `DASIAMRPN_FILES`.
    """
    estimates = []
    box: Box | None = None
    tracker = None
    for frame, image in zip(frames, images, strict=False):
        if (seen := frame.find(target)) is not None:
            box, tracker = seen.box, None
            estimates.append(Estimate(box, State.VISIBLE, (), seen.score, 1.0))
        elif box is None:
            estimates.append(LOST)
        else:
            tracker = tracker or _Run(_new_tracker(weights), box)
            try:
                box = tracker.advance(cv2.cvtColor(image, cv2.COLOR_RGB2BGR))
            except cv2.error as error:
                if weights is None:
                    raise
                raise _bad_weights(weights, error) from None
            estimates.append(Estimate(box, State.OCCLUDED, (), HIDDEN_CONFIDENCE))
    return estimates


def _new_tracker(weights: Path | None) -> Any:
    if weights is not None:
        return _dasiamrpn(weights)
    if not hasattr(cv2, "TrackerCSRT"):
        raise ModelError(
            "The CSRT baseline needs a contrib build of OpenCV.\n"
            "Run: pip install --force-reinstall --no-deps opencv-contrib-python "
            "(on a server, opencv-contrib-python-headless)."
        )
    return cv2.TrackerCSRT.create()


@cache
def _dasiamrpn(weights: Path) -> Any:
    """Loaded once a process: `init` starts it afresh."""
    parameters = cv2.TrackerDaSiamRPN.Params()
    for field, name in DASIAMRPN_FILES.items():
        if not (weights / name).is_file():
            raise ModelError(
                f"{weights / name} is missing.\n"
                f"--weights names a folder with {', '.join(DASIAMRPN_FILES.values())}."
            )
        setattr(parameters, field, str(weights / name))
    try:
        return cv2.TrackerDaSiamRPN.create(parameters)
    except cv2.error as error:
        raise _bad_weights(weights, error) from None


def _bad_weights(weights: Path, error: cv2.error) -> ModelError:
    return ModelError(
        f"OpenCV cannot use the DaSiamRPN weights in {weights}: {error.err.strip()}\n"
        "Fetch the three ONNX files again."
    )


class _Run:
    """One unbroken stretch of tracking. Where the tracker gives up, its last box is held."""

    def __init__(self, tracker: Any, box: Box) -> None:
        self._tracker = tracker
        self._box = box
        self._started = False

    def advance(self, bgr: Any) -> Box:
        if self._started:
            found, (x, y, width, height) = self._tracker.update(bgr)
            if found:
                self._box = Box(x, y, x + width, y + height)
            return self._box
        start = self._box.clipped(Size(bgr.shape[1], bgr.shape[0]))
        if min(start.width, start.height) >= _SMALLEST_SIDE_PX:
            self._tracker.init(bgr, [round(v) for v in (*start[:2], start.width, start.height)])
            self._started = True
        return self._box
