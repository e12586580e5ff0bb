"""What later frames say of a doubtful glimpse, of a hand-over, and of a holder's motion."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import groupby
from statistics import mode

from stillthere.core.boxes import distance, side
from stillthere.core.estimates import Estimate, State
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings, Sighting

STANDS_ALONE = 0.9
STEADY_S = 0.15
LONGEST_WITHDRAWAL_S = 5.0
_HELD = (State.CONTAINED, State.CARRIED)


def in_retrospect(frames: Sequence[FrameSightings], targets: Sequence[int]) -> list[FrameSightings]:
    """A tentative return that passed was sure from its start. One that came to nothing goes.

    What a second look at the video found is added.
    """
    seen = [{each.id: each for each in (*frame.sightings, *frame.revisited)} for frame in frames]
    for target in targets:
        shown = [target in found for found in seen]
        for is_seen, group in groupby(range(len(frames)), shown.__getitem__):
            run = list(group)
            if is_seen and run[0] and seen[run[0]][target].is_tentative:
                _settle(target, run, seen)
    return [
        replace(frame, sightings=tuple(found.values()), revisited=())
        for frame, found in zip(frames, seen, strict=True)
    ]


def _settle(target: int, run: list[int], seen: list[dict[int, Sighting]]) -> None:
    passed = next((at for at in run if not seen[at][target].is_tentative), None)
    for at in run[: None if passed is None else passed - run[0]]:
        if passed is not None:
            score = max(seen[at][target].score, seen[passed][target].score)
            seen[at][target] = replace(seen[at][target], score=score, is_tentative=False)
        elif run[-1] + 1 < len(seen) and seen[at][target].score < STANDS_ALONE:
            del seen[at][target]


def backdated(
    rows: list[Estimates], frames: Sequence[FrameSightings], told: Collection[int]
) -> list[Estimates]:
    """A container is often outlined only after the hand has left it. It has had the object since
    the hand came nearest. Rows on the frames that a person has `told` of stay as they are.
    """
    early = [dict(row) for row in rows]
    for target in rows[0] if rows else ():
        column = [row[target] for row in rows]
        for at in range(1, len(column)):
            if column[at].holders[:1] != column[at - 1].holders[:1]:
                for before, estimate in enumerate(_since_let_go(column, frames, at, told), 1):
                    early[at - before][target] = estimate
    return early


def _since_let_go(
    column: Sequence[Estimate], frames: Sequence[FrameSightings], found: int, told: Collection[int]
) -> list[Estimate]:
    """What to say instead on the frames before `found`, the latest first."""
    inside, hand = column[found], column[found - 1].holders[:1]
    if inside.state not in _HELD or not (inside.box and inside.holders and hand):
        return []
    container, place = inside.holders[0], inside.box
    if _is_agent(frames[found], container) or not _is_agent(frames[found - 1], hand[0]):
        return []
    instead, gaps = [], []
    for at in range(found - 1, -1, -1):
        said, frame = column[at], frames[at]
        is_recent = abs(frames[found].time - frame.time) < LONGEST_WITHDRAWAL_S
        is_open = is_recent and frame.index not in told and not frame.find(container)
        if not (is_open and said.box and said.holders[:1] == hand):
            break
        if camera := frames[at + 1].camera:
            place = camera.inverse().move_box(place)
        instead.append(replace(inside, box=place, state=State.CONTAINED, holders=(container,)))
        gaps.append(distance(said.box, place))
    has_left = gaps and gaps[0] > min(gaps) + side(place) / 2
    return instead[: gaps.index(min(gaps))] if has_left else []


def _is_agent(frame: FrameSightings, thing: int) -> bool:
    seen = frame.find(thing)
    return seen is not None and (seen.agency or 0.0) > 0.5


def steadied(rows: list[Estimates], frames: Sequence[FrameSightings]) -> list[Estimates]:
    """Carried or contained by the majority of the frames around: a measured speed flickers."""
    clock = [abs(frame.time - frames[0].time) for frame in frames]
    steady = [dict(row) for row in rows]
    for target in rows[0] if rows else ():
        column = [row[target] for row in rows]
        for at, own in enumerate(column):
            if own.state in _HELD and own.holders and frames[at].find(own.holders[0]):
                first = bisect_left(clock, clock[at] - STEADY_S)
                near = column[first : bisect_right(clock, clock[at] + STEADY_S)]
                states = [e.state for e in near if e.state in _HELD and e.holders == own.holders]
                steady[at][target] = replace(
                    own, state=mode(sorted(states, key=lambda state: state is not own.state))
                )
    return steady
