"""Place one copy of the group's template for each member, so that together they explain a frame.

Each pixel is explained once, by the nearest copy, so two copies never share one member.
"""

from __future__ import annotations

import numpy as np

from stillthere.sources.pixels.lookalikes import kernels
from stillthere.sources.pixels.lookalikes.evidence import Evidence
from stillthere.sources.pixels.lookalikes.kernels import FIRMLY, LOOSELY
from stillthere.sources.pixels.lookalikes.looks import GRID, Portrait
from stillthere.sources.pixels.lookalikes.places import nearness, overlaps
from stillthere.sources.pixels.masks import Pixels

SWEEPS = 3
RETURN_MERIT = 0.25
GOOD_MERIT = 0.8
"""No place further off could do much better."""
WELL_SEEN = 0.4
EXCHANGE_MARGIN = 0.003


class Fitter:
    def __init__(self, model: Portrait, evidence: Evidence) -> None:
        self._model = model
        self._picture = evidence.layers
        rows, columns = np.nonzero(model.inside)
        # Each row: an offset from the base in heights, and the colour there.
        offsets = [((columns + 0.5) / GRID - 0.5) * model.aspect, (rows + 0.5) / GRID - 1]
        self._points = np.column_stack([*offsets, model.shading[rows, columns]]).astype(np.float32)
        self._few_points = self._points[(rows % 4 == 1) & (columns % 4 == 1)]
        self._some_points = self._points[(rows + columns) % 3 == 0]

    def fit(
        self, expected: Pixels, reach: Pixels, seen: Pixels, present: Pixels
    ) -> tuple[Pixels, Pixels]:
        """The places, and which copies are present. Each may move by its `reach`.

        Those that were well `seen` choose first, so that a hidden one does not take their member.
        An absent copy explains nothing, and comes back only for what the others leave over.
        """
        places, present = expected.copy(), present.copy()

        def best_for(index: int) -> tuple[float, Pixels]:
            others = places[present & (np.arange(len(places)) != index)]
            return self._best_place(others, places[index], expected[index], reach[index])

        clear = [
            int(index) for index in np.argsort(-seen) if present[index] and seen[index] > WELL_SEEN
        ]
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
            _, places[index] = kernels.climb(*scene, self._some_points, start, start, LOOSELY)
        return places

    def owners(self, places: Pixels, present: Pixels) -> Pixels:
        """For each pixel, the index of the nearest copy on it, or -1."""
        return np.append(np.flatnonzero(present), -1).astype(np.int8)[
            self._paint(places[present])[0]
        ]

    def shares(self, places: Pixels, owners: Pixels) -> Pixels:
        """For each copy: the shares that show a member, and that lie behind another copy."""
        return kernels.shares(self._picture, self._some_points, places, owners)

    def _close(self, places: Pixels, place: Pixels) -> Pixels:
        return np.abs(places[:, 0] - place[0]) < 1.5 * self._model.aspect * place[2]

    def _paint(self, places: Pixels) -> tuple[Pixels, Pixels]:
        model = self._model
        order = np.argsort(nearness(places))
        return kernels.paint(
            self._picture, model.inside, model.shading, model.aspect, places, order
        )

    def _best_place(
        self, others: Pixels, start: Pixels, expected: Pixels, reach: float
    ) -> tuple[float, Pixels]:
        owners, gains = self._paint(others)
        scene = self._picture, owners, gains, nearness(others)
        near = kernels.climb(*scene, self._some_points, start, expected, FIRMLY)
        if near[0] > GOOD_MERIT:
            return near
        far = kernels.scan(*scene, self._few_points, expected, reach)
        if np.abs(far - near[1]).max() < 2.5:
            return near
        return max(
            near,
            kernels.climb(*scene, self._some_points, far, expected, FIRMLY),
            key=lambda climb: climb[0],
        )
