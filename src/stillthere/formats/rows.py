"""The result as CSV or JSON Lines, and the holders' boxes."""

from __future__ import annotations

import csv
import json
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.outputs import AnyPath
from stillthere.core.rows import Row, TrackedFrame

EDGES = ("x1", "y1", "x2", "y2")
COLUMNS = ("frame", "time", "target", *EDGES, "state", "holder", "confidence", "visibility")
HOLDER_COLUMNS = ("frame", "time", "holder", *EDGES)
FORMATS = ("csv", "jsonl")
# A spreadsheet runs a cell that starts with one of the first six. The last is the escape itself.
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "'")


def format_of(path: AnyPath) -> str:
    return "jsonl" if Path(path).suffix.lower() in (".jsonl", ".ndjson", ".json") else "csv"


def as_text(name: str) -> str:
    """A CSV cell that a spreadsheet shows and does not run."""
    return f"'{name}" if name.startswith(FORMULA_STARTS) else name


def from_text(cell: str) -> str:
    return cell[1:] if cell[:1] == "'" and cell[1:].startswith(FORMULA_STARTS) else cell


def join_holders(holders: Sequence[str]) -> str:
    """The chain, innermost first: `3>7`. A `>` or a backslash in a name gets a backslash."""
    return ">".join(name.replace("\\", "\\\\").replace(">", "\\>") for name in holders)


def split_holders(chain: str) -> tuple[str, ...]:
    names = re.findall(r"(?:\\.|[^>])+", chain, re.DOTALL)
    return tuple(re.sub(r"\\([\\>])", r"\1", name) for name in names)


def row_columns(can_skip: bool) -> tuple[str, ...]:
    return (*COLUMNS, "skipped") if can_skip else COLUMNS


def row_to_record(row: Row, can_skip: bool = False) -> dict[str, Any]:
    """The row by column, rounded as it is stored. An empty cell is None."""
    return {
        "frame": int(row.frame),
        "time": round(float(row.time), 6),
        "target": row.target,
        **_edges(row.box),
        "state": row.state.value,
        "holder": join_holders(row.holders) or None,
        "confidence": round(float(row.confidence), 3),
        "visibility": round(float(row.visibility), 3),
        **({"skipped": int(row.is_skipped)} if can_skip else {}),
    }


def holder_records(frame: TrackedFrame) -> Iterator[dict[str, Any]]:
    """The possible holders in view, and the targets that hold another."""
    holding = (name for row in frame.rows for name in row.holders)
    for name in dict.fromkeys((*frame.holders, *holding)):
        if box := frame.box_of(name):
            time = round(float(frame.time), 6)
            yield {"frame": int(frame.index), "time": time, "holder": name, **_edges(box)}


def _edges(box: Box | None) -> dict[str, float | None]:
    if box is None:
        return dict.fromkeys(EDGES)
    return {key: round(float(edge), 2) + 0.0 for key, edge in zip(EDGES, box, strict=True)}


class RecordWriter:
    """Writes records to an open file as they come."""

    def __init__(
        self, file: TextIO, format: str, columns: Sequence[str] = COLUMNS, has_header: bool = True
    ) -> None:
        if format not in FORMATS:
            raise InputError(f"There is no format {format!r} for rows.\nChoose csv or jsonl.")
        self._file = file
        self._csv = csv.writer(file, lineterminator="\n") if format == "csv" else None
        if self._csv and has_header:
            self._csv.writerow(columns)

    def write(self, records: Iterable[Mapping[str, Any]]) -> None:
        for record in records:
            if self._csv:
                cells = record.values()
                self._csv.writerow(as_text(c) if isinstance(c, str) else c for c in cells)
            else:
                self._file.write(json.dumps(record, ensure_ascii=False) + "\n")


def read_rows(path: AnyPath) -> Iterator[Row]:
    """The rows of a result, also after a spreadsheet has saved it again."""
    try:
        with Path(path).open(encoding="utf-8-sig", newline="") as file:
            is_json = file.read(1) == "{" or format_of(path) == "jsonl"
            file.seek(0)
            for line, record in _json_records(file, path) if is_json else _csv_records(file, path):
                try:
                    yield _row_from_record(record)
                except ValueError as error:
                    raise InputError(f"{path}, line {line}: {error}.\nMend that line.") from error
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nCheck the path.") from error
    except (UnicodeError, csv.Error) as error:
        raise InputError(f"{path} is not a table in UTF-8.\nSave it as CSV UTF-8.") from error


def _json_records(file: TextIO, path: AnyPath) -> Iterator[tuple[int, dict[str, Any]]]:
    for line, text in enumerate(file, 1):
        if not text.strip():
            continue
        try:
            record = json.loads(text)
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict):
            raise InputError(f"{path}, line {line}: not one whole JSON object.\nMend that line.")
        yield line, record


def _csv_records(file: TextIO, path: AnyPath) -> Iterator[tuple[int, dict[str, Any]]]:
    for skipped, text in enumerate(file, 1):  # noqa: B007 (it offsets the line numbers below)
        separator = max(",;\t|", key=text.count)
        header = [name.strip().lower() for name in next(csv.reader([text], delimiter=separator))]
        if set(COLUMNS) <= set(header):
            break
    else:
        raise InputError(
            f"{path} is not a result of stillthere: it has no header {','.join(COLUMNS)}.\n"
            "Name a file that `stillthere track` wrote."
        )
    reader = csv.reader(file, delimiter=separator, skipinitialspace=True)
    for cells in reader:
        if any(cell.strip() for cell in cells):
            yield skipped + reader.line_num, dict(zip(header, map(from_text, cells), strict=False))


def _row_from_record(record: Mapping[str, Any]) -> Row:
    def text(key: str) -> str:
        if key not in record:
            raise ValueError(f"{key} is missing")
        return "" if record[key] is None else str(record[key]).strip()

    def number(key: str) -> float:
        cell = text(key)
        try:
            value = float(cell.replace(",", "."))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ValueError(f"{key} is {cell!r}, which is not a number")
        return value

    if text("state").lower() not in tuple(State):
        raise ValueError(f"the state {text('state')!r} is not one of {', '.join(State)}")
    if not number("frame").is_integer():
        raise ValueError(f"frame is {text('frame')!r}, which is not a whole number")
    return Row(
        int(number("frame")),
        number("time"),
        text("target"),
        Box(*map(number, EDGES)) if any(map(text, EDGES)) else None,
        State(text("state").lower()),
        split_holders(text("holder")),
        number("confidence"),
        number("visibility"),
        is_skipped="skipped" in record and text("skipped") == "1",
    )
