"""Scripts in which the target goes into hiding by itself, or is passed by a screen."""

from __future__ import annotations

import numpy as np

from stillthere.simulation.hiding.tabletop import OBLIQUE, OVERHEAD, SIDE, Tabletop
from stillthere.simulation.hiding.things import UP, block, boards, move
from stillthere.simulation.scene import turned_about

_SCREEN_HALF_DEPTH = 0.12


def shelter(table: Tabletop) -> None:
    """The target scurries into a hut or a tunnel, and rests. It may come out again."""
    table.views = (SIDE, OBLIQUE, OVERHEAD)
    rng, target, side = table.rng, table.target, table.side
    length, width = table.radius + rng.uniform(1.2, 1.9), table.radius + rng.uniform(0.7, 1.2)
    bounds = (-length, length), (-width, width), (0, table.height + rng.uniform(0.4, 1.2))
    is_tunnel = table.chance(0.35)
    doors = "-x +x" if is_tunnel else "-x" if side > 0 else "+x"
    parts = boards(*bounds, table.material(), without=f"{doors} -z")
    hut = table.add("shelter", parts, table.spot((0.5, 3), (-0.5, 1.5)))
    table.hollow(hut, *bounds)

    porch = hut.rest - (side * (length + table.radius + 0.3), 0, 0)
    target.places[:] = porch + table.spot((-4, -2.5), (-2.5, 2))
    pause, inside = rng.uniform(0.18, 0.26), rng.uniform(0.4, 0.5)
    move([target], (0.02, pause), porch - target.rest, arc=(0, rng.uniform(-1, 1), 0))
    move([target], (pause + rng.uniform(-0.03, 0.06), inside), hut.rest - porch)
    if table.chance(0.5):
        way, start = 1 if is_tunnel else -1, rng.uniform(0.7, 0.78)
        move([target], (start, start + 0.14), way * (hut.rest - porch))
        move([target], (start + 0.12, 1.0), table.spot((0.8, 1.8), (-1.2, 1.2)) * (way, 1, 1))
    target.turns = turned_about(UP, 0.25 * np.sin(2.5 * target.places[:, 0]))


def screen(table: Tabletop) -> None:
    """The target rolls behind a screen and stops or comes out, or a screen passes before it."""
    table.views = (SIDE, (OBLIQUE[0], 32.0))
    rng, target, side = table.rng, table.target, table.side
    half, height = table.radius + rng.uniform(1.7, 2.5), table.height + rng.uniform(1.3, 2.2)
    thickness = (-_SCREEN_HALF_DEPTH, _SCREEN_HALF_DEPTH)
    board = block((-half, half), thickness, (0, height), table.material())
    thing = table.add("screen", [board], table.spot((-1, 1), (-1.5, -0.5)))
    behind = thing.rest + np.array([0, table.radius + rng.uniform(0.6, 1.0), 0])
    run = np.array([side * (half + table.radius + rng.uniform(1.6, 2.6)), 0, 0])
    way = table.pick(("through", "stops", "passes"))
    if way == "passes":
        target.places[:] = behind
        thing.places += run
        hand = table.add_hand()
        hand.enter((-0.3, -0.05), thing.rest + np.array([side * (half - 0.6), 0, height]), 0.2)
        move([hand, thing], (0.05, 0.5), -run)
        move([hand, thing], (0.5 + rng.uniform(-0.15, 0.1), 1.0), -run)
        return
    target.places[:] = behind - run
    if way == "through":
        target.places += 2 * run * table.times[:, None]
    else:
        slowing = 1 - (1 - np.minimum(table.times / rng.uniform(0.7, 0.95), 1)) ** 2
        target.places += run * slowing[:, None]
    target.roll()
