"""The explanations to start from, on the frame where an object is first missed."""

from __future__ import annotations

from itertools import pairwise
from math import exp, hypot, isnan, log, nan

from stillthere.core.boxes import Box, side
from stillthere.reasoning.belief.explanations import Loose
from stillthere.reasoning.belief.scene import Scene
from stillthere.reasoning.belief.tracks import Track, Travel

PACE_SIZES = 0.25
"""Velocity is measured over the time that it took to move by this share of its own size."""
PACE_SPANS_S = (0.03, 0.07, 0.14, 0.28)
LEAST_MOVE = 0.07
"""A move by less than this share of its size is no motion."""
STOP_TIMES_S = (0.0, 0.08, 0.16, 0.3, 0.5, 0.8, 1.3, 2.2, 4.0, 9.0)
USUAL_ROLL_S = 1.5
CRUISE_SHARE = 0.4
ROLL_WIDTH, BRAKE_WIDTH = 1.1, 0.6
"""The log-normal doubt about when it stops: with no sign of braking, and with one."""
DROP_SIZES_PER_S = 4.0
DROP_SIZES = {0: 0.25, 0.2: 0.2, 0.4: 0.15, 0.6: 0.12, 0.9: 0.1, 1.4: 0.08, 4: 0.06, 20: 0.05}
"""The chance that a drop goes on by so many of its own sizes once it is hidden."""
GUESSED_CAMERA_SLIP = 0.2


def last_known(track: Track) -> tuple[Loose, float]:
    """An object's whole box and velocity when last seen, and by how much a second it slowed.

    They come from when it was last well in view, as a sliver's box tells little.
    """
    faded = track.faded_sightings()
    then, x1, y1, x2, y2, shift_x, shift_y, in_view = track.trail[-1 - faded]
    box = track.box
    if faded:
        box = Box(x1, y1, x2, y2).moved(track.shift[0] - shift_x, track.shift[1] - shift_y)
    if in_view < 0.8 and track.whole[0] * track.whole[1] > box.area:
        box = Box.around(*box.center, *track.whole)
    velocity, braking = _motion(track, faded, side(box))
    if faded:
        steady = track.travel(PACE_SPANS_S[-1], faded).velocity
        if 0.85 < _share_kept(steady, track, faded) < 1.25:
            # It kept its pace while it faded, so what looked like braking was a poor box.
            velocity, braking = steady, 0.0
        late_s = track.seen_at - then
        if any(velocity) and track.box.area > 0.8 * box.area:
            box = Box.around(*track.box.center, box.width, box.height)
        else:
            box = _touching(box.moved(velocity[0] * late_s, velocity[1] * late_s), track.box)
        velocity = _as_glimpsed(velocity, track, faded)
    return Loose(1.0, box, velocity, spread=track.jitter / 2), braking


def at_vanishing(track: Track, scene: Scene) -> list[Loose]:
    """One explanation if it rested. If it moved, one for each time at which it may stop."""
    loose, braking = last_known(track)
    if scene.errs and track.mender and track.mender.has_rested:
        # A detector's last boxes are its worst, and what they show of motion is mostly error.
        loose = Loose(1.0, track.mender.rest, spread=loose.spread)
    vx, vy = loose.velocity
    speed = hypot(vx, vy)
    unseen_s = scene.clock - track.seen_at
    loose.spread += scene.slip(loose.box)
    if scene.camera_guess.evidence:
        loose.spread += GUESSED_CAMERA_SLIP * side(loose.box)
    if not speed:
        return [loose]
    if abs(vy) > 2.5 * abs(vx) and speed > DROP_SIZES_PER_S * side(loose.box):
        return _drops(loose, track, scene)
    usual_s, width, cruise = USUAL_ROLL_S, ROLL_WIDTH, CRUISE_SHARE
    if braking > 0 and speed / braking < 2 * usual_s:
        usual_s, width, cruise = speed / braking, BRAKE_WIDTH, 0.0
    rolls: list[Loose] = []
    for stop_s in STOP_TIMES_S:
        weight = 0.02 + exp(-((log((stop_s + 0.04) / (usual_s + 0.04)) / width) ** 2) / 2)
        rolls.append(_stopping(loose, stop_s * (1 - cruise), weight, len(rolls)))
        rolls[-1].cruises_s = stop_s * cruise
        rolls[-1].roll(unseen_s)
    return rolls


def last_move(track: Track) -> tuple[bool, bool]:
    """Whether it moved within the last second or two, and whether that ended in going down."""
    for seconds in (0.25, 0.8, 2.0):
        dx, dy, _, slack = track.travel(seconds)
        if hypot(dx, dy) > slack + 0.4 * side(track.box):
            return True, dy > 0.6 * abs(dx)
    return False, False


def last_clear_box(track: Track) -> Box:
    _, x1, y1, x2, y2, shift_x, shift_y, _ = track.trail[-1 - track.faded_sightings()]
    return Box(x1, y1, x2, y2).moved(track.shift[0] - shift_x, track.shift[1] - shift_y)


