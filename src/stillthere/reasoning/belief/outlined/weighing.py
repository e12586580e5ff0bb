"""Weigh each explanation against the outlines.

A place in plain view holds nothing, and a cover that stops over the object may take it.
"""

from __future__ import annotations

from collections.abc import Mapping
from math import exp
from typing import TYPE_CHECKING

from stillthere.core.boxes import Box, distance, side
from stillthere.reasoning.belief.explanations import Loose
from stillthere.reasoning.belief.outlined.rates import RATES
from stillthere.reasoning.belief.outlined.things import HIDDEN_SHARE, Thing, Things
from stillthere.reasoning.belief.outlined.transfers import drop, give, let_go, refute, turn_up
from stillthere.reasoning.belief.scene import View

if TYPE_CHECKING:
    from stillthere.reasoning.belief.hypotheses import Belief

TOUCHING_SHARE = 0.15
LATE_S, JUST_VANISHED_S = 0.15, 0.5


def weigh(belief: Belief, things: Things, view: View) -> None:
    for thing in things.values():
        if belief.stops and (thing.track.sightings == 1 or thing.is_uncovered):
            turn_up(belief, thing, things)
    for held in list(belief.held):
        if held.holder in things:
            let_go(belief, held, things, view.scene.step_s)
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
    if not loose.has_fallen and things and belief.was_moving:
        drop(belief, loose, things, shares)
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
    _offer(belief, loose, things, shares)


def _offer(belief: Belief, loose: Loose, things: Things, shares: Mapping[int, float]) -> None:
    """Give each cover its chance of holding it: once an encounter, at the best moment."""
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
            give(belief, thing, weight, loose.box, loose.past, is_lid=_came(loose, thing) > 0.5)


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
    refute(belief, refuted, loose, things)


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
        give(belief, cover, refuted * along, place, loose.past, _came(loose, cover) > 0.5)
    refute(belief, refuted, loose, {i: thing for i, thing in things.items() if thing is not cover})
