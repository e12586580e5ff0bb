"""From PyAV's packets to upright RGB pictures with rising times, for files and streams alike."""

from __future__ import annotations

import math
import struct
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple, cast

import av
import numpy as np
from av.container import InputContainer
from av.format import Flags as FormatFlags
from av.sidedata.sidedata import Type as SideDataType
from av.video.reformatter import VideoReformatter
from numpy.typing import NDArray

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Image
from stillthere.video.base import MAX_PIXELS, check_size, shrunk_size
from stillthere.video.depth import Depth
from stillthere.video.losses import Losses

FALLBACK_FPS = 25.0
MAX_PIXEL_ASPECT = 8
# FFmpeg would draw a text file as a video of a terminal.
TEXT_CODECS = {"ansi", "bintext", "idf", "xbin"}
ATTACHED_PICTURE = 0x400
DECODER_LIMITS = {"max_pixels": str(2 * MAX_PIXELS)}
LONGEST_PAUSE_S = 10.0
"""As in the ffmpeg program: in a format made to be joined, a longer one is a jump of the clock."""
ONE_THREAD: dict[str, Any] = {"threads": 1} if int(av.__version__.split(".")[0]) >= 17 else {}
"""For `reformat`, which has no threads in earlier versions of PyAV."""
HEVC_THREADS_HANG = av.library_versions["libavcodec"] < (61, 19, 101)
"""They can deadlock before FFmpeg 7.1.1, and the first wheels of PyAV 14 have 7.1.0."""


def open_file(path: Path, **options: str) -> InputContainer:
    try:
        # The whitelist keeps a playlist in a local file from reaching the network.
        return av.open(
            f"file:{path}",
            container_options={"protocol_whitelist": "file", **options},
            metadata_errors="ignore",
        )
    except PermissionError as error:
        raise InputError(f"{path} may not be read.\nCheck its permissions.") from error
    except av.FFmpegError as error:
        raise InputError(
            f"{path} is not a video, or was cut off before its index was written "
            f"({error.strerror}).\nName a video file that plays, or a folder of images."
        ) from error


def can_be_joined(container: InputContainer) -> bool:
    """Whether it is of a format, such as MPEG-TS, whose clock may jump."""
    return bool(container.format.flags & cast(int, FormatFlags.ts_discont.value))


def pick_stream(container: InputContainer, name: object) -> av.VideoStream:
    """The first moving picture in a container, set up for decoding."""
    for stream in container.streams.video:
        # PyAV 14.0 cannot tell a cover picture from a video, and up to 15 its flags are no ints.
        flags = stream.disposition.value if hasattr(stream, "disposition") else 0
        if stream.codec_context is None or flags & ATTACHED_PICTURE:
            continue
        if stream.codec_context.name not in TEXT_CODECS:
            check_size(Size(stream.codec_context.width, stream.codec_context.height), name)
            stream.codec_context.options.update(DECODER_LIMITS)
            if stream.codec_context.name == "hevc" and HEVC_THREADS_HANG:
                stream.codec_context.thread_count = 1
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

    def __init__(
        self, container: InputContainer, stream: av.VideoStream, losses: Losses | None = None
    ) -> None:
        self._losses = losses
        self._container = container
        self._stream = stream
        self.packets = 0
        self.reached_s = 0.0
        """The latest time in any stream, sound included."""
        self.damaged = False
        """Whether a packet was bad. The caller may clear it to watch for the next."""
        self.failure: str | None = None
        """Why reading stopped, where it did not reach the end of the data."""
        self.is_draining = False
        """Whether the data has ended, and only the pictures that were held back are left."""

    def __iter__(self) -> Iterator[av.VideoFrame]:
        try:
            for packet in self._container.demux():
                if not packet.size:
                    continue
                if self._losses:
                    self._losses.note_packet(packet)
                if packet.pts is not None and packet.time_base:
                    end = (packet.pts + (packet.duration or 0)) * float(packet.time_base)
                    self.reached_s = max(self.reached_s, end)
                if packet.stream_index == self._stream.index:
                    self.packets += 1
                    self.damaged |= packet.is_corrupt
                    yield from self._decode(packet)
        except (av.FFmpegError, IndexError) as error:  # IndexError: a stream began midway.
            self.failure = getattr(error, "strerror", None) or str(error)
        self.is_draining = True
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
            if self._losses:
                self._losses.note_failure()
            return []


class Clock:
    """Turns timestamps into times that always rise, though some are absent, repeated or reset."""

    def __init__(self, container: InputContainer, stream: av.VideoStream) -> None:
        self._longest_pause_s = LONGEST_PAUSE_S if can_be_joined(container) else math.inf
        self._tick_s = float(stream.time_base or 0)
        self._step_s = 1 / usual_fps(stream)
        self._offset_s = 0.0
        self._last_s: float | None = None

    def time(self, stamp: int | None) -> float:
        last = self._last_s
        expected = 0.0 if last is None else last + self._step_s
        time = expected if stamp is None else stamp * self._tick_s + self._offset_s
        if last is not None and not (
            last - 4 * self._step_s <= time <= expected + self._longest_pause_s
        ):
            # Recordings that were joined end to end each have a clock of their own.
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


def is_deep(picture: av.VideoFrame) -> bool:
    """Whether it is 16-bit grey or RGB, which may use only its lower bits."""
    return picture.format.name.startswith(("gray16", "ya16", "rgb48", "bgr48", "rgba64", "gbrp16"))


def deep_pixels(picture: av.VideoFrame) -> NDArray[Any]:
    return picture.reformat(format=_deep_form(picture)).to_ndarray()


def _deep_form(picture: av.VideoFrame) -> str:
    return "rgb48le" if picture.format.is_rgb else "gray16le"


class Converter:
    """Makes upright RGB images of one size, also where a stream changes size midway."""

    def __init__(
        self,
        size: Size,
        orientation: Orientation,
        longest_side: int | None,
        depth: Depth | None = None,
    ) -> None:
        self._depth = depth
        self._orientation = orientation
        self._stored_size = orientation.turned(shrunk_size(size, longest_side))
        self._shrinker = VideoReformatter()
        self._reformatter = VideoReformatter()

    def image(self, picture: av.VideoFrame) -> Image:
        width, height = self._stored_size
        how = {"interpolation": "AREA", **ONE_THREAD}
        if picture.width >= 2 * width and picture.format.name.startswith("yuv"):
            # Shrinking first and converting after takes half as long as both at once.
            picture = self._shrinker.reformat(picture, width, height, **how)
        image: NDArray[Any]
        if self._depth and is_deep(picture):
            picture = self._reformatter.reformat(picture, width, height, _deep_form(picture), **how)
            grey_or_rgb = np.atleast_3d(self._depth.to_8_bits(picture.to_ndarray()))
            image = np.broadcast_to(grey_or_rgb, (height, width, 3))
        else:
            image = self._reformatter.reformat(picture, width, height, "rgb24", **how).to_ndarray()
        swap, mirror_x, mirror_y = self._orientation
        if swap:
            image = image.transpose(1, 0, 2)
        image = image[:: -1 if mirror_y else 1, :: -1 if mirror_x else 1]
        return np.require(image, np.uint8, ["C_CONTIGUOUS", "WRITEABLE"])
