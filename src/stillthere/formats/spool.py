"""Lists that keep their items on disk, so that memory does not grow with the video."""

from __future__ import annotations

import json
import tempfile
import threading
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import IO, Any, TypeVar, overload

from stillthere.core.boxes import Box, Size
from stillthere.core.estimates import State
from stillthere.core.masks import Mask, Masks
from stillthere.core.rows import Row, TrackedFrame

IN_MEMORY_ITEMS = 1200

T = TypeVar("T")


class Spool(Sequence[T]):
    """An append-only list. Its first items are kept as they are, the rest in a nameless file."""

    def __init__(self, to_json: Callable[[T], Any], from_json: Callable[[Any], T]) -> None:
        self._to_json = to_json
        self._from_json = from_json
        self._first: list[T] = []
        self._file: IO[bytes] | None = None
        self._ends = array("q", [0])
        self._lock = threading.Lock()

    def append(self, item: T) -> None:
        if len(self._first) < IN_MEMORY_ITEMS and self._file is None:
            self._first.append(item)
            return
        line = json.dumps(self._to_json(item), separators=(",", ":"), default=float).encode()
        with self._lock:
            if self._file is None:
                self._file = tempfile.TemporaryFile()  # noqa: SIM115
                weakref.finalize(self, self._file.close)
            self._file.seek(self._ends[-1])
            self._file.write(line)
            self._ends.append(self._ends[-1] + len(line))

    def filled(self, items: Iterable[T]) -> Spool[T]:
        """Itself, with these added."""
        for item in items:
            self.append(item)
        return self

    def __len__(self) -> int:
        return len(self._first) + len(self._ends) - 1

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        places = range(len(self))
        if isinstance(index, slice):
            return [self[place] for place in places[index]]
        place = places[index] - len(self._first)
        if place < 0 or self._file is None:
            return self._first[places[index]]
        with self._lock:
            self._file.seek(self._ends[place])
            line = self._file.read(self._ends[place + 1] - self._ends[place])
        return self._from_json(json.loads(line))

    def __iter__(self) -> Iterator[T]:
        return (self[index] for index in range(len(self)))

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Sequence)
            and len(self) == len(other)
            and all(own == theirs for own, theirs in zip(self, other, strict=True))
        )

    def __reduce__(self) -> tuple[Any, ...]:
        """It goes to another process as a plain list."""
        return list, (list(self),)


def frames_spool() -> Spool[TrackedFrame]:
    return Spool(_tracked_to_json, _tracked_from_json)


def _tracked_to_json(frame: TrackedFrame) -> list[Any]:
    rows = [
        (
            r.target,
            r.box,
            r.state,
            r.holders,
            r.confidence,
            r.visibility,
            r.candidates,
            r.is_skipped,
            [mask_to_json(r.mask), mask_to_json(r.whole_mask)],
        )
        for r in frame.rows
    ]
    return [int(frame.index), frame.time, rows, dict(frame.holders)]


def _tracked_from_json(entry: list[Any]) -> TrackedFrame:
    index, time, rows, holders = entry
    return TrackedFrame(
        index,
        time,
        tuple(_row_from_json(index, time, *row) for row in rows),
        {name: Box(*box) for name, box in holders.items()},
    )


def _row_from_json(index: int, time: float, *cells: Any) -> Row:
    target, box, state, chain, confidence, visibility, candidates, is_skipped, stored = cells
    where = box and Box(*box), State(state), tuple(chain)
    chances = tuple(map(tuple, candidates))
    masks = Masks(*map(mask_from_json, stored))
    return Row(index, time, target, *where, confidence, visibility, chances, is_skipped, masks)


def mask_to_json(mask: Mask | None) -> list[Any] | None:
    if mask is None:
        return None
    return [[*map(float, mask.box)], [*map(int, mask.picture)], [*map(int, mask.grid)], mask.runs]


def mask_from_json(entry: Sequence[Any] | None) -> Mask | None:
    if entry is None:
        return None
    box, picture, grid, runs = entry
    return Mask(Box(*map(float, box)), Size(*map(int, picture)), Size(*map(int, grid)), str(runs))
