"""The rows themselves."""

from __future__ import annotations

from typing import TYPE_CHECKING, TextIO

from stillthere.formats.rows import RecordWriter, row_to_record

if TYPE_CHECKING:
    from stillthere.results.result import Result


def write_csv(result: Result, file: TextIO) -> None:
    RecordWriter(file, "csv").write(map(row_to_record, result.rows()))


def write_jsonl(result: Result, file: TextIO) -> None:
    RecordWriter(file, "jsonl").write(map(row_to_record, result.rows()))
