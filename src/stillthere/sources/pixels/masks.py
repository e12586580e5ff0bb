"""Masks that store only their own box, and crops of pictures."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from stillthere.core import masks as stored
from stillthere.core.boxes import Box, Size
from stillthere.core.polygons import Polygon, corners_of

Pixels = NDArray[Any]


@dataclass(frozen=True)
class Mask:
    """Some pixels of a picture: `pixels` is a tight boolean array whose corner is at (x, y)."""

    x: int
    y: int
    pixels: Pixels

    @classmethod
    def tight(cls, pixels: Pixels, x: int = 0, y: int = 0) -> Mask | None:
        left, top, width, height = cv2.boundingRect(pixels.astype(np.uint8))
        if not width:
            return None
        return cls(x + left, y + top, pixels[top : top + height, left : left + width].astype(bool))

    @classmethod
    def filling(cls, box: Box) -> Mask:
        shape = max(round(box.height), 1), max(round(box.width), 1)
        return cls(round(box.x1), round(box.y1), np.ones(shape, bool))

    @property
    def box(self) -> Box:
        height, width = self.pixels.shape
        return Box(self.x, self.y, self.x + width, self.y + height)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    def moved(self, dx: float, dy: float) -> Mask:
        return Mask(self.x + round(dx), self.y + round(dy), self.pixels)

    def fitted(self, box: Box) -> Mask:
        """The same shape, stretched over another box."""
        size = max(round(box.width), 1), max(round(box.height), 1)
        if size not in self._stretched:
            pixels = cv2.resize(self._bytes, size, interpolation=cv2.INTER_NEAREST_EXACT).view(bool)
            self._stretched.clear()
            # A thin shape can slip between the samples.
            self._stretched[size] = pixels if pixels.any() else ~pixels
        return Mask(round(box.x1), round(box.y1), self._stretched[size])

    @cached_property
    def _stretched(self) -> dict[tuple[int, int], Pixels]:
        """The last answer of `fitted`, which is asked the same many times a frame."""
        return {}

    @property
    def _bytes(self) -> Pixels:
        return self.pixels.view(np.uint8)

    def _contours(self) -> Sequence[Pixels]:
        return cv2.findContours(self._bytes, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]

    def within(self, window: Box, size: tuple[int, int] | None = None) -> Pixels:
        """The share of each pixel of a crop that the mask covers, from 0 to 1."""
        local = window.moved(-self.x, -self.y)
        return crop(self._bytes * np.uint8(255), local, size, cv2.BORDER_CONSTANT) / np.float32(255)

    def shared_area(self, other: Mask) -> int:
        x1, y1 = max(self.x, other.x), max(self.y, other.y)
        x2, y2 = int(min(self.box.x2, other.box.x2)), int(min(self.box.y2, other.box.y2))
        if x1 >= x2 or y1 >= y2:
            return 0
        mine = self.pixels[y1 - self.y : y2 - self.y, x1 - self.x : x2 - self.x]
        theirs = other.pixels[y1 - other.y : y2 - other.y, x1 - other.x : x2 - other.x]
        return int(np.count_nonzero(mine & theirs))

    def share_within(self, other: Mask) -> float:
        return self.shared_area(other) / max(self.area, 1)

    def iou(self, other: Mask) -> float:
        shared = self.shared_area(other)
        return shared / (self.area + other.area - shared) if shared else 0.0

    def solidity(self) -> float:
        """The share of its convex hull that it fills."""
        hull = cv2.convexHull(np.vstack(self._contours()))
        return min(self.area / max(cv2.contourArea(hull), 1), 1.0)

    def islands(self) -> list[Mask]:
        count, labels = cv2.connectedComponents(self._bytes)
        parts = (Mask.tight(labels == label, self.x, self.y) for label in range(1, count))
        return [part for part in parts if part]

    def joined(self, other: Mask) -> Mask:
        x1, y1 = min(self.x, other.x), min(self.y, other.y)
        x2, y2 = int(max(self.box.x2, other.box.x2)), int(max(self.box.y2, other.box.y2))
        pixels = np.zeros((y2 - y1, x2 - x1), bool)
        for part in (self, other):
            height, width = part.pixels.shape
            pixels[part.y - y1 :, part.x - x1 :][:height, :width] |= part.pixels
        return Mask(x1, y1, pixels)

    def without(self, other: Mask) -> Mask | None:
        return Mask.tight(self.pixels & (other.within(self.box) < 0.5), self.x, self.y)

    def body_nearest(self, place: Mask) -> Mask:
        """The island that best covers the place, with those that make one compact thing with it."""
        islands = self.islands()
        if len(islands) < 2:
            return self
        islands.sort(key=lambda island: (island.shared_area(place), island.area), reverse=True)
        body = islands[0]
        for island in islands[1:]:
            both = body.joined(island)
            if both.solidity() > 0.7 or island.share_within(place) > 0.5:
                body = both
        return body

    def outline(self) -> Polygon:
        """The corners of the largest island, to within a few per cent of its size."""
        lines = self._contours()
        corners: Pixels = np.zeros((0, 1, 2))
        if lines:
            line = max(lines, key=cv2.contourArea)
            if cv2.contourArea(line) < 0.7 * self.area:
                line = cv2.convexHull(np.vstack(lines))
            corners = cv2.approxPolyDP(line, 0.025 * self.area**0.5, True)
        if len(corners) < 3:
            return corners_of(self.box)
        return tuple((self.x + x + 0.5, self.y + y + 0.5) for x, y in corners[:, 0].tolist())

    def reported(self, working: Size, picture: Size) -> stored.Mask:
        """As sightings and rows have it: in the full-size picture, with no pixel lost or added."""
        box = self.box.scaled(picture.width / working.width, picture.height / working.height)
        return stored.Mask.over(box, picture, self.pixels)

    def inmost_point(self) -> tuple[float, float]:
        padded = np.pad(self.pixels, 1).astype(np.uint8)
        *_, (x, y) = cv2.minMaxLoc(cv2.distanceTransform(padded, cv2.DIST_L2, 3))
        return self.x + x - 0.5, self.y + y - 0.5


def size_of(image: Pixels) -> Size:
    return Size(image.shape[1], image.shape[0])


def snapped(box: Box) -> Box:
    """The nearest box of whole pixels, with at least one in it."""
    x, y = round(box.x1), round(box.y1)
    return Box(x, y, x + max(round(box.width), 1), y + max(round(box.height), 1))


def window_around(x: float, y: float, side: float, size: Size) -> Box:
    """A square about a point, pushed into the picture, and cut where the picture is smaller."""
    width, height = min(side, size.width), min(side, size.height)
    left = min(max(x - width / 2, 0), size.width - width)
    top = min(max(y - height / 2, 0), size.height - height)
    return snapped(Box(left, top, left + width, top + height))


def crop(
    image: Pixels,
    window: Box,
    size: tuple[int, int] | None = None,
    border: int = cv2.BORDER_REPLICATE,
) -> Pixels:
    """The window's pixels, resized to `size`. The window may reach past the picture."""
    x1, y1, x2, y2 = map(int, snapped(window))
    height, width = image.shape[:2]
    part = image[max(y1, 0) : max(y2, 0), max(x1, 0) : max(x2, 0)]
    if not part.size:
        part = np.zeros((y2 - y1, x2 - x1, *image.shape[2:]), image.dtype)
    elif margins := _overhang(Box(x1, y1, x2, y2), Size(width, height)):
        part = cv2.copyMakeBorder(part, *margins, border)
    return part if size is None else resized(part, size)


def _overhang(box: Box, size: Size) -> tuple[int, int, int, int] | None:
    top, bottom, left, right = (
        int(max(reach, 0))
        for reach in (-box.y1, box.y2 - size.height, -box.x1, box.x2 - size.width)
    )
    return (top, bottom, left, right) if top or bottom or left or right else None


def shrunk(image: Pixels, factor: float) -> Pixels:
    height, width = image.shape[:2]
    return resized(image, (max(round(width * factor), 1), max(round(height * factor), 1)))


def halved(image: Pixels) -> Pixels:
    return cv2.resize(image, ((image.shape[1] + 1) // 2, (image.shape[0] + 1) // 2))


def resized(image: Pixels, size: tuple[int, int]) -> Pixels:
    """Resize without aliasing. OpenCV's area filter is quick only for whole factors."""
    while image.shape[1] >= 2 * size[0] and image.shape[0] >= 2 * size[1]:
        image = halved(image)
    return cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
