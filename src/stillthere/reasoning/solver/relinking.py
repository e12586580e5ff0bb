"""Mend who is who in the sightings, so that they agree with what a person said.

A fact holds on one frame, but the mistake that it shows began at some junction before, and may end
at one after. No stretch reaches across a first box or another fact.
"""

from __future__ import annotations

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.questions import StoredSightings
from stillthere.core.sightings import FrameSightings
from stillthere.core.trajectories import NEVER_SEEN, Trajectory, trajectories
from stillthere.formats.sightings import sightings_spool
from stillthere.reasoning.solver.facts import Boxes, Fact, object_at, with_holder
from stillthere.reasoning.solver.junctions import Fences, Stretch, exchanged_stretch, false_stretch

LIKELY_SWAP = -4.0
"""With less gain than this, a wrong track was on some stranger, and not on another target."""


@dataclass(frozen=True, slots=True)
class Exchange:
    stretch: Stretch
    one: int
    other: int


class Relinker:
    """Making one takes in the question's corrections, none of which may be relative."""

    def __init__(self, seen: StoredSightings) -> None:
        self._seen, self._question = seen, seen.question
        self.tracks = trajectories(chain(seen.frames, seen.backwards))
        self.exchanges: list[Exchange] = []
        self._false_ids = list(self._question.retraced)
        self._known: dict[int, list[int]] = defaultdict(list)
        for target in self._question.targets:
            if len(track := self.tracks.get(target, NEVER_SEEN)):
                first = self._question.starts.get(target, int(track.frames[0]))
                self._known[target].append(first)
        facts = sorted(filter(None, map(self._usable, self._question.corrections)), key=self._turn)
        self.facts = [kept for fact in facts if (kept := self._take_in(fact))]

    def relinked(self) -> StoredSightings:
        question = replace(self._question, corrections=tuple(self.facts), retraced=())
        if not self.exchanges and not self._false_ids:
            return replace(self._seen, question=question)
        forwards = sightings_spool().filled(self._renumbered(self._seen.frames))
        backwards = sightings_spool().filled(self._renumbered(self._seen.backwards))
        return StoredSightings(forwards, backwards, question)

    def boxes_on(self, frame: int) -> Boxes:
        boxes = {key: box for key, own in self.tracks.items() if (box := own.box_on(frame))}
        return boxes | {key: region.box for key, region in self._question.shelters.items()}

    def _usable(self, fact: Fact) -> Fact | None:
        fault = self._fault_of(fact)
        if fault:
            name = self._question.name_of(fact.target)
            warnings.warn(f"The correction of {name} on frame {fact.frame} {fault}", stacklevel=2)
        return None if fault else fact

    def _fault_of(self, fact: Fact) -> str | None:
        question, holder = self._question, fact.holder
        if holder is not None and holder not in {*self.tracks, *question.names, *question.shelters}:
            return f"names {holder}, which was never seen, and is left out."
        first_box = self.tracks.get(fact.target, NEVER_SEEN).box_on(fact.frame)
        if first_box is None or question.starts.get(fact.target) != fact.frame:
            return None
        if fact.kind == "here" and fact.box and fact.box.shared_area(first_box):
            return None
        return "contradicts its first box, and is left out. Point at it anew instead."

    def _turn(self, fact: Fact) -> tuple[int, bool]:
        """Outwards from the first box, and on one frame the places before the holders."""
        start = next(iter(self._known[fact.target]), 0)
        return abs(fact.frame - start), fact.kind != "here"

    def _take_in(self, told: Fact) -> Fact | None:
        """Gives what is left for a reasoner to explain."""
        target, frame = told.target, told.frame
        boxes = self.boxes_on(frame)
        fact = with_holder(told, boxes, tuple(self._false_ids))
        if fact is None:
            return None
        there = object_at(fact.box, boxes, target) if fact.box else None
        if fact.kind == "here" and there is not None:
            if there != target:
                self._exchange(self._stretch_with(there, fact), target, there)
                self._known[there].append(frame)
        elif target in boxes and not (fact.not_this and fact.box and there != target):
            self._disown(fact, boxes)
        if fact.not_this and fact.holder is None:
            return None
        self._known[target].append(frame)
        return fact

    def _disown(self, fact: Fact, boxes: Boxes) -> None:
        """What was seen as the target on this frame is another target, or nothing of note."""
        target, frame, own = fact.target, fact.frame, self.tracks[fact.target]
        if fact.not_this and fact.holder is not None:
            return
        rivals = (
            other
            for other in self._question.targets
            if other not in (target, fact.holder) and other in self.tracks
            if (fact.not_this or other not in boxes) and frame not in self._known[other]
        )
        options = {other: self._stretch_with(other, fact) for other in rivals}
        best = max(options, key=lambda other: options[other].gain, default=None)
        holder = self._holder_of(fact, boxes)
        is_on_holder = holder is not None and boxes[target].shared_area(boxes[holder]) > 0
        if best is not None and options[best].gain > LIKELY_SWAP and not is_on_holder:
            self._exchange(options[best], target, best)
            return
        stretch = false_stretch(own, frame, self._fences(frame, target), self._track_of(holder))
        if fact.kind == "gone" and not self._came_from_nowhere(target, stretch.first):
            stretch = stretch._replace(first=frame)
        self._false_ids.append(max(self.tracks) + 1)
        self._exchange(stretch, target, self._false_ids[-1])

    def _holder_of(self, fact: Fact, boxes: Boxes) -> int | None:
        if fact.kind == "here" and (box := fact.box):
            shares = {k: box.share_within(own) for k, own in boxes.items() if k != fact.target}
            return next((key for key in shares if shares[key] > 0.7), None)
        return fact.holder if fact.holder in boxes else None

    def _track_of(self, holder: int | None) -> Trajectory | None:
        if holder is not None and holder in self._question.shelters:
            return Trajectory(np.array([[0, 0, *self._question.shelters[holder].box, 1]], float))
        return None if holder is None else self.tracks[holder]

    def _came_from_nowhere(self, target: int, frame: int) -> bool:
        """Whether it turned up after an absence, and not out of anything."""
        own, boxes = self.tracks[target], self.boxes_on(frame)
        around: Box = boxes[target].grown(2)
        is_beside = any(key != target and box.shared_area(around) for key, box in boxes.items())
        return own.row_of(frame - 1) is None and not is_beside

    def _stretch_with(self, other: int, fact: Fact) -> Stretch:
        one, two = self.tracks.get(fact.target, NEVER_SEEN), self.tracks[other]
        both = one.joined(two)
        time = float(np.interp(fact.frame, both.frames, both.times))
        fences = self._fences(fact.frame, fact.target, other)
        return exchanged_stretch(
            one, two, fact.frame, time, fences, other in self._question.targets
        )

    def _fences(self, frame: int, *ids: int) -> Fences:
        known = [at for key in ids for at in self._known[key]]
        before = max((at for at in known if at < frame), default=None)
        return Fences(before, min((at for at in known if at > frame), default=None))

    def _exchange(self, stretch: Stretch, one: int, other: int) -> None:
        first, second = (self.tracks.get(key, NEVER_SEEN) for key in (one, other))
        for key, own, theirs in ((one, first, second), (other, second, first)):
            kept = Trajectory(own.table[~own.within(*stretch[:2])])
            self.tracks[key] = kept.joined(Trajectory(theirs.table[theirs.within(*stretch[:2])]))
        self.exchanges.append(Exchange(stretch, one, other))

    def _renumbered(self, frames: Sequence[FrameSightings]) -> Iterator[FrameSightings]:
        for frame in frames:
            for change in self.exchanges:
                if change.stretch.first <= frame.index <= change.stretch.last:
                    frame = frame.renumbered({change.one: change.other, change.other: change.one})
            yield frame.renumbered(dict.fromkeys(self._false_ids))
