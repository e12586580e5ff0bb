"""Solve a whole clip: mend the live identities, then explain each hidden stretch from both ends.

Each step takes one window of the clip at a time. Only a few numbers for each piece of a track,
and for each stay in a shelter, are kept in memory throughout.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from itertools import count as counting

import numpy as np

from stillthere.core.boxes import UNBOUNDED, Size
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.regions import Region
from stillthere.core.seam import Estimates
from stillthere.reasoning.crowd.associator import MIN_SCORE, Associator
from stillthere.reasoning.crowd.cover import at_border
from stillthere.reasoning.crowd.holding import MakeReasoner, overrules
from stillthere.reasoning.crowd.identities import identify
from stillthere.reasoning.crowd.placing import Scenes, place
from stillthere.reasoning.crowd.stretches import Visits, ask_about_holders
from stillthere.reasoning.crowd.tracks import NOBODY
from stillthere.reasoning.crowd.whereabouts import LEFT, Moment, explain
from stillthere.reasoning.crowd.windows import LivePass, Shelf
from stillthere.reasoning.shelters import Shelters


def solve(
    frames: Iterable[FrameBoxes],
    make_reasoner: MakeReasoner,
    size: Size | None = None,
    shelters: Mapping[int, Region] | None = None,
    min_score: float = MIN_SCORE,
    count: int | None = None,
) -> Iterator[tuple[Moment, Estimates]]:
    live = LivePass(frames, Associator(make_reasoner, size, shelters, min_score, count))
    identities, fixed = identify(live, bool(count)), Shelters(shelters)
    visits, solved = Visits(fixed, live.frame_count), Shelf[Scenes]()
    for number, window in enumerate(live.windows()):
        placed = place(window, identities)
        visits.add(window, placed)
        solved.add(number, placed.scenes(window))
    visits.finish()
    real = identities[identities.id != NOBODY]
    debuts = dict(zip(real.id.tolist(), real.first.tolist(), strict=True))
    lasts = {} if count else dict(zip(real.id.tolist(), real.last.tolist(), strict=True))
    answers = ask_about_holders(solved, size or UNBOUNDED, make_reasoner, fixed, visits, debuts)
    absences = _Absences(lasts, size if count else None)

    def answered() -> Iterator[tuple[Moment, Estimates]]:
        for number in range(len(solved)):
            (scenes,), episodes = solved[number], answers[number]
            own = scenes.moments(size or UNBOUNDED), visits.during(scenes), scenes.sheltered
            for position, moment, inside, sureness in zip(counting(scenes.start), *own):
                estimates = explain(moment.objects, size)
                for target, held in (
                    pair for each in episodes for pair in each.get(moment.index, ())
                ):
                    if overrules(held, estimates.get(target)):
                        estimates[target] = held
                for target, visit in inside.items():
                    estimates[target] = visits.estimate(visit, position, sureness)
                yield moment, absences.filled(estimates, position)

    yield from _from_arrival(answered())


def _from_arrival(frames: Iterator[tuple[Moment, Estimates]]) -> Iterator[tuple[Moment, Estimates]]:
    """Of the rows before an object's first box, only the last: it says where it came from."""
    arrived: set[int] = set()
    last = next(frames, None)
    if last is None:
        return
    arrived.update(key for key, own in last[1].items() if own.box)
    for moment, estimates in frames:
        arrived.update(key for key, own in estimates.items() if own.box)
        yield last[0], {key: own for key, own in last[1].items() if key in arrived}
        last = moment, estimates
    yield last[0], {key: own for key, own in last[1].items() if key in arrived}


class _Absences:
    """Until its last sighting, an object with no course is still outside, or still lost."""

    def __init__(self, lasts: Mapping[int, int], arena: Size | None) -> None:
        self._lasts, self._arena = lasts, arena
        self._before: Estimates = {}
        self._seen: Estimates = {}

    def filled(self, estimates: Estimates, position: int) -> Estimates:
        for target, before in self._before.items():
            if target not in estimates and position < self._lasts.get(target, position + 1):
                estimates[target] = before if before.state is State.OUTSIDE else LOST
        for target, own in estimates.items() if self._arena else ():
            if own.state is State.VISIBLE:
                self._seen[target] = own
            elif own is LOST and self._was_at_border(self._seen.get(target)):
                estimates[target] = LEFT
        self._before = dict(estimates)
        return estimates

    def _was_at_border(self, seen: Estimate | None) -> bool:
        return bool(seen and self._arena and at_border(np.array([seen.box]), self._arena)[0])
