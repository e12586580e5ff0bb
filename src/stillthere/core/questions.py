"""What a reasoner is asked about a run's sightings."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from stillthere.core.errors import InputError
from stillthere.core.prompts import Correction
from stillthere.core.regions import Region
from stillthere.core.sightings import FrameSightings

LAST_FRAME = 2**62


@dataclass(frozen=True, slots=True)
class CrowdSettings:
    """For boxes that come without identities, of which every object is a target."""

    min_score: float
    """Weaker boxes continue an object but never start one."""
    count: int | None = None
    """How many objects there are, where that is known."""
    labels: Sequence[str] = ()
    """The classes' names, by number."""


@dataclass(frozen=True, slots=True)
class Question:
    """All that a run knew, beside what it saw. Everything is by id."""

    targets: tuple[int, ...] = ()
    names: Mapping[int, str] = field(default_factory=dict)
    """What has none is called by its id."""
    starts: Mapping[int, int] = field(default_factory=dict)
    """The frame on which each target was pointed at. Without one, it is the first."""
    spans: Mapping[int, tuple[int, int]] = field(default_factory=dict)
    """The first and last frame of each target that was not followed throughout."""
    shelters: Mapping[int, Region] = field(default_factory=dict)
    corrections: tuple[Correction[int], ...] = ()
    retraced: tuple[int, ...] = ()
    """Tracks that were followed from a correction's box. They are no objects of their own."""
    model: str = "belief"
    crowd: CrowdSettings | None = None

    def name_of(self, object_id: int) -> str:
        return self.names.get(object_id) or str(object_id)

    def id_of(self, key: str | int) -> int:
        """That of something with this name, or of what tracking found and numbered."""
        if not isinstance(key, str):
            return int(key)
        for object_id, name in self.names.items():
            if name == key:
                return object_id
        if not is_number(key):
            known = ", ".join(list(self.names.values())[:12])
            raise InputError(
                f"Nothing is called {key!r}.\nUse a name or a number as the rows give it"
                + (f", such as {known}." if known else ".")
            )
        return int(key)

    def follows(self, target: int, index: int) -> bool:
        first, last = self.spans.get(target, (0, LAST_FRAME))
        return first <= index <= last

    def without(self, names: Collection[str]) -> Question:
        """As if these had never been pointed at."""
        kept = {key: name for key, name in self.names.items() if name not in names}
        targets = tuple(key for key in self.targets if self.name_of(key) not in names)
        return replace(self, targets=targets, names=kept)

    def corrected(self, corrections: Sequence[Correction[Any]]) -> Question:
        """With these too. A later word on one target and frame replaces an earlier one."""
        told = {(c.frame, c.target): c for c in (*self.corrections, *map(self._by_id, corrections))}
        return replace(self, corrections=tuple(told[key] for key in sorted(told)))

    def by_name(self, correction: Correction[int]) -> Correction[Any]:
        keys = {key: getattr(correction, key) for key in ("target", "holder", "swapped_with")}
        names: dict[str, Any] = {k: self.name_of(i) for k, i in keys.items() if i is not None}
        return replace(correction, **names)

    def _by_id(self, correction: Correction[Any]) -> Correction[int]:
        keys = {key: getattr(correction, key) for key in ("target", "holder", "swapped_with")}
        ids: dict[str, Any] = {k: self.id_of(key) for k, key in keys.items() if key is not None}
        for key in ("target", "swapped_with"):
            if key in ids and ids[key] not in self.targets and not self.crowd:
                shown = keys[key] if is_number(str(keys[key])) else repr(keys[key])
                raise InputError(
                    f"A correction is for target {shown}, and there is none.\n"
                    f"The targets are {', '.join(map(self.name_of, self.targets))}."
                )
        if ids["target"] in (ids.get("holder"), ids.get("swapped_with")):
            raise InputError(
                "A correction puts a target inside itself, or swaps it with itself.\n"
                "Name another object."
            )
        return replace(correction, **ids)


@dataclass(frozen=True, slots=True)
class StoredSightings:
    """What a run saw and knew. Its rows follow from these alone."""

    frames: Sequence[FrameSightings]
    """The forward pass."""
    backwards: Sequence[FrameSightings] = ()
    """From the last frame that a target was pointed at, down to frame 0."""
    question: Question = field(default_factory=Question)

    def start_of(self, target: int) -> int:
        return self.question.starts.get(target, self.frames[0].index)


def is_number(name: str) -> bool:
    """Whether a name is the plain spelling of an id."""
    return name.isascii() and name.isdigit() and len(name) < 16 and str(int(name)) == name


def shelter_id(number: int) -> int:
    """Objects' ids are not negative, and -1 is nobody."""
    return -2 - number
