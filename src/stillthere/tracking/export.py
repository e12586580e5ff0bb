"""A result in the field's formats, and as tables of what happened."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from stillthere.core.errors import InputError, MissingExtraError
from stillthere.core.outputs import AnyPath
from stillthere.formats.box_files import WRITERS
from stillthere.formats.box_table import MAX_FRAMES, BoxTable, Entry, number_names
from stillthere.formats.rows import (
    COLUMNS,
    EDGES,
    RecordWriter,
    as_text,
    join_holders,
    row_to_record,
)
from stillthere.tracking.events import find_spells
from stillthere.tracking.result import Result, open_output

if TYPE_CHECKING:
    import pandas

BOX_FORMATS = ("mot", "cvat", "coco")
TABLES = {
    "events": (
        "target",
        "event",
        "holder",
        "first_frame",
        "last_frame",
        "start_s",
        "end_s",
        "duration_s",
    ),
    "time-spent": ("target", "state", "holder", "seconds"),
}
FORMATS = ("csv", "jsonl", *BOX_FORMATS, *TABLES)
_BY_SUFFIX = {".txt": "mot", ".xml": "cvat", ".json": "coco", ".jsonl": "jsonl", ".ndjson": "jsonl"}


def choose_format(path: AnyPath, format: str | None) -> str:
    if format is None:
        return _BY_SUFFIX.get(Path(path).suffix.lower(), "csv")
    if format not in FORMATS:
        raise InputError(f"There is no format {format!r}.\nChoose from {', '.join(FORMATS)}.")
    return format


def default_name(stem: str, format: str) -> str:
    if format in TABLES:
        return f"{stem}-{format}.csv"
    return stem + next((suffix for suffix, name in _BY_SUFFIX.items() if name == format), ".csv")


def export(result: Result, path: AnyPath, format: str | None = None) -> None:
    """Write one file, whole or not at all. Without a format, the suffix decides."""
    format = choose_format(path, format)
    with open_output(path) as file:
        if format in BOX_FORMATS:
            WRITERS[format](as_box_table(result), file)
        elif format in TABLES:
            _write_table(file, TABLES[format], _records(result, format))
        else:
            RecordWriter(file, format).write(map(row_to_record, result.rows()))


def to_pandas(result: Result, table: str = "rows") -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise MissingExtraError("pandas", "A pandas table") from error
    if table in TABLES:
        return pandas.DataFrame(list(_records(result, table)), columns=TABLES[table])
    if table != "rows":
        raise InputError(f"There is no table {table!r}.\nChoose from rows, {', '.join(TABLES)}.")
    rows = pandas.DataFrame(map(row_to_record, result.rows()), columns=COLUMNS)
    return rows.astype(dict.fromkeys(EDGES, float))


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


def _records(result: Result, table: str) -> Iterator[tuple[Any, ...]]:
    if table == "events":
        for event in result.events():
            times = event.start_s, event.end_s, event.end_s - event.start_s
            what = event.target, event.kind, join_holders(event.holders)
            yield *what, event.first_frame, event.last_frame, *(round(time, 6) for time in times)
        return
    for target, spells in find_spells(result.frames, result.fps).items():
        seconds: dict[tuple[str, str], float] = defaultdict(float)
        for spell in spells:
            seconds[spell.first.state.value, join_holders(spell.first.holders)] += spell.duration_s
        yield from ((target, *key, round(total, 6)) for key, total in seconds.items())


def _write_table(
    file: TextIO, columns: tuple[str, ...], records: Iterator[tuple[Any, ...]]
) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    for record in records:
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in record)
