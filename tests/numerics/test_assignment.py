import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from stillthere.numerics.assignment import assign, best_pairs

TABLES = {
    "any sign": lambda random, shape: random.normal(0, 50, shape),
    "ties": lambda random, shape: random.integers(3, size=shape),
    "overlaps": lambda random, shape: random.random(shape) * (random.random(shape) < 0.1),
    "all alike": lambda _, shape: np.full(shape, 7.0),
}


@pytest.mark.parametrize("maximize", [False, True])
@pytest.mark.parametrize("kind", TABLES)
def test_an_assignment_is_as_full_and_as_good_as_scipys(kind, maximize):
    random = np.random.default_rng(0)
    for shape in [(0, 0), (0, 3), (3, 0), (1, 1), *random.integers(1, 30, (200, 2))]:
        table = TABLES[kind](random, tuple(shape))
        rows, columns = assign(table, maximize=maximize)
        assert len(rows) == len(set(columns)) == min(shape) and (np.diff(rows) > 0).all()
        best = table[linear_sum_assignment(table, maximize)].sum()
        assert table[rows, columns].sum() == pytest.approx(best)


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_a_value_that_cannot_be_summed_is_refused(value):
    with pytest.raises(ValueError, match="finite"):
        assign([[1, value], [2, 3]])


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
