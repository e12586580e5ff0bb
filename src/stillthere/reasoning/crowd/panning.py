"""The camera's motion, inferred from the error that all the predictions share."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from stillthere.core.box_arrays import Floats

MEMORY_S = 2.0
LEAST_SHAKE = 0.3
"""In object sizes a second: enough to notice when a still camera starts to move."""
PAN_S = 1.0
"""How long a pan lasts."""
PAN_GAIN = 0.3
"""The share of an unexpected shift that is taken for a pan and not for a jolt."""


@dataclass(slots=True)
class Panning:
    """Learns how much this camera shakes, so that a still one is not blamed for anything."""

    _velocity: Floats = field(default_factory=lambda: np.zeros(2))
    _shake: Floats = field(default_factory=lambda: np.zeros(2))

    def expect(self, seconds: float, object_size: float) -> tuple[Floats, Floats]:
        """The shift that a pan in progress brings to the next frame, and its variance."""
        self._velocity = self._velocity * np.exp(-seconds / PAN_S)
        variance = (self._shake + (LEAST_SHAKE * object_size) ** 2) * seconds**2
        return self._velocity * seconds, variance

    def measure(
        self, errors: Floats, variances: Floats, prior: Floats, seconds: float
    ) -> tuple[Floats, Floats]:
        """The shift on top of the expected one, and its variance, from the centres' errors."""
        if len(errors) < 2:
            return np.zeros(2), prior
        # One object that turns must not pass for the camera: start from the middle error,
        # counting a steady camera as one more witness, and discount what is far from it.
        ranked = np.sort(np.concatenate([errors, np.zeros((1, 2))]), axis=0)
        low, high = ranked[len(errors) // 2], ranked[(len(errors) + 1) // 2]
        middle = np.minimum(np.maximum(low, 0), high)
        weights = 1 / (variances + (errors - middle) ** 2 / 4)
        precision = weights.sum(axis=0) + 1 / (prior + middle**2 / 4)
        shift = (weights * errors).sum(axis=0) / precision

        speed = shift / seconds
        self._velocity = self._velocity + PAN_GAIN * speed
        self._shake -= np.expm1(-seconds / MEMORY_S) * (2 * speed**2 - self._shake)
        return shift, 1 / precision
