"""Where a ray meets a shape, which way the surface faces there, and how far a point is from it."""

from __future__ import annotations

import math

from stillthere.simulation.raytracer.records import CAPSULE, CUBE, CUP, SNITCH, SPHERE, Record
from stillthere.simulation.raytracer.vectors import Vector, along, dot, inner, minus, unit, vector
from stillthere.simulation.scene import CUP_RIBS, SNITCH_TUBE

MISS = 1e30
SIDE, CAP, INSIDE = 0, 1, 2
"""Faces. A cube's are its three axes."""


@inner
def ray_through(view: Record, x: float, y: float) -> Vector:
    across = along(vector(view.corner), vector(view.per_x), x)
    return unit(along(across, vector(view.per_y), y))


@inner
def to_body(solid: Record, v: Vector) -> Vector:
    m = solid.rotation
    return (
        m[0, 0] * v[0] + m[1, 0] * v[1] + m[2, 0] * v[2],
        m[0, 1] * v[0] + m[1, 1] * v[1] + m[2, 1] * v[2],
        m[0, 2] * v[0] + m[1, 2] * v[1] + m[2, 2] * v[2],
    )


@inner
def to_world(solid: Record, v: Vector) -> Vector:
    m = solid.rotation
    return (
        m[0, 0] * v[0] + m[0, 1] * v[1] + m[0, 2] * v[2],
        m[1, 0] * v[0] + m[1, 1] * v[1] + m[1, 2] * v[2],
        m[2, 0] * v[0] + m[2, 1] * v[1] + m[2, 2] * v[2],
    )


@inner
def seen_from(solid: Record, point: Vector, moment: float) -> Vector:
    """A world point in the body's own axes, at a moment of the exposure from -0.5 to 0.5."""
    return to_body(solid, minus(point, along(vector(solid.center), vector(solid.sweep), moment)))


@inner
def distance_to_backdrop(view: Record, ray: Vector) -> float:
    to_floor = -view.eye[2] / ray[2] if ray[2] < 0 else MISS
    to_wall = (view.wall_y - view.eye[1]) / ray[1] if ray[1] > 0 else MISS
    return min(to_floor, to_wall)


@inner
def _meet_ball(start: Vector, ray: Vector, radius: float) -> float:
    middle = -dot(start, ray)
    chord = middle * middle - dot(start, start) + radius * radius
    return middle - math.sqrt(chord) if chord > 0 else MISS


@inner
def _meet_cube(start: Vector, ray: Vector, halves: Vector) -> tuple[float, int]:
    enters, leaves, face = -MISS, MISS, 0
    for axis in range(3):
        per_length = 1 / ray[axis] if ray[axis] != 0 else MISS
        middle, half = -start[axis] * per_length, halves[axis] * abs(per_length)
        if middle - half > enters:
            enters, face = middle - half, axis
        leaves = min(leaves, middle + half)
    return (enters if enters < leaves else MISS), face


@inner
def _meet_lathe(solid: Record, start: Vector, ray: Vector) -> tuple[float, int]:
    """A cylinder, cone or cup, or a capsule's shaft."""
    slope = (solid.top - solid.bottom) / (2 * solid.half)
    radius = (solid.top + solid.bottom) / 2 + slope * start[2]
    a = ray[0] * ray[0] + ray[1] * ray[1] - (slope * ray[2]) ** 2
    b = start[0] * ray[0] + start[1] * ray[1] - radius * slope * ray[2]
    chord = b * b - a * (start[0] * start[0] + start[1] * start[1] - radius * radius)
    if chord < 0:
        return MISS, SIDE
    nearest, face = MISS, SIDE
    root = math.sqrt(chord)
    entering = (-b - root) / a
    if abs(start[2] + entering * ray[2]) <= solid.half:
        return entering, SIDE
    if ray[2] < 0 or solid.shape != CUP:
        height, rim = (solid.half, solid.top) if ray[2] < 0 else (-solid.half, solid.bottom)
        to_cap = (height - start[2]) / ray[2]
        x, y, _ = along(start, ray, to_cap)
        if x * x + y * y <= rim * rim:
            nearest, face = to_cap, CAP
    else:
        x, y, _ = along(start, ray, (-solid.half - start[2]) / ray[2])
        if x * x + y * y <= solid.bottom * solid.bottom:
            nearest, face = (solid.half - start[2]) / ray[2], INSIDE
            leaving = (-b + root) / a
            if abs(start[2] + leaving * ray[2]) <= solid.half:
                nearest = leaving
    return nearest, face


@inner
def _from_nearest_ring(point: Vector, radius: float) -> Vector:
    x, y, z = point
    if abs(x) <= min(abs(y), abs(z)):
        flat = (0.0, y, z)
    elif abs(y) <= abs(z):
        flat = (x, 0.0, z)
    else:
        flat = (x, y, 0.0)
    return along(point, unit(flat), -radius)


