"""A path tracer for single pictures: metal mirrors its neighbours, and tints the floor.

It takes plain, still solids. A snitch's `top` is its wire's radius, and its `half` is the radius
of a ball at its middle.
"""

from __future__ import annotations

import math
from typing import cast

import numpy as np

from stillthere.simulation.raytracer.records import SNITCH, Record, Records
from stillthere.simulation.raytracer.solids import (
    MISS,
    _from_nearest_ring,
    _meet_ball,
    meet,
    normal_at,
    ray_through,
    seen_from,
    to_body,
    to_world,
)
from stillthere.simulation.raytracer.vectors import (
    Vector,
    along,
    compiled,
    dot,
    inner,
    minus,
    scaled,
    times,
    unit,
    vector,
)

MOST_LAMPS = 4
STUDIO = np.dtype(
    [
        ("lamp_places", "f8", (MOST_LAMPS, 3)),
        ("lamp_colors", "f8", (MOST_LAMPS, 3)),
        ("lamp_softness", "f8", MOST_LAMPS),
        ("sky", "f8", 3),
        ("sky_slope", "f8", 3),
        ("floor", "f8", 3),
        ("pool_center", "f8", 3),
        ("pool_radius", "f8"),
        ("pool_depth", "f8"),
        ("roughness", "f8"),
        ("glint", "f8"),
        ("sheen", "f8"),
        ("brushing", "f8"),  # how far highlights are drawn out upwards
    ]
)
FLOOR_STEP = 3
"""The floor is smooth, so it is traced at every so many pixels."""
_FLOOR_SAMPLES, _BODY_SAMPLES, _MOST_BOUNCES = 6, 4, 3
_SPOTS = np.array([(0.375, 0.125), (0.875, 0.375), (0.125, 0.625), (0.625, 0.875)])
_SCATTER = np.random.default_rng(0).normal(size=(4093, 3))
_SCATTER /= np.linalg.norm(_SCATTER, axis=1, keepdims=True)
# Numba would compile a function once more for a plain -1.
_NO_SOLID = cast(int, np.int64(-1))


@inner
def _scatter(draw: int) -> Vector:
    return vector(_SCATTER[(draw * 2654435761 >> 7) % len(_SCATTER)])


@inner
def _snitch_gap(solid: Record, point: Vector) -> tuple[float, Vector]:
    offset = _from_nearest_ring(point, solid.reach - solid.top)
    to_wire = math.sqrt(dot(offset, offset)) - solid.top
    to_ball = math.sqrt(dot(point, point)) - solid.half
    return (to_ball, point) if solid.half > 0 and to_ball < to_wire else (to_wire, offset)


@compiled
def _first_met(solids: Records, start: Vector, ray: Vector, left: int) -> tuple[int, int, float]:
    """The nearest solid or -1, its face and its distance. The ray starts on solid `left`."""
    nearest, face, distance = -1, 0, -start[2] / ray[2] if ray[2] < 0 else MISS
    for index in range(len(solids)):
        solid = solids[index]
        offset = minus(vector(solid.center), start)
        ahead = dot(offset, ray)
        chord = solid.reach**2 - dot(offset, offset) + ahead * ahead
        if chord <= 0 or ahead < -solid.reach:
            continue
        length, met_face = MISS, 0
        if solid.shape == SNITCH:
            own, way = seen_from(solid, start, 0.0), to_body(solid, ray)
            gone, end = max(ahead - math.sqrt(chord), 0.03), ahead + math.sqrt(chord)
            while gone < end:
                gap = _snitch_gap(solid, along(own, way, gone))[0]
                if gap < 0.003:
                    length = gone
                    break
                gone += gap
        elif index != left:
            length, met_face = meet(solid, start, ray, 0.0)
        if length < distance:
            nearest, face, distance = index, met_face, length
    return nearest, face, distance


