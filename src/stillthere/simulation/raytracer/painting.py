"""The loop over pixels. A tile that nothing has changed is left as it is."""

from __future__ import annotations

import numpy as np

from stillthere.simulation.raytracer.records import NO_WALL, TILE, Record, Records
from stillthere.simulation.raytracer.shading import body_color, lamp_share, plane_albedo
from stillthere.simulation.raytracer.solids import (
    distance_to_backdrop,
    meet,
    ray_through,
    seen_from,
)
from stillthere.simulation.raytracer.vectors import (
    Vector,
    along,
    compiled,
    inner,
    mixed,
    scaled,
    times,
    vector,
)

_EDGE_SAMPLES = 8
_MOST_SAMPLES = 16
_BLUR_PX_A_SAMPLE = 1.5
_SAMPLES_A_SHADING = 3

_LIGHT = np.linspace(0, 1, 4096)
_SRGB = np.rint(
    255 * np.where(_LIGHT <= 0.0031308, 12.92 * _LIGHT, 1.055 * _LIGHT ** (1 / 2.4) - 0.055)
).astype(np.uint8)
# The R2 sequence: any number of its first points cover a pixel evenly.
_SPOTS = (0.5 + np.arange(_MOST_SAMPLES)[:, None] * np.array([0.7548776662, 0.5698402910])) % 1


@inner
def gather(solids: Records, x1: float, y1: float, x2: float, y2: float, near: Records) -> int:
    """List in `near` the solids that may show in a rectangle, and return how many there are."""
    count = 0
    for index in range(len(solids)):
        box = solids[index].box
        if box[0] - 1 < x2 and box[2] + 1 > x1 and box[1] - 1 < y2 and box[3] + 1 > y1:
            near[count] = index
            count += 1
    return count


@inner
def first_met(
    view: Record, solids: Records, near: Records, count: int, ray: Vector, moment: float
) -> tuple[int, int, float]:
    """The index of the nearest solid along a ray, or -1, with its face and its distance."""
    index, face, distance = -1, 0, distance_to_backdrop(view, ray)
    for place in range(count):
        length, met_face = meet(solids[near[place]], vector(view.eye), ray, moment)
        if length < distance:
            index, face, distance = near[place], met_face, length
    return index, face, distance


@inner
def _backdrop_color(
    view: Record, paints: Records, tiles: Records, grid: Records, step: int, x: int, y: int
) -> Vector:
    across, down = (x + 0.5) / step, (y + 0.5) / step
    column, row = int(across), int(down)
    across, down = across - column, down - row
    upper = mixed(_node(grid, row, column), _node(grid, row, column + 1), across)
    lower = mixed(_node(grid, row + 1, column), _node(grid, row + 1, column + 1), across)
    light = mixed(upper, lower, down)
    if view.wall_y == NO_WALL and paints[0].pattern == 0:
        return times(vector(paints[0].color), light)
    ray, on_wall = ray_through(view, x + 0.5, y + 0.5), 0.0
    if view.wall_y != NO_WALL:
        # The angle above the plane through the eye and the wall's foot, in pixels.
        ahead, height = view.wall_y - view.eye[1], view.eye[2]
        above = (ray[2] * ahead + ray[1] * height) / np.sqrt(ahead * ahead + height * height)
        on_wall = min(max(0.5 + above * view.focal_px, 0.0), 1.0)
    color = (0.0, 0.0, 0.0)
    if on_wall < 1:
        color = along(color, plane_albedo(view, paints[0], tiles, ray, 2), 1 - on_wall)
    if on_wall > 0:
        color = along(color, plane_albedo(view, paints[1], tiles, ray, 1), on_wall)
    return times(color, light)


@inner
def _node(grid: Records, row: int, column: int) -> Vector:
    # Unsigned indices spare Numba its check for negative ones.
    return vector(grid[np.uint64(row), np.uint64(column)])


@inner
def _to_srgb(light: float) -> int:
    return _SRGB[np.uint64(min(max(light, 0.0), 1.0) * (len(_SRGB) - 1) + 0.5)]


@inner
def _put(image: Records, x: int, y: int, color: Vector) -> None:
    pixel = image[np.uint64(y), np.uint64(x)]
    pixel[0], pixel[1], pixel[2] = _to_srgb(color[0]), _to_srgb(color[1]), _to_srgb(color[2])


@inner
def _find_corners(
    view: Record, solids: Records, near: Records, count: int, left: int, top: int, corners: Records
) -> None:
    """Note which face shows at each pixel corner of a tile: where they differ there is an edge."""
    for row in range(TILE + 1):
        for column in range(TILE + 1):
            ray = ray_through(view, float(left + column), float(top + row))
            index, face, _ = first_met(view, solids, near, count, ray, 0.0)
            corners[row, column] = 4 * index + face


