"""Place one copy of the group's template for each member, so that together they explain a frame.

Each pixel is explained once, by the nearest copy, so two copies never share one member.
"""

from __future__ import annotations

import numpy as np
from numba import njit

from stillthere.perception.lookalikes.evidence import Evidence
from stillthere.perception.lookalikes.looks import GRID, Portrait
from stillthere.perception.lookalikes.places import nearness, overlaps
from stillthere.perception.masks import Pixels

HIDDEN = -0.05
"""The gain of a copy's pixel that cannot be seen: behind a hand, another copy or the edge."""
SHADING_WEIGHT = 0.45
SHADING_RANGE = 24.0
SWEEPS = 3
RETURN_MERIT = 0.25
WELL_SEEN = 0.4
EXCHANGE_MARGIN = 0.003
FIRMLY, LOOSELY = 1.0, 0.3
"""How hard a copy is held to its expected place."""


class Fitter:
    def __init__(self, model: Portrait, evidence: Evidence) -> None:
        self._model = model
        gain = evidence.member + HIDDEN * (1 - evidence.member) - 0.9 * evidence.empty
        self._picture = np.dstack([evidence.lab, gain, evidence.member]).astype(np.float32)
        rows, columns = np.nonzero(model.inside)
        # Each row: an offset from the base in heights, and the colour there.
        offsets = [((columns + 0.5) / GRID - 0.5) * model.aspect, (rows + 0.5) / GRID - 1]
        self._points = np.column_stack([*offsets, model.shading[rows, columns]]).astype(np.float32)
        self._few_points = self._points[(rows % 4 == 1) & (columns % 4 == 1)]
        self._some_points = self._points[(rows + columns) % 2 == 0]

    def fit(self, expected: Pixels, reach: Pixels, seen: Pixels, present: Pixels) -> tuple[Pixels, Pixels]:
        """The places, and which copies are present. Each may move by its `reach`.

        Those that were well `seen` choose first, so that a hidden one does not take their member.
        An absent copy explains nothing, and comes back only for what the others leave over.
        """
        places, present = expected.copy(), present.copy()

        def best_for(index: int) -> tuple[float, Pixels]:
            others = places[present & (np.arange(len(places)) != index)]
            return self._best_place(others, places[index], expected[index], reach[index])

        clear = [int(index) for index in np.argsort(-seen) if present[index] and seen[index] > WELL_SEEN]
        unsettled = np.ones(len(places), bool)
        for index in clear * SWEEPS:
            if unsettled[index]:
                _, best = best_for(index)
                if np.abs(best - places[index]).max() > 1:
                    unsettled |= self._close(places, best) | self._close(places, places[index])
                places[index], unsettled[index] = best, False
        waiting = [index for index in range(len(places)) if index not in clear]
        while waiting:
            offers = {index: best_for(index) for index in waiting}
            index = max(waiting, key=lambda index: offers[index][0])
            if present[index] or offers[index][0] > RETURN_MERIT:
                places[index], present[index] = offers[index][1], True
            waiting.remove(index)
        places[present] = self._untangled(places[present])
        return places, present

    def _untangled(self, places: Pixels) -> Pixels:
        """Try each overlapping pair with near and far exchanged, which no small step can reach."""
        for pair in np.argwhere(np.triu(overlaps(places, self._model.aspect)) > 0.02):
            exchanged = places.copy()
            exchanged[pair, 0] = places[pair[::-1], 0]
            kept, exchanged = self._polished(places, pair), self._polished(exchanged, pair)
            margin = EXCHANGE_MARGIN * self._model.aspect * places[pair, 2].prod()
            better = self._paint(exchanged)[1].sum() > self._paint(kept)[1].sum() + margin
            places = exchanged if better else kept
        return places

    def _polished(self, places: Pixels, indices: Pixels) -> Pixels:
        places = places.copy()
        for index in indices[np.argsort(-nearness(places[indices]))]:
            others, start = np.delete(places, index, axis=0), places[index].copy()
            scene = self._picture, *self._paint(others), nearness(others)
            _, places[index] = _climb(*scene, self._some_points, start, start, LOOSELY)
        return places

    def owners(self, places: Pixels, present: Pixels) -> Pixels:
        """For each pixel, the index of the nearest copy on it, or -1."""
        return np.append(np.flatnonzero(present), -1).astype(np.int8)[self._paint(places[present])[0]]

    def shares(self, places: Pixels, owners: Pixels) -> Pixels:
        """For each copy: the shares that show a member, and that lie behind another copy."""
        return _shares(self._picture, self._some_points, places, owners)

    def _close(self, places: Pixels, place: Pixels) -> Pixels:
        return np.abs(places[:, 0] - place[0]) < 1.5 * self._model.aspect * place[2]

    def _paint(self, places: Pixels) -> tuple[Pixels, Pixels]:
        model = self._model
        order = np.argsort(nearness(places))
        return _paint(self._picture, model.inside, model.shading, model.aspect, places, order)

    def _best_place(self, others: Pixels, start: Pixels, expected: Pixels, reach: float) -> tuple[float, Pixels]:
        owners, gains = self._paint(others)
        scene = self._picture, owners, gains, nearness(others)
        far = _scan(*scene, self._few_points, expected, reach)
        starts = [start] if np.abs(far - start).max() < 2.5 else [start, far]
        climbs = [_climb(*scene, self._some_points, place, expected, FIRMLY) for place in starts]
        return max(climbs, key=lambda climb: climb[0])


@njit(cache=True, fastmath=True, inline="always")
def _gain(picture: Pixels, row: int, column: int, light: float, a: float, b: float) -> float:
    distance = (
        0.5 * abs(picture[row, column, 0] - light)
        + abs(picture[row, column, 1] - a)
        + abs(picture[row, column, 2] - b)
    )
    shading = max(1 - distance / SHADING_RANGE, 0.0) - 0.5
    return picture[row, column, 3] + SHADING_WEIGHT * picture[row, column, 4] * shading


@njit(cache=True, fastmath=True)
def _paint(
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
    return max(gain, 0.0) * growth**2 + min(gain, 0.0) - moving - 3 * (growth - 1) ** 2 - 0.1 * abs(growth - 1)


@njit(cache=True, fastmath=True)
def _scan(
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
def _climb(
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
                tried = (origin[0] + dx * signed, origin[1] + dy * signed, origin[2] + taller * signed)
                if tried[2] < 4 or abs(tried[2] / expected[2] - 1) > 0.25:
                    continue
                merit = _merit(picture, owners, gains, depths, points, tried, expected, hold)
                if merit > best + 1e-4:
                    best, place = merit, tried
        if place == origin:
            step /= 2
    return best, np.array(place)


@njit(cache=True, fastmath=True)
def _shares(picture: Pixels, points: Pixels, places: Pixels, owners: Pixels) -> Pixels:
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
                    shares[copy, 0] += picture[int(down), int(across), 4]
    return shares / len(points)
