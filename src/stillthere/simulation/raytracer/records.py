"""A scene as flat NumPy records, which compiled code can read."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillthere.simulation.outlines import whole_boxes
from stillthere.simulation.patterns import pattern_tiles
from stillthere.simulation.scene import SNITCH_TUBE, Body, Material, Pattern, Scene, Shape, linear

Record = Any
Records = NDArray[Any]

SPHERE, CUBE, CYLINDER, CONE, SNITCH, CUP, CAPSULE = range(len(Shape))

_PAINT = [
    ("color", "f8", 3),
    ("second_color", "f8", 3),
    ("pattern", "i8"),
    ("pattern_mean", "f8"),
    ("per_length", "f8"),
    ("metal", "i8"),
    ("gloss", "f8"),
]
PAINT = np.dtype(_PAINT)
SOLID = np.dtype(
    [
        ("center", "f8", 3),
        ("rotation", "f8", (3, 3)),
        ("sweep", "f8", 3),  # how far it moves while the shutter is open
        ("box", "f8", 4),  # of everywhere that it is while the shutter is open
        ("blur_px", "f8"),
        ("shape", "i8"),
        ("bottom", "f8"),
        ("top", "f8"),
        ("half", "f8"),
        ("reach", "f8"),  # the radius of a ball around it
        ("per_radian", "f8"),
        *_PAINT,
    ]
)
LAMP = np.dtype([("direction", "f8", 3), ("color", "f8", 3), ("softness", "f8")])
VIEW = np.dtype(
    [
        ("eye", "f8", 3),
        ("corner", "f8", 3),  # the ray through pixel (0, 0), which changes
        ("per_x", "f8", 3),  # by this for each pixel to the right
        ("per_y", "f8", 3),  # and by this for each pixel down
        ("width", "i8"),
        ("height", "i8"),
        ("focal_px", "f8"),
        ("wall_y", "f8"),
        ("ambient", "f8"),
        ("pool_radius", "f8"),
        ("floor_glow", "f8", 3),  # the light that the floor gives back
    ]
)
NO_WALL = 1e6
TILE = 8
"""The side, in pixels, of the squares that are painted or left as they are."""


def solids_of(scene: Scene) -> Records:
    """Frames x bodies."""
    solids = np.zeros((scene.frame_count, len(scene.bodies)), SOLID)
    for index, body in enumerate(scene.bodies):
        solid = solids[:, index]
        solid["center"] = body.positions
        solid["rotation"] = np.eye(3) if body.rotations is None else body.rotations
        if scene.frame_count > 1:
            solid["sweep"] = np.gradient(body.positions, axis=0) * scene.shutter
        solid["shape"] = list(Shape).index(body.shape)
        solid["bottom"], solid["top"], solid["half"] = body.extent
        solid["reach"] = _reach(body)
        solid["per_radian"] = body.pattern_repeats / (2 * np.pi)
        _paint(solid, body.material)
    opening = closing = _search_boxes(scene, solids, -0.5)
    if scene.shutter:
        closing = _search_boxes(scene, solids, 0.5)
    solids["box"][..., :2] = np.minimum(opening, closing)[..., :2]
    solids["box"][..., 2:] = np.maximum(opening, closing)[..., 2:]
    solids["blur_px"] = np.abs(closing - opening).max(axis=-1)
    return solids


def views_of(scene: Scene) -> Records:
    """One a frame."""
    camera, views = scene.camera, np.zeros(scene.frame_count, VIEW)
    right, down, forward = camera.axes.transpose(1, 0, 2)
    width, height = camera.size
    views["eye"] = camera.positions
    views["per_x"], views["per_y"] = right / camera.focal_px, down / camera.focal_px
    views["corner"] = forward - views["per_x"] * width / 2 - views["per_y"] * height / 2
    views["width"], views["height"], views["focal_px"] = width, height, camera.focal_px
    views["wall_y"] = NO_WALL if scene.wall is None else scene.wall.y
    views["ambient"], views["pool_radius"] = scene.ambient, scene.pool_radius
    lamps, floor = lamps_of(scene), backdrop_of(scene)[0]
    albedo = floor["color"] + (floor["second_color"] - floor["color"]) * floor["pattern_mean"]
    views["floor_glow"] = albedo * (scene.ambient + lamps["direction"][:, 2] @ lamps["color"])
    return views


def lamps_of(scene: Scene) -> Records:
    lamps = np.zeros(len(scene.lights), LAMP)
    for lamp, light in zip(lamps, scene.lights, strict=True):
        lamp["direction"] = np.divide(light.direction, np.linalg.norm(light.direction))
        lamp["color"] = linear(light.color) * light.strength
        lamp["softness"] = max(light.softness, 1e-3)
    return lamps


def backdrop_of(scene: Scene) -> Records:
    """The paints of the floor and of the wall."""
    paints = np.zeros(2, PAINT)
    _paint(paints[:1], scene.floor)
    _paint(paints[1:], scene.floor if scene.wall is None else scene.wall.material)
    return paints


def _paint(records: Records, material: Material) -> None:
    pattern = list(Pattern).index(material.pattern)
    records["color"] = linear(material.color)
    records["second_color"] = linear(material.second_color)
    records["pattern"], records["pattern_mean"] = pattern, pattern_tiles()[pattern].mean()
    records["per_length"] = 1 / material.pattern_size
    records["metal"], records["gloss"] = material.metal, material.gloss


def _reach(body: Body) -> float:
    bottom, top, half = body.extent
    return {
        Shape.SPHERE: bottom,
        Shape.CUBE: float(np.linalg.norm((bottom, top, half))),
        Shape.SNITCH: bottom * (1 + SNITCH_TUBE),
        Shape.CAPSULE: bottom + half,
    }.get(body.shape, float(np.hypot(max(bottom, top), half)))


def _search_boxes(scene: Scene, solids: Records, moment: float) -> NDArray[np.float64]:
    """Where rays may meet each body at one moment of the exposure, from -0.5 to 0.5."""
    centers = solids["center"] + moment * solids["sweep"]
    bodies = (replace(body, positions=centers[:, i]) for i, body in enumerate(scene.bodies))
    boxes = whole_boxes(replace(scene, bodies=tuple(bodies)), clip=False)
    # A body that reaches past the camera has no box, yet may show anywhere.
    depth = scene.camera.to_view(centers.transpose(1, 0, 2))[..., 2].T
    boxes[~boxes.any(axis=-1) & (depth > -solids["reach"])] = (0, 0, *scene.camera.size)
    return boxes
