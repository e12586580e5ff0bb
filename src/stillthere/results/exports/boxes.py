"""The field's formats for boxes. They get every row that has one."""

from __future__ import annotations

from typing import TYPE_CHECKING, TextIO

from stillthere.core.errors import InputError
from stillthere.formats import coco, cvat, mot
from stillthere.formats.box_table import MAX_FRAMES, BoxTable, Entry, number_names
from stillthere.formats.rows import join_holders

if TYPE_CHECKING:
    from stillthere.results.result import Result


def write_mot(result: Result, file: TextIO) -> None:
    mot.write_mot(as_box_table(result), file)


def write_cvat(result: Result, file: TextIO) -> None:
    cvat.write_cvat(as_box_table(result), file)


def write_coco(result: Result, file: TextIO) -> None:
    coco.write_coco(as_box_table(result), file)


def as_box_table(result: Result) -> BoxTable:
    """The rows that have a box."""
    rows = [row for row in result.rows() if row.box is not None]
    ids = number_names([row.target for row in rows])
    classes, length = result.meta.get("classes"), result.meta.get("frame_count")
    if not isinstance(classes, dict):
        # Objects that were pointed at have no class but their names.
        classes = {name: name for name, number in ids.items() if name != str(number)}
    entries = [
        Entry(
            row.frame,
            row.box,
            row.confidence,
            classes.get(row.target),
            ids[row.target],
            row.state,
            join_holders(row.holders),
        )
        for row in rows
        if row.box is not None
    ]
    count = result.frames[-1].index + 1 if len(result.frames) else 0
    count = max(count, length if isinstance(length, int) else 0)
    if count > MAX_FRAMES or (entries and entries[0].frame < 0):
        raise InputError(f"The result's frames are not from 0 to {MAX_FRAMES}.\nMend its rows.")
    names = {number: name for name, number in ids.items()}
    return BoxTable(entries, count, result.size, result.fps, names=names)
