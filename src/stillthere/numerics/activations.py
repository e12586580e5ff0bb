"""A network's logits as probabilities. Each keeps the precision that it is given."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def sigmoid(logits: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(over="ignore"):  # Infinity gives 0, which is right.
        return 1 / (1 + np.exp(-logits))


def softmax(logits: NDArray[Any], axis: int = -1) -> NDArray[Any]:
    weights = np.exp(logits - logits.max(axis, keepdims=True))
    return weights / weights.sum(axis, keepdims=True)


def log_softmax(logits: NDArray[Any], axis: int = -1) -> NDArray[Any]:
    shifted = logits - logits.max(axis, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis, keepdims=True))
