"""Learned features of a mask: one unit vector for each patch of a crop around it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.pretrained.dino import open_dino
from stillthere.pretrained.weights import Weights, locate
from stillthere.sources.pixels.masks import Mask, Pixels, crop

MODEL = "facebook/dinov2-small"
GRID = 7
CONTEXT = 1.15
KEPT_CROPS = 16


@dataclass(frozen=True)
class Crop:
    """A square picture of one thing, and the share of each pixel that is the thing's, of 255."""

    pixels: Pixels
    inside: Pixels


@dataclass(frozen=True)
class Patches:
    inside: Pixels
    outside: Pixels


class Embedder:
    def __init__(self, weights: Weights) -> None:
        self._model = open_dino(weights, GRID)
        # A thing that was judged in a survey is shown again when it is taken up.
        self._tokens = lru_cache(KEPT_CROPS)(self._embedded)

    def crop(self, image: Pixels, mask: Mask, context: float = CONTEXT) -> Crop:
        box, size = mask.box, (self._model.side,) * 2
        side = context * max(box.width, box.height)
        window = Box.around(*box.center, side, side)
        return Crop(crop(image, window, size), (255 * mask.within(window, size)).astype(np.uint8))

    def patches(self, view: Crop) -> Patches:
        tokens = self._tokens(view.pixels.tobytes())
        shares = cv2.resize(view.inside, (GRID, GRID), interpolation=cv2.INTER_AREA).ravel()
        return Patches(tokens[shares >= 0.6 * shares.max()], tokens[shares < 0.05 * shares.max()])

    def _embedded(self, pixels: bytes) -> Pixels:
        tokens = self._model(np.frombuffer(pixels, np.uint8).reshape(self._model.side, -1, 3))[1:]
        return tokens / np.linalg.norm(tokens, axis=1, keepdims=True)


def find_embedder_weights(segmenter: str | Path | None) -> Weights:
    """Whoever keeps the segmenter in a folder may keep this model in a folder beside it."""
    beside = Path(segmenter or "").expanduser().resolve().parent / MODEL.split("/")[1]
    is_local = segmenter is not None and Path(segmenter).expanduser().is_dir() and beside.is_dir()
    hint = f"the name {beside.name}, beside that of --segmenter"
    return locate(beside if is_local else MODEL, MODEL, hint)


@lru_cache(maxsize=2)
def open_embedder(weights: Weights) -> Embedder:
    return Embedder(weights)


def nearest(patches: Pixels, prototypes: Pixels) -> Pixels:
    """Each patch's cosine to its nearest prototype, or 0 where there are none."""
    if not len(prototypes):
        return np.zeros(len(patches), np.float32)
    # BLAS would leave its threads spinning, on the cores that the models need.
    return np.einsum("pf,qf->pq", patches, prototypes).max(axis=1)
