"""Scripts in which a hand covers the target, puts it into something, or closes over it."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stillthere.simulation.hiding.hands import Hand
from stillthere.simulation.hiding.tabletop import OBLIQUE, OVERHEAD, SIDE, Tabletop
from stillthere.simulation.hiding.things import UP, WALL, Thing, boards, move
from stillthere.simulation.pinhole import Floats
from stillthere.simulation.props import standing
from stillthere.simulation.scene import Body, Shape, turned_about

_GRAVITY = 245.0  # in units a second squared
_RIM = 0.06


class _Vessel(NamedTuple):
    thing: Thing
    radius: float
    height: float


def covered(table: Tabletop) -> None:
    """A cup or a bowl comes down over the target and slides. It may be lifted at the end."""
    table.views = (SIDE, OBLIQUE, OVERHEAD)
    rng, target = table.rng, table.target
    target.places[:] = table.spot((-2.5, 2.5), (-1, 1))
    shape = _cover(table)
    radius, top, half = shape.extent
    start = table.spot((2.8, 3.6), (0, 1.5)) + np.array([table.side * (radius - 1), 0, 0])
    cover = table.add("cover", [shape], target.rest + start)
    table.hollow(cover, (-radius, radius), (-radius, radius), (0, 2 * half))

    hand, above = table.add_hand(), (table.height + 0.7) * UP
    grip = 2 * half * UP
    down = rng.uniform(0.33, 0.4)
    hand.enter((-0.14, 0.06), cover.rest + grip, top + 0.05)
    move([hand, cover], (0.06, 0.16), above)
    move([hand, cover], (0.11, down - 0.07), -start)
    move([hand, cover], (down - 0.1, down), -above)
    slide = table.spot((2, 4), (-1.5, 1)) * (table.pick((-1, 1)), 1, 1)
    end = down + rng.uniform(0.18, 0.25)
    move([hand, cover, target], (down + 0.02, end), slide, arc=(0, rng.uniform(-0.7, 0.7), 0))
    if table.chance(0.35):
        hand.let_go(end + 0.02)
        hand.reach((end + 0.02, 0.82), cover.rest + grip, top + 0.05, over=2.0)
        move([hand, cover], (0.82, 0.92), above)
        move([hand, cover], (0.88, 1.0), (3 * table.side, 1, 0.5))
    else:
        hand.leave(end + 0.02)
    if table.chance(0.55):
        other = shape if table.chance(0.5) else _cover(table)
        across = min(0, table.side * slide[0]) - radius - other.radius - rng.uniform(0.3, 1.2)
        place = target.places[0] + (table.side * across, rng.uniform(-0.5, 1.5), 0)
        table.add("other cover", [other], place)


def dropped(table: Tabletop) -> None:
    """The target is let fall into an open container, which may then be slid."""
    vessel, hand = _vessel(table), table.add_hand()
    let_go = _bring_over(table, hand, vessel) + 0.02
    depth = table.target.rest[2] - WALL
    falling_s = np.maximum(table.times - let_go, 0) * table.seconds
    table.target.places[:, 2] -= np.minimum(_GRAVITY * falling_s**2 / 2, depth)
    table.grip(hand, (0.17, let_go))
    if table.chance(0.45):
        hand.let_go(let_go)
        _take_by_rim(table, hand, vessel, let_go + 0.05, lift=0.0)
    else:
        hand.leave(let_go)


def put_in(table: Tabletop) -> None:
    """The target is lowered into an open container, and the hand comes out empty."""
    vessel, hand = _vessel(table), table.add_hand()
    out = _lower_into(table, hand, vessel)
    if table.chance(0.25):
        _take_by_rim(table, hand, vessel, out, lift=0.0)
    else:
        hand.leave(out - 0.05, rise=0.3)


def lifted_box(table: Tabletop) -> None:
    """The target goes into a box, which is lifted and set down elsewhere."""
    vessel, hand = _vessel(table, square=True), table.add_hand()
    out = _lower_into(table, hand, vessel)
    _take_by_rim(table, hand, vessel, out, lift=table.rng.uniform(1.0, 2.0))


def in_hand(table: Tabletop) -> None:
    """A fist closes over the target and carries it. It keeps it, or sets it down."""
    table.views = (SIDE, OBLIQUE, OVERHEAD)
    rng, target = table.rng, table.target
    target.places[:] = table.spot((-4, 4), (-1, 1))
    is_round = target.parts[0].shape in (Shape.SPHERE, Shape.CAPSULE)
    reach = table.radius if is_round else math.hypot(table.radius, table.height / 2)
    hand, closed = table.add_hand(fist=max(reach + 0.08, 0.8)), rng.uniform(0.26, 0.36)
    hand.enter((0.0, closed), target.rest + table.height / 2 * UP, table.radius)
    offset = table.spot((3.5, 6), (-1.5, 1.5))
    offset[0] = -math.copysign(offset[0], target.rest[0])
    arc = rng.uniform(1, 2.5) * UP
    if table.chance(0.5):
        end = closed + rng.uniform(0.3, 0.4)
        move([hand, target], (closed + 0.03, end), offset, arc)
        hand.leave(end + 0.03, rise=2.0)
        table.grip(hand, (closed - 0.05, end + 0.08))
    else:
        move([hand, target], (closed + 0.03, 0.7), offset + arc, arc / 2)
        move([hand, target], (0.75, 1.0), table.spot((-1.5, 1.5), (-1, 1)))
        table.grip(hand, (closed - 0.05, 1.0))


def pick_up(table: Tabletop, hand: Hand, place: Floats, clear: float, end: float) -> None:
    """Fetch the target, and bring it to `clear` above a place by the time `end`."""
    target = table.target
    hand.enter((-0.04, 0.17), target.rest + table.height * UP, table.radius)
    offset = place - target.rest
    move([hand, target], (0.18, 0.28), clear * UP)
    move([hand, target], (0.245, end), offset)


def _cover(table: Tabletop) -> Body:
    rng, is_bowl = table.rng, table.chance(0.4)
    radius = table.radius + (rng.uniform(1.1, 1.4) if is_bowl else rng.uniform(0.45, 0.65))
    height = table.height + (rng.uniform(0.3, 0.6) if is_bowl else rng.uniform(1.0, 1.7))
    taper = rng.uniform(0.48, 0.58) if is_bowl else rng.uniform(0.68, 0.8)
    return standing(Shape.CUP, radius, table.material(), height, taper)[0]


def _vessel(table: Tabletop, square: bool = False) -> _Vessel:
    """An open pot, bin or box with room for a hand, and the target on the table beside it."""
    rng, material = table.rng, table.material()
    radius = table.radius + rng.uniform(0.95, 1.2)
    height, around = table.height + rng.uniform(1.2, 1.7), (-radius, radius)
    if square or table.chance(0.35):
        name, parts = "box", boards(around, around, (0, height), material, without="+z")
    else:
        cup = standing(Shape.CUP, radius, material, height, rng.uniform(0.82, 0.98))[0]
        mouth_up = turned_about((1, 0, 0), math.pi)
        # Its floor would flicker if it lay in the table's plane.
        pot = replace(cup, positions=cup.positions + 0.03 * UP, rotations=mouth_up)
        name, parts = "pot", [pot]
    across = table.pick((-1, 1))
    thing = table.add(name, parts, table.spot((0.8, 2.8), (0, 1.5)) * (across, 1, 1))
    apart = radius + table.radius + rng.uniform(2.0, 3.2)
    table.target.places[:] = thing.rest + np.array(
        [-across * table.side * apart, rng.uniform(-2, 0), 0]
    )
    table.hollow(thing, around, around, (0, height))
    return _Vessel(thing, radius, height)


def _bring_over(table: Tabletop, hand: Hand, vessel: _Vessel) -> float:
    end = table.rng.uniform(0.38, 0.43)
    pick_up(table, hand, vessel.thing.rest, vessel.height + table.rng.uniform(0.3, 0.9), end)
    return end


def _lower_into(table: Tabletop, hand: Hand, vessel: _Vessel) -> float:
    """Return when the empty hand is out again."""
    over = _bring_over(table, hand, vessel)
    depth = (table.target.rest[2] - WALL) * UP
    move([hand, table.target], (over - 0.02, over + 0.09), -depth)
    table.grip(hand, (0.17, over + 0.09))
    hand.let_go(over + 0.1)
    move([hand], (over + 0.11, over + 0.2), depth - 0.5 * table.height * UP)
    return over + 0.19


def _take_by_rim(table: Tabletop, hand: Hand, vessel: _Vessel, start: float, lift: float) -> None:
    thing, held = vessel.thing, start + 0.08
    rim = thing.rest + np.array([table.side * (vessel.radius - _RIM), 0, vessel.height])
    hand.reach((start, held), rim, _RIM + 0.08, over=0.5)
    offset = table.spot((2.5, 4.5), (-1, 1))
    offset[0] = -math.copysign(offset[0], thing.rest[0])
    end = held + table.rng.uniform(0.17, 0.22)
    move([hand, thing, table.target], (held + 0.01, end), offset, lift * UP)
    hand.leave(end + 0.01)
