"""The compiled loops that lay copies of the template over the evidence.

`picture` is the evidence's layers. A point is an offset from the base, in heights, and a colour.
"""

from __future__ import annotations

import numpy as np
from numba import njit

from stillthere.sources.pixels.lookalikes.evidence import EMPTY, MEMBER, colour_distance
from stillthere.sources.pixels.lookalikes.looks import GRID
from stillthere.sources.pixels.masks import Pixels

HIDDEN = -0.05
"""The gain of a copy's pixel that cannot be seen: behind a hand, another copy or the edge."""
SHADING_WEIGHT = 0.45
SHADING_RANGE = 24.0
FIRMLY, LOOSELY = 1.0, 0.3
"""How hard a copy is held to its expected place."""


@njit(cache=True, fastmath=True, inline="always")
def _gain(picture: Pixels, row: int, column: int, light: float, a: float, b: float) -> float:
    member = picture[row, column, MEMBER]
    shading = max(1 - colour_distance(picture, row, column, light, a, b) / SHADING_RANGE, 0.0) - 0.5
    return (
        member * (1 + SHADING_WEIGHT * shading)
        + HIDDEN * (1 - member)
        - 0.9 * picture[row, column, EMPTY]
    )


@njit(cache=True, fastmath=True)
def paint(
    picture: Pixels, inside: Pixels, shading: Pixels, aspect: float, places: Pixels, order: Pixels
) -> tuple[Pixels, Pixels]:
    rows, columns = picture.shape[:2]
    owners = np.full((rows, columns), -1, np.int8)
    gains = np.zeros((rows, columns), np.float32)
    for index in order:
        x, y, height = places[index]
        left, top, width = x - aspect * height / 2, y - height, aspect * height
        for row in range(max(int(top), 0), min(int(y) + 1, rows)):
            v = int(np.floor((row + 0.5 - top) / height * GRID))
            for column in range(max(int(left), 0), min(int(left + width) + 1, columns)):
                u = int(np.floor((column + 0.5 - left) / width * GRID))
                if 0 <= u < GRID and 0 <= v < GRID and inside[v, u] > 0:
                    owners[row, column] = index
                    light, a, b = shading[v, u, 0], shading[v, u, 1], shading[v, u, 2]
                    gains[row, column] = _gain(picture, row, column, light, a, b)
    return owners, gains


@njit(cache=True, fastmath=True)
def _merit(
    picture: Pixels,
    owners: Pixels,
    gains: Pixels,
    depths: Pixels,
    points: Pixels,
    place: tuple[float, float, float],
    expected: Pixels,
    hold: float,
) -> float:
    """What one more copy adds to the others, as a share of its area, less a cost for surprise."""
    x, y, height = place
    rows, columns = owners.shape
    total = 0.0
    for index in range(len(points)):
        across, down = x + points[index, 0] * height, y + points[index, 1] * height
        if across < 0 or down < 0 or across >= columns or down >= rows:
            total += HIDDEN
            continue
        row, column = int(down), int(across)
        owner = owners[row, column]
        if owner >= 0 and depths[owner] > y + height:
            total += HIDDEN
            continue
        total += _gain(picture, row, column, points[index, 2], points[index, 3], points[index, 4])
        if owner >= 0:
            total += HIDDEN - gains[row, column]
    growth = height / expected[2]
    away = np.hypot(x - expected[0], 2.2 * (y - expected[1]))
    moving = hold * (0.1 * min(away / (0.3 * height), 1.0) + 0.14 * away / height)
    gain = total / len(points)
    return (
        max(gain, 0.0) * growth**2
        + min(gain, 0.0)
        - moving
        - 3 * (growth - 1) ** 2
        - 0.1 * abs(growth - 1)
    )


@njit(cache=True, fastmath=True)
def scan(
    picture: Pixels,
    owners: Pixels,
    gains: Pixels,
    depths: Pixels,
    points: Pixels,
    expected: Pixels,
    reach: float,
) -> Pixels:
    """The best place on a coarse grid."""
    height = expected[2]
    stride = max(height / 14, reach / 24)
    best, best_merit = expected.copy(), -np.inf
    steps = int(reach / stride)
    for row in range(-(2 * steps // 3), 2 * steps // 3 + 1):
        for column in range(-steps, steps + 1):
            x, y = expected[0] + column * stride, expected[1] + row * stride
            merit = _merit(picture, owners, gains, depths, points, (x, y, height), expected, FIRMLY)
            if merit > best_merit:
                best[0], best[1], best_merit = x, y, merit
    return best


@njit(cache=True, fastmath=True)
def climb(
    picture: Pixels,
    owners: Pixels,
    gains: Pixels,
    depths: Pixels,
    points: Pixels,
    start: Pixels,
    expected: Pixels,
    hold: float,
) -> tuple[float, Pixels]:
    """Pattern search: slide, move the top alone, or move the base alone."""
    moves = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0), (0.0, 1.0, 1.0), (0.0, 0.5, 1.0))
    place = (start[0], start[1], start[2])
    best = _merit(picture, owners, gains, depths, points, place, expected, hold)
    step = 2.0
    while step > 0.2:
        origin = place
        for dx, dy, taller in moves:
            for signed in (step, -step):
                tried = (
                    origin[0] + dx * signed,
                    origin[1] + dy * signed,
                    origin[2] + taller * signed,
                )
                if tried[2] < 4 or abs(tried[2] / expected[2] - 1) > 0.25:
                    continue
                merit = _merit(picture, owners, gains, depths, points, tried, expected, hold)
                if merit > best + 1e-4:
                    best, place = merit, tried
        if place == origin:
            step /= 2
    return best, np.array(place)


@njit(cache=True, fastmath=True)
def shares(picture: Pixels, points: Pixels, places: Pixels, owners: Pixels) -> Pixels:
    rows, columns = owners.shape
    shares = np.zeros((len(places), 2))
    for copy in range(len(places)):
        x, y, height = places[copy]
        for index in range(len(points)):
            across, down = x + points[index, 0] * height, y + points[index, 1] * height
            if 0 <= across < columns and 0 <= down < rows:
                owner = owners[int(down), int(across)]
                if owner >= 0 and owner != copy:
                    shares[copy, 1] += 1
                else:
                    shares[copy, 0] += picture[int(down), int(across), MEMBER]
    return shares / len(points)
