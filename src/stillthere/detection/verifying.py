"""Teach the verifier, on objects and on what the rest of the detector takes for them."""

from __future__ import annotations

import math
import warnings
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stillthere.core.box_arrays import Flags, areas, shared_areas
from stillthere.core.errors import ModelError
from stillthere.core.progress import Progress
from stillthere.detection.embedding_detector import EmbeddingDetector
from stillthere.detection.equations import Floats
from stillthere.detection.examples import Example
from stillthere.detection.features import Features
from stillthere.detection.networks import candidates
from stillthere.detection.verifier import Encoder, Verifier, open_encoder
from stillthere.detection.views import Views

VIEWS = 48
FIRST_MISTAKES = 24
"""The first view is a whole picture, and gives this much background. Each other gives one box."""
MOST_ON_AN_OBJECT = 0.1


def with_verifier(
    detector: EmbeddingDetector,
    examples: Sequence[Example],
    older: Verifier | None,
    progress: Progress,
) -> EmbeddingDetector:
    try:
        encoder = open_encoder(detector.backbone.name)
    except ModelError as error:
        warnings.warn(f"With no verifier, there will be more false boxes: {error}", stacklevel=2)
        return detector
    views = Views(examples, detector.classes, detector.longest_side, VIEWS)
    verifier = Verifier.fitted(encoder, *_crops(detector, encoder, views, progress))
    return replace(detector, verifier=verifier.after(older) if older else verifier)


def with_verifier_refitted(
    detector: EmbeddingDetector, verifier: Verifier, examples: Sequence[Example], progress: Progress
) -> EmbeddingDetector:
    some = examples[:: math.ceil(len(examples) / VIEWS)]
    views = Views(some, detector.classes, detector.longest_side, restage=False)
    samples = _crops(detector, verifier.encoder, views, progress)
    return replace(detector, verifier=verifier.refitted(*samples))


def _crops(
    detector: EmbeddingDetector, encoder: Encoder, views: Views, progress: Progress
) -> tuple[Floats, Flags]:
    """Codes, and which are of objects: about one a class and a view. The rest is hot background."""
    codes, is_object, taken = [], [], Counter[int]()
    for done, (image, truth) in enumerate(views, 1):
        rows = []
        for row, class_id in enumerate(truth.classes.tolist()):
            if taken[class_id] < done + 2:
                taken[class_id] += 1
                rows.append(row)
        features, things = Features(detector.backbone, image), (truth.boxes, truth.doubtful)
        hot = candidates(features, detector.finder(features.cells())[1], 0, 80)
        hot = hot[shared_areas(hot, np.vstack(things)).sum(1) < MOST_ON_AN_OBJECT * areas(hot)]
        hot = hot[: FIRST_MISTAKES if done == 1 else 1]
        codes.append(encoder(image, np.vstack([truth.boxes[rows], hot])))
        is_object += [True] * len(rows) + [False] * len(hot)
        progress("learning to verify", done, len(views))
    return np.vstack(codes), np.array(is_object)
