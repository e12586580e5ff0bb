"""The default detector: a frozen backbone, candidate boxes, refinement, and the embedding.

The finder gives each 8-pixel cell a heat and a box, and the hottest are the candidates. The
describer refines each twice, and its last hidden layer is the embedding's x. The score is
objectness times the class's probability. A box within another survives only if its class differs.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from stillthere.core.box_arrays import (
    areas,
    clipped,
    corrected,
    overlaps,
    shared_areas,
    sides,
    suppress,
)
from stillthere.core.errors import ModelError
from stillthere.core.frames import Image
from stillthere.core.outputs import AnyPath
from stillthere.detection.backbones import Backbone, open_backbone
from stillthere.detection.base import Detector, Found, Tensors
from stillthere.detection.equations import Floats, Ints
from stillthere.detection.features import Features
from stillthere.detection.margin import LargeMarginEmbedding
from stillthere.detection.networks import LEAST_SIDE_PX, Network, candidates, embedding_input
from stillthere.detection.samples import Samples

LEAST_HEAT = 0.05
MOST_CANDIDATES = 200
RIVAL_IOU, SAME_CLASS_RIVAL_IOU = 0.65, 0.45


@dataclass(frozen=True, eq=False, repr=False)
class EmbeddingDetector(Detector):
    method = "embedding"

    classes: tuple[str, ...] = field()
    longest_side: int = field()
    backbone: Backbone
    finder: Network
    describer: Network
    embedding: LargeMarginEmbedding
    """Its labels are places in `classes`."""
    cells: Samples
    regions: Samples
    """Some of what it was taught from, to go over again whenever it learns more."""

    def _find(self, image: Image) -> Found:
        return self.search(Features(self.backbone, image))

    def search(self, features: Features) -> Found:
        boxes = candidates(features, self.finder(features.cells())[1], LEAST_HEAT, MOST_CANDIDATES)
        # A class is told best from a box that fits, so the boxes are described twice.
        boxes, _ = self._refined(features, boxes)
        boxes = boxes[suppress(overlaps(boxes, boxes) > 0.85)]
        boxes, inputs = self._refined(features, boxes)
        chances = self.embedding.predict_proba(inputs)[:, :-1]
        order = np.argsort(-chances.max(axis=1), kind="stable")
        boxes, chances = boxes[order], chances[order]
        class_ids = np.array(self.embedding.classes_)[chances.argmax(axis=1)]
        accepted = (
            self.embedding.decision_function(inputs[order]).max(1) >= self.embedding.threshold
        )
        kept = suppress(_rivals(boxes, class_ids))
        return boxes[kept], chances.max(axis=1)[kept], class_ids[kept], accepted[kept]

    def _refined(self, features: Features, boxes: Floats) -> tuple[Floats, Floats]:
        hidden, moves = self.describer(features.regions(boxes))
        boxes = clipped(corrected(boxes, moves), features.size)
        usable = sides(boxes).min(axis=1) >= LEAST_SIDE_PX
        return boxes[usable], embedding_input(hidden[usable])

    def _contents(self) -> tuple[dict[str, Any], Tensors]:
        model = self.embedding
        tensors: Tensors = {
            "embedding.weight": model.embedding_,
            "embedding.prototypes": model.prototypes_,
            "embedding.owners": model.owners_,
            "embedding.classes": np.array(model.classes_, np.int64),
        }
        for name, network in (("finder", self.finder), ("describer", self.describer)):
            tensors |= {f"{name}.mean": network.mean, f"{name}.deviation": network.deviation}
            for n, (weight, bias) in enumerate(network.layers):
                tensors |= {f"{name}.{n}.weight": weight, f"{name}.{n}.bias": bias}
        for name, samples in (("cells", self.cells), ("regions", self.regions)):
            tensors |= {f"{name}.{column}": values for column, values in vars(samples).items()}
        return {
            "backbone": {"name": self.backbone.name, "sha1": self.backbone.digest},
            "embedding": {f.name: getattr(model, f.name) for f in fields(model) if f.init},
        }, tensors

    @classmethod
    def read(
        cls, header: dict[str, Any], tensors: Tensors, backbone: AnyPath | None
    ) -> EmbeddingDetector:
        def network(name: str) -> Network:
            count = sum(key.startswith(name) and key.endswith(".bias") for key in tensors)
            layers = [
                (tensors[f"{name}.{n}.weight"], tensors[f"{name}.{n}.bias"]) for n in range(count)
            ]
            return Network(tensors[f"{name}.mean"], tensors[f"{name}.deviation"], tuple(layers))

        def samples(name: str) -> Samples:
            return Samples(*(tensors[f"{name}.{column.name}"] for column in fields(Samples)))

        model = LargeMarginEmbedding(**header["embedding"])
        model.embedding_ = tensors["embedding.weight"]
        model.prototypes_ = tensors["embedding.prototypes"]
        model.owners_ = tensors["embedding.owners"]
        model.classes_ = tensors["embedding.classes"].tolist()
        taught_with = header["backbone"]
        frozen = open_backbone(str(backbone or taught_with["name"]))
        if frozen.digest != taught_with["sha1"]:
            raise ModelError(
                f"{frozen.name} does not have the weights that this detector was taught with "
                f"({taught_with['name']}, SHA-1 {taught_with['sha1']}).\n"
                "Give their folder with --backbone, or teach it again."
            )
        return cls(
            tuple(header["classes"]),
            header["longest_side"],
            frozen,
            network("finder"),
            network("describer"),
            model,
            samples("cells"),
            samples("regions"),
        )


def _rivals(boxes: Floats, class_ids: Ints) -> np.ndarray:
    """A ball may lie within a cup's box, but a cup within a cup's is a part of it."""
    shared = overlaps(boxes, boxes)
    nested = shared_areas(boxes, boxes) > 0.85 * np.minimum.outer(areas(boxes), areas(boxes))
    alike = class_ids[:, None] == class_ids
    return (shared > RIVAL_IOU) | (alike & (nested | (shared > SAME_CLASS_RIVAL_IOU)))
