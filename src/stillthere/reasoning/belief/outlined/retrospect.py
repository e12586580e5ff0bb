"""Before hindsight: what the following frames say of each doubtful glimpse of a target."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby

from stillthere.core.sightings import FrameSightings, Sighting

STANDS_ALONE = 0.9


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
