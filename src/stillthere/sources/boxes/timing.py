"""When a table's frames are, and which of them its detector looked at."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.core.errors import InputError
from stillthere.formats.box_table import BoxTable
from stillthere.video.opening import check_fps

YEAR_S = 365 * 24 * 3600
LONGEST_USUAL_STEP_S = 2.0
"""Beyond this, times with no unit may as well be milliseconds."""
LATEST_GAPS = 8
"""From which a live run tells the stride."""
REGULAR_SHARE = 0.8
LEAST_STRIDE_LIMIT = 10


@dataclass(frozen=True)
class Clock:
    fps: float
    known: tuple[Floats, Floats] | None = None
    """Frames and their seconds, where the file gives those."""

    @classmethod
    def of(cls, table: BoxTable, name: object, fps: float | None) -> Clock:
        """`fps` overrules the file's own times."""
        if fps is None and table.times and len(set(table.times.frames[:1000])) > 1:
            return cls._from_times(table, name)
        rate = table.fps if fps is None else fps
        if rate is None:
            raise InputError(
                f"The frame rate of {name} is unknown.\n"
                "Give --fps or the video. A seqinfo.ini gives it for a MOT sequence's own files."
            )
        check_fps(rate)
        return cls(rate)

    @classmethod
    def _from_times(cls, table: BoxTable, name: object) -> Clock:
        assert table.times
        frames, places = np.unique(np.asarray(table.times.frames), return_index=True)
        seconds = np.asarray(table.times.seconds)[places]
        steps = np.diff(seconds) / np.diff(frames)
        if steps.min() < 0 or (step := float(np.median(steps))) <= 0:
            raise InputError(f"The times in {name} do not rise with the frames.\nGive --fps.")
        if steps.max() > YEAR_S:
            raise InputError(
                f"Frames in {name} are over a year apart.\nGive the times in seconds, or --fps."
            )
        if step > LONGEST_USUAL_STEP_S and not table.times.has_unit:
            raise InputError(
                f"The time in {name} rises by {step:g} a frame, so it may be in milliseconds.\n"
                "Call the column time_ms if it is, and time_s if it is in seconds. Or give --fps."
            )
        return cls(1 / step, (frames.astype(float), seconds))

    def time_of(self, frame: int) -> float:
        if self.known is None:
            return frame / self.fps
        frames, seconds = self.known
        after = int(frames.searchsorted(frame))
        near = slice(max(after - 1, 0), after + 1)
        beyond = frame - min(max(frame, frames[0]), frames[-1])
        return float(np.interp(frame, frames[near], seconds[near]) + beyond / self.fps)


def warn_of_unused_times(table: BoxTable, name: object) -> None:
    if table.times:
        warnings.warn(f"{name}: its time column is ignored, because --fps was given.", stacklevel=2)


@dataclass(frozen=True)
class Stride:
    """Tells the frames on which a detector found nothing from those that it never saw."""

    looked_at: Ints
    """The frames that the file speaks of, in order."""
    every: int | None
    """None while live: then it follows from the frames so far."""
    longest: float

    @classmethod
    def of(cls, looked_at: Ints, given: int | None, fps: float, is_live: bool) -> Stride:
        # Boxes that are seconds apart are rare sightings rather than a stride.
        longest, gaps = max(fps + 1, LEAST_STRIDE_LIMIT), np.diff(looked_at)
        if given or is_live:
            return cls(looked_at, given, longest)
        if len(gaps) < 2:
            return cls(looked_at, 1, longest)
        sizes, counts = np.unique(gaps, return_counts=True)
        usual = int(sizes[counts.argmax()])
        is_regular = counts.max() > 1 and (gaps % usual == 0).mean() >= REGULAR_SHARE
        return cls(looked_at, usual if is_regular and usual <= longest else 1, longest)

    def skips(self, frame: int) -> bool:
        so_far = int(self.looked_at.searchsorted(frame, "right"))
        if so_far == 0 or self.looked_at[so_far - 1] == frame:
            return False
        every = self.every
        if every is None:
            gaps = np.diff(self.looked_at[max(so_far - LATEST_GAPS - 1, 0) : so_far])
            every = int(np.gcd.reduce(gaps)) if len(gaps) > 1 else 1
            every = every if every <= self.longest and (gaps == every).sum() > 1 else 1
        return bool((frame - self.looked_at[so_far - 1]) % every)
