"""What a detector's classes and scores add up to, over each object's life."""

from __future__ import annotations

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field

from stillthere.core.sightings import Sighting

APART_S = 0.5
"""What has been seen beside an object for this long is another, however like it."""
_VOUCHED = 1e9


@dataclass(slots=True)
class ClassEvidence:
    """Objects go by the associator's ids."""

    boxes: dict[int, int] = field(default_factory=dict)
    scores: dict[tuple[int, str], float] = field(default_factory=dict)
    """The sum of an object's scores as each of the classes that are asked for."""
    bearers: dict[str, int] = field(default_factory=dict)
    """The object that last had each class."""
    several_s: dict[str, float] = field(default_factory=dict)
    """For how long each class has been seen on more than one object at once."""

    def count(self, found: Iterable[tuple[int, str, float]], asked: Collection[str]) -> None:
        """Take a frame's boxes, each as an object, a class and a score."""
        for key, label, score in found:
            self.boxes[key] = self.boxes.get(key, 0) + 1
            if label in asked:
                self.scores[key, label] = self.scores.get((key, label), 0.0) + score

    def vouch(self, key: int, label: str) -> None:
        self.scores[key, label] = _VOUCHED

    def mean_score(self, key: int, label: str) -> float:
        """A box of another class counts as 0."""
        return self.scores.get((key, label), 0.0) / self.boxes.get(key, 1)

    def returns(self, sightings: Sequence[Sighting], step_s: float) -> dict[int, int]:
        """For each object in view, the absent one that was the only other of its class."""
        in_view, returns = {each.id for each in sightings}, {}
        counts = Counter(each.label for each in sightings)
        for each in sightings:
            if (label := each.label) is None:
                continue
            if counts[label] > 1:
                self.several_s[label] = self.several_s.get(label, 0.0) + step_s / counts[label]
                continue
            bearer, self.bearers[label] = self.bearers.get(label, each.id), each.id
            if bearer not in in_view and self.several_s.get(label, 0.0) < APART_S:
                returns[each.id] = bearer
        return returns
