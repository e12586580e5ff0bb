"""The box of a whole object, from masks of the part that is in view."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stillthere.core.boxes import Box
from stillthere.numerics.activations import sigmoid
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.masks import Mask, Pixels, crop
from stillthere.sources.pixels.moment import Moment, blend, edges_touched, span

WHOLE_SHARE = 0.75
"""With less than this in view, an object is taken to be partly hidden and not just smaller."""
EVEN_CHANGE_S = 0.3
UNEVEN_CHANGE_S = 1.5
SHRINK_HIDDEN_S, SHRINK_CLEAR_S = 4.0, 0.6
OPEN = 0.5
VELOCITY_S = 0.06
COAST_S = 0.4
SHAPE_WEIGHT = 18.0
COLOUR_WEIGHT = 4.0


@dataclass
class Extent:
    box: Box
    width: float
    height: float
    """The size to expect, which changes more slowly than `box`."""
    fill: float
    """The share of its box that the whole object fills."""
    pliant: bool = False
    """It has no fixed size to go by, like an arm that reaches into the picture."""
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

    def spill(self, mask: Mask) -> float:
        """By what share a mask is larger than the object should be."""
        box = mask.box
        if self.is_turned(mask):
            return max(mask.area / self.area - 1.1, 0)
        return max(
            mask.area / self.area - 1,
            box.width / self.width - 1.2,
            box.height / self.height - 1.2,
            0,
        )

    def is_even(self, mask: Mask) -> bool:
        """Distance changes both sides alike and keeps the shape. A cover, or a neighbour that the
        mask spills onto, changes one side first."""
        across, down = mask.box.width / self.width, mask.box.height / self.height
        keeps_shape = abs(mask.area / self.area / (across * down) - 1) < 0.12
        return abs(across - down) < 0.1 * max(across, 1) ** 2 and keeps_shape

    def is_turned(self, mask: Mask) -> bool:
        """One piece of the usual area is all of it, in a new pose. A cover makes no side longer."""
        share, box = mask.area / self.area, mask.box
        has_grown = box.width > 1.04 * self.width or box.height > 1.04 * self.height
        return (0.88 if has_grown else 0.97) < share < 1.18 and len(mask.islands()) == 1

    def predict(self, moment: Moment) -> None:
        step_s, zoom = moment.step_s, moment.camera.zoom
        if self.unmeasured_s > 0:
            fade = 1 - blend(step_s, COAST_S)
            self.vx, self.vy = self.vx * fade, self.vy * fade
        self.box = moment.camera.move_box(self.box).moved(self.vx * step_s, self.vy * step_s)
        self.width, self.height = self.width * zoom, self.height * zoom
        self.unmeasured_s += step_s
        self.unsized_s += step_s

    def rescale(self, factor: float) -> None:
        """A sudden jump is a change of mind about the place, and says nothing of the size."""
        if 0.9 < factor < 1.1:
            self.width, self.height = self.width * factor, self.height * factor

    def move_to(self, box: Box) -> None:
        """Take a new box, and learn the velocity from how far the prediction was off."""
        if self.unmeasured_s > 0:
            gain = blend(self.unmeasured_s, VELOCITY_S) / self.unmeasured_s
            self.vx += (box.center_x - self.box.center_x) * gain
            self.vy += (box.center_y - self.box.center_y) * gain
        self.box, self.unmeasured_s = box, 0.0

    def turn_to(self, box: Box) -> None:
        """Take the box of the whole object in a new pose."""
        self.width, self.height, self.fill = box.width, box.height, self.area / box.area
        self.visibility, self.unsized_s = 1.0, 0.0
        self.move_to(box)

    def measure(self, moment: Moment, mask: Mask, shape: Mask, surroundings: Pixels) -> None:
        """`shape` is the object's whole outline, and `surroundings` the colours behind it."""
        seen = mask.box
        if self.pliant:
            self.width, self.height, self.fill = seen.width, seen.height, mask.area / seen.area
        left, top, right, bottom = edges_touched(seen, moment.picture)
        open_sides = _open_sides(moment, seen, span(self.box), surroundings)
        self._resize(mask, left or top or right or bottom, open_sides.min() > OPEN)
        self.visibility = min(mask.area / self.area, 1.0)
        own = np.zeros(4)
        if self.visibility < 0.9:
            own += SHAPE_WEIGHT * _outline_fits(mask, shape, self.width, self.height)
            own += COLOUR_WEIGHT * open_sides
        across = np.inf * (left - right) if left != right else own[2] - own[0]
        down = np.inf * (top - bottom) if top != bottom else own[3] - own[1]
        x1, x2 = _complete(seen.x1, seen.x2, self.box.center_x, self.width, across)
        y1, y2 = _complete(seen.y1, seen.y2, self.box.center_y, self.height, down)
        self.move_to(Box(x1, y1, x2, y2))

    def come_back(
        self,
        moment: Moment,
        mask: Mask,
        shape: Mask,
        surroundings: Pixels,
        hidden_at: tuple[float, float],
    ) -> None:
        """The rest of a returning object lies towards the place where it was hiding."""
        self.box = Box.around(*hidden_at, self.width, self.height)
        self.vx = self.vy = self.unmeasured_s = self.unsized_s = 0.0
        self.measure(moment, mask, shape, surroundings)

    def _resize(self, mask: Mask, cut_off: bool, is_clear: bool) -> None:
        seen, share = mask.box, mask.area / self.area
        across, down = seen.width / self.width, seen.height / self.height
        evenly = self.is_even(mask)
        grow_s = EVEN_CHANGE_S if evenly else UNEVEN_CHANGE_S
        shrink_s = grow_s if share > (0.4 if evenly else WHOLE_SHARE) else SHRINK_HIDDEN_S
        # Smaller both ways, with the background on all sides, it has gone further off.
        if is_clear and max(across, down) < 0.9 and abs(across - down) < 0.2:
            shrink_s = min(shrink_s, SHRINK_CLEAR_S)
        elapsed_s, self.unsized_s = min(self.unsized_s, 0.3), 0.0
        grow, shrink = blend(elapsed_s, grow_s), 0 if cut_off else blend(elapsed_s, shrink_s)
        self.width *= 1 + (min(across, 1.6) - 1) * (grow if across > 1 else shrink)
        self.height *= 1 + (min(down, 1.6) - 1) * (grow if down > 1 else shrink)
        if share > WHOLE_SHARE:
            self.fill += (mask.area / seen.area - self.fill) * blend(elapsed_s, UNEVEN_CHANGE_S)
        if self.is_turned(mask) and not cut_off:
            self.width, self.height, self.fill = seen.width, seen.height, self.area / seen.area


