"""Who is in front of whom, and who could hold whom, as far as boxes can tell."""

from __future__ import annotations

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints, areas, shares_within, sides
from stillthere.core.boxes import Box, Size
from stillthere.reasoning.crowd.pairing import strongest_of_each, touching_pairs, where

ROOM = 1.3
"""How much wider and taller than its contents a holder of no other class is, at the least."""
FOOTPRINT = 0.6
"""How deep a holder's base looks, at the most, in its own widths."""
WHOLLY = 0.95
SLACK = 0.05
"""How far from a cover, in its sizes, the edge of a box that it cuts may lie."""


def find_cover(boxes: Floats, seen: Flags) -> tuple[Floats, Ints]:
    """How much of each box is covered, and the row that covers the most of it (or -1).

    Only the boxes that are `seen` can cover. Of two seen ones, the lower base is nearer.
    """
    solid = where(seen)
    rows, columns = touching_pairs(boxes, boxes[solid])
    columns = solid[columns]
    own, other = boxes[rows], boxes[columns]
    shares = shares_within(own, other)
    # A box that is detected while wholly within a larger one has to be in front of it.
    # With several such, it is a backdrop, as a table is, and hides nothing.
    in_front = seen[rows] & (shares >= WHOLLY)
    backdrop = np.bincount(columns[in_front], minlength=len(boxes)) > 2  # Each lies within itself.
    behind = (shares > 0) & ~in_front & ~backdrop[columns]
    behind &= ~seen[rows] | (other[:, 3] > own[:, 3])
    rows, columns, shares = rows[behind], columns[behind], shares[behind]
    clear = np.bincount(rows, np.log1p(-np.minimum(shares, 1 - 1e-9)), len(boxes))
    main = np.full(len(boxes), -1)
    # Of two that cover it alike, the tighter one is the likelier.
    best = strongest_of_each(rows, shares - 0.02 * np.log(areas(other[behind])))
    main[rows[best]] = columns[best]
    return -np.expm1(clear), main


def of_other_classes(first: int, second: int) -> bool:
    return first != second and min(first, second) >= 0


def could_hold(outer: Box, outer_kind: int, inner: Box, inner_kind: int) -> bool:
    """Whether the outer box could take the inner one in.

    A larger look-alike whose base is lower is only nearer the camera, as in any crowd. Things are
    alike if they have one class or, where there are no classes, one shape.
    """
    width, height = outer.width, outer.height
    least, most = sorted((width / inner.width, height / inner.height))
    if of_other_classes(outer_kind, inner_kind):
        return least >= 1
    other_shape = most > 2 * least >= 4 and min(outer_kind, inner_kind) < 0
    # What looks tall is seen from the side, so its base looks shallow.
    beside = abs(outer.y2 - inner.y2) < FOOTPRINT * width * min(width / height, 1)
    return least >= ROOM and (beside or other_shape)


def at_border(boxes: Floats, size: Size) -> Flags:
    """Which of the four edges lie on the picture's own, where a detector cuts its boxes."""
    return np.abs(boxes - (0, 0, *size)) <= 1.5 + 0.01 * (boxes[:, 2:3] - boxes[:, :1])


def cut_by(box: Box, cover: Box) -> tuple[bool, bool, bool, bool]:
    """Which of a box's four edges lie on or in the cover."""
    x1, y1, x2, y2 = cover.grown(1 + 2 * SLACK)
    across = min(box.x2, x2) - max(box.x1, x1) > 0.7 * box.width
    along = min(box.y2, y2) - max(box.y1, y1) > 0.7 * box.height
    return (
        along and x1 < box.x1 < x2 and box.x2 > cover.x2,
        across and y1 < box.y1 < y2 and box.y2 > cover.y2,
        along and x1 < box.x2 < x2 and box.x1 < cover.x1,
        across and y1 < box.y2 < y2 and box.y1 < cover.y1,
    )


def complete(boxes: Floats, whole_sides: Floats, cut: Flags) -> Floats:
    """Give back to each box what a cover or the border took from one of its ends."""
    missing = np.maximum(whole_sides - sides(boxes), 0)
    low, high = cut[:, :2], cut[:, 2:]
    return boxes + np.concatenate([-missing * (low & ~high), missing * (high & ~low)], axis=1)
