"""A source that a user wrote."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from stillthere.core.estimates import Estimate
from stillthere.core.frames import Frame
from stillthere.core.prompts import Prompt
from stillthere.core.seam import Snapshot, Source, SteerableSource
from stillthere.core.sightings import FrameSightings
from stillthere.sources.setup import Setup


class OwnSetup(Setup):
    def make(self, prompts: Sequence[Prompt], first_free_id: int) -> SteerableSource:
        assert callable(self.settings.source)
        source = self.settings.source(prompts, first_free_id)
        return source if isinstance(source, SteerableSource) else _Unsteered(source)

    def load(self) -> None:
        """It is promised one call for each pass, with that pass's prompts."""


class _Unsteered(SteerableSource):
    def __init__(self, source: Source) -> None:
        self._source = source

    def observe(self, frame: Frame, believed: Mapping[int, Estimate]) -> FrameSightings:
        return self._source.observe(frame, believed)

    def snapshot(self) -> Snapshot:
        return self._source.snapshot()

    def restore(self, snapshot: Snapshot) -> None:
        self._source.restore(snapshot)
