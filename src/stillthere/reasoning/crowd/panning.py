"""The camera's pan and zoom, inferred from the error that all the predictions share."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import exp, expm1

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.numerics.compiled import kernel
from stillthere.reasoning.crowd.motion import POSE

MEMORY_S = 2.0
LEAST_SHAKE = 0.3
"""In object sizes a second: enough to notice when a still camera starts to move."""
LEAST_ZOOM = 0.04
"""The same for the log of the zoom."""
PAN_S = 1.0
"""How long a pan lasts."""
PAN_GAIN = 0.3
"""The share of an unexpected move that is taken for a pan and not for a jolt."""
ZOOM_WITNESSES = 4
"""Fewer objects that part may well be parting."""
SPEED, SHAKE, VARIANCE, CENTRE = range(4)


@dataclass(slots=True)
class CameraGuess:
    """Learns how much this camera shakes, so that a still one is not blamed for anything.

    Its moves come as the six terms of a `CameraMotion`.
    """

    state: Floats = field(default_factory=lambda: np.zeros((4, 3)))
    """SPEED, SHAKE, this frame's VARIANCE and the zoom's CENTRE, by x, y and log zoom."""

    def expect(self, motion: Floats, missing_s: Floats, seconds: float) -> Floats:
        """The move that a pan or a zoom in progress brings to the next frame."""
        return _expect(self.state, motion, missing_s, seconds)

    def doubt(self, motion: Floats) -> Floats:
        """The variance that the camera adds to each coordinate of each object."""
        return _doubt(self.state, motion)

    def measure(
        self, motion: Floats, rows: Ints, errors: Floats, variances: Floats, seconds: float
    ) -> Floats:
        """The move on top of the expected one, from these rows' errors. There are two or more."""
        return _measure(self.state, motion, rows, errors, variances, np.sort(errors, 0), seconds)


@kernel
def _as_camera(state: Floats, dx: float, dy: float, growth: float) -> Floats:
    camera, zoom = np.empty(6), exp(growth)
    camera[0], camera[1], camera[2] = zoom, 0.0, dx + (1 - zoom) * state[CENTRE, 0]
    camera[3], camera[4], camera[5] = 0.0, zoom, dy + (1 - zoom) * state[CENTRE, 1]
    return camera


@kernel
def _expect(state: Floats, motion: Floats, missing_s: Floats, seconds: float) -> Floats:
    size = x = y = weights = 0.0
    for row in range(len(motion)):
        pose, weight = motion[row, POSE], 1.0 if missing_s[row] == 0 else 1e-3
        size, weights = size + weight * exp((pose[2] + pose[3]) / 2), weights + weight
        x, y = x + weight * pose[0], y + weight * pose[1]
    # About the objects' own middle, a zoom and a pan are told apart best.
    state[CENTRE, 0], state[CENTRE, 1] = x / weights, y / weights
    for axis in range(3):
        least = LEAST_SHAKE * size / weights if axis < 2 else LEAST_ZOOM
        state[SPEED, axis] *= exp(-seconds / PAN_S)
        state[VARIANCE, axis] = (state[SHAKE, axis] + least**2) * min(seconds, 60.0) ** 2
    speed = state[SPEED]
    return _as_camera(state, speed[0] * seconds, speed[1] * seconds, speed[2] * seconds)


@kernel
def _doubt(state: Floats, motion: Floats) -> Floats:
    doubt = np.empty((len(motion), 4))
    for row in range(len(motion)):
        for axis in range(2):
            arm = motion[row, POSE, axis] - state[CENTRE, axis]
            doubt[row, axis] = state[VARIANCE, axis] + state[VARIANCE, 2] * arm**2
            doubt[row, axis + 2] = state[VARIANCE, 2]
    return doubt


@kernel
def _measure(
    state: Floats,
    motion: Floats,
    rows: Ints,
    errors: Floats,
    variances: Floats,
    ranked: Floats,
    seconds: float,
) -> Floats:
    count, move, sums = len(rows), np.empty(3), np.empty((2, 3))
    # One object that turns must not pass for the camera: start from the middle error,
    # counting a steady camera as one more witness, and discount what is far from it.
    for axis in range(2):
        move[axis] = min(max(ranked[count // 2 - 1, axis], 0.0), ranked[(count + 1) // 2, axis])
    move[2], precision, may_zoom = 0.0, 1.0, count >= ZOOM_WITNESSES
    if may_zoom:  # Sides are noisy, so one starts only where most widths and heights agree.
        low, high = ranked[count // 4], ranked[count - 1 - count // 4]
        move[2] = min(max(min(low[2], low[3]), 0.0), max(high[2], high[3]))
    for _ in range(2 if may_zoom else 1):
        precision, pull = 1 / (state[VARIANCE, 2] + move[2] ** 2 / 4), 0.0
        for axis in range(2):
            weights, arms, shifts = 1 / (state[VARIANCE, axis] + move[axis] ** 2 / 4), 0.0, 0.0
            for at in range(count):
                arm, error = motion[rows[at], POSE, axis] - state[CENTRE, axis], errors[at, axis]
                weight = 1 / (variances[at, axis] + (error - move[axis] - move[2] * arm) ** 2 / 4)
                growth = errors[at, axis + 2]
                of_side = 1 / (variances[at, axis + 2] + (growth - move[2]) ** 2 / 4)
                weights, arms, shifts = (
                    weights + weight,
                    arms + weight * arm,
                    shifts + weight * error,
                )
                precision += weight * arm**2 + of_side
                pull += weight * arm * error + of_side * growth
            precision, pull = precision - arms**2 / weights, pull - arms * shifts / weights
            sums[axis, 0], sums[axis, 1], sums[axis, 2] = weights, arms, shifts
        move[2] = min(max(pull / precision, -0.5), 0.5) if may_zoom else 0.0
        for axis in range(2):
            move[axis] = (sums[axis, 2] - sums[axis, 1] * move[2]) / sums[axis, 0]
    for axis in range(3):
        speed = move[axis] / seconds
        state[VARIANCE, axis] = 1 / (sums[axis, 0] if axis < 2 else precision)
        state[SPEED, axis] += PAN_GAIN * speed
        state[SHAKE, axis] -= expm1(-seconds / MEMORY_S) * (2 * speed**2 - state[SHAKE, axis])
    state[SPEED, 2] = min(max(state[SPEED, 2], -2.0), 2.0)
    return _as_camera(state, move[0], move[1], move[2])
