"""Batches of spoiled crops, with what each cell of the network's output should say."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from stillthere.core.box_arrays import Floats, Ints, centres
from stillthere.detection.cater import STRIDE, network_input
from stillthere.formats.cater_classes import SNITCH_CLASS
from stillthere.research.cater_detector.pictures import Picture
from stillthere.research.cater_detector.spoiling import spoiled


class Batch(NamedTuple):
    """Every cell that shows an object answers for it. Those cells are the rows of the rest."""

    inputs: Floats
    """Crops x height x width x 4."""
    cells: Ints
    """Places among all the cells of the batch."""
    boxes: Floats
    class_ids: Ints
    shares: Floats
    weights: Floats
    """So that a large object counts for little more than a small one."""


def draw_batch(rng: Generator, pictures: Sequence[Picture], count: int, side: int) -> Batch:
    crops = [_crop(rng, pictures[pick], side) for pick in rng.integers(len(pictures), size=count)]
    for place, crop in enumerate(crops):
        crop.cells[:] += place * (side // STRIDE) ** 2
    return Batch(*map(np.concatenate, zip(*crops, strict=True)))


def _crop(rng: Generator, picture: Picture, side: int) -> Batch:
    height, width = picture.ids.shape
    scale = max(rng.uniform(0.88, 1.12), side / height) * np.array([rng.uniform(0.96, 1.04), 1])
    is_snitch = picture.class_ids[0] == SNITCH_CLASS and rng.random() < 0.2
    middle = centres(picture.boxes[0 if is_snitch else rng.integers(len(picture.boxes))])
    corner = middle * scale - side * rng.uniform(0.15, 0.85, 2)
    corner = corner.clip(0, np.maximum(scale * (width, height) - side, 0))
    if rng.random() < 0.5:
        scale[0], corner[0] = -scale[0], -side - corner[0]

    def sampled(values: np.ndarray, step: int, method: int) -> np.ndarray:
        to_source = np.column_stack([np.diag(step / scale), (corner + step / 2) / scale - 0.5])
        size, flags = (side // step, side // step), method | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(values, to_source, size, None, flags, cv2.BORDER_REPLICATE)

    image = spoiled(rng, sampled(picture.image, 1, cv2.INTER_LINEAR))
    ids = sampled(picture.ids.view(np.uint8), STRIDE, cv2.INTER_NEAREST).view(np.int8).ravel()
    cells = np.flatnonzero(ids >= 0)
    owners = ids[cells]
    boxes = np.sort(picture.boxes.reshape(-1, 2, 2) * scale - corner, axis=1).reshape(-1, 4)
    weights = np.bincount(owners)[owners].clip(8) ** -0.75
    return Batch(
        network_input(image, corner[1], height * scale[1])[None],
        cells,
        boxes[owners].astype(np.float32),
        picture.class_ids[owners],
        picture.shares[owners].astype(np.float32),
        weights.astype(np.float32),
    )
