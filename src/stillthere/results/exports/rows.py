"""The rows themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING, TextIO

from stillthere.formats.rows import RecordWriter, row_columns, row_to_record

if TYPE_CHECKING:
    from stillthere.results.result import Result


def write_csv(result: Result, file: TextIO) -> None:
    _write(result, file, "csv")


def write_jsonl(result: Result, file: TextIO) -> None:
    _write(result, file, "jsonl")


def _write(result: Result, file: TextIO, format: str) -> None:
    can_skip = bool(result.meta.get("skipped_frames"))
    records = (row_to_record(row, can_skip) for row in result.rows())
    RecordWriter(file, format, row_columns(can_skip)).write(records)
