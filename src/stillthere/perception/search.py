"""Watch the whole picture for a hidden object's return."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.perception import colours
from stillthere.perception.camera import rescaled, warped
from stillthere.perception.follower import DEBUG, Follower
from stillthere.perception.masks import Mask, Pixels, resized
from stillthere.perception.moment import Moment, span
from stillthere.perception.sam.segmenter import Proposal

OBJECT_PX = 12
LARGEST_MAP_PX = 400
TELLING_ODDS = 4.0
"""A colour points to the object if it is this much more common there than in the scene."""
SMALLEST_CLUE = 0.1
"""The share of the object's telling pixels that is worth a look near its hiding place."""
SMALLEST_FAR_CLUE = 0.4
FAR_LOOKS_EVERY_S = 0.2


@dataclass
class Search:
    """Colour says where to look, and the model says whether the object is there."""

    shrink: float
    telling: Pixels
    """For each colour bin, whether it points to the object."""
    telling_share: float
    others: Pixels
    """Telling pixels that were in view together with the object, and so are something else."""
    checked: Pixels
    """Telling pixels that the model has already turned down."""
    began_s: float
    looked_s: float
    looked_far_s: float = -FAR_LOOKS_EVERY_S

    @classmethod
    def begin(cls, moment: Moment, follower: Follower, last_image: Pixels, last_box: Box) -> Search:
        """`last_image` is the last picture on which the object was seen, in `last_box`."""
        shrink = min(OBJECT_PX / follower.extent.area**0.5, LARGEST_MAP_PX / max(moment.size), 1)
        bins = _bins(last_image, shrink)
        elsewhere = _painted(bins, last_box.grown(1.3), shrink) == 0
        scene = colours.histogram(bins[elsewhere])
        telling = colours.odds_table(follower.colours, scene) > TELLING_ODDS
        others = (telling[bins] & elsewhere).astype(np.uint8)
        share = float(follower.colours[telling].sum())
        return cls(shrink, telling, share, others, np.zeros_like(others), moment.clock_s, moment.clock_s)

    def run(self, moment: Moment, follower: Follower, place: Box, covers: Sequence[Box]) -> bool:
        """Look for the object, which is believed to be at `place`. True if it is followed again."""
        fresh = self._fresh_pixels(moment)
        near = [place.grown(2.5), *(_padded(cover, span(place)) for cover in covers)]
        spot = self._clue(moment, follower, fresh, near) or self._routine_spot(moment, place)
        if spot is None:
            return False
        self.looked_s = moment.clock_s
        view, proposals = follower.look(moment, spot)
        for proposal in proposals[:2]:
            is_near = any(box.contains(*proposal.mask.box.center) for box in near)
            if self._is_it(moment, follower, proposal, is_near):
                hidden_at = _hiding_side(proposal.mask, place, covers)
                follower.take(moment, view, proposal, hidden_at)
                return True
        self.checked |= fresh & _painted(fresh, spot.grown(1.5), self.shrink)
        return False

    def _fresh_pixels(self, moment: Moment) -> Pixels:
        now = self.telling[_bins(moment.image, self.shrink)].astype(np.uint8)
        motion = rescaled(moment.camera, self.shrink)
        self.others = _carried_on(warped(self.others, motion, cv2.INTER_NEAREST), now)
        self.checked = _spread(warped(self.checked, motion, cv2.INTER_NEAREST), motion != motion.inverse()) & now
        return now & (1 - _spread(self.others)) & (1 - self.checked)

    def _clue(self, moment: Moment, follower: Follower, fresh: Pixels, near: list[Box]) -> Box | None:
        """The place with the most new pixels in the object's colours, if it has enough."""
        extent = follower.extent
        size = max(round(extent.width * self.shrink), 1), max(round(extent.height * self.shrink), 1)
        counts = cv2.boxFilter(fresh, cv2.CV_32F, size, normalize=False, borderType=cv2.BORDER_CONSTANT)
        counts = cv2.blur(counts, (3, 3)) / max(extent.area * self.shrink**2 * max(self.telling_share, 0.3), 1)
        nearby = np.bitwise_or.reduce([_painted(fresh, box, self.shrink) for box in near])
        _, amount, _, (x, y) = cv2.minMaxLoc(counts * nearby)
        if amount < SMALLEST_CLUE:
            _, amount, _, (x, y) = cv2.minMaxLoc(counts)
            if amount < SMALLEST_FAR_CLUE or moment.clock_s - self.looked_far_s < FAR_LOOKS_EVERY_S:
                return None
            self.looked_far_s = moment.clock_s
        return Box.around((x + 0.5) / self.shrink, (y + 0.5) / self.shrink, extent.width, extent.height)

    def _routine_spot(self, moment: Moment, place: Box) -> Box | None:
        """Colour can miss a return, so the believed place gets a look now and then."""
        hidden_s = moment.clock_s - self.began_s
        longest_s = 1.0 if self.telling_share > 0.6 else 0.15
        due = moment.clock_s - self.looked_s >= min(hidden_s / 3, longest_s)
        return place if due or moment.thorough else None

    def _is_it(self, moment: Moment, follower: Follower, proposal: Proposal, is_near: bool) -> bool:
        mask = proposal.mask
        share = mask.area / follower.extent.area
        bins = colours.bins_in(moment.image, mask)
        familiar = colours.familiar_share(follower.colours, bins)
        alike = colours.likeness(follower.colours, colours.histogram(bins))
        inside = mask.within(moment.picture, self.others.shape[::-1])
        known = float((inside * self.others).sum() / max(inside.sum() * max(self.telling[bins].mean(), 0.3), 1e-6))
        if DEBUG:
            print(f"   search near={is_near} pres={proposal.presence:.1f} q={proposal.quality:.2f} share={share:.2f} fam={familiar:.2f} alike={alike:.2f} known={known:.2f} tell={self.telling_share:.2f} {mask.box}")
        if proposal.presence < 0 or known > 0.6:
            return False
        if is_near:
            return 0.1 < share < 3 and proposal.quality > 0.4 and familiar > 0.6 and alike > 0.45
        return 0.35 < share < 3 and proposal.quality > 0.7 and familiar > 0.75 and alike > 0.75


