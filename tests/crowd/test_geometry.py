"""The indexed paths for large crowds give what trying every pair gives."""

import numpy as np
import pytest

from stillthere import Box
from stillthere.reasoning.crowd.pairing import MOST_NEIGHBOURS, touching_pairs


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
