"""Many boxes at once, as rows of x1, y1, x2, y2."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[Any]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]

NO_BOXES: Floats = np.zeros((0, 4))


def sides(boxes: Floats) -> Floats:
    return boxes[..., 2:] - boxes[..., :2]


def centres(boxes: Floats) -> Floats:
    return (boxes[..., :2] + boxes[..., 2:]) / 2


def areas(boxes: Floats) -> Floats:
    lengths = np.maximum(sides(boxes), 0)
    return lengths[..., 0] * lengths[..., 1]


def around(middles: Floats, lengths: Floats) -> Floats:
    return np.concatenate([middles - lengths / 2, middles + lengths / 2], axis=-1)


def clipped(boxes: Floats, size: tuple[int, int]) -> Floats:
    return boxes.clip(0, (*size, *size))


def shared_areas(first: Floats, second: Floats) -> Floats:
    """first x second."""
    return shared_sides(first[:, None], second).prod(axis=2)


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


def shared_sides(first: Floats, second: Floats) -> Floats:
    """The width and height of each row's overlap with the same row of `second`."""
    extent = np.minimum(first[..., 2:], second[..., 2:]) - np.maximum(
        first[..., :2], second[..., :2]
    )
    return np.maximum(extent, 0.0)


def shares_within(inner: Floats, outer: Floats) -> Floats:
    """How much of each box lies inside the same row of `outer`, from 0 to 1."""
    shared = shared_sides(inner, outer)
    return shared[..., 0] * shared[..., 1] / areas(inner)


def to_poses(boxes: Floats) -> Floats:
    """Rows of x1, y1, x2, y2 as centre x, centre y, log width, log height."""
    low, high = boxes[:, :2], boxes[:, 2:]
    return np.concatenate([(low + high) / 2, np.log(high - low)], axis=1)


def to_boxes(poses: Floats) -> Floats:
    half = np.exp(poses[:, 2:]) / 2
    return np.concatenate([poses[:, :2] - half, poses[:, :2] + half], axis=1)
