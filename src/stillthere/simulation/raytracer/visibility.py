"""Which body shows where, by the rays that the renderer casts, without blur or anti-aliasing."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from stillthere.simulation.pinhole import Floats
from stillthere.simulation.raytracer.painting import first_met, gather
from stillthere.simulation.raytracer.records import Record, Records, solids_of, views_of
from stillthere.simulation.raytracer.solids import MISS, meet, ray_through
from stillthere.simulation.raytracer.vectors import compiled, vector
from stillthere.simulation.scene import Scene


def id_map(scene: Scene, frame: int) -> NDArray[np.int16]:
    """The index of the body at each pixel's centre, or -1 for the floor or the wall."""
    width, height = scene.camera.size
    ids = np.empty((height, width), np.int16)
    _fill_ids(views_of(scene)[frame], solids_of(replace(scene, shutter=0))[frame], ids)
    return ids


def ids_at(scene: Scene, points: Floats) -> NDArray[np.int64]:
    """For one point of the picture a frame: the index of the body that shows there, or -1."""
    solids, views = solids_of(replace(scene, shutter=0)), views_of(scene)
    return np.array([_id_at(views[t], solids[t], x, y) for t, (x, y) in enumerate(points)])


def visible_shares(
    scene: Scene, groups: Sequence[int] | None = None, rays_a_side: int = 48
) -> Floats:
    """Frames x bodies: the share of each whole silhouette that is in the picture and unhidden.

    `groups` numbers the bodies from 0; those with one number count as one thing, in one column.
    Rays go through pixel centres: all of them for a thing of up to `rays_a_side` pixels a side,
    and an even selection for a larger one.
    """
    solids = solids_of(replace(scene, shutter=0))
    group_of = np.arange(len(scene.bodies)) if groups is None else np.array(groups)
    shares = np.zeros((scene.frame_count, group_of.max() + 1))
    views = views_of(scene)
    for group in range(shares.shape[1]):
        members = group_of == group
        parts = solids["box"][:, members]
        boxes = np.hstack([parts[..., :2].min(axis=1), parts[..., 2:].max(axis=1)])
        for t, box in enumerate(boxes):
            shares[t, group] = _share(views[t], solids[t], members, box, rays_a_side)
    return shares


@compiled
def _fill_ids(view: Record, solids: Records, ids: Records) -> None:
    near = np.empty(len(solids), np.int64)
    for y in range(view.height):
        count = gather(solids, 0.0, float(y), float(view.width), y + 1.0, near)
        for x in range(view.width):
            ray = ray_through(view, x + 0.5, y + 0.5)
            ids[y, x] = first_met(view, solids, near, count, ray, 0.0)[0]


@compiled
def _id_at(view: Record, solids: Records, x: float, y: float) -> int:
    everything = np.arange(len(solids))
    return first_met(view, solids, everything, len(solids), ray_through(view, x, y), 0.0)[0]


@compiled
def _share(view: Record, solids: Records, members: Records, box: Floats, rays_a_side: int) -> float:
    x1, y1, x2, y2 = box[0], box[1], box[2], box[3]
    if x2 <= 0 or y2 <= 0 or x1 >= view.width or y1 >= view.height:
        return 0.0
    near = np.empty(len(solids), np.int64)
    across, down = math.ceil((x2 - x1) / rays_a_side), math.ceil((y2 - y1) / rays_a_side)
    whole = shown = 0
    for y in range(math.floor(y1), math.ceil(y2), max(down, 1)):
        count = gather(solids, x1, float(y), x2, y + 1.0, near)
        for x in range(math.floor(x1), math.ceil(x2), max(across, 1)):
            ray, own = ray_through(view, x + 0.5, y + 0.5), False
            for place in range(count):
                if members[near[place]] and not own:
                    own = meet(solids[near[place]], vector(view.eye), ray, 0.0)[0] < MISS
            whole += own
            if own and 0 <= x < view.width and 0 <= y < view.height:
                first = first_met(view, solids, near, count, ray, 0.0)[0]
                shown += first >= 0 and members[first]
    return shown / max(whole, 1)
