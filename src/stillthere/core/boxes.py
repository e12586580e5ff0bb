"""Upright rectangles, in pixels from the top left of the picture."""

from __future__ import annotations

from math import hypot, sqrt
from typing import NamedTuple


class Size(NamedTuple):
    """A picture's size in pixels."""

    width: int
    height: int


UNBOUNDED = Size(10**6, 10**6)
"""Stands for a picture of unknown size, which nothing can leave."""


class Box(NamedTuple):
    """A rectangle by its edges: the box of a whole 640x480 picture is (0, 0, 640, 480)."""

    x1: float
    y1: float
    x2: float
    y2: float

    @classmethod
    def around(cls, x: float, y: float, width: float, height: float) -> Box:
        """The box of this size that is centred on (x, y)."""
        return cls(x - width / 2, y - height / 2, x + width / 2, y + height / 2)

    @property
    def width(self) -> float:
        return self.x2 - self.x1

    @property
    def height(self) -> float:
        return self.y2 - self.y1

    @property
    def area(self) -> float:
        return max(self.x2 - self.x1, 0.0) * max(self.y2 - self.y1, 0.0)

    @property
    def center_x(self) -> float:
        return (self.x1 + self.x2) / 2

    @property
    def center_y(self) -> float:
        return (self.y1 + self.y2) / 2

    @property
    def center(self) -> tuple[float, float]:
        return self.center_x, self.center_y

    def moved(self, dx: float, dy: float) -> Box:
        return Box(self.x1 + dx, self.y1 + dy, self.x2 + dx, self.y2 + dy)

    def scaled(self, x_factor: float, y_factor: float) -> Box:
        """The same box in a resized picture."""
        return Box(self.x1 * x_factor, self.y1 * y_factor, self.x2 * x_factor, self.y2 * y_factor)

    def grown(self, factor: float) -> Box:
        """The box with the same centre and each side `factor` times as long."""
        return Box.around(*self.center, self.width * factor, self.height * factor)

    def padded(self, margin: float) -> Box:
        """The box with each edge `margin` pixels further out."""
        return Box(self.x1 - margin, self.y1 - margin, self.x2 + margin, self.y2 + margin)

    def clipped(self, size: Size) -> Box:
        """The part inside the picture, which has no area if the box lies outside."""
        width, height = size
        return Box(
            min(max(self.x1, 0), width),
            min(max(self.y1, 0), height),
            min(max(self.x2, 0), width),
            min(max(self.y2, 0), height),
        )

    def contains(self, x: float, y: float) -> bool:
        return self.x1 <= x <= self.x2 and self.y1 <= y <= self.y2

    def shared_area(self, other: Box) -> float:
        width = min(self.x2, other.x2) - max(self.x1, other.x1)
        height = min(self.y2, other.y2) - max(self.y1, other.y1)
        return width * height if width > 0 and height > 0 else 0.0

    def share_within(self, other: Box) -> float:
        """How much of this box lies inside the other, from 0 to 1."""
        shared = self.shared_area(other)
        return shared / self.area if shared else 0.0

    def iou(self, other: Box) -> float:
        """Intersection over union, from 0 to 1."""
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0


def side(box: Box) -> float:
    return sqrt((box[2] - box[0]) * (box[3] - box[1]))


def distance(one: Box, other: Box) -> float:
    """Between centres."""
    dx, dy = one[0] + one[2] - other[0] - other[2], one[1] + one[3] - other[1] - other[3]
    return hypot(dx, dy) / 2


def blend(one: Box, other: Box, share: float) -> Box:
    return Box(*(a + (b - a) * share for a, b in zip(one, other, strict=True)))


def kept_within(box: Box, cover: Box, share: float) -> Box:
    """The box, moved as little as it takes for about this share of it to be covered."""
    dx = _overhang(box.x1, box.x2, cover.x1, cover.x2)
    dy = _overhang(box.y1, box.y2, cover.y1, cover.y2)
    out = abs(dx) / box.width + abs(dy) / box.height
    if out <= 1 - share:
        return box
    back = 1 - (1 - share) / out
    return box.moved(-dx * back, -dy * back)


def _overhang(low: float, high: float, cover_low: float, cover_high: float) -> float:
    below, above = low - cover_low, high - cover_high
    if below * above <= 0:
        return 0.0
    return max(below, above) if below < 0 else min(below, above)
