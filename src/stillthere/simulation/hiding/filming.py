"""Where the camera stands, and the scene that it makes of a table."""

from __future__ import annotations

import math
from dataclasses import replace

import numpy as np

from stillthere.core.boxes import Size
from stillthere.simulation.games import drift
from stillthere.simulation.hiding.tabletop import Tabletop
from stillthere.simulation.pinhole import Camera, Floats
from stillthere.simulation.scene import Scene

SIZE = Size(480, 270)


def film(table: Tabletop, hand_held: bool, new_view_from: int | None = None) -> Scene:
    """From the frame `new_view_from` on, the camera stands somewhere else."""
    rng, frames = table.rng, len(table.times)
    view_width = rng.uniform(16.5, 21)
    distance, turn = view_width * rng.uniform(1.2, 1.6), rng.uniform(-18, 18)
    eye, target = _view(table, distance, turn)
    if new_view_from is not None:
        turn -= math.copysign(rng.uniform(18, 28), turn)
        new_eye, new_target = _view(table, distance * rng.uniform(0.9, 1.15), turn)
        is_new = np.arange(frames)[:, None] >= new_view_from
        eye, target = np.where(is_new, new_eye, eye), np.where(is_new, new_target, target)
    if hand_held:
        times_s = np.arange(frames) / table.fps
        eye = eye + drift(rng, times_s) * (1.0, 0.8, 0.3)
        target = target + drift(rng, times_s) * (0.8, 0.3, 0.4)
    camera = Camera.looking_at(eye, target, size=SIZE, focal_px=SIZE.width * distance / view_width)
    scene = table.look.scene(camera, table.props, table.fps, shutter=rng.uniform(0, 0.45))
    return replace(scene, grain=rng.uniform(0.5, 3.5))


def _view(table: Tabletop, distance: float, turn_degrees: float) -> tuple[Floats, Floats]:
    """The eye, and the point that it looks at."""
    rng, turn = table.rng, math.radians(turn_degrees)
    down = math.radians(rng.uniform(*table.pick(table.views)))
    target = np.array([rng.uniform(-0.7, 0.7), 0, rng.uniform(1.7, 2.4) * math.cos(down)])
    level = math.cos(down)
    way = np.array([level * math.sin(turn), -level * math.cos(turn), math.sin(down)])
    return target + distance * way, target
