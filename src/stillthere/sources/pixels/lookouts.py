"""Cheap guesses at where else in a picture something resembles an object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.embedding import CONTEXT
from stillthere.sources.pixels.flow import PATCH, changed_share
from stillthere.sources.pixels.follower import Follower
from stillthere.sources.pixels.masks import Mask, Pixels, crop, resized
from stillthere.sources.pixels.moment import Moment

OBJECT_PX = 14
LARGEST_MAP_PX = 420
LEAST_RESEMBLANCE = 0.3
REMEMBERED_LOOKS = 16
LONGEST_MEMORY_S = 10.0
CHANGED_SHARE = 0.08


@dataclass
class Visited:
    """The places that the model has looked at, so that it is not asked the same thing twice."""

    boxes: list[Box] = field(default_factory=list)
    pictures: list[Pixels] = field(default_factory=list)
    until_s: list[float] = field(default_factory=list)

    def note(self, moment: Moment, spot: Box, for_s: float = LONGEST_MEMORY_S) -> None:
        kept = slice(1 - REMEMBERED_LOOKS, None)
        self.boxes = [*self.boxes[kept], spot]
        self.pictures = [*self.pictures[kept], _around(moment, spot)]
        self.until_s = [*self.until_s[kept], moment.clock_s + for_s]

    def is_news(self, moment: Moment, spot: Box) -> bool:
        if spot.share_within(moment.picture) < 0.2:
            return False
        looks = list(zip(self.boxes, self.pictures, self.until_s, strict=True))
        for box, then, until_s in reversed(looks):
            if box.iou(spot) > 0.5:
                changed = changed_share(then, _around(moment, box), Mask.filling(box))
                return changed > CHANGED_SHARE or moment.clock_s > until_s
        return True


def _around(moment: Moment, spot: Box) -> Pixels:
    return crop(moment.image, spot.grown(1.6), PATCH)


def resembling_places(
    moment: Moment, follower: Follower, within: Box, known: Sequence[Box], count: int
) -> list[Box]:
    """Blobs of its size in its colours, or with its pattern, the best first and apart."""
    extent = follower.extent
    shrink = min(OBJECT_PX / extent.area**0.5, LARGEST_MAP_PX / max(moment.size), 1)
    small = moment.pyramid.shrunk(shrink)
    x1, y1, x2, y2 = (round(edge * shrink) for edge in within.clipped(moment.size))
    small = small[y1:y2, x1:x2]
    if min(small.shape[:2]) < 3:
        return []
    identity = follower.identity
    views = [identity.anchors[-1], *identity.recent[-1:]]
    side = max(round(CONTEXT * max(extent.width, extent.height) * shrink), 3)
    patterns = (_pattern(small, each.view.pixels, side) for each in views)
    likeness = np.max([_blobs(small, follower, shrink), *patterns], axis=0)
    found: list[Box] = []

    def blank(box: Box) -> None:
        left, top, right, bottom = box.scaled(shrink, shrink).moved(-x1, -y1)
        cv2.rectangle(likeness, (int(left), int(top)), (int(right), int(bottom)), 0, -1)

    for box in known:
        blank(box.grown(1.3))
    while len(found) < count:
        _, best, _, (x, y) = cv2.minMaxLoc(likeness)
        if best < LEAST_RESEMBLANCE:
            break
        center = (x1 + x + 0.5) / shrink, (y1 + y + 0.5) / shrink
        found.append(Box.around(*center, extent.width, extent.height))
        blank(found[-1].grown(1.6))
    return found


def _blobs(small: Pixels, follower: Follower, shrink: float) -> Pixels:
    """Its colours in the middle and not around, whichever way it is turned."""
    bins = colours.bins_of(colours.lab(small))
    odds = colours.odds_table(follower.identity.colours, colours.histogram(bins))[bins]
    own = (odds / (odds + 1.5)).astype(np.float32)
    side = max(follower.extent.area**0.5 * shrink, 1)
    middle, wide = (cv2.blur(own, (round(side * times) | 1,) * 2) for times in (0.8, 2.4))
    return 1.2 * (middle - wide)


def _pattern(small: Pixels, view: Pixels, side: int) -> Pixels:
    """Correlation with a view of it, scaled so that a chance likeness stays under the bar."""
    if side >= min(small.shape[:2]):
        return np.zeros(small.shape[:2], np.float32)
    fits = cv2.matchTemplate(small, resized(view, (side, side)), cv2.TM_CCOEFF_NORMED)
    before, after = side // 2, (side - 1) // 2
    return np.pad(2 * (fits - 0.5), ((before, after), (before, after)))
