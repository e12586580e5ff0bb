"""Before hindsight: what the following frames say of each doubtful glimpse of a target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from stillthere.core.sightings import FrameSightings, Sighting

SETTLING_S = 1.0
CONFIRMED = 0.9


def in_retrospect(frames: Sequence[FrameSightings], targets: Sequence[int]) -> list[FrameSightings]:
    """A glimpse is as sure as the best view that soon follows it. One that comes to nothing goes.

    What a second look at the video found is added.
    """
    seen = [{each.id: each for each in (*frame.sightings, *frame.revisited)} for frame in frames]
    for target in targets:
        for is_seen, group in groupby(range(len(frames)), lambda at: target in seen[at]):  # noqa: B023
            run = list(group)
            if is_seen and run[0] and seen[run[0]][target].outline:
                _settle(target, run, frames, seen)
    return [
        replace(frame, sightings=tuple(found.values()), revisited=())
        for frame, found in zip(frames, seen, strict=True)
    ]


def _settle(
    target: int, run: list[int], frames: Sequence[FrameSightings], seen: list[dict[int, Sighting]]
) -> None:
    early = [at for at in run if abs(frames[at].time - frames[run[0]].time) <= SETTLING_S]
    best = 0.0
    for at in reversed(early):
        best = max(best, seen[at][target].score)
        seen[at][target] = replace(seen[at][target], score=best)
    if best < CONFIRMED and early == run and run[-1] + 1 < len(frames):
        for at in run:
            del seen[at][target]
