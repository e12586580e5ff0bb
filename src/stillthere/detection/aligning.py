"""How a new setting shifts each class's features, and what the tubes hold once that is undone.

Tubes hold only what is found already. But how those objects differ from the remembered ones of
their class also says how the objects that are missed will differ. A steady mistake hides a part of
the shift, so shifts and classes are estimated in turn.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stillthere.detection.embedding_detector import EmbeddingDetector
from stillthere.detection.equations import MARGIN, Floats, Ints
from stillthere.detection.features import PLACE_WIDTH
from stillthere.detection.networks import embedding_input
from stillthere.detection.samples import Samples

ROUNDS = 5
SMOOTHING = 0.5
RIVALS = 3
PLACE_GAINS = 1.0, 1.5, 2.0


def aligned(old: EmbeddingDetector, fresh: Samples) -> tuple[Samples, Samples]:
    """The remembered samples as they would be in the new setting, and the fresh ones renamed."""
    memory, known = old.regions, np.array(old.embedding.classes_)
    is_object = np.isin(fresh.classes, np.intersect1d(known, memory.classes))
    if not is_object.any():
        return memory, fresh
    objects, classes = fresh.features[is_object].astype(np.float32), fresh.classes[is_object]
    usual = _class_means(memory.features.astype(np.float32), memory.classes, len(old.classes))
    rows = np.arange(len(objects))
    for _ in range(ROUNDS):
        common = objects.mean(axis=0) - usual[classes].mean(axis=0)
        shifts = common + _particular(usual, objects - common, classes)
        more = _further(old, objects - common, common)
        rivals = np.argsort(-_scores(old, objects - common - more), axis=1)[:, :RIVALS].T
        fits = [_scores(old, objects - shifts[known[own]] - more)[rows, own] for own in rivals]
        classes = known[rivals[np.argmax(fits, axis=0), rows]]
    moves = np.where(memory.classes[:, None] >= 0, shifts[memory.classes.clip(0)], common) + more
    moved = np.rint(memory.features + moves).clip(-127, 127).astype(np.int8)
    renamed = fresh.classes.copy()
    renamed[is_object] = classes
    return replace(memory, features=moved), replace(fresh, classes=renamed)


def _particular(usual: Floats, objects: Floats, classes: Ints) -> Floats:
    """Each class's own shift: warm light does one thing to blue and another to red.

    Kernel ridge regression shares it among classes that look alike, so it also reaches those that
    no tube holds.
    """
    held, looks = np.unique(classes), usual - usual.mean(axis=0)
    rest = (_class_means(objects, classes, len(usual)) - usual)[held]
    likeness = looks @ looks[held].T / (np.square(looks).sum(axis=1).mean() + 1e-9)
    ridge = SMOOTHING * np.eye(len(held), dtype=np.float32)
    return likeness @ np.linalg.solve(likeness[held] + ridge, rest)


def _further(old: EmbeddingDetector, objects: Floats, common: Floats) -> Floats:
    """As much more of the shift in size and place as parts the classes best.

    When the camera draws back, large things are named medium and then seem to have grown, so the
    mean shift falls short.
    """
    way = common * (np.arange(len(common)) >= len(common) - PLACE_WIDTH)

    def margin(gain: float) -> float:
        scores = np.sort(_scores(old, objects[::3] - (gain - 1) * way), axis=1)[:, -2:]
        return float((scores[:, -1] - scores[:, 0]).clip(0, MARGIN).mean())

    return (max(PLACE_GAINS, key=margin) - 1) * way


def _scores(old: EmbeddingDetector, rows: Floats) -> Floats:
    hidden = old.describer(old.describer.unpack(rows))[0]
    return old.embedding.decision_function(embedding_input(hidden))


def _class_means(rows: Floats, classes: Ints, count: int) -> Floats:
    members = (np.arange(count)[:, None] == classes).astype(np.float32)
    return members @ rows / members.sum(axis=1, keepdims=True).clip(1)
