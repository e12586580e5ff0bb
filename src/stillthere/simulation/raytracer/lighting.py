"""Keeps a frame's light up to date, and finds the tiles that its changes reach.

Shadows on the floor and the wall are soft, so they are worked out on a coarse grid of the
picture and blended. Blocks of that grid share one list of the bodies that may darken them.
"""

from __future__ import annotations

import math

import numpy as np

from stillthere.simulation.raytracer.records import TILE, Record, Records
from stillthere.simulation.raytracer.shading import (
    backdrop_light,
    backdrop_point,
    list_casters,
    may_crowd,
    may_shadow,
)
from stillthere.simulation.raytracer.solids import ray_through
from stillthere.simulation.raytracer.vectors import Vector, compiled, dot, inner, minus, vector

_BLOCK = 4


@inner
def _mark(stale: Records, x1: float, y1: float, x2: float, y2: float) -> None:
    rows, columns = stale.shape
    for row in range(max(int(y1 / TILE), 0), min(math.floor(y2 / TILE) + 1, rows)):
        for column in range(max(int(x1 / TILE), 0), min(math.floor(x2 / TILE) + 1, columns)):
            stale[row, column] = True


@inner
def _mark_body(stale: Records, solid: Record) -> None:
    _mark(stale, solid.box[0] - 1, solid.box[1] - 1, solid.box[2] + 1, solid.box[3] + 1)


@inner
def _is_reached(lamps: Records, moved: Records, point: Vector, margin: float) -> bool:
    for index in range(len(moved)):
        if may_crowd(moved[index], point, margin):
            return True
        for lamp in range(len(lamps)):
            if may_shadow(moved[index], lamps[lamp], point, margin):
                return True
    return False


@inner
def _node_point(view: Record, step: int, row: int, column: int) -> Vector:
    return backdrop_point(view, ray_through(view, float(column * step), float(row * step)))


@inner
def _block_ball(view: Record, step: int, top: int, left: int) -> tuple[Vector, float]:
    """A ball in the world that holds the block's points: its centre and its radius."""
    center, radius = _node_point(view, step, top + _BLOCK // 2, left + _BLOCK // 2), 0.0
    on_wall = 0
    for corner in range(4):
        row, column = top + corner // 2 * (_BLOCK - 1), left + corner % 2 * (_BLOCK - 1)
        point = _node_point(view, step, row, column)
        offset = minus(point, center)
        radius = max(radius, dot(offset, offset))
        on_wall += point[2] > 1e-6
    # A block that is folded over the wall's foot or the horizon reaches past its corners.
    return center, math.sqrt(radius) * 1.01 if on_wall % 4 == 0 else 1e6


@compiled
def relight(
    view: Record,
    lamps: Records,
    solids: Records,
    moved: Records,
    everything: bool,
    grid: Records,
    step: int,
    stale: Records,
    casters: Records,
) -> None:
    """Update the light `grid` and each body's `casters`, and mark the tiles that need painting.

    `moved` holds both the old and the new pose of each body that has changed.
    """
    rows, columns, _ = grid.shape
    near = np.empty(casters.shape[1:], np.int64)
    for top in range(0, rows, _BLOCK):
        for left in range(0, columns, _BLOCK):
            center, radius = _block_ball(view, step, top, left)
            if not (everything or _is_reached(lamps, moved, center, radius)):
                continue
            list_casters(lamps, solids, center, radius, -1, near)
            for row in range(top, min(top + _BLOCK, rows)):
                for column in range(left, min(left + _BLOCK, columns)):
                    point = _node_point(view, step, row, column)
                    red, green, blue = backdrop_light(view, lamps, solids, near, point)
                    node = grid[row, column]
                    if not everything and (node[0] != red or node[1] != green or node[2] != blue):
                        x, y = float(column * step), float(row * step)
                        _mark(stale, x - step, y - step, x + step - 1, y + step - 1)
                    node[0], node[1], node[2] = red, green, blue
    for index in range(len(moved)):
        _mark_body(stale, moved[index])
    for index in range(len(solids)):
        center, reach = vector(solids[index].center), solids[index].reach
        reach += math.sqrt(dot(vector(solids[index].sweep), vector(solids[index].sweep))) / 2
        list_casters(lamps, solids, center, reach, index, casters[index])
        if _is_reached(lamps, moved, center, reach):
            _mark_body(stale, solids[index])
