"""Where a track most likely passed from one object to another.

All costs are negative log odds. A junction is given by the first frame after it.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stillthere.core.box_arrays import Floats, areas, centres, shares_within
from stillthere.core.questions import LAST_FRAME
from stillthere.core.trajectories import Trajectory

# In an object's own sizes: how far it strays between two sightings, at once, a second and at most.
JITTER, SPEED, ROAMING = 0.25, 3.0, 6.0
GROWTH = 0.4
"""The usual change of log area between two sightings."""
GAP_COST = 2.0
OPEN_COST = 2 * np.log(ROAMING / JITTER) + GAP_COST
"""Of a track that begins or ends: as of a long gap."""
DOUBT_COST = 6.0
"""Of a step on which the source's own score changes by 1."""
PERSISTS = 1.5
"""A tracker that has taken the wrong object tends to stay on it."""
NEARER = 0.3
"""Of two equal junctions the nearer is taken, because that spoils nothing that was right."""
BREAK_COST = 4.0
"""A step that costs this much more than a track's usual one may well join two objects."""
FLICKER_S = 0.5


class Stretch(NamedTuple):
    first: int
    last: int
    gain: float = 0.0


class Fences(NamedTuple):
    """The nearest frames before and after on which it is known who is who."""

    before: int | None
    after: int | None

    @property
    def span(self) -> tuple[int, int]:
        first = 0 if self.before is None else self.before + 1
        return first, LAST_FRAME if self.after is None else self.after - 1


def exchanged_stretch(
    one: Trajectory, other: Trajectory, frame: int, time: float, fences: Fences, both_last: bool
) -> Stretch:
    """The frames around this one on which two tracks most likely had each other's object.

    `both_last` says that both were followed to the video's ends, so that an exchange can last.
    """
    known = one.joined(other)
    first, last = fences.span
    seen = known.table[known.within(first, last)]
    earlier = np.vstack([seen[seen[:, 0] < frame, :2], [frame, time]])
    later = np.vstack([[frame, time], seen[seen[:, 0] > frame, :2]])
    start, start_gain = _best_junction(one, other, earlier[:, 0], time - earlier[:, 1])
    end, end_gain = _best_junction(one, other, later[:, 0] + 1, later[:, 1] - time)
    if fences.before is None and _may_last(one, other, 0, both_last, start_gain):
        start, start_gain = 0, 0.0
    if fences.after is None and _may_last(one, other, -1, both_last, end_gain):
        end, end_gain = LAST_FRAME + 1, 0.0
    return Stretch(start, end - 1, start_gain + end_gain)


def false_stretch(
    own: Trajectory, frame: int, fences: Fences, holder: Trajectory | None = None
) -> Stretch:
    """The frames around this one on which a track was on something that is not its object.

    Where it lies on the object's `holder`, it slid onto that, and is wrong while it stays there.
    """
    own = Trajectory(own.table[own.within(*fences.span)])
    row = own.row_of(frame)
    assert row is not None
    on_holder = _lies_on(own, holder) if holder else np.zeros(len(own), bool)
    before, after = own.table[:-1], own.table[1:]
    costs = _link_costs(before, after)
    away = np.hypot(*(centres(after[:, 2:6]) - centres(before[:, 2:6])).T) / _sizes(before)
    has_gap = after[:, 0] - before[:, 0] > 1
    is_flicker = has_gap & ((after[:, 1] - before[:, 1] < FLICKER_S) | (away < 0.5)) & (away < 2)
    usual = np.median(costs) if len(costs) else 0.0
    is_break = (costs > usual + BREAK_COST) & ~is_flicker
    if on_holder[row]:
        is_break |= on_holder[:-1] != on_holder[1:]

    def edge(steps: Floats, is_fenced: bool) -> int | None:
        """The nearest break. Before a fence there has to be one, so else the strangest step."""
        if len(breaks := steps[is_break[steps]]):
            return int(breaks[0])
        return int(steps[costs[steps].argmax()]) if is_fenced and len(steps) else None

    first, last = fences.span
    meets_before = fences.before is not None and own.frames[0] == first
    meets_after = fences.after is not None and own.frames[-1] == last
    start = edge(np.arange(row)[::-1], meets_before)
    end = edge(np.arange(row, len(costs)), meets_after)
    return Stretch(
        int(own.frames[0 if start is None else start + 1]),
        int(own.frames[-1 if end is None else end]),
    )


def _may_last(one: Trajectory, other: Trajectory, end: int, both_last: bool, gain: float) -> bool:
    """Whether an exchange that goes on to this end of the video beats the best junction."""
    is_cut_short = not (
        both_last or (len(one) and len(other) and one.frames[end] == other.frames[end])
    )
    return gain < (-OPEN_COST / 2 if is_cut_short else PERSISTS)


def _best_junction(
    one: Trajectory, other: Trajectory, frames: Floats, away_s: Floats
) -> tuple[int, float]:
    (one_before, one_after), (other_before, other_after) = (
        _around(track, frames) for track in (one, other)
    )
    kept = _link_costs(one_before, one_after) + _link_costs(other_before, other_after)
    exchanged = _link_costs(one_before, other_after) + _link_costs(other_before, one_after)
    # Wherever a source lowered its own score, it had a doubt, whichever way it then decided.
    doubt = sum(
        np.nan_to_num(np.abs(after[:, 6] - before[:, 6]))
        for before, after in ((one_before, one_after), (other_before, other_after))
    )
    gains = kept - exchanged + doubt
    best = int((gains - NEARER * np.log1p(np.abs(away_s))).argmax())
    return int(frames[best]), float(gains[best])


def _around(track: Trajectory, frames: Floats) -> tuple[Floats, Floats]:
    """Its last sighting before each junction and its first after, or NaN."""
    table = np.vstack([track.table, np.full(7, np.nan)])
    rows = track.frames.searchsorted(frames)
    return table[rows - 1], table[rows]


def _link_costs(before: Floats, after: Floats) -> Floats:
    """Of each pair of sightings being one object's, with none between them."""
    sizes = np.sqrt(_sizes(before) * _sizes(after))
    away = np.hypot(*(centres(after[:, 2:6]) - centres(before[:, 2:6])).T) / sizes
    spread = np.minimum(JITTER + SPEED * np.abs(after[:, 1] - before[:, 1]), ROAMING)
    growth = 2 * np.log(_sizes(after) / _sizes(before)) / GROWTH
    costs = 2 * np.log(spread / JITTER) + 3 * np.log1p((away / spread) ** 2 / 2)
    costs += 2 * np.log1p(growth**2) + GAP_COST * (after[:, 0] - before[:, 0] > 1)
    costs += DOUBT_COST * np.abs(after[:, 6] - before[:, 6]) ** 2
    is_open = np.isnan(before[:, 0]) != np.isnan(after[:, 0])
    return np.where(is_open, OPEN_COST, np.nan_to_num(costs))


def _sizes(rows: Floats) -> Floats:
    return np.sqrt(areas(rows[:, 2:6]))


def _lies_on(own: Trajectory, holder: Trajectory) -> Floats:
    """Where the holder was not followed, its nearest sighting stands for it."""
    rows = holder.frames.searchsorted(own.frames).clip(0, len(holder) - 1)
    return shares_within(own.boxes, holder.boxes[rows]) > 0.6
