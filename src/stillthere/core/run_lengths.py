"""Flags as the lengths of their runs, and those in COCO's compressed text."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

# A number is five bits a character, lowest first, in two's complement.
_FIRST_CHARACTER, _BITS, _GOES_ON, _SIGN = 48, 5, 32, 16


def counts_of(flags: NDArray[np.bool_]) -> list[int]:
    """Row by row. The first run is of unset flags, so it may have no length."""
    changes = np.flatnonzero(np.diff(flags.ravel(), prepend=False))
    return np.diff(changes, prepend=0, append=flags.size).tolist()


def encode(counts: Sequence[int]) -> str:
    """From the fourth on, each count is written as its difference from the last but one."""
    codes = bytearray()
    for place, count in enumerate(counts):
        number = count - counts[place - 2] if place > 2 else count
        while not -_SIGN <= number < _SIGN:
            codes.append(_FIRST_CHARACTER + _GOES_ON + number % _GOES_ON)
            number >>= _BITS
        codes.append(_FIRST_CHARACTER + number % _GOES_ON)
    return codes.decode()


def decode(text: str) -> NDArray[np.int64]:
    codes = np.frombuffer(text.encode(), np.uint8).astype(np.int64) - _FIRST_CHARACTER
    is_last = codes < _GOES_ON
    digits = np.where(is_last, codes - 2 * (codes & _SIGN), codes - _GOES_ON)
    starts = np.flatnonzero(np.r_[True, is_last[:-1]])
    ranks = np.arange(len(codes)) - np.repeat(starts, np.diff(starts, append=len(codes)))
    counts = np.add.reduceat(digits << (_BITS * ranks), starts)
    counts[1::2], counts[2::2] = counts[1::2].cumsum(), counts[2::2].cumsum()
    return counts
