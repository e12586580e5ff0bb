"""Follow a thing that may hide a target: by optical flow, and by SAM when its pixels change."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from itertools import product

from stillthere.core.boxes import Box
from stillthere.core.sightings import Sighting
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.evidence import chance, probe
from stillthere.sources.pixels.extent import Extent
from stillthere.sources.pixels.flow import PATCH, changed_share, shift_of
from stillthere.sources.pixels.identity import Identity
from stillthere.sources.pixels.keyframes import Keyframe
from stillthere.sources.pixels.masks import Mask, Pixels, crop
from stillthere.sources.pixels.matching import SURE_ODDS, Judged, is_worth_judging, judge
from stillthere.sources.pixels.memory import MemoryBank
from stillthere.sources.pixels.moment import Moment, blend, span
from stillthere.sources.pixels.sam.segmenter import Proposal, View
from stillthere.sources.pixels.survey import Candidate, agent_odds

FLOW_TRUST = ((0.03, 3.0), (0.12, 0.6), (0.3, 0.2), (0.5, 0.1))
"""With at most this share of the thing changed, flow stands for this many seconds."""
SHORTEST_LOOK_S = 0.06
AGENCY_S = 0.6
LEAST_ODDS = -2.0
YOUNG_S = 0.4
LEAP_SPANS = 2.5
SPREAD = 1.4


@dataclass
class Occluder:
    extent: Extent
    mask: Mask | None
    """What is in view now."""
    shape: Mask
    """The last mask that showed the whole thing."""
    identity: Identity
    surroundings: Pixels
    memory: MemoryBank
    pixels: Pixels
    """The picture in the mask's box, when SAM last outlined it."""
    born_s: float
    segmented_s: float
    arrived: float
    smallness: float
    agent_odds: float
    objectness: float
    speed: float | None = None
    drift: tuple[float, float] = (0.0, 0.0)
    """The part of a pixel by which the mask lags behind the flow."""
    last_keyframe: Keyframe | None = None
    """The picture just before it vanished. What stood there then is something else."""
    surveyed_area: float = math.inf
    """Of its box, when a survey last outlined it."""

    @classmethod
    def start(cls, moment: Moment, found: Candidate) -> Occluder:
        proposal, mask, embedder = found.proposal, found.mask, moment.embedder
        thing = cls(
            extent=Extent.of(mask),
            mask=mask,
            shape=mask,
            identity=Identity.of(embedder, embedder.crop(moment.image, mask)),
            surroundings=colours.histogram(colours.bins_around(moment.image, mask)),
            memory=MemoryBank.of(moment, moment.view_of(mask.box), proposal),
            pixels=crop(moment.image, mask.box, PATCH),
            born_s=moment.clock_s,
            segmented_s=moment.clock_s,
            arrived=found.arrived,
            smallness=found.smallness,
            agent_odds=found.agent_odds,
            objectness=found.objectness,
            surveyed_area=mask.box.area,
        )
        thing.extent.pliant = thing.agency > 0.5
        return thing

    @property
    def box(self) -> Box:
        return self.extent.box

    @property
    def agency(self) -> float:
        return chance(self.agent_odds)

    @property
    def whole_mask(self) -> Mask:
        whole = self.shape.fitted(self.box)
        if self.mask is None:
            return whole
        return self.mask if self.extent.pliant else whole.joined(self.mask)

    def sighting(self, object_id: int) -> Sighting:
        return Sighting(
            object_id,
            self.box,
            self.objectness,
            visibility=self.extent.visibility,
            outline=self.whole_mask.outline(),
            speed=self.speed,
            agency=self.agency,
            arrived=self.arrived,
        )

    def step(self, moment: Moment, last_image: Pixels) -> None:
        before, mask = self.box, self.mask
        self.extent.predict(moment)
        if mask is None:
            if self.last_keyframe:
                self.last_keyframe.frame = moment.camera.move_box(self.last_keyframe.frame)
            return
        guess = self.box.center_x - before.center_x, self.box.center_y - before.center_y
        shift = shift_of(last_image, moment.image, mask, guess)
        self.speed = None
        if shift:
            still = moment.camera.move_box(before)
            box = Box.around(*before.moved(*shift).center, still.width, still.height)
            self.speed = math.dist(box.center, still.center) / max(moment.step_s, 1e-3)
            self.extent.move_to(box)
        dx, dy = (lag + step for lag, step in zip(self.drift, shift or guess, strict=True))
        self.mask, self.drift = mask.moved(dx, dy), (dx - round(dx), dy - round(dy))
        if self._is_stale(moment, self.mask):
            self.look(moment)
        if self.mask is None:
            self.last_keyframe = Keyframe(last_image, moment.clock_s, before, moment.picture)

    def is_young(self, moment: Moment) -> bool:
        return moment.clock_s - self.born_s < YOUNG_S

    def has_come_apart(self) -> bool:
        """A cup and the gripper that sets it down can be outlined as one, and SAM keeps to that."""
        mask = None if self.extent.pliant else self.mask
        return bool(mask and mask.box.area > SPREAD * self.surveyed_area and mask.solidity() < 0.8)

    def could_be(self, moment: Moment, mask: Mask) -> bool:
        """Whether a mask has this vanished thing's colours, in a place that it can have reached."""
        shown = colours.colours_in(moment.image, mask)
        if colours.likeness_in_any_light(self.identity.colours, shown) < 0.6:
            return False
        if mask.box.share_within(self.box.grown(1.3)) > 0.3 or self.last_keyframe is None:
            return True
        is_near = math.dist(mask.box.center, self.box.center) < LEAP_SPANS * span(self.box)
        return is_near and self.last_keyframe.changed_share(moment, mask) > 0.8

    def looks_like(self, moment: Moment, mask: Mask) -> bool:
        return self.identity.compare(moment.embedder, moment.image, mask).margin > -0.05

    def seek(self, moment: Moment, place: Box) -> None:
        """Look now and then where it should be, less often the longer it has been gone."""
        self.extent.box = place
        if moment.clock_s - self.segmented_s > min(0.1 + self.extent.unmeasured_s / 5, 1.0):
            self.look(moment)

    def look(self, moment: Moment) -> None:
        """Have SAM outline it where it should be. It has no mask after this if it is not there."""
        view = moment.view_of(self.box)
        expected, elapsed_s = self.mask or self.whole_mask, moment.clock_s - self.segmented_s
        proposals = [
            replace(proposal, mask=proposal.mask.body_nearest(expected))
            for proposal in moment.segmenter.recall(view, self.memory.views)
            if proposal.presence > -1 and is_worth_judging(proposal, self.extent, 6)
        ]
        if self.mask is None and proposals and not self.extent.pliant:
            proposals = self._returns(moment, view, proposals)
        best = max(proposals, key=lambda p: p.quality + 0.5 * p.mask.iou(expected), default=None)
        was_seen, self.mask, self.segmented_s = self.mask is not None, None, moment.clock_s
        if best is None:
            return
        continuity = best.mask.box.share_within(self.box.grown(1.2)) * was_seen
        area = best.mask.area if self.extent.pliant else self.extent.area
        found = judge(moment, view, best, self.identity, area, continuity)
        # When a thing leaves, SAM may offer the next best one in view.
        goes_on = was_seen and (self.extent.pliant or continuity > 0)
        if found.odds > (LEAST_ODDS if goes_on else SURE_ODDS):
            self._take(moment, found, elapsed_s)

    def _returns(self, moment: Moment, view: View, recalled: list[Proposal]) -> list[Proposal]:
        """SAM's memory fits a look-alike as well, so the nearest that was not there before wins."""
        (x, y), reach, presence = self.box.center, span(self.box), recalled[0].presence
        points = [(x + dx * reach, y + dy * reach) for dx, dy in product((-0.6, 0, 0.6), repeat=2)]
        answers = moment.segmenter.at_points(view, [p for p in points if view.window.contains(*p)])
        found = recalled + [
            replace(each, presence=presence, quality=0.8 * each.quality)
            for answer in answers
            for each in answer
            if each.quality > 0.8 and 0.5 < each.mask.area / self.extent.area < 1.5
        ]
        return [each for each in found if self.could_be(moment, each.mask)]

    def _take(self, moment: Moment, found: Judged, elapsed_s: float) -> None:
        mask, extent = found.mask, self.extent
        self.mask, self.pixels = mask, crop(moment.image, mask.box, PATCH)
        now = agent_odds(moment, mask, found.likeness.patches.inside, self.arrived, self.smallness)
        self.agent_odds += blend(min(elapsed_s, AGENCY_S), AGENCY_S) * (now - self.agent_odds)
        if not extent.pliant:
            # A patch of wall that passed for a thing at first gives itself away in later looks.
            surface = probe("surface", found.likeness.patches.inside)
            fall = min(chance(-2 * (surface + 0.5)) - self.objectness, 0.0)
            self.objectness += blend(min(elapsed_s, AGENCY_S), AGENCY_S) * fall
        extent.pliant = self.agency > 0.5
        extent.unsized_s = max(extent.unsized_s, elapsed_s)
        extent.measure(moment, mask, self.shape, self.surroundings)
        if found.odds > SURE_ODDS and found.proposal.quality > 0.55 and extent.visibility > 0.3:
            is_whole = extent.visibility > 0.85
            self.memory.add(moment, found.view, found.proposal, is_whole)
            self.identity.learn(found.likeness, is_whole)
            if is_whole:
                self.shape = mask

    def _is_stale(self, moment: Moment, mask: Mask) -> bool:
        elapsed_s = moment.clock_s - self.segmented_s
        changed = changed_share(self.pixels, crop(moment.image, mask.box, PATCH), mask)
        if self.speed is None and changed > FLOW_TRUST[0][0]:
            changed += FLOW_TRUST[2][0]
        trust_s = next((seconds for share, seconds in FLOW_TRUST if changed <= share), 0.0)
        if moment.thorough:
            return elapsed_s > trust_s / 3
        return (
            elapsed_s > max(trust_s, SHORTEST_LOOK_S) or mask.box.share_within(moment.picture) < 0.3
        )
