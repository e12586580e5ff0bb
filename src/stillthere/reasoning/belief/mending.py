"""Where two objects overlap, a detector cuts one's box short or runs it into the other's."""

from __future__ import annotations

from dataclasses import dataclass

from stillthere.core.boxes import Box, blend, distance, side

SLACK_PX, SLACK = 1.0, 0.025
"""An edge that is off by more than this, and this share of the side, is not where it should be."""
SETTLED, MEMORY = 3, 24
"""In sightings."""
CUT_AREA = 0.8
"""A box with less than this share of the object's area shows only a part of it."""
MOVING_GAIN = 0.5
TOUCHED_WEIGHT = 0.3
STRAY_SIGHTINGS, STRAY_SIZES = 3, 0.3
"""A box that leaves its resting place for no longer and by no more may be in error."""


@dataclass(slots=True)
class Extent:
    """A moving object's length along one axis, and its last step along it."""

    length: float
    step: float = 0.0

    def mended(
        self, low: float, high: float, was: float, is_touched: bool, slack: float
    ) -> tuple[float, float]:
        """If its length jumps, the edge that keeps its course is right. `was` is its middle."""
        error = high - low - self.length
        if is_touched and abs(error) > slack:
            middles = low + self.length / 2, high - self.length / 2
            middle = min(middles, key=lambda m: min(abs(m - was), abs(m - was - self.step)))
            self.length += min(max(error, -slack), 2 * slack) * MOVING_GAIN
            low, high = middle - self.length / 2, middle + self.length / 2
        else:
            self.length += error * (MOVING_GAIN if abs(error) <= slack else 1)
        self.step = (low + high) / 2 - was
        return low, high


@dataclass(slots=True)
class Mender:
    """Keeps one object's size, and the mean of its boxes where it last rested."""

    across: Extent
    down: Extent
    rest: Box
    rest_weight: float = TOUCHED_WEIGHT
    rested: int = 0
    strayed: int = 0
    """The sightings since it was last at `rest`."""
    is_cut: bool = False

    @classmethod
    def starting_at(cls, box: Box, rested: int = 0) -> Mender:
        return cls(Extent(box.width), Extent(box.height), box, rested=rested)

    @property
    def has_rested(self) -> bool:
        """Whether it is at `rest`, unless its last few boxes are to be believed."""
        return self.rested >= SETTLED

    def mended(self, box: Box, last: Box, is_touched: bool, noise: float) -> Box:
        """The whole object's box. `noise` is the standard deviation of an edge."""
        if box == self.rest and not self.strayed:
            self.rested, self.is_cut = self.rested + 1, False
            self.rest_weight += self.rest_weight < MEMORY
            return box
        x1, y1, x2, y2 = box
        a1, b1, a2, b2 = rest = self.rest
        slack = SLACK_PX + SLACK * side(rest) + 2 * noise
        left, top, right, bottom = abs(x1 - a1), abs(y1 - b1), abs(x2 - a2), abs(y2 - b2)
        shift = max(abs(x1 + x2 - a1 - a2), abs(y1 + y2 - b1 - b2)) / 2
        if max(left, top, right, bottom) <= slack and shift <= SLACK_PX + noise:
            self._rest_at(box, TOUCHED_WEIGHT if is_touched else 1.0, is_cut=False)
            return box
        if self.has_rested and is_touched:
            # What moves takes both of its opposite edges along.
            shared = max(min(left, right), min(top, bottom))
            is_part = (
                box.area < CUT_AREA * rest.area and box.share_within(rest.padded(slack)) > 0.95
            )
            if is_part or shared <= min(slack, (shift + SLACK_PX) / 2 + noise):
                self._rest_at(box, TOUCHED_WEIGHT * (box.area > rest.area), is_cut=True)
                return self.rest
        slack += SLACK * side(rest)
        x1, x2 = self.across.mended(x1, x2, (last[0] + last[2]) / 2, is_touched, slack)
        y1, y2 = self.down.mended(y1, y2, (last[1] + last[3]) / 2, is_touched, slack)
        whole = Box(x1, y1, x2, y2)
        self.is_cut = whole != box
        is_near = self.has_rested and distance(whole, rest) < STRAY_SIZES * side(rest)
        if is_near and self.strayed < STRAY_SIGHTINGS:
            self.strayed += 1
        else:
            self.rest, self.rest_weight, self.rested, self.strayed = whole, TOUCHED_WEIGHT, 0, 0
        return whole

    def follow_camera(self, dx: float, dy: float, zoom: float) -> None:
        self.rest = self.rest.moved(dx, dy).grown(zoom)
        self.across.length *= zoom
        self.down.length *= zoom

    def _rest_at(self, box: Box, weight: float, is_cut: bool) -> None:
        self.rest_weight = min(self.rest_weight + weight, MEMORY)
        self.rested, self.is_cut = self.rested + 1, is_cut
        self.rest = rest = blend(self.rest, box, weight / self.rest_weight)
        self.across, self.down, self.strayed = Extent(rest.width), Extent(rest.height), 0
