"""Refit the default detector to what its tubes hold, without losing what it was taught.

The tubes' features are compared with the remembered ones of the same classes, which gives the shift
that the new setting causes. The refit goes over the remembered samples, a shifted copy of them, and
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
from stillthere.detection.embedding_detector import EmbeddingDetector
from stillthere.detection.equations import MARGIN, Floats, Ints
from stillthere.detection.examples import Example
from stillthere.detection.features import Features
from stillthere.detection.lessons import Gatherer
from stillthere.detection.margin import LargeMarginEmbedding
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
PASSES, RATE = 8, 3e-4
EMBEDDING_STEPS, GROWING_STEPS = 1200, 100
ALIGNING_ROUNDS = 4
SMOOTHING = 0.5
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
    if not old.verifier:
        return new
    cells = _balanced(old.cells, gatherer.cells())
    tick = partial(progress, "learning to find")
    finder = train_finder(old.finder, cells, steps_for(cells, 2, 0.6), tick, RATE)
    return with_verifier_refitted(replace(new, finder=finder), old.verifier, examples, progress)


def refit_to(
    old: EmbeddingDetector, regions: Samples, grow: bool, progress: Progress
) -> EmbeddingDetector:
    """What it remembers stays as it was taught: its own guesses never replace a person's labels."""
    random = np.random.default_rng(0)
    shift, regions = _aligned(old, regions.selection(MOST_FRESH, random))
    moved = _shifted(old.regions, _by_class(old.regions, regions, shift))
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


def _aligned(old: EmbeddingDetector, fresh: Samples) -> tuple[Floats, Samples]:
    """How the new setting shifts the features, and the fresh samples that agree with that.

    Tubes hold only what is found already. But how those objects differ from the remembered ones
    of their class also says how the objects that are missed will differ.
    """
    memory, objects = old.regions, fresh[fresh.classes >= 0]
    means = _class_means(memory)
    shift = np.zeros(memory.features.shape[1], np.float32)
    classes = objects.classes
    for _ in range(ALIGNING_ROUNDS):
        known = np.isin(classes, list(means))
        if not known.any():
            break
        usual = np.mean([means[class_id] for class_id in classes[known].tolist()], axis=0)
        shift = objects.features[known].mean(axis=0) - usual
        # A steady mistake hides a part of the shift, and shows once the rest is taken out.
        classes = old.embedding.predict(described(old.describer, _shifted(objects, -shift)))
    agrees = np.ones(len(fresh), bool)
    agrees[fresh.classes >= 0] = classes == objects.classes
    return shift, fresh[agrees]


def _by_class(memory: Samples, fresh: Samples, shift: Floats) -> Floats:
    """A shift for each remembered sample. Warm light does one thing to blue and another to red.

    What the common shift leaves unexplained is shared among classes that look alike, by kernel
    ridge regression, so it also reaches those that no tube holds.
    """
    before, after = _class_means(memory), _class_means(fresh)
    shifts = np.tile(shift, (len(memory), 1))
    if len(known := [place for place, class_id in enumerate(before) if class_id in after]) < 2:
        return shifts
    class_ids, means = np.array(list(before)), np.array(list(before.values()))
    rest = np.array([after[class_id] for class_id in class_ids[known]]) - means[known] - shift
    looks = means - means.mean(axis=0)
    likeness = looks @ looks[known].T / np.square(looks).sum(axis=1).mean()
    own = likeness @ np.linalg.solve(likeness[known] + SMOOTHING * np.eye(len(known)), rest)
    has_class = memory.classes >= 0
    shifts[has_class] += own[np.searchsorted(class_ids, memory.classes[has_class])]
    return shifts


def _class_means(samples: Samples) -> dict[int, Floats]:
    return {
        class_id: samples.features[samples.classes == class_id].mean(axis=0, dtype=np.float32)
        for class_id in np.unique(samples.classes[samples.classes >= 0]).tolist()
    }


def _shifted(samples: Samples, shift: Floats) -> Samples:
    moved = samples.features + np.rint(shift).astype(np.int16)
    return replace(samples, features=moved.clip(-127, 127).astype(np.int8))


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
