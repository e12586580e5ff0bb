"""A result's rows from CSV or JSON Lines, also after a spreadsheet has saved them again."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator
from itertools import groupby
from pathlib import Path

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.outputs import AnyPath
from stillthere.core.rows import Row, TrackedFrame
from stillthere.formats.box_records import inversion
from stillthere.formats.delimited import Table, read_table
from stillthere.formats.rows import COLUMNS, EDGES, format_of, from_text, split_holders
from stillthere.formats.spool import Spool, frames_spool
from stillthere.formats.text_files import opener

_NUMBERS = ("frame", "time", *EDGES, "confidence", "visibility")
_STATES = {state.value: state for state in State}

Cells = dict[str, str]
Lines = Iterator[tuple[int, Row]]


class _UnsortedError(Exception):
    pass


def read_frames(path: AnyPath) -> Spool[TrackedFrame]:
    """Only rows that are out of order are all in memory at once."""
    table, records = _opened(Path(path))

    def lines() -> Lines:
        return ((line, _row(table, line, cells)) for line, cells in records(table))

    try:
        return frames_spool().filled(_frames(table, lines()))
    except _UnsortedError:
        ordered = sorted(lines(), key=lambda own: own[1].frame)
        return frames_spool().filled(_frames(table, iter(ordered)))


def _opened(path: Path) -> tuple[Table, Callable[[Table], Iterator[tuple[int, Cells]]]]:
    open = opener(path)
    with open() as file:
        if file.read(1) == "{" or format_of(path) == "jsonl":
            return Table(path, open, numeric=(), is_ragged=True), _json_records
    table = read_table(path, open, lambda names: int({*COLUMNS} <= {*names}), needs_header=True)
    if table.header is None:
        raise InputError(
            f"{path} is not a result of stillthere: it has no header {','.join(COLUMNS)}.\n"
            "Name a file that `stillthere track` wrote."
        )
    table.check_unique(COLUMNS)
    return table.with_numbers_in([table.header.index(name) for name in _NUMBERS]), _csv_records


def _frames(table: Table, lines: Lines) -> Iterator[TrackedFrame]:
    before = -1
    for index, group in groupby(lines, lambda own: own[1].frame):
        if index < before:
            raise _UnsortedError
        seen: dict[str, tuple[int, Row]] = {}
        for line, row in group:
            if (other := seen.setdefault(row.target, (line, row))[0]) != line:
                cause = f"line {other} has {row.target!r} on frame {index} already"
                raise table.error(line, cause, "Remove the rows that stand twice.")
        rows = tuple(row for _, row in seen.values())
        yield TrackedFrame(before := index, rows[0].time, rows)


def _csv_records(table: Table) -> Iterator[tuple[int, Cells]]:
    for line, cells in table.rows():
        record = dict(zip(table.header or (), map(from_text, cells), strict=True))
        # pandas makes floats of a column of numbers that has empty cells.
        if re.fullmatch(r"[1-9]\d*\.0", record["holder"]):
            record["holder"] = record["holder"].removesuffix(".0")
        yield line, record


def _json_records(table: Table) -> Iterator[tuple[int, Cells]]:
    with table.open() as file:
        for line, text in enumerate(file, 1):
            if not text.strip(" \t\n\x1a"):
                continue
            try:
                record = json.loads(text)
            except (ValueError, RecursionError):
                record = None
            if not isinstance(record, dict):
                raise table.error(line, "not one whole JSON object", "Mend that line.")
            cells = {key.strip().lower(): _cell(key, value) for key, value in record.items()}
            for key in (key for key in COLUMNS if key not in cells):
                raise table.error(line, f"{key} is missing")
            yield line, cells


def _cell(key: str, value: object) -> str:
    if isinstance(value, float) and key.strip().lower() in _NUMBERS:
        return f"{value:.17e}"  # Nobody takes this for thousands.
    return "" if value is None else str(value).strip()


def _row(table: Table, line: int, cells: Cells) -> Row:
    def number(key: str) -> float:
        return table.number(line, cells[key], key)

    frame = table.whole(line, cells["frame"], "frame")
    if (state := _STATES.get(cells["state"].lower())) is None:
        raise table.error(line, f"the state {cells['state']!r} is not one of {', '.join(State)}")
    if frame < 0 or not cells["target"]:
        raise table.error(line, "frame is below 0" if frame < 0 else "no target is named")
    box = Box(*map(number, EDGES)) if any(cells[key] for key in EDGES) else None
    if box and min(box.width, box.height) < 0:
        raise InputError(f"{table.name}, line {line}: {inversion(box)}")
    shares = {key: number(key) for key in ("confidence", "visibility")}
    for key in (key for key, share in shares.items() if not 0 <= round(share, 1) <= 1):
        raise table.error(line, f"{key} is {cells[key]!r}, which is not from 0 to 1")
    is_skipped = cells.get("skipped", "").lower() in ("1", "1.0", "true")
    where = box, state, split_holders(cells["holder"])
    sureness = shares["confidence"], shares["visibility"]
    return Row(frame, number("time"), cells["target"], *where, *sureness, is_skipped=is_skipped)
