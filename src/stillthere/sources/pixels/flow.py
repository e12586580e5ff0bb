"""How a thing's pixels move from one frame to the next, and how much they change."""

from __future__ import annotations

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels.masks import Mask, Pixels, crop, snapped

PATCH = (32, 32)
CHANGED_LEVELS = 22
THING_PX = 64
REACH = 2.4
"""The side of the window that is searched, in the thing's own."""
ROUND_TRIP_PX = 0.7
FEWEST_POINTS = 5


def changed_share(before: Pixels, after: Pixels, mask: Mask) -> float:
    """Both pictures are of the mask's box. A pixel that only shifted a little has not changed."""
    kernel = np.ones((3, 3))
    beyond = np.maximum(
        cv2.subtract(after, cv2.dilate(before, kernel)),
        cv2.subtract(cv2.erode(before, kernel), after),
    )
    inside = mask.within(mask.box, PATCH)
    return float((inside * (beyond.max(axis=2) > CHANGED_LEVELS / 2)).sum() / max(inside.sum(), 1))


def shift_of(
    before: Pixels, after: Pixels, mask: Mask, guess: tuple[float, float]
) -> tuple[float, float] | None:
    """The median motion of corners on the mask and its rim. None where too few can be followed."""
    box = mask.box
    pad = (REACH - 1) / 2 * mask.area**0.5
    window = snapped(box.padded(pad))
    scale = min(THING_PX / mask.area**0.5, 2.0)
    size = max(round(window.width * scale), 16), max(round(window.height * scale), 16)
    dx, dy = map(round, guess)
    one, other = _grey(before, window, size), _grey(after, window.moved(dx, dy), size)
    inside = (mask.within(window, size) > 0.5).astype(np.uint8)
    starts = cv2.goodFeaturesToTrack(one, 40, 0.01, 5, mask=inside, blockSize=5)
    if starts is None:
        return None
    ends, found = _followed(one, other, starts)
    returns, found_back = _followed(other, one, ends)
    good = found & found_back & (np.linalg.norm(returns - starts, axis=2)[:, 0] < ROUND_TRIP_PX)
    if good.sum() < max(FEWEST_POINTS, len(starts) / 3):
        return None
    across, down = np.median((ends - starts)[good, 0], axis=0).tolist()
    return dx + across * window.width / size[0], dy + down * window.height / size[1]


def _grey(image: Pixels, window: Box, size: tuple[int, int]) -> Pixels:
    return cv2.cvtColor(crop(image, window, size), cv2.COLOR_RGB2GRAY)


def _followed(one: Pixels, other: Pixels, points: Pixels) -> tuple[Pixels, Pixels]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        one, other, points, points.copy(), winSize=(11, 11), maxLevel=3
    )
    return moved, found.ravel() == 1
