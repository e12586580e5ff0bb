"""What is learned from: cells and boxes of pictures, with what should be answered for each."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from stillthere.core.box_arrays import (
    around,
    best_overlaps,
    centres,
    clipped,
    corrections,
    overlaps,
    sides,
)
from stillthere.detection.equations import BACKGROUND, Floats, Ints
from stillthere.detection.features import CELL_PX, Features
from stillthere.detection.networks import LEAST_SIDE_PX, Packed, cell_targets

UNDECIDED = -2
"""A box that is partly on an object: it is refined, but neither accepted nor rejected."""
ON_OBJECT_IOU, OFF_OBJECT_IOU, REFINED_IOU = 0.55, 0.4, 0.3


@dataclass(frozen=True, eq=False)
class Truth:
    """A picture's objects."""

    boxes: Floats
    classes: Ints
    doubtful: Floats
    """Boxes that count neither as objects nor as background."""


@dataclass(frozen=True, eq=False)
class Samples:
    features: Packed
    classes: Ints
    boxes: Floats
    """The four numbers that lead to the object's box."""
    weights: Floats
    """How much those count. For a cell, it is also its heat: how central it is in its object."""

    def __len__(self) -> int:
        return len(self.classes)

    def __getitem__(self, rows: Any) -> Samples:
        return Samples(*(column[rows] for column in vars(self).values()))

    @classmethod
    def joined(cls, parts: Sequence[Samples]) -> Samples:
        return cls(*map(np.concatenate, zip(*(vars(p).values() for p in parts), strict=True)))

    def selection(self, count: int, random: np.random.Generator) -> Samples:
        """About `count` of them: a third of no class, and the rest shared evenly by the classes."""
        order = random.permutation(len(self))
        order = order[np.argsort(self.classes[order], kind="stable")]
        classes = self.classes[order]
        turns = np.arange(len(order)) - np.searchsorted(classes, classes)
        has_class = classes >= 0
        chosen = [
            order[group][np.argsort(turns[group], kind="stable")[:size]]
            for group, size in ((has_class, count * 2 // 3), (~has_class, count // 3))
        ]
        return self[np.sort(np.concatenate(chosen))]


Picked = tuple[Any, tuple[Ints, Floats, Floats]]
"""Which cells or boxes to learn from, and the other columns of their `Samples`."""


def pick_cells(
    features: Features,
    truth: Truth,
    logits: Floats | None,
    effort: int,
    random: np.random.Generator,
) -> Picked:
    """Cells in and around each object, some anywhere, and those where the finder is most wrong."""
    places = features.cell_centres
    heats = _heats(places, truth.boxes)
    heat = heats.max(axis=1, initial=0)
    usable = np.flatnonzero(
        (_heats(places, truth.doubtful).max(axis=1, initial=0) < 0.05) | (heat > 0.3)
    )
    plain = max(round(10 * effort * len(places) / 1200), 10)
    chosen = [random.permutation(usable)[:plain]]
    for own in heats[usable].T:
        for chances, count in ((own**2, 3 * effort), ((own > 0.001) * 1.0, 2 * effort)):
            keys = chances / random.exponential(size=len(own))
            chosen.append(usable[np.argsort(-keys)[: min(count, np.count_nonzero(chances))]])
    if logits is not None:
        cold = usable[heat[usable] < 0.1]
        chosen.append(cold[np.argsort(-logits[cold])[:plain]])
    rows = np.unique(np.concatenate(chosen))
    classes, targets = np.full(len(rows), BACKGROUND), np.zeros((len(rows), 4), np.float32)
    if (warm := heat[rows] > 0.1).any():
        owners = heats[rows[warm]].argmax(axis=1)
        classes[warm] = truth.classes[owners]
        targets[warm] = cell_targets(places[rows[warm]], truth.boxes[owners])
    return rows, (classes, targets, heat[rows].astype(np.float32))


def pick_regions(
    features: Features, truth: Truth, found: Floats, effort: int, random: np.random.Generator
) -> Picked:
    """Each object's box, off by a little and by a lot, and the finder's candidates."""
    errors = np.tile([0.025, 0.06, 0.13], effort)[:, None, None]
    noise = random.standard_normal((len(errors), *truth.boxes.shape)) * errors
    near = (truth.boxes + noise * np.tile(sides(truth.boxes), 2)).reshape(-1, 4)
    # Parts of objects, and boxes that hold an object and more.
    models = truth.boxes[random.permutation(len(truth.boxes))[:2]].repeat(effort, axis=0)
    lengths = sides(models) * np.exp(random.normal(0, 0.5, (len(models), 1)))
    beside = around(centres(models) + random.normal(0, 0.5, lengths.shape) * lengths, lengths)
    anywhere = around(random.uniform(0, features.size, lengths.shape), lengths)[::2]
    is_false = best_overlaps(found, truth.boxes) < ON_OBJECT_IOU
    mined = found[~is_false][::2], found[is_false][: 6 * effort]
    boxes = clipped(np.vstack([near, beside, anywhere, *mined]), features.size)
    boxes = boxes[sides(boxes).min(axis=1) >= LEAST_SIDE_PX]
    fit = best_overlaps(boxes, truth.boxes)
    usable = best_overlaps(boxes, truth.doubtful) <= np.maximum(fit, 0.25)
    boxes, fit = boxes[usable], fit[usable]

    classes = np.where(fit < OFF_OBJECT_IOU, BACKGROUND, UNDECIDED)
    targets = np.zeros((len(boxes), 4), np.float32)
    if (close := fit >= REFINED_IOU).any():
        owners = overlaps(boxes[close], truth.boxes).argmax(axis=1)
        targets[close] = corrections(boxes[close], truth.boxes[owners])
        classes[close] = np.where(fit[close] < ON_OBJECT_IOU, classes[close], truth.classes[owners])
    return boxes, (classes, targets, (close * fit**2).astype(np.float32))


def _heats(places: Floats, boxes: Floats) -> Floats:
    """Cells x boxes: a bell around each box's centre, which is 1 on its nearest cell."""
    reach = np.maximum(sides(boxes) / 5, CELL_PX * 0.55)
    distances = np.square((places[:, None] - centres(boxes)) / reach).sum(axis=2)
    return np.exp((distances.min(axis=0) - distances) / 2)
