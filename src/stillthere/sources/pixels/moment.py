"""One frame, with all that the followers need to look at it."""

from __future__ import annotations

import math
from dataclasses import dataclass, field
from functools import cached_property

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.embedding import Embedder
from stillthere.sources.pixels.masks import Pixels, snapped, window_around
from stillthere.sources.pixels.pyramid import Pyramid
from stillthere.sources.pixels.sam.segmenter import Segmenter, View

WINDOW_SPANS = 3.0
SMALLEST_WINDOW_PX = 64
WIDEST_SHARED_VIEW = 2.5
"""In areas of the window that an object would have to itself."""


@dataclass(frozen=True)
class Moment:
    """Inside perception, all places are in pixels of `image`."""

    pyramid: Pyramid
    clock_s: float
    """Time since the first frame. It rises also when the video runs backwards."""
    step_s: float
    camera: CameraMotion
    segmenter: Segmenter
    embedder: Embedder
    thorough: bool
    """Ask the model on every frame."""
    views: list[View] = field(default_factory=list)
    neighbours: list[Box] = field(default_factory=list)
    """Objects that a window is widened to take in, so that one pass of the encoder serves all."""

    def view_of(self, place: Box) -> View:
        return self.view(self.window_for(place), around=place)

    def window_for(self, box: Box) -> Box:
        """The crop to show the model. It moves in steps, so a resting object gets the same mask."""
        side = 2 ** (round(4 * math.log2(max(WINDOW_SPANS * span(box), SMALLEST_WINDOW_PX))) / 4)
        x, y = (round(middle / side * 8) * side / 8 for middle in box.center)
        return window_around(x, y, side, self.size)

    def view(self, window: Box, around: Box) -> View:
        """The window, encoded. One that this frame already has will do if it shows the object."""
        needed = around.grown(1.5).clipped(self.size)
        for view in self.views:
            alike = 0.5 < view.window.area / window.area < WIDEST_SHARED_VIEW
            if view.window == window or (alike and needed.share_within(view.window) > 0.99):
                return view
        widened = window
        for box in sorted(self.neighbours, key=lambda box: math.dist(box.center, around.center)):
            x1, y1, x2, y2 = zip(widened, snapped(box.grown(1.8).clipped(self.size)), strict=True)
            both = Box(min(x1), min(y1), max(x2), max(y2)).clipped(self.size)
            if max(both.width, both.height) ** 2 < WIDEST_SHARED_VIEW * window.area:
                widened = both
        self.views.append(self.segmenter.view(self.image, widened))
        return self.views[-1]

    @cached_property
    def colours(self) -> Pixels:
        """Of the whole picture."""
        small = self.pyramid.shrunk(min(80 / max(self.size), 1))
        return colours.histogram(colours.bins_of(colours.lab(small)))

    @property
    def image(self) -> Pixels:
        return self.pyramid.image

    @property
    def size(self) -> Size:
        return self.pyramid.size

    @property
    def picture(self) -> Box:
        return Box(0, 0, *self.size)


def span(box: Box) -> float:
    """One length for an object's size, which gives long, thin things their due."""
    return (math.sqrt(box.area) + max(box.width, box.height)) / 2


def blend(elapsed_s: float, time_constant_s: float) -> float:
    """The weight of a new value in a running mean."""
    return 1 - math.exp(-elapsed_s / time_constant_s)


def edges_touched(box: Box, window: Box) -> tuple[bool, bool, bool, bool]:
    """Whether the box reaches the window's left, top, right and bottom."""
    slack = max(0.006 * max(window.width, window.height), 1)
    return (
        box.x1 <= window.x1 + slack,
        box.y1 <= window.y1 + slack,
        box.x2 >= window.x2 - slack,
        box.y2 >= window.y2 - slack,
    )
