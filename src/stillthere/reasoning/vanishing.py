"""The explanations to start from, on the frame where an object is first missed."""

from __future__ import annotations

from dataclasses import replace
from math import exp, hypot, log

from stillthere.core.boxes import Box
from stillthere.reasoning.explanations import Loose
from stillthere.reasoning.geometry import side
from stillthere.reasoning.scene import Scene
from stillthere.reasoning.tracks import Track, Travel

PACE_SIZES = 0.25
"""Velocity is measured over the time that it took to move by this share of its own size."""
PACE_SPANS_S = (0.03, 0.07, 0.14, 0.28)
STOP_TIMES_S = (0.0, 0.08, 0.16, 0.3, 0.5, 0.8, 1.3, 2.2, 4.0, 9.0)
USUAL_ROLL_S = 2.0
USUAL_FALL_S = 0.06
ROLL_WIDTH = 1.5
BRAKE_WIDTH = 0.7
FALL_SIZES_PER_S = 4.0
BOOST = 1.0
UNMET_SIZE = 0.5
"""The size of an object that was never seen, as a share of the usual size of those in view."""
UNMET_PLACES = 24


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
        late_s = track.seen_at - then
        box = _touching(box.moved(velocity[0] * late_s, velocity[1] * late_s), track.box)
    return Loose(1.0, box, velocity, spread=track.jitter / 2), braking


def at_vanishing(track: Track, scene: Scene) -> list[Loose]:
    """One explanation for a resting object. For a moving one, one for each time that it may stop."""
    loose, braking = last_known(track)
    vx, vy = loose.velocity
    speed = hypot(vx, vy)
    unseen_s = scene.clock - track.seen_at
    loose.spread += scene.slip(loose.box)
    if not speed:
        return [loose]
    usual_s, width = USUAL_ROLL_S, ROLL_WIDTH
    if braking > 0 and speed / braking < 2 * usual_s:
        usual_s, width = speed / braking, BRAKE_WIDTH
    if vy > 2.5 * abs(vx) and speed > FALL_SIZES_PER_S * side(loose.box):
        usual_s, width = min(usual_s, USUAL_FALL_S), 1.0
    rolls = []
    for serial, stop_s in enumerate(STOP_TIMES_S):
        weight = 0.02 + exp(-((log((stop_s + 0.04) / (usual_s + 0.04)) / width) ** 2) / 2)
        roll = replace(loose, weight=weight, stops_in_s=stop_s, serial=serial, offers={})
        roll.has_rolled = True
        if not stop_s:
            roll.velocity = (0.0, 0.0)
        roll.roll(unseen_s)
        rolls.append(roll)
    return rolls


def never_met(scene: Scene) -> list[Loose]:
    """An object that has not been seen yet may be behind anything that is large enough."""
    boxes = [track.box for track in scene.tracks.values()]
    if len(boxes) < 3:
        return []
    size = UNMET_SIZE * sum(map(side, boxes)) / len(boxes)
    slack = (1 - scene.hiding_share) * size / 2
    places = []
    for track in scene.tracks.values():
        cover = track.box
        # What stands behind a cover stands farther back, and so higher up the picture.
        across, down = cover.width - size + 2 * slack, 0.7 * cover.height - size + slack
        if across <= 0 or down <= 0:
            continue
        columns, rows = 1 + int(across / size / 0.7), 1 + int(down / size / 0.7)
        for column in range(columns):
            for row in range(rows):
                x = cover.center_x + across * ((column + 0.5) / columns - 0.5)
                y = cover.y1 + size / 2 - slack + down * (row + 0.5) / rows
                weight = across * down / columns / rows
                box = Box.around(x, y, size, size)
                places.append(Loose(weight, box, spread=0.25 * size, cover=track.id))
    places = sorted(places, key=lambda place: -place.weight)[:UNMET_PLACES]
    total = sum(place.weight for place in places)
    for serial, place in enumerate(places):
        place.weight, place.serial = place.weight / total, serial
    return places


def _motion(track: Track, faded: int, size: float) -> tuple[tuple[float, float], float]:
    for span_s in PACE_SPANS_S:
        travel = track.travel(span_s, faded)
        if hypot(travel.dx, travel.dy) > PACE_SIZES * size + 2 * travel.slack:
            break
    if travel.sure_distance <= 0.04 * size:
        return (0.0, 0.0), 0.0
    end = track.trail[-1 - faded][0]
    skip = sum(sample[0] > end - travel.seconds + 1e-6 for sample in track.trail)
    vx, vy = travel.velocity
    speed = hypot(vx, vy)
    braking = _braking(track.travel(travel.seconds / 1.2, skip), travel)
    kept = 1 - braking * (travel.seconds / 2 + (BOOST * 0.04 if braking < 0 else 0)) / speed
    if kept <= 0:
        return (0.0, 0.0), 0.0
    kept = min(kept, 2.0)
    return (vx * kept, vy * kept), braking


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
