"""Each shape as quadrilaterals, for a renderer that needs a mesh."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillthere.simulation.pinhole import Floats
from stillthere.simulation.scene import CUP_RIBS, SNITCH_TUBE, Body, Shape

_SIDES = 64
_AXIS = 1e-5  # a ring this small stands in for a point, so that every face has four corners
_GROOVE = ((-0.03, 0), (-0.02, 0), (0, 0.015), (0.02, 0), (0.03, 0))  # height and depth


class Mesh(NamedTuple):
    """In the body's own axes."""

    vertices: Floats
    faces: NDArray[np.int64]
    """Faces x 4, anticlockwise from outside."""
    pattern_places: Floats
    """Faces x 4 x (u, v), in repeats of the pattern."""


def mesh_of(body: Body) -> Mesh:
    sides = 4 if body.shape is Shape.CUBE else _SIDES
    radii, heights = _profile(body).T
    angles = (np.arange(sides) + 0.5) * 2 * np.pi / sides
    rings = np.outer(np.maximum(radii, _AXIS), np.exp(1j * angles)).ravel()
    vertices = np.stack([rings.real, rings.imag, np.repeat(heights, sides)], axis=1)
    if body.shape is Shape.CUBE:
        vertices[:, 1] *= body.extent[1] / body.radius
    ring, side = np.divmod(np.arange((len(radii) - 1) * sides), sides)
    corner_rings, corner_sides = np.add.outer(ring, (0, 0, 1, 1)), np.add.outer(side, (0, 1, 1, 0))
    faces = corner_rings * sides + corner_sides % sides

    x, y, z = vertices[faces].transpose(2, 0, 1) / body.material.pattern_size
    around = (corner_sides + 0.5) / sides * body.pattern_repeats
    if body.shape is Shape.CUBE:
        around = np.where(side[:, None] % 2, y, x)
    is_cap = (heights[ring] == heights[ring + 1])[:, None]
    places = np.stack([np.where(is_cap, x, around), np.where(is_cap, y, z)], axis=2)

    if body.shape is Shape.SNITCH:
        faces = np.concatenate([faces + turn * len(vertices) for turn in range(3)])
        vertices = np.concatenate([np.roll(vertices, turn, axis=1) for turn in range(3)])
        places = np.tile(places, (3, 1, 1))
    return Mesh(vertices, faces, places)


def _profile(body: Body) -> Floats:
    """The radii and heights that sweep out the shape about its axis, from the bottom up."""
    bottom, top, half = body.extent
    if body.shape is Shape.SNITCH:
        return (bottom, 0) + SNITCH_TUBE * bottom * _arc(-180, 180)
    if body.shape is Shape.SPHERE:
        return bottom * np.vstack([_arc(-90, 0)[:-1], _arc(0, 90)])
    if body.shape is Shape.CAPSULE:
        return np.vstack([bottom * _arc(-90, 0) - (0, half), bottom * _arc(0, 90) + (0, half)])
    if body.shape is Shape.CUP:
        ribs = [(rib + up, depth) for rib in CUP_RIBS for up, depth in _GROOVE]
        shares, depths = np.array([(0, 0), *ribs, (1, 0)]).T
        radii = bottom + (top - bottom) * shares - depths * bottom
        return np.vstack([np.stack([radii, (2 * shares - 1) * half], axis=1), (0, half)])
    if body.shape is Shape.CONE:
        return np.array([(0, -half), (bottom, -half), (0, half)])
    corner = bottom * (np.sqrt(2) if body.shape is Shape.CUBE else 1)
    return np.array([(0, -half), (corner, -half), (corner, half), (0, half)])


def _arc(first_degrees: float, last_degrees: float) -> Floats:
    angles = np.radians(np.linspace(first_degrees, last_degrees, 17))
    return np.stack([np.cos(angles), np.sin(angles)], axis=1)
