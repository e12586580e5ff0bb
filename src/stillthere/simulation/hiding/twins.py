"""The script in which things just like the target stay in view while it hides."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stillthere.simulation.hiding.containers import covered, dropped, put_in
from stillthere.simulation.hiding.roaming import screen
from stillthere.simulation.hiding.tabletop import Tabletop
from stillthere.simulation.hiding.things import UP, Thing, clearance, move

_TRIES = 12


def twins(table: Tabletop) -> None:
    """Another script plays, with one or two twins that lie, roll past, or are moved later."""
    table.pick((covered, dropped, put_in, screen))(table)
    _add_twin(table, "twin0", table.pick(("crosses", "crosses", "is moved", "lies")))
    if table.chance(0.5):
        _add_twin(table, "twin1", table.pick(("rolls", "lies")))


def _add_twin(table: Tabletop, name: str, role: str) -> None:
    """Find a path that touches nothing. Where there is none, the twin lies still further off."""
    rng, taken, body = table.rng, table.bodies(), table.target.parts[0]
    if body.rotations is not None:
        body = replace(body, rotations=body.rotations[:1])
    twin, tries = table.add(name, [body], (0, 0, 0)), 0
    while True:
        tries += 1
        role = role if tries <= _TRIES else "lies"
        twin.places[:] = table.spot((-6.5, 6.5), (-3.5 - 0.05 * tries, 2))
        if role == "crosses":
            _cross(table, twin)
        elif role == "rolls":
            move([twin], (rng.uniform(0.1, 0.6), 1.0), table.spot((-3, 3), (-1, 1)))
        elif role == "is moved":
            twin.places[:] = table.spot((-6.5, -3), (-3.5, -2.5))
            move([twin], (0.74, 0.94), table.spot((1.5, 3.5), (-0.5, 0.5)), arc=1.2 * UP)
        if clearance(twin.places + table.height / 2 * UP, taken) > table.radius + 0.1:
            break
    if role == "is moved":
        hand = table.add_hand("other hand", side=-1)
        hand.enter((0.5, 0.72), twin.places[0] + table.height * UP, table.radius)
        hand.places += twin.places - twin.places[0]
    else:
        twin.roll()


def _cross(table: Tabletop, twin: Thing) -> None:
    """Pass just before or behind the target, while it is still in view."""
    rng, meets = table.rng, table.rng.uniform(0.14, 0.22)
    passed = table.target.places[table.times.searchsorted(meets)] * (1, 1, 0)
    aside = table.pick((-1, -1, 1)) * (2 * table.radius + rng.uniform(0.2, 1.8))
    run = table.pick((-1, 1)) * rng.uniform(2, 3.2)
    twin.places[:] = passed + np.array([-run, aside, 0])
    move([twin], (0.0, 2 * meets), (2 * run, 0, 0))
