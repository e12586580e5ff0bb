"""The default detector: a frozen backbone, candidate boxes, refinement, and the embedding.

The finder gives each 8-pixel cell a heat and a box, and the hottest are the candidates. The
describer refines each twice, and its last hidden layer is the embedding's x. The score is
objectness times the class's probability. A box within another survives only if its class differs.
In a detector that has a verifier, like boxes are averaged, and the verifier may lower their score.
"""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from stillthere.core.box_arrays import (
    Flags,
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
from stillthere.detection.verifier import Verifier, open_encoder

LEAST_HEAT = 0.05
MOST_CANDIDATES = 200
RIVAL_IOU, SAME_CLASS_RIVAL_IOU = 0.65, 0.45
LEAST_VERIFIED = 1.2
"""A box that scores less is rejected already, and not worth the verifier's time."""
VERIFIER_PARTS = "codes", "is_object", "weights"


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
    verifier: Verifier | None = None

    def _find(self, image: Image) -> Found:
        return self.search(Features(self.backbone, image))

    def search(self, features: Features) -> Found:
        boxes = candidates(features, self.finder(features.cells())[1], LEAST_HEAT, MOST_CANDIDATES)
        # A class is told best from a box that fits, so the boxes are described twice.
        boxes, _ = self._refined(features, boxes)
        boxes = boxes[suppress(overlaps(boxes, boxes) > 0.85)]
        boxes, inputs = self._refined(features, boxes)
        scores = self.embedding.decision_function(inputs)
        order = np.argsort(-self.embedding.probabilities(scores)[:, :-1].max(axis=1), kind="stable")
        class_ids = np.array(self.embedding.classes_)[scores.argmax(axis=1)]
        kept = order[suppress(_rivals(boxes[order], class_ids[order]))]
        best = scores.max(axis=1)
        if self.verifier:
            boxes = _voted(boxes, class_ids, best >= self.embedding.threshold)
            scores[kept] -= self._doubts(self.verifier, features, boxes[kept], best[kept])[:, None]
        boxes, scores = boxes[kept], scores[kept]
        chances = self.embedding.probabilities(scores)[:, :-1].max(axis=1)
        return boxes, chances, class_ids[kept], scores.max(axis=1) >= self.embedding.threshold

    def _doubts(
        self, verifier: Verifier, features: Features, boxes: Floats, best: Floats
    ) -> Floats:
        """How far to lower each score. A false box often fails when described where it ended up."""
        doubts = np.zeros_like(best)
        if len(rows := np.flatnonzero(best >= LEAST_VERIFIED)):
            inputs = embedding_input(self.describer(features.regions(boxes[rows]))[0])
            lower = np.minimum(best[rows], self.embedding.decision_function(inputs).max(axis=1))
            lower = np.minimum(lower, verifier.ceilings(features.image, boxes[rows], lower))
            doubts[rows] = best[rows] - lower
        return doubts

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
        if self.verifier:
            tensors |= {f"verifier.{part}": getattr(self.verifier, part) for part in VERIFIER_PARTS}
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
        verifier = None
        if "verifier.codes" in tensors:
            parts = (tensors[f"verifier.{part}"] for part in VERIFIER_PARTS)
            verifier = Verifier(open_encoder(frozen.name), *parts)
        return cls(
            tuple(header["classes"]),
            header["longest_side"],
            frozen,
            network("finder"),
            network("describer"),
            model,
            samples("cells"),
            samples("regions"),
            verifier,
        )


def _voted(boxes: Floats, class_ids: Ints, accepted: Flags) -> Floats:
    """Each box as the mean of those like it. The surest may hold only the part that shows."""
    votes = (overlaps(boxes, boxes) > SAME_CLASS_RIVAL_IOU) & (class_ids[:, None] == class_ids)
    votes = (votes & accepted) | np.eye(len(boxes), dtype=bool)
    return np.einsum("ij,jk->ik", votes / votes.sum(axis=1, keepdims=True), boxes)


def _rivals(boxes: Floats, class_ids: Ints) -> np.ndarray:
    """A ball may lie within a cup's box, but a cup within a cup's is a part of it."""
    shared = overlaps(boxes, boxes)
    nested = shared_areas(boxes, boxes) > 0.85 * np.minimum.outer(areas(boxes), areas(boxes))
    alike = class_ids[:, None] == class_ids
    return (shared > RIVAL_IOU) | (alike & (nested | (shared > SAME_CLASS_RIVAL_IOU)))
