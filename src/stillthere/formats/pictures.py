"""The images that a file lists, packed so that a long video's take little memory."""

from __future__ import annotations

from array import array
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from stillthere.core.boxes import Size
from stillthere.formats.box_table import Picture


class ImageList(Sequence[str]):
    """Their names, in the file's order."""

    def __init__(self) -> None:
        self._letters, self._ends = bytearray(), array("q", [0])
        self._shared: dict[Size, Size] = {}
        self.sizes: list[Size | None] = []

    def add(self, name: str, size: Size) -> None:
        """A side of 0 means that the size is not given."""
        self._letters += name.encode("utf-8", "surrogatepass")
        self._ends.append(len(self._letters))
        self.sizes.append(self._shared.setdefault(size, size) if min(size) > 0 else None)

    def __len__(self) -> int:
        return len(self.sizes)

    def __getitem__(self, index: Any) -> Any:
        place = range(len(self))[index]
        if isinstance(place, range):
            return [self[each] for each in place]
        letters = self._letters[self._ends[place] : self._ends[place + 1]]
        return letters.decode("utf-8", "surrogatepass")


class Pictures(Mapping[int, Picture]):
    """By frame and in order. Images whose frame is None are left out."""

    def __init__(self, images: ImageList, frames: Sequence[int | None]) -> None:
        numbers = np.array(frames, float)
        self._images = images
        self._places = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
        self._frames = numbers[self._places]

    @property
    def size(self) -> Size | None:
        """That of them all, if they have the same."""
        sizes = {self._images.sizes[place] for place in self._places}
        return sizes.pop() if len(sizes) == 1 else None

    def __len__(self) -> int:
        return len(self._places)

    def __iter__(self) -> Iterator[int]:
        return map(int, self._frames)

    def __getitem__(self, frame: int) -> Picture:
        index = self._frames.searchsorted(frame)
        if index == len(self) or self._frames[index] != frame:
            raise KeyError(frame)
        place = self._places[index]
        return Picture(self._images[place], self._images.sizes[place])
