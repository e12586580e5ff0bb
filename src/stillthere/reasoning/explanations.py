"""The ways in which an object can be out of sight: loose behind something, or held by it."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import hypot
from typing import NamedTuple

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate
from stillthere.reasoning.geometry import Grip, side
from stillthere.reasoning.tracks import Track

PACE_S = 0.12
"""Velocity is measured over about this long."""
LONGEST_ROLL_S = 4.0
SPEED_DOUBT = 0.35
"""The share of a predicted path by which it may be wrong."""


class Past(NamedTuple):
    """What an explanation said on one frame, linked to what it said on the frame before."""

    estimate: Estimate
    grip: Grip | None
    earlier: Past | None


@dataclass(slots=True, eq=False)
class Loose:
    """It keeps its own place and motion, behind whatever is there."""

    weight: float
    box: Box
    velocity: tuple[float, float] = (0.0, 0.0)
    stops_in_s: float = 0.0
    spread: float = 0.0
    """How far off the box may be, in pixels."""
    cover: int | None = None
    exposed_s: float = 0.0
    """How long its place has been in plain view."""
    has_rolled: bool = False
    is_outside: bool = False
    offers: dict[int, float] = field(default_factory=dict)
    """For each thing that came over it, the chance already given to that thing's holding it."""
    serial: int = 0
    estimate: Estimate = LOST
    past: Past | None = None

    def roll(self, seconds: float) -> None:
        """Go on, slowing evenly to a stop."""
        if not self.stops_in_s:
            return
        self.has_rolled = True
        seconds = min(seconds, self.stops_in_s)
        kept = 1 - seconds / self.stops_in_s
        (vx, vy), reach = self.velocity, seconds * (1 + kept) / 2
        self.box = self.box.moved(vx * reach, vy * reach)
        self.spread += SPEED_DOUBT * hypot(vx, vy) * reach
        self.velocity, self.stops_in_s = (vx * kept, vy * kept), self.stops_in_s - seconds


@dataclass(slots=True, eq=False)
class Held:
    """It is in or under a holder, and goes where that goes."""

    weight: float
    box: Box
    holder: int
    grip: Grip
    floor: Box
    """Where it would be left if the holder's present rise is a lift."""
    risen: float = 0.0
    """In its own heights."""
    was_claimed: bool = False
    disowned_s: float = 0.0
    origin: int | None = None
    """The serial of the loose explanation whose place it was picked up from."""
    estimate: Estimate = LOST
    past: Past | None = None


def last_known(track: Track, clock: float) -> Loose:
    """An object's place and motion at `clock`, from when it was last well in view."""
    faded = track.faded_sightings()
    travel = track.travel(PACE_S, faded)
    if not travel.sure_distance:
        travel = track.travel(2 * PACE_S, faded) if track.is_noisy else travel
    moves = travel.sure_distance > 0.04 * side(track.box)
    loose = Loose(1.0, track.box, spread=track.jitter / 2)
    then = track.seen_at
    if faded:
        then, x1, y1, x2, y2, shift_x, shift_y, _ = track.trail[-1 - faded]
        loose.box = Box(x1, y1, x2, y2).moved(track.shift[0] - shift_x, track.shift[1] - shift_y)
    if track.trail[-1 - faded][7] < 0.8 and track.whole[0] * track.whole[1] > loose.box.area:
        loose.box = Box.around(*loose.box.center, *track.whole)
    if moves:
        loose.velocity, loose.stops_in_s = _motion(track, faded, travel.velocity, travel.seconds)
        loose.roll(track.seen_at - then)
    if faded:
        loose.box = _touching(loose.box, track.box)
    loose.roll(clock - track.seen_at)
    return loose


def _motion(
    track: Track, faded: int, velocity: tuple[float, float], span_s: float
) -> tuple[tuple[float, float], float]:
    """The velocity at the end of the span, and how soon its present slowing would stop it."""
    vx, vy = velocity
    speed = hypot(vx, vy)
    end = track.trail[-1 - faded][0]
    skip = sum(sample[0] > end - span_s + 1e-6 for sample in track.trail)
    before = track.travel(span_s, skip)
    if not before.seconds:
        return velocity, LONGEST_ROLL_S
    earlier = (before.dx * vx + before.dy * vy) / speed
    slower = (earlier - before.slack / 2) / before.seconds - speed
    if slower < 0.1 * speed:
        return velocity, LONGEST_ROLL_S
    braking = slower / ((span_s + before.seconds) / 2)
    kept = max(1 - braking * span_s / 2 / speed, 0.1)
    return (vx * kept, vy * kept), min(speed * kept / braking, LONGEST_ROLL_S)


def _touching(box: Box, glimpse: Box) -> Box:
    """The box, moved as little as it takes to hold the centre of the last glimpse."""
    x, y = glimpse.center
    return box.moved(x - min(max(x, box.x1), box.x2), y - min(max(y, box.y1), box.y2))
