"""The indexed paths for large crowds give what trying every pair gives."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from stillthere import Box
from stillthere.reasoning.crowd.pairing import best_pairs, touching_pairs


def scattered(random, count):
    corners = random.uniform(0, 2000, (count, 2))
    return np.hstack([corners, corners + random.lognormal(3.5, 1, (count, 2))])


@pytest.mark.parametrize("count", [0, 20, 260])
def test_touching_pairs_are_all_found(count):
    random = np.random.default_rng(count)
    first, second = scattered(random, count), scattered(random, count + 5)
    others = [Box(*box) for box in second.tolist()]
    expected = [
        (row, column)
        for row, box in enumerate(first.tolist())
        for column, other in enumerate(others)
        if other.shared_area(Box(*box))
    ]
    assert list(zip(*touching_pairs(first, second), strict=True)) == expected


@pytest.mark.parametrize("count", [10, 300])
def test_the_best_pairs_have_the_greatest_gain(count):
    random = np.random.default_rng(count)
    table = random.normal(1, 2, (count, count)) * (random.random((count, count)) < 4 / count)
    rows, columns = table.nonzero()
    chosen = best_pairs(rows, columns, table[rows, columns])
    useful = np.maximum(table, 0)
    best = useful[linear_sum_assignment(useful, maximize=True)].sum()
    assert len(set(rows[chosen])) == len(set(columns[chosen])) == len(chosen)
    assert table[rows[chosen], columns[chosen]].sum() == pytest.approx(best, abs=0.05)
