"""The indexed paths for large crowds give what trying every pair gives."""

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from stillthere import Box
from stillthere.reasoning.crowd.pairing import MOST_NEIGHBOURS, best_pairs, touching_pairs


def scattered(random, count):
    corners = random.uniform(0, 2000, (count, 2))
    return np.hstack([corners, corners + random.lognormal(3.5, 0.8, (count, 2))])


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
    rows, columns = touching_pairs(first, second)
    assert sorted(zip(rows, columns, strict=True)) == expected
    assert (np.diff(rows) >= 0).all()


def test_of_too_many_neighbours_the_nearest_are_found():
    lefts = np.random.default_rng(0).permutation(200)[:, None]
    _, columns = touching_pairs(
        np.array([[0.0, 0, 500, 9]]), lefts * [1.0, 0, 1, 0] + [0, 0, 500, 9]
    )
    assert sorted(lefts[columns, 0]) == list(range(MOST_NEIGHBOURS))


@pytest.mark.parametrize("neighbours", [1, 4, 30])
@pytest.mark.parametrize("count", [3, 10, 11, 40, 300])
def test_the_best_pairs_have_the_greatest_gain(count, neighbours):
    random = np.random.default_rng(count)
    table = random.normal(1, 2, (count, count)) * (
        random.random((count, count)) < neighbours / count
    )
    rows, columns = (axis.copy() for axis in table.nonzero())
    chosen = best_pairs(rows, columns, table[rows, columns])
    useful = np.maximum(table, 0)
    best = useful[linear_sum_assignment(useful, maximize=True)].sum()
    assert len(set(rows[chosen])) == len(set(columns[chosen])) == len(chosen)
    assert table[rows[chosen], columns[chosen]].sum() == pytest.approx(best, abs=1e-6)
