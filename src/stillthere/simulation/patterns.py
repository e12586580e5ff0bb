"""Each pattern as a seamless square: the share of a material's second colour, from 0 to 1."""

from __future__ import annotations

from functools import cache

import numpy as np
from numpy.typing import NDArray

from stillthere.simulation.pinhole import Floats
from stillthere.simulation.scene import Pattern

SIDE = 256


@cache
def pattern_tiles() -> NDArray[np.float32]:
    """Patterns x v x u, in the order of `Pattern`."""
    v, u = np.mgrid[:SIDE, :SIDE] * (2 * np.pi / SIDE)
    veins = np.abs(np.sin(u + v + 1.3 * _clouds(1, falloff=1.9)))
    rings = np.sin(7 * v + 2.2 * _clouds(2, falloff=2.4, stretch=4))
    fibres = _clouds(3, falloff=0.9, stretch=14)
    tiles = {
        Pattern.PLAIN: np.zeros_like(u),
        Pattern.BANDS: _step(np.sin(v) - 0.5),
        Pattern.STRIPES: _step(np.sin(u) - 0.3),
        Pattern.CHECKS: (_step(np.sin(u)) + _step(np.sin(v))) / 2,
        Pattern.DOTS: _step(np.cos(u) * np.cos(v) - 0.62),
        Pattern.MARBLE: 0.6 * (1 - veins) ** 3 + 0.25 + 0.13 * _clouds(4, falloff=1.3),
        Pattern.WOOD: 0.45 + 0.2 * rings + 0.17 * fibres,
    }
    return np.clip([tiles[pattern] for pattern in Pattern], 0, 1).astype(np.float32)


def _step(level: Floats) -> Floats:
    # A soft edge, so that one sample a pixel does not shimmer.
    return np.clip(0.5 + 2.5 * level, 0, 1)


def _clouds(seed: int, falloff: float, stretch: float = 1.0) -> Floats:
    """Seamless noise of unit spread, smoother with `falloff` and drawn out along u by `stretch`."""
    cycles = np.fft.fftfreq(SIDE, 1 / SIDE)
    frequency = np.hypot(cycles[:, None], cycles * stretch)
    frequency[0, 0] = np.inf
    spectrum = np.fft.fft2(np.random.default_rng(seed).standard_normal((SIDE, SIDE)))
    noise = np.fft.ifft2(spectrum / frequency**falloff * np.exp(-frequency / 60)).real
    return noise / noise.std()
