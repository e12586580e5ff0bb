"""Arrays of boxes: n x (x1, y1, x2, y2)."""

from __future__ import annotations

import numpy as np

from stillthere.detection.equations import Floats, Ints

NO_BOXES: Floats = np.zeros((0, 4))


def sides(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Floats) -> Floats:
    return sides(boxes).clip(0).prod(axis=-1)


def around(middles: Floats, lengths: Floats) -> Floats:
    return np.concatenate([middles - lengths / 2, middles + lengths / 2], axis=-1)


def clipped(boxes: Floats, size: tuple[int, int]) -> Floats:
    return boxes.clip(0, (*size, *size))


def shared_areas(first: Floats, second: Floats) -> Floats:
    """first x second."""
    near = np.maximum(first[:, None, :2], second[:, :2])
    far = np.minimum(first[:, None, 2:], second[:, 2:])
    return (far - near).clip(0).prod(axis=2)


def overlaps(first: Floats, second: Floats) -> Floats:
    """IoU, as first x second."""
    shared = shared_areas(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared + 1e-9)


def best_overlaps(first: Floats, second: Floats) -> Floats:
    return overlaps(first, second).max(axis=1, initial=0)


def corrections(boxes: Floats, truths: Floats) -> Floats:
    """How far each edge has to move, in its box's own sides."""
    return (truths - boxes) / np.tile(sides(boxes), 2)


def corrected(boxes: Floats, moves: Floats) -> Floats:
    return boxes + moves.clip(-0.45, 0.45) * np.tile(sides(boxes), 2)


def suppress(rivals: np.ndarray, most: int | None = None) -> Ints:
    """Greedy suppression of rows that come best first. `rivals[i, j]` says that i rules out j."""
    kept: list[int] = []
    is_free = np.ones(len(rivals), bool)
    while is_free.any() and len(kept) != most:
        kept.append(best := int(is_free.argmax()))
        is_free &= ~rivals[best]
        is_free[best] = False
    return np.array(kept, np.int64)
