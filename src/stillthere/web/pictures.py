"""Frames for the page, as JPEG.

The browser never decodes the video. It is sent the very pictures that tracking sees, by number,
so rotation, uneven timing and codecs that it lacks cannot put a box on the wrong frame.
"""

from __future__ import annotations

import io
import threading
from collections import OrderedDict
from contextlib import suppress
from typing import NamedTuple

from PIL import Image

from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.video import Video, open_video
from stillthere.video.base import Frames

LONGEST_SIDE = 1600
JPEG_QUALITY = 88
CACHE_BYTES = 96 * 2**20
NEARBY_FRAMES = 16
"""Reading on for this many frames is taken to be cheaper than a seek."""


class Picture(NamedTuple):
    jpeg: bytes
    time: float


class Pictures:
    def __init__(self, video: Video) -> None:
        self._video = video
        self._cache: OrderedDict[int, Picture] = OrderedDict()
        self._bytes = 0
        self._reader: Frames | None = None
        self._next = 0
        self._lock = threading.Lock()
        self._fingerprint, self._stamp = video.fingerprint(), self._stamp_now()

    def problem(self) -> str | None:
        """Why the file that was opened cannot be read any more, if so."""
        path, stamp = self._video.path, self._stamp_now()
        if path and stamp and stamp != self._stamp:
            with suppress(InputError):
                if open_video(path, self._video.fps).fingerprint() == self._fingerprint:
                    self._stamp = stamp
        if stamp == self._stamp:
            return None
        cause = "has been changed or replaced" if stamp else "has been moved or deleted"
        return (
            f"{path} {cause} since it was opened.\n"
            "Put it back, or run stillthere open on it where it is now, with --project FILE."
        )

    def check(self) -> None:
        if problem := self.problem():
            raise InputError(problem)

    def get(self, index: int) -> Picture:
        self.check()
        with self._lock:
            if index not in self._cache:
                self._read_up_to(index)
            self._cache.move_to_end(index)
            return self._cache[index]

    def close(self) -> None:
        with self._lock:
            self._stop_reading()

    def _stamp_now(self) -> tuple[int, int] | None:
        with suppress(OSError):
            if self._video.path:
                facts = self._video.path.stat()
                return facts.st_size, facts.st_mtime_ns
        return None

    def _read_up_to(self, index: int) -> None:
        reader = self._reader
        if reader is None or not 0 <= index - self._next <= NEARBY_FRAMES:
            self._stop_reading()
            # Someone who steps backwards will want the frames before this one next.
            start = index - NEARBY_FRAMES if index + 1 in self._cache else index
            reader = self._video.frames(max(start, 0), longest_side=LONGEST_SIDE)
        self._reader = None  # One that has failed or ended is of no more use.
        for frame in reader if index >= 0 else ():
            self._keep(frame)
            if frame.index == index:
                self._reader, self._next = reader, index + 1
                return
        self._keep(self._video.frame(index, longest_side=LONGEST_SIDE))  # Says what is wrong.

    def _stop_reading(self) -> None:
        if self._reader is not None:
            self._reader.close()
        self._reader = None

    def _keep(self, frame: Frame) -> None:
        if frame.index in self._cache:
            return
        buffer = io.BytesIO()
        Image.fromarray(frame.image).save(buffer, "JPEG", quality=JPEG_QUALITY)
        self._cache[frame.index] = Picture(buffer.getvalue(), frame.time)
        self._bytes += buffer.tell()
        while self._bytes > CACHE_BYTES and len(self._cache) > 1:
            self._bytes -= len(self._cache.popitem(last=False)[1].jpeg)
