"""Weigh each explanation against the outlines, and pass weight between them.

A place in plain view holds nothing. A cover that stops over the object may take it. A hand lets go
of what it holds, and that falls into what is below.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import exp
from typing import TYPE_CHECKING

from stillthere.core.boxes import Box
from stillthere.reasoning.explanations import Held, Loose, Past
from stillthere.reasoning.geometry import Grip, blend, distance, side
from stillthere.reasoning.outlined.rates import RATES
from stillthere.reasoning.outlined.things import HIDDEN_SHARE, Thing, catchers
from stillthere.reasoning.scene import View

if TYPE_CHECKING:
    from stillthere.reasoning.belief import Belief

Things = Mapping[int, Thing]
TOUCHING_SHARE = 0.15
MOST_STOPS = 4
DEEPEST_FALL = 1.5
EARLIER_STOP = 0.4
"""A hand that went on and paused again had likely not let go yet."""
SETTLING_S = 0.4
LATE_S, JUST_VANISHED_S = 0.15, 0.5


def weigh(belief: Belief, things: Things, view: View) -> None:
    for thing in things.values():
        if thing.track.sightings == 1 and belief.stops:
            _turn_up(belief, thing, things)
    for held in list(belief.held):
        if held.holder in things:
            _let_go(belief, held, things, view.scene.step_s)
    for loose in belief.loose:
        _hide(belief, loose, things, view)
    if not belief.stops and belief.loose:
        belief.stops = [max(belief.loose, key=lambda loose: loose.weight).box]


def _hide(belief: Belief, loose: Loose, things: Things, view: View) -> None:
    shares = {i: share for i, thing in things.items() if (share := thing.share_of(loose.box))}
    if loose.cover is None and view.scene.clock - belief.vanished_s < JUST_VANISHED_S:
        # Its last sliver showed beside the cover, and its box may have stayed there too.
        near = loose.box.grown(2.0)
        beside = {i: min(thing.share_of(near) * 2, 0.4) for i, thing in things.items()}
        shares = {i: max(share, shares.get(i, 0.0)) for i, share in beside.items() if share}
    cover = max(shares, key=lambda i: _claim(things[i], shares[i], loose), default=None)
    is_hidden = sum(things[i].share_of(loose.box) for i in shares) >= HIDDEN_SHARE - 0.1
    loose.is_outside = not is_hidden and view.scene.has_left(
        loose.box, loose.velocity, loose.is_outside
    )
    if loose.is_outside:
        return
    in_container = max((shares[i] * things[i].opens_for(loose.box) for i in shares), default=0.0)
    if not loose.has_fallen and things and belief.was_moving:
        loose.has_fallen = True
        for thing, chance in catchers(things.values(), loose.box):
            if shares.get(thing.id, 0) < 0.5 and thing.seen.box.center_y > loose.box.y2:
                weight = loose.weight * RATES.drops_at_once * chance * (1 - in_container)
                loose.weight -= weight
                _give(belief, thing, weight, loose.box, loose.past)
    if cover is None or max(shares.values()) < TOUCHING_SHARE:
        loose.cover = None
        _fade(belief, loose, things, view.scene.step_s)
        return
    if not is_hidden:
        cover = max(
            shares,
            key=lambda i: shares[i] * things[i].seen.score * things[i].room_for(loose.box) ** 0.2,
        )
        if things[cover].area > 0.5 * loose.box.area:
            _shove(belief, loose, things[cover], things)
        else:
            _fade(belief, loose, things, view.scene.step_s / 2)
        shares[cover] = things[cover].share_of(loose.box)
    # A doubtful thing may be bare floor, and then the place is in plain view.
    doubt = 1 - max(
        _hides(belief, things[i], loose.box) for i in shares if shares[i] >= shares[cover] / 2
    )
    _fade(belief, loose, things, view.scene.step_s * max(doubt - 0.3, 0.0))
    if loose.cover != cover and _is_scenery(belief, things[cover]):
        loose.weight *= RATES.scenery_hides
    loose.cover = cover
    loose.offers = {i: chance for i, chance in loose.offers.items() if i in shares}
    containers = max(
        shares[i] * (1 - things[i].agency) * things[i].room_for(loose.box) for i in shares
    )
    for holder in sorted(shares, key=lambda i: things[i].agency):
        thing = things[holder]
        chance = _chance_of_holding(belief, loose, thing, containers) * min(shares[holder] / 0.7, 1)
        offered = loose.offers.get(holder, 0.0)
        if chance > offered:
            weight = loose.weight * (chance - offered) / (1 - offered)
            loose.weight, loose.offers[holder] = loose.weight - weight, chance
            _give(belief, thing, weight, loose.box, loose.past, is_lid=_came(loose, thing) > 0.5)


def _claim(thing: Thing, share: float, loose: Loose) -> float:
    """Which of several things to name as the cover: a container before the hand on it."""
    return min(share, 0.7) * (1.5 - thing.agency) * thing.seen.score + 0.1 * (
        thing.id == loose.cover
    )


def _came(loose: Loose, thing: Thing) -> float:
    """From 0 to 1: whether the thing came to the object, and not the object to the thing."""
    if thing.seen.arrived is not None:
        return min(max((thing.seen.arrived - 0.15) / 0.35, 0.0), 1.0)
    return float(
        not loose.has_rolled or thing.track.travel(0.5).sure_distance > side(loose.box) / 4
    )


def _chance_of_holding(belief: Belief, loose: Loose, thing: Thing, containers: float) -> float:
    # What was in plain view within a thing's outline did not go behind it.
    went_in = belief.sank or (
        belief.clear_box is not None and thing.share_of(belief.clear_box) > 0.8
    )
    entered = RATES.holds_when_dropped_in if went_in else RATES.holds_when_rolled_behind
    container = entered + _came(loose, thing) * (RATES.holds_when_come - entered)
    agent = RATES.agent_holds * (1 - containers * (1 - RATES.agent_beside_container))
    if belief.is_holder:  # A hand may screen a cup, but cannot close around one.
        agent = 0.0
    chance = container + thing.agency * (agent - container)
    is_timed = thing.track.sightings > 1
    settled = max(
        thing.settled(loose.velocity), thing.settled() * (went_in or _came(loose, thing) > 0.5)
    )
    hides = min(_hides(belief, thing, loose.box), thing.room_for(loose.box))
    return chance * settled * hides * is_timed


def _hides(belief: Belief, thing: Thing, box: Box) -> float:
    """The chance that it can hide anything. What the object was seen against must be open."""
    was_there = thing.seen.arrived is not None and thing.seen.arrived < 0.3
    if was_there and belief.clear_box and thing.share_of(belief.clear_box) > 0.6:
        return thing.opens_for(box)
    return thing.seen.score


def _is_scenery(belief: Belief, thing: Thing) -> bool:
    """Whether it stood there all along, and was outlined only after a real cover had left."""
    is_late = thing.track.trail[0][0] > belief.vanished_s + LATE_S
    return is_late and thing.seen.arrived is not None and thing.seen.arrived < 0.3


def _fade(belief: Belief, loose: Loose, things: Things, seconds: float) -> None:
    """Its place has been in plain view for this long."""
    refuted = loose.weight * (1 - exp(-seconds / RATES.exposed_s))
    loose.weight -= refuted
    _refute(belief, refuted, loose, things)


def _shove(belief: Belief, loose: Loose, cover: Thing, things: Things) -> None:
    """Move it back behind its cover, at a cost."""
    before, loose.box = loose.box, cover.tucked_in(loose.box)
    way = distance(before, loose.box) / (side(before) + 4 * loose.spread)
    # Where it vanished is known only roughly, so the first move costs little.
    cost = RATES.shove_cost if loose.cover == cover.id else 1.0
    refuted = loose.weight * min(1 - exp(-cost * way), 0.95)
    loose.weight -= refuted
    if loose.cover == cover.id and cover.settled() < 0.99:
        along = RATES.pushed_along * cover.room_for(before) * (1 - cover.agency * belief.is_holder)
        # If it went along, it kept its place in the cover, and did not slide to the trailing edge.
        place = next((held.box for held in belief.held if held.holder == cover.id), loose.box)
        _give(belief, cover, refuted * along, place, loose.past, _came(loose, cover) > 0.5)
    _refute(belief, refuted, loose, {i: thing for i, thing in things.items() if thing is not cover})


def _refute(belief: Belief, weight: float, loose: Loose, things: Things) -> None:
    belief.lost += RATES.vanishes * weight
    for thing, chance in catchers(things.values(), loose.box):
        _give(belief, thing, weight * RATES.falls * chance, loose.box, loose.past)


def _let_go(belief: Belief, held: Held, things: Things, seconds: float) -> None:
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
        _give(belief, thing, weight, held.box, held.past)
    held.weight *= exp(-RATES.hand_empties_a_second * holder.agency * seconds)


def _turn_up(belief: Belief, thing: Thing, things: Things) -> None:
    """A thing is first seen. If it stands where a hand had the object, it likely has it now."""
    free = belief.lost + sum(loose.weight for loose in belief.loose if loose.cover is None)
    for held in belief.held:
        free += held.weight * (things[held.holder].agency if held.holder in things else 0.5)
    stop = max(belief.stops, key=lambda stop: thing.catches(stop) + thing.share_of(stop))
    arrived = thing.seen.arrived or 0.0
    odds = RATES.left_in_scenery + arrived * (RATES.left_behind - RATES.left_in_scenery)
    fit = thing.catches(stop) * (0.3 + 0.7 * thing.share_of(stop))
    if stop is not belief.stops[-1] and distance(stop, belief.stops[-1]) > side(stop):
        fit *= EARLIER_STOP
    explanations: list[Loose | Held] = [*belief.loose, *belief.held]
    likeliest = max(explanations, key=lambda each: each.weight, default=None)
    _give(belief, thing, odds * free * fit, stop, likeliest.past if likeliest else None)


def _give(
    belief: Belief, thing: Thing, weight: float, box: Box, past: Past | None, is_lid: bool = False
) -> None:
    """Add weight to the explanation that this thing holds the object, at about this place."""
    if weight < 1e-5:
        return
    held = next((held for held in belief.held if held.holder == thing.id), None)
    if not thing.agency and (belief.sank or box.center_y < thing.seen.box.y1):
        # What goes in from above does not hang at the rim.
        depth = min(thing.seen.box.center_y - box.center_y, DEEPEST_FALL * side(box))
        box = box.moved(0, max(depth, 0.0)) if held is None or box is not held.box else box
    if held is None:
        box = thing.tucked_in(box)
        held = Held(0.0, box, thing.id, Grip.of(box, thing.seen.box), box, stood=thing.seen.box)
        held.speed, held.settling_s = thing.speed, SETTLING_S * (not belief.was_moving)
        belief.held.append(held)
    elif weight * thing.settled() > 0.05 * held.weight:
        held.box = thing.tucked_in(blend(held.box, box, weight / (weight + held.weight)))
        held.grip = Grip.of(held.box, thing.seen.box)
    if weight > held.weight:
        held.past, held.is_floorless = past, is_lid and not belief.sank
    held.weight += weight
