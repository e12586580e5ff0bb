"""One pass of the backbone over a picture, and the features of its cells and of any box in it."""

from __future__ import annotations

from functools import cached_property

import cv2
import numpy as np

from stillthere.core.box_arrays import around, centres, sides
from stillthere.core.boxes import Size
from stillthere.core.frames import Image
from stillthere.detection.backbones import CHANNELS, Backbone, Map
from stillthere.detection.equations import Floats, Ints

CELL_PX = 8
CONTEXT = 1.4
"""A box is described together with a margin, so that an edge that is off shows."""
GRIDS = ((4, 1.2), (3, 1.0), (1, 1.0))
"""For each map: the points a side at which a box is read, and how far it is grown first."""
COLOUR_GRID, EDGE_STRIPS, EDGE_BINS = 8, 6, 24
PLACE_STEPS = 16
PLACE_WIDTH = 6 * PLACE_STEPS
"""A box's row ends with this many numbers of its place and size."""

CELL_WIDTH = sum(CHANNELS) + 3
REGION_WIDTH = (
    sum(channels * points**2 for channels, (points, _) in zip(CHANNELS, GRIDS, strict=True))
    + 3 * COLOUR_GRID**2
    + 2 * EDGE_STRIPS * EDGE_BINS
    + PLACE_WIDTH
)


class Features:
    """All in pixels of the picture that it was given."""

    def __init__(self, backbone: Backbone, image: Image) -> None:
        self.size = Size(image.shape[1], image.shape[0])
        self.image = image
        self._maps = backbone(image)
        self._xs, self._ys = (np.arange(0.5, length, CELL_PX) for length in self.size)
        self.cell_centres = np.stack(np.meshgrid(self._xs, self._ys), axis=2).reshape(-1, 2)

    def cells(self) -> Floats:
        """A row for each of `cell_centres`."""
        colours = cv2.blur(self.image, (5, 5))[::CELL_PX, ::CELL_PX].astype(np.float32)
        parts = [*(_on_grid(each, self._xs, self._ys) for each in self._maps), colours]
        return np.concatenate(parts, axis=2).reshape(-1, CELL_WIDTH)

    def regions(self, boxes: Floats) -> Floats:
        """A row for each box: the maps, colours and edges around it, and its place and size."""
        parts = []
        for each, (points, growth) in zip(self._maps, GRIDS, strict=True):
            shares = (np.arange(points) + 0.5) / points
            parts.append(_at_points(each, *_lines(boxes, growth, shares, shares)))
        colours, across, down = self._sums
        parts += [
            _means(colours, boxes, COLOUR_GRID, COLOUR_GRID),
            np.sqrt(_means(across, boxes, EDGE_BINS, EDGE_STRIPS).clip(0)),
            np.sqrt(_means(down, boxes, EDGE_STRIPS, EDGE_BINS).clip(0)),
            self._places(boxes),
        ]
        flat = [part.reshape(len(boxes), np.prod(part.shape[1:])) for part in parts]
        return np.concatenate(flat, axis=1, dtype=np.float32)

    @cached_property
    def _sums(self) -> list[Map]:
        """Summed-area tables of the colours and the edges. The maps blur where an edge lies."""

        def edges(dx: int, dy: int) -> np.ndarray:
            slopes = cv2.convertScaleAbs(cv2.Sobel(self.image, cv2.CV_16S, dx, dy, ksize=1))
            return cv2.transform(slopes, np.ones((1, 3)))

        layers = self.image, edges(1, 0), edges(0, 1)
        return [Map(np.atleast_3d(cv2.integral(each, sdepth=cv2.CV_64F)), 1, 0) for each in layers]

    def _places(self, boxes: Floats) -> Floats:
        """With a fixed camera, these tell a small thing that is near from a large one far off."""
        width, height = np.log2(sides(boxes)).T
        x, y = (centres(boxes) / self.size).T
        shape = (width - height) / 2 + 0.5
        shares = x, y, boxes[:, 3] / self.size.height, (width - 3) / 4.5, (height - 3) / 4.5, shape
        steps = np.stack(shares, axis=1)[..., None] * PLACE_STEPS - np.arange(PLACE_STEPS)
        return np.tanh(steps / 2)


def _lines(boxes: Floats, growth: float, across: Floats, down: Floats) -> tuple[Floats, Floats]:
    """Each box's x at the shares `across` it, and its y at the shares `down` it."""
    x1, y1, x2, y2 = around(centres(boxes), sides(boxes) * growth).T[..., None]
    return x1 + (x2 - x1) * across, y1 + (y2 - y1) * down


def _neighbours(features: Map, places: Floats, axis: int) -> tuple[Ints, Ints, Floats]:
    """The cells before and after each place, and the weight of the second."""
    last = features.values.shape[axis] - 1
    exact = ((places - features.first) / features.stride).clip(0, last)
    before = exact.astype(np.int64)
    return before, np.minimum(before + 1, last), (exact - before).astype(features.values.dtype)


def _on_grid(features: Map, xs: Floats, ys: Floats) -> Floats:
    values = features.values
    for axis, places in enumerate((ys, xs)):
        before, after, weight = _neighbours(features, places, axis)
        near = values.take(before, axis)
        if weight.any():
            near += (values.take(after, axis) - near) * weight.reshape(-1, *[1] * (2 - axis))
        values = near
    return values


def _at_points(features: Map, xs: Floats, ys: Floats) -> Floats:
    """Bilinear, as boxes x ys x xs x channels."""
    top, bottom, down = _neighbours(features, ys[:, :, None], 0)
    left, right, across = _neighbours(features, xs[:, None], 1)
    _, columns, channels = features.values.shape
    flat = features.values.reshape(-1, channels)

    def along(row: Ints) -> Floats:
        near = flat.take(row * columns + left, axis=0)
        return near + (flat.take(row * columns + right, axis=0) - near) * across[..., None]

    upper = along(top)
    return upper + (along(bottom) - upper) * down[..., None]


def _means(sums: Map, boxes: Floats, columns: int, rows: int) -> Floats:
    """The exact mean in each bin of each box. Beyond the picture all is 0."""
    xs, ys = _lines(boxes, CONTEXT, np.linspace(0, 1, columns + 1), np.linspace(0, 1, rows + 1))
    totals = np.diff(np.diff(_at_points(sums, xs, ys), axis=1), axis=2)
    bin_areas = sides(boxes).prod(axis=1) * CONTEXT**2 / (columns * rows)
    return totals / bin_areas[:, None, None, None]