def _bins(image: Pixels, shrink: float) -> Pixels:
    size = max(round(image.shape[1] * shrink), 1), max(round(image.shape[0] * shrink), 1)
    return colours.bins_of(colours.lab(resized(image, size)))


def _painted(like: Pixels, box: Box, shrink: float) -> Pixels:
    canvas = np.zeros(like.shape, np.uint8)
    x1, y1, x2, y2 = (max(edge * shrink, 0) for edge in box)
    canvas[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)] = 1
    return canvas


def _padded(box: Box, margin: float) -> Box:
    return Box.around(*box.center, box.width + 2 * margin, box.height + 2 * margin)


def _spread(pixels: Pixels, really: bool = True) -> Pixels:
    return cv2.dilate(pixels, np.ones((3, 3))) if really else pixels


def _carried_on(before: Pixels, now: Pixels) -> Pixels:
    """Follow known patches as they move, but not into something new that touches them."""
    count, labels = cv2.connectedComponents(now)
    area = np.bincount(labels.ravel(), minlength=count)
    known = np.bincount(labels[_spread(before) > 0], minlength=count)
    same_patch = known > 0.6 * area
    same_patch[0] = False
    return same_patch[labels].astype(np.uint8) | (before & now)


def _hiding_side(mask: Mask, place: Box, covers: Sequence[Box]) -> tuple[float, float]:
    """A point towards which the unseen rest of a returning object lies."""
    seen = mask.box
    if seen.share_within(place.grown(1.3)) > 0.8:
        return place.center
    touching = [cover for cover in covers if cover.shared_area(seen.grown(1.3))]
    return touching[0].center if touching else seen.center
