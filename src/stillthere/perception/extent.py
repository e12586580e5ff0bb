"""The box of a whole object, from masks of the part that is in view."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stillthere.core.boxes import Box
from stillthere.perception.masks import Mask
from stillthere.perception.moment import Moment, blend, edges_touched

WHOLE_SHARE = 0.75
"""With less than this in view, an object is taken to be partly hidden and not just smaller."""
GROW_S = 0.12
SHRINK_S = 0.5
SHRINK_ONE_SIDE_S = 1.0
SHRINK_HIDDEN_S = 5.0
VELOCITY_S = 0.06
COAST_S = 0.4


@dataclass
class Extent:
    box: Box
    width: float
    height: float
    """The size to expect, which changes more slowly than `box`."""
    fill: float
    """The share of its box that the whole object fills."""
    visibility: float = 1.0
    vx: float = 0.0
    vy: float = 0.0
    """Pixels a second through the scene."""
    unmeasured_s: float = 0.0
    unsized_s: float = 0.0

    @classmethod
    def of(cls, mask: Mask) -> Extent:
        box = mask.box
        return cls(box, box.width, box.height, mask.area / box.area)

    @property
    def area(self) -> float:
        return self.width * self.height * self.fill

    def predict(self, moment: Moment) -> None:
        step_s, zoom = moment.step_s, moment.camera.zoom
        if self.unmeasured_s > 0:
            fade = 1 - blend(step_s, COAST_S)
            self.vx, self.vy = self.vx * fade, self.vy * fade
        self.box = moment.camera.move_box(self.box).moved(self.vx * step_s, self.vy * step_s)
        self.width, self.height = self.width * zoom, self.height * zoom
        self.unmeasured_s += step_s
        self.unsized_s += step_s

    def move_to(self, box: Box) -> None:
        """Take a new box, and learn the velocity from how far the prediction was off."""
        if self.unmeasured_s > 0:
            gain = blend(self.unmeasured_s, VELOCITY_S) / self.unmeasured_s
            self.vx += (box.center_x - self.box.center_x) * gain
            self.vy += (box.center_y - self.box.center_y) * gain
        self.box, self.unmeasured_s = box, 0.0

    def measure(self, mask: Mask, picture: Box) -> None:
        seen = mask.box
        left, top, right, bottom = edges_touched(seen, picture)
        self._resize(mask, cut_off=left or top or right or bottom)
        self.visibility = min(mask.area / self.area, 1.0)
        x1, x2 = _complete(seen.x1, seen.x2, self.box.center_x, self.width, left, right)
        y1, y2 = _complete(seen.y1, seen.y2, self.box.center_y, self.height, top, bottom)
        self.move_to(Box(x1, y1, x2, y2))

    def come_back(self, mask: Mask, hidden_at: tuple[float, float], picture: Box) -> None:
        """The rest of a returning object lies towards the place where it was hiding."""
        self.box = Box.around(*hidden_at, self.width, self.height)
        self.vx = self.vy = self.unmeasured_s = self.unsized_s = 0.0
        self.measure(mask, picture)

    def _resize(self, mask: Mask, cut_off: bool) -> None:
        seen, share = mask.box, mask.area / self.area
        across, down = seen.width / self.width, seen.height / self.height
        # Going away shrinks both sides alike and keeps the shape; a cover takes one side first.
        evenly = abs(across - down) < 0.12 and abs(share / (across * down) - 1) < 0.12
        if cut_off:
            shrink_s = np.inf
        elif evenly and share > 0.4:
            shrink_s = SHRINK_S
        else:
            shrink_s = SHRINK_ONE_SIDE_S if share > WHOLE_SHARE else SHRINK_HIDDEN_S
        elapsed_s, self.unsized_s = min(self.unsized_s, 0.3), 0.0
        self.width += (seen.width - self.width) * blend(elapsed_s, GROW_S if across > 1 else shrink_s)
        self.height += (seen.height - self.height) * blend(elapsed_s, GROW_S if down > 1 else shrink_s)
        if share > WHOLE_SHARE:
            self.fill += (mask.area / seen.area - self.fill) * blend(elapsed_s, SHRINK_ONE_SIDE_S)


def _complete(
    low: float, high: float, expected: float, length: float, low_cut: bool, high_cut: bool
) -> tuple[float, float]:
    """The whole object's two edges along one axis, given the edges of what is seen."""
    missing = length - (high - low)
    if missing <= 0:
        return low, high
    if low_cut != high_cut:
        return (high - length, high) if low_cut else (low, low + length)
    # A few per cent are the mask's own noise, or a change of pose.
    missing *= float(np.clip((missing / length - 0.04) / 0.1, 0, 1))
    low_gap = max(low - (expected - length / 2), 0.0)
    high_gap = max(expected + length / 2 - high, 0.0)
    # The edge that is where it was expected is the object's own; the other one is a cover's.
    low_share = (low_gap**3 + 1e-9) / (low_gap**3 + high_gap**3 + 2e-9)
    return low - missing * low_share, high + missing * (1 - low_share)
