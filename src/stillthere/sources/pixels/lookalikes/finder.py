"""Find things in the picture that look like a given one."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels.colours import likeness
from stillthere.sources.pixels.lookalikes.looks import Portrait, outline_at, resembles
from stillthere.sources.pixels.masks import Mask, Pixels
from stillthere.sources.pixels.moment import Moment

SIZES = (0.72, 0.85, 1.0, 1.15, 1.33)
SMALLEST_FILL = 0.6
LOOKS_AT_ONCE = 6
EAGER_TRIES = 4
FIRST_REFUSAL_S = 0.3


@dataclass(frozen=True)
class Refusal:
    box: Box
    until_s: float
    wait_s: float


@dataclass
class Finder:
    """Colour and outline suggest places, and the model's mask confirms them."""

    refusals: list[Refusal] = field(default_factory=list)
    last_s: float | None = None
    tries: int = 0

    def is_due(self, moment: Moment, every_s: float) -> bool:
        """The first few tries come sooner: a shuffle may start at any moment."""
        wait_s = every_s * min(self.tries / EAGER_TRIES, 1)
        return self.last_s is None or moment.clock_s - self.last_s >= wait_s

    def find(
        self,
        moment: Moment,
        model: Portrait,
        unclaimed: Pixels,
        shrink: float,
        height: float,
        partly: bool = False,
    ) -> list[Mask]:
        """`unclaimed` is the small picture's probability of a look-alike that is not yet known.

        With `partly`, the model itself may be partly hidden, so other outlines pass too.
        """
        self.last_s, self.tries = moment.clock_s, self.tries + 1
        found: list[Mask] = []
        for small_box in _suggestions(model, unclaimed, height):
            box = small_box.scaled(1 / shrink, 1 / shrink)
            refused = [refusal for refusal in self.refusals if refusal.box.iou(box) > 0.5]
            if any(moment.clock_s < refusal.until_s for refusal in refused):
                continue
            mask = confirm(moment, model, box, partly)
            if mask and all(mask.iou(other) < 0.3 for other in found):
                found.append(mask)
                continue
            wait_s = 2 * max((refusal.wait_s for refusal in refused), default=FIRST_REFUSAL_S / 2)
            self.refusals = [*self.refusals[-15:], Refusal(box, moment.clock_s + wait_s, wait_s)]
        return found


def confirm(moment: Moment, model: Portrait, box: Box, partly: bool = False) -> Mask | None:
    """The mask of the thing in the box, if that looks like the model."""
    view = moment.view(moment.window_for(box), around=box.grown(0.75))
    proposals = [p for p in moment.segmenter.in_box(view, box) if p.mask.box.iou(box) > 0.6]
    if partly:
        # The box has the model's own proportions, so only a point can show that there is more.
        pointed = moment.segmenter.at_point(view, *box.center)
        proposals += [p for p in pointed if p.mask.box.iou(box) > 0.35]
        proposals.sort(key=lambda p: -p.mask.area * (p.mask.solidity() > 0.88) - p.quality)
    for proposal in (proposal for proposal in proposals if proposal.quality > 0.7):
        portrait = Portrait.of(moment.image, proposal.mask)
        if resembles(model, portrait) or (
            partly and likeness(model.colours, portrait.colours) > 0.8
        ):
            return proposal.mask
    return None


def _suggestions(model: Portrait, unclaimed: Pixels, height: float) -> Iterator[Box]:
    peaks: list[tuple[float, Box]] = []
    unclaimed = unclaimed.astype(np.float32)
    for size in SIZES:
        outline = outline_at(model, round(height * size * model.aspect), round(height * size))
        rim = max(round(height / 10), 1)
        inside = np.pad(outline, rim)
        outside = cv2.dilate(inside, np.ones((2 * rim + 1, 2 * rim + 1))) - inside
        kernel = inside / inside.sum() - 0.5 * outside / outside.sum()
        sums = cv2.boxFilter(unclaimed, -1, outline.shape[::-1], normalize=False)
        if sums.max() < SMALLEST_FILL * inside.sum():
            continue
        fill = cv2.filter2D(unclaimed, -1, kernel, borderType=cv2.BORDER_CONSTANT)
        is_peak = (fill > SMALLEST_FILL) & (fill == cv2.dilate(fill, np.ones((7, 7))))
        peaks += [
            (float(fill[row, column]), Box.around(column + 0.5, row + 0.5, *outline.shape[::-1]))
            for row, column in np.argwhere(is_peak)[:50].tolist()
        ]
    taken: list[Box] = []
    for _, box in sorted(peaks, reverse=True):
        if len(taken) < LOOKS_AT_ONCE and all(box.iou(other) < 0.3 for other in taken):
            taken.append(box)
            yield box
