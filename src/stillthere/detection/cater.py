"""The shipped detector of CATER's objects: one small convolutional network.

Each cell that shows an object gives that object's whole box and its four traits. The cells that
agree on a box then vote.
"""

from __future__ import annotations

from functools import cached_property
from typing import Any, NamedTuple

import cv2
import numpy as np

from stillthere.core.box_arrays import Floats, areas, clipped, overlaps
from stillthere.core.errors import InputError
from stillthere.core.frames import Image
from stillthere.detection.base import Detector, Found, Tensors
from stillthere.formats.cater_classes import KINDS, SNITCH, SNITCH_CLASS
from stillthere.numerics.activations import log_softmax, sigmoid
from stillthere.pretrained.graphs import INPUT, Graph, Run


class Layer(NamedTuple):
    """A convolution of the layer before, perhaps enlarged and added to an earlier one, and ReLU."""

    name: str
    width: int
    kernel: int = 3
    stride: int = 1
    dilation: int = 1
    doubles: bool = False
    adds: str = ""

    @property
    def padding(self) -> int:
        return (self.kernel - 1) // 2 * self.dilation


LAYERS = (
    Layer("half", 16, kernel=4, stride=2),
    Layer("quarter", 32, stride=2),
    Layer("fine", 32, adds="quarter"),
    Layer("eighth", 64, stride=2),
    Layer("middle", 64, adds="eighth"),
    Layer("sixteenth", 96, stride=2),
    Layer("coarse", 96, adds="sixteenth"),
    Layer("wide", 96, dilation=2, adds="coarse"),
    Layer("up_middle", 64, kernel=1, doubles=True, adds="middle"),
    Layer("mixed_middle", 64, adds="up_middle"),
    Layer("up_fine", 32, kernel=1, doubles=True, adds="fine"),
    Layer("mixed_fine", 48),
)
STRIDE, _COARSEST_STRIDE = 4, 16
USUAL_REACH_PX = 12
INPUTS, OUTPUTS = 4, 24
"""A cell gives its score, the logs of its ways to the four edges, and the traits."""
TRAIT_COLUMNS = (slice(5, 8), slice(8, 17), slice(17, 22), slice(22, 24))
TRAITS = np.stack([np.unique(each, return_inverse=True)[1] for each in np.array(KINDS).T], axis=1)
"""Classes x (size, colour, shape, material), each as a place among that trait's columns."""

THRESHOLD = 0.5
_LEAST_SCORE, _SAME_OBJECT_IOU, _MOST_OBJECTS = 0.1, 0.5, 40
_VOTING_SHARE = 0.15
"""Of the cells in a box, so many must vote for it: about those of a third of a cone."""


