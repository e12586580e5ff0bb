"""A table kept as one array a column, so that a frame's work is a few array operations."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Self

import numpy as np


class Rows:
    """The base of dataclasses with slots whose fields all have a row for each object."""

    __slots__: tuple[str, ...] = ()

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*[getattr(self, name)[rows] for name in self.__slots__])

    @classmethod
    def joined(cls, tables: Sequence[Self]) -> Self:
        return cls(*[np.concatenate([getattr(t, name) for t in tables]) for name in cls.__slots__])
