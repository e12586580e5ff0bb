"""Live pictures from a camera, a stream's URL or a pipe."""

from __future__ import annotations

import math
import os
import re
import threading
import time
import warnings
from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from stillthere.core.addresses import is_address, shown
from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.core.outputs import AnyPath
from stillthere.video.arrivals import Arrivals, has_no_times
from stillthere.video.base import VideoWarning, check_size
from stillthere.video.decoding import (
    Clock,
    Converter,
    Decoder,
    Orientation,
    deep_pixels,
    is_deep,
    pick_stream,
    pixel_aspect,
    usual_fps,
)
from stillthere.video.depth import Depth
from stillthere.video.opening import check_fps
from stillthere.video.pacing import Arrival, Waiting

MAX_LAG_S = 0.3
FEWEST_BITS = 12
"""Of 16-bit pictures. Only the first can be sampled, and it may be dark."""
SILENCE_LIMIT_S = 15.0
URL = re.compile(r"(https?|rtsps?|rtmps?|rtp|tcp|udp)://", re.IGNORECASE)
CAMERA = re.compile(r"(?:camera:|/dev/video)([0-9]{1,3})")
STREAMABLE = "Send a format that can be read as it comes, such as MPEG-TS or Matroska."

Timed = tuple[float, av.VideoFrame]


class Skipped(NamedTuple):
    """A frame that was dropped to keep up."""

    number: int
    time: float


def is_stream(source: object) -> bool:
    """Whether it names a URL, a camera or a pipe."""
    if not isinstance(source, str | os.PathLike):
        return False
    text = os.fspath(source)
    if text == "-" or is_address(text) or CAMERA.fullmatch(text):
        return True
    return os.path.exists(text) and Path(text).is_fifo()  # noqa: PTH110 (a name may be too long)


class Stream:
    """Pictures that come at their own pace and can be read once. Times count from the first.

    Opening waits for the first picture.
    """

    def __init__(self, source: AnyPath, fps: float | None = None) -> None:
        check_fps(fps)
        self.name = "standard input" if os.fspath(source) == "-" else shown(source)
        self.failure: str | None = None
        """Why it stopped, if that was not its own end."""
        camera = CAMERA.fullmatch(os.fspath(source))
        self.can_skip = bool(camera) or is_address(source)
        """Whether frames are dropped to keep up. A pipe waits, so none of its frames are."""
        self._pictures = self._capture(int(camera[1])) if camera else self._decode(source)
        self._forced_fps = fps
        self.pixel_aspect = 1.0
        first = next(self._pictures, None)
        if first is None:
            raise InputError(f"{self.name} ended before its first picture.\n{STREAMABLE}")
        self._first: Timed = first
        self._orientation = Orientation.of(first[1])
        self.size = self._orientation.turned(Size(first[1].width, first[1].height))
        self.fps: float = fps or self.fps
        check_size(self.size, self.name)
        self._depth = None
        if is_deep(first[1]):
            self._depth = Depth([deep_pixels(first[1])], self.name, FEWEST_BITS)

    def frames(
        self, start: int = 0, end: int | None = None, *, longest_side: int | None = None
    ) -> Iterator[Frame | Skipped]:
        """Every frame in order: its picture, or `Skipped` where the caller had fallen behind."""
        converter = Converter(self.size, self._orientation, longest_side, self._depth)
        waiting = Waiting(MAX_LAG_S if self.can_skip else math.inf)
        threading.Thread(
            target=waiting.fill, args=(self._numbered(start, end),), name="stream", daemon=True
        ).start()
        with closing(waiting):
            for index, seconds, picture in waiting:
                if picture is None:
                    yield Skipped(index, seconds)
                else:
                    yield Frame(index, seconds, converter.image(picture), self.size)

    def close(self) -> None:
        """For a stream whose frames will not be read."""
        self._pictures.close()

    def _numbered(self, start: int, end: int | None) -> Generator[Arrival, None, None]:
        with closing(self._pictures):
            for index, (seconds, picture) in enumerate(chain([self._first], self._pictures)):
                seconds = index / self._forced_fps if self._forced_fps else seconds - self._first[0]
                if index >= start:
                    yield index, seconds, picture
                if index + 1 == end:
                    return

    def _decode(self, source: AnyPath) -> Generator[Timed, None, None]:
        text = os.fspath(source)
        is_url = is_address(text)
        if is_url:
            text = re.sub(r"^(\w+):/+", lambda start: f"{start[1].lower()}://", text)
            if not URL.match(text):
                raise InputError(
                    f"{self.name} is not a kind of stream that can be read.\n"
                    "Give an http, rtsp, rtmp, rtp, tcp or udp address, or a file's path."
                )
        if text == "-" and os.isatty(0):
            raise InputError("Standard input is the terminal.\nPipe a video in, or name a file.")
        # FFmpeg would otherwise study five seconds of the stream before giving its first frame.
        options = {"analyzeduration": "500000", "fpsprobesize": "3"}
        if not is_url:
            options["protocol_whitelist"] = "file,pipe"
        try:
            container = av.open(
                text if is_url else "pipe:0" if text == "-" else f"file:{text}",
                container_options=options,
                timeout=SILENCE_LIMIT_S if is_url else None,
                metadata_errors="ignore",
            )
        except av.FFmpegError as error:
            container, reason = None, error.strerror
        # Raised out here, because FFmpeg's error holds the whole URL and would be its context.
        if container is None:
            mend = "Check the address, and that the stream is running." if is_url else STREAMABLE
            raise InputError(f"{self.name} cannot be read: {reason}.\n{mend}")
        yield from self._timed(container, is_url and text.startswith("http"))

    def _timed(self, container: InputContainer, is_http: bool) -> Generator[Timed, None, None]:
        with ExitStack() as opened:
            opened.enter_context(container)
            stream = pick_stream(container, self.name)
            if is_http and (container.size or 0) > 0:  # A file on a server waits, as a pipe does.
                self.can_skip = False
            if has_no_times(container) and self.can_skip:
                opened.pop_all()
                with closing(Arrivals(container, stream)) as arrivals:
                    self.fps = arrivals.fps
                    yield from arrivals
                    self.failure = arrivals.failure
                return
            self.fps = usual_fps(stream)
            if has_no_times(container) and not self._forced_fps:
                warnings.warn(
                    f"{self.name} has no frame rate of its own, so {self.fps:g} is assumed. "
                    "--fps gives the true one.",
                    VideoWarning,
                    stacklevel=2,
                )
            decoder, clock = Decoder(container, stream), Clock(container, stream)
            for number, picture in enumerate(decoder):
                if number == 0:
                    self.pixel_aspect = pixel_aspect(stream, Orientation.of(picture))
                yield clock.time(decoder.timestamp(picture)), picture
            self.failure = decoder.failure

    def _capture(self, number: int) -> Generator[Timed, None, None]:
        import cv2  # PyAV's wheels cannot open cameras on every system.

        camera = cv2.VideoCapture(number)
        try:
            if not camera.isOpened():
                raise InputError(
                    f"Camera {number} cannot be opened.\n"
                    "Check that it is plugged in, is not in use, and that you may use it."
                )
            self.fps = max(camera.get(cv2.CAP_PROP_FPS), 0) or 30.0
            while (grabbed := camera.read())[0]:
                image = np.asarray(grabbed[1], np.uint8)
                yield time.perf_counter(), av.VideoFrame.from_ndarray(image, "bgr24")
            self.failure = "the camera stopped"
        finally:
            camera.release()
