"""What happened to each target, and for how long."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from stillthere.core.estimates import State
from stillthere.core.rows import Row, TrackedFrame

if TYPE_CHECKING:
    from stillthere.results.result import Result

Kind = Literal["covered", "carried", "revealed", "left", "lost"]


@dataclass(frozen=True, slots=True)
class Event:
    """A stretch of frames, both ends included. `end_s` is when its last frame ends.

    `covered` lasts while the same holders hide the target, and `carried` while they move it.
    `revealed` is the moment when it shows again, with the holders that it came out of.
    """

    kind: Kind
    target: str
    holders: tuple[str, ...]
    first_frame: int
    last_frame: int
    start_s: float
    end_s: float


@dataclass(slots=True)
class Spell:
    """Consecutive frames on which one target has one state and the same holders."""

    first: Row
    last_frame: int
    end_s: float

    @property
    def duration_s(self) -> float:
        return self.end_s - self.first.time


def find_spells(frames: Iterable[TrackedFrame], fps: float | None) -> dict[str, list[Spell]]:
    """Each target's spells, in order."""
    spells: dict[str, list[Spell]] = defaultdict(list)
    for frame, end_s in with_end_times(frames, fps):
        for row in frame.rows:
            own = spells[row.target]
            if (
                own
                and own[-1].last_frame == row.frame - 1
                and (own[-1].first.state, own[-1].first.holders) == (row.state, row.holders)
            ):
                own[-1].last_frame, own[-1].end_s = row.frame, end_s
            else:
                own.append(Spell(row, row.frame, end_s))
    return dict(spells)


def with_end_times(
    frames: Iterable[TrackedFrame], fps: float | None
) -> Iterator[tuple[TrackedFrame, float]]:
    """Each frame, with the time at which the next one begins."""
    step_s = 1 / fps if fps else 0.0
    previous = None
    for frame in frames:
        if previous is not None:
            step_s = (frame.time - previous.time) / max(frame.index - previous.index, 1)
            yield previous, previous.time + step_s
        previous = frame
    if previous is not None:
        yield previous, previous.time + step_s


def time_span(result: Result) -> tuple[float, float]:
    """When what was tracked begins and ends."""
    if not len(result.frames):
        return 0.0, 0.0
    first, fps, count = result.frames[0], result.fps, result.meta.get("frame_count")
    *_, (last, end_s) = with_end_times(result.frames[-2:], fps)
    if fps and isinstance(count, int) and isinstance(result.meta.get("source"), dict):
        # A file of rows leaves out the frames on which a detector found nothing.
        start_s = max(first.time - first.index / fps, 0.0)
        return start_s, end_s + max(count - 1 - last.index, 0) / fps
    return first.time, end_s


def find_events(spells: list[Spell]) -> list[Event]:
    """One target's events, in order."""
    events: list[Event] = []
    covered_at = 0
    before: Spell | None = None
    for spell in spells:
        row = spell.first
        if row.state.is_hidden:
            start = _event("covered", spell)
            if (
                before is not None
                and before.first.state.is_hidden
                and (before.first.holders, before.last_frame) == (row.holders, row.frame - 1)
            ):
                events[covered_at] = _joined(events[covered_at], start)
            else:
                covered_at = len(events)
                events.append(start)
            if row.state is State.CARRIED:
                events.append(_event("carried", spell))
        elif row.state is not State.VISIBLE:
            events.append(_event("left" if row.state is State.OUTSIDE else "lost", spell))
        elif before is not None and before.first.state is not State.VISIBLE:
            holders, frame = before.first.holders, row.frame
            events.append(Event("revealed", row.target, holders, frame, frame, row.time, row.time))
        before = spell
    return events


def _event(kind: Kind, spell: Spell) -> Event:
    row = spell.first
    return Event(kind, row.target, row.holders, row.frame, spell.last_frame, row.time, spell.end_s)


def _joined(one: Event, two: Event) -> Event:
    return Event(
        one.kind, one.target, one.holders, one.first_frame, two.last_frame, one.start_s, two.end_s
    )


def time_in_states(spells: Iterable[Spell]) -> dict[State, float]:
    seconds = dict.fromkeys(State, 0.0)
    for spell in spells:
        seconds[spell.first.state] += spell.duration_s
    return seconds


def time_in_holders(spells: Iterable[Spell]) -> dict[str, float]:
    """Every holder of a nested chain counts."""
    seconds: dict[str, float] = defaultdict(float)
    for spell in spells:
        for holder in spell.first.holders:
            seconds[holder] += spell.duration_s
    return dict(seconds)
