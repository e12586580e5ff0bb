"""Encode RGB images as a video file."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack, closing, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple, cast

import av
import numpy as np
import PIL.Image
from av.container import OutputContainer
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Image
from stillthere.core.outputs import AnyPath, atomic_path
from stillthere.video.decoding import ONE_THREAD
from stillthere.video.sound import SAMPLE_RATE, Samples, Sound

TICKS_PER_S = 90_000
GIF_TICKS_PER_S = 100
SHORTEST_GIF_TICKS = 2
"""Browsers show a shorter frame for a tenth of a second."""


class Encoding(NamedTuple):
    container: str
    codec: str
    pixel_format: str
    sound_codec: str | None


ENCODINGS = {
    ".mp4": Encoding("mp4", "libx264", "yuv420p", "aac"),
    ".mov": Encoding("mov", "libx264", "yuv420p", "aac"),
    ".mkv": Encoding("matroska", "libx264", "yuv420p", "aac"),
    ".avi": Encoding("avi", "mjpeg", "yuvj420p", "pcm_s16le"),
    ".gif": Encoding("gif", "gif", "pal8", None),
}


def encoding_for(path: AnyPath) -> Encoding:
    try:
        return ENCODINGS[Path(path).suffix.lower()]
    except KeyError:
        raise InputError(
            f"{path} does not name a kind of video that can be written.\n"
            "End it with .mp4, .mov or .mkv (H.264), .avi (Motion JPEG) or .gif."
        ) from None


class VideoWriter:
    """Use it in a `with` block: the file appears only if the block ends well.

    The suffix picks the codec. H.264 needs even sides, so an odd side gains a copy of its last row
    or column. `crf` is H.264's quality, lower being better; Motion JPEG's follows it.
    A GIF has at most 50 frames a second, and no `sound`.
    """

    def __init__(
        self, path: AnyPath, size: Size, fps: float, *, crf: int = 18, sound: Sound | None = None
    ) -> None:
        self._path = path
        self._encoding = encoding_for(path)
        self._size = Size(*size)
        self._rate = Fraction(fps).limit_denominator(1001) or Fraction(1, 1001)
        self._crf = crf
        self._is_jpeg = self._encoding.codec == "mjpeg"
        self._is_gif = self._encoding.codec == "gif"
        self._sound = sound
        self._track: _SoundTrack | None = None
        self._reformatter = VideoReformatter()
        self._written = 0
        self._first_time_s: float | None = None
        self._last_tick = -1

    def __enter__(self) -> VideoWriter:
        with ExitStack() as stack:
            scratch = stack.enter_context(atomic_path(self._path))
            options = {"movflags": "+faststart"} if self._encoding.container == "mp4" else {}
            if self._is_gif:
                last_ticks = max(round(GIF_TICKS_PER_S / self._rate), SHORTEST_GIF_TICKS)
                options = {"final_delay": str(min(last_ticks, 2**16 - 1))}
            self._container = av.open(
                f"file:{scratch}", "w", self._encoding.container, container_options=options
            )
            sources = stack.enter_context(ExitStack())  # Still open for `_finish`.
            stack.push(self._finish)
            self._stream = self._add_stream()
            if self._sound and (codec := self._encoding.sound_codec):
                chunks = sources.enter_context(closing(self._sound.chunks()))
                self._track = _SoundTrack(self._container, codec, chunks)
            self._exit = stack.pop_all()
        return self

    def __exit__(self, *failure: Any) -> None:
        self._exit.__exit__(*failure)

    def write(self, image: Image, time: float | None = None) -> None:
        """Add a frame. The video starts at the first `time`; .avi has a constant rate only."""
        width, height = self._size
        if image.shape != (height, width, 3):
            raise ValueError(f"expected an image of shape {(height, width, 3)}, not {image.shape}")
        tick = self._tick(time)
        is_too_soon = self._is_gif and self._written and tick < self._last_tick + SHORTEST_GIF_TICKS
        self._written += 1
        if is_too_soon:
            return
        picture = _with_palette(image) if self._is_gif else self._as_yuv(image)
        picture.pts = self._last_tick = max(tick, self._last_tick + 1)
        picture.time_base = self._time_base
        self._container.mux(self._stream.encode(picture))
        if self._track:
            self._track.write_until(self._last_tick * self._time_base + 1 / self._rate)

    def _as_yuv(self, image: Image) -> av.VideoFrame:
        width, height = self._size
        extra = (0, self._stream.height - height), (0, self._stream.width - width), (0, 0)
        if extra[0][1] or extra[1][1]:
            image = np.pad(image, extra, mode="edge")
        return self._reformatter.reformat(
            av.VideoFrame.from_ndarray(np.ascontiguousarray(image), "rgb24"),
            format=self._encoding.pixel_format,
            dst_colorspace=Colorspace.ITU601,
            dst_color_range=ColorRange.JPEG if self._is_jpeg else ColorRange.MPEG,
            **ONE_THREAD,
        )

    @property
    def _time_base(self) -> Fraction:
        if self._is_jpeg:
            return 1 / self._rate
        return Fraction(1, GIF_TICKS_PER_S if self._is_gif else TICKS_PER_S)

    def _tick(self, time: float | None) -> int:
        if self._is_jpeg:
            return self._written
        if time is None:
            time = float(self._written / self._rate)
        if self._first_time_s is None:
            self._first_time_s = time
        return round((time - self._first_time_s) / self._time_base)

    def _add_stream(self) -> av.VideoStream:
        stream = cast(av.VideoStream, self._container.add_stream(self._encoding.codec, self._rate))
        width, height = self._size
        context = stream.codec_context
        context.pix_fmt = self._encoding.pixel_format
        context.time_base = stream.time_base = self._time_base
        if self._is_gif:
            context.width, context.height = width, height
            # Storing only what changed goes wrong between frames of different palettes.
            context.options = {"gifflags": "0"}
        elif self._is_jpeg:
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
            if self._track:
                self._track.finish()


class _SoundTrack:
    """Written in step with the pictures, so that the muxer has little to hold back."""

    def __init__(self, container: OutputContainer, codec: str, chunks: Iterator[Samples]) -> None:
        self._container = container
        self._stream = cast(av.AudioStream, container.add_stream(codec, SAMPLE_RATE))
        self._stream.layout = "stereo"
        self._chunks = chunks
        self._rest: Samples = np.zeros((2, 0), np.float32)
        self._written = 0

    def write_until(self, seconds: Fraction) -> None:
        while (wanted := round(seconds * SAMPLE_RATE) - self._written) > 0:
            samples = self._rest if self._rest.size else next(self._chunks)
            samples, self._rest = samples[:, :wanted].copy(), samples[:, wanted:]
            frame = av.AudioFrame.from_ndarray(samples, "fltp", "stereo")
            frame.sample_rate, frame.time_base = SAMPLE_RATE, Fraction(1, SAMPLE_RATE)
            frame.pts = self._written
            self._container.mux(self._stream.encode(frame))
            self._written += frame.samples

    def finish(self) -> None:
        self._container.mux(self._stream.encode())


def _with_palette(image: Image) -> av.VideoFrame:
    reduced = PIL.Image.fromarray(image).quantize(method=PIL.Image.Quantize.FASTOCTREE)
    colors = np.reshape(reduced.getpalette() or [], (-1, 3))
    palette = np.full((256, 4), 255, np.uint8)  # ARGB.
    palette[: len(colors), 1:] = colors
    return av.VideoFrame.from_ndarray(cast(Any, (np.array(reduced), palette)), "pal8")
