"""Gradient descent for a few dense layers, which is too little to need PyTorch."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from stillthere.detection.equations import Floats

Layers = Sequence[tuple[Floats, Floats]]

_MEAN_DECAY, _SQUARE_DECAY, _EPSILON = 0.9, 0.999, 1e-8
_NEGLIGIBLE = 1e-20
_STEPS_BETWEEN_FLUSHES = 64


def forward(layers: Layers, inputs: Floats) -> list[Floats]:
    """The inputs, each hidden layer after its ReLU, and the outputs."""
    values = [inputs]
    for weight, bias in layers[:-1]:
        values.append(np.maximum(values[-1] @ weight.T + bias, 0))
    return [*values, values[-1] @ layers[-1][0].T + layers[-1][1]]


def backward(
    layers: Layers, values: Sequence[Floats], by_outputs: Floats, by_hidden: Floats | float
) -> list[Floats]:
    """Each weight's and bias's gradient, from those for the outputs and the last hidden layer."""
    gradients: list[Floats] = []
    slope: Floats = by_outputs.astype(np.float32)
    for number in reversed(range(len(layers))):
        gradients = [slope.T @ values[number], slope.sum(axis=0), *gradients]
        if number:
            slope = (slope @ layers[number][0] + by_hidden) * (values[number] > 0)
            by_hidden = 0.0
    return gradients


class AdamW:
    """It changes the arrays that it is given, and uses up the gradients."""

    def __init__(self, values: Sequence[Floats], decay: float) -> None:
        self._states = [(each, np.zeros_like(each), np.zeros_like(each)) for each in values]
        self._decay, self._steps = decay, 0

    def step(self, gradients: Sequence[Floats], rate: float) -> None:
        self._steps += 1
        # The sums are kept without their factors of 1 - decay, which saves passes over them.
        mean_gain = (1 - _MEAN_DECAY) / (1 - _MEAN_DECAY**self._steps)
        spread_gain = ((1 - _SQUARE_DECAY) / (1 - _SQUARE_DECAY**self._steps)) ** 0.5
        for (value, total, squares), work in zip(self._states, gradients, strict=True):
            total *= _MEAN_DECAY
            total += work
            squares *= _SQUARE_DECAY
            squares += np.square(work, out=work)
            np.sqrt(squares, out=work)
            work += _EPSILON / spread_gain
            np.divide(total, work, out=work)
            work *= rate * mean_gain / spread_gain
            value *= 1 - rate * self._decay
            value -= work
            if self._steps % _STEPS_BETWEEN_FLUSHES == 0:
                # A dead unit's sums would decay into subnormal numbers, which are very slow.
                total[np.abs(total) < _NEGLIGIBLE] = 0
