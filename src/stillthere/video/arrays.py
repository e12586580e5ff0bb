"""Pictures that a program holds or makes, read as a video."""

from __future__ import annotations

import math
import statistics
import tempfile
import threading
import weakref
from abc import abstractmethod
from array import array
from collections.abc import Iterable, Sequence
from itertools import count, pairwise
from typing import Any

import numpy as np
import PIL.Image

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame, Image
from stillthere.video.base import Frames, Video, check_size, resized, shrunk_size
from stillthere.video.digests import digest_of_parts

DEFAULT_FPS = 30.0
IMAGE_FORM = "Give an array of height x width x 3 and type uint8."
_END = object()


def as_rgb(image: Any, bgr: bool = False) -> Image:
    """A grey, RGB or RGBA picture as RGB.

    Always a copy: the caller may draw on the array, or decode the next frame into it.
    """
    if isinstance(image, PIL.Image.Image) and image.mode not in ("F", "I", "I;16", "I;16B"):
        return np.array(image.convert("RGB"))
    try:
        pixels = np.asarray(image)
    except (TypeError, ValueError, RuntimeError) as error:
        raise InputError(f"The frame is not an array of pixels.\n{IMAGE_FORM}") from error
    shape = pixels.shape
    if pixels.ndim == 2:
        pixels = pixels[..., None]
    is_picture = pixels.ndim == 3 and pixels.shape[2] in (1, 3, 4) and pixels.size
    if pixels.dtype != np.uint8 or not is_picture:
        raise InputError(f"The frame has shape {shape} and type {pixels.dtype}.\n{IMAGE_FORM}")
    if pixels.shape[2] == 1:
        return pixels.repeat(3, axis=2)
    return np.array(pixels[..., 2::-1] if bgr else pixels[..., :3], order="C")


class _Images(Video):
    """Frames are numbered from 0 in the order given, whatever numbers `Frame`s carry."""

    def __init__(self, name: str, first: Any, fps: float | None) -> None:
        super().__init__(None, name)
        if first is _END:
            raise InputError("There are no frames in the video.\nGive at least one image.")
        self._has_times = isinstance(first, Frame) and fps is None
        self._times = array("d")
        self._shape = _pixels(first).shape
        self.size = Size(*first.size if isinstance(first, Frame) else self._shape[1::-1])
        self.fps = fps or DEFAULT_FPS
        check_size(self.size, "The first frame")

    @abstractmethod
    def _image(self, index: int) -> Image | None:
        """A copy of its own, or None past the end."""

    def frames(
        self, start: int = 0, end: int | None = None, *, longest_side: int | None = None
    ) -> Frames:
        # Not ahead in a thread: a generator may drive a simulator or a device that allows none.
        return self._read(start, end, longest_side)

    def _read(self, start: int, end: int | None, longest_side: int | None) -> Frames:
        size = shrunk_size(self.size, longest_side)
        for index in count(start) if end is None else range(start, end):
            if (image := self._image(index)) is None:
                return
            time = self._times[index] if self._has_times else index / self.fps
            yield Frame(index, time, resized(image, size), self.size)

    def _checked(self, item: Any, index: int) -> Image:
        image = _pixels(item)
        if image.shape != self._shape:
            raise InputError(
                f"Frame {index} is {image.shape[1]}x{image.shape[0]}, but the first is "
                f"{self._shape[1]}x{self._shape[0]}.\nGive frames of one size."
            )
        return image

    def _note_time(self, item: Any) -> None:
        time = item.time if isinstance(item, Frame) else math.nan
        if not math.isfinite(time) or (self._times and time <= self._times[-1]):
            raise InputError(
                f"Frame {len(self._times)} has no time, or none later than the frame before.\n"
                "Give every frame a rising time in seconds, or give fps."
            )
        self._times.append(time)

    def _measure_fps(self) -> None:
        if len(self._times) > 1:
            self.fps = 1 / statistics.median(b - a for a, b in pairwise(self._times))


class ImageList(_Images):
    """An array of frames, or a list of images or `Frame`s. It is read in place."""

    def __init__(self, items: Sequence[Any], fps: float | None) -> None:
        shape = tuple(getattr(items, "shape", ()))
        # Height x width x 3 would also pass for grey frames that are 3 pixels wide.
        if shape and not (len(shape) == 4 or (len(shape) == 3 and shape[2] > 4)):
            raise InputError(
                f"An array of shape {shape} is not a video.\n"
                "Give frames x height x width x 3, or frames x height x width for grey."
            )
        name = "the array" if shape else "the list of frames"
        super().__init__(name, items[0] if len(items) else _END, fps)
        self._items = items
        self.frame_count_hint = len(items)
        if isinstance(items, list | tuple):
            for index, item in enumerate(items):
                if getattr(item, "shape", None) != self._shape or item.dtype != np.uint8:
                    self._checked(item, index)  # Now, and not after an hour of tracking.
        if self._has_times:
            for item in items:
                self._note_time(item)
            self._measure_fps()

    def count(self) -> int:
        return len(self._items)

    def fingerprint(self) -> str:
        return self.digest()

    def digest(self) -> str:
        length = self.count()
        return digest_of_parts(
            (length, self.size, self._times),
            length,
            length * math.prod(self._shape),
            lambda index: _pixels(self._items[index]).tobytes(),
        )

    def _image(self, index: int) -> Image | None:
        return self._checked(self._items[index], index) if index < self.count() else None


class ImageIterator(_Images):
    """Images or `Frame`s that come once. Each is asked for when needed, and kept on disk."""

    def __init__(self, items: Iterable[Any], fps: float | None) -> None:
        self._items = iter(items)
        first = next(self._items, _END)
        super().__init__("the frames", first, fps)
        self.frame_count_hint = None
        self._kept = 0
        self._failure: BaseException | None = None
        self._lock = threading.Lock()
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._keep(first)
        if self._has_times:
            self._image(1)
            self._measure_fps()

    def count(self) -> int:
        while self._image(self._kept) is not None:
            pass
        return self._kept

    def fingerprint(self) -> None:
        return None

    def digest(self) -> None:
        return None

    def _image(self, index: int) -> Image | None:
        with self._lock:
            if index < self._kept:
                image = np.empty(self._shape, np.uint8)
                self._file.seek(index * image.nbytes)
                self._file.readinto(image.data)
                return image
            # A generator that has failed looks as if it had ended, and a refused frame is gone.
            if self._failure:
                raise self._failure
            try:
                for item in self._items:
                    image = self._keep(item)
                    if index < self._kept:
                        return image
            except Exception as error:
                self._failure = error
                raise
            self.frame_count_hint = self._kept
            return None

    def _keep(self, item: Any) -> Image:
        image = self._checked(item, self._kept)
        if self._has_times:
            self._note_time(item)
        try:
            self._file.seek(self._kept * image.nbytes)
            self._file.write(image.data)
        except OSError as error:
            raise InputError(
                f"Frame {self._kept} cannot be kept in {tempfile.gettempdir()}: "
                f"{error.strerror}.\nSet TMPDIR to a folder with more room, or use a Tracker, "
                "which keeps no frames."
            ) from error
        self._kept += 1
        return image


def _pixels(item: Any) -> Image:
    return as_rgb(item.image if isinstance(item, Frame) else item)
