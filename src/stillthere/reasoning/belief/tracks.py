"""What the sightings of one object add up to: a steady box, its jitter and its motion."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass, field
from math import hypot
from typing import NamedTuple

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.core.sightings import Sighting
from stillthere.reasoning.belief.mending import Mender

ROUNDING_PX = 0.48
"""Jitter up to this is what whole-pixel boxes show when they are exact."""
JITTER_SAMPLES = 50
REST_SAMPLES = 60
TRAIL_SAMPLES = 64
CAMERA_SLIP = 0.3
"""The share of the camera's motion that parallax may leave unexplained."""
LEAST_PARALLAX, MOST_PARALLAX = 0.05, 0.5
PARALLAX_FALLS_S, PARALLAX_RISES_S = 0.7, 4.0
WELL_IN_VIEW = 0.8
INSTANT_S = 0.07
LATELY_S = 0.085
MOMENT_S = 0.25
WAVER_RETURN = 0.4
"""A box has gone back if it is within this share of its step from where it was."""
WOBBLE = 0.01
"""A box may shift by this share of its width without the thing having gone anywhere."""

Sample = tuple[float, float, float, float, float, float, float, float]
"""The clock, a box's four edges, the camera's summed shift in x and y, and the share in view."""


class Travel(NamedTuple):
    """How far something moved through the scene, and how much of that could be error."""

    dx: float
    dy: float
    seconds: float
    slack: float

    @property
    def sure_distance(self) -> float:
        return max(hypot(self.dx, self.dy) - self.slack, 0.0)

    @property
    def velocity(self) -> tuple[float, float]:
        """In pixels a second; zero where the travel could be all error."""
        if not self.sure_distance:
            return 0.0, 0.0
        return self.dx / self.seconds, self.dy / self.seconds


NO_TRAVEL = Travel(0.0, 0.0, 0.0, 0.0)


