"""Who is in front of whom, and who could hold whom, as far as boxes can tell."""

from __future__ import annotations

import numpy as np

from stillthere.association.geometry import (
    Flags,
    Floats,
    Ints,
    areas,
    shared_sides,
    shares_within,
    sides,
    strongest_of_each,
    touching_pairs,
)
from stillthere.core.boxes import Size

ROOM = 1.3
"""How much wider and taller than its contents a holder of no other class is, at the least."""
FOOTPRINT = 0.6
"""How deep a holder's base looks, at the most, in its own widths."""


def find_cover(boxes: Floats, seen: Flags) -> tuple[Floats, Ints]:
    """How much of each box is covered, and the row that covers the most of it (or -1).

    Only the boxes that are `seen` can cover. Of two seen ones, the lower base is nearer.
    """
    solid = np.flatnonzero(seen)
    rows, columns = touching_pairs(boxes, boxes[solid])
    columns = solid[columns]
    own, other = boxes[rows], boxes[columns]
    shares = shares_within(own, other)
    # A box that is detected while wholly within a larger one has to be in front of it.
    behind = (shares > 0) & (~seen[rows] | ((other[:, 3] > own[:, 3]) & (shares < 0.95)))
    rows, columns, shares = rows[behind], columns[behind], shares[behind]
    clear = np.bincount(rows, np.log1p(-np.minimum(shares, 1 - 1e-9)), len(boxes))
    main = np.full(len(boxes), -1)
    best = strongest_of_each(rows, shares)
    main[rows[best]] = columns[best]
    return -np.expm1(clear), main


def of_other_classes(first: Ints, second: Ints) -> Flags:
    return (first >= 0) & (second >= 0) & (first != second)


def could_hold(outer: Floats, outer_kinds: Ints, inner: Floats, inner_kinds: Ints) -> Flags:
    """Whether each outer box could take the inner one in.

    A larger look-alike whose base is lower is only nearer the camera, as in any crowd. Things are
    alike if they have one class or, where there are no classes, one shape.
    """
    width, height = sides(outer).T
    room = sides(outer) / sides(inner)
    labelled = (outer_kinds >= 0) & (inner_kinds >= 0)
    other_class = of_other_classes(outer_kinds, inner_kinds)
    other_shape = np.abs(np.log(room[:, 0] / room[:, 1])) > np.log(2)
    # What looks tall is seen from the side, so its base looks shallow.
    footprint = FOOTPRINT * width * np.minimum(width / height, 1)
    beside = np.abs(outer[:, 3] - inner[:, 3]) < footprint
    least = room.min(axis=1)
    return (other_class & (least >= 1)) | ((least >= ROOM) & (beside | (other_shape & ~labelled)))


def at_border(boxes: Floats, size: Size) -> Flags:
    """Which of the four edges lie on the picture's own, where a detector cuts its boxes."""
    return np.abs(boxes - (0, 0, *size)) <= 1.5 + 0.01 * (boxes[:, 2:3] - boxes[:, :1])


def cut_by(boxes: Floats, covers: Floats, slack: float = 0.05) -> Flags:
    """Which of each box's four edges lie on or in the same row of `covers`."""
    reach = slack * areas(covers)[:, None] ** 0.5
    low, high = covers[:, :2] - reach, covers[:, 2:] + reach
    within = np.concatenate(
        [
            (boxes[:, :2] > low) & (boxes[:, :2] < high),
            (boxes[:, 2:] > low) & (boxes[:, 2:] < high),
        ],
        axis=1,
    )
    across = shared_sides(boxes, covers) > 0.7 * sides(boxes)
    return within & across[:, [1, 0, 1, 0]]


def complete(boxes: Floats, whole_sides: Floats, cut: Flags) -> Floats:
    """Give back to each box what a cover or the border took from one of its ends."""
    missing = np.maximum(whole_sides - sides(boxes), 0)
    low, high = cut[:, :2], cut[:, 2:]
    return boxes + np.concatenate([-missing * (low & ~high), missing * (high & ~low)], axis=1)