def _outline_fits(mask: Mask, shape: Mask, width: float, height: float) -> Pixels:
    """For the left, top, right and bottom: how well the outline fits with that edge as its own."""
    seen = mask.box
    middle = Box.around(*seen.center, max(width, seen.width), max(height, seen.height))
    dx, dy = seen.x1 - middle.x1, seen.y1 - middle.y1
    inside, fits = mask.within(seen, (24, 24)), []
    for shift in ((dx, 0), (0, dy), (-dx, 0), (0, -dy)):
        placed = shape.fitted(middle.moved(*shift)).within(seen, (24, 24))
        fits.append(np.minimum(inside, placed).sum() / max(np.maximum(inside, placed).sum(), 1))
    return np.array(fits)


def _open_sides(moment: Moment, seen: Box, length: float, surroundings: Pixels) -> Pixels:
    """For the left, top, right and bottom: how much the strip beyond looks like the background."""
    core, depth = seen.grown(0.7), max(0.3 * length, 3)
    strips = (
        Box(seen.x1 - depth, core.y1, seen.x1, core.y2),
        Box(core.x1, seen.y1 - depth, core.x2, seen.y1),
        Box(seen.x2, core.y1, seen.x2 + depth, core.y2),
        Box(core.x1, seen.y2, core.x2, seen.y2 + depth),
    )
    samples = (colours.bins_of(colours.lab(crop(moment.image, strip, (8, 8)))) for strip in strips)
    return np.array([colours.commonness(surroundings, bins, common_share=0.01) for bins in samples])


def _complete(
    low: float, high: float, expected: float, length: float, low_cut: float
) -> tuple[float, float]:
    """The whole object's two edges along one axis, given the edges of what is seen.

    `low_cut` is the log-odds, from the picture alone, that the low edge is a cover's.
    """
    missing = length - (high - low)
    if missing <= 0:
        return low, high
    # A few per cent are the mask's own noise, or a change of pose.
    missing *= float(np.clip((missing / length - 0.04) / 0.1, 0, 1))
    low_gap = max(low - (expected - length / 2), 0.01 * length)
    high_gap = max(expected + length / 2 - high, 0.01 * length)
    # The edge that is where it was expected is the object's own.
    low_share = float(sigmoid(np.clip(3 * np.log(low_gap / high_gap), -3, 3) + low_cut))
    return low - missing * low_share, high + missing * (1 - low_share)
