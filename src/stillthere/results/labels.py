"""True boxes to score a result against, from any format that holds boxes."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.outputs import AnyPath
from stillthere.core.rows import Row
from stillthere.formats.box_files import read_boxes, read_cells
from stillthere.formats.box_table import BoxTable
from stillthere.formats.delimited import Table
from stillthere.formats.frame_numbers import Numbering
from stillthere.formats.rows_reading import read_frames

DISTRACTORS = (2, 7, 8, 12)
"""MOTChallenge's people on vehicles, static people, look-alikes and reflections."""
ONLY_OBJECT = "1"


class Label(NamedTuple):
    name: str | None
    """None where the file does not say who is who."""
    box: Box
    state: State | None = None


@dataclass(frozen=True)
class Labels:
    by_frame: dict[int, list[Label]]
    judged: Container[int]
    """The frames that were labelled, also those with nothing on them."""
    ignored: dict[int, list[tuple[Box, bool]]] = field(default_factory=dict)
    """Boxes that need not be found, each with whether finding it is forgiven."""

    @classmethod
    def of_rows(cls, rows: Iterable[Row]) -> Labels:
        by_frame: dict[int, list[Label]] = {}
        for row in rows:
            own = by_frame.setdefault(row.frame, [])
            own += [Label(row.target, row.box, row.state)] if row.box else []
        return cls(by_frame, by_frame.keys())


def read_labels(
    path: AnyPath, format: str | None = None, size: Size | None = None, images: Sequence[str] = ()
) -> Labels:
    """Any format of `read_boxes`, a result, or OTB's lines of x,y,w,h.

    `images` are the names of the frames, if they have any.
    """
    path = Path(path)
    suffix = path.suffix.lower()
    if suffix in (".jsonl", ".ndjson") and format is None:
        return Labels.of_rows(row for frame in read_frames(path) for row in frame.rows)
    is_table = path.is_file() and suffix not in (".json", ".xml") and format in (None, "mot", "otb")
    cells = read_cells(path) if is_table else None
    if cells and (format == "otb" or (format is None and not cells.header and cells.width == 4)):
        return _otb(cells)
    table = read_boxes(path, format, size, Numbering("the result", images))
    by_frame = _by_frame(table)
    # Labels on a few key frames say nothing of the frames between them.
    is_dense = 2 * len(by_frame) > table.frame_count
    judged = range(table.frame_count) if is_dense else by_frame.keys()
    return Labels(by_frame, judged, _ignored(cells) if cells else {})


def _by_frame(table: BoxTable) -> dict[int, list[Label]]:
    """Boxes with no ids are told apart by class, if no frame has two of one class."""
    entries = list(table.entries)
    has_ids = all(entry.id is not None for entry in entries)
    is_one_each = len({(entry.frame, entry.label) for entry in entries}) == len(entries)
    by_frame: dict[int, list[Label]] = defaultdict(list)
    for entry in entries:
        name: str | None
        if has_ids and entry.id is not None:
            name = table.name_of(entry.id)
        else:
            name = (entry.label or ONLY_OBJECT) if is_one_each else None
        by_frame[entry.frame].append(Label(name, entry.box, entry.state))
    return dict(by_frame)


def _otb(table: Table) -> Labels:
    """A line for each frame, in pixels from 1. Zeros or NaN mean that it has no label."""
    if table.width != 4:
        raise InputError(f"{table.name} has {table.width} columns.\nOTB's lines are x,y,w,h.")
    by_frame = {}
    for frame, (line, cells) in enumerate(table.rows()):
        if all(cell.lower() == "nan" for cell in cells):
            continue
        x, y, w, h = (table.number(line, *pair) for pair in zip(cells, "xywh", strict=True))
        if w > 0 and h > 0:
            by_frame[frame] = [Label(ONLY_OBJECT, Box(x - 1, y - 1, x - 1 + w, y - 1 + h))]
    return Labels(by_frame, by_frame.keys())


def _ignored(table: Table) -> dict[int, list[tuple[Box, bool]]]:
    """The rows that MOTChallenge's ground truth marks with a zero."""
    ignored: dict[int, list[tuple[Box, bool]]] = defaultdict(list)
    for _, cells in table.rows() if table.width == 9 and not table.header else ():
        frame, _, x, y, w, h, mark, kind, _ = map(table.value, cells)
        if mark == 0 and kind > 0:
            box = Box(x - 1, y - 1, x - 1 + w, y - 1 + h)
            ignored[int(frame) - 1].append((box, kind in DISTRACTORS))
    return dict(ignored)
