"""An object's pixels, run-length coded, at the resolution that they were found in."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from math import ceil
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillthere.core.boxes import Box, Size
from stillthere.core.contours import contours, simplified
from stillthere.core.polygons import Polygon
from stillthere.core.run_lengths import counts_of, decode, encode

Flags = NDArray[np.bool_]
PLACE_DIGITS = 2


class Patch(NamedTuple):
    """Part of a picture, whose top left pixel is at (x, y)."""

    x: int
    y: int
    pixels: Flags

    @property
    def window(self) -> tuple[slice, slice]:
        """`image[patch.window]` is the part that it covers."""
        height, width = self.pixels.shape
        return slice(self.y, self.y + height), slice(self.x, self.x + width)


@dataclass(frozen=True, slots=True)
class Mask:
    """Some of a picture's pixels: a small grid of flags, stretched over a box."""

    box: Box
    """In the picture's pixels. It may reach past the picture."""
    picture: Size
    grid: Size
    runs: str = field(repr=False)
    """The grid, in COCO's compressed run-length code."""

    @classmethod
    def from_array(cls, pixels: ArrayLike) -> Mask | None:
        """From flags for a whole picture. None if none is set."""
        flags = np.asarray(pixels, bool)
        patch = _tight(Patch(0, 0, flags))
        if not patch.pixels.size:
            return None
        rows, columns = patch.window
        box = Box(columns.start, rows.start, columns.stop, rows.stop)
        return cls.over(box, Size(*flags.shape[::-1]), patch.pixels)

    @classmethod
    def over(cls, box: Box, picture: Size, grid: Flags) -> Mask:
        return cls(_rounded(box), picture, Size(*grid.shape[::-1]), encode(counts_of(grid.T)))

    def carried(self, start: Box, end: Box) -> Mask:
        """Moved and scaled in the way that takes one box to the other."""
        factors = (end.width / (start.width or 1), end.height / (start.height or 1))
        box = self.box.moved(-start.x1, -start.y1).scaled(*factors).moved(end.x1, end.y1)
        return replace(self, box=_rounded(box))

    @property
    def area(self) -> int:
        """How many of the picture's pixels it has."""
        return int(np.count_nonzero(self.patch().pixels))

    def patch(self, size: Size | None = None) -> Patch:
        """The smallest part of the picture that holds it, or of a copy resized to `size`."""
        size = size or self.picture
        box = self.box.scaled(size.width / self.picture.width, size.height / self.picture.height)
        counts = decode(self.runs)
        flags = np.repeat(np.arange(len(counts)) % 2 == 1, counts).reshape(self.grid).T
        padded = np.pad(flags, 1).astype(np.float32)
        y, padded = _resampled(padded, box.y1, box.y2, size.height)
        x, padded = _resampled(padded.T, box.x1, box.x2, size.width)
        return _tight(Patch(x, y, padded.T >= 0.5))

    def to_array(self) -> Flags:
        """Flags for the whole picture, as height x width."""
        patch, flags = self.patch(), np.zeros(self.picture[::-1], bool)
        flags[patch.window] = patch.pixels
        return flags

    def polygons(self, tolerance_px: float = 0.8) -> list[Polygon]:
        """The outline of each island, largest first, with its holes filled.

        With no tolerance, they run along the edges of its pixels.
        """
        x, y, pixels = self.patch()
        lines = (simplified(line, tolerance_px) + np.array([x, y]) for line in contours(pixels))
        return [tuple(map(tuple, line.tolist())) for line in lines]

    def to_rle(self) -> dict[str, Any]:
        """As COCO's `segmentation` has it, and `pycocotools.mask.decode` takes it."""
        (width, height), (x, y, pixels) = self.picture, self.patch()
        columns = np.zeros((pixels.shape[1], height), bool)
        columns[:, y : y + len(pixels)] = pixels.T
        counts = counts_of(columns)
        counts[0] += x * height
        rest = width * height - sum(counts)
        if len(counts) % 2:
            counts[-1] += rest
        elif rest:
            counts.append(rest)
        return {"size": [int(height), int(width)], "counts": encode(counts)}


class HasMasks(Protocol):
    """A row's two masks. Those of a saved result are not read until they are asked for."""

    @property
    def visible(self) -> Mask | None: ...
    @property
    def whole(self) -> Mask | None: ...


class Masks(NamedTuple):
    visible: Mask | None = None
    whole: Mask | None = None


NO_MASKS = Masks()


def _rounded(box: Box) -> Box:
    return Box(*(round(float(edge), PLACE_DIGITS) for edge in box))


def _resampled(
    padded: NDArray[np.float32], low: float, high: float, limit: int
) -> tuple[int, NDArray[np.float32]]:
    """The rows, within their blank rim, stretched from `low` to `high`, and the first's place."""
    first, stop = (min(max(ceil(edge - 0.5), 0), limit) for edge in (low, high))
    places = (np.arange(first, stop) + 0.5 - low) * (len(padded) - 2) / (high - low or 1) + 0.5
    before = places.astype(int)
    shares = (places - before).astype(np.float32)[:, None]
    return first, padded[before] * (1 - shares) + padded[before + 1] * shares


def _tight(patch: Patch) -> Patch:
    rows, columns = (np.flatnonzero(patch.pixels.any(axis)).tolist() for axis in (1, 0))
    if not rows:
        return Patch(0, 0, np.zeros((0, 0), bool))
    pixels = patch.pixels[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
    return Patch(patch.x + columns[0], patch.y + rows[0], pixels)
