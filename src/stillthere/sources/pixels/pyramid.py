"""A frame's halvings, made once and shared by all that need a small picture."""

from __future__ import annotations

from stillthere.sources.pixels.masks import Pixels, halved, resized, size_of


class Pyramid:
    def __init__(self, image: Pixels) -> None:
        self.image, self.size = image, size_of(image)
        self._levels = [image]

    def shrunk(self, factor: float) -> Pixels:
        """The same pixels as `masks.shrunk` gives."""
        width, height = (max(round(side * factor), 1) for side in self.size)
        level = 0
        while (
            self._levels[level].shape[1] >= 2 * width and self._levels[level].shape[0] >= 2 * height
        ):
            level += 1
            if level == len(self._levels):
                self._levels.append(halved(self._levels[-1]))
        return resized(self._levels[level], (width, height))
