"""Teach the default detector from examples, or teach one more."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import chain, compress, islice

import numpy as np

from stillthere.core.box_arrays import NO_BOXES, areas, best_overlaps
from stillthere.core.progress import Progress
from stillthere.detection.backbones import Backbone
from stillthere.detection.embedding_detector import EmbeddingDetector
from stillthere.detection.equations import BACKGROUND
from stillthere.detection.examples import Example
from stillthere.detection.features import Features
from stillthere.detection.margin import LargeMarginEmbedding
from stillthere.detection.networks import STEPS_A_DEVIATION, Network, candidates
from stillthere.detection.samples import UNDECIDED, Samples, Truth, pick_cells, pick_regions
from stillthere.detection.training import (
    DROPOUT,
    RATE,
    described,
    steps_for,
    train_describer,
    train_finder,
)
from stillthere.detection.verifying import with_verifier
from stillthere.detection.views import SMALLEST_PX, Views, choose_side

FIRST_VIEWS = 12
MINING_ROUNDS = (40, 120, 400, 1200)
"""After this many views the finder is trained, so that the next ones show its mistakes."""
PASSES = 12
SURE_SCORE = 0.9
ENOUGH_OBJECTS = 2500
MOST_VERIFIED = 100
"""A detector that is taught from more boxes gets no verifier."""


class Gatherer:
    """Collects samples from pictures, and mines what the finder gets wrong on them."""

    def __init__(self, finder: Network, describer: Network, effort: int) -> None:
        self.finder, self.describer = finder, describer
        self._effort = effort
        self._random = np.random.default_rng(0)
        self._cells: list[Samples] = []
        self._regions: list[Samples] = []

    @classmethod
    def standardised_on(cls, seen: Sequence[tuple[Features, Truth]], effort: int) -> Gatherer:
        random = np.random.default_rng(0)
        cells = [f.cells()[pick_cells(f, truth, None, 3, random)[0]] for f, truth in seen]
        regions = [f.regions(pick_regions(f, truth, NO_BOXES, 3, random)[0]) for f, truth in seen]
        finder, describer = (Network.for_features(np.vstack(rows)) for rows in (cells, regions))
        return cls(finder, describer, effort)

    def add(self, features: Features, truth: Truth) -> None:
        cells, logits, found = features.cells(), None, NO_BOXES
        if self.finder.layers:
            outputs = self.finder(cells)[1]
            logits = outputs[:, 0]
            found = candidates(features, outputs, 0.002, 2 * len(truth.boxes) + 8 * self._effort)
        rows, answers = pick_cells(features, truth, logits, 2 * self._effort, self._random)
        self._cells.append(Samples(self.finder.pack(cells[rows]), *answers))
        boxes, answers = pick_regions(features, truth, found, self._effort, self._random)
        self._regions.append(Samples(self.describer.pack(features.regions(boxes)), *answers))

    def cells(self) -> Samples:
        self._cells = [Samples.joined(self._cells)]
        return self._cells[0]

    def regions(self) -> Samples:
        self._regions = [Samples.joined(self._regions)]
        return self._regions[0]


def learn(
    examples: Sequence[Example],
    classes: Sequence[str],
    backbone: Backbone,
    base: EmbeddingDetector | None,
    progress: Progress,
) -> EmbeddingDetector:
    """`classes` begins with those of `base`, which is left as it is."""
    side = base.longest_side if base else choose_side(examples)
    _warn_of_tiny(examples, side)
    if base:
        examples = [_completed(example, base) for example in examples]
    views = Views(examples, classes, side)
    gatherer = gather(views, backbone, base, progress)
    cells, regions = gatherer.cells(), gatherer.regions()
    if base:
        cells, regions = _with_memory(cells, base.cells), _with_memory(regions, base.regions)
    detector = fit(gatherer, cells, regions, tuple(classes), side, backbone, base, progress)
    # A verifier that began now would not know the old classes, and would refuse them.
    if (base and not base.verifier) or sum(len(each.boxes) for each in examples) > MOST_VERIFIED:
        return detector
    return with_verifier(detector, examples, base.verifier if base else None, progress)


def gather(
    views: Views, backbone: Backbone, base: EmbeddingDetector | None, progress: Progress
) -> Gatherer:
    seen = ((Features(backbone, image), truth) for image, truth in views)
    first = list(islice(seen, FIRST_VIEWS))
    while not any(len(truth.boxes) for _, truth in first) and (more := next(seen, None)):
        first.append(more)
    objects = np.mean([len(truth.boxes) for _, truth in first]) * len(views)
    effort = int(np.clip(round(ENOUGH_OBJECTS / max(objects, 1)), 1, 3))
    if base:
        gatherer = Gatherer(base.finder, base.describer, effort)
    else:
        gatherer = Gatherer.standardised_on(first, effort)
    for done, (features, truth) in enumerate(chain(first, seen), 1):
        gatherer.add(features, truth)
        progress("looking", done, len(views))
        if done in MINING_ROUNDS:
            cells = _with_memory(gatherer.cells(), base.cells) if base else gatherer.cells()
            steps = steps_for(cells, 2, least=0.4)
            gatherer.finder = train_finder(gatherer.finder, cells, steps, lambda *_: None)
            gatherer.add(*first[0])  # A whole picture, seen before there was a finder to mislead.
    return gatherer


def fit(
    networks: Gatherer,
    cells: Samples,
    regions: Samples,
    classes: tuple[str, ...],
    side: int,
    backbone: Backbone,
    base: EmbeddingDetector | None,
    progress: Progress,
) -> EmbeddingDetector:
    tick = partial(progress, "learning to find")
    finder = train_finder(networks.finder, cells, steps_for(cells, PASSES / 2, 1.5), tick)
    tick, rate = partial(progress, "learning to tell"), RATE / 3 if base else RATE
    describer = train_describer(networks.describer, regions, steps_for(regions, PASSES), tick, rate)
    random = np.random.default_rng(0)
    judged = regions[regions.classes != UNDECIDED].selection(60_000, random)
    inputs = described(describer, judged, noise=2 * DROPOUT)
    if base:
        embedding = deepcopy(base.embedding).partial_fit(inputs, judged.classes)
    else:
        embedding = _embedding_for(len(classes)).fit(inputs, judged.classes)
    if unseen := [name for n, name in enumerate(classes) if n not in embedding.classes_]:
        warnings.warn(f"No usable example of {', '.join(unseen[:5])} was found.", stacklevel=2)
    kept = min(1500 + 25 * len(classes), 8000)
    memory = cells.selection(3 * kept, random), regions.selection(kept, random)
    return EmbeddingDetector(classes, side, backbone, finder, describer, embedding, *memory)


def _completed(example: Example, base: EmbeddingDetector) -> Example:
    """Objects of the old classes need not be marked again, unless their class is marked here."""
    found = base.detect(example.load())
    is_free = best_overlaps(found.boxes, example.boxes) < 0.4
    is_free &= ~np.isin(found.labels, example.labels)
    sure = is_free & (found.scores >= SURE_SCORE)
    return replace(
        example,
        boxes=np.vstack([example.boxes, found.boxes[sure]]),
        labels=(*example.labels, *compress(found.labels, sure)),
        doubtful=np.vstack([example.doubtful, found.boxes[is_free & ~sure]]),
    )


def _embedding_for(class_count: int) -> LargeMarginEmbedding:
    # With 2σ² = -1 / a, a margin between two classes counts as much as one over the background.
    return LargeMarginEmbedding(
        prototypes=2,
        two_sigma_squared=1 / 8,
        embedding_penalty=10,
        prototype_penalty=10,
        steps=min(600 + 15 * class_count, 5000),
    )


def _with_memory(fresh: Samples, memory: Samples) -> Samples:
    """Both in like numbers, less the remembered background that looks like a new example.

    A ball that lay unmarked beside the cups was taught as background then.
    """
    known = Samples.joined([fresh.selection(1500, np.random.default_rng(0)), memory])
    known = known[np.flatnonzero(known.classes != UNDECIDED)]
    is_new = (known.classes >= 0) & ~np.isin(known.classes, memory.classes)
    if is_new.any():
        is_suspect = np.zeros(len(known), bool)
        remembered = np.count_nonzero(memory.classes != UNDECIDED)
        is_suspect[-remembered:] = known.classes[-remembered:] == BACKGROUND
        rows = known.features[~is_suspect] / np.float32(STEPS_A_DEVIATION)
        gram = rows.T @ rows + np.eye(rows.shape[1], dtype=np.float32) * len(rows) * 0.3
        share = is_new[~is_suspect].mean()
        weights = np.linalg.solve(gram, rows.T @ (is_new[~is_suspect] - share).astype(np.float32))
        likeness = (
            memory.features / np.float32(STEPS_A_DEVIATION) - rows.mean(0)
        ) @ weights + share
        memory = memory[(memory.classes != BACKGROUND) | (likeness < 0.3)]
    return Samples.joined([fresh, *[memory] * max(round(len(fresh) / len(memory)), 1)])


def _warn_of_tiny(examples: Sequence[Example], side: int) -> None:
    lengths = np.concatenate([np.sqrt(areas(e.boxes)) * side / max(e.size) for e in examples])
    if (usual := np.median(lengths)) < 0.7 * SMALLEST_PX:
        warnings.warn(
            f"These objects are about {usual:.0f} pixels wide at the detector's working size, so "
            "it may miss them. Crop the video, or teach all the classes at once.",
            stacklevel=2,
        )
