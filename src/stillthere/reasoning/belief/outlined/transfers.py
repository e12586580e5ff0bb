"""Pass weight to a new holder: a hand lets go, and what it held falls into what is below."""

from __future__ import annotations

from collections.abc import Mapping
from math import exp
from typing import TYPE_CHECKING

from stillthere.core.boxes import Box, blend, distance, side
from stillthere.reasoning.belief.explanations import Held, Loose, Past
from stillthere.reasoning.belief.grips import Grip
from stillthere.reasoning.belief.outlined.rates import RATES
from stillthere.reasoning.belief.outlined.things import Thing, Things, catchers

if TYPE_CHECKING:
    from stillthere.reasoning.belief.hypotheses import Belief

MOST_STOPS = 4
DEEPEST_FALL = 1.5
EARLIER_STOP = 0.4
"""A hand that went on and paused again had likely not let go yet."""
SETTLING_S = 0.4


def refute(belief: Belief, weight: float, loose: Loose, things: Things) -> None:
    belief.lost += RATES.vanishes * weight
    for thing, chance in catchers(things.values(), loose.box):
        give(belief, thing, weight * RATES.falls * chance, loose.box, loose.past)


def let_go(belief: Belief, held: Held, things: Things, seconds: float) -> None:
    holder = things[held.holder]
    pauses = holder.agency * holder.settled()
    if pauses > 0.3 and held.weight > 0.1 and all(s.iou(held.box) < 0.3 for s in belief.stops):
        belief.stops = [*belief.stops[:1], *belief.stops[1:][2 - MOST_STOPS :], held.box]
    if not holder.agency:
        return
    others = [thing for thing in things.values() if thing is not holder]
    for thing, chance in catchers(others, held.box):
        rate = RATES.lets_go_a_second * (pauses + 0.2 * holder.agency) * chance
        weight = held.weight * (1 - exp(-rate * seconds))
        held.weight -= weight
        give(belief, thing, weight, held.box, held.past)
    held.weight *= exp(-RATES.hand_empties_a_second * holder.agency * seconds)


def turn_up(belief: Belief, thing: Thing, things: Things) -> None:
    """A thing is first seen. If it stands where a hand had the object, it likely has it now."""
    free = belief.lost + sum(loose.weight for loose in belief.loose if loose.cover is None)
    for held in belief.held:
        free += held.weight * (things[held.holder].agency if held.holder in things else 0.5)

    def fit_at(stop: Box) -> float:
        is_earlier = distance(stop, belief.stops[-1]) > side(stop)
        return thing.catches(stop) * (0.3 + 0.7 * thing.share_of(stop)) * EARLIER_STOP**is_earlier

    stop = max(belief.stops, key=fit_at)
    arrived = 0.5 if thing.seen.arrived is None else thing.seen.arrived
    odds = RATES.left_in_scenery + arrived * (RATES.left_behind - RATES.left_in_scenery)
    explanations: list[Loose | Held] = [*belief.loose, *belief.held]
    likeliest = max(explanations, key=lambda each: each.weight, default=None)
    give(belief, thing, odds * free * fit_at(stop), stop, likeliest.past if likeliest else None)


def give(
    belief: Belief, thing: Thing, weight: float, box: Box, past: Past | None, is_lid: bool = False
) -> None:
    """Add weight to the explanation that this thing holds the object, at about this place."""
    if weight < 1e-5:
        return
    held = next((held for held in belief.held if held.holder == thing.id), None)
    if not thing.agency and (
        belief.sank or box.center_y < thing.seen.box.y1 or _fell_in(belief, thing)
    ):
        # What goes in from above does not hang at the rim.
        depth = min(thing.seen.box.center_y - box.center_y, DEEPEST_FALL * side(box))
        box = box.moved(0, max(depth, 0.0)) if held is None or box is not held.box else box
    if held is None:
        box = thing.tucked_in(box)
        held = Held(0.0, box, thing.id, Grip.of(box, thing.seen.box), box, stood=thing.seen.box)
        held.speed, held.settling_s = thing.speed, SETTLING_S * (not belief.was_moving)
        held.is_sliding_over = not belief.was_moving
        belief.held.append(held)
    elif weight * thing.settled() > 0.05 * held.weight:
        held.box = thing.tucked_in(blend(held.box, box, weight / (weight + held.weight)))
        held.grip = Grip.of(held.box, thing.seen.box)
    if weight > held.weight:
        held.past, held.is_floorless = past, is_lid and not belief.sank
    held.weight += weight


def _fell_in(belief: Belief, thing: Thing) -> bool:
    """It vanished from plain view within the outline of a thing that stood there all along."""
    was_there = thing.seen.arrived is not None and thing.seen.arrived < 0.3
    return was_there and belief.clear_box is not None and thing.share_of(belief.clear_box) > 0.8


def drop(belief: Belief, loose: Loose, things: Things, shares: Mapping[int, float]) -> None:
    """What was on the move and vanishes over a container may have just fallen into it."""
    in_container = max((shares[i] * things[i].opens_for(loose.box) for i in shares), default=0.0)
    loose.has_fallen = True
    for thing, chance in catchers(things.values(), loose.box):
        if shares.get(thing.id, 0) < 0.5 and thing.seen.box.center_y > loose.box.y2:
            weight = loose.weight * RATES.drops_at_once * chance * (1 - in_container)
            loose.weight -= weight
            give(belief, thing, weight, loose.box, loose.past)
