"""Follow one object: by a glance while it looks the same, and by the model when it does not."""

from __future__ import annotations

import math
from dataclasses import dataclass

from stillthere.core.boxes import Box
from stillthere.perception import colours
from stillthere.perception.extent import WHOLE_SHARE, Extent
from stillthere.perception.glance import Glance, Template
from stillthere.perception.masks import Mask, Pixels, window_around
from stillthere.perception.moment import Moment, blend, span
from stillthere.perception.sam.segmenter import Memory, Proposal, View

WINDOW_SPANS = 3.0
SMALLEST_WINDOW_PX = 64
GLANCE_TRUST = ((0.02, 1.0), (0.08, 0.3), (0.3, 0.09))
"""With at most this share of the object changed, a glance stands for this many seconds."""
FAINTEST_SHARE = 0.06
LASTING_MEMORY_S = 0.7
COLOUR_MEMORY_S = 3.0
import os
DEBUG = os.environ.get("DEBUG")


@dataclass
class Follower:
    extent: Extent
    mask: Mask | None
    """What is in view now."""
    shape: Mask
    """The last mask that showed the whole object."""
    colours: Pixels
    memories: list[Memory]
    """The prompted view, a whole view from a while ago, and the two latest ones."""
    template: Template
    template_box: Box
    segmented_s: float
    lasting_s: float
    score: float = 1.0

    @classmethod
    def start(cls, moment: Moment, proposal: Proposal) -> Follower:
        mask = proposal.mask
        view = moment.segmenter.view(moment.image, window_for(mask.box, moment))
        return cls(
            extent=Extent.of(mask),
            mask=mask,
            shape=mask,
            colours=colours.colours_in(moment.image, mask),
            memories=[moment.segmenter.remember(view, mask, proposal.pointer)] * 4,
            template=Template.cut(moment.image, mask),
            template_box=mask.box,
            segmented_s=moment.clock_s,
            lasting_s=moment.clock_s,
        )

    @property
    def box(self) -> Box:
        return self.extent.box

    @property
    def whole_mask(self) -> Mask:
        return self.shape.fitted(self.box)

    def step(self, moment: Moment) -> None:
        """Move on by one frame. Once the object is gone, only `take` brings it back."""
        self.extent.predict(moment)
        if self.mask is None or (not moment.thorough and self._glance(moment)):
            return
        view, proposals = self.look(moment, self.box)
        best = max(proposals, key=self._continuity, default=None)
        if DEBUG and best:
            print(f"   step pres={best.presence:.1f} q={best.quality:.2f} share={best.mask.area/self.extent.area:.2f} fam={self.familiarity(moment, best.mask):.2f} {best.mask.box}")
        if best and self._is_still_it(moment, best):
            self.extent.measure(best.mask, moment.picture)
            self._learn(moment, view, best)
        else:
            self.mask = None

    def look(self, moment: Moment, place: Box) -> tuple[View, list[Proposal]]:
        view = moment.segmenter.view(moment.image, window_for(place, moment))
        return view, moment.segmenter.recall(view, self.memories)

    def take(self, moment: Moment, view: View, proposal: Proposal, hidden_at: tuple[float, float]) -> None:
        """Go on from a mask that a search found."""
        self.extent.come_back(proposal.mask, hidden_at, moment.picture)
        self.segmented_s = moment.clock_s
        self._learn(moment, view, proposal)

    def familiarity(self, moment: Moment, mask: Mask) -> float:
        return colours.familiar_share(self.colours, colours.bins_in(moment.image, mask))

    def _continuity(self, proposal: Proposal) -> float:
        return proposal.quality + 0.25 * proposal.mask.box.iou(self.box)

    def _is_still_it(self, moment: Moment, proposal: Proposal) -> bool:
        share = proposal.mask.area / self.extent.area
        if proposal.presence < 0 or not FAINTEST_SHARE < share < 4:
            return False
        # As an object vanishes, its mask tends to jump to the cover's rim, which has other colours.
        fading = min(share, self.extent.visibility) < 0.5 or proposal.quality < 0.5
        return self.familiarity(moment, proposal.mask) > (0.45 if fading else 0.15)

    def _glance(self, moment: Moment) -> bool:
        start = self.template_box
        found = self.template.find(
            moment.image, self.box.center_x - start.center_x, self.box.center_y - start.center_y
        )
        if found is None or moment.clock_s - self.segmented_s > self._trust_s(found):
            return False
        self.extent.move_to(start.moved(found.dx, found.dy))
        self.mask = self.template.mask.moved(found.dx, found.dy)
        return True

    def _trust_s(self, found: Glance) -> float:
        changed = found.changed
        if self.extent.visibility < WHOLE_SHARE:
            changed = max(2 * changed, found.changed_around)
        trust_s = next((seconds for share, seconds in GLANCE_TRUST if changed <= share), 0.0)
        travelled = math.hypot(found.dx, found.dy) / span(self.box)
        return min(trust_s, 0.2) if travelled > 0.5 else trust_s

    def _learn(self, moment: Moment, view: View, proposal: Proposal) -> None:
        mask, elapsed_s = proposal.mask, moment.clock_s - self.segmented_s
        self.mask, self.segmented_s = mask, moment.clock_s
        self.score = (0.9 + 0.1 * proposal.quality) / (1 + math.exp(-1 - max(proposal.presence, 0)))
        self.template, self.template_box = Template.cut(moment.image, mask), self.box
        # A poor view in the memory is how a mask creeps onto the cover.
        if proposal.quality < 0.55 or self.extent.visibility < 0.3:
            return
        memory = moment.segmenter.remember(view, mask, proposal.pointer)
        self.memories[2:] = self.memories[3], memory
        if self.extent.visibility < 0.85:
            return
        self.shape = mask
        weight = blend(elapsed_s, COLOUR_MEMORY_S)
        self.colours = self.colours + weight * (colours.colours_in(moment.image, mask) - self.colours)
        if moment.clock_s - self.lasting_s > LASTING_MEMORY_S:
            self.memories[1], self.lasting_s = self.memories[2], moment.clock_s


def window_for(box: Box, moment: Moment) -> Box:
    return window_around(*box.center, max(WINDOW_SPANS * span(box), SMALLEST_WINDOW_PX), moment.size)
