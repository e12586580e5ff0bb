"""Boxes on frames, as every format of the field is read into and written from."""

from __future__ import annotations

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import State

MAX_FRAMES = 10_000_000
MAX_BOXES_A_FRAME = 20_000
MAX_COORDINATE = 1_000_000
MAX_ID = 2**53
NO_LABEL = "object"
"""What is written where a format needs a class and there is none."""


class Entry(NamedTuple):
    """One box. `frame` counts from 0, and so do its pixels."""

    frame: int
    box: Box
    score: float = 1.0
    label: str | None = None
    id: int | None = None
    state: State | None = None
    holder: str = ""


class Picture(NamedTuple):
    name: str
    size: Size | None = None


@dataclass(frozen=True)
class BoxTable:
    entries: Sequence[Entry]
    """In order of frame."""
    frame_count: int
    size: Size | None = None
    fps: float | None = None
    labels: Sequence[str] = ()
    """Every class, in the file's own order, also those with no box."""
    names: Mapping[int, str] = field(default_factory=dict)
    """For the ids that have one."""
    pictures: Sequence[Picture] = ()
    """One for each frame, where the file names them."""
    times: Mapping[int, float] = field(default_factory=dict)
    """Seconds, for the frames whose time the file gives."""

    def name_of(self, object_id: int) -> str:
        return self.names.get(object_id, str(object_id))

    def all_labels(self) -> list[str]:
        used = (entry.label or NO_LABEL for entry in self.entries)
        return list(dict.fromkeys([*self.labels, *used]))

    def frame_starts(self) -> NDArray[np.int64]:
        """Frame n's entries are those from item n of this up to item n + 1."""
        frames = np.fromiter((entry.frame for entry in self.entries), np.int64)
        return np.searchsorted(frames, np.arange(self.frame_count + 1))


class Collector:
    """Checks each box as it is read, so that an error can say where it stands in the file."""

    def __init__(self, path: object) -> None:
        self._path = path
        self._entries: list[Entry] = []
        self._places: dict[tuple[int, int], str] = {}
        self._flat: list[str] = []
        self._last_frame = -1

    def add(self, place: str, entry: Entry) -> None:
        if fault := _fault(entry):
            raise InputError(f"{self._path}, {place}: {fault}")
        if entry.id is not None:
            if other := self._places.get((entry.frame, entry.id)):
                raise InputError(
                    f"{self._path}, {place}: {other} has the same id on the same frame.\n"
                    "Remove one of them, or make every id -1 if the boxes have no identities."
                )
            self._places[entry.frame, entry.id] = place
        self._last_frame = max(self._last_frame, entry.frame)
        if min(entry.box.width, entry.box.height) < 1e-6:
            self._flat.append(place)
        else:
            self._entries.append(entry)

    def frame_count(self, at_least: int = 0) -> int:
        count = max(self._last_frame + 1, at_least)
        if count > MAX_FRAMES:
            raise InputError(
                f"{self._path} has {count} frames, past the limit of {MAX_FRAMES}.\n"
                "Split it into shorter clips."
            )
        return count

    def entries(self) -> list[Entry]:
        """In an order that does not depend on the file's."""
        if self._flat:
            warnings.warn(
                f"{self._path}: {len(self._flat)} boxes have no width or no height and are left "
                f"out, the first at {self._flat[0]}.",
                stacklevel=3,
            )
        entries = sorted(self._entries, key=lambda e: (*e[:3], e.label or "", e.id or 0))
        for entry, later in zip(entries, entries[MAX_BOXES_A_FRAME:], strict=False):
            if entry.frame == later.frame:
                raise InputError(
                    f"{self._path} has a frame with more than the limit of {MAX_BOXES_A_FRAME} "
                    "boxes.\nRaise the detector's threshold, or suppress overlapping boxes."
                )
        return entries


def _fault(entry: Entry) -> str | None:
    box = entry.box
    if not math.isfinite(sum(box) + entry.score):
        return "the box or its score is not a finite number.\nMend it or remove it."
    if box.width < 0 or box.height < 0:
        return (
            f"the box is inverted: it is {box.width:g} wide and {box.height:g} high.\n"
            "Check whether the numbers are two corners, or a corner and a size."
        )
    if max(map(abs, box)) > MAX_COORDINATE:
        return f"the box reaches past the limit of {MAX_COORDINATE} pixels.\nMend it or remove it."
    if not 0 <= entry.frame < MAX_FRAMES:
        return f"the frame is not one of the first {MAX_FRAMES}.\nNumber the frames from the start."
    if entry.id is not None and entry.id > MAX_ID:
        return f"the id is past the limit of {MAX_ID}.\nNumber the objects from 1."
    return None


def number_names(names: Sequence[str]) -> dict[str, int]:
    """An id for each name. A name that is a whole number keeps it, and others take what is free."""
    own = {name: int(name) for name in names if _is_number(name)}
    free = _free_numbers(set(own.values()))
    return {name: own[name] if name in own else next(free) for name in dict.fromkeys(names)}


def _is_number(name: str) -> bool:
    return name.isascii() and name.isdigit() and len(name) < 16 and str(int(name)) == name


def _free_numbers(taken: set[int]) -> Iterator[int]:
    return (number for number in range(1, MAX_ID) if number not in taken)


def state_from(value: object) -> State | None:
    text = str(value).strip().lower()
    return State(text) if text in tuple(State) else None


def decimal(number: float, places: int = 2) -> str:
    """With no exponent and no needless zeros."""
    return f"{round(number, places) + 0.0:.{places}f}".rstrip("0").rstrip(".")