@compiled
def _light_along(studio: Record, solids: Records, start: Vector, ray: Vector, draw: int) -> Vector:
    total, passed, left, is_scattered = (0.0, 0.0, 0.0), (1.0, 1.0, 1.0), _NO_SOLID, False
    for _ in range(_MOST_BOUNCES):
        index, face, distance = _first_met(solids, start, ray, left)
        if distance >= MISS:
            break
        point, normal, is_metal = along(start, ray, distance), (0.0, 0.0, 1.0), False
        if index < 0:
            off = minus(point, vector(studio.pool_center))
            away = (dot(off, off) / studio.pool_radius**2) ** 2
            color = scaled(vector(studio.floor), 1 - studio.pool_depth * away / (1 + away))
        else:
            solid = solids[index]
            own = seen_from(solid, point, 0.0)
            out = normal_at(solid, own, face)
            if solid.shape == SNITCH:
                out = _snitch_gap(solid, own)[1]
            normal, color = unit(to_world(solid, out)), vector(solid.color)
            is_metal = solid.metal > 0
        mirrored = along(ray, normal, -2 * dot(normal, ray))
        for lamp in range(MOST_LAMPS):
            toward = unit(minus(vector(studio.lamp_places[lamp]), point))
            cosine, softness = dot(normal, toward), studio.lamp_softness[lamp]
            if cosine <= 0:
                continue
            draw += 1
            probe = unit(along(toward, _scatter(draw), softness))
            if not is_scattered and _first_met(solids, point, probe, index)[0] >= 0:
                continue
            light, off = times(passed, vector(studio.lamp_colors[lamp])), minus(mirrored, toward)
            miss = off[0] ** 2 + off[1] ** 2 + off[2] ** 2 / studio.brushing
            if is_metal:
                width = (softness + studio.roughness) ** 2
                glint = studio.glint * min(4 * cosine, 1.0) / (1 + miss / width) ** 2
                total = along(total, times(light, color), glint + 0.08 * cosine)
                total = along(total, light, 0.04 * glint)
            else:
                total = along(total, times(light, color), cosine)
                total = along(total, light, studio.sheen * cosine / (1 + 2 * miss) ** 2)
        passed, start, left, draw = times(passed, color), point, index, draw + 1
        if is_scattered:
            break
        if is_metal:
            ray = unit(along(mirrored, _scatter(draw), studio.roughness))
        elif index >= 0:
            # Sampling would speckle rubber, and a network would know it by that.
            glow = scaled(vector(studio.floor), 0.55 * (0.5 - 0.5 * normal[2]))
            return along(total, times(passed, along(glow, vector(studio.sky), 0.6)), 1.0)
        else:
            ray, is_scattered = unit(along(normal, _scatter(draw), 0.99)), True
    sky = max(1 + dot(ray, vector(studio.sky_slope)), 0.0)
    return along(total, times(passed, vector(studio.sky)), sky)


@compiled
def trace(
    view: Record, studio: Record, solids: Records, floor: Records, bodies: Records, ids: Records
) -> Records:
    """Fill the floor's light, the bodies' light with their cover, and who shows at each pixel.

    Gives the pixels that each body would have with nothing before it. There and in `ids`, a
    snitch counts as a ball. `bodies` starts at 0, and `ids` at -1.
    """
    eye, draw = vector(view.eye), 0
    for row in range(floor.shape[0]):
        for column in range(floor.shape[1]):
            ray = ray_through(view, (column + 0.5) * FLOOR_STEP, (row + 0.5) * FLOOR_STEP)
            # From just above the floor, so that the bodies before it are not met.
            start = along(eye, ray, (1e-3 - eye[2]) / ray[2]) if ray[2] < 0 else eye
            for _ in range(_FLOOR_SAMPLES):
                draw += 17
                light = _light_along(studio, solids, start, ray, draw)
                for channel in range(3):
                    floor[row, column, channel] += light[channel] / _FLOOR_SAMPLES
    wholes = np.zeros(len(solids))
    for y in range(view.height):
        for x in range(view.width):
            nearest, is_near = MISS, False
            for index in range(len(solids)):
                solid, box = solids[index], solids[index].box
                if box[0] - 1 < x < box[2] and box[1] - 1 < y < box[3]:
                    ray, is_near = ray_through(view, x + 0.5, y + 0.5), True
                    if solid.shape == SNITCH:
                        length = _meet_ball(minus(eye, vector(solid.center)), ray, solid.reach)
                    else:
                        length = meet(solid, eye, ray, 0.0)[0]
                    wholes[index] += length < MISS
                    if length < nearest:
                        nearest, ids[y, x] = length, index
            for sample in range(_BODY_SAMPLES if is_near else 0):
                ray = ray_through(view, x + _SPOTS[sample, 0], y + _SPOTS[sample, 1])
                if _first_met(solids, eye, ray, _NO_SOLID)[0] >= 0:
                    draw += 17
                    light = _light_along(studio, solids, eye, ray, draw)
                    for channel in range(3):
                        bodies[y, x, channel] += min(light[channel], 3.0) / _BODY_SAMPLES
                    bodies[y, x, 3] += 1 / _BODY_SAMPLES
    return wholes
