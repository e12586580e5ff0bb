"""Exact boxes of whole projected shapes, for all frames at once.

Every shape's convex hull is the hull of a few balls and discs, and the tangents of their
projections have a closed form.
"""

from __future__ import annotations

from functools import cache
from itertools import product

import numpy as np

from stillthere.simulation.pinhole import Camera, Floats
from stillthere.simulation.scene import SNITCH_TUBE, Body, Scene, Shape

_BALLS_IN_A_RING = 24  # leaves a ring's box short by under 0.9 % of its radius


def whole_boxes(scene: Scene, *, clip: bool = True) -> Floats:
    """Frames x bodies x (x1, y1, x2, y2), hidden parts too.

    With `clip`, a box outside the picture has no area. So has that of a body which is not
    wholly in front of the camera.
    """
    boxes = np.stack([_body_boxes(body, scene.camera) for body in scene.bodies], axis=1)
    return np.clip(boxes, 0, np.tile(scene.camera.size, 2)) if clip else boxes


def depths(scene: Scene) -> Floats:
    """Frames x bodies: how far each origin lies in front of the camera, along its axis."""
    return scene.camera.to_view(np.stack([body.positions for body in scene.bodies]))[..., 2].T


def _body_boxes(body: Body, camera: Camera) -> Floats:
    to_view = camera.axes if body.rotations is None else camera.axes @ body.rotations
    origins = camera.to_view(body.positions)
    # Most bodies stand still on most frames, and then the box is the one before.
    is_new = np.concatenate([[True], (origins[1:] != origins[:-1]).any(axis=1)])
    if len(to_view) > 1:
        is_new[1:] |= (to_view[1:] != to_view[:-1]).any(axis=(1, 2))
        to_view = to_view[is_new]
    return _posed_boxes(body, origins[is_new], to_view, camera)[np.cumsum(is_new) - 1]


def _posed_boxes(body: Body, origins: Floats, to_view: Floats, camera: Camera) -> Floats:
    centers, radii, are_discs = _hull(body.shape, *body.extent)
    # 3 x pieces x frames, so that the reductions below run over whole rows.
    view = centers @ np.ascontiguousarray(to_view.transpose(1, 2, 0))
    view = view + origins.T[:, None]
    sideways, depth = view[:2], view[2]
    normal = to_view[:, :, 2].T[:, None] if are_discs else np.zeros((3, 1, 1))
    spread = radii[:, None] ** 2

    # A plane x = s z touches the piece where a s^2 - 2 b s + c = 0.
    a = depth**2 - spread * (1 - normal[2] ** 2)
    b = sideways * depth + spread * normal[:2] * normal[2]
    c = sideways**2 - spread * (1 - normal[:2] ** 2)
    in_front = (a > 0) & (depth > 0)
    a = np.where(in_front, a, 1.0)
    reach = np.sqrt(np.maximum(b * b - a * c, 0))
    slopes = np.concatenate([((b - reach) / a).min(axis=1), ((b + reach) / a).max(axis=1)]).T
    boxes = slopes * camera.focal_px + np.array(2 * [*camera.size]) / 2
    boxes[~in_front.all(axis=0)] = 0
    return boxes


@cache
def _unit_rings() -> Floats:
    angles = np.linspace(0, 2 * np.pi, _BALLS_IN_A_RING, endpoint=False)
    ring = np.stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)], axis=1)
    return np.concatenate([np.roll(ring, shift, axis=1) for shift in range(3)])


def _hull(shape: Shape, bottom: float, top: float, half: float) -> tuple[Floats, Floats, bool]:
    """The centres and radii of the pieces, and whether they are level discs rather than balls."""
    if shape is Shape.SPHERE:
        return np.zeros((1, 3)), np.array([bottom]), False
    if shape is Shape.CUBE:
        corners = np.array(list(product((-1, 1), repeat=3))) * (bottom, top, half)
        return corners, np.zeros(8), False
    if shape is Shape.SNITCH:
        return _unit_rings() * bottom, np.array([SNITCH_TUBE * bottom]), False
    ends = np.array([(0, 0, -half), (0, 0, half)], float)
    return ends, np.array([bottom, top]), shape is not Shape.CAPSULE
