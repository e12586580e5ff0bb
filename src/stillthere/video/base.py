"""What every stored video offers, however it is stored."""

from __future__ import annotations

import queue
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Generator
from contextlib import closing
from pathlib import Path
from typing import TypeVar

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame

IMAGE_SUFFIXES = {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
MAX_SIDE = 16_384
MAX_PIXELS = 8192 * 8192
BACKWARDS_BUFFER_BYTES = 32 * 2**20
FRAMES_AHEAD = 4

Frames = Generator[Frame, None, None]
T = TypeVar("T")


class VideoWarning(UserWarning):
    """Part of a video could not be read."""


class Video(ABC):
    """Upright RGB frames, counted from 0. It holds no file open between reads.

    `longest_side` shrinks each `Frame.image`; `Frame.size` stays the full size.
    """

    size: Size
    fps: float
    """The usual rate. Each frame has its own true time."""
    frame_count_hint: int | None
    """For progress bars only: headers can be absent or wrong. `count()` is exact."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.damage: list[str] = []
        """The warnings given so far about parts that could not be read."""

    @abstractmethod
    def count(self) -> int:
        """The exact number of frames. It may have to decode the whole video."""

    @abstractmethod
    def fingerprint(self) -> str:
        """A quick digest that tells this video from another, wherever it has been copied to."""

    @abstractmethod
    def _read(self, start: int, end: int | None, longest_side: int | None) -> Frames: ...

    def frames(
        self, start: int = 0, end: int | None = None, *, longest_side: int | None = None
    ) -> Frames:
        """The frames from `start` to just before `end`, decoded ahead in a thread of their own."""
        return _ahead(self._read(start, end, longest_side))

    def frames_backwards(
        self, last: int, first: int = 0, *, longest_side: int | None = None
    ) -> Frames:
        """The frames from `last` down to `first`, both included, in bounded memory."""
        return _ahead(self._read_backwards(last, first, longest_side))

    def frame(self, index: int, *, longest_side: int | None = None) -> Frame:
        """Exactly the frame that `frames()` gives at this index."""
        if index >= 0:
            with closing(self._read(index, index + 1, longest_side)) as frames:
                for frame in frames:
                    return frame
        count = self.count()
        raise InputError(
            f"Frame {index} is {'before the start' if index < 0 else 'past the end'} of "
            f"{self.path}, which has {count} frames.\nChoose a frame from 0 to {count - 1}."
        )

    def _read_backwards(self, last: int, first: int, longest_side: int | None) -> Frames:
        width, height = shrunk_size(self.size, longest_side)
        stretch = max(BACKWARDS_BUFFER_BYTES // (3 * width * height), 8)
        for end in range(last + 1, first, -stretch):
            frames = list(self._read(max(end - stretch, first), end, longest_side))
            while frames:
                yield frames.pop()

    def _warn(self, message: str) -> None:
        if message not in self.damage:
            self.damage.append(message)
            warnings.warn(message, VideoWarning, stacklevel=2)


def shrunk_size(size: Size, longest_side: int | None) -> Size:
    """The size with the same shape and at most this longest side."""
    if longest_side is None or max(size) <= longest_side:
        return size
    factor = longest_side / max(size)
    return Size(max(round(size.width * factor), 1), max(round(size.height * factor), 1))


def check_size(size: Size, name: object) -> None:
    if max(size) > MAX_SIDE or size.width * size.height > MAX_PIXELS:
        raise InputError(
            f"{name} is {size.width}x{size.height}, past the limit of {MAX_SIDE} pixels a side "
            f"and {MAX_PIXELS // 10**6} million in all.\nShrink or crop it first."
        )


def _ahead(items: Generator[T, None, None]) -> Generator[T, None, None]:
    """The same items, made a few steps ahead by another thread."""
    ready: queue.Queue[T | BaseException] = queue.Queue(FRAMES_AHEAD)
    unwanted = threading.Event()

    def produce() -> None:
        last: BaseException = StopIteration()
        try:
            with closing(items):
                for item in items:
                    ready.put(item)
                    if unwanted.is_set():
                        break
        except BaseException as error:
            last = error
        ready.put(last)

    thread = threading.Thread(target=produce, name="decoder", daemon=True)
    thread.start()
    try:
        while not isinstance(item := ready.get(), BaseException):
            yield item
        if not isinstance(item, StopIteration):
            raise item
    finally:
        unwanted.set()
        # An emptied queue has room for the two things that the thread may still put in it.
        while not ready.empty():
            ready.get_nowait()
        thread.join(timeout=5)