@inner
def _meet_snitch(solid: Record, start: Vector, ray: Vector) -> float:
    length, end = _meet_ball(start, ray, solid.reach), solid.reach - dot(start, ray)
    while length < end:
        offset = _from_nearest_ring(along(start, ray, length), solid.bottom)
        gap = math.sqrt(dot(offset, offset)) - SNITCH_TUBE * solid.bottom
        if gap < 0.004 * solid.bottom:
            return length
        length += gap
    return MISS


@inner
def meet(solid: Record, eye: Vector, world_ray: Vector, moment: float) -> tuple[float, int]:
    """The distance along a unit ray to the solid, or MISS, and the face that it meets."""
    start, ray = seen_from(solid, eye, moment), to_body(solid, world_ray)
    length, face = MISS, SIDE
    if solid.shape == SPHERE:
        length = _meet_ball(start, ray, solid.bottom)
    elif solid.shape == CUBE:
        length, face = _meet_cube(start, ray, (solid.bottom, solid.top, solid.half))
    elif solid.shape == SNITCH:
        length = _meet_snitch(solid, start, ray)
    else:
        length, face = _meet_lathe(solid, start, ray)
        if solid.shape == CAPSULE and (length == MISS or face != SIDE):
            lower = _meet_ball((start[0], start[1], start[2] + solid.half), ray, solid.bottom)
            upper = _meet_ball((start[0], start[1], start[2] - solid.half), ray, solid.bottom)
            length, face = min(lower, upper), SIDE
    return (length if length > 0 else MISS), face


@inner
def _from_shaft(solid: Record, point: Vector) -> Vector:
    return point[0], point[1], point[2] - min(max(point[2], -solid.half), solid.half)


@inner
def normal_at(solid: Record, point: Vector, face: int) -> Vector:
    """In the body's own axes, and of any length."""
    x, y, z = point
    if solid.shape == SPHERE:
        return point
    if solid.shape == CAPSULE:
        return _from_shaft(solid, point)
    if solid.shape == SNITCH:
        return _from_nearest_ring(point, solid.bottom)
    if solid.shape == CUBE:
        # Edges are shaded as if bevelled, so that they catch the light.
        edge = 0.08 * min(solid.bottom, solid.top, 4 * solid.half)
        flat_x, flat_y, flat_z = solid.bottom - edge, solid.top - edge, solid.half - edge
        return (
            x - min(max(x, -flat_x), flat_x),
            y - min(max(y, -flat_y), flat_y),
            z - min(max(z, -flat_z), flat_z),
        )
    out = math.sqrt(x * x + y * y) + 1e-12
    if face == CAP:
        bevel = max(out / (solid.top if z > 0 else solid.bottom) - 0.88, 0.0) * 6 / out
        return x * bevel, y * bevel, math.copysign(1.0, z)
    rise = (solid.bottom - solid.top) / (2 * solid.half)
    if face == INSIDE:
        return -x / out, -y / out, -rise
    if solid.shape == CUP:
        rise += _cup_ribs((z + solid.half) / (2 * solid.half))
    return x / out, y / out, rise


@inner
def _cup_ribs(height: float) -> float:
    """The tilt of a cup's rolled rim and moulded ribs, by the share of its height."""
    if height < 0.05:
        return (height - 0.02) * 45
    from_rib = min(abs(height - CUP_RIBS[0]), abs(height - CUP_RIBS[1]), abs(height - CUP_RIBS[2]))
    return max(0.55 - from_rib * 36, 0.0)


@inner
def is_round(solid: Record) -> bool:
    """Whether its hull is a ball or a capsule."""
    shape = solid.shape
    return (shape == SPHERE) | (shape == SNITCH) | (shape == CAPSULE)


@inner
def gap_to(solid: Record, point: Vector) -> float:
    """About the signed distance to the solid's convex hull, from a point in its own axes."""
    if is_round(solid):
        offset = _from_shaft(solid, point) if solid.shape == CAPSULE else point
        return math.sqrt(dot(offset, offset)) - solid.bottom
    above = abs(point[2]) - solid.half
    if solid.shape == CUBE:
        a, b = abs(point[0]) - solid.bottom, abs(point[1]) - solid.top
        beside = math.sqrt(a * a + b * b) if a > 0 and b > 0 else max(a, b)
    else:
        height = min(max(0.5 + point[2] / (2 * solid.half), 0.0), 1.0)
        radius = solid.bottom + (solid.top - solid.bottom) * height
        beside = math.sqrt(point[0] * point[0] + point[1] * point[1]) - radius
    if beside > 0 and above > 0:
        return math.sqrt(beside * beside + above * above)
    return max(beside, above)
