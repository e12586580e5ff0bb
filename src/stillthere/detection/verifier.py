"""A second opinion on each box, for a detector that was taught from few.

Networks fitted to one frame are sure about things unlike any that they saw. The verifier is kernel
ridge regression on DINOv2's description of a crop, which falls to 0 far from all of its samples.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from stillthere.core.box_arrays import Flags, centres, sides
from stillthere.core.frames import Image
from stillthere.detection.equations import Floats
from stillthere.pretrained.dino import open_dino
from stillthere.pretrained.weights import Weights, locate

MODEL = "facebook/dinov2-small"
GRID, CONTEXT = 7, 1.2
SHARPNESS, RIDGE = 3.0, 0.1
BELIEF_GAIN = 4.0
MOST_SAMPLES = 800


class Encoder:
    def __init__(self, weights: Weights) -> None:
        self._model = open_dino(weights, GRID)
        self._width = 2 * weights.config()["hidden_size"]

    def __call__(self, image: Image, boxes: Floats) -> Floats:
        """A unit vector for each box: the class token beside the mean of the inner patches."""
        codes, side = np.zeros((len(boxes), self._width), np.float32), self._model.side
        for code, middle, lengths in zip(
            codes, centres(boxes), sides(boxes) * CONTEXT, strict=True
        ):
            warp = np.column_stack([np.diag(lengths / side), middle - lengths / 2])
            flags = cv2.WARP_INVERSE_MAP | cv2.INTER_LINEAR
            crop = cv2.warpAffine(image, warp, (side, side), None, flags, cv2.BORDER_REPLICATE)
            tokens = self._model(crop.astype(np.float32))
            inner = tokens[1:].reshape(GRID, GRID, -1)[1:-1, 1:-1].mean(axis=(0, 1))
            parts = [part / np.linalg.norm(part) for part in (tokens[0], inner)]
            code[:] = np.concatenate(parts) / 2**0.5
        return codes


def open_encoder(backbone: str) -> Encoder:
    """Whoever keeps the backbone in a folder may keep this model in a folder beside it."""
    folder = Path(backbone).expanduser().resolve()
    beside = folder.parent / MODEL.split("/")[1]
    hint = f"the name {beside.name}, beside that of --backbone"
    return _opened(locate(beside if folder.is_dir() and beside.is_dir() else MODEL, MODEL, hint))


_opened = lru_cache(maxsize=1)(Encoder)


@dataclass(frozen=True, eq=False)
class Verifier:
    """It tells objects from background, and leaves their classes to the embedding."""

    encoder: Encoder
    codes: Floats
    is_object: Flags
    weights: Floats

    @classmethod
    def fitted(cls, encoder: Encoder, codes: Floats, is_object: Flags) -> Verifier:
        kept = np.random.default_rng(0).permutation(len(codes))[:MOST_SAMPLES]
        codes, is_object = codes[kept], is_object[kept]
        weights = np.linalg.solve(_kernel(codes, codes) + RIDGE * np.eye(len(codes)), is_object)
        return cls(encoder, codes, is_object, weights.astype(np.float32))

    def belief(self, codes: Floats) -> Floats:
        """About 1 for an object, and 0 for background or the unknown."""
        return np.einsum("sk,k->s", _kernel(codes, self.codes), self.weights)

    def ceilings(self, image: Image, boxes: Floats, scores: Floats) -> Floats:
        """The most that each box may score. A surer embedding needs less belief to pass."""
        return scores / 2 + BELIEF_GAIN * self.belief(self.encoder(image, boxes)) - 1

    def after(self, older: Verifier) -> Verifier:
        """With the older one's samples too, less its background that is now a marked object."""
        kept = older.is_object | (self.belief(older.codes) < 0.5)
        codes = np.vstack([older.codes[kept], self.codes])
        return self.fitted(self.encoder, codes, np.append(older.is_object[kept], self.is_object))

    def refitted(self, codes: Floats, is_object: Flags) -> Verifier:
        """New weights that suit these samples too. It stores no more codes than before."""
        design = _kernel(np.vstack([self.codes, codes]), self.codes).astype(float)
        penalty = RIDGE * design[: len(self.codes)] + 1e-4 * np.eye(len(self.codes))
        wanted = np.append(self.is_object, is_object)
        weights = np.linalg.solve(design.T @ design + penalty, design.T @ wanted)
        return replace(self, weights=weights.astype(np.float32))


def _kernel(first: Floats, second: Floats) -> Floats:
    # BLAS would leave its threads spinning, on the cores that the next frame's backbone needs.
    return np.exp(SHARPNESS * (np.einsum("sf,kf->sk", first, second) - 1))
