"""The pictures that teaching looks at: the examples, and more made from them if they are few.

With few boxes, pictures are zoomed, tilted and mirrored, and objects are pasted on altered
backgrounds, blurred, shaded and partly covered by drawn hands. That fades out between 100 and
4,000 boxes, so that size and place can then tell a class. Hues are never changed.
"""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from stillthere.core.box_arrays import areas
from stillthere.core.frames import Image
from stillthere.detection.augment import Original, relit, restaged
from stillthere.detection.base import resized, working_size
from stillthere.detection.examples import Example
from stillthere.detection.samples import Truth

FEW_BOXES, PLENTY_OF_BOXES = 100, 4000
LEAST_VIEWS = 240
LARGE_PX, SMALL_PX, LARGEST_PX, SMALLEST_PX = 48, 24, 160, 12
SIDES_PX = 96, 1280


def choose_side(examples: Sequence[Example]) -> int:
    """The shortest working side at which the backbone still sees the objects well."""
    shares = np.concatenate([np.sqrt(areas(each.boxes)) / max(each.size) for each in examples])
    small, large = np.percentile(shares, (10, 90))
    native = np.median([max(example.size) for example in examples])
    side = max(LARGE_PX / large, SMALL_PX / small)
    side = min(side, max(LARGEST_PX / large, SMALLEST_PX / small))
    # Enlarging adds no detail, so it is only done for objects that would fall between cells.
    side = min(side, max(native, min(SMALLEST_PX / small, 2 * native)))
    return int(np.clip(round(side), *SIDES_PX))


class Views:
    """With plenty of boxes only the light is varied, so that size and place may tell a class."""

    def __init__(
        self,
        examples: Sequence[Example],
        classes: Sequence[str],
        side: int,
        least: int | None = None,
        restage: bool = True,
    ) -> None:
        least = least or LEAST_VIEWS
        self._examples, self._side = examples, side
        self._class_ids = {name: class_id for class_id, name in enumerate(classes)}
        boxes = sum(len(example.boxes) for example in examples)
        scarcity = math.log(PLENTY_OF_BOXES / boxes) / math.log(PLENTY_OF_BOXES / FEW_BOXES)
        self._scarcity = min(max(scarcity, 0), 1)
        made = round(self._scarcity * max(len(examples), least))
        self._count = max(len(examples) + made, least) if restage else len(examples)
        self._original = lru_cache(maxsize=16)(self._load)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[tuple[Image, Truth]]:
        return self._pass(np.random.default_rng(0))

    def endlessly(self) -> Iterator[tuple[Image, Truth]]:
        random = np.random.default_rng(0)
        while True:
            yield from self._pass(random)

    def _pass(self, random: np.random.Generator) -> Iterator[tuple[Image, Truth]]:
        order = random.permutation(len(self._examples))
        # The first views set the networks' standardisation, so they are of many examples.
        turns = np.arange(self._count) * len(order) // self._count
        if len(order) <= 16:
            turns = np.arange(self._count) % len(order)
        used: set[int] = set()
        for number in order[turns].tolist():
            original = self._original(number)
            image, truth = original.image, original.truth
            if number in used:
                image, truth = restaged(original, self._scarcity, random)
            if number in used or (len(order) > 16 and random.random() < 0.5):
                image = relit(image, random)
            used.add(number)
            yield image, truth

    def _load(self, number: int) -> Original:
        example = self._examples[number]
        size = working_size(example.size, self._side)
        factors = np.tile(np.divide(size, example.size), 2)
        class_ids = np.array([self._class_ids[label] for label in example.labels], np.int64)
        truth = Truth(example.boxes * factors, class_ids, example.doubtful * factors)
        return Original(resized(example.load(), size), truth)
