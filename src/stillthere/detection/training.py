"""Train the finder and the describer, and fit the embedding to what the describer gives."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillthere.detection.descent import AdamW, backward, forward
from stillthere.detection.equations import Floats
from stillthere.detection.networks import STEPS_A_DEVIATION, Network, embedding_input
from stillthere.detection.samples import UNDECIDED, Samples
from stillthere.numerics.activations import sigmoid, softmax

FINDER_LAYERS, DESCRIBER_LAYERS = (160, 96), (384, 256)
NARROW_DESCRIBER_LAYERS, FEW_CLASSES = (192, 128), 12
BATCH = 256
LEAST_STEPS = 450
DROPOUT = 0.15
RATE = 1.5e-3
DECAY = 0.1
LABEL_SMOOTHING = 0.02

Tick = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""
Slopes = tuple[Floats, Floats | float, list[Floats]]
"""A loss's gradients: for the outputs, for the last hidden layer, and for its own parameters."""
Loss = Callable[[Floats, Floats, Samples], Slopes]
"""Of the last hidden layer, the outputs, and the samples that they are for."""


def steps_for(samples: Samples, passes: float, least: float = 1.0) -> int:
    """`least` is in units of `LEAST_STEPS`, which even a handful of samples needs."""
    return round(max(passes * len(samples) / BATCH, least * LEAST_STEPS))


def train_finder(
    network: Network, cells: Samples, steps: int, tick: Tick, rate: float = RATE
) -> Network:
    """It gives each cell a heat, and the box of the object that it is in."""
    return _train(_started(network, *FINDER_LAYERS, 5), cells, finder_slopes, steps, rate, tick)


def finder_slopes(_: Floats, outputs: Floats, batch: Samples) -> Slopes:
    """Of the heat's mean cross-entropy, plus twice the mean L1 error of the warm cells' boxes."""
    heat = batch.weights[:, None]
    by_boxes = 2 * np.sign(outputs[:, 1:] - batch.boxes) * heat * (heat > 0.1)
    return np.hstack([sigmoid(outputs[:, :1]) - heat, by_boxes]) / len(batch), 0.0, []


def train_describer(
    network: Network, regions: Samples, steps: int, tick: Tick, rate: float = RATE
) -> Network:
    """It refines a box. A softmax that is then thrown away makes its hidden layer tell classes."""
    widths = NARROW_DESCRIBER_LAYERS if regions.classes.max() < FEW_CLASSES else DESCRIBER_LAYERS
    network = _started(network, *widths, 4)
    head = _class_means(network, regions)
    return _train(network, regions, partial(describer_slopes, head), steps, rate, tick, head)


def describer_slopes(head: Floats, hidden: Floats, outputs: Floats, batch: Samples) -> Slopes:
    """Of the classes' mean cross-entropy, plus 8 times the mean L1 error of the boxes."""
    inputs, count = embedding_input(hidden), len(head)
    wanted = np.eye(count, dtype=np.float32)[batch.classes + 1]
    wanted = wanted * (1 - LABEL_SMOOTHING) + LABEL_SMOOTHING / count
    is_decided = batch.classes[:, None] != UNDECIDED
    by_logits = (softmax(inputs @ head.T, axis=1) - wanted) * is_decided / len(batch)
    by_outputs = 8 * np.sign(outputs - batch.boxes) * batch.weights[:, None] / len(batch)
    return by_outputs, by_logits @ head[:, :-1], [by_logits.T @ inputs]


def described(network: Network, regions: Samples, noise: float = 0.0) -> Floats:
    """The embedding's input for each. `noise` stands in for views that were not among them."""
    random, parts = np.random.default_rng(0), []
    for start in range(0, len(regions), 2048):
        packed: NDArray[Any] = regions.features[start : start + 2048]
        if noise:
            packed = packed * _dropout(random, packed.shape, noise)
        parts.append(embedding_input(network(network.unpack(packed))[0]))
    return np.concatenate(parts)


def _class_means(network: Network, regions: Samples) -> Floats:
    """A softmax that already suits the network, so that its first steps do the network no harm."""
    count = regions.classes.max() + 2
    known = regions[regions.classes != UNDECIDED].selection(4096, np.random.default_rng(0))
    inputs = described(network, known)
    gram = inputs.T @ inputs
    gram += np.eye(len(gram), dtype=np.float32) * (0.01 * np.trace(gram) / len(gram))
    wanted = np.eye(count, dtype=np.float32)[known.classes + 1]
    return np.ascontiguousarray(
        np.linalg.solve(gram, inputs.T @ wanted).T * 2 * math.log(4 * count)
    )


def _started(network: Network, *widths: int) -> Network:
    if network.layers:
        return network
    random = np.random.default_rng(0)
    layers = [
        (random.standard_normal((out, wide), np.float32) / wide**0.5, np.zeros(out, np.float32))
        for wide, out in pairwise((len(network.mean), *widths))
    ]
    return replace(network, layers=(*layers[:-1], (layers[-1][0] / 10, layers[-1][1])))


def _dropout(random: np.random.Generator, shape: tuple[int, ...], share: float) -> Floats:
    return (random.random(shape, np.float32) >= share) * np.float32(1 / (1 - share))


def _train(
    network: Network,
    samples: Samples,
    loss: Loss,
    steps: int,
    rate: float,
    tick: Tick,
    *extra: Floats,
) -> Network:
    random = np.random.default_rng(steps)
    layers = tuple((weight.copy(), bias.copy()) for weight, bias in network.layers)
    optimizer = AdamW([*(part for pair in layers for part in pair), *extra], DECAY)
    # Drawing a fresh mask would take as long as the step itself.
    masks = _dropout(random, (8 * BATCH, len(network.mean)), DROPOUT) / STEPS_A_DEVIATION
    for step in range(steps):
        warmth = min((step + 1) / 30, (1 + math.cos(math.pi * step / steps)) / 2)
        batch = samples[random.integers(len(samples), size=BATCH)]
        values = forward(layers, batch.features * masks[random.integers(7 * BATCH) :][:BATCH])
        by_outputs, by_hidden, by_extra = loss(values[-2], values[-1], batch)
        optimizer.step([*backward(layers, values, by_outputs, by_hidden), *by_extra], rate * warmth)
        if (step + 1) % 20 == 0 or step + 1 == steps:
            tick(step + 1, steps)
    return replace(network, layers=layers)
