"""The two roles that meet at the sightings seam."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any, Protocol

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate
from stillthere.core.frames import Frame
from stillthere.core.prompts import Correction, Prompt
from stillthere.core.regions import Region
from stillthere.core.sightings import FrameSightings

Estimates = dict[int, Estimate]
"""One frame's estimates, by target id."""

Snapshot = dict[str, Any]
"""Saved state: JSON values and NumPy arrays, nested in lists and in dicts with string keys."""


class Source(Protocol):
    """Turns pictures into sightings. Times may fall as well as rise: a video can run backwards."""

    def observe(self, frame: Frame, believed: Mapping[int, Estimate]) -> FrameSightings:
        """Look at the next frame. `believed` is the last frame's belief, as places to look."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...


class SteerableSource(ABC):
    """A `Source` that can also be told things while it runs. Each holds from the next frame."""

    next_id: int = 0
    """The first id that it has not given out."""
    revisions: Mapping[str, str] = MappingProxyType({})
    """Of its models, by name."""

    @abstractmethod
    def observe(self, frame: Frame, believed: Mapping[int, Estimate]) -> FrameSightings: ...

    @abstractmethod
    def snapshot(self) -> Snapshot: ...

    @abstractmethod
    def restore(self, snapshot: Snapshot) -> None: ...

    def add(self, prompt: Prompt) -> None:
        """Point at one more object, or at a known one anew."""
        raise InputError(
            "This source takes objects only at its start.\nPoint at them all on one frame."
        )

    def remove(self, object_id: int) -> None:
        """Nobody needs this object any more."""

    def correct(self, prompt: Prompt, is_covered: bool) -> None:
        """The target is at this box, seen or not. `is_covered` if a known thing lies over it."""

    def release(self, target: int, is_another: bool) -> None:
        """What it follows as the target is a part of its holder, or else `is_another` object."""

    def use_shelters(self, shelters: Mapping[int, Region]) -> None:
        """These need no finding or following, and a target may come out of them."""

    def recognises(self, first: Frame, prompt: Prompt, frame: Frame, box: Box) -> bool | None:
        """Whether what was pointed at on `first` can be seen in this box. None if it cannot say."""
        return None

    def outlines(self, frame: Frame, prompt: Prompt) -> list[tuple[Box, list[Any]]]:
        """What a prompt could select, the likeliest first: each one's box, and its polygons."""
        return [(prompt.box, [])] if prompt.box else []


class Reasoner(Protocol):
    """Turns sightings into an estimate for every target on every frame.

    It is made with the ids of its targets. Its corrections name things by id, and are never swaps.
    """

    revisions: Mapping[str, str]
    """Of its weights, by name."""

    def update(self, frame: FrameSightings, corrections: Sequence[Correction] = ()) -> Estimates:
        """Live: take the next frame, and the corrections that are on it."""

    def hindsight(
        self, frames: Sequence[FrameSightings], corrections: Sequence[Correction] = ()
    ) -> list[Estimates]:
        """Solve a stretch of frames from all of it. The live state is neither used nor changed."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...
