"""Labelled pictures of CATER's objects, in which all that a renderer may do otherwise is random."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stillthere.core.frames import Image
from stillthere.formats.cater_classes import KINDS, SNITCH, Kind
from stillthere.formats.lacater import FRAME_SIZE
from stillthere.simulation.cater import Part, body_of
from stillthere.simulation.cater_camera import POSITION_SPREAD, USUAL_POSITION
from stillthere.simulation.outlines import whole_boxes
from stillthere.simulation.pinhole import Camera, Floats
from stillthere.simulation.raytracer import Renderer, bounces
from stillthere.simulation.raytracer.records import Record, Records, solids_of, views_of
from stillthere.simulation.scene import Body, Scene, turned_about

_PLAIN = [kind for kind in KINDS if kind != SNITCH]
_CONES = [kind for kind in _PLAIN if kind.shape == "cone" and kind.size != "small"]
_LIKE_THE_SNITCH = [
    kind
    for kind in _PLAIN
    if kind.size == "small" and kind.color in ("yellow", "brown") and kind.material == "metal"
]
_BUILT_IN_SHARE = 0.25
"""These are drawn as `simulate` draws them, so that the detector serves there too."""


class Picture(NamedTuple):
    image: Image
    ids: NDArray[np.int8]
    """The object at each pixel, or -1."""
    boxes: Floats
    """Whole, and not cut to the picture."""
    class_ids: NDArray[np.int64]
    shares: Floats
    """How much of each object's part of the picture is unhidden."""


