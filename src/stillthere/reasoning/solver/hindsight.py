"""One target's estimates from all of a run's frames, in bounded memory."""

from __future__ import annotations

from bisect import bisect_left
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.questions import StoredSightings
from stillthere.core.serialising import flatten, kinds_of, rebuild
from stillthere.core.sightings import FrameSightings
from stillthere.formats.spool import Spool
from stillthere.reasoning.registry import make_reasoner
from stillthere.reasoning.shelters import Shelters
from stillthere.reasoning.solver.facts import Fact
from stillthere.reasoning.solver.sheltering import held_by_shelter, sheltered, with_shelters

# These count frames, not seconds, because it is memory that they bound.
WINDOW_FRAMES = 1500
MARGIN_FRAMES = 90
LONGEST_ABSENCE_FRAMES = 9000
SURELY_SEEN = 0.5
REMEMBERED_WINDOWS = 64

Column = Iterator[tuple[int, Estimate]]
"""A target's estimates, each with its frame."""
Memo = OrderedDict[int, list[Estimate]]
"""Answers by window, so that solving again after a correction redoes only what it changed."""


class TargetSolver:
    def __init__(self, seen: StoredSightings, target: int, memo: Memo | None = None) -> None:
        self._seen, self._question, self._target, self._memo = seen, seen.question, target, memo
        self._shelters = Shelters(self._question.shelters)
        self._facts = {c.frame: c for c in self._question.corrections if c.target == target}

    def column(self) -> Column:
        """In order of time. Both passes begin where the target was pointed at."""
        start, kinds = self._seen.start_of(self._target), kinds_of()
        earlier: Spool[tuple[int, Estimate]] = Spool(flatten, lambda item: rebuild(item, kinds))
        earlier.filled(self._pass(self._seen.backwards, start, -1))
        before = (entry for entry in reversed(earlier) if entry[0] < start)
        return self._with_gone(chain(before, self._pass(self._seen.frames, start, 1)))

    def _pass(self, frames: Sequence[FrameSightings], start: int, sign: int) -> Column:
        def place_of(index: int) -> int:
            return bisect_left(frames, sign * index, key=lambda frame: sign * frame.index)

        first, last = self._question.spans.get(self._target, (None, None))
        limit = last if sign > 0 else first
        places = range(place_of(start), len(frames) if limit is None else place_of(limit + sign))
        facts = [fact for fact in self._facts.values() if sign > 0 or fact.kind != "gone"]
        solved = self._in_windows(frames, places, facts)
        return self._in_shelters(solved) if self._shelters.regions else solved

    def _in_windows(
        self, frames: Sequence[FrameSightings], places: range, facts: list[Fact]
    ) -> Column:
        """Where a target is plainly seen, what came before says nothing about what comes after."""
        stretches: Iterable[tuple[int, int, bool]] = [(0, len(places), True)] if places else []
        if len(places) > WINDOW_FRAMES:
            own = (frames[place].find(self._target) for place in places)
            is_sure = (s and s.score >= SURELY_SEEN and not s.is_tentative for s in own)
            stretches = windows((at for at, sure in enumerate(is_sure) if sure), len(places))
        for start, end, fits in stretches:
            first = max(start - MARGIN_FRAMES, 0)
            window = (
                with_shelters(frames[place], self._question, self._shelters)
                for place in places[first : end + MARGIN_FRAMES]
            )
            solved = self._hindsight(tuple(window), facts) if fits else self._live(window, facts)
            yield from (entry for at, entry in enumerate(solved, first) if start <= at < end)

    def _hindsight(self, window: tuple[FrameSightings, ...], facts: list[Fact]) -> Column:
        low, high = sorted((window[0].index, window[-1].index))
        told = tuple(fact for fact in facts if low <= fact.frame <= high)
        memo, model = self._memo, self._question.model
        key = 0 if memo is None else hash((model, self._target, window, told))
        answer = None if memo is None else memo.pop(key, None)
        if answer is None:
            solved = make_reasoner(model, [self._target]).hindsight(window, told)
            answer = [estimates[self._target] for estimates in solved]
        if memo is not None:
            memo[key] = answer
            if len(memo) > REMEMBERED_WINDOWS:
                memo.popitem(last=False)
        return zip((frame.index for frame in window), answer, strict=True)

    def _live(self, window: Iterable[FrameSightings], facts: list[Fact]) -> Column:
        reasoner = make_reasoner(self._question.model, [self._target])
        for frame in window:
            told = [fact for fact in facts if fact.frame == frame.index]
            yield frame.index, reasoner.update(frame, told)[self._target]

    def _in_shelters(self, column: Column) -> Column:
        entry: Box | None = None
        absence: dict[int, Estimate] = {}
        for index, estimate in column:
            if estimate.state is not State.VISIBLE:
                absence[index] = estimate
                continue
            yield from self._absence(entry, absence, estimate.box)
            yield index, estimate
            entry, absence = estimate.box, {}
        yield from self._absence(entry, absence, None)

    def _absence(self, entry: Box | None, absence: dict[int, Estimate], end: Box | None) -> Column:
        """Where a person has spoken of it, the reasoner's account of their words stands."""
        told = [self._facts[index] for index in absence.keys() & self._facts.keys()]
        holders = {holder for fact in told for holder in absence[fact.frame].holders[:1] or [None]}
        if (
            absence
            and all(fact.kind == "here" for fact in told)
            and holders <= {*self._shelters.regions}
        ):
            estimates = sheltered(self._shelters, entry, list(absence.values()), end)
        else:
            estimates = (held_by_shelter(self._shelters, own) or own for own in absence.values())
        for index, estimate in zip(absence, estimates, strict=True):
            if (fact := self._facts.get(index)) and estimate.box and not fact.not_this:
                estimate = replace(estimate, box=fact.box or estimate.box, confidence=1.0)
            yield index, estimate

    def _with_gone(self, column: Column) -> Column:
        """Gone runs forwards in time, whichever way the tracking ran."""
        is_gone = False
        for index, estimate in column:
            if fact := self._facts.get(index):
                is_gone = fact.kind == "gone"
            elif estimate.state is State.VISIBLE:
                is_gone = False
            yield index, LOST if is_gone else estimate


def windows(seen_at: Iterable[int], length: int) -> Iterator[tuple[int, int, bool]]:
    """Stretches that cover the pass, cut where the target is seen, and whether each fits."""
    start = last_seen = 0
    for place in chain(seen_at, [length]):
        if place - last_seen > LONGEST_ABSENCE_FRAMES:
            if last_seen > start:
                yield start, last_seen, True
            yield last_seen, place, False
            start = place
        elif place - start >= WINDOW_FRAMES or place == length:
            yield start, place, True
            start = place
        last_seen = place
