"""Where in the picture a hidden object's colours have newly turned up."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.camera import STILL_CAMERA
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.camera import rescaled, warped
from stillthere.sources.pixels.follower import Follower
from stillthere.sources.pixels.masks import Pixels, shrunk
from stillthere.sources.pixels.moment import Moment

OBJECT_PX = 12
LARGEST_MAP_PX = 400
TELLING_ODDS = 4.0
"""A colour points to the object if it is this much more common there than in the scene."""
SMALLEST_CUE = 0.1
"""The share of the object's telling pixels that is worth a look near its hiding place."""
SMALLEST_FAR_CUE, FAR_LEAD = 0.4, 1.8
LARGEST_BLOB = 2.0
"""In the object's areas."""
FAR_CUE_EVERY_S = 0.2
FIRST_SECOND_LOOK_S = 0.5
LONGEST_DISMISSAL_S = 3.0


@dataclass
class ColourCues:
    """The maps are small pictures, `shrink` times the size of the frame."""

    shrink: float
    telling: Pixels
    """For each colour bin, whether it points to the object."""
    telling_share: float
    others: Pixels
    """Telling pixels that were in view together with the object, and so are something else."""
    moving_others: Pixels
    """The same patches, followed as they move."""
    dismissed: Pixels
    fresh: Pixels
    second_look_s: float = FIRST_SECOND_LOOK_S
    age_s: float = 0.0
    far_cue_s: float = -FAR_CUE_EVERY_S

    @classmethod
    def begin(cls, follower: Follower, image: Pixels, own_box: Box) -> ColourCues:
        shrink = min(
            OBJECT_PX / follower.extent.area**0.5, LARGEST_MAP_PX / max(image.shape[:2]), 1
        )
        bins = _bins(shrunk(image, shrink))
        elsewhere = _painted(bins, own_box.grown(1.3), shrink) == 0
        own, scene = follower.identity.colours, colours.histogram(bins[elsewhere])
        telling = colours.odds_table(colours.with_shadows(own), scene) > TELLING_ODDS
        others = (telling[bins] & elsewhere).astype(np.uint8)
        share = float(own[telling].sum())
        return cls(
            shrink,
            telling,
            share,
            others,
            others.astype(np.float32),
            np.zeros_like(others),
            np.zeros_like(others),
        )

    @property
    def are_telling(self) -> bool:
        """Whether colour alone can be trusted to notice the object."""
        return self.telling_share > 0.6 and float(self.others.mean()) < 0.05

    def best(self, moment: Moment, follower: Follower, near: Sequence[Box]) -> Box | None:
        """The place with the most new telling pixels, if it has enough. Near places come first."""
        if not self.fresh.any():
            return None
        extent, shrink = follower.extent, self.shrink
        size = max(round(extent.width * shrink), 1), max(round(extent.height * shrink), 1)
        # An arm in the object's colours would otherwise take all the looks.
        _, blobs, stats, _ = cv2.connectedComponentsWithStats(self.fresh)
        fits = (LARGEST_BLOB * extent.area * shrink**2 / stats[:, cv2.CC_STAT_AREA]).clip(0.25, 1)
        fresh = (self.fresh * fits[np.asarray(blobs, np.intp)]).astype(np.float32)
        counts = cv2.boxFilter(fresh, -1, size, normalize=False, borderType=cv2.BORDER_CONSTANT)
        shares: Pixels = cv2.blur(counts, (3, 3)) / max(
            extent.area * shrink**2 * max(self.telling_share, 0.3), 1
        )
        nearby = np.zeros(shares.shape, np.uint8)
        for box in near:
            nearby |= _painted(shares, box, shrink)
        _, amount, _, (x, y) = cv2.minMaxLoc(shares * nearby)
        _, most, _, anywhere = cv2.minMaxLoc(shares)
        is_due = moment.clock_s - self.far_cue_s >= FAR_CUE_EVERY_S
        if is_due and most >= max(SMALLEST_FAR_CUE, FAR_LEAD * amount):
            self.far_cue_s, (x, y) = moment.clock_s, anywhere
        elif amount < SMALLEST_CUE:
            return None
        return Box.around((x + 0.5) / shrink, (y + 0.5) / shrink, extent.width, extent.height)

    def forget_places(self) -> None:
        for known in (self.others, self.moving_others, self.dismissed):
            known[:] = 0

    def dismiss(self, box: Box) -> None:
        """The model has looked here: only more pixels are worth another look."""
        self.dismissed = self.dismissed | (
            _spread(self.fresh) & _painted(self.fresh, box, self.shrink)
        )

    def update(self, moment: Moment, known: Sequence[Box]) -> None:
        now = self.telling[_bins(moment.pyramid.shrunk(self.shrink))].astype(np.uint8)
        motion = rescaled(moment.camera, self.shrink)
        self.others = warped(self.others, motion, cv2.INTER_NEAREST)
        self.moving_others = _carried_on(warped(self.moving_others, motion, cv2.INTER_NEAREST), now)
        if motion != STILL_CAMERA:
            self.dismissed = _spread(warped(self.dismissed, motion, cv2.INTER_NEAREST))
        self.dismissed = self.dismissed & _spread(now)
        self.age_s += moment.step_s
        # What was turned down in a shadow or a blur may pass once it lies still.
        if self.age_s > self.second_look_s:
            self.dismissed = np.zeros_like(now)
            self.second_look_s += min(self.age_s / 2, LONGEST_DISMISSAL_S)
        self.fresh = (
            now & (1 - _spread(self.others | (self.moving_others > 0.6))) & (1 - self.dismissed)
        )
        for box in known:
            self.fresh &= 1 - _painted(now, box.grown(1.1), self.shrink)


def _bins(image: Pixels) -> Pixels:
    return colours.bins_of(colours.lab(image))


def _painted(like: Pixels, box: Box, shrink: float) -> Pixels:
    canvas = np.zeros(like.shape, np.uint8)
    x1, y1, x2, y2 = (max(edge * shrink, 0) for edge in box)
    canvas[int(y1) : math.ceil(y2), int(x1) : math.ceil(x2)] = 1
    return canvas


def _spread(pixels: Pixels) -> Pixels:
    return cv2.dilate(pixels, np.ones((3, 3)))


def _carried_on(before: Pixels, now: Pixels) -> Pixels:
    """Share each known patch's area out over what it has become, so that growth dilutes it."""
    if not before.any():
        return before
    count, labels = cv2.connectedComponents(now)
    area = np.bincount(labels.ravel(), minlength=count)
    nearest = np.where(labels > 0, labels, cv2.dilate(labels.astype(np.float32), np.ones((5, 5))))
    known = np.bincount(nearest.astype(int).ravel(), before.ravel(), minlength=count)
    known[0] = 0
    return np.minimum(known / np.maximum(area, 1), 1).astype(np.float32)[labels.astype(int)]
