"""A video file, read with PyAV."""

from __future__ import annotations

import bisect
import hashlib
import threading
from array import array
from collections.abc import Generator, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache, partial
from itertools import islice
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
    can_be_joined,
    deep_pixels,
    is_deep,
    open_file,
    pick_stream,
    pixel_aspect,
    usual_fps,
)
from stillthere.video.depth import FEWEST_SAMPLES, Depth, sample_count
from stillthere.video.digests import digest_of_file
from stillthere.video.images import check_header
from stillthere.video.losses import Losses
from stillthere.video.probing import is_whole_riff, measured_fps, packet_stamps

DECODER_DELAY_FRAMES = 8
MOST_WARNINGS = 5
QUICKLY_COUNTED_BYTES = 32 * 2**20
Pictures = Generator[tuple[int, av.VideoFrame], None, None]


class VideoFile(Video):
    """Frames are numbered by decoding them, since packets and headers often disagree with that.

    The numbering is remembered, so a second visit seeks to the nearest key frame.
    A frame that damage has taken keeps its number and time, and repeats the picture before it.
    """

    path: Path

    def __init__(self, path: Path, fps: float | None = None) -> None:
        super().__init__(path)
        if not path.stat().st_size:
            raise InputError(f"{path} is empty (0 bytes).\nCopy or record the video again.")
        check_header(path)  # FFmpeg opens an image as a video, and decodes it to do so.
        self._forced_fps = fps
        self._options: dict[str, str] = {}
        self._all_stamps = cache(partial(packet_stamps, path))
        self._lost: set[int] = set()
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
            self._own_fps = measured_fps(container, stream)
            self.fps = fps or self._own_fps
            self.has_sound = any(sound.codec_context for sound in container.streams.audio)
            self._clock = Clock(container, stream)
            self._palette = _palette(first)
            duration_s = (container.duration or 0) / av.time_base
            self.frame_count_hint = stream.frames or round(duration_s * self._own_fps) or None
            # Read by its index, an AVI shows which frames are damaged. Read straight through, it
            # numbers what is left. Changes of palette are seen only that way, though.
            if container.format.name == "avi" and not self._palette and is_whole_riff(path):
                self._options = {"fflags": "+sortdts"}
            may_jump = can_be_joined(container)
        if may_jump and path.stat().st_size <= QUICKLY_COUNTED_BYTES:
            self.frame_count_hint = len(packet_stamps(path)) or self.frame_count_hint
        self._depth = Depth(map(deep_pixels, self._samples()), path) if is_deep(first) else None

    def count(self) -> int:
        if not self._is_numbered:
            for _ in self._pictures(len(self._times)):
                pass
        return len(self._times)

    def stored_time(self, index: int) -> float:
        """A frame's time in the file, whatever rate was given. Past the end, the last frame's."""
        if index >= len(self._times):
            with closing(self._pictures(index)) as pictures:
                next(pictures, None)
        return self._times[min(index, len(self._times) - 1)]

    def fingerprint(self) -> str:
        with self.path.open("rb") as file:
            start = file.read(2**20)
        return hashlib.sha256(start + b"%d" % self.path.stat().st_size).hexdigest()

    def digest(self) -> str:
        return digest_of_file(self.path)

    def _read(self, start: int, end: int | None, longest_side: int | None) -> Frames:
        if end is not None and end <= start:
            return
        converter = Converter(self.size, self._orientation, longest_side, self._depth)
        with closing(self._pictures(start)) as pictures:
            for index, picture in pictures:
                time = index / self._forced_fps if self._forced_fps else self._times[index]
                yield Frame(index, time, converter.image(picture), self.size)
                if index + 1 == end:
                    return

    @contextmanager
    def _open(self) -> Iterator[tuple[InputContainer, av.VideoStream]]:
        with open_file(self.path, **self._options) as container:
            stream = pick_stream(container, self.path)
            # Frame threads would drop the last good frames before a damaged packet.
            stream.thread_type = "SLICE"
            yield container, stream

    def _samples(self) -> Iterator[av.VideoFrame]:
        """Some pictures from each part of the file."""
        each = sample_count(self.size) // FEWEST_SAMPLES
        with self._open() as (container, stream), suppress(av.FFmpegError):
            start, length = container.start_time or 0, container.duration or 0
            yield from islice(Decoder(container, stream), each)
            for part in range(1, FEWEST_SAMPLES if length else 0):
                container.seek(start + length * part // (FEWEST_SAMPLES - 1))
                yield from islice(Decoder(container, stream), each)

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
                if self._palette:  # It comes with the first packet only.
                    next(iter(Decoder(container, stream)), None)
                try:
                    container.seek(key_stamp, stream=stream)
                except av.FFmpegError:
                    return False
            losses = Losses(self.path, stream, self._own_fps, self._all_stamps)
            decoder = Decoder(container, stream, losses)
            index, damaged_at, previous = key, None, None
            for picture in decoder:
                if key_stamp is not None and index == key:
                    decoder.damaged = False  # A seek may land in the middle of a packet.
                    if picture.key_frame and (picture.pts is None or picture.pts > key_stamp):
                        return False
                    if not picture.key_frame or picture.pts != key_stamp:
                        continue
                stamp = decoder.timestamp(picture)
                if losses.is_late(stamp):
                    continue
                lost = losses.before(stamp, self._times)
                # Frames that are missing at the very end are a cut, and so are not made up for.
                is_midway = previous is not None and not decoder.is_draining
                self._number(index, lost if is_midway else [], picture, stamp)
                if losses.is_uncounted and len(self.damage) < MOST_WARNINGS:
                    self._warn(
                        f"{self.path} is damaged near frame {index}. Its rate varies, so the lost "
                        "frames cannot be counted: later ones keep their times, not their numbers."
                    )
                while previous is not None and index in self._lost:
                    if index >= start:
                        yield index, previous
                    index += 1
                previous = picture
                if decoder.damaged and damaged_at is None:
                    damaged_at = index
                # Damage in the very last frames is a cut, which is reported below.
                if damaged_at == index - DECODER_DELAY_FRAMES and not self.damage:
                    self._warn(f"{self.path} is damaged near frame {damaged_at}.")
                if index >= start:
                    yield index, picture
                index += 1
            if key_stamp is not None and index == key:
                return False
            if not self._is_numbered:
                self._is_numbered = True
                self._check_ending(container, stream, decoder, key + decoder.packets)
        return True

    def _number(
        self, index: int, lost: Sequence[int | None], picture: av.VideoFrame, stamp: int | None
    ) -> None:
        """Give times to the frames lost from `index` on, and to the picture that follows them."""
        with self._lock:
            if index < len(self._times):
                return
            self._lost.update(range(index, index + len(lost)))
            self._times.extend(self._clock.time(each) for each in (*lost, stamp))
            # A seek brings back the first palette only.
            if picture.key_frame and picture.pts is not None and _palette(picture) == self._palette:
                # A timestamp that comes twice does not say where a seek has landed.
                if self._key_stamps and picture.pts <= self._key_stamps[-1]:
                    self._can_seek = False
                self._key_stamps.append(picture.pts)
                self._key_frames.append(index + len(lost))
        if lost and len(self.damage) < MOST_WARNINGS:
            self._warn(
                f"{self.path} is damaged near frame {index}: the picture before it stands in "
                f"until frame {index + len(lost)}."
            )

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


def _palette(picture: av.VideoFrame) -> bytes | None:
    return bytes(picture.planes[1]) if picture.format.has_palette else None
