"""Light, shadow and colour at a point, as amounts of linear light."""

from __future__ import annotations

import math

from stillthere.simulation.patterns import SIDE
from stillthere.simulation.raytracer.records import CAPSULE, CUBE, SNITCH, Record, Records
from stillthere.simulation.raytracer.solids import (
    CAP,
    INSIDE,
    distance_to_backdrop,
    gap_to,
    is_round,
    normal_at,
    seen_from,
    to_body,
    to_world,
)
from stillthere.simulation.raytracer.vectors import (
    Vector,
    along,
    dot,
    inner,
    minus,
    mixed,
    ramp,
    scaled,
    times,
    unit,
    vector,
)
from stillthere.simulation.scene import POOL_DEPTH

_CROWDING_REACH = 2.0  # a body dims the sky for the floor within this many of its own reaches
_HAZE = 0.012  # rubber gives back this much light uncoloured
_FAR = 1e4
_GOLDEN = 0.381966


@inner
def may_shadow(solid: Record, lamp: Record, point: Vector, margin: float) -> bool:
    """Whether the solid can take any of a lamp's light from within `margin` of a point."""
    offset = minus(vector(solid.center), point)
    ahead, reach = dot(offset, vector(lamp.direction)), solid.reach + margin
    width = reach + lamp.softness * (ahead + reach)
    return ahead > -reach and dot(offset, offset) - ahead * ahead < width * width


@inner
def may_crowd(solid: Record, point: Vector, margin: float) -> bool:
    offset = minus(vector(solid.center), point)
    return dot(offset, offset) < (_CROWDING_REACH * solid.reach + margin) ** 2


@inner
def _clearance_of_round(solid: Record, start: Vector, ray: Vector) -> float:
    """For a ball or a capsule, whose nearest point to a ray has a closed form."""
    if solid.shape == CAPSULE:
        height = (start[2] - ray[2] * dot(start, ray)) / (1 - ray[2] * ray[2] + 1e-9)
        start = start[0], start[1], start[2] - min(max(height, -solid.half), solid.half)
    ahead = -dot(start, ray)
    if ahead <= 0:
        return _FAR
    return (math.sqrt(max(dot(start, start) - ahead * ahead, 0.0)) - solid.bottom) / ahead


@inner
def _clearance_by_search(solid: Record, start: Vector, ray: Vector, enough: float) -> float:
    """For a convex solid the angle has one minimum along the ray: a golden-section search."""
    middle = -dot(start, ray)
    low, high = max(middle - solid.reach, 0.01 * solid.reach), middle + 1.02 * solid.reach
    best = low + _GOLDEN * (high - low)
    angle = gap_to(solid, along(start, ray, best)) / best
    for _ in range(7):
        if angle < enough:
            break
        trial = low + high - best
        trial_angle = gap_to(solid, along(start, ray, trial)) / trial
        if trial_angle < angle:
            best, trial, angle = trial, best, trial_angle
        low, high = (trial, high) if trial < best else (low, trial)
    return angle


@inner
def light_past(solid: Record, lamp: Record, point: Vector) -> float:
    """The share of a lamp that shows past the solid, by the angle at which a ray clears it."""
    start, ray = seen_from(solid, point, 0.0), to_body(solid, vector(lamp.direction))
    if is_round(solid):
        angle = _clearance_of_round(solid, start, ray)
    else:
        angle = _clearance_by_search(solid, start, ray, -lamp.softness)
    passing = ramp(0.5 + 0.5 * angle / lamp.softness)
    return 0.35 + 0.65 * passing if solid.shape == SNITCH else passing


@inner
def backdrop_point(view: Record, ray: Vector) -> Vector:
    return along(vector(view.eye), ray, min(distance_to_backdrop(view, ray), _FAR))


@inner
def list_casters(
    lamps: Records, solids: Records, point: Vector, margin: float, but: int, casters: Records
) -> None:
    """List who may darken the space within `margin` of a point, leaving out solid `but`.

    `casters` has a row for each lamp and a last one for the sky. Each list ends with -1.
    """
    for row in range(len(lamps) + 1):
        count = 0
        for index in range(len(solids)):
            if row == len(lamps):
                matters = may_crowd(solids[index], point, margin)
            else:
                matters = may_shadow(solids[index], lamps[row], point, margin)
            if matters and index != but:
                casters[row, count] = index
                count += 1
        casters[row, count] = -1


@inner
def lamp_share(
    lamps: Records, solids: Records, casters: Records, lamp: int, point: Vector
) -> float:
    share, place = 1.0, 0
    while share > 0 and casters[lamp, place] >= 0:
        caster = solids[casters[lamp, place]]
        if may_shadow(caster, lamps[lamp], point, 0.0):
            share *= light_past(caster, lamps[lamp], point)
        place += 1
    return share


@inner
def backdrop_light(
    view: Record, lamps: Records, solids: Records, casters: Records, point: Vector
) -> Vector:
    """The light that falls on a point of the floor or the wall."""
    sky, place = view.ambient, 0
    while casters[len(lamps), place] >= 0:
        solid = solids[casters[len(lamps), place]]
        if may_crowd(solid, point, 0.0):
            own = seen_from(solid, point, 0.0)
            fade = ramp(_CROWDING_REACH - math.sqrt(dot(own, own)) / solid.reach)
            sky *= 1 - 0.85 * fade / (1 + max(gap_to(solid, own), 0.0) / solid.bottom) ** 2
        place += 1
    light, on_wall = (sky, sky, sky), point[1] > view.wall_y - 1e-6
    for lamp in range(len(lamps)):
        cosine = -lamps[lamp].direction[1] if on_wall else lamps[lamp].direction[2]
        if cosine > 0:
            share = lamp_share(lamps, solids, casters, lamp, point)
            light = along(light, vector(lamps[lamp].color), cosine * share)
    away = dot(point, point)
    return scaled(light, 1 - POOL_DEPTH * away / (away + view.pool_radius * view.pool_radius))


