"""When a target is in a zone, a shelter or a holder. A flicker at the border is no visit."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from stillthere.core.boxes import side
from stillthere.core.estimates import State
from stillthere.core.polygons import area_of
from stillthere.core.regions import Region
from stillthere.results.steps import Step

FLICKER_S, FLICKER_FRAMES = 0.25, 2
"""A target that is clear of the border has crossed it once it has stayed for both of these."""
SETTLED_S, SETTLED_FRAMES = 1.0, 15
"""So has one that stays this long, however near to the border."""
TIME_ROUNDING_S = 1e-5


class Stay(NamedTuple):
    """One frame in one place."""

    place: str
    step: Step
    is_entry: bool


@dataclass(slots=True)
class _Doorway:
    """Which side of one border a target is on. A crossing counts from its first frame."""

    place: str
    is_inside: bool = False
    across: list[Step] = field(default_factory=list)
    was_clear: bool = False

    def stay(self, step: Step) -> list[Stay]:
        flicker, self.across, self.was_clear = self.across, [], False
        return [Stay(self.place, each, False) for each in (*flicker, step) if self.is_inside]

    def cross(self, step: Step, is_clear: bool, is_far: bool) -> list[Stay]:
        run = self.across
        run.append(step)
        self.was_clear |= is_clear
        seconds, frames = (
            (FLICKER_S, FLICKER_FRAMES) if self.was_clear else (SETTLED_S, SETTLED_FRAMES)
        )
        has_stayed = len(run) >= frames and step.end_s - run[0].row.time > seconds - TIME_ROUNDING_S
        if not (is_far or has_stayed):
            return []
        self.is_inside, self.across, self.was_clear = not self.is_inside, [], False
        return [Stay(self.place, each, each is run[0]) for each in run if self.is_inside]


class Visits:
    """Takes each target's steps in order. A frame's stay comes once it is known to be one."""

    def __init__(self, zones: Mapping[str, Region]) -> None:
        self._zones = {name: _Border(region) for name, region in zones.items()}
        self._doorways: dict[str, dict[str, _Doorway]] = {}

    def stays(self, step: Step) -> Iterator[Stay]:
        row = step.row
        if row.state is State.LOST:  # It may be anywhere, so it neither comes nor goes.
            return
        own = self._doorways.setdefault(row.target, {})
        for name in _unique(self._zones, own, row.holders):
            doorway, zone = own.get(name) or _Doorway(name), self._zones.get(name)
            if zone:
                is_inside = row.box is not None and zone.region.contains(*row.box.center)
            else:
                is_inside = name in row.holders
            if is_inside == doorway.is_inside:
                yield from doorway.stay(step)
            elif zone:
                yield from doorway.cross(step, *zone.clearance(step, is_inside))
            else:
                yield from doorway.cross(step, is_clear=True, is_far=False)
            if doorway.is_inside or doorway.across:
                own[name] = doorway
            else:
                own.pop(name, None)


def _unique(*groups: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(name for group in groups for name in group))


class _Border:
    def __init__(self, region: Region) -> None:
        self.region = region
        self._starts = np.array(region.outline)
        self._edges = np.roll(self._starts, -1, axis=0) - self._starts
        # Half the width of a strip: nothing can get much deeper than this into a narrow zone.
        self._depth = area_of(region.outline) / np.hypot(*self._edges.T).sum()

    def clearance(self, step: Step, is_inside: bool) -> tuple[bool, bool]:
        """Whether the target is past what jitter explains, and whether it is past all doubt."""
        box = step.row.box
        if box is None:
            return True, False
        offsets = np.array(box.center) - self._starts
        along = (offsets * self._edges).sum(1) / np.maximum((self._edges**2).sum(1), 1e-9)
        gap = np.hypot(*(offsets - along.clip(0, 1)[:, None] * self._edges).T).min()
        most = self._depth if is_inside else math.inf
        far = max(side(box) / 2, 2 * step.tolerance_px)
        return gap >= min(step.tolerance_px, most / 2), gap >= min(far, 0.75 * most)
