"""Encode RGB images as a video file."""

from __future__ import annotations

from contextlib import ExitStack, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, cast

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Image
from stillthere.core.outputs import AnyPath, atomic_path

TICKS_PER_S = 90_000


class Encoding(NamedTuple):
    container: str
    codec: str
    pixel_format: str


ENCODINGS = {
    ".mp4": Encoding("mp4", "libx264", "yuv420p"),
    ".mov": Encoding("mov", "libx264", "yuv420p"),
    ".mkv": Encoding("matroska", "libx264", "yuv420p"),
    ".avi": Encoding("avi", "mjpeg", "yuvj420p"),
}


def encoding_for(path: AnyPath) -> Encoding:
    try:
        return ENCODINGS[Path(path).suffix.lower()]
    except KeyError:
        raise InputError(
            f"{path} does not name a kind of video that can be written.\n"
            "End it with .mp4, .mov or .mkv (H.264), or .avi (Motion JPEG)."
        ) from None


class VideoWriter:
    """Use it in a `with` block: the file appears only if the block ends well.

    The suffix picks the codec. H.264 needs even sides, so an odd side gains a copy of its last row
    or column. `crf` is H.264's quality, lower being better; Motion JPEG's follows it.
    """

    def __init__(self, path: AnyPath, size: Size, fps: float, *, crf: int = 18) -> None:
        self._path = path
        self._encoding = encoding_for(path)
        self._size = Size(*size)
        self._rate = Fraction(fps).limit_denominator(1001) or Fraction(1, 1001)
        self._crf = crf
        self._is_jpeg = self._encoding.codec == "mjpeg"
        self._reformatter = VideoReformatter()
        self._written = 0
        self._first_time_s: float | None = None
        self._last_tick = -1

    def __enter__(self) -> VideoWriter:
        with ExitStack() as stack:
            scratch = stack.enter_context(atomic_path(self._path))
            options = {"movflags": "+faststart"} if self._encoding.container == "mp4" else {}
            self._container = av.open(
                f"file:{scratch}", "w", self._encoding.container, container_options=options
            )
            stack.push(self._finish)
            self._stream = self._add_stream()
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._exit.__exit__(*failure)

    def write(self, image: Image, time: float | None = None) -> None:
        """Add a frame. The video starts at the first `time`; .avi has a constant rate only."""
        width, height = self._size
        if image.shape != (height, width, 3):
            raise ValueError(f"expected an image of shape {(height, width, 3)}, not {image.shape}")
        extra = (0, self._stream.height - height), (0, self._stream.width - width), (0, 0)
        if extra[0][1] or extra[1][1]:
            image = np.pad(image, extra, mode="edge")
        picture = self._reformatter.reformat(
            av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24"),
            format=self._encoding.pixel_format,
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.JPEG if self._is_jpeg else ColorRange.MPEG,
            threads=1,
        )
        picture.pts = self._last_tick = self._tick(time)
        picture.time_base = self._time_base
        self._container.mux(self._stream.encode(picture))
        self._written += 1

    @property
    def _time_base(self) -> Fraction:
        return 1 / self._rate if self._is_jpeg else Fraction(1, TICKS_PER_S)

    def _tick(self, time: float | None) -> int:
        if self._is_jpeg:
            return self._written
        if time is None:
            time = float(self._written / self._rate)
        if self._first_time_s is None:
            self._first_time_s = time
        return max(round((time - self._first_time_s) * TICKS_PER_S), self._last_tick + 1)

    def _add_stream(self) -> av.VideoStream:
        stream = cast(av.VideoStream, self._container.add_stream(self._encoding.codec, self._rate))
        width, height = self._size
        context = stream.codec_context
        context.pix_fmt = self._encoding.pixel_format
        context.time_base = stream.time_base = self._time_base
        if self._is_jpeg:
            context.width, context.height = width, height
            context.qmin = context.qmax = max(round(2 ** ((self._crf - 12) / 6)), 1)
        else:
            context.width, context.height = width + width % 2, height + height % 2
            context.options = {
                "crf": str(self._crf),
                "preset": "veryfast",
                "colorspace": "smpte170m",
            }
        return stream

    def _finish(self, failure: type[BaseException] | None, *_: object) -> None:
        if failure:
            with suppress(av.FFmpegError):  # The first failure is the one to report.
                self._container.close()
            return
        with self._container:
            if not self._written:
                raise InputError(f"There are no frames to write to {self._path}.")
            self._container.mux(self._stream.encode())