def _stopping(loose: Loose, stop_s: float, weight: float, serial: int) -> Loose:
    velocity = loose.velocity if stop_s else (0.0, 0.0)
    return Loose(weight, loose.box, velocity, stop_s, loose.spread, has_rolled=True, serial=serial)


def _drops(loose: Loose, track: Track, scene: Scene) -> list[Loose]:
    """A quick move up or down is short: it likely ends about where it is first well hidden."""
    (vx, vy), size = loose.velocity, side(loose.box)
    speed = hypot(vx, vy)
    way = [loose.box.moved(vx * s, vy * s) for s in (scene.step_s * n / 8 for n in range(1, 9))]
    shares = [max((s for s, _ in scene.covers(box, track.id)), default=0.0) for box in way]
    if max(shares) < scene.hiding_share / 2:
        loose.stops_in_s = USUAL_ROLL_S
        loose.roll(scene.step_s)
        return [loose]
    entry = next(n for n, share in enumerate(shares) if share >= 0.9 * max(shares))
    left = (_height(track) - (way[entry].y1 - loose.box.y1)) / size if vy > 0 else None
    loose.box = way[entry]
    drops: list[Loose] = []
    for sizes, weight in DROP_SIZES.items():
        if left is not None and left > -0.5:
            weight *= 0.1 + exp(-(((sizes - max(left, 0.0)) / 0.25) ** 2) / 2)
        drops.append(_stopping(loose, 2 * sizes * size / speed, weight, len(drops)))
        drops[-1].roll(scene.step_s * (7 - entry) / 8)
    return drops


def _height(track: Track) -> float:
    """How far it has lately gone straight up, less how far it has come straight down again."""
    height = 0.0
    for before, after in pairwise(track.trail):
        dx = (after[1] + after[3] - before[1] - before[3]) / 2 - after[5] + before[5]
        dy = (after[2] + after[4] - before[2] - before[4]) / 2 - after[6] + before[6]
        size = after[3] - after[1] + after[4] - after[2]
        if abs(dy) > 2.5 * abs(dx) and abs(dy) > 0.5 * size * (after[0] - before[0]):
            height = max(height - dy / size, 0.0)
    return height * (track.box.width + track.box.height)


def _motion(track: Track, faded: int, size: float) -> tuple[tuple[float, float], float]:
    for span_s in PACE_SPANS_S:
        travel = track.travel(span_s, faded)
        if hypot(travel.dx, travel.dy) > PACE_SIZES * size + 2 * travel.slack:
            break
    if travel.sure_distance <= LEAST_MOVE * size:
        return (0.0, 0.0), 0.0
    end = track.trail[-1 - faded][0]
    skip = sum(sample[0] > end - travel.seconds + 1e-6 for sample in track.trail)
    vx, vy = travel.velocity
    speed = hypot(vx, vy)
    braking = _braking(track.travel(travel.seconds / 1.2, skip), travel)
    kept = 1 - braking * travel.seconds / 2 / speed
    if kept <= 0:
        return (0.0, 0.0), 0.0
    kept = min(kept, 2.0)
    return (vx * kept, vy * kept), braking


def _as_glimpsed(velocity: tuple[float, float], track: Track, faded: int) -> tuple[float, float]:
    """The velocity, cut down if the last glimpses show that the object has not kept it."""
    kept = _share_kept(velocity, track, faded)
    if isnan(kept):
        return velocity
    # The centre of a shrinking sliver moves at half the speed.
    kept = min(2.5 * kept, 1.0)
    return (velocity[0] * kept, velocity[1] * kept) if kept > 0.2 else (0.0, 0.0)


def _share_kept(velocity: tuple[float, float], track: Track, faded: int) -> float:
    """How much of this velocity the last glimpses show. NaN where they are too few to tell."""
    vx, vy = velocity
    glimpses = [s for s in list(track.trail)[-faded:] if s[0] >= track.seen_at - 0.2]
    first, last = glimpses[0], glimpses[-1]
    if len(glimpses) < 3 or not any(velocity):
        return nan
    dx = (last[1] + last[3] - first[1] - first[3]) / 2 - last[5] + first[5]
    dy = (last[2] + last[4] - first[2] - first[4]) / 2 - last[6] + first[6]
    return (dx * vx + dy * vy) / (vx * vx + vy * vy) / (last[0] - first[0])


def _braking(before: Travel, after: Travel) -> float:
    """The loss of speed a second, shrunk towards none by as much as it could be error."""
    if not before.seconds:
        return 0.0
    way = hypot(after.dx, after.dy)
    earlier = (before.dx * after.dx + before.dy * after.dy) / way / before.seconds
    slower, error = earlier - way / after.seconds, (after.slack + 0.5) / after.seconds
    slower *= slower * slower / (slower * slower + error * error)
    return slower / ((before.seconds + after.seconds) / 2)


def _touching(box: Box, glimpse: Box) -> Box:
    """The box, moved as little as it takes to hold the centre of the last glimpse."""
    x, y = glimpse.center
    return box.moved(x - min(max(x, box.x1), box.x2), y - min(max(y, box.y1), box.y2))
