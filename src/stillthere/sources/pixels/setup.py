"""The source that follows what was pointed at."""

from __future__ import annotations

from collections.abc import Sequence

from stillthere.core.boxes import Size
from stillthere.core.prompts import Prompt
from stillthere.core.seam import SteerableSource
from stillthere.sources.pixels.refining import MaskRefiner
from stillthere.sources.pixels.sam.engines import open_engine
from stillthere.sources.pixels.sam.segmenter import Segmenter
from stillthere.sources.pixels.sam.weights import find_weights
from stillthere.sources.pixels.source import PixelSource, working_side
from stillthere.sources.setup import Refiner, Setup


class PixelSetup(Setup):
    looks_again = True

    def make(self, prompts: Sequence[Prompt], first_free_id: int) -> SteerableSource:
        own = self.settings
        return PixelSource(
            prompts,
            model=None if own.segmenter is None else str(own.segmenter),
            device=own.device,
            quality=own.quality,
            first_free_id=first_free_id,
        )

    def refiner(self) -> Refiner:
        own = self.settings
        weights = find_weights(None if own.segmenter is None else str(own.segmenter))
        return MaskRefiner(Segmenter(open_engine(weights, own.device)))

    def longest_side(self, size: Size) -> int | None:
        return working_side(size)
