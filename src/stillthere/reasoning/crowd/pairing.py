"""Which boxes touch, and which to pair, at a cost that grows with the number of neighbours."""

from __future__ import annotations

from itertools import chain

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.sparse.csgraph import min_weight_full_bipartite_matching
from scipy.spatial import KDTree

from stillthere.core.box_arrays import Flags, Floats, Ints, sides

# Up to this many pairs, trying them all is faster than building an index.
_FEW_PAIRS = 40_000
_ONES = np.ones(8)


def where(flags: Flags) -> Ints:
    """`np.flatnonzero`, at a fifth of its cost on the short arrays that every frame has."""
    return flags.nonzero()[0]


def row_sums(table: Floats) -> Floats:
    """`table.sum(axis=1)`, which is slow on narrow tables."""
    return table @ _ONES[: table.shape[1]]


def clip(values: Floats, low: float, high: float) -> Floats:
    """`np.clip`, without its checks."""
    return np.minimum(np.maximum(values, low), high)


def touching_pairs(first: Floats, second: Floats) -> tuple[Ints, Ints]:
    """The row numbers of every pair of boxes that overlap, in the order of `first`."""
    if len(first) * len(second) <= _FEW_PAIRS:
        rows, columns = _touch(first[:, None], second).nonzero()
        return rows, columns
    # A few huge boxes would widen every query, so they are tried against all.
    reach = sides(second).max(axis=1) / 2
    huge = reach > 3 * np.median(reach)
    usual = where(~huge)
    found = KDTree((second[usual, :2] + second[usual, 2:]) / 2).query_ball_point(
        (first[:, :2] + first[:, 2:]) / 2,
        sides(first).max(axis=1) / 2 + reach[usual].max(),
        p=np.inf,
    )
    rows = np.repeat(np.arange(len(first)), np.fromiter(map(len, found), np.int64))
    columns = usual[np.fromiter(chain.from_iterable(found), np.int64)]
    kept = _touch(first[rows], second[columns])
    more_rows, more_columns = _touch(first[:, None], second[huge]).nonzero()
    rows = np.concatenate([rows[kept], more_rows])
    columns = np.concatenate([columns[kept], where(huge)[more_columns]])
    order = np.lexsort((columns, rows))
    return rows[order], columns[order]


def _touch(first: Floats, second: Floats) -> Flags:
    return (
        (first[..., 0] <= second[..., 2])
        & (first[..., 2] >= second[..., 0])
        & (first[..., 1] <= second[..., 3])
        & (first[..., 3] >= second[..., 1])
    )


def best_pairs(rows: Ints, columns: Ints, gains: Floats) -> Ints:
    """Which of the candidate pairs to take, one to one, for the greatest total gain."""
    useful = where(gains > 0)
    if not len(useful):
        return useful
    rows, columns, gains = rows[useful], columns[useful], gains[useful]
    height, width = int(rows.max()) + 1, int(columns.max()) + 1
    if height * width <= _FEW_PAIRS:
        table = np.zeros((height, width))
        table[rows, columns] = gains
        chosen = linear_sum_assignment(table, maximize=True)
    else:
        # The sparse solver must match every row, so each gets a spare column worth nothing.
        # It is given whole numbers because rounding errors can keep it from finishing.
        spare = np.arange(height)
        top = gains.max() + 1
        costs = np.round(np.concatenate([top - gains, np.full(height, top)]) * 4096)
        places = np.concatenate([rows, spare]), np.concatenate([columns, width + spare])
        graph = csr_array((costs, tuple(axis.astype(np.int32) for axis in places)))
        chosen = min_weight_full_bipartite_matching(graph)
    partner = np.full(height, -1)
    partner[chosen[0]] = chosen[1]
    return useful[partner[rows] == columns]


def strongest_of_each(rows: Ints, strengths: Floats) -> Ints:
    """For each distinct row, which of its pairs is the strongest."""
    order = np.lexsort((-strengths, rows))
    first = np.ones(len(order), bool)
    first[1:] = rows[order[1:]] != rows[order[:-1]]
    return order[first]
