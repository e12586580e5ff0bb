"""One pixel is one object's: share a mask out between look-alikes that touch."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels.masks import Mask, Pixels, snapped

TOUCHING_SHARE = 0.25
GRID_PX = 96
SHAPE_PX, REACH_PX = 40, 12
TURNS_DEGREES = range(-32, 33, 8)
SHIFT_COST, TURN_COST = 0.25, 0.1
"""In shares of the shape that may go uncovered, for the longest shift and the widest turn."""


def laid_on(shape: Mask, merged: Mask) -> Mask:
    """One body's shape, turned and shifted as little as it takes to lie on a mask of several."""
    side = 1.15 * math.hypot(shape.box.width, shape.box.height)
    pitch, (x, y) = side / SHAPE_PX, shape.box.center
    own = shape.within(Box.around(x, y, side, side), (SHAPE_PX, SHAPE_PX))
    wide = SHAPE_PX + 2 * REACH_PX
    around = merged.within(Box.around(x, y, wide * pitch, wide * pitch), (wide, wide))
    offsets = np.arange(-REACH_PX, REACH_PX + 1) / REACH_PX
    shifts = SHIFT_COST * np.hypot(offsets[:, None], offsets).astype(np.float32)

    def fit(degrees: int) -> tuple[float, int, int, int]:
        turned = _turned(own, degrees)
        covered = cv2.matchTemplate(around, turned, cv2.TM_CCORR) / max(turned.sum(), 1)
        _, best, _, (column, row) = cv2.minMaxLoc(covered - shifts)
        return best - TURN_COST * (degrees / TURNS_DEGREES[-1]) ** 2, degrees, column, row

    _, degrees, column, row = max(map(fit, TURNS_DEGREES))
    window = snapped(Box.around(x, y, side, side))
    placed = Mask.tight(
        _turned(shape.within(window), degrees) > 0.5, int(window.x1), int(window.y1)
    )
    return (placed or shape).moved((column - REACH_PX) * pitch, (row - REACH_PX) * pitch)


def _turned(pixels: Pixels, degrees: float) -> Pixels:
    height, width = pixels.shape
    matrix = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1)
    return cv2.warpAffine(pixels, matrix, (width, height))


class Rival(NamedTuple):
    """Where a look-alike is expected. One that has long been at rest keeps all its pixels."""

    mask: Mask
    is_settled: bool = False

    @property
    def box(self) -> Box:
        return self.mask.box


def own_share(mask: Mask, expected: Mask, rivals: Sequence[Rival]) -> Mask | None:
    """The part of the mask that lies deeper in, or nearer to, its own place than a rival's."""
    rivals = [
        rival
        for rival in rivals
        if mask.shared_area(rival.mask) > TOUCHING_SHARE * min(rival.mask.area, mask.area)
    ]
    if not rivals:
        return mask
    x1, y1, x2, y2 = zip(mask.box, expected.box, *(rival.box for rival in rivals), strict=True)
    window = snapped(Box(min(x1), min(y1), max(x2), max(y2)).padded(2))
    scale = min(GRID_PX / max(window.width, window.height), 1)
    size = max(round(window.width * scale), 1), max(round(window.height * scale), 1)
    lead = np.full(size[::-1], np.inf, np.float32)
    own = _depth(expected, window, size)
    for rival in rivals:
        theirs = _depth(rival.mask, window, size)
        lead = np.minimum(lead, -theirs - 2 if rival.is_settled else own - theirs)
    lead = cv2.resize(lead, (int(window.width), int(window.height)))
    return Mask.tight((lead >= 0) & (mask.within(window) > 0.5), int(window.x1), int(window.y1))


def _depth(mask: Mask, window: Box, size: tuple[int, int]) -> Pixels:
    """Each pixel's distance from the outline: positive inside, and negative outside."""
    inside = (mask.within(window, size) > 0.5).astype(np.uint8)
    within, without = (cv2.distanceTransform(part, cv2.DIST_L2, 3) for part in (inside, 1 - inside))
    return np.minimum(within, GRID_PX) - np.minimum(without, GRID_PX)
