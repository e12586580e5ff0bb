"""Each row's masks: what its sighting shows, and the last whole outline, laid on its box."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from stillthere.core.boxes import Box
from stillthere.core.estimates import State
from stillthere.core.masks import NO_MASKS, Mask, Masks
from stillthere.core.rows import Row, TrackedFrame

WHOLE_VISIBILITY = 0.9
FADING_A_SECOND = 0.1
"""As a cover closes in, each view is a little worse than the last. This keeps the best of them."""


class Outline(NamedTuple):
    mask: Mask
    box: Box
    """Of the row that it was seen on."""
    visibility: float
    time: float


@dataclass(slots=True)
class OutlineMemory:
    """Takes the frames in order of time."""

    outlines: dict[str, Outline] = field(default_factory=dict)

    def completed(self, tracked: TrackedFrame) -> TrackedFrame:
        """With whole masks beside the visible ones."""
        if not self.outlines and not any(row.mask for row in tracked.rows):
            return tracked
        return replace(tracked, rows=tuple(replace(r, masks=self._masks(r)) for r in tracked.rows))

    def _masks(self, row: Row) -> Masks:
        if row.box is None:
            return NO_MASKS
        shown, last = row.mask, self.outlines.get(row.target)
        if shown:
            if last is None or row.visibility >= _least_visibility(last, row.time):
                last = self.outlines[row.target] = Outline(shown, row.box, row.visibility, row.time)
            if row.visibility >= WHOLE_VISIBILITY:
                return Masks(shown, shown)
        return Masks(shown, last and last.mask.carried(last.box, row.box))


def with_visible_masks(tracked: TrackedFrame, shown: Mapping[str, Mask]) -> TrackedFrame:
    """`shown` is by target."""
    if not shown:
        return tracked
    rows = (
        replace(row, masks=Masks(shown.get(row.target))) if row.state is State.VISIBLE else row
        for row in tracked.rows
    )
    return replace(tracked, rows=tuple(rows))


def with_whole_masks(frames: Sequence[TrackedFrame], live: bool) -> Iterator[TrackedFrame]:
    """In hindsight, a target's first whole outline also serves the frames before it."""
    memory = OutlineMemory()
    for row in () if live else (row for frame in frames for row in frame.rows):
        first = memory.outlines.get(row.target)
        is_better = first is None or first.visibility < min(row.visibility, WHOLE_VISIBILITY)
        if is_better and row.box and (mask := row.mask):
            memory.outlines[row.target] = Outline(mask, row.box, row.visibility, row.time)
    return map(memory.completed, frames)


def masks_at(row: Row, box: Box | None) -> Masks:
    """The row's masks, carried to another box."""
    if not (row.box and box):
        return NO_MASKS
    return Masks(*(mask and mask.carried(row.box, box) for mask in (row.mask, row.whole_mask)))


def _least_visibility(last: Outline, time: float) -> float:
    faded = last.visibility - FADING_A_SECOND * abs(time - last.time)
    return max(faded, min(last.visibility, WHOLE_VISIBILITY))
