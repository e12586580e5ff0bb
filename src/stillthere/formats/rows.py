"""The result as CSV or JSON Lines, and the holders' boxes, as they are written."""

from __future__ import annotations

import csv
import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TextIO

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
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
