"""Refit the default detector to what its tubes hold, without losing what it was taught.

The refit goes over the remembered samples, a copy of them that is shifted to the new setting, and
the fresh ones. The shifted copy is what mends classes that no tube holds. The remembered samples
do not change.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial

import numpy as np
from numpy.typing import NDArray

from stillthere.core.progress import Progress
from stillthere.detection.aligning import aligned
from stillthere.detection.embedding_detector import EmbeddingDetector
from stillthere.detection.equations import MARGIN, Floats, Ints
from stillthere.detection.examples import Example
from stillthere.detection.features import Features
from stillthere.detection.lessons import Gatherer
from stillthere.detection.margin import LargeMarginEmbedding
from stillthere.detection.networks import Network
from stillthere.detection.samples import UNDECIDED, Samples
from stillthere.detection.training import (
    DROPOUT,
    described,
    steps_for,
    train_describer,
    train_finder,
)
from stillthere.detection.verifying import with_verifier_refitted
from stillthere.detection.views import Views

STAY = 100.0
LEAST_VIEWS, MOST_FRESH = 100, 6500
PASSES, FINDER_PASSES, RATE = 11, 3, 3e-4
EMBEDDING_STEPS, GROWING_STEPS = 1200, 100
POOR_SCORE = 2.0
LEAST_POOR = 10
MOST_NEW_PROTOTYPES = 20


def refit(
    old: EmbeddingDetector, examples: Sequence[Example], grow: bool, progress: Progress
) -> EmbeddingDetector:
    gatherer = Gatherer(old.finder, old.describer, effort=1)
    # Only a detector taught from few boxes has a verifier, and size tells none of its classes.
    views = Views(examples, old.classes, old.longest_side, LEAST_VIEWS, restage=bool(old.verifier))
    for done, (image, truth) in enumerate(views, 1):
        gatherer.add(Features(old.backbone, image), truth)
        progress("looking", done, len(views))
    new = refit_to(old, gatherer.regions(), grow, progress)
    new = replace(new, finder=refit_finder(old, gatherer.cells(), progress))
    return with_verifier_refitted(new, old.verifier, examples, progress) if old.verifier else new


def refit_finder(old: EmbeddingDetector, fresh: Samples, progress: Progress) -> Network:
    """On a strange background it offers boxes that are far off, and a few of those would pass."""
    cells, tick = _balanced(old.cells, fresh), partial(progress, "learning to find")
    return train_finder(old.finder, cells, steps_for(cells, FINDER_PASSES, 0.6), tick, 2 * RATE)


def refit_to(
    old: EmbeddingDetector, regions: Samples, grow: bool, progress: Progress
) -> EmbeddingDetector:
    """What it remembers stays as it was taught: its own guesses never replace a person's labels."""
    random = np.random.default_rng(0)
    moved, regions = aligned(old, regions.selection(MOST_FRESH, random))
    lesson = _balanced(Samples.joined([old.regions, moved]), regions)
    tick = partial(progress, "refitting")
    describer = train_describer(old.describer, lesson, steps_for(lesson, PASSES, 0.4), tick, RATE)
    judged = lesson[lesson.classes != UNDECIDED]
    inputs = described(describer, judged, noise=2 * DROPOUT)
    embedding = deepcopy(old.embedding)
    if grow:
        is_fresh = np.arange(len(judged)) >= len(judged) - np.sum(regions.classes != UNDECIDED)
        poor = _poorly_matched(old, judged[is_fresh & (judged.classes >= 0)])
        _grow(embedding, inputs, judged.classes, is_fresh, poor)
    embedding.steps = min(old.embedding.steps, EMBEDDING_STEPS)
    embedding.partial_fit(inputs, judged.classes, stay=STAY)
    embedding.steps = old.embedding.steps
    return replace(old, describer=describer, embedding=embedding)


def _balanced(memory: Samples, fresh: Samples) -> Samples:
    """The fresh samples come last, and do not outnumber the others by much."""
    return Samples.joined([*[memory] * max(round(len(fresh) / len(memory)), 1), fresh])


def _poorly_matched(old: EmbeddingDetector, objects: Samples) -> list[int]:
    """The classes that have many fresh views under a margin, before any refit."""
    places = {class_id: place for place, class_id in enumerate(old.embedding.classes_)}
    scores = old.embedding.decision_function(described(old.describer, objects))
    columns = np.array([places[class_id] for class_id in objects.classes.tolist()], int)
    is_own = columns[:, None] == np.arange(scores.shape[1])
    needed = np.maximum(np.where(is_own, -np.inf, scores).max(axis=1) + MARGIN, POOR_SCORE)
    is_poor = scores[is_own] < needed
    poor = Counter(objects.classes[is_poor].tolist()).most_common(MOST_NEW_PROTOTYPES)
    return [class_id for class_id, count in poor if count >= LEAST_POOR]


def _grow(
    embedding: LargeMarginEmbedding,
    inputs: Floats,
    classes: Ints,
    is_fresh: NDArray[np.bool_],
    class_ids: list[int],
) -> None:
    embedding.steps = GROWING_STEPS
    for class_id in class_ids:
        chosen = (classes != class_id) | is_fresh
        embedding.add_prototype(class_id, inputs[chosen], classes[chosen])
