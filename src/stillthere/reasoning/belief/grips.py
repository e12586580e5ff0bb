"""Where a hidden box lies in relation to what hides it."""

from __future__ import annotations

from math import exp, hypot, log, sqrt
from typing import NamedTuple

from stillthere.core.boxes import Box

LARGEST_SCALE = 1.65
TILT = 0.7
"""A holder that looks squatter is seen more from above, with its contents nearer its middle."""
FOOTPRINT_DEPTH = 0.17
"""A holder that nears is seen more from above, so its front rim drops away from its contents."""
BASE_GAP = 0.09
"""From the bottom of a holder's box to that of its contents, in widths of the holder."""


class Grip(NamedTuple):
    """How an object sits in its holder: at which share of its box, and both their sizes then."""

    across: float
    down: float
    width: float
    height: float
    holder_width: float
    holder_height: float
    view_turns: bool = False
    """The camera has been moving around the holder, which changes its outline."""

    @classmethod
    def of(cls, box: Box, holder: Box) -> Grip:
        width, height = holder.width, holder.height
        across, down = (box.center_x - holder.x1) / width, (box.center_y - holder.y1) / height
        return cls(across, down, box.width, box.height, width, height)

    def place(self, holder: Box) -> Box:
        x1, y1, x2, y2 = holder
        width, height = x2 - x1, y2 - y1
        wider, taller = width / self.holder_width, height / self.holder_height
        # Distance changes both sides alike. Where they disagree, the holder changed its shape.
        squat = log(wider / taller)
        reshaped = min(max(abs(squat) / (0.3 if self.view_turns else 0.15) - 1, 0.0), 1.0)
        scale = wider**0.75 * taller**0.25 if self.view_turns else sqrt(wider * taller)
        if reshaped:
            scale += reshaped * (sorted((1.0, wider, taller))[1] - scale)
        scale = min(max(scale, 1 / LARGEST_SCALE), LARGEST_SCALE)
        up = FOOTPRINT_DEPTH * log(scale) + TILT * squat * (1 - reshaped) * self.view_turns
        x, y = x1 + self.across * width, y1 + self.down * height - up * width
        y = min(max(y, y1), y2)
        half_w, half_h = self.width * scale / 2, self.height * scale / 2
        return Box(x - half_w, y - half_h, x + half_w, y + half_h)


def seated(box: Box, holder: Box) -> Box:
    """The box where it would be if the holder had been put squarely over it."""
    bottom = holder.y2 - BASE_GAP * holder.width
    y = max(bottom - box.height / 2, holder.center_y)
    return Box.around(holder.center_x, y, box.width, box.height)


def seating(box: Box, holder: Box, spread: float) -> float:
    """From 0 to 1: how squarely the holder's base stands around a box known to within `spread`."""
    width = holder[2] - holder[0]
    across = (box[0] + box[2] - holder[0] - holder[2]) / 2 / hypot(0.08 * width, spread)
    down = (holder[3] - box[3] - BASE_GAP * width) / hypot(0.14 * width, spread)
    return exp(-(across * across + down * down) / 2)
