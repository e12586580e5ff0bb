"""Read boxes from any of the field's formats, and tell which one a file is in."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any, TextIO

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.formats.box_records import checked_count
from stillthere.formats.box_table import BoxTable, id_text
from stillthere.formats.coco import read_coco, write_coco
from stillthere.formats.cvat import write_cvat
from stillthere.formats.cvat_reading import read_cvat
from stillthere.formats.delimited import Table, read_table, table_of
from stillthere.formats.frame_numbers import Numbering
from stillthere.formats.mot import find_sequence_info, is_in_part, read_mot, write_mot
from stillthere.formats.numerals import is_numeral
from stillthere.formats.plain_csv import (
    find_columns,
    read_plain_csv,
    recognise_columns,
    write_plain_csv,
)
from stillthere.formats.text_files import check_length, opener
from stillthere.formats.yolo import read_yolo

FORMATS = ("mot", "csv", "coco", "yolo", "cvat")
WRITERS: dict[str, Callable[[BoxTable, TextIO], None]] = {
    "mot": write_mot,
    "csv": write_plain_csv,
    "coco": write_coco,
    "cvat": write_cvat,
}
_MOT_ORDER = ("frame", "id", "x1", "y1", "w", "h")
_BY_ITSELF = Numbering()


def is_data_frame(given: object) -> bool:
    return all(hasattr(given, name) for name in ("columns", "index", "to_csv"))


def read_boxes(
    given: Any,
    format: str | None = None,
    size: Size | None = None,
    numbering: Numbering = _BY_ITSELF,
) -> BoxTable:
    """From a path or a DataFrame. `size` is the picture's, for where the file does not say it."""
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r} for boxes.\nUse {', '.join(FORMATS)}.")
    if isinstance(given, str | os.PathLike):
        table = _read_path(Path(given), format, size, numbering)
    elif format in (None, "csv", "mot"):
        table = (read_mot if format == "mot" else read_plain_csv)(table_of(given), numbering)
    else:
        raise InputError(f"A DataFrame cannot be in the format {format}.\nLeave the format out.")
    return replace(table, size=table.size or size)


def read_cells(path: Path) -> Table:
    return read_table(path, opener(path), recognise_columns)


def _read_path(path: Path, format: str | None, size: Size | None, numbering: Numbering) -> BoxTable:
    if format == "yolo" and not path.is_dir():
        raise InputError(f"{path} is not a folder.\nYOLO labels are a folder with a file a frame.")
    if path.is_dir() and (path / "det" / "det.txt").is_file():
        path = path / "det" / "det.txt"
    if path.is_dir():
        return read_yolo(path, size, numbering)
    check_length(path)
    format = format or {".json": "coco", ".xml": "cvat"}.get(path.suffix.lower())
    if format in ("coco", "cvat"):
        return (read_coco if format == "coco" else read_cvat)(path, numbering)
    cells = read_cells(path)
    if format == "csv" or (format is None and not _is_mot(cells, path)):
        return read_plain_csv(cells, numbering)
    table = read_mot(cells, numbering)
    if (info := find_sequence_info(path)) is None:
        return table
    count = checked_count(info.path, max(table.frame_count, info.frame_count))
    return replace(table, size=size or info.size, fps=info.fps, frame_count=count)


def _is_mot(table: Table, path: Path) -> bool:
    """A header alone does not make a MOT file a plain table, which counts from 0 and not 1."""
    if table.header is None:
        return True
    columns = find_columns(table.header)
    in_order = all(columns.get(name) == place for place, name in enumerate(_MOT_ORDER))
    if not in_order or table.width > 10 or (table.width > 6 and columns.get("score") != 6):
        return False
    if columns.keys() & {"video", "time", "seconds", "milliseconds"}:
        return False
    has_ids, is_padded = False, table.width == 10
    for _, cells in table.rows():
        if table.value(cells[0]) == 0 or not all(map(is_numeral, (cells[1], *cells[7:]))):
            return False
        has_ids |= bool(id_text(cells[1]))
        is_padded &= table.value(cells[-1]) == -1
    return (
        path.suffix.lower() != ".csv"
        or table.header[2].startswith("bb_")
        or not has_ids
        or is_padded
        or (is_in_part(path) and find_sequence_info(path) is not None)
    )
