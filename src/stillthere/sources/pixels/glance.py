"""The cheap follower: find the last segmented view again, and say how much of it has changed."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels.masks import Mask, Pixels

TEMPLATE_PX = 36
REACH_PX = 12
BORDER_PX = 3


@dataclass(frozen=True)
class Glance:
    dx: float
    dy: float
    """How far the object has moved since the template was cut."""
    changed: float
    """The share of the object that looks different."""
    changed_around: float
    """The same for a thin band around it, where more of it may have come into view."""


@dataclass(frozen=True)
class Template:
    mask: Mask
    step: float
    """Pixels of the picture for each pixel of the template."""
    colours: Pixels
    inside: Pixels
    tolerance: float

    @classmethod
    def cut(cls, image: Pixels, mask: Mask) -> Template:
        box = mask.box
        step = max(box.area**0.5 / TEMPLATE_PX, 1)
        size = round(box.width / step) + 2 * BORDER_PX, round(box.height / step) + 2 * BORDER_PX
        colours = _sample(image, box.center, size, step)
        window = Box.around(*box.center, size[0] * step, size[1] * step)
        inside = (mask.within(window, size) > 0.6).astype(np.uint8)
        contrast = float(colours.reshape(-1, 3).std(axis=0).max())
        return cls(mask, step, colours, inside, float(np.clip(0.5 * contrast, 8, 26)))

    def find(self, image: Pixels, dx: float, dy: float, any_light: bool = False) -> Glance | None:
        """Search about the expected shift. None where the best place is not a clear one."""
        if not self.inside.any():
            return None
        x, y = self.mask.box.moved(dx, dy).center
        height, width = self.inside.shape
        area = _sample(image, (x, y), (width + 2 * REACH_PX, height + 2 * REACH_PX), self.step)
        # One pixel of the outline is included: it is all that pins down a plain object.
        outlined = cv2.dilate(self.inside, np.ones((3, 3)))
        costs = cv2.matchTemplate(area, self.colours, cv2.TM_SQDIFF, mask=outlined)
        *_, (column, row), _ = cv2.minMaxLoc(costs)
        if not (0 < column < 2 * REACH_PX and 0 < row < 2 * REACH_PX):
            return None
        dx += (column - REACH_PX + vertex(*costs[row, column - 1 : column + 2])) * self.step
        dy += (row - REACH_PX + vertex(*costs[row - 1 : row + 2, column])) * self.step
        now = _sample(image, self.mask.box.moved(dx, dy).center, (width, height), self.step)
        if any_light:
            gain = (self.colours[self.inside > 0].mean() + 1) / (now[self.inside > 0].mean() + 1)
            now = cv2.convertScaleAbs(now, alpha=float(np.clip(gain, 0.6, 1.6)))
        differs = cv2.absdiff(now, self.colours).max(axis=2) > self.tolerance
        around = outlined == 0
        return Glance(dx, dy, float(differs[self.inside > 0].mean()), float(differs[around].mean()))


def vertex(before: float, at: float, after: float) -> float:
    """Where the parabola through three even samples turns, relative to the middle one."""
    bend = before - 2 * at + after
    return float(np.clip((before - after) / (2 * bend), -0.5, 0.5)) if bend else 0.0


def _sample(
    image: Pixels, center: tuple[float, float], size: tuple[int, int], step: float
) -> Pixels:
    """A shrunken crop at a fractional position."""
    fine = 2 if step > 1.5 else 1
    width, height, pitch = size[0] * fine, size[1] * fine, step / fine
    left, top = center[0] - (width - 1) * pitch / 2, center[1] - (height - 1) * pitch / 2
    matrix = np.array([[pitch, 0, left - 0.5], [0, pitch, top - 0.5]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sampled = cv2.warpAffine(
        image, matrix, (width, height), flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    return cv2.GaussianBlur(cv2.resize(sampled, size, interpolation=cv2.INTER_AREA), (3, 3), 0.7)
