"""Boxes on frames, as every format of the field is read into and written from."""

from __future__ import annotations

import re
from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from stillthere.core.boxes import Box, Size
from stillthere.core.estimates import State

MAX_FRAMES = 10_000_000
MAX_BOXES_A_FRAME = 20_000
MAX_COORDINATE = 1_000_000
MAX_ID = 2**53
NO_LABEL = "object"
"""What is written where a format needs a class and there is none."""
_NO_ID = re.compile(r"[-−]\d+([.,]0*(e\+00)?)?|nan|n/?a|#n/a|<na>|none|null", re.IGNORECASE)
_WHOLE_AS_FLOAT = re.compile(r"(0|[1-9]\d*)(\.0+|,00?)|\d\.\d{6,}e\+\d\d")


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
    file: Path | None = None
    """Where the reader came across it."""


class Times(NamedTuple):
    """Of the frames whose time the file gives, in the file's order."""

    frames: Sequence[int]
    seconds: Sequence[float]
    has_unit: bool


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
    pictures: Mapping[int, Picture] = field(default_factory=dict)
    """By frame and in order, where the file names them."""
    looked_at: Sequence[int] = ()
    """Frames that the file says were looked at, though they may have no box."""
    times: Times | None = None

    def name_of(self, object_id: int) -> str:
        return self.names.get(object_id, str(object_id))

    def all_labels(self) -> list[str]:
        used = (entry.label or NO_LABEL for entry in self.entries)
        return list(dict.fromkeys([*self.labels, *used]))

    def on(self, frame: int) -> Sequence[Entry]:
        ends = (bisect_left(self.entries, at, key=lambda e: e.frame) for at in (frame, frame + 1))
        return self.entries[slice(*ends)]


def chosen_frames(listed: Collection[int]) -> list[int]:
    """A list of every frame does not say which were looked at, but a choice of them does."""
    return list(listed) if listed and max(listed) - min(listed) >= len(listed) else []


def id_text(cell: str) -> str:
    """As it is spelled, but 7 for pandas' 7.0 and NumPy's 7.000e+00, and nothing for -1."""
    if cell.isdigit():
        return cell
    if _NO_ID.fullmatch(cell):
        return ""
    if _WHOLE_AS_FLOAT.fullmatch(cell):
        number = float(cell.replace(",", "."))
        return str(int(number)) if number.is_integer() and number < 1e15 else cell
    return cell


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
