"""How many frames the damage in a file has taken, so that later ones keep their numbers.

A gap in time proves nothing, for a video's rate may vary. A frame is lost only if its packet
cannot be decoded, or if bytes that should hold packets hold none.
"""

from __future__ import annotations

import statistics
from bisect import bisect_left, bisect_right
from collections import deque
from collections.abc import Callable, Sequence
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import av
import numpy as np

REORDERED_FRAMES = 8
STEPS_REMEMBERED = 32
# These put at most this many bytes between two packets, and skip bytes that make no sense.
TIGHT_FORMATS = {"matroska,webm", "flv"}
MOST_BYTES_BETWEEN = 128
TS_PACKET_BYTES, TS_SYNC_BYTE = 188, 0x47


class Hole(NamedTuple):
    """Unreadable bytes, between the packets that have these timestamps."""

    before: int
    after: int
    size: int


class Losses:
    """Watches one pass of a decoder. `all_stamps` gives those of the whole file, in order."""

    def __init__(
        self,
        path: Path,
        stream: av.VideoStream,
        fps: float,
        all_stamps: Callable[[], Sequence[int]],
    ) -> None:
        self._all_stamps = all_stamps
        self._path = path
        self._stream = stream
        self._stated_step_s = 1 / fps
        self._format = stream.container.format.name
        # Transparency is stored between the packets.
        has_alpha = "alpha_mode" in map(str.lower, stream.metadata)
        self._is_tight = self._format in TIGHT_FORMATS and not has_alpha
        self._packet_start = self._packet_end = self._skipped_bytes = 0
        self._previous: av.Packet | None = None
        self._smallest_packet = 2**31
        self._holes: deque[Hole] = deque(maxlen=REORDERED_FRAMES)
        self._recent_gaps: deque[range] = deque(maxlen=STEPS_REMEMBERED)
        self._backlog = 0
        self._usual_backlog: int | None = None
        self._has_failed = False
        self._last_stamp: int | None = None
        self.is_uncounted = False
        """Whether the last call of `before` found a loss that it could not count."""

    def note_packet(self, packet: av.Packet) -> None:
        """Every packet of every stream, in the file's order."""
        if self._is_tight and packet.pos is not None:
            if packet.pos != self._packet_start:  # Packets of sound can share a block.
                if self._packet_end and packet.pos - self._packet_end > MOST_BYTES_BETWEEN:
                    self._skipped_bytes += packet.pos - self._packet_end
                self._packet_start = self._packet_end = packet.pos
            self._packet_end += packet.size
        self._backlog += packet.stream_index == self._stream.index
        if packet.stream_index != self._stream.index or packet.pts is None:
            return
        if (previous := self._previous) is not None and previous.pts is not None:
            if self._format == "mpegts":
                self._skipped_bytes = self._bytes_out_of_sync(previous, packet)
            if self._skipped_bytes:
                self._holes.append(Hole(previous.pts, packet.pts, self._skipped_bytes))
        self._previous, self._skipped_bytes = packet, 0
        self._smallest_packet = min(self._smallest_packet, packet.size)

    def note_failure(self) -> None:
        """The last packet could not be decoded. Those that lean on it may give nothing either."""
        self._has_failed = True

    def is_late(self, stamp: int | None) -> bool:
        """Whether this picture was counted as lost: damage upsets the order in which they come."""
        return stamp is not None and any(stamp in gap for gap in self._recent_gaps)

    def before(self, stamp: int | None, times: Sequence[float]) -> Sequence[int | None]:
        """The timestamps of the frames lost just before this picture. `times` are those so far."""
        last, self._last_stamp = self._last_stamp, stamp
        self.is_uncounted = False
        lost = self._between(last, stamp, times)
        is_gap = lost and last is not None and stamp is not None
        self._recent_gaps.append(range((last or 0) + 1, stamp or 0) if is_gap else range(0))
        return lost

    def _between(
        self, last: int | None, stamp: int | None, times: Sequence[float]
    ) -> Sequence[int | None]:
        if stamp is None or last is None:
            return [None] * self._packets_without_pictures()
        if not (self._has_failed or self._holes) or not self._stream.time_base:
            return []
        step_s, is_steady = _usual_step(times, self._stated_step_s)
        step = step_s / float(self._stream.time_base)
        room = max(round((stamp - last) / step) - 1, 0)
        if is_steady and not room:
            return []
        # Until something fails, a packet with no picture is no loss: healthy files have them too.
        stamps = self._all_stamps() if self._has_failed else []
        undecoded = stamps[bisect_right(stamps, last) : bisect_left(stamps, stamp)]
        margin = REORDERED_FRAMES * step if self._stream.codec_context.has_b_frames else 0
        holes = [h for h in self._holes if last < h.after + margin and stamp > h.before - margin]
        if holes and room > len(undecoded):
            # A damaged timestamp could otherwise ask for millions of frames.
            could_hold = 4 * sum(hole.size for hole in holes) / self._smallest_packet
            if is_steady and room <= could_hold:
                return [round(last + (stamp - last) * n / (room + 1)) for n in range(1, room + 1)]
            self.is_uncounted = True
        # An interlaced frame may be two packets.
        return undecoded[:room] if is_steady else undecoded

    def _packets_without_pictures(self) -> int:
        """For an AVI whose frames are reordered: it has no timestamps, but one packet a frame."""
        self._backlog -= 1
        if self._usual_backlog is None or not self._has_failed or self._format != "avi":
            self._usual_backlog = self._backlog
        lost = max(self._backlog - self._usual_backlog, 0)
        self._backlog -= lost
        return lost

    def _bytes_out_of_sync(self, previous: av.Packet, packet: av.Packet) -> int:
        if None in (previous.dts, packet.dts) or previous.pos is None or packet.pos is None:
            return 0
        step_s = ((packet.dts or 0) - (previous.dts or 0)) * float(packet.time_base or 0)
        length = packet.pos - previous.pos
        if step_s < 1.5 * self._stated_step_s or length <= 0 or length % TS_PACKET_BYTES:
            return 0
        data = np.memmap(self._path, np.uint8, "r", previous.pos, (length,))
        return TS_PACKET_BYTES * int(np.sum(data[::TS_PACKET_BYTES] != TS_SYNC_BYTE))


def _usual_step(times: Sequence[float], stated_s: float) -> tuple[float, bool]:
    """The time between the latest frames, and whether nearly all of them keep to it."""
    steps = [later - earlier for earlier, later in pairwise(times[-STEPS_REMEMBERED:])]
    steps = steps or [stated_s]
    median = statistics.median_low(steps)
    near = [step for step in steps if abs(step - median) <= median / 4]
    return statistics.fmean(near), len(near) >= 0.9 * len(steps)
