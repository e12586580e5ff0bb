"""What a detector found on one frame."""

from __future__ import annotations

from dataclasses import dataclass

from stillthere.core.box_arrays import Floats, Ints
from stillthere.core.camera import CameraMotion

LOOKS = 64
"""The length of a box's appearance vector."""


@dataclass(frozen=True, slots=True)
class FrameBoxes:
    """One frame's detections, a row each. Every box is finite and has an area."""

    index: int
    time: float
    boxes: Floats
    """x1, y1, x2, y2."""
    scores: Floats
    """From 0 to 1."""
    kinds: Ints
    """Class numbers, or -1."""
    ids: Ints | None = None
    """Identities that are already known. They are kept, and a row of -1 is left out."""
    looks: Floats | None = None
    """A unit vector for each box's appearance, where there is a picture."""
    camera: CameraMotion | None = None
    """Measured on the pictures. Without it, it is inferred from the boxes."""
