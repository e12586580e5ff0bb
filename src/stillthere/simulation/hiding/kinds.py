"""From a seed to a scene of one kind."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.random import Generator

from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.simulation.hiding import containers, furniture, roaming
from stillthere.simulation.hiding.filming import film
from stillthere.simulation.hiding.footage import Cut, HidingScene
from stillthere.simulation.hiding.tabletop import Tabletop
from stillthere.simulation.hiding.twins import twins

_SCRIPTS: dict[str, Callable[[Tabletop], None]] = {
    "covered": containers.covered,
    "dropped": containers.dropped,
    "put-in": containers.put_in,
    "drawer": furniture.drawer,
    "door": furniture.door,
    "in-hand": containers.in_hand,
    "lifted-box": containers.lifted_box,
    "shelter": roaming.shelter,
    "screen": roaming.screen,
    "twins": twins,
}
KINDS = (*_SCRIPTS, "cut")

_MOST_FRAMES = 60
_IN_VIEW_S = 0.4
_LEAST_HIDDEN = 0.25
_TARGET_PX = (18, 50)


def hiding_scene(seed: int) -> HidingScene:
    """The scene of this seed. Its kind is `KINDS[seed % len(KINDS)]`."""
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Give a whole number from 0 up.")
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    # These are drawn once, so that redrawing an unfit scene does not make them rarer.
    hand_held, light, fps = bool(rng.random() < 0.3), rng.random(), float(rng.integers(10, 16))
    seconds = rng.uniform(4.5 if kind == "cut" else 3.5, 5)
    fps = min(fps, 12.0) if kind == "cut" else fps
    frames = min(math.ceil(seconds * fps), _MOST_FRAMES)
    grey_from, gain = (0 if light < 0.2 else None), 1.0
    if light > 0.94:
        grey_from, gain = round(frames * rng.uniform(0.25, 0.7)), rng.uniform(0.45, 0.7)
    while True:
        if kind == "cut":
            scene = _with_cut(rng, frames, fps, hand_held)
        else:
            table = _play(_SCRIPTS[kind], rng, frames, fps)
            scene = HidingScene(film(table, hand_held), kind, table.holders())
        if grey_from is not None:
            scene = replace(scene, grey_from=grey_from, grey_gain=gain)
        if _is_fit(scene):
            return scene


def _play(
    script: Callable[[Tabletop], None], rng: Generator, frames: int, fps: float, waits: int = 0
) -> Tabletop:
    """Tabletop a script, which begins after `waits` frames."""
    steps = frames - 1 - waits
    table = Tabletop(rng, np.maximum(np.arange(frames) - waits, 0) / steps, fps, steps / fps)
    script(table)
    table.clutter(int(rng.integers(2, 11)))
    return table


def _with_cut(rng: Generator, frames: int, fps: float, hand_held: bool) -> HidingScene:
    scripts = [containers.covered, containers.dropped, furniture.door, roaming.shelter]
    length = round(fps * rng.uniform(0.6, 0.9))
    if rng.random() < 0.3:
        # The action waits for the way back: what hides off camera cannot be followed.
        start = math.ceil(fps * rng.uniform(0.5, 0.7))
        end = waits = start + length
    else:
        start, waits = round(frames * rng.uniform(0.62, 0.76)), 0
        end = min(start + length, frames - 3) if rng.random() < 0.6 else frames
    table = _play(scripts[rng.integers(len(scripts))], rng, frames, fps, waits)
    other = film(_play(_elsewhere, rng, frames, fps), hand_held)
    bodies = tuple(replace(body, name=f"{body.name} elsewhere") for body in other.bodies)
    cut = Cut(range(start, end), replace(other, bodies=bodies))
    return HidingScene(film(table, hand_held, new_view_from=end), "cut", table.holders(), cut)


def _elsewhere(table: Tabletop) -> None:
    """A hand at work on another table, with nothing to hide."""
    table.pick((containers.covered, furniture.door, furniture.drawer))(table)
    table.props.remove(table.target)


def _is_fit(scene: HidingScene) -> bool:
    box = scene.first_box
    if not _TARGET_PX[0] <= max(box.width, box.height) <= _TARGET_PX[1]:
        return False
    truth = scene.truth
    return (
        all(true.visibility == 1 for true in truth[: math.ceil(_IN_VIEW_S * scene.fps) + 1])
        and sum(true.state.is_hidden for true in truth) >= _LEAST_HIDDEN * len(truth)
        and all(true.state is not State.OUTSIDE for true in truth)
    )
