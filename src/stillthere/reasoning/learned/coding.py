"""The units in which a box goes into a network and comes out of it."""

from __future__ import annotations

from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

_USUAL_BOX = (0.45, 0.43, 0.55, 0.57)
_PLACE_GAIN, _SIDE_GAIN = 6.0, 12.0


@cache
def box_coding(centred: bool) -> tuple[NDArray[Any], ...]:
    """The origin, the matrix that a box less the origin is multiplied by, and its inverse."""
    centre = np.array([[0.5, 0], [0, 0.5], [0.5, 0], [0, 0.5]]) * _PLACE_GAIN
    sides = np.array([[-1.0, 0], [0, -1], [1, 0], [0, 1]]) * _SIDE_GAIN
    matrix = np.hstack([centre, sides]) if centred else np.eye(4)
    parts = np.array(_USUAL_BOX) * centred, matrix, np.linalg.inv(matrix)
    return tuple(part.astype(np.float32) for part in parts)
