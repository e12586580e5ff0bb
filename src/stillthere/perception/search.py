"""Watch the whole picture for a hidden object's return."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from stillthere.core.boxes import Box
from stillthere.perception import colours
from stillthere.perception.clues import Clues
from stillthere.perception.follower import Follower
from stillthere.perception.masks import Mask, Pixels
from stillthere.perception.moment import Moment, span
from stillthere.perception.sam.segmenter import Proposal, View

TOUCHING_SPANS = 0.3
TILE_SPANS = 3.0
MOST_RIVALS = 20
STAYED_PUT = 0.15
"""Added to the likeness of a thing that lies just where the object was last seen whole."""


@dataclass(frozen=True)
class Find:
    view: View
    proposal: Proposal
    likeness: float
    hidden_at: tuple[float, float]
    """A point towards which the unseen rest of it lies."""


@dataclass
class Search:
    """Colour says where to look, the model outlines what is there, and both must agree."""

    clues: Clues
    rivals: list[Pixels]
    """The colours of similar things that were in view together with the object."""
    began_s: float
    looked_s: float
    last_box: Box
    last_in_picture: tuple[float, float]
    sure_likeness: float
    """Above this a return is not questioned. Close rivals raise it."""
    routine_looks: int = 0
    believed_span: float | None = None

    @classmethod
    def begin(cls, moment: Moment, follower: Follower, last_image: Pixels, last_box: Box) -> Search:
        """`last_image` is the last picture on which the object was seen, in `last_box`."""
        clues = Clues.begin(follower, last_image, last_box)
        rivals = [
            rival
            for page in follower.album.pages
            for rival in clues.rivals_in(page.image, page.own_box, follower.extent.fill)
        ]
        closest = max((colours.likeness(follower.colours, rival) for rival in rivals), default=0.0)
        sure = min(max(closest + 0.35, 0.85), 0.97)
        return cls(
            clues,
            rivals,
            moment.clock_s,
            moment.clock_s,
            follower.shape.box,
            follower.shape.box.center,
            sure,
        )

    def run(
        self,
        moment: Moment,
        follower: Follower,
        place: Box,
        covers: Sequence[Mask],
        known: Box | None = None,
    ) -> Find | None:
        """Look for the object, which is believed to be at `place`. `known` is passed over."""
        reach, self.last_box = span(place), moment.camera.move_box(self.last_box)
        near = [
            place.grown(2.5),
            self.last_box.grown(1.5),
            *(cover.box.padded(reach) for cover in covers),
        ]
        spot = self.clues.best(moment, follower, near, known)
        if spot is None and known is None and self._routine_look_is_due(moment):
            spot = self._routine_spot(moment, place)
        if spot is None:
            return None
        self.looked_s = moment.clock_s
        view, proposals = follower.look(moment, spot)
        self.clues.dismiss(spot.grown(1.5))
        for proposal in proposals[:2]:
            seen = proposal.mask.box
            surroundings = Mask.filling(seen.padded(TOUCHING_SPANS * reach))
            touched = [cover for cover in covers if cover.shared_area(surroundings)]
            is_near = bool(touched) or any(box.contains(*seen.center) for box in near[:2])
            if known and known.iou(seen) > 0.1:
                continue
            if not self._is_it(moment, follower, proposal, is_near, bool(covers)):
                if covers and not is_near:
                    self._note_rival(moment, follower, proposal)
                continue
            proposal = follower.without_spill(moment, view, proposal)
            seen = proposal.mask.box
            in_place = seen.share_within(place.grown(1.3)) > 0.8
            towards = place if in_place else touched[0].box if touched else seen
            likeness = follower.likeness(moment, proposal.mask) + STAYED_PUT * (
                seen.iou(self.last_box) > 0.6
            )
            return Find(view, proposal, likeness, towards.center)
        return None

    def _note_rival(self, moment: Moment, follower: Follower, proposal: Proposal) -> None:
        """A poor likeness, seen apart from the cover, must not pass when the cover nears it."""
        is_whole = proposal.quality > 0.7 and proposal.mask.area > 0.5 * follower.extent.area
        if is_whole and follower.likeness(moment, proposal.mask) < 0.8:
            self.rivals = [
                *self.rivals[1 - MOST_RIVALS :],
                colours.colours_in(moment.image, proposal.mask),
            ]

    def _routine_look_is_due(self, moment: Moment) -> bool:
        """Colour can miss a return, so the believed place gets a look now and then."""
        hidden_s = moment.clock_s - self.began_s
        longest_s = 3.0 if self.clues.are_telling else 0.12
        waited_s = moment.clock_s - self.looked_s
        return moment.thorough or waited_s >= min(max(0.7 * hidden_s, 0.1), longest_s)

    def _routine_spot(self, moment: Moment, place: Box) -> Box:
        """Where colour tells little, every other look sweeps the picture, nearest tiles first."""
        self.routine_looks += 1
        if self.clues.are_telling or self.routine_looks % 2:
            return place
        step, (x, y) = TILE_SPANS * span(place), self.last_in_picture
        columns = np.arange(x % step, moment.size.width, step).tolist() or [x]
        rows = np.arange(y % step, moment.size.height, step).tolist() or [y]
        tiles = sorted(itertools.product(columns, rows), key=lambda tile: math.dist(tile, (x, y)))
        # The last place comes up often: a camera that follows the object keeps it there.
        turn, at_last_place = divmod(self.routine_looks // 2, 2)
        if not at_last_place:
            x, y = tiles[turn % len(tiles)]
        return Box.around(x, y, place.width, place.height).grown(1.4)

    def _is_it(
        self,
        moment: Moment,
        follower: Follower,
        proposal: Proposal,
        is_near: bool,
        is_covered: bool,
    ) -> bool:
        mask = proposal.mask
        share = mask.area / follower.extent.area
        bins = colours.bins_in(moment.image, mask)
        shown = colours.histogram(bins)
        familiar = colours.familiar_share(colours.with_shadows(follower.colours), bins)
        alike = colours.likeness_in_any_light(follower.colours, shown)
        rival = max(
            (colours.likeness_in_any_light(rival, shown) for rival in self.rivals), default=0.0
        )
        if mask.box.iou(self.last_box) > 0.6:
            rival = min(rival, alike)
        unrivalled = rival < alike - 0.25
        if is_near:
            # A sliver need not have all the colours of the whole, and a cover's shadow is tinted.
            enough = 0.35 if unrivalled and proposal.presence > 4 else 0.45 + 0.15 * min(share, 1)
            fits = 0.1 < share < 3 and proposal.quality > 0.4 and familiar > 0.6
            fits = fits and alike > max(enough, rival - 0.08)
        else:
            fits = 0.35 < share < 3 and proposal.quality > 0.7 and familiar > 0.75
            fits = fits and alike > max(0.8 if is_covered else 0.72, min(rival + 0.03, 0.88))
        return (
            fits
            and proposal.presence > 3 * min(share, 1)
            and ((unrivalled and alike > 0.8) or self.clues.share_of_others(moment, mask) < 0.6)
            and not follower.album.shows_as_other(moment, mask)
        )


@dataclass
class Doubt:
    """A return that did not look quite right. The search goes on with what was known before it."""

    follower: Follower
    search: Search
    likeness: float
    """The best that the returned thing has looked since."""
    began_s: float