def random_picture(part: Part, number: int) -> Picture:
    """It depends on nothing but the two arguments."""
    rng = np.random.default_rng([list(Part).index(part), number])
    kinds, bodies = zip(*_objects(rng), strict=True)
    scene = Scene(_camera(rng), bodies)
    solids = _painted(rng, scene, kinds)
    width, height = scene.camera.size
    step = bounces.FLOOR_STEP
    floor = np.zeros((-(-height // step), -(-width // step), 3), np.float32)
    front, ids = np.zeros((height, width, 4), np.float32), np.full((height, width), -1, np.int8)
    wholes = bounces.trace(views_of(scene)[0], _studio(rng), solids, floor, front, ids)
    is_built_in = rng.random() < _BUILT_IN_SHARE
    image = Renderer(scene).draw(0) if is_built_in else _developed(rng, scene.camera, floor, front)
    shares = np.bincount(ids[ids >= 0], minlength=len(kinds)) / np.maximum(wholes, 1)
    class_ids = np.array([kind.class_id for kind in kinds])
    return Picture(image, ids, whole_boxes(scene, clip=False)[0], class_ids, shares)


def _objects(rng: Generator) -> list[tuple[Kind, Body]]:
    pools = [[SNITCH]] * rng.choice(3, p=(0.1, 0.6, 0.3)) + [_CONES] * 2
    pools += [_LIKE_THE_SNITCH] * rng.integers(2) + [_PLAIN] * rng.integers(3, 9)
    kinds = [pool[rng.integers(len(pool))] for pool in pools]
    places: list[Floats] = []
    placed: list[tuple[Kind, Body]] = []
    for kind in kinds:
        for _ in range(20):
            lift = min(rng.uniform(0, 3), 2) if rng.random() < 0.22 else 0
            hover = rng.uniform(kind.radius, kind.rest_height + 1e-9)
            place = np.array([*rng.uniform(-3.2, 3.2, 2), hover + lift])
            reaches = [1.15 * (kind.radius + other.radius) for other, _ in placed]
            if placed and kind in _CONES and rng.random() < 0.15:
                # A cone on its way down over the object before it, or on its way up.
                under = placed[-1][0]
                if under.radius < kind.radius and under.shape in ("cone", "sphere", "spl"):
                    place = np.array([*places[-1][:2], places[-1][2] + rng.uniform(0.4, 1.5)])
                    reaches[-1] = 0
            if all(np.linalg.norm(place - at) > r for at, r in zip(places, reaches, strict=True)):
                places.append(place)
                placed.append((kind, _body(rng, kind, place)))
                break
    return placed


def _body(rng: Generator, kind: Kind, place: Floats) -> Body:
    turn = turned_about((0, 0, 1), rng.uniform(0, 2 * np.pi))
    if kind.shape in ("cube", "cylinder", "spl"):
        quarters = rng.choice((0, 1, rng.uniform(0, 2)), p=(0.45, 0.25, 0.3))
        turn = turn @ turned_about((0, 1, 0), quarters * np.pi / 2)
    body = body_of(kind, place[None], turn)
    if kind.shape in ("cone", "cylinder"):
        return replace(body, half_height=body.extent[2] * rng.uniform(0.92, 1.12))
    return body


def _camera(rng: Generator) -> Camera:
    position = USUAL_POSITION + rng.uniform(-1.4, 1.4, 3) * POSITION_SPREAD
    if rng.random() < 0.4:  # Somewhere on the moving camera's way
        for _ in range(rng.integers(1, 5)):
            before, position = position, position.copy()
            position[rng.integers(2)], position[2] = rng.choice((-10, 10)), rng.choice((8, 10, 12))
        position = before + min(rng.uniform(0, 1.3), 1) * (position - before)
    return Camera.looking_at(position, rng.normal(0, 0.15, 3), size=FRAME_SIZE, focal_px=350)


def _painted(rng: Generator, scene: Scene, kinds: tuple[Kind, ...]) -> Records:
    solids = solids_of(scene)[0]
    # CLEVR hands its 8-bit colours to Blender as amounts of light, which makes them pale.
    power = rng.uniform(0.9, 1.2) if rng.random() < 0.7 else rng.uniform(1.2, 2.2)
    for solid, body, kind in zip(solids, scene.bodies, kinds, strict=True):
        color = (np.array(body.material.color) / 255) ** power * rng.uniform(0.93, 1.07, 3)
        if kind == SNITCH:
            color = np.array([1, rng.uniform(0.55, 0.92), 0.2 * rng.random() ** 3])
            solid["top"] = body.radius * rng.uniform(0.11, 0.27)
            solid["half"] = body.radius * rng.uniform(0.2, 0.6) * (rng.random() < 0.4)
        solid["color"] = np.minimum(color * rng.uniform(0.75, 1.05), 1)
    return solids


def _studio(rng: Generator) -> Record:
    studio, count = np.zeros(1, bounces.STUDIO)[0], bounces.MOST_LAMPS
    bearings = rng.uniform(0, 2 * np.pi) + np.arange(count) * 2.1 + rng.normal(0, 0.5, count)
    rises = np.append(rng.uniform(0.4, 1.1, count - 1), rng.uniform(0.8, 1.5))
    ways = np.stack([np.cos(bearings), np.sin(bearings), np.tan(rises)], 1) * np.cos(rises)[:, None]
    strengths = rng.dirichlet(np.full(count, 1.5))[:, None]
    studio["lamp_places"] = ways * rng.uniform(8, 20, (count, 1))
    studio["lamp_colors"] = strengths * (1 + rng.normal(0, 0.08, (count, 1)) * (1, 0, -1))
    studio["lamp_softness"] = rng.uniform(0.03, 0.3, count)
    studio["sky"], studio["sky_slope"] = 0.01 + 0.35 * rng.random() ** 2, rng.normal(0, 0.5, 3)
    studio["floor"] = rng.uniform(0.25, 0.8) * rng.uniform(0.96, 1.04, 3)
    studio["pool_center"] = (*rng.normal(0, 2, 2), 0)
    studio["pool_radius"], studio["pool_depth"] = rng.uniform(5, 14), rng.uniform(0.1, 0.8)
    studio["roughness"], studio["glint"] = rng.uniform(0.02, 0.22), rng.uniform(3, 20)
    studio["sheen"], studio["brushing"] = rng.uniform(0, 0.12), 1 + 14 * rng.random() ** 2
    return studio


def _developed(rng: Generator, camera: Camera, floor: NDArray, front: NDArray) -> Image:
    """Lay the bodies over the floor, and expose for the floor."""
    exposure = rng.uniform(0.13, 0.4) / np.median(floor)
    step, (height, width) = bounces.FLOOR_STEP, front.shape[:2]
    floor = cv2.GaussianBlur(floor, (0, 0), rng.uniform(0.7, 1.3))
    floor = cv2.resize(floor, None, fx=step, fy=step, interpolation=cv2.INTER_CUBIC)
    floor = floor[:height, :width] * exposure
    if rng.random() < 0.6:
        _mark_floor(rng, camera, floor)
    light = floor * (1 - front[..., 3:]) + front[..., :3] * exposure
    return (255 * light.clip(0, 1) ** (1 / 2.2) + 0.5).astype(np.uint8)


def _mark_floor(rng: Generator, camera: Camera, floor: NDArray) -> None:
    """CATER's floor has thin golden axes, which are no object."""
    ends = np.array([(3, 0, 0), (-3, 0, 0), (0, 3, 0), (0, -3, 0)]) * rng.uniform(0.7, 1.2)
    ends = ends @ turned_about((0, 0, 1), rng.normal(0, 0.4))[0]
    ticks = np.cross(ends, (0, 0, 0.04))
    strokes = [*zip(0 * ends, ends, strict=True), *zip(ends - ticks, ends + ticks, strict=True)]
    for stroke in strokes:
        start, end = np.rint(camera.project(stroke)[:, :2] * 16).astype(int).tolist()
        ink = cv2.line(np.zeros(floor.shape[:2], np.uint8), start, end, 255, 1, cv2.LINE_AA, 4)
        gold = np.array([1, rng.uniform(0.6, 0.95), rng.uniform(0, 0.4)]) * rng.uniform(0.15, 1)
        inked = ink > 0
        floor[inked] += (gold - floor[inked]) * ink[inked, None] / 255 * rng.uniform(0.2, 0.9)