@dataclass(slots=True)
class Track:
    id: int
    reported: Box
    """The last sighting's box, untouched."""
    box: Box
    """Steadied, completed beyond the picture's edge, and kept in step with the camera."""
    seen_at: float
    score: float = 1.0
    jitter: float = 0.0
    """The standard deviation of an edge, in pixels."""
    sightings: int = 0
    growth: tuple[float, float] = (0.0, 0.0)
    rested: int = 1
    drift: tuple[float, float] = (0.0, 0.0)
    shift: tuple[float, float] = (0.0, 0.0)
    whole: tuple[float, float] = (0.0, 0.0)
    """Its width and height when it was last well in view."""
    trail: deque[Sample] = field(default_factory=lambda: deque(maxlen=TRAIL_SAMPLES))
    before: Box | None = None
    """The box before `reported`, if that is another."""
    wavers: int = 0
    mender: Mender | None = None
    """Where the source has only boxes."""
    parallax: float = MOST_PARALLAX
    """The share of the camera's motion that may pass for this thing's own."""
    sureness: float = 1.0
    """Its score, but slow to fall: the last slivers of anything score low."""

    @property
    def is_noisy(self) -> bool:
        return self.jitter > ROUNDING_PX and self.sightings > 4

    @property
    def is_cut(self) -> bool:
        return self.mender is not None and self.mender.is_cut

    @property
    def rest(self) -> Box | None:
        """The mean of its boxes where it stands, if it does."""
        mender = self.mender
        return mender.rest if mender and mender.has_rested and not mender.strayed else None

    def has_rested_for(self, seconds: float, step_s: float) -> bool:
        return self.mender is not None and self.mender.rested * step_s > seconds

    def learn_parallax(self, own_px: float, camera_px: float, step_s: float) -> None:
        """A camera that only turns leaves a still thing no motion, and then a slow one shows."""
        shown = min(max(2 * own_px / camera_px, LEAST_PARALLAX), MOST_PARALLAX)
        memory_s = PARALLAX_FALLS_S if shown < self.parallax else PARALLAX_RISES_S
        self.parallax += min(step_s / memory_s, 1.0) * (shown - self.parallax)

    def note_score(self, score: float, step_s: float) -> None:
        self.sureness += min(step_s / MOMENT_S, 1.0) * (score - self.sureness)
        self.sureness = max(self.sureness, score)

    def follow_camera(self, camera: CameraMotion, zoom: float) -> None:
        x1, y1, x2, y2 = self.box
        xx, xy, dx, yx, yy, dy = camera
        x, y = (x1 + x2) / 2, (y1 + y2) / 2
        new_x, new_y = xx * x + xy * y + dx, yx * x + yy * y + dy
        half_w, half_h = (x2 - x1) * zoom / 2, (y2 - y1) * zoom / 2
        self.box = Box(new_x - half_w, new_y - half_h, new_x + half_w, new_y + half_h)
        if self.mender:
            self.mender.follow_camera(new_x - x, new_y - y, zoom)
        self.shift = (self.shift[0] + new_x - x, self.shift[1] + new_y - y)

    def see(self, sighting: Sighting, clock: float, size: Size, is_touched: bool = False) -> None:
        box = sighting.box
        x1, y1, x2, y2 = box
        in_view = 1.0 if sighting.visibility is None else sighting.visibility
        self.sightings += 1
        if box != self.reported:
            self._measure_jitter(box)
            self._note_waver(box)
        elif self.jitter or self.before:
            self._measure_jitter(box)
            self.before = None
        self.reported = box
        if x1 <= 1 or y1 <= 1 or x2 >= size[0] - 1 or y2 >= size[1] - 1:
            x1, y1, x2, y2 = box = self._completed(box, size)
        elif in_view >= WELL_IN_VIEW:
            self.whole = (x2 - x1, y2 - y1)
        is_noisy = self.is_noisy
        if self.mender:
            noise = self.jitter if is_noisy else 0.0
            x1, y1, x2, y2 = box = self.mender.mended(box, self.box, is_touched, noise)
        self.box = self._steadied(box) if is_noisy else box
        self.seen_at, self.score = clock, sighting.score
        self.trail.append((clock, x1, y1, x2, y2, *self.shift, in_view))

    def _measure_jitter(self, box: Box) -> None:
        # Motion changes a box's size smoothly, so the second difference of its size is jitter.
        x1, y1, x2, y2 = box
        a1, b1, a2, b2 = self.reported
        wider, taller = x2 - x1 - a2 + a1, y2 - y1 - b2 + b1
        sample = (abs(wider - self.growth[0]) + abs(taller - self.growth[1])) / 5.53
        self.growth = (wider, taller)
        most = 3 * self.jitter + 0.02 * (x2 - x1 + y2 - y1)
        count = self.sightings if self.sightings < JITTER_SAMPLES else JITTER_SAMPLES
        self.jitter += ((sample if sample < most else most) - self.jitter) / count

    def _note_waver(self, box: Box) -> None:
        """A box that steps out and straight back has not followed any motion."""
        if self.before and self.mender and self.mender.has_rested:
            step = max(abs(new - old) for new, old in zip(box, self.reported, strict=True))
            back = max(abs(new - old) for new, old in zip(box, self.before, strict=True))
            self.wavers += back < WAVER_RETURN * step
        self.before = self.reported

    def _completed(self, box: Box, size: Size) -> Box:
        """Give back what the picture's edge cut off."""
        width, height = self.whole
        if not width or not height:
            return box
        x1, y1, x2, y2 = box
        left, top = abs(x1) <= 1, abs(y1) <= 1
        right, bottom = abs(x2 - size[0]) <= 1, abs(y2 - size[1]) <= 1
        if not (top or bottom):
            width *= (y2 - y1) / height
        elif not (left or right):
            height *= (x2 - x1) / width
        if left != right:
            x1, x2 = (min(x1, x2 - width), x2) if left else (x1, max(x2, x1 + width))
        if top != bottom:
            y1, y2 = (min(y1, y2 - height), y2) if top else (y1, max(y2, y1 + height))
        return Box(x1, y1, x2, y2)

    def _steadied(self, box: Box) -> Box:
        """The mean of the sightings while it rests, and the newest one when it moves."""
        x1, y1, x2, y2 = self.box
        d1, e1, d2, e2 = box[0] - x1, box[1] - y1, box[2] - x2, box[3] - y2
        dx, dy = (d1 + d2) / 2, (e1 + e2) / 2
        drift_x, drift_y = 0.65 * self.drift[0] + 0.35 * dx, 0.65 * self.drift[1] + 0.35 * dy
        jitter = self.jitter
        if hypot(dx, dy) > 2.9 * jitter or hypot(drift_x, drift_y) > 1.15 * jitter:
            self.rested, self.drift = 1, (0.0, 0.0)
        else:
            self.rested, self.drift = min(self.rested + 1, REST_SAMPLES), (drift_x, drift_y)
        gain = 1 / self.rested
        wider, taller = (d2 - d1) / 2, (e2 - e1) / 2
        if hypot(wider, taller) > 2.9 * jitter:
            size_gain, self.rested = 1.0, min(self.rested, 3)
        else:
            size_gain = 1 / (self.rested + 1.5)
        dx, dy, wider, taller = dx * gain, dy * gain, wider * size_gain, taller * size_gain
        return Box(x1 + dx - wider, y1 + dy - taller, x2 + dx + wider, y2 + dy + taller)

    def travel(self, seconds: float, skip: int = 0) -> Travel:
        """Its motion over about this long, up to `skip` sightings before the last."""
        trail = self.trail
        end = len(trail) - 1 - skip
        if end < 1:
            return NO_TRAVEL
        now, x1, y1, x2, y2, shift_x, shift_y, _ = trail[end]
        start, since = end - 1, now - seconds * 1.25
        while start and trail[start - 1][0] >= since:
            start -= 1
        then, a1, b1, a2, b2, old_x, old_y, _ = trail[start]
        shift_x -= old_x
        shift_y -= old_y
        return Travel(
            _common(x1 - a1 - shift_x, x2 - a2 - shift_x),
            _common(y1 - b1 - shift_y, y2 - b2 - shift_y),
            now - then,
            2.5 * self.jitter + CAMERA_SLIP * hypot(shift_x, shift_y),
        )

    def is_faster_than(self, speed: float, within_s: float) -> bool:
        """Whether it moves at this many pixels a second, going by the last `within_s` at most."""
        wobble = WOBBLE * (self.box[2] - self.box[0])
        dx, dy, seconds, slack = self.travel(min(LATELY_S, within_s))
        way = hypot(dx, dy)
        if way - slack - wobble > speed * seconds:
            return True
        # Slow motion rises above the jitter only over a longer time, but a clear stop counts now.
        if way + slack / 2 <= 0.6 * speed * seconds:
            return False
        # The box of a thing that is mostly hidden is a guess, and its return is no motion.
        span_s = min(MOMENT_S, within_s)
        for sample in reversed(self.trail):
            ago_s = self.seen_at - sample[0]
            if ago_s > 1.25 * span_s:
                break
            if sample[7] < WELL_IN_VIEW <= self.trail[-1][7]:
                span_s = max(0.75 * ago_s, min(LATELY_S, span_s))
                break
        moment = self.travel(span_s)
        return moment.sure_distance - wobble > speed * moment.seconds

    def faded_sightings(self) -> int:
        """How many of the last sightings showed much less of it than those before."""
        shares = [s[7] for s in reversed(self.trail) if s[0] > self.seen_at - 3 * MOMENT_S]
        enough = WELL_IN_VIEW * max(shares)
        return next(count for count, share in enumerate(shares) if share >= enough)


def _common(one: float, other: float) -> float:
    """The motion that two opposite edges share. One edge alone is a change of shape."""
    if one * other <= 0:
        return 0.0
    mean, limit = (one + other) / 2, 1.5 * min(abs(one), abs(other))
    return max(-limit, min(limit, mean))