@inner
def albedo(paint: Record, tiles: Records, u: float, v: float, contrast: float) -> Vector:
    """The paint's colour at (u, v), which count repeats of its pattern."""
    x, y = u * SIDE, v * SIDE
    left, top = math.floor(x), math.floor(y)
    x, y = x - left, y - top
    right, below = (left + 1) & (SIDE - 1), (top + 1) & (SIDE - 1)
    left, top, kind = left & (SIDE - 1), top & (SIDE - 1), paint.pattern
    upper = tiles[kind, top, left] * (1 - x) + tiles[kind, top, right] * x
    lower = tiles[kind, below, left] * (1 - x) + tiles[kind, below, right] * x
    share = paint.pattern_mean + (upper + (lower - upper) * y - paint.pattern_mean) * contrast
    return mixed(vector(paint.color), vector(paint.second_color), share)


@inner
def plane_albedo(view: Record, paint: Record, tiles: Records, ray: Vector, axis: int) -> Vector:
    """The colour where a ray meets the floor (axis 2) or the wall (axis 1)."""
    if paint.pattern == 0:
        return vector(paint.color)
    height = abs(view.eye[2] if axis == 2 else view.wall_y - view.eye[1])
    slant = 1 / max(abs(ray[2] if axis == 2 else ray[1]), 1e-4)
    x, y, z = scaled(along(vector(view.eye), ray, height * slant), paint.per_length)
    # Far away a pixel spans much of the pattern, which would shimmer, so it fades to its mean.
    span = 8 * height * slant * slant * paint.per_length / view.focal_px
    return albedo(paint, tiles, x, y if axis == 2 else z, 1 / (1 + span * span))


@inner
def _body_albedo(solid: Record, tiles: Records, point: Vector, face: int) -> Vector:
    if solid.pattern == 0:
        return vector(solid.color)
    x, y, z = scaled(point, solid.per_length)
    if solid.shape == CUBE:
        u, v = (y if face == 0 else x), (y if face == 2 else z)
    elif face == CAP:
        u, v = x, y
    else:
        u, v = math.atan2(y, x) * solid.per_radian, z
    return albedo(solid, tiles, u, v, 1.0)


@inner
def _surroundings(view: Record, mirrored: Vector) -> Vector:
    """What a mirror shows, lamps apart: the lit floor, a dim horizon, and the sky."""
    # Light and dark sides to the room are what tells metal from paint on an upright face.
    x, y, z = mirrored
    level = x * x + y * y + 0.05
    wave = x * (x * x - 3 * y * y) / (level * math.sqrt(level))
    sides = 0.3 + 1.5 * ramp(0.5 + 0.6 * wave + 0.3 * y)
    if z < 0:
        return scaled(vector(view.floor_glow), sides * (0.6 + 0.7 * ramp(-2.5 * z)))
    sky = view.ambient * sides * (0.45 + 0.7 * z)
    return sky, sky, sky


@inner
def body_color(
    view: Record,
    lamps: Records,
    lit: Records,
    tiles: Records,
    solid: Record,
    ray: Vector,
    point: Vector,
    face: int,
) -> Vector:
    """The colour of a point in the body's own axes. `lit` is the share of each lamp it gets."""
    color = _body_albedo(solid, tiles, point, face)
    if face == INSIDE and solid.shape != CUBE:
        return scaled(color, 0.4 * view.ambient)
    normal = unit(to_world(solid, normal_at(solid, point, face)))
    facing = -dot(normal, ray)
    mirrored = along(ray, normal, 2 * facing)
    sky = view.ambient * (0.5 + 0.5 * normal[2])
    diffuse = along((sky, sky, sky), vector(view.floor_glow), 0.4 - 0.4 * normal[2])
    sheen = glints = (0.0, 0.0, 0.0)
    for index in range(len(lamps)):
        toward, light = vector(lamps[index].direction), vector(lamps[index].color)
        cosine = dot(normal, toward)
        if cosine > 0:
            diffuse = along(diffuse, light, cosine * lit[index])
            # Lamps are mirrored as if tall, so that they draw a streak down a cup.
            off = minus(mirrored, toward)
            miss = off[0] * off[0] + off[1] * off[1] + 0.12 * off[2] * off[2]
            shown = lit[index] * min(4 * cosine, 1.0)
            sheen = along(sheen, light, shown / (1 + 2.5 * miss) ** 2)
            glints = along(glints, light, shown / (1 + 22 * miss) ** 2)
    around = _surroundings(view, mirrored)
    if solid.metal:
        reflected = along(along(along(around, diffuse, 0.1), sheen, 1.0), glints, 6.0)
        return along(times(color, reflected), glints, 0.35)
    grazing = 0.03 + 0.25 * (1 - max(facing, 0.0)) ** 4
    matte = along(along(times(color, diffuse), diffuse, _HAZE), sheen, 0.035)
    return along(along(matte, glints, 0.6 * solid.gloss), around, grazing * solid.gloss)