@inner
def _samples_needed(corners: Records, row: int, column: int, for_blur: int) -> int:
    seen = corners[row, column]
    if (
        seen != corners[row, column + 1]
        or seen != corners[row + 1, column]
        or seen != corners[row + 1, column + 1]
    ):
        return max(for_blur, _EDGE_SAMPLES)
    return 0 if seen < 0 and for_blur == 1 else for_blur


@inner
def _sample_bodies(
    view: Record,
    lamps: Records,
    solids: Records,
    tiles: Records,
    casters: Records,
    near: Records,
    lit: Records,
    x: int,
    y: int,
    samples: int,
) -> tuple[Vector, float]:
    """The light from bodies over a pixel's area and exposure, and the share that they cover."""
    total = color = (0.0, 0.0, 0.0)
    hits, last_index, last_face, reuses = 0, -1, 0, 0
    for sample in range(samples):
        moment = (sample + 0.5) / samples - 0.5
        ray = ray_through(view, x + _SPOTS[sample, 0], y + _SPOTS[sample, 1])
        index, face, distance = first_met(view, solids, near, len(near), ray, moment)
        if index < 0:
            continue
        point = along(vector(view.eye), ray, distance)
        if index != last_index:
            # Casters stand where they are at mid-exposure, so the point must too.
            steady = along(point, vector(solids[index].sweep), -moment)
            for lamp in range(len(lamps)):
                lit[lamp] = lamp_share(lamps, solids, casters[index], lamp, steady)
        if index != last_index or face != last_face or reuses == _SAMPLES_A_SHADING:
            own = seen_from(solids[index], point, moment)
            color = body_color(view, lamps, lit, tiles, solids[index], ray, own, face)
            color = min(color[0], 1.0), min(color[1], 1.0), min(color[2], 1.0)
            last_index, last_face, reuses = index, face, 0
        total = along(total, color, 1.0)
        hits, reuses = hits + 1, reuses + 1
    return scaled(total, 1 / samples), hits / samples


@inner
def _paint_backdrop(
    view: Record,
    paints: Records,
    tiles: Records,
    grid: Records,
    step: int,
    left: int,
    top: int,
    behind: Records,
) -> None:
    for y in range(min(TILE, view.height - top)):
        for x in range(min(TILE, view.width - left)):
            color = _backdrop_color(view, paints, tiles, grid, step, left + x, top + y)
            behind[y, x, 0], behind[y, x, 1], behind[y, x, 2] = color


@inner
def _paint_bodies(
    view: Record,
    lamps: Records,
    solids: Records,
    tiles: Records,
    casters: Records,
    near: Records,
    lit: Records,
    corners: Records,
    behind: Records,
    left: int,
    top: int,
    image: Records,
) -> None:
    blur_px = 0.0
    for place in range(len(near)):
        blur_px = max(blur_px, solids[near[place]].blur_px)
    for_blur = min(1 + int(blur_px / _BLUR_PX_A_SAMPLE), _MOST_SAMPLES)
    _find_corners(view, solids, near, len(near), left, top, corners)
    for y in range(top, min(top + TILE, view.height)):
        for x in range(left, min(left + TILE, view.width)):
            samples = _samples_needed(corners, y - top, x - left, for_blur)
            if samples:
                color, cover = _sample_bodies(
                    view, lamps, solids, tiles, casters, near, lit, x, y, samples
                )
                _put(image, x, y, along(color, _node(behind, y - top, x - left), 1 - cover))


@compiled
def paint(
    view: Record,
    lamps: Records,
    solids: Records,
    paints: Records,
    tiles: Records,
    grid: Records,
    step: int,
    stale: Records,
    casters: Records,
    image: Records,
) -> None:
    """Paint the stale tiles of `image`, and leave the rest."""
    near = np.empty(len(solids), np.int64)
    corners = np.empty((TILE + 1, TILE + 1), np.int64)
    lit = np.empty(len(lamps))
    behind = np.empty((TILE, TILE, 3))
    for tile in range(stale.size):
        tile_row, tile_column = divmod(tile, stale.shape[1])
        if not stale[tile_row, tile_column]:
            continue
        left, top = tile_column * TILE, tile_row * TILE
        _paint_backdrop(view, paints, tiles, grid, step, left, top, behind)
        for y in range(min(TILE, view.height - top)):
            for x in range(min(TILE, view.width - left)):
                _put(image, left + x, top + y, _node(behind, y, x))
        count = gather(solids, float(left), float(top), float(left + TILE), float(top + TILE), near)
        if count:
            _paint_bodies(
                view,
                lamps,
                solids,
                tiles,
                casters,
                near[:count],
                lit,
                corners,
                behind,
                left,
                top,
                image,
            )
