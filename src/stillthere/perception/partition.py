"""One pixel is one object's: share a mask out between look-alikes that touch."""

from __future__ import annotations

from collections.abc import Sequence

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.perception.masks import Mask, Pixels, snapped

TOUCHING_SHARE = 0.25
GRID_PX = 96


def own_share(mask: Mask, expected: Mask, rivals: Sequence[Mask]) -> Mask | None:
    """The part of the mask that lies deeper in, or nearer to, its own place than a rival's."""
    rivals = [r for r in rivals if mask.shared_area(r) > TOUCHING_SHARE * min(r.area, mask.area)]
    if not rivals:
        return mask
    x1, y1, x2, y2 = zip(mask.box, expected.box, *(rival.box for rival in rivals), strict=True)
    window = snapped(Box(min(x1), min(y1), max(x2), max(y2)).padded(2))
    scale = min(GRID_PX / max(window.width, window.height), 1)
    size = max(round(window.width * scale), 1), max(round(window.height * scale), 1)
    lead = _depth(expected, window, size) - np.max([_depth(r, window, size) for r in rivals], 0)
    lead = cv2.resize(lead, (int(window.width), int(window.height)))
    return Mask.tight((lead >= 0) & (mask.within(window) > 0.5), int(window.x1), int(window.y1))


def _depth(mask: Mask, window: Box, size: tuple[int, int]) -> Pixels:
    """Each pixel's distance from the outline: positive inside, and negative outside."""
    inside = (mask.within(window, size) > 0.5).astype(np.uint8)
    within, without = (cv2.distanceTransform(part, cv2.DIST_L2, 3) for part in (inside, 1 - inside))
    return np.minimum(within, GRID_PX) - np.minimum(without, GRID_PX)
