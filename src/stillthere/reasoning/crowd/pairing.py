"""Which boxes touch, at a cost that grows with the number of neighbours."""

from __future__ import annotations

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.numerics.compiled import kernel

MOST_NEIGHBOURS = 64
# Up to this many pairs, trying them all is faster than sorting.
_FEW_PAIRS = 20_000
_NO_STRIPS = np.zeros(0, np.int64)
_CENTRE = np.array([0, 1, 0, 1])


def where(flags: Flags) -> Ints:
    """`np.flatnonzero`, at a fifth of its cost on the short arrays that every frame has."""
    return flags.nonzero()[0]


def centres_as_boxes(poses: Floats) -> Floats:
    return poses.take(_CENTRE, axis=1)


def touching_pairs(first: Floats, second: Floats) -> tuple[Ints, Ints]:
    """The row numbers of the pairs that overlap, in the order of `first`: its nearest ones."""
    if len(first) * len(second) <= _FEW_PAIRS:
        return _touching(first, second, _NO_STRIPS, 0.0, 0.0, 0.0)
    # In strips as tall as the tallest box, and from left to right within each.
    widest, tallest = (second[:, 2:] - second[:, :2]).max(axis=0).tolist()
    top = float(second[:, 1].min())
    tallest = max(tallest, float(second[:, 1].max() - top) / len(second) ** 0.5, 1e-6)
    strips = ((second[:, 1] - top) / tallest).astype(np.int64)
    order = np.lexsort((second[:, 0], strips))
    starts = np.searchsorted(strips[order], np.arange(strips.max() + 2))
    rows, columns = _touching(first, second[order], starts, top, tallest, widest)
    return rows, order[columns]


@kernel
def _touching(
    first: Floats, second: Floats, starts: Ints, origin: float, tallest: float, widest: float
) -> tuple[Ints, Ints]:
    """`starts` are the rows of `second` at which its strips begin, if it is in strips."""
    is_sorted = len(starts) > 0
    room = len(first) * min(len(second), MOST_NEIGHBOURS)
    rows, columns = np.empty(room, np.int64), np.empty(room, np.int64)
    away, count = np.empty(MOST_NEIGHBOURS), 0
    for row in range(len(first)):
        x1, y1, x2, y2 = first[row, 0], first[row, 1], first[row, 2], first[row, 3]
        found, farthest, upper, lower = 0, 0, 0, 1
        if is_sorted:
            upper = int(min(max((y1 - origin) / tallest - 1.001, 0.0), len(starts) - 1.0))
            lower = int(min(max((y2 - origin) / tallest + 1.001, 0.0), len(starts) - 1.0))
        for strip in range(upper, lower):
            low, end = (starts[strip], starts[strip + 1]) if is_sorted else (0, len(second))
            high = end if is_sorted else 0
            while low < high:
                middle = (low + high) // 2
                low, high = (middle + 1, high) if second[middle, 0] < x1 - widest else (low, middle)
            for column in range(low, end):
                left, top = second[column, 0], second[column, 1]
                right, bottom = second[column, 2], second[column, 3]
                if is_sorted and left > x2:
                    break
                if top > y2 or bottom < y1 or left > x2 or right < x1:
                    continue
                distance = abs(left + right - x1 - x2) + abs(top + bottom - y1 - y2)
                if found == MOST_NEIGHBOURS and distance >= away[farthest]:
                    continue
                slot = found if found < MOST_NEIGHBOURS else farthest
                rows[count + slot], columns[count + slot], away[slot] = row, column, distance
                found = min(found + 1, MOST_NEIGHBOURS)
                for other in range(found if found == MOST_NEIGHBOURS else 0):
                    farthest = other if away[other] > away[farthest] else farthest
        count += found
    return rows[:count], columns[:count]


def strongest_of_each(rows: Ints, strengths: Floats) -> Ints:
    """For each distinct row, which of its pairs is the strongest."""
    order = np.lexsort((-strengths, rows))
    first = np.ones(len(order), bool)
    first[1:] = rows[order[1:]] != rows[order[:-1]]
    return order[first]