class CaterDetector(Detector):
    method = "cater"
    classes = tuple("snitch" if kind == SNITCH else kind.name for kind in KINDS)
    longest_side = 320

    def __init__(self, tensors: Tensors) -> None:
        self._tensors = tensors

    def __reduce__(self) -> tuple[Any, ...]:
        return CaterDetector, (self._tensors,)  # An open session cannot go to another process.

    def outputs(self, image: Image) -> Floats:
        """Rows x columns x `OUTPUTS`."""
        height, width = image.shape[:2]
        margins = (0, -height % _COARSEST_STRIDE, 0, -width % _COARSEST_STRIDE)
        padded = np.asarray(cv2.copyMakeBorder(image, *margins, cv2.BORDER_REPLICATE), np.uint8)
        (outputs,) = self._run(network_input(padded, 0, height)[None])
        return outputs[0, : -(-height // STRIDE), : -(-width // STRIDE)]

    def _find(self, image: Image) -> Found:
        return voted(self.outputs(image), (image.shape[1], image.shape[0]))

    def _contents(self) -> tuple[dict[str, Any], Tensors]:
        return {}, self._tensors

    @cached_property
    def _run(self) -> Run:
        graph, made = Graph(), dict[str, str]()

        def convolved(values: str, layer: Layer) -> str:
            return graph.add(
                "Conv",
                values,
                self._tensors[f"{layer.name}.weight"],
                self._tensors[f"{layer.name}.bias"],
                strides=[layer.stride] * 2,
                dilations=[layer.dilation] * 2,
                pads=[layer.padding] * 4,
            )

        values = graph.add("Transpose", INPUT, perm=[0, 3, 1, 2])
        for layer in LAYERS:
            values = convolved(values, layer)
            if layer.doubles:
                values = graph.add("Resize", values, "", np.array([1.0, 1, 2, 2]))
            if layer.adds:
                values = graph.add("Add", values, made[layer.adds])
            values = made[layer.name] = graph.add("Relu", values)
        values = convolved(values, Layer("head", OUTPUTS, kernel=1))
        return graph.compile(4, graph.add("Transpose", values, perm=[0, 2, 3, 1]))


def refuse_to_learn(detector: Detector | None) -> None:
    if isinstance(detector, CaterDetector):
        raise InputError(
            "The cater detector is fixed: it cannot be adapted or taught more.\n"
            "Make one that can: stillthere teach VIDEO --box NAME=X1,Y1,X2,Y2"
        )


def network_input(image: Image, top: float, height: float) -> Floats:
    """Colours, blurred just enough to even out dithering, and each row's place in the picture.

    The row tells how far away an object is, and so its size. `image` starts at row `top`.
    """
    values = np.empty((*image.shape[:2], INPUTS), np.float32)
    values[..., :3] = (cv2.GaussianBlur(image, (3, 3), 0) - np.float32(128)) / 48
    values[..., 3] = ((top + np.arange(len(image))) / height * 2 - 1)[:, None]
    return values


def voted(outputs: Floats, size: tuple[int, int]) -> Found:
    rows, columns = np.nonzero(sigmoid(outputs[..., 0]) >= _LEAST_SCORE)
    order = np.argsort(-outputs[rows, columns, 0], kind="stable")
    cells = outputs[rows, columns][order]
    middles = (np.stack([columns, rows], axis=1)[order] + 0.5) * STRIDE
    reaches = USUAL_REACH_PX * np.exp(cells[:, 1:5].clip(-4, 4))
    boxes = clipped(np.tile(middles, 2) + reaches * (-1, -1, 1, 1), size)
    fits = sigmoid(cells[:, 0])
    found: list[tuple[float, ...]] = []
    free = np.arange(len(cells))
    while len(free) and len(found) < _MOST_OBJECTS:
        agrees = overlaps(boxes[free[:1]], boxes[free])[0] > _SAME_OBJECT_IOU
        agrees[0] = True
        voters, free = free[agrees], free[~agrees]
        votes = fits[voters] ** 4 / (fits[voters] ** 4).sum()
        class_id, chance = _likeliest_class(votes @ cells[voters])
        # A cell tells an edge best where that is near it.
        says = votes[:, None] / (reaches[voters] + STRIDE / 2) ** 2
        box = (says * boxes[voters]).sum(axis=0) / says.sum(axis=0)
        # The few cells on the edge between two objects give a box of neither. Doubt about a trait
        # costs little, since the object is there whatever its name.
        quorum = max(round(_VOTING_SHARE * float(areas(box)) / STRIDE**2), 2)
        found.append((*box, fits[voters[:quorum]].sum() / quorum * chance**0.2, class_id))
    table = np.array(found).reshape(-1, 6)
    table = table[(table[:, 2:4] - table[:, :2]).min(axis=1) >= STRIDE]
    return table[:, :4], table[:, 4], table[:, 5].astype(np.int64), table[:, 4] >= THRESHOLD


def _likeliest_class(cell: Floats) -> tuple[int, float]:
    """The shape alone says whether it is the snitch, whose other traits follow from that."""
    logs = np.stack([log_softmax(cell[columns])[TRAITS[:, trait]]
                     for trait, columns in enumerate(TRAIT_COLUMNS)])  # fmt: skip
    snitch = float(np.exp(logs[2, SNITCH_CLASS]))
    if snitch > 0.5:
        return SNITCH_CLASS, snitch
    totals = logs.sum(axis=0)
    totals[SNITCH_CLASS] = -np.inf
    return int(totals.argmax()), float(np.exp(totals.max()))
