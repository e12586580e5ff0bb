"""A table kept as one array a column, so that a frame's work is a few array operations."""

from __future__ import annotations

from typing import Any, Self

import numpy as np


class Rows:
    """The base of dataclasses with slots whose fields all have a row for each object."""

    __slots__: tuple[str, ...] = ()

    def _columns(self) -> list[Any]:
        return [getattr(self, name) for name in self.__slots__]

    def __getitem__(self, rows: Any) -> Self:
        return type(self)(*(column[rows] for column in self._columns()))

    def put(self, rows: Any, values: Self) -> None:
        for column, new in zip(self._columns(), values._columns(), strict=True):
            if isinstance(column, Rows):
                column.put(rows, new)
            else:
                column[rows] = new

    @classmethod
    def joined(cls, tables: list[Self]) -> Self:
        columns = zip(*(table._columns() for table in tables), strict=True)
        return cls(
            *(
                parts[0].joined(list(parts))
                if isinstance(parts[0], Rows)
                else np.concatenate(parts)
                for parts in columns
            )
        )
