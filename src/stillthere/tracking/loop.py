"""A source and a live reasoner, stepped together."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from stillthere.core.boxes import Box, Size
from stillthere.core.estimates import Estimate, State
from stillthere.core.frames import Frame
from stillthere.core.outputs import AnyPath
from stillthere.core.prompts import Correction, Prompt
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import Estimates, Snapshot, Source
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning import make_reasoner
from stillthere.tracking.pointing import Pointing

MakeSource = Callable[[Sequence[Prompt], int], Source]
"""Called with what was pointed at, and the first id that it may give to what it finds."""


@dataclass(frozen=True, slots=True)
class Settings:
    """Which models to use, and how."""

    model: str = "belief"
    segmenter: AnyPath | None = None
    device: str = "auto"
    quality: str = "default"
    source: MakeSource | None = None

    def make_source(self, prompts: Sequence[Prompt], first_free_id: int) -> Source:
        if self.source:
            return self.source(prompts, first_free_id)
        from stillthere.sources.pixels import PixelSource

        return PixelSource(
            prompts,
            model=self.to_json()["segmenter"],
            device=self.device,
            quality=self.quality,
            first_free_id=first_free_id,
        )

    def longest_side(self, size: Size) -> int | None:
        """How far pictures may be shrunk before the source sees them."""
        if self.source:
            return getattr(self.source, "longest_side", None)
        from stillthere.sources.pixels import working_side

        return working_side(size)

    def to_json(self) -> dict[str, Any]:
        return {
            "model": self.model,
            "segmenter": None if self.segmenter is None else str(self.segmenter),
            "device": self.device,
            "quality": self.quality,
            **getattr(self.source, "settings", {}),
        }


class Loop:
    """One pass over a video, forwards or backwards. Making one loads the models."""

    def __init__(self, pointing: Pointing, settings: Settings, first_free_id: int = 0) -> None:
        self._pointing = pointing
        self._free_id = max(first_free_id, pointing.first_free_id)
        self._reasoner = make_reasoner(settings.model, pointing.targets)
        self._source = settings.make_source(pointing.prompts, self._free_id)
        self._believed: Estimates = {}

    @property
    def free_id(self) -> int:
        """The first id that this pass has not used."""
        return max(self._free_id, getattr(self._source, "next_id", 0))

    @property
    def revisions(self) -> dict[str, str]:
        return {
            **getattr(self._source, "revisions", {}),
            **getattr(self._reasoner, "revisions", {}),
        }

    def step(
        self, frame: Frame, corrections: Sequence[Correction] = ()
    ) -> tuple[FrameSightings, TrackedFrame]:
        # A source that can be pointed again follows "it is here" from then on.
        if point_again := getattr(self._source, "add", None):
            for correction in corrections:
                if correction.box is not None:
                    point_again(Prompt(correction.target, correction.box))
        seen = self._source.observe(frame, self._believed)
        self._free_id = max([self._free_id, *(sighting.id + 1 for sighting in seen.sightings)])
        self._believed = self._reasoner.update(seen, corrections)
        return seen, tracked_frame(seen, self._believed, self._pointing.names)

    def snapshot(self) -> Snapshot:
        return {
            "source": self._source.snapshot(),
            "reasoner": self._reasoner.snapshot(),
            "free_id": self._free_id,
            "believed": [
                [
                    target,
                    e.box and list(e.box),
                    e.state.value,
                    list(e.holders),
                    e.confidence,
                    e.visibility,
                    [list(candidate) for candidate in e.candidates],
                ]
                for target, e in self._believed.items()
            ],
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._source.restore(snapshot["source"])
        self._reasoner.restore(snapshot["reasoner"])
        self._free_id = snapshot["free_id"]
        self._believed = {target: _estimate(*rest) for target, *rest in snapshot["believed"]}


def _estimate(
    box: Sequence[float] | None,
    state: str,
    holders: Sequence[int],
    confidence: float,
    visibility: float,
    candidates: Sequence[tuple[int, float]] = (),
) -> Estimate:
    place, chances = Box(*box) if box else None, tuple((i, chance) for i, chance in candidates)
    return Estimate(place, State(state), tuple(holders), confidence, visibility, chances)


def tracked_frame(
    seen: FrameSightings, estimates: Estimates, names: Mapping[int, str]
) -> TrackedFrame:
    things = (*seen.sightings, *seen.revisited)
    others = {other.id: other.box for other in things if other.id not in estimates}
    return TrackedFrame.from_estimates(seen.index, seen.time, estimates, names, others)


def on_frame(corrections: Collection[Correction], index: int) -> list[Correction]:
    return [correction for correction in corrections if correction.frame == index]
