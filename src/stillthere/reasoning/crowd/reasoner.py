"""The reasoner for boxes without identities: who is who, and where the unseen ones are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from stillthere.core.boxes import UNBOUNDED, Size
from stillthere.core.questions import Question
from stillthere.core.seam import Estimates, Snapshot
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.crowd.associator import Associator
from stillthere.reasoning.crowd.hindsight import solve
from stillthere.reasoning.crowd.whereabouts import MixUps, Moment
from stillthere.reasoning.registry import make_reasoner


class Answer(NamedTuple):
    """One frame's. An object has an estimate from its arrival until it is given up."""

    estimates: Estimates
    moment: Moment
    mix_ups: MixUps

    def sightings(self, question: Question) -> FrameSightings:
        """The objects in view, now with their ids."""
        labels = question.crowd.labels if question.crowd else ()
        return self.moment.sightings(None, labels, self.mix_ups)


class CrowdReasoner:
    """Takes frames that have `detections`."""

    def __init__(self, question: Question, size: Size) -> None:
        assert question.crowd
        self._size = size
        self._settings = (
            partial(make_reasoner, "belief"),
            None if size == UNBOUNDED else size,
            question.shelters,
            question.crowd.min_score,
            question.crowd.count,
        )
        self._associator = Associator(*self._settings)

    def update(self, frame: FrameSightings) -> Answer:
        assert frame.detections
        step = self._associator.update(frame.detections)
        return Answer(step.estimates, step.moment, step.mix_ups)

    def snapshot(self) -> Snapshot:
        return {"size": [*map(int, self._size)], "associator": self._associator.snapshot()}

    @classmethod
    def restored(cls, question: Question, snapshot: Snapshot) -> CrowdReasoner:
        reasoner = cls(question, Size(*snapshot["size"]))
        reasoner._associator.restore(snapshot["associator"])
        return reasoner

    def hindsight(self, frames: Iterable[FrameSightings]) -> Iterator[Answer]:
        """An answer for each frame, in order."""
        solved = solve((frame.detections for frame in frames if frame.detections), *self._settings)
        for moment, estimates in solved:
            yield Answer(estimates, moment, {})
