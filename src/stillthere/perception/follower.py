"""Follow one object: by a glance while it looks the same, and by the model when it does not."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace

from stillthere.core.boxes import Box
from stillthere.perception import colours
from stillthere.perception.album import Album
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
MEMORY_STEP_S = 0.09
"""With the model on every frame, views would otherwise leave the memory within two frames."""
COLOUR_MEMORY_S = 3.0
SURROUNDINGS_MEMORY_S = 1.0


@dataclass
class Follower:
    extent: Extent
    mask: Mask | None
    """What is in view now."""
    shape: Mask
    """The last mask that showed the whole object."""
    colours: Pixels
    surroundings: Pixels
    """The colours of what it was lately seen against."""
    memories: list[Memory]
    """The prompted view, a whole view from a while ago, and the two latest ones."""
    template: Template
    template_box: Box
    segmented_s: float
    lasting_s: float
    score: float = 1.0
    album: Album = field(default_factory=Album)
    remembered_s: float | None = None

    @classmethod
    def start(cls, moment: Moment, proposal: Proposal) -> Follower:
        mask = proposal.mask
        view = cls.view_of(moment, mask.box)
        return cls(
            extent=Extent.of(mask),
            mask=mask,
            shape=mask,
            colours=colours.colours_in(moment.image, mask),
            surroundings=colours.histogram(colours.bins_around(moment.image, mask)),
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

    def possible_places(self) -> list[Mask]:
        """Where the whole object may be: as predicted, or on the other side of its last sliver."""
        whole, sliver = self.whole_mask, self.template.mask.box
        dx, dy = (
            sliver.center_x - self.template_box.center_x,
            sliver.center_y - self.template_box.center_y,
        )
        return (
            [whole, whole.moved(2 * dx, 2 * dy)]
            if math.hypot(dx, dy) > 0.2 * span(self.box)
            else [whole]
        )

    def step(self, moment: Moment) -> None:
        """Move on by one frame. Once the object is gone, only `take` brings it back."""
        self.extent.predict(moment)
        self.album.follow_camera(moment)
        if self.mask is None:
            return
        if moment.thorough or not self._glance(moment):
            self._segment(moment)
        if self.mask and self.extent.visibility > WHOLE_SHARE:
            self.album.offer(moment, self.box)

    @staticmethod
    def view_of(moment: Moment, place: Box) -> View:
        return moment.view(window_for(place, moment), around=place)

    def look(self, moment: Moment, place: Box) -> tuple[View, list[Proposal]]:
        view = self.view_of(moment, place)
        proposals = moment.segmenter.recall(view, self.memories)
        return view, [
            replace(p, mask=self._own_part(moment, p.mask)) for p in proposals if p.presence > 0
        ]

    def take(
        self, moment: Moment, view: View, proposal: Proposal, hidden_at: tuple[float, float]
    ) -> None:
        """Go on from a mask that a search found."""
        self.extent.come_back(moment, proposal.mask, self.shape, self.surroundings, hidden_at)
        self.segmented_s = moment.clock_s
        self._learn(moment, view, proposal)

    def likeness(self, moment: Moment, mask: Mask) -> float:
        return colours.likeness_in_any_light(self.colours, colours.colours_in(moment.image, mask))

    def without_spill(self, moment: Moment, view: View, found: Proposal) -> Proposal:
        """Memory can take in a thing that touches the object. A point on it tells them apart."""
        spill = self.extent.spill(found.mask)
        if spill < 0.15 or self.extent.pliant:
            return found
        for part in moment.segmenter.at_point(view, *found.mask.inmost_point()):
            is_part = part.quality > 0.7 and part.mask.share_within(found.mask) > 0.85
            fits = (
                part.mask.area > 0.6 * self.extent.area and self.extent.spill(part.mask) < spill / 2
            )
            if (
                is_part
                and fits
                and self.likeness(moment, part.mask) > self.likeness(moment, found.mask) - 0.03
            ):
                return replace(found, mask=part.mask)
        return found

    def _segment(self, moment: Moment) -> None:
        view, best = self._best_near(moment, self.box)
        # In plain view a moment ago and hard to find now, it may have jumped out of the window.
        if self.extent.visibility > WHOLE_SHARE and (best is None or best.quality < 0.6):
            wide_view, wide_best = self._best_near(moment, self.box.grown(2.2))
            if wide_best and (best is None or wide_best.quality > best.quality + 0.1):
                view, best = wide_view, wide_best
        if best is None:
            self.mask = None
            return
        best = self.without_spill(moment, view, best)
        self.extent.measure(moment, best.mask, self.shape, self.surroundings)
        self._learn(moment, view, best)

    def _best_near(self, moment: Moment, place: Box) -> tuple[View, Proposal | None]:
        view, proposals = self.look(moment, place)
        ranked = sorted(proposals, key=lambda proposal: -self._merit(proposal))
        return view, next((p for p in ranked if self._is_still_it(moment, p)), None)

    def _merit(self, proposal: Proposal) -> float:
        spill = min(self.extent.spill(proposal.mask), 1)
        return proposal.quality + 0.25 * proposal.mask.box.iou(self.box) - 0.5 * spill

    def _own_part(self, moment: Moment, mask: Mask) -> Mask:
        """Drop islands that lie too far apart to be one object."""
        limit = self.box.padded(0.2 * span(self.box))

        def fits(part: Mask) -> bool:
            return part.box.width < limit.width and part.box.height < limit.height

        if fits(mask) or len(islands := mask.islands()) < 2:
            return mask
        own, *others = sorted(
            islands, key=lambda part: -self.likeness(moment, part) * part.area**0.25
        )
        for other in others:
            if fits(both := own.joined(other)):
                own = both
        return own

    def _is_still_it(self, moment: Moment, proposal: Proposal) -> bool:
        mask = proposal.mask
        share = mask.area / self.extent.area
        bins = colours.bins_in(moment.image, mask)
        if not FAINTEST_SHARE < share < 4 or proposal.quality < 0.2:
            return False
        jumped = mask.box.share_within(self.box) < 0.3
        unsure = proposal.quality < 0.5 or (proposal.presence < 2 and share > 0.6)
        if (jumped or unsure or share > 1.5) and self.likeness(moment, mask) < 0.6:
            return False
        if (
            jumped or (share < WHOLE_SHARE and self.likeness(moment, mask) < 0.7)
        ) and self.album.shows_as_other(moment, mask):
            return False
        # As an object vanishes, its mask tends to jump to the cover's rim, which has other colours.
        fading = min(share, self.extent.visibility) < 0.5 or proposal.quality < 0.5
        return colours.familiar_share(colours.with_shadows(self.colours), bins) > (
            0.45 if fading else 0.15
        )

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
        # A changed object in an unexpected place is often one whose template has caught on a cover.
        surprise = math.dist(self.template_box.moved(found.dx, found.dy).center, self.box.center)
        if changed > GLANCE_TRUST[1][0] and surprise > 0.08 * span(self.box):
            return 0.0
        travelled = math.hypot(found.dx, found.dy) / span(self.box)
        return min(trust_s, 0.2) if travelled > 0.5 else trust_s

    def _learn(self, moment: Moment, view: View, proposal: Proposal) -> None:
        mask, elapsed_s = proposal.mask, moment.clock_s - self.segmented_s
        self.mask, self.segmented_s = mask, moment.clock_s
        self.score = (0.9 + 0.1 * proposal.quality) / (1 + math.exp(-1 - max(proposal.presence, 0)))
        self.template, self.template_box = Template.cut(moment.image, mask), self.box
        # A poor view in the memory is how a mask creeps onto the cover.
        if proposal.quality < 0.55 or self.extent.visibility < 0.3 or self.extent.spill(mask) > 0.2:
            return
        is_due = self.remembered_s is None or moment.clock_s - self.remembered_s >= MEMORY_STEP_S
        if is_due or not moment.thorough:
            memory = moment.segmenter.remember(view, mask, proposal.pointer)
            self.memories[2:], self.remembered_s = (self.memories[3], memory), moment.clock_s
        if self.extent.visibility < 0.85 or self.extent.spill(mask) > 0.1:
            return
        self.shape = mask
        weight = blend(elapsed_s, COLOUR_MEMORY_S)
        self.colours = self.colours + weight * (
            colours.colours_in(moment.image, mask) - self.colours
        )
        around = colours.histogram(colours.bins_around(moment.image, mask))
        weight = min(blend(elapsed_s, SURROUNDINGS_MEMORY_S), 0.2)
        self.surroundings = self.surroundings + weight * (around - self.surroundings)
        if moment.clock_s - self.lasting_s > LASTING_MEMORY_S:
            self.memories[1], self.lasting_s = self.memories[2], moment.clock_s


def window_for(box: Box, moment: Moment) -> Box:
    """The crop to show the model. It moves in steps, so a resting object gets the same mask."""
    side = 2 ** (round(4 * math.log2(max(WINDOW_SPANS * span(box), SMALLEST_WINDOW_PX))) / 4)
    x, y = (round(middle / side * 8) * side / 8 for middle in box.center)
    return window_around(x, y, side, moment.size)
