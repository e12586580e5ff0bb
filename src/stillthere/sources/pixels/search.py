"""Watch the whole picture for a hidden object's return."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from stillthere.core.boxes import Box
from stillthere.sources.pixels.colour_cues import ColourCues
from stillthere.sources.pixels.follower import Follower
from stillthere.sources.pixels.keyframes import Keyframe
from stillthere.sources.pixels.lookouts import Visited, resembling_places
from stillthere.sources.pixels.masks import Mask, Pixels
from stillthere.sources.pixels.matching import Judged, is_worth_judging, judge
from stillthere.sources.pixels.moment import Moment, span
from stillthere.sources.pixels.outlining import masks_in_new_pose, masks_near, without_spill
from stillthere.sources.pixels.partition import Rival
from stillthere.sources.pixels.pyramid import Pyramid
from stillthere.sources.pixels.sam.segmenter import Proposal, View

TOUCHING_SPANS = 0.3
NEAR_ODDS, UNPLACED_ODDS, FAR_ODDS = -0.7, -2.0, -3.2
"""The prior log odds of a return: by its hiding place, when that is unknown, and far from it."""
PASSED_ODDS, KEPT_PASSES = -1.6, 16
"""Where a cover has been since, and so may have left it."""
EAGER_S, NEAR_MISS_S, FADING_S = 0.3, 0.3, 4.0
LOOKS_A_SECOND, SAVED_LOOKS = 5.0, 5.0
"""Looks that find nothing are rationed, but a few can be saved up for a reveal."""
MOST_SPOTS = 6
REST_S = 0.15
TIP_COLOUR, AGREED_QUALITY = 0.6, 0.85


class Tip(NamedTuple):
    """A thing that was just outlined as a cover, and that may be the object itself."""

    mask: Mask
    is_on_its_way: bool
    """It was first seen where the object was believed to have been."""


@dataclass(frozen=True)
class Find:
    judged: Judged
    prior: float
    hidden_at: tuple[float, float]
    """A point towards which the unseen rest of it lies."""
    is_another: bool
    """It looks right, but it stood there while the object was elsewhere."""

    @property
    def odds(self) -> float:
        return self.judged.odds + self.prior


@dataclass
class Search:
    """Colour and pattern say where to look, SAM outlines what is there, and identity decides."""

    cues: ColourCues
    began_s: float
    looked_s: float
    last_box: Box | None
    """None after a cut, when it may be anywhere and of any size."""
    last_keyframe: Keyframe
    """The last picture that showed it."""
    visited: Visited = field(default_factory=Visited)
    routine_looks: int = 0
    ration: float = SAVED_LOOKS
    rests: list[Box] = field(default_factory=list)
    place: Box | None = None
    placed_s: float = 0.0
    """The last places where it was believed to rest, the present one, and since when."""
    tried_s: float = 0.0
    """When the last find went on trial."""
    pace: float = 0.0
    """How fast it moved when it vanished, in its own spans a second."""
    framed_at: Box | None = None
    """Where in the picture it vanished. A camera that was following it may go on doing so."""
    passed: list[Box] = field(default_factory=list)
    """Where its covers have lately been."""

    @classmethod
    def begin(cls, moment: Moment, follower: Follower, last_image: Pixels, last_box: Box) -> Search:
        """`last_image` is the last picture on which the object was seen, in `last_box`."""
        cues = ColourCues.begin(follower, last_image, last_box)
        keyframe = Keyframe.of(moment, Pyramid(last_image), follower.box)
        pace = math.hypot(follower.extent.vx, follower.extent.vy) / span(follower.box)
        now_s, box = moment.clock_s, follower.shape.box
        return cls(cues, now_s, now_s, box, keyframe, pace=pace, framed_at=follower.box)

    def after_cut(self, moment: Moment) -> None:
        self.cues.forget_places()
        self.began_s, self.last_box, self.ration = moment.clock_s, None, SAVED_LOOKS
        self.visited, self.rests, self.framed_at, self.passed = Visited(), [], None, []

    def relight(self, moment: Moment, follower: Follower) -> None:
        self.cues = ColourCues.begin(follower, moment.image, follower.box)

    def run(
        self,
        moment: Moment,
        follower: Follower,
        place: Box | None,
        covers: Sequence[Mask],
        others: Sequence[Mask],
        is_lost: bool,
        tips: Sequence[Tip] = (),
    ) -> Find | None:
        """`place` is where it is believed to be, and `others` are its look-alikes in view."""
        self.last_box = self.last_box and moment.camera.move_box(self.last_box)
        self.last_keyframe.frame = moment.camera.move_box(self.last_keyframe.frame)
        self.ration = min(self.ration + LOOKS_A_SECOND * moment.step_s, SAVED_LOOKS)
        reach, known = span(follower.box), [other.box for other in others]
        close = [
            box
            for box in (place and place.grown(2.5), self.last_box and self.last_box.grown(1.5))
            if box
        ]
        near = [*close, *(cover.box.padded(reach) for cover in covers)]
        self._note_rest(moment, place)
        self._note_passes(moment, covers)
        self.cues.update(moment, known)
        may_look = self.ration >= 1 or moment.thorough
        spot = self.cues.best(moment, follower, near) if may_look else None
        if tip := next((t for t in tips if self._is_worth_following(moment, follower, t)), None):
            spot, close = tip.mask.box, close + [tip.mask.box] * tip.is_on_its_way
        elif back := self._as_it_was(moment, follower):
            spot = back
        elif not may_look:
            return None
        elif vacated := self._vacated(place, covers):
            spot = spot if spot and self.cues.are_telling else vacated
        elif self._routine_look_is_due(moment) and not (spot and self.cues.are_telling):
            spot = self._routine_spot(moment, follower, place, known) or spot
        elif not self.cues.are_telling and self.ration < 2:
            return None
        if spot is None:
            return None
        self.ration = max(self.ration - 1, 0.0)
        self.visited.note(moment, spot)
        self.cues.dismiss(spot.grown(1.5))
        view, proposal = self._outlined(moment, follower, spot, others)
        if proposal is None:
            return None
        if tip and proposal.mask.iou(tip.mask) > 0.7:  # Two ways of asking gave one outline.
            proposal = replace(proposal, quality=max(proposal.quality, AGREED_QUALITY))
        seen = proposal.mask.box
        surroundings = Mask.filling(seen.padded(TOUCHING_SPANS * reach))
        touched = [cover for cover in covers if cover.shared_area(surroundings)]
        is_near = bool(touched) or any(box.contains(*seen.center) for box in close)
        # The longer it has been out of the picture, the less its way out says of its way back.
        faded = 1.0 if is_lost else 0.0 if place else min(self._hidden_s(moment) / FADING_S, 1.0)
        prior = NEAR_ODDS if is_near else FAR_ODDS + faded * (UNPLACED_ODDS - FAR_ODDS)
        if any(seen.share_within(box) > 0.8 for box in self.passed):
            prior = max(prior, PASSED_ODDS)
        area = follower.extent.area if self.last_box else proposal.mask.area
        found = judge(moment, view, proposal, follower.identity, area, is_stranger=not is_near)
        if found.odds + prior > -2:
            self.visited.note(moment, spot, NEAR_MISS_S)
        towards = touched[0].box if touched else seen
        if place and seen.share_within(place.grown(1.3)) > 0.8:
            towards = place
        is_another = found.odds > -2 and (
            follower.keyframes.shows_as_other(moment, found.mask)
            or (
                not is_near
                and bool(self.last_box)
                and self.last_keyframe.shows_as_other(moment, found.mask)
            )
        )
        return Find(found, prior, towards.center, is_another)

    def _is_worth_following(self, moment: Moment, follower: Follower, tip: Tip) -> bool:
        if not 0.4 < tip.mask.area / follower.extent.area < 2.5:
            return False
        likeness = follower.identity.compare(moment.embedder, moment.image, tip.mask)
        is_alike = likeness.anchored_margin > 0 and likeness.colour > TIP_COLOUR
        return is_alike and (tip.is_on_its_way or self.visited.is_news(moment, tip.mask.box))

    def _outlined(
        self, moment: Moment, follower: Follower, spot: Box, others: Sequence[Mask]
    ) -> tuple[View, Proposal | None]:
        view, proposals = masks_near(follower, moment, spot, [Rival(other) for other in others])
        if not any(p.quality > 0.6 and p.mask.area > 0.4 * follower.extent.area for p in proposals):
            proposals = [*masks_in_new_pose(follower, moment, view, spot), *proposals]
        for proposal in proposals:
            is_taken = any(proposal.mask.share_within(other) > 0.5 for other in others)
            fits = is_worth_judging(proposal, follower.extent, 4 if self.last_box else 12)
            if fits and not is_taken:
                return view, without_spill(
                    follower, moment, view, proposal
                ) if self.last_box else proposal
        return view, None

    def _note_rest(self, moment: Moment, place: Box | None) -> None:
        self.rests = [moment.camera.move_box(rest) for rest in self.rests]
        if place is None or self.place is None or place.iou(self.place) < 0.7:
            self.place, self.placed_s = place, moment.clock_s
        elif moment.clock_s - self.placed_s > REST_S:
            self.rests = [*(rest for rest in self.rests[-1:] if rest.iou(place) < 0.3), place]

    def _note_passes(self, moment: Moment, covers: Sequence[Mask]) -> None:
        passed = [moment.camera.move_box(box) for box in self.passed]
        passed += [cover.box for cover in covers if all(cover.box.iou(b) < 0.6 for b in passed)]
        self.passed = passed[-KEPT_PASSES:]

    def _as_it_was(self, moment: Moment, follower: Follower) -> Box | None:
        """Where it last stood in plain view, if that looks so again. This look is never put off."""
        for keyframe in follower.keyframes.frames[-1:]:
            place = keyframe.where_now()
            if self.visited.is_news(moment, place) and keyframe.shows_again(moment, follower.shape):
                return place
        return None

    def _vacated(self, place: Box | None, covers: Sequence[Mask]) -> Box | None:
        """A place where it lay under a cover that has just left, as in a reveal."""
        for rest in self.rests:
            is_left = place is None or rest.iou(place) < 0.1
            if is_left and all(Mask.filling(rest).share_within(cover) < 0.1 for cover in covers):
                self.rests.remove(rest)
                return rest
        return None

    def _hidden_s(self, moment: Moment) -> float:
        return moment.clock_s - self.began_s

    def _routine_look_is_due(self, moment: Moment) -> bool:
        """Colour can miss a return, so other places get a look now and then."""
        hidden_s = self._hidden_s(moment)
        longest_s = 0.6 if self.cues.are_telling and self.last_box else 0.15
        wait_s = min(max(0.5 * hidden_s, 0.06), longest_s) if hidden_s > EAGER_S else 0.06
        return moment.thorough or moment.clock_s - self.looked_s >= wait_s

    def _routine_spot(
        self, moment: Moment, follower: Follower, place: Box | None, known: Sequence[Box]
    ) -> Box | None:
        """By turns its believed place and whatever resembles it, if they have changed."""
        self.routine_looks, self.looked_s = self.routine_looks + 1, moment.clock_s
        expected = [place or self.last_box or follower.box]
        if self.routine_looks % 3 == 1 and self.visited.is_news(moment, expected[0]):
            return expected[0]
        framed = self.framed_at if self.routine_looks % 3 == 2 else None
        has_panned = framed and not framed.shared_area(self.last_keyframe.where_now())
        if framed and has_panned and self.visited.is_news(moment, framed):
            return framed
        alike = resembling_places(moment, follower, moment.picture, known, MOST_SPOTS)
        return next(
            (spot for spot in (*alike, *expected) if self.visited.is_news(moment, spot)), None
        )
