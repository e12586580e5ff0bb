"""What a cover's own motion says about whether it holds the thing that it hides."""

from __future__ import annotations

from math import hypot

from stillthere.core.boxes import side
from stillthere.reasoning.belief.explanations import Loose
from stillthere.reasoning.belief.grips import seating
from stillthere.reasoning.belief.tracks import INSTANT_S, LATELY_S, MOMENT_S, Track

ARRIVAL_S = 0.5
SETTLED_WIDTHS_PER_S = 2.0
LIFT_WIDTHS_PER_S = 0.5
TURNING_LIFT_WIDTHS_PER_S = 2.5
"""Parallax makes small rises of its own."""
ERRING_LIFT_WIDTHS_PER_S, LIFT_START_S = 1.5, 0.15
"""On a detector's boxes, a lift is this fast, and was hardly moving so long ago."""
REDRAWN = 1.3
SUREST_HOLD = 0.97


def chance_of_holding(
    loose: Loose, cover: Track, claimants: tuple[int, ...], shoved: float
) -> float:
    """The chance that this cover has the object, and does not just stand in front of it.

    It is high for a cover that came to the object, has stopped against it, and stands squarely
    around it. `shoved` is how strongly the object had to be moved to stay hidden behind it.
    """
    box, is_claimed = cover.box, cover.id in claimants
    if not is_claimed and box.area < loose.box.area:
        return 0.0
    fit = seating(loose.box, box, loose.spread)
    offered = loose.offers.get(cover.id, 0.0)
    if is_claimed:
        fit = 0.8 + 0.2 * fit
    elif 0.02 + fit < 0.97 * offered:
        return 0.0
    is_new = cover.seen_at - cover.trail[0][0] < MOMENT_S
    arrival = cover.travel(ARRIVAL_S)
    came = arrival.sure_distance > 0.25 * side(loose.box)
    if came and not is_claimed and not any(loose.velocity):
        came = arrival.dy > 0 or loose.box.moved(arrival.dx, arrival.dy).share_within(box) < 0.5
    if is_claimed and shoved and came:
        return min(1 - (1 - offered) * (1 - shoved), SUREST_HOLD)
    came = came or ((is_new or is_claimed) and not loose.has_rolled)
    vx, vy = cover.travel(INSTANT_S).velocity
    slip = hypot(vx - loose.velocity[0], vy - loose.velocity[1]) / box.width
    settled = 1 / (1 + (slip / SETTLED_WIDTHS_PER_S) ** 2)
    if is_claimed and not any(loose.velocity):
        # With no seating to go by, only slowing down tells a cover that stays from one that passes.
        if len(cover.trail) < 2:
            return 0.0
        settled /= 1 + (2 * hypot(vx, vy) / (hypot(*arrival.velocity) + 0.1 * box.width)) ** 4
    chance = settled * (0.02 + (SUREST_HOLD - 0.02) * fit if came else 0.004)
    if box.area < 1.25 * loose.box.area:
        chance *= 0.2
    return chance if is_claimed or not claimants else 0.05 * chance


def rise_of(holder: Track, view_turns: bool, errs: bool) -> float:
    """The pixels by which a holder was lifted since its last sighting.

    A lift goes straight up the picture. So does a slide away from the camera, but that shrinks.
    """
    trail = holder.trail
    if len(trail) < 2:
        return 0.0
    last, before = trail[-1], trail[-2]
    rise = before[4] - last[4] + last[6] - before[6]
    if rise <= 0:
        return 0.0
    travel = holder.travel(INSTANT_S)
    if not travel.sure_distance or -travel.dy < 2.5 * abs(travel.dx):
        return 0.0
    width = last[3] - last[1]
    least = TURNING_LIFT_WIDTHS_PER_S if view_turns else LIFT_WIDTHS_PER_S
    if -travel.dy < least * width * travel.seconds:
        return 0.0
    if errs and not _is_sudden(holder, -travel.dy / travel.seconds):
        return 0.0
    widest = max(s[3] - s[1] for s in list(trail)[-4:])
    return rise if widest - width <= 3 * holder.jitter else 0.0


def _is_sudden(holder: Track, speed: float) -> bool:
    """Jitter hides the shrinking of a slide, but that gathers speed more slowly than a lift."""
    trail = holder.trail
    if len(trail) < 3 or trail[-1][0] - trail[-2][0] > 2.5 * (trail[-2][0] - trail[-3][0]):
        return False  # It has only just shown again.
    earlier = holder.travel(LATELY_S, sum(s[0] > holder.seen_at - LIFT_START_S for s in trail))
    is_fast = speed > ERRING_LIFT_WIDTHS_PER_S * holder.box.width
    return is_fast and hypot(earlier.dx, earlier.dy) <= 0.25 * speed * earlier.seconds


def was_redrawn(holder: Track) -> bool:
    """Whether its box changed more between two sightings than a thing's outline does."""
    if len(holder.trail) < 2:
        return False
    last, before = holder.trail[-1], holder.trail[-2]
    wider = (last[3] - last[1]) / (before[3] - before[1])
    taller = (last[4] - last[2]) / (before[4] - before[2])
    is_steady = 1 / REDRAWN < wider < REDRAWN and 1 / REDRAWN < taller < REDRAWN
    return not is_steady and last[0] - before[0] < LATELY_S
