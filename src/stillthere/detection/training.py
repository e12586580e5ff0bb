"""Train the finder and the describer, and fit the embedding to what the describer gives."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from stillthere.detection.equations import Floats
from stillthere.detection.networks import STEPS_A_DEVIATION, Network, embedding_input
from stillthere.detection.samples import UNDECIDED, Samples

FINDER_LAYERS, DESCRIBER_LAYERS = (160, 96), (384, 256)
BATCH = 256
LEAST_STEPS = 450
DROPOUT = 0.15
RATE = 1.5e-3
DECAY = 0.1

Tick = Callable[[int, int], None]
"""Called with the steps done and the steps in all."""
Loss = Callable[[Tensor, Tensor, Samples], Tensor]
"""Of the last hidden layer, the outputs, and the samples that they are for."""


def steps_for(samples: Samples, passes: float, least: float = 1.0) -> int:
    """`least` is in units of `LEAST_STEPS`, which even a handful of samples needs."""
    return round(max(passes * len(samples) / BATCH, least * LEAST_STEPS))


def train_finder(
    network: Network, cells: Samples, steps: int, tick: Tick, rate: float = RATE
) -> Network:
    """It gives each cell a heat, and the box of the object that it is in."""

    def loss(_: Tensor, outputs: Tensor, batch: Samples) -> Tensor:
        heat = torch.from_numpy(batch.weights)
        errors = (outputs[:, 1:] - torch.from_numpy(batch.boxes)).abs().sum(dim=1)
        misfit = (errors * heat * (heat > 0.1)).mean()
        return functional.binary_cross_entropy_with_logits(outputs[:, 0], heat) + 2 * misfit

    return _train(_started(network, *FINDER_LAYERS, 5), cells, loss, steps, rate, tick)


def train_describer(
    network: Network, regions: Samples, steps: int, tick: Tick, rate: float = RATE
) -> Network:
    """It refines a box. A softmax that is then thrown away makes its hidden layer tell classes."""
    network = _started(network, *DESCRIBER_LAYERS, 4)
    head = torch.from_numpy(_class_means(network, regions)).requires_grad_()

    def loss(hidden: Tensor, outputs: Tensor, batch: Samples) -> Tensor:
        logits = functional.linear(hidden, head[:, :-1], head[:, -1])
        wanted = torch.from_numpy(batch.classes + 1)
        confusion = functional.cross_entropy(
            logits, wanted, ignore_index=UNDECIDED + 1, reduction="sum", label_smoothing=0.02
        )
        errors = (outputs - torch.from_numpy(batch.boxes)).abs().sum(dim=1)
        return confusion / len(batch) + 8 * (errors * torch.from_numpy(batch.weights)).mean()

    return _train(network, regions, loss, steps, rate, tick, head)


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
    *extra: Tensor,
) -> Network:
    random = np.random.default_rng(steps)
    layers = [[torch.tensor(part, requires_grad=True) for part in pair] for pair in network.layers]
    values = [*(part for pair in layers for part in pair), *extra]
    optimizer = torch.optim.AdamW(values, rate, weight_decay=DECAY, fused=True)
    # Drawing a fresh mask would take as long as the step itself.
    masks = _dropout(random, (8 * BATCH, len(network.mean)), DROPOUT) / STEPS_A_DEVIATION
    for step in range(steps):
        warmth = min((step + 1) / 30, (1 + math.cos(math.pi * step / steps)) / 2)
        optimizer.param_groups[0]["lr"] = rate * warmth
        batch = samples[random.integers(len(samples), size=BATCH)]
        hidden = torch.from_numpy(batch.features).float()
        hidden *= torch.from_numpy(masks[random.integers(7 * BATCH) :][:BATCH])
        for weight, bias in layers[:-1]:
            hidden = functional.linear(hidden, weight, bias).relu()
        optimizer.zero_grad()
        loss(hidden, functional.linear(hidden, *layers[-1]), batch).backward()
        optimizer.step()
        if (step + 1) % 20 == 0 or step + 1 == steps:
            tick(step + 1, steps)
    learned = tuple((weight.detach().numpy(), bias.detach().numpy()) for weight, bias in layers)
    return replace(network, layers=learned)
