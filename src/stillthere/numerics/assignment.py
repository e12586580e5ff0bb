"""The linear assignment problem: which rows to pair with which columns, one to one."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from stillthere.core.box_arrays import Floats, Ints
from stillthere.numerics.compiled import kernel


def assign(table: ArrayLike, *, maximize: bool = False) -> tuple[Ints, Ints]:
    """As many pairs as the table allows, with the least total, as rising rows and their columns."""
    values = np.asarray(table, float)
    if not np.isfinite(values).all():
        raise ValueError("an assignment needs a finite value for every pair")
    if not values.size:
        return np.zeros(0, np.int64), np.zeros(0, np.int64)
    gains = values - values.min() if maximize else values.max() - values
    # Most of a table of overlaps is its worst value, and those pairs need no search.
    rows, columns = np.divmod(np.flatnonzero(gains), gains.shape[1])
    chosen = best_pairs(rows, columns, gains[rows, columns])
    partners, is_free = np.full(len(gains), -1), np.ones(gains.shape[1], bool)
    partners[rows[chosen]], is_free[columns[chosen]] = columns[chosen], False
    if left := min(gains.shape) - len(chosen):
        partners[np.flatnonzero(partners < 0)[:left]] = np.flatnonzero(is_free)[:left]
    paired = np.flatnonzero(partners >= 0)
    return paired, partners[paired]


@kernel
def best_pairs(rows: Ints, columns: Ints, gains: Floats) -> Ints:
    """Which of the candidate pairs to take, one to one, for the greatest total gain.

    Each row's pairs must lie together. This is Jonker and Volgenant's shortest augmenting path,
    on a sparse table in which any row may also go without.
    """
    width = 0
    for pair in range(len(rows)):
        width = max(width, columns[pair] + 1)
    price, cost = np.empty(width), np.empty(width)
    taken, via, frontier = (
        np.empty(width, np.int64),
        np.empty(width, np.int64),
        np.empty(width, np.int64),
    )
    heads, held = np.empty(len(rows), np.int64), np.empty(len(rows), np.int64)
    for column in range(width):
        price[column], cost[column], taken[column] = 0.0, np.inf, -1
    for pair in range(len(rows)):
        heads[pair] = heads[pair - 1] if pair and rows[pair] == rows[pair - 1] else pair
        held[pair] = -1
    for root in range(len(rows)):
        if heads[root] != root:
            continue
        # A row is known by its first pair. The frontier's first `done` columns are settled.
        head, base, least, quitter, end, done, reached = root, 0.0, np.inf, root, -1, 0, 0
        while True:
            if base < least:
                least, quitter = base, head
            pair = head
            while pair < len(rows) and heads[pair] == head:
                column = columns[pair]
                offer = base - gains[pair] + price[column]
                if gains[pair] > 0 and offer < cost[column] - 1e-9:
                    if cost[column] == np.inf:
                        frontier[reached] = column
                        reached += 1
                    cost[column], via[column] = offer, pair
                pair += 1
            best = done
            for slot in range(done, reached):
                best = slot if cost[frontier[slot]] < cost[frontier[best]] else best
            if done == reached or cost[frontier[best]] >= least:
                break
            column = frontier[best]
            frontier[best], frontier[done] = frontier[done], column
            done += 1
            if taken[column] < 0:
                least, end = cost[column], column
                break
            head = heads[taken[column]]
            base = cost[column] + gains[taken[column]] - price[column]
        for slot in range(reached):
            if slot < done:
                price[frontier[slot]] += least - cost[frontier[slot]]
            cost[frontier[slot]] = np.inf
        if end < 0:
            end, held[quitter] = held[quitter], -1
        while end >= 0:
            pair = taken[end] = via[end]
            end, held[heads[pair]] = held[heads[pair]], end
    count = 0
    for head in range(len(rows)):
        if held[head] >= 0:
            heads[count] = taken[held[head]]
            count += 1
    return heads[:count]
