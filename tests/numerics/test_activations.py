import numpy as np
import pytest
from scipy import special

from stillthere.numerics.activations import log_softmax, sigmoid, softmax

LOGITS = np.array([[-1000, -30, 0, 2], [1000, 999, -3, 0.5]], np.float32)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (sigmoid, special.expit(LOGITS)),
        (softmax, special.softmax(LOGITS, -1)),
        (log_softmax, special.log_softmax(LOGITS, -1)),
    ],
)
def test_even_extreme_logits_give_scipys_values(function, expected):
    assert function(LOGITS).dtype == np.float32
    np.testing.assert_allclose(function(LOGITS), expected, rtol=1e-5)
