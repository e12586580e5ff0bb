"""Lists that keep their items on disk, so that memory does not grow with the video."""

from __future__ import annotations

import json
import tempfile
import threading
import weakref
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, TypeVar, overload

from stillthere.core.boxes import Box
from stillthere.core.estimates import State
from stillthere.core.rows import Row, TrackedFrame
from stillthere.core.sightings import FrameSightings
from stillthere.formats.sightings import frame_from_json, frame_to_json

IN_MEMORY_BYTES = 2**20

T = TypeVar("T")


class Spool(Sequence[T]):
    """An append-only list. Past a megabyte it moves to a nameless temporary file."""

    def __init__(self, to_json: Callable[[T], Any], from_json: Callable[[Any], T]) -> None:
        self._to_json = to_json
        self._from_json = from_json
        self._file = tempfile.SpooledTemporaryFile(IN_MEMORY_BYTES)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._ends = array("q", [0])
        self._lock = threading.Lock()

    def append(self, item: T) -> None:
        text = json.dumps(self._to_json(item), separators=(",", ":"), default=float)
        self.append_line(f"{text}\n".encode())

    def extend(self, items: Iterable[T]) -> None:
        for item in items:
            self.append(item)

    def append_line(self, line: bytes) -> None:
        with self._lock:
            self._file.seek(self._ends[-1])
            self._file.write(line)
            self._ends.append(self._ends[-1] + len(line))

    def line(self, index: int) -> bytes:
        """An item as it is stored."""
        with self._lock:
            self._file.seek(self._ends[index])
            return self._file.read(self._ends[index + 1] - self._ends[index])

    def __len__(self) -> int:
        return len(self._ends) - 1

    @overload
    def __getitem__(self, index: int) -> T: ...
    @overload
    def __getitem__(self, index: slice) -> list[T]: ...
    def __getitem__(self, index: int | slice) -> T | list[T]:
        places = range(len(self))
        if isinstance(index, slice):
            return [self[place] for place in places[index]]
        return self._from_json(json.loads(self.line(places[index])))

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


def sightings_spool() -> Spool[FrameSightings]:
    return Spool(frame_to_json, frame_from_json)


def frames_spool() -> Spool[TrackedFrame]:
    return Spool(_tracked_to_json, _tracked_from_json)


def _tracked_to_json(frame: TrackedFrame) -> list[Any]:
    rows = [
        (r.target, r.box, r.state, r.holders, r.confidence, r.visibility, r.candidates)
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
    target, box, state, chain, confidence, visibility, candidates = cells
    where = box and Box(*box), State(state), tuple(chain)
    return Row(index, time, target, *where, confidence, visibility, tuple(map(tuple, candidates)))
