"""Scripts in which a hand shuts a drawer or a door on the target."""

from __future__ import annotations

import numpy as np

from stillthere.simulation.hiding.containers import pick_up
from stillthere.simulation.hiding.tabletop import OBLIQUE, SIDE, Tabletop
from stillthere.simulation.hiding.things import UP, WALL, block, boards, move
from stillthere.simulation.props import eased
from stillthere.simulation.scene import Body, Material, turned_about

_STEEL = Material((170, 170, 175), metal=True)
_HANDLE_OUT = 0.95  # far enough for a hand to hold it clear of the front
_HANDLE = 0.2
_INTO_DRAWER = ((38.0, 55.0), (55.0, 72.0))


def drawer(table: Tabletop) -> None:
    """The target lies in an open drawer, or is put there, and the drawer is pushed shut."""
    table.views = _INTO_DRAWER
    rng, target, material = table.rng, table.target, table.material()
    half, depth, sill = rng.uniform(2.0, 3.0), rng.uniform(4.2, 4.8), rng.uniform(0.2, 0.8)
    top, front = sill + table.height + 0.45, table.spot((-2, 0.5), (0.8, 1.6))
    roof = top + rng.uniform(0.2, 1.2)
    shell = boards((-half, half), (0, depth), (0, roof), material, without="-y -z")
    for rail in ((0, sill), (top, roof - 0.02)):
        shell.append(block((0.02 - half, half - 0.02), (0.02, 0.3), rail, material))
    table.add("cabinet", shell, front)

    across, out = (WALL - half, half - WALL), np.array([0, depth - 0.6, 0])
    face = table.material() if table.chance(0.5) else material
    tray = boards(across, (-WALL, depth - 0.3), (sill, top), face, without="+z")
    # The drawer is a part of its cabinet, so it has the same name.
    tray_thing = table.add("cabinet", [*tray, _handle(0, top - 0.5)], front - out)
    table.hollow(tray_thing, across, (0, depth), (sill, top))
    inside = tray_thing.rest + np.array([rng.uniform(-0.4, 0.4), depth - 1.9, sill + WALL])
    handle = tray_thing.rest + np.array([0, -_HANDLE_OUT, top - 0.5 + _HANDLE])

    hand = table.add_hand()
    if table.chance(0.4):
        target.places[:] = front + table.spot((half + 2, half + 3), (-3.5, -2.5))
        pick_up(table, hand, inside * (1, 1, 0), top + 0.3, end=0.36)
        move([hand, target], (0.35, 0.42), (inside[2] - top - 0.3) * UP)
        table.grip(hand, (0.17, 0.42))
        hand.let_go(0.43)
        hand.reach((0.44, 0.56), handle, _HANDLE, over=2.2)
        start, end = 0.57, 0.72
    else:
        target.places[:] = inside
        start = rng.uniform(0.25, 0.4)
        end = start + rng.uniform(0.16, 0.28)
        hand.enter((start - 0.26, start - 0.02), handle, _HANDLE)
    move([hand, tray_thing, target], (start, end), out)
    hand.leave(end + 0.02)


def door(table: Tabletop) -> None:
    """The target stands on a shelf, and a hinged or a sliding door shuts in front of it."""
    table.views = (SIDE, (OBLIQUE[0], 30.0))
    rng, side, material, slides = table.rng, table.side, table.material(), table.chance(0.45)
    width, shelf = rng.uniform(3.2, 4.4), rng.uniform(0.3, 1.8)
    roof = shelf + table.height + rng.uniform(1.5, 2.3)
    # The origin is at the hinge, or where a sliding door's two places meet.
    across, front = (-side * width, side * width * slides), table.spot((0, 2), (0.5, 1.5))
    shell = boards(across, (0, 3), (0, roof), material, without="-y")
    board = (min(across) + 0.02, max(across) - 0.02)
    shell.append(block(board, (0.05, 2.95), (shelf - WALL, shelf), material))
    table.hollow(table.add("cabinet", shell, front), across, (0, 3), (0, roof))
    table.target.places[:] = front + np.array([-side * width * rng.uniform(0.4, 0.62), 1.1, shelf])

    paint = table.material() if table.chance(0.5) else material
    handle_x, handle_z = -side * (width - 0.5), 0.55 * roof
    leaf = block((-side * width, 0), (-WALL, 0), (0.05, roof), paint)
    thing = table.add("door", [leaf, _handle(handle_x, handle_z)], front)
    start, seconds = rng.uniform(0.25, 0.4), rng.uniform(0.18, 0.3)
    ajar = 1 - eased((table.times - start) / seconds)
    thing.turns = turned_about(UP, 0 * ajar if slides else side * rng.uniform(1.6, 2.1) * ajar)
    if slides:
        thing.places[:, 0] += side * width * ajar
    handles = thing.places + thing.turns @ np.array([handle_x, -_HANDLE_OUT, handle_z + _HANDLE])
    hand = table.add_hand()
    hand.enter((start - 0.26, start - 0.02), handles[0], _HANDLE)
    hand.places += handles - handles[0]
    hand.leave(start + seconds + 0.02)


def _handle(x: float, z: float) -> Body:
    out = (-_HANDLE_OUT - 0.1, -0.05)
    return block((x - _HANDLE, x + _HANDLE), out, (z - _HANDLE / 2, z + _HANDLE / 2), _STEEL)
