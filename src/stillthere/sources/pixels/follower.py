"""Follow a target or its twin: by a glance while it looks the same, and otherwise by the models."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from stillthere.core.boxes import Box
from stillthere.core.polygons import Point
from stillthere.core.sightings import Sighting
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.drift import CHECK_EVERY_S, is_on_a_bystander, undrifted
from stillthere.sources.pixels.evidence import chance
from stillthere.sources.pixels.extent import WHOLE_SHARE, Extent
from stillthere.sources.pixels.flow import PATCH, changed_share, shift_of
from stillthere.sources.pixels.glance import Glance, Template
from stillthere.sources.pixels.identity import Identity
from stillthere.sources.pixels.keyframes import Keyframes
from stillthere.sources.pixels.masks import Mask, Pixels, crop
from stillthere.sources.pixels.matching import (
    STRANGER_ODDS,
    SURE_ODDS,
    Judged,
    is_worth_judging,
    judge,
)
from stillthere.sources.pixels.memory import MemoryBank
from stillthere.sources.pixels.moment import Moment, blend, edges_touched, span
from stillthere.sources.pixels.outlining import apart_from_twins, masks_near, merit, without_spill
from stillthere.sources.pixels.partition import Rival
from stillthere.sources.pixels.sam.segmenter import Proposal, View
from stillthere.sources.pixels.shots import Light

GLANCE_TRUST = ((0.02, 1.0), (0.08, 0.3), (0.3, 0.09))
"""With at most this share of the object changed, a glance stands for this many seconds."""

FLOW_S, FLOW_CHANGE = 0.03, 0.25
"""Flow stands for this long, while no more than this share changes from frame to frame."""
CLEAR_SHARE = 0.9
MINOR_PATIENCE = 3.0
SETTLED_S = 0.5
SWAPS_A_SECOND = 0.5
"""While it is one mask with a twin."""
COLLAPSED_ODDS, PASSING_ODDS = 1.2, 3.0
LOOKS_APART_S = 0.15
LEARN_EVERY_S = 0.25
SURROUNDINGS_MEMORY_S = 1.0
SETTLING_S = 0.4
"""How soon sure views make up for a weak likeness."""


@dataclass
class Follower:
    extent: Extent
    mask: Mask | None
    """What is in view now."""
    shape: Mask
    """The last mask that showed the whole object."""
    identity: Identity
    surroundings: Pixels
    """The colours of what it was lately seen against."""
    memory: MemoryBank
    template: Template
    template_box: Box
    segmented_s: float
    learned_s: float
    seen_s: float
    odds: float = 2 * SURE_ODDS
    """The log odds, over the last few looks, that the mask shows something that looks like it."""
    lineage: float = 1.0
    """The probability that it was never exchanged for a twin, which no look can restore."""
    keyframes: Keyframes = field(default_factory=Keyframes)
    prior: float | None = None
    """While a return is on trial, and teaches identity nothing: the log odds of its place."""
    credit: float = 0.0
    """The log odds that the looks of its trial have added up to."""
    has_twins: bool = False
    is_minor: bool = False
    """It is followed only to keep it apart from a target, so it gets fewer looks."""
    rested_s: float = 0.0
    checked_s: float = 0.0
    """When its mask was last checked for drift."""

    @classmethod
    def start(cls, moment: Moment, proposal: Proposal) -> Follower:
        mask, embedder = proposal.mask, moment.embedder
        return cls(
            extent=Extent.of(mask),
            mask=mask,
            shape=mask,
            identity=Identity.of(embedder, embedder.crop(moment.image, mask)),
            surroundings=colours.histogram(colours.bins_around(moment.image, mask)),
            memory=MemoryBank.of(moment, moment.view_of(mask.box), proposal),
            template=Template.cut(moment.image, mask),
            template_box=mask.box,
            segmented_s=moment.clock_s,
            learned_s=moment.clock_s,
            seen_s=moment.clock_s,
        )

    def twin(self, moment: Moment, proposal: Proposal) -> Follower:
        """A follower for a look-alike, which starts out knowing what this one is not."""
        twin = Follower.start(moment, proposal)
        twin.identity.rule_out(self.identity.others)
        self.has_twins = twin.has_twins = twin.is_minor = True
        return twin

    @property
    def box(self) -> Box:
        return self.extent.box

    @property
    def whole_mask(self) -> Mask:
        return self.shape.fitted(self.box)

    def sighting(self, object_id: int) -> Sighting:
        return Sighting(
            object_id,
            self.box,
            chance(self.odds) * self.lineage,
            visibility=self.extent.visibility,
            outline=self.whole_mask.outline(),
            is_tentative=self.prior is not None,
        )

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

    def step(self, moment: Moment, last_image: Pixels, rivals: Sequence[Rival] = ()) -> None:
        """Find it on this frame."""
        if self.rested_s > SETTLED_S:
            rivals = [Rival(rival.mask) for rival in rivals]
        near = [r for r in rivals if r.box.shared_area(self.box.padded(0.5 * span(self.box)))]
        patience = MINOR_PATIENCE if self.is_minor and not near else 1.0
        may_glance = self.mask and (self.is_minor or not moment.thorough)
        if not may_glance or not (
            self._glance(moment, near, patience)
            or (not near and self._flow(moment, last_image, patience))
        ):
            self._segment(moment, rivals)
        is_still = math.hypot(self.extent.vx, self.extent.vy) < 0.5 * span(self.box)
        rests = self.mask and is_still and self.extent.visibility > WHOLE_SHARE
        self.rested_s = self.rested_s + moment.step_s if rests else 0.0
        if self.mask:
            self.seen_s = moment.clock_s
            if self.extent.visibility > WHOLE_SHARE and not self.is_minor and self.prior is None:
                self.keyframes.offer(moment, self.box)

    def let_go(self) -> None:
        """Its mask is on something else, so what was lately learned is suspect."""
        self.mask, self.identity.recent = None, []
        self.memory.views = self.memory.first_only()

    def as_rival(self) -> Rival:
        return Rival(self.whole_mask, self.rested_s > SETTLED_S)

    def relight(self, moment: Moment, light: Light) -> None:
        self.identity.relight(moment.embedder, light)
        for keyframe in self.keyframes.frames:
            keyframe.image = light.applied(keyframe.image)
        self.surroundings = colours.histogram(colours.bins_around(moment.image, self.whole_mask))

    def on_trial(self, moment: Moment, find: Judged, prior: float, hidden_at: Point) -> Follower:
        """A copy that goes on from a mask that a search found. This one stays as it is."""
        trial = replace(self, extent=replace(self.extent), prior=prior, odds=find.odds + prior)
        trial.memory, trial.credit = replace(self.memory, views=list(self.memory.views)), 0.0
        trial.extent.come_back(moment, find.mask, self.shape, self.surroundings, hidden_at)
        trial.segmented_s = moment.clock_s
        trial._learn(moment, replace(find, odds=trial.odds))
        return trial

    def _segment(self, moment: Moment, rivals: Sequence[Rival]) -> None:
        best = self._best_near(moment, self.box, rivals)
        # Well in view a moment ago and hard to find now, it may have jumped out of the window.
        is_poor = best is None or (best.proposal.quality < 0.6 and not self.has_twins)
        if self.extent.visibility > 0.5 and is_poor and not self.is_minor:
            wide = self._best_near(moment, self.box.grown(2.2), rivals)
            if wide and (best is None or wide.odds > best.odds + 1):
                best = wide
        if best is None:
            self.mask = None
            return
        if not self.is_minor and self.prior is None:
            if is_on_a_bystander(self, moment, best.mask, [rival.mask for rival in rivals]):
                self.let_go()
                return
            best = self._checked(moment, best, rivals)
        if best.proposal.is_shared:
            self.lineage *= math.exp(-SWAPS_A_SECOND * (moment.clock_s - self.segmented_s))
            self.extent.turn_to(best.mask.box)
        else:
            self.extent.measure(moment, best.mask, self.shape, self.surroundings)
        self._learn(moment, best)

    def _checked(self, moment: Moment, found: Judged, rivals: Sequence[Rival]) -> Judged:
        if moment.clock_s - self.checked_s < CHECK_EVERY_S:
            return found
        self.checked_s, better = moment.clock_s, undrifted(self, moment, found, rivals)
        if better is None:
            return found
        self.memory.views, self.identity.recent = self.memory.first_only(), []
        if better.mask.area > self.extent.area:
            self.extent = Extent.of(better.mask)
        return better

    def _best_near(self, moment: Moment, place: Box, rivals: Sequence[Rival]) -> Judged | None:
        view, proposals = masks_near(self, moment, place, rivals)
        if self.has_twins and self.mask:
            proposals = apart_from_twins(self, moment, view, proposals)
        tried: list[Mask] = []
        for proposal in sorted(proposals, key=lambda proposal: -merit(self, proposal)):
            if not is_worth_judging(proposal, self.extent) or any(
                proposal.mask.iou(mask) > 0.7 for mask in tried
            ):
                continue
            tried.append(proposal.mask)
            proposal = without_spill(self, moment, view, proposal)
            on_course = proposal.mask.box.share_within(self.box.grown(1.2))
            continuity = on_course * min(2 * self.extent.visibility, 1.0)
            found = self._judge(moment, view, proposal, continuity)
            may_jump = not self.is_minor or proposal.mask.box.iou(self.box) > 0
            # A likeness that collapses as the mask shrinks is of whatever the mask slid onto.
            has_faded = found.mask.area < WHOLE_SHARE * self.extent.area and self.prior is None
            least_odds = COLLAPSED_ODDS if has_faded and self.odds > 2 * SURE_ODDS else 0.0
            if found.odds > least_odds and (
                on_course > 0.3
                or (may_jump and not self.keyframes.shows_as_other(moment, found.mask))
            ):
                return found
        return None

    def _judge(self, moment: Moment, view: View, proposal: Proposal, continuity: float) -> Judged:
        if self.prior is None:
            return judge(moment, view, proposal, self.identity, self.extent.area, continuity)
        is_stranger = self.prior < STRANGER_ODDS
        area = max(self.shape.area, self.extent.area) if not is_stranger else self.shape.area
        found = judge(moment, view, proposal, self.identity, area, continuity / 2, is_stranger)
        return replace(found, odds=found.odds + self.prior)

    def _glance(self, moment: Moment, rivals: Sequence[Rival], patience: float) -> bool:
        start = self.template_box
        found = self.template.find(
            moment.image, self.box.center_x - start.center_x, self.box.center_y - start.center_y
        )
        if found is None or moment.clock_s - self.segmented_s > patience * self._trust_s(found):
            return False
        box = start.moved(found.dx, found.dy)
        if any(box.iou(rival.box) > max(0.3, box.iou(self.box)) for rival in rivals):
            return False
        self.extent.move_to(box)
        self.mask = self.template.mask.moved(found.dx, found.dy)
        return True

    def _flow(self, moment: Moment, last_image: Pixels, patience: float) -> bool:
        """Carry a sure mask over the few frames between looks, though its shape is changing."""
        mask, start = self.mask, self.template_box
        # How a target goes out of sight says what has it, so there every frame counts.
        is_clear = self.extent.visibility > (0.5 if self.is_minor else CLEAR_SHARE)
        is_sure = is_clear and self.prior is None and self.odds >= SURE_ODDS
        if not (mask and is_sure) or moment.clock_s - self.segmented_s > patience * FLOW_S:
            return False
        x, y = float(mask.x - self.template.mask.x), float(mask.y - self.template.mask.y)
        guess = self.box.center_x - start.center_x - x, self.box.center_y - start.center_y - y
        shift = shift_of(last_image, moment.image, mask, guess)
        if shift is None:
            return False
        x, y = x + shift[0], y + shift[1]
        moved = self.template.mask.moved(x, y)
        before, after = crop(last_image, mask.box, PATCH), crop(moment.image, moved.box, PATCH)
        if changed_share(before, after, mask) > FLOW_CHANGE:
            return False
        self.extent.move_to(start.moved(x, y))
        self.mask = moved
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
        return min(trust_s, 0.2) if travelled > 0.5 or self.odds < SURE_ODDS else trust_s

    def _learn(self, moment: Moment, found: Judged) -> None:
        mask, elapsed_s = found.mask, moment.clock_s - self.segmented_s
        self.mask, self.segmented_s, self.seen_s = mask, moment.clock_s, moment.clock_s
        self.odds = min(
            found.odds, self.odds + blend(elapsed_s, SETTLING_S) * (found.odds - self.odds)
        )
        self.template, self.template_box = Template.cut(moment.image, mask), self.box
        in_view, spill = self.extent.visibility, self.extent.spill(mask)
        if self.prior is not None and not self._passes_trial(moment, found, elapsed_s):
            return
        if found.proposal.is_shared:
            self.shape = mask
        # A poor view in the memory is how a mask creeps onto the cover.
        if found.odds < SURE_ODDS or found.proposal.quality < 0.55 or in_view < 0.3 or spill > 0.2:
            return
        is_whole = in_view >= 0.85 and spill <= 0.1
        self.memory.add(moment, found.view, found.proposal, is_whole)
        if moment.clock_s - self.learned_s >= LEARN_EVERY_S and not found.proposal.is_shared:
            self.identity.learn(found.likeness, is_whole)
            self.learned_s = moment.clock_s
        if is_whole:
            self.shape = mask
            around = colours.histogram(colours.bins_around(moment.image, mask))
            weight = min(blend(elapsed_s, SURROUNDINGS_MEMORY_S), 0.2)
            self.surroundings = self.surroundings + weight * (around - self.surroundings)

    def _passes_trial(self, moment: Moment, found: Judged, elapsed_s: float) -> bool:
        is_stranger = (self.prior or 0.0) < STRANGER_ODDS
        in_view, self.odds = self.extent.visibility, found.odds
        if not is_stranger:
            # Looks in quick succession show the same thing, and are no new evidence.
            self.credit += min(found.odds, 2.0) * min(elapsed_s / LOOKS_APART_S, 1.0)
        is_cut_off = any(edges_touched(found.mask.box, moment.picture)) and in_view < WHOLE_SHARE
        if max(found.odds, self.credit) >= PASSING_ODDS and not (is_cut_off and is_stranger):
            self.prior = None
        elif found.odds > 0.5 and in_view > 0.2 and not is_stranger:
            self.memory.add(moment, found.view, found.proposal, is_whole=False)
        return self.prior is None
