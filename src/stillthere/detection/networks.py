"""The two small networks between the backbone and the embedding, as they run."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from stillthere.core.box_arrays import around, clipped, overlaps, sides, suppress
from stillthere.detection.equations import Floats
from stillthere.detection.features import Features
from stillthere.numerics.activations import sigmoid
from stillthere.pretrained.graphs import INPUT, Graph, Run

Packed = NDArray[np.int8]
"""Standardised features, in steps of 1 / `STEPS_A_DEVIATION`."""
STEPS_A_DEVIATION = 16
USUAL_SIDE_PX = 32
LEAST_SIDE_PX = 3
CELLS_A_CANDIDATE = 8


@dataclass(frozen=True, eq=False)
class Network:
    """Standardisation, hidden layers with ReLU, and a linear layer. A layer is (weight, bias)."""

    mean: Floats
    deviation: Floats
    layers: tuple[tuple[Floats, Floats], ...] = ()

    @classmethod
    def for_features(cls, rows: Floats) -> Network:
        # A feature that happens to be still on these rows must not be blown up on others.
        deviation = rows.std(axis=0) + 0.1 * np.abs(rows.mean(axis=0))
        return cls(rows.mean(axis=0), deviation + 0.25 * np.median(deviation) + 1e-6)

    def pack(self, rows: Floats) -> Packed:
        steps = (rows - self.mean) * (STEPS_A_DEVIATION / self.deviation)
        return np.rint(steps).clip(-127, 127).astype(np.int8)

    def unpack(self, packed: Packed | Floats) -> Floats:
        return packed * (self.deviation / STEPS_A_DEVIATION) + self.mean

    def __call__(self, rows: Floats) -> list[Floats]:
        """The last hidden layer, and the outputs."""
        return self._run(rows)

    @cached_property
    def _run(self) -> Run:
        graph, limit = Graph(), np.array(127 / STEPS_A_DEVIATION)
        hidden = graph.add("Mul", graph.add("Sub", INPUT, self.mean), 1 / self.deviation)
        hidden = graph.add("Clip", hidden, -limit, limit)
        for weight, bias in self.layers[:-1]:
            hidden = graph.add("Relu", graph.add("Gemm", hidden, weight, bias, transB=1))
        return graph.compile(2, hidden, graph.add("Gemm", hidden, *self.layers[-1], transB=1))


def cell_targets(cell_centres: Floats, boxes: Floats) -> Floats:
    """A box as seen from a cell: the way to its centre in its own sides, and its sides' logs."""
    offsets = ((boxes[:, :2] + boxes[:, 2:]) / 2 - cell_centres) / sides(boxes)
    return np.hstack([offsets, np.log(sides(boxes) / USUAL_SIDE_PX)])


def candidates(features: Features, outputs: Floats, least_heat: float, most: int) -> Floats:
    """Boxes from the finder's outputs, best first. Two objects may have neighbouring cells."""
    heat = sigmoid(outputs[:, 0])
    hottest = np.argsort(-heat)[: most * CELLS_A_CANDIDATE]
    hottest = hottest[heat[hottest] >= least_heat]
    lengths = USUAL_SIDE_PX * np.exp(outputs[hottest, 3:].clip(-3, 4))
    middles = features.cell_centres[hottest] + outputs[hottest, 1:3] * lengths
    boxes = clipped(around(middles, lengths), features.size)
    boxes = boxes[sides(boxes).min(axis=1) >= LEAST_SIDE_PX]
    return boxes[suppress(overlaps(boxes, boxes) > 0.55, most)]


def embedding_input(hidden: Floats) -> Floats:
    """x: what the describer makes of a box, and a constant that gives each class an offset."""
    return np.hstack([hidden, np.ones((len(hidden), 1), np.float32)])
