"""Each target's way from frame to frame, with the jitter of its box taken out.

The path is cut into the fewest straight, steady legs that stay within a tolerance of it (Douglas
and Peucker's method, with time as well as place). Unlike smoothing, that keeps corners and stops.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import pairwise

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, areas, centres
from stillthere.core.estimates import State
from stillthere.core.rows import Row, TrackedFrame
from stillthere.results.events import with_end_times

CHUNK_FRAMES = 1000
DEVIATIONS = 7.0
"""Two points of pure jitter are hardly ever this many standard deviations apart."""
LEAST_SAMPLES = 8
ROUNDING_PX = 1.0
LEAST_TOLERANCE_PX = 3.0
WOBBLE_SIDES = 0.1
"""A box at rest wanders slowly by about this much, which no test of its steps would show."""
MOST_JITTER_SIDES, MOST_JITTER_PX = 0.5, 8.0
"""Past the greater of these it is no jitter, but an animal that darts about."""
LEAST_REST_S = 0.3
STILL_SIDES_PER_S = 0.1


@dataclass(frozen=True, slots=True)
class Step:
    """One row, and the time and the way until the next."""

    row: Row
    end_s: float
    length_px: float | None = None
    """None where there is no next place to go to."""
    is_still: bool = False
    tolerance_px: float = 0.0
    """A move of less than this may be jitter."""


def steps(
    frames: Iterable[TrackedFrame], fps: float | None, pixel_aspect: float = 1.0
) -> Iterator[Step]:
    """A step for every row. Each target's come in order, but the targets take turns.

    Lengths are in a pixel's height.
    """
    walks: dict[str, _Walk] = {}
    for frame, end_s in with_end_times(frames, fps):
        for gone in walks.keys() - {row.target for row in frame.rows}:
            yield from walks.pop(gone).finish()
        for row in frame.rows:
            if row.target not in walks:
                walks[row.target] = _Walk(pixel_aspect)
            yield from walks[row.target].add(row, end_s)
    for walk in walks.values():
        yield from walk.finish()


@dataclass
class _Walk:
    """One target's latest rows that have a box and follow each other."""

    pixel_aspect: float
    rows: list[tuple[Row, float]] = field(default_factory=list)
    jitter_px: float = 0.0
    was_still: bool = False

    def add(self, row: Row, end_s: float) -> Iterator[Step]:
        if row.box is None or (self.rows and self.rows[-1][0].frame != row.frame - 1):
            yield from self.finish()
        if row.box is None:
            yield Step(row, end_s)
            return
        self.rows.append((row, end_s))
        if len(self.rows) > CHUNK_FRAMES:
            yield from self._steps()[:-1]
            del self.rows[:-1]

    def finish(self) -> list[Step]:
        found = self._steps() if self.rows else []
        self.rows = []
        return found

    def _steps(self) -> list[Step]:
        boxes = np.array([row.box for row, _ in self.rows], float) * ([self.pixel_aspect, 1] * 2)
        times, points = np.array([row.time for row, _ in self.rows]), centres(boxes)
        side = math.sqrt(np.median(areas(boxes)))
        seen = np.array([row.state is State.VISIBLE for row, _ in self.rows])
        if (jitter := _jitter_px(points, seen)) is not None:
            self.jitter_px = jitter
        noise = min(DEVIATIONS * self.jitter_px, max(MOST_JITTER_SIDES * side, MOST_JITTER_PX))
        tolerance = max(noise, WOBBLE_SIDES * side, LEAST_TOLERANCE_PX)
        lengths = _lengths(times, points, tolerance, max(noise, ROUNDING_PX))
        still = lengths <= STILL_SIDES_PER_S * side * np.diff(times)
        if len(still):
            self.was_still = bool(still[-1])
        moves = zip([*lengths.tolist(), None], [*still.tolist(), self.was_still], strict=True)
        return [Step(*row, *move, tolerance) for row, move in zip(self.rows, moves, strict=True)]


def _jitter_px(points: Floats, seen: Flags) -> float | None:
    """One axis's standard deviation. The calmest quarter of the steps has little true turning."""
    turns = np.hypot(*np.diff(points, 2, axis=0).T)[seen[:-2] & seen[1:-1] & seen[2:]]
    if len(turns) < LEAST_SAMPLES:
        return None
    # A second difference has six times the variance, and its length is Rayleigh distributed.
    return float(np.quantile(turns, 0.25)) / math.sqrt(-12 * math.log(0.75))


def _lengths(times: Floats, points: Floats, tolerance: float, fine: float) -> Floats:
    """Legs within `tolerance` tell rests from moves, and those within `fine` measure the moves."""
    lengths = np.zeros(len(points) - 1)
    corners = _corners(times, points, 0, len(lengths), tolerance)
    for start, end in pairwise(corners):
        lasts = times[end] - times[start] >= LEAST_REST_S or len(corners) == 2
        if lasts and math.dist(points[start], points[end]) < tolerance:
            continue
        for first, last in pairwise(_corners(times, points, start, end, fine)):
            shares = np.diff(_shares(times[first : last + 1]))
            lengths[first:last] = math.dist(points[first], points[last]) * shares
    return lengths


def _corners(times: Floats, points: Floats, start: int, end: int, tolerance: float) -> list[int]:
    corners, legs = {start, end}, [(start, end)]
    while legs:
        first, last = legs.pop()
        if last - first < 2:
            continue
        steady = _shares(times[first : last + 1])[:, None] * (points[last] - points[first])
        misses = np.hypot(*(points[first : last + 1] - points[first] - steady).T)
        if misses.max() > tolerance:
            corners.add(worst := first + int(misses.argmax()))
            legs += [(first, worst), (worst, last)]
    return sorted(corners)


def _shares(times: Floats) -> Floats:
    """How far through their span each time is."""
    span = times[-1] - times[0]
    return (times - times[0]) / span if span > 0 else np.linspace(0, 1, len(times))
