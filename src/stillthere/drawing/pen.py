"""Smooth lines, panels and text, at a weight that suits the picture's size."""

from __future__ import annotations

import math
from collections.abc import Iterator
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from stillthere.core.boxes import Box, Size
from stillthere.core.frames import Image
from stillthere.core.masks import Patch
from stillthere.drawing.lettering import BASELINE, coverage
from stillthere.drawing.style import INK, Color

Point = tuple[float, float]
SUBPIXEL_BITS = 4
FARTHEST_PX = 10**6


class Pen:
    """Draws in place. Lengths are in `unit`s, of which a 960x540 picture has one a pixel."""

    def __init__(self, size: Size) -> None:
        self.size = size
        self.unit = max(math.sqrt(size.width * size.height) / 720, 0.6)
        self.text_px = max(round(15 * self.unit), 10)

    def outline(
        self, image: Image, box: Box, color: Color, weight: float, *, dashed: bool = False
    ) -> None:
        x1, y1, x2, y2 = self.near(box)
        corners = [(x1, y1), (x2, y1), (x2, y2), (x1, y2), (x1, y1)]
        dash = min(9 * self.unit, max(min(x2 - x1, y2 - y1) / 3, 4))
        sides = pairwise(corners)
        strokes = [part for side in sides for part in _dashes(*side, dash)] if dashed else [corners]
        self.lines(image, strokes, color, weight)

    def lines(self, image: Image, strokes: list[list[Point]], color: Color, weight: float) -> None:
        """With a dark rim, so that they show on any background."""
        fixed = [_fixed_point(stroke) for stroke in strokes]
        width = max(round(weight * self.unit), 2)  # The rim would swallow a thinner one.
        for ink, thickness in ((INK, width + max(round(1.5 * self.unit), 1)), (color, width)):
            cv2.polylines(image, fixed, False, ink, thickness, cv2.LINE_AA, SUBPIXEL_BITS)

    def thin_outline(self, image: Image, corners: list[Point], color: Color) -> None:
        """With a shadow, for a rim would swallow it."""
        fixed, width = _fixed_point(corners), max(round(self.unit), 1)
        for ink, points in ((INK, fixed + (width << SUBPIXEL_BITS)), (color, fixed)):
            cv2.polylines(image, [points], True, ink, width, cv2.LINE_AA, SUBPIXEL_BITS)

    def panel(
        self, image: Image, box: Box, color: Color, opacity: float, radius: float = 0
    ) -> None:
        x1, y1, x2, y2 = (round(edge) for edge in box.clipped(self.size))
        if x2 <= x1 or y2 <= y1:
            return
        radius = min(radius * self.unit, (x2 - x1) / 2, (y2 - y1) / 2)
        # Each pixel's distance from the rectangle that the corners' centres span.
        dx, dy = (
            np.maximum(np.abs(np.arange(n, dtype=np.float32) + 0.5 - n / 2) - (n / 2 - radius), 0)
            for n in (x2 - x1, y2 - y1)
        )
        cover = np.clip(max(radius, 0.5) + 0.5 - np.sqrt(dx**2 + dy[:, None] ** 2), 0, 1) * opacity
        _paint(image[y1:y2, x1:x2], color, cover)

    def tint(self, image: Image, patch: Patch, color: Color, opacity: float) -> None:
        if patch.pixels.size:
            _paint(image[patch.window], color, patch.pixels.astype(np.float32, "C") * opacity)

    def text_width(self, text: str, px: int | None = None) -> int:
        return int(coverage(text, px or self.text_px).shape[1])

    def text(self, image: Image, text: str, at: Point, color: Color, px: int | None = None) -> None:
        """`at` is the middle of the text's left end."""
        px = px or self.text_px
        left, top = round(at[0]), round(at[1] + 0.36 * px) - round(BASELINE * px)
        cover = coverage(text, px)[max(-top, 0) :, max(-left, 0) :]
        area = image[max(top, 0) :, max(left, 0) :][: cover.shape[0], : cover.shape[1]]
        if area.size:
            _paint(area, color, cover[: area.shape[0], : area.shape[1]])

    def tag_size(self, text: str) -> tuple[float, float]:
        return self.text_width(text) + 0.9 * self.text_px, 1.5 * self.text_px

    def tag(self, image: Image, text: str, place: Box, color: Color) -> None:
        self.panel(image, place, color, 0.92, radius=5)
        self.text(image, text, (place.x1 + 0.45 * self.text_px, place.center_y), INK)

    def near(self, box: Box) -> Box:
        """The box with its far-off edges brought to just outside the picture."""
        margin = 10 * self.unit
        wider = Size(round(self.size.width + 2 * margin), round(self.size.height + 2 * margin))
        return box.moved(margin, margin).clipped(wider).moved(-margin, -margin)


def _paint(area: Image, color: Color, cover: NDArray[np.float32]) -> None:
    paint = cv2.repeat(np.array([[color]], np.uint8), *area.shape[:2])
    area[:] = cv2.blendLinear(paint, area, cover, 1 - cover)


def _fixed_point(points: list[Point]) -> NDArray[np.int32]:
    near = np.clip(points, -FARTHEST_PX, FARTHEST_PX)
    return np.round((near - 0.5) * 2**SUBPIXEL_BITS).astype(np.int32)


def _dashes(start: Point, end: Point, dash: float) -> Iterator[list[Point]]:
    """Dashes that begin and end on the corners, so that they do not crawl as the box changes."""
    gaps = max(round(math.dist(start, end) / (1.7 * dash)), 1)
    for number in range(gaps + 1):
        shares = max((number - 0.22) / gaps, 0), min((number + 0.22) / gaps, 1)
        yield [
            (start[0] + (end[0] - start[0]) * share, start[1] + (end[1] - start[1]) * share)
            for share in shares
        ]
