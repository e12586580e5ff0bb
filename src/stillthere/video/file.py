"""A video file, read with PyAV."""

from __future__ import annotations

import bisect
import hashlib
import statistics
import threading
from array import array
from collections.abc import Generator, Iterator
from contextlib import closing, contextmanager, suppress
from itertools import islice, pairwise
from pathlib import Path

import av
from av.container import InputContainer

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.video.base import Frames, Video, check_size
from stillthere.video.decoding import (
    Clock,
    Converter,
    Decoder,
    Orientation,
    pick_stream,
    pixel_aspect,
    usual_fps,
)
from stillthere.video.digests import digest_of_file

DECODER_DELAY_FRAMES = 8
Pictures = Generator[tuple[int, av.VideoFrame], None, None]


class VideoFile(Video):
    """Frames are numbered by decoding them, since packets and headers often disagree with that.

    The numbering is remembered, so a second visit seeks to the nearest key frame.
    """

    path: Path

    def __init__(self, path: Path, fps: float | None = None) -> None:
        super().__init__(path)
        if not path.stat().st_size:
            raise InputError(f"{path} is empty (0 bytes).\nCopy or record the video again.")
        self._forced_fps = fps
        self._times = array("d")
        self._key_frames = array("q")
        self._key_stamps = array("q")
        self._can_seek = True
        self._is_numbered = False
        self._lock = threading.Lock()
        with self._open() as (container, stream):
            first = next(iter(Decoder(container, stream)), None)
            if first is None:
                raise InputError(
                    f"{path} has no frame that can be decoded.\n"
                    "Check that it plays; if not, copy or record it again."
                )
            self._orientation = Orientation.of(first)
            self.size = self._orientation.turned(Size(first.width, first.height))
            check_size(self.size, path)
            self.pixel_aspect = pixel_aspect(stream, self._orientation)
            own_fps = _measured_fps(container, stream)
            self.fps = fps or own_fps
            self._clock = Clock(stream)
            duration_s = (container.duration or 0) / av.time_base
            self.frame_count_hint = stream.frames or round(duration_s * own_fps) or None

    def count(self) -> int:
        if not self._is_numbered:
            for _ in self._pictures(len(self._times)):
                pass
        return len(self._times)

    def fingerprint(self) -> str:
        with self.path.open("rb") as file:
            start = file.read(2**20)
        return hashlib.sha256(start + b"%d" % self.path.stat().st_size).hexdigest()

    def digest(self) -> str:
        return digest_of_file(self.path)

    def _read(self, start: int, end: int | None, longest_side: int | None) -> Frames:
        if end is not None and end <= start:
            return
        converter = Converter(self.size, self._orientation, longest_side)
        with closing(self._pictures(start)) as pictures:
            for index, picture in pictures:
                time = index / self._forced_fps if self._forced_fps else self._times[index]
                yield Frame(index, time, converter.image(picture), self.size)
                if index + 1 == end:
                    return

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        try:
            # The whitelist keeps a playlist in a local file from reaching the network.
            container = av.open(
                f"file:{self.path}",
                container_options={"protocol_whitelist": "file"},
                metadata_errors="ignore",
            )
        except PermissionError as error:
            raise InputError(f"{self.path} may not be read.\nCheck its permissions.") from error
        except av.FFmpegError as error:
            raise InputError(
                f"{self.path} is not a video, or was cut off before its index was written "
                f"({error.strerror}).\nName a video file that plays, or a folder of images."
            ) from error
        with container:
            stream = pick_stream(container, self.path)
            # Frame threads would drop the last good frames before a damaged packet.
            stream.thread_type = "SLICE"
            yield container, stream

    def _pictures(self, start: int) -> Pictures:
        """The numbered pictures from `start` on."""
        keys_before = bisect.bisect_right(self._key_frames, start)
        # Some formats land after the key frame asked for: then try an earlier one, then the top.
        for key in reversed(range(max(keys_before - 2, 1), keys_before)):
            index, stamp = self._key_frames[key], self._key_stamps[key]
            if self._can_seek and (yield from self._decode(start, index, stamp)):
                return
        yield from self._decode(start, 0, None)

    def _decode(
        self, start: int, key: int, key_stamp: int | None
    ) -> Generator[tuple[int, av.VideoFrame], None, bool]:
        """Decode from a key frame. Returns False, with nothing given, if the seek missed it."""
        with self._open() as (container, stream):
            if key_stamp is not None:
                try:
                    container.seek(key_stamp, stream=stream)
                except av.FFmpegError:
                    return False
            decoder = Decoder(container, stream)
            index, damaged_at = key, None
            for picture in decoder:
                if key_stamp is not None and index == key:
                    decoder.damaged = False  # A seek may land in the middle of a packet.
                    if picture.key_frame and (picture.pts is None or picture.pts > key_stamp):
                        return False
                    if not picture.key_frame or picture.pts != key_stamp:
                        continue
                self._number(index, picture, decoder.timestamp(picture))
                if decoder.damaged and damaged_at is None:
                    damaged_at = index
                # Damage in the very last frames is a cut, which is reported below.
                if damaged_at == index - DECODER_DELAY_FRAMES and not self.damage:
                    self._warn(
                        f"{self.path} is damaged near frame {damaged_at}. "
                        "Frames that cannot be decoded are left out."
                    )
                if index >= start:
                    yield index, picture
                index += 1
            if key_stamp is not None and index == key:
                return False
            if not self._is_numbered:
                self._is_numbered = True
                self._check_ending(container, stream, decoder, key + decoder.packets)
        return True

    def _number(self, index: int, picture: av.VideoFrame, stamp: int | None) -> None:
        with self._lock:
            if index < len(self._times):
                return
            self._times.append(self._clock.time(stamp))
            if picture.key_frame and picture.pts is not None:
                # A timestamp that comes twice does not say where a seek has landed.
                if self._key_stamps and picture.pts <= self._key_stamps[-1]:
                    self._can_seek = False
                self._key_stamps.append(picture.pts)
                self._key_frames.append(index)

    def _check_ending(
        self, container: InputContainer, stream: av.VideoStream, decoder: Decoder, packets: int
    ) -> None:
        """Warn if the data stops short of what the header promises."""
        promised_s = (container.duration or 0) / av.time_base
        if container.format.name == "avi" and stream.time_base:
            promised_s = float(stream.frames * stream.time_base)
        is_short = decoder.reached_s < promised_s - 2 / usual_fps(stream)
        if stream.frames:
            # An edited file may skip packets, but then it still lasts as long as it says.
            is_short = packets < stream.frames and (is_short or decoder.damaged)
        if is_short or decoder.failure or (decoder.damaged and not self.damage):
            promise = f" of the {promised_s:.2f} s in its header" if is_short else ""
            self._warn(
                f"{self.path} is truncated: it ended at frame {len(self._times) - 1}, "
                f"{self._times[-1]:.2f} s{promise}."
            )


def _measured_fps(container: InputContainer, stream: av.VideoStream) -> float:
    """The header's rate, unless the next packets' timestamps plainly say otherwise."""
    stated = usual_fps(stream)
    stamps: set[int] = set()
    with suppress(av.FFmpegError, IndexError):
        stamps.update(p.pts for p in islice(container.demux(stream), 24) if p.pts is not None)
    if len(stamps) < 8 or not stream.time_base:
        return stated
    step = statistics.median(later - earlier for earlier, later in pairwise(sorted(stamps)))
    measured = 1 / (step * float(stream.time_base))
    return stated if 0.75 < measured / stated < 1.33 else measured
