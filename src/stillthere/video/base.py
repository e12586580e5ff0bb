"""What every stored video offers, however it is stored."""

from __future__ import annotations

import queue
import threading
import warnings
from abc import ABC, abstractmethod
from collections.abc import Generator, Sequence
from contextlib import closing
from pathlib import Path
from typing import TypeVar

import numpy as np

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame, Image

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
    pixel_aspect: float = 1.0
    """A pixel's width over its height when it is shown. Images and boxes are in stored pixels."""
    frame_names: Sequence[str] = ()
    """The names of a folder's images, in the order of the frames."""

    def __init__(self, path: Path | None, name: str | None = None) -> None:
        self.path = path
        """None for frames that came from a program."""
        self.name = name or str(path)
        self.damage: list[str] = []
        """The warnings given so far about parts that could not be read."""

    @property
    def files(self) -> Sequence[Path]:
        """Every file that it reads."""
        if self.path is None:
            return []
        return [self.path / name for name in self.frame_names] or [self.path]

    @abstractmethod
    def count(self) -> int:
        """The exact number of frames. It may have to decode the whole video."""

    @abstractmethod
    def fingerprint(self) -> str | None:
        """What a project knows its video by, wherever it has been copied to.

        Uncompressed videos of one length can share it. None for frames that come only once.
        """

    @abstractmethod
    def digest(self) -> str | None:
        """Tells any two videos apart by their content, of which it reads at most 256 MB.

        None for frames that come only once.
        """

    @abstractmethod
    def _read(self, start: int, end: int | None, longest_side: int | None) -> Frames: ...

    def frames(
        self, start: int = 0, end: int | None = None, *, longest_side: int | None = None
    ) -> Frames:
        """The frames from `start` to just before `end`, decoded ahead in a thread of their own."""
        return ahead(self._read(start, end, longest_side))

    def frames_backwards(
        self, last: int, first: int = 0, *, longest_side: int | None = None
    ) -> Frames:
        """The frames from `last` down to `first`, both included, in bounded memory."""
        return ahead(self._read_backwards(last, first, longest_side))

    def frame(self, index: int, *, longest_side: int | None = None) -> Frame:
        """Exactly the frame that `frames()` gives at this index."""
        if index >= 0:
            with closing(self._read(index, index + 1, longest_side)) as frames:
                for frame in frames:
                    return frame
        count = self.count()
        raise InputError(
            f"Frame {index} is {'before the start' if index < 0 else 'past the end'} of "
            f"{self.name}, which has {count} frames.\nChoose a frame from 0 to {count - 1}."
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


def resized(image: Image, size: Size) -> Image:
    """The image itself, if it has that size."""
    if image.shape[1::-1] == size:
        return image
    import cv2  # Reading a file does without it.

    method = cv2.INTER_AREA if size.width < image.shape[1] else cv2.INTER_CUBIC
    return np.asarray(cv2.resize(image, size, interpolation=method))


def check_size(size: Size, name: object) -> None:
    if max(size) > MAX_SIDE or size.width * size.height > MAX_PIXELS:
        raise InputError(
            f"{name} is {size.width}x{size.height}, past the limit of {MAX_SIDE} pixels a side "
            f"and {MAX_PIXELS // 10**6} million in all.\nShrink or crop it first."
        )


def ahead(items: Generator[T, None, None], steps: int = FRAMES_AHEAD) -> Generator[T, None, None]:
    """The same items, made a few steps ahead by another thread."""
    ready: queue.Queue[T | BaseException] = queue.Queue(steps)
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
