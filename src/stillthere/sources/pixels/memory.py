"""The views of one thing that SAM is shown, so that it can find the thing again."""

from __future__ import annotations

from dataclasses import dataclass

from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.sam.segmenter import Memory, Proposal, View

LASTING_S = 0.7
STEP_S = 0.09
"""With the model on every frame, views would otherwise leave the memory within two frames."""


@dataclass
class MemoryBank:
    views: list[Memory]
    """The first view, a whole view from a while ago, and the two latest ones."""
    lasting_s: float
    remembered_s: float

    @classmethod
    def of(cls, moment: Moment, view: View, proposal: Proposal) -> MemoryBank:
        first = moment.segmenter.remember(view, proposal.mask, proposal.pointer)
        return cls([first] * 4, moment.clock_s, moment.clock_s - STEP_S)

    def first_only(self) -> list[Memory]:
        return self.views[:1] * len(self.views)

    def add(self, moment: Moment, view: View, proposal: Proposal, is_whole: bool) -> None:
        if not moment.thorough or moment.clock_s - self.remembered_s >= STEP_S:
            newest = moment.segmenter.remember(view, proposal.mask, proposal.pointer)
            self.views[2:], self.remembered_s = (self.views[3], newest), moment.clock_s
        if is_whole and moment.clock_s - self.lasting_s > LASTING_S:
            self.views[1], self.lasting_s = self.views[2], moment.clock_s
