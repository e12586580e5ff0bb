"""The two roles that meet at the sightings seam."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Protocol

from stillthere.core.estimates import Estimate
from stillthere.core.frames import Frame
from stillthere.core.prompts import Correction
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


class Reasoner(Protocol):
    """Turns sightings into an estimate for every target on every frame.

    It is made with the ids of its targets.
    """

    def update(self, frame: FrameSightings, corrections: Sequence[Correction] = ()) -> Estimates:
        """Live: take the next frame, and the corrections that are on it."""

    def hindsight(
        self, frames: Sequence[FrameSightings], corrections: Sequence[Correction] = ()
    ) -> list[Estimates]:
        """Solve a stretch of frames from all of it. The live state is neither used nor changed."""

    def snapshot(self) -> Snapshot: ...

    def restore(self, snapshot: Snapshot) -> None: ...
