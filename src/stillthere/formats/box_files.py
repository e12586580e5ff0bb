"""Read boxes from any of the field's formats, and tell which one a file is in."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.formats.box_table import BoxTable, Collector
from stillthere.formats.coco import read_coco, write_coco
from stillthere.formats.cvat import read_cvat, write_cvat
from stillthere.formats.delimited import Table, read_table
from stillthere.formats.mot import find_sequence_info, read_mot, write_mot
from stillthere.formats.plain_csv import find_columns, read_plain_csv, write_plain_csv
from stillthere.formats.yolo import read_yolo

FORMATS = ("mot", "csv", "coco", "yolo", "cvat")
WRITERS: dict[str, Callable[[BoxTable, TextIO], None]] = {
    "mot": write_mot,
    "csv": write_plain_csv,
    "coco": write_coco,
    "cvat": write_cvat,
}
_MOT_ORDER = ("frame", "id", "x1", "y1", "w", "h")


def read_boxes(path: AnyPath, format: str | None = None, size: Size | None = None) -> BoxTable:
    """A `size` overrules the file's. A seqinfo.ini nearby fills in what the file does not say."""
    path = Path(path)
    if format is not None and format not in FORMATS:
        raise InputError(f"There is no format {format!r} for boxes.\nUse {', '.join(FORMATS)}.")
    if format == "yolo" and not path.is_dir():
        raise InputError(f"{path} is not a folder.\nYOLO labels are a folder with a file a frame.")
    if path.is_dir() and (path / "det" / "det.txt").is_file():
        path = path / "det" / "det.txt"
    info = find_sequence_info(path / "_" if path.is_dir() else path)
    format = format or {".json": "coco", ".xml": "cvat"}.get(path.suffix.lower())
    if path.is_dir():
        table = read_yolo(path, size or (info.size if info else None))
    elif format in ("coco", "cvat"):
        table = read_coco(path) if format == "coco" else read_cvat(path)
    else:
        cells = read_table(path)
        is_mot = format == "mot" or (format is None and _is_mot(cells, info is not None))
        table = read_mot(cells) if is_mot else read_plain_csv(cells)
    if info is not None:
        count = Collector(info.path).frame_count(max(table.frame_count, info.frame_count))
        table = replace(
            table,
            size=table.size or info.size,
            fps=table.fps or info.fps,
            frame_count=table.frame_count if table.pictures else count,
        )
    return replace(table, size=size or table.size)


def _is_mot(table: Table, in_sequence: bool) -> bool:
    """A header alone does not make a MOT file a plain table, which counts from 0 and not 1."""
    if table.header is None:
        return True
    columns = find_columns(table.header)
    in_order = all(columns.get(name) == place for place, name in enumerate(_MOT_ORDER))
    if not in_order or table.width > 10 or (table.width > 6 and columns.get("score") != 6):
        return False
    rows = [[table.value(cell) for cell in cells] for _, cells in table.rows]
    has_names = any(value != value for row in rows for value in (row[1], *row[7:]))
    if has_names or any(row[0] == 0 for row in rows):
        return False
    return (
        in_sequence
        or table.path.suffix.lower() != ".csv"
        or table.header[2].startswith("bb_")
        or all(row[1] == -1 for row in rows)
        or (table.width == 10 and all(row[9] == -1 for row in rows))
    )
