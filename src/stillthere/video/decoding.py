"""From PyAV's packets to upright RGB pictures with rising times, for files and streams alike."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer
from av.sidedata.sidedata import Type as SideDataType
from av.stream import Disposition
from av.video.reformatter import VideoReformatter

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Image
from stillthere.video.base import MAX_PIXELS, check_size, shrunk_size

FALLBACK_FPS = 25.0
MAX_PIXEL_ASPECT = 8
# FFmpeg would draw a text file as a video of a terminal.
TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}


def pick_stream(container: InputContainer, name: object) -> av.VideoStream:
    """The first moving picture in a container, set up for decoding."""
    for stream in container.streams.video:
        if stream.disposition & Disposition.attached_pic or stream.codec_context is None:
            continue
        if stream.codec_context.name not in TEXT_CODECS:
            check_size(Size(stream.codec_context.width, stream.codec_context.height), name)
            stream.codec_context.options["max_pixels"] = str(2 * MAX_PIXELS)
            return stream
    raise InputError(
        f"{name} is not a video: it holds no pictures that can be decoded.\n"
        "Name a video file, such as an .mp4, or a folder of images."
    )


def usual_fps(stream: av.VideoStream) -> float:
    rates = (stream.average_rate, stream.guessed_rate)
    # Some headers give the clock's rate, 1000 or 90000, as the frame rate.
    return next((float(rate) for rate in rates if rate and 0 < rate < 1000), FALLBACK_FPS)


class Decoder:
    """Every picture that can be decoded from where the container stands, past damaged packets."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._container = container
        self._stream = stream
        self.packets = 0
        self.reached_s = 0.0
        """The latest time in any stream, sound included."""
        self.damaged = False
        """Whether a packet was bad. The caller may clear it to watch for the next."""
        self.failure: str | None = None
        """Why reading stopped, where it did not reach the end of the data."""

    def __iter__(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                if packet.pts is not None and packet.time_base:
                    end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                    self.reached_s = max(self.reached_s, end)
                if packet.stream_index == self._stream.index:
                    self.packets += 1
                    self.damaged |= packet.is_corrupt
                    yield from self._decode(packet)
        except (av.FFmpegError, IndexError) as error:  # IndexError: a stream began midway.
            self.failure = getattr(error, "strerror", None) or str(error)
        yield from self._decode(None)

    def timestamp(self, picture: av.VideoFrame) -> int | None:
        """In the stream's time base."""
        # AVI stores no display times, so where frames are reordered only its rate can be trusted.
        if self._container.format.name == "avi" and self._stream.codec_context.has_b_frames:
            return None
        return picture.pts

    def _decode(self, packet: av.Packet | None) -> list[av.VideoFrame]:
        try:
            return self._stream.codec_context.decode(packet)
        except av.FFmpegError:
            self.damaged = True
            return []


class Clock:
    """Turns timestamps into times that always rise, though some are absent, repeated or reset."""

    def __init__(self, stream: av.VideoStream) -> None:
        self._tick_s = float(stream.time_base or 0)
        self._step_s = 1 / usual_fps(stream)
        self._offset_s = 0.0
        self._last_s: float | None = None

    def time(self, stamp: int | None) -> float:
        last = self._last_s
        expected = 0.0 if last is None else last + self._step_s
        time = expected if stamp is None else stamp * self._tick_s + self._offset_s
        if last is not None and time < last - 4 * self._step_s:
            # Recordings that were joined end to end each start their clock again.
            self._offset_s += expected - time
            time = expected
        elif last is not None and time <= last:
            time = last + min(self._step_s / 100, 1e-4)
        self._last_s = time
        return time


class Orientation(NamedTuple):
    """How to turn a stored picture upright: swap the axes, then mirror."""

    swap: bool = False
    mirror_x: bool = False
    mirror_y: bool = False

    @classmethod
    def of(cls, picture: av.VideoFrame) -> Orientation:
        matrix = picture.side_data.get(SideDataType.DISPLAYMATRIX)
        if matrix is None:
            return cls()
        xx, yx, _, xy, yy = struct.unpack_from("=5i", bytes(matrix))
        if abs(yx) > abs(xx):
            return cls(True, xy < 0, yx < 0)
        return cls(False, xx < 0, yy < 0)

    def turned(self, size: Size) -> Size:
        return Size(size.height, size.width) if self.swap else size


def pixel_aspect(stream: av.VideoStream, orientation: Orientation) -> float:
    """Of the upright picture."""
    aspect = float(stream.sample_aspect_ratio or 1)
    if not 1 / MAX_PIXEL_ASPECT <= aspect <= MAX_PIXEL_ASPECT:
        return 1.0
    return 1 / aspect if orientation.swap else aspect


class Converter:
    """Makes upright RGB images of one size, also where a stream changes size midway."""

    def __init__(self, size: Size, orientation: Orientation, longest_side: int | None) -> None:
        self._orientation = orientation
        self._stored_size = orientation.turned(shrunk_size(size, longest_side))
        self._shrinker = VideoReformatter()
        self._reformatter = VideoReformatter()

    def image(self, picture: av.VideoFrame) -> Image:
        width, height = self._stored_size
        if picture.width >= 2 * width and picture.format.name.startswith("yuv"):
            # Shrinking first and converting after takes half as long as both at once.
            picture = self._shrinker.reformat(
                picture, width, height, interpolation="AREA", threads=1
            )
        image = self._reformatter.reformat(
            picture, width, height, "rgb24", interpolation="AREA", threads=1
        ).to_ndarray()
        swap, mirror_x, mirror_y = self._orientation
        if swap:
            image = image.transpose(1, 0, 2)
        image = image[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
        return np.require(image, np.uint8, ["C_CONTIGUOUS", "WRITEABLE"])
