"""Draws a scene's frames, keeping what has not changed since the frame before."""

from __future__ import annotations

import numpy as np

from stillthere.core.frames import Image
from stillthere.simulation.patterns import pattern_tiles
from stillthere.simulation.raytracer.lighting import relight
from stillthere.simulation.raytracer.painting import paint
from stillthere.simulation.raytracer.records import TILE, backdrop_of, lamps_of, solids_of, views_of
from stillthere.simulation.scene import Scene

_LIGHT_GRID_COLUMNS = 160


class Renderer:
    """Frames may be asked for in any order, with the same pixels. In order is fastest."""

    def __init__(self, scene: Scene) -> None:
        width, height = scene.camera.size
        self._solids, self._views = solids_of(scene), views_of(scene)
        self._lamps, self._paints = lamps_of(scene), backdrop_of(scene)
        self._step = max(round(width / _LIGHT_GRID_COLUMNS), 1)
        self._grid = np.zeros((height // self._step + 2, width // self._step + 2, 3))
        self._stale = np.zeros((-(-height // TILE), -(-width // TILE)), bool)
        bodies = len(scene.bodies)
        self._casters = np.zeros((bodies, len(scene.lights) + 1, bodies + 1), np.int64)
        self._image = np.zeros((height, width, 3), np.uint8)
        self._drawn: int | None = None

    def draw(self, frame: int) -> Image:
        view, solids, before = self._views[frame], self._solids[frame], self._drawn
        everything = before is None or view.tobytes() != self._views[before].tobytes()
        moved = solids[:0]
        if not everything:
            old = self._solids[before]
            changed = (solids.view(np.uint8) != old.view(np.uint8)).reshape(len(old), -1).any(1)
            moved = np.concatenate([old[changed], solids[changed]])
        if everything or len(moved):
            self._stale[:] = everything
            work = (self._grid, self._step, self._stale, self._casters)
            relight(view, self._lamps, solids, moved, everything, *work)
            paint(view, self._lamps, solids, self._paints, pattern_tiles(), *work, self._image)
        self._drawn = frame
        return self._image.copy()
