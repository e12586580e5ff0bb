"""Boxes in a table whose header names the columns. Frames and pixels count from 0."""

from __future__ import annotations

import csv
import math
from typing import TextIO

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.formats.box_table import (
    BoxTable,
    Collector,
    Entry,
    decimal,
    number_names,
    state_from,
)
from stillthere.formats.delimited import Table
from stillthere.formats.rows import as_text, from_text

FORM = "A table needs the columns frame and x1,y1,x2,y2 (or x,y,w,h or cx,cy,w,h)."
# For each column, the names that it goes by, without underscores and the likeliest first.
_NAMES = {
    "frame": "frame frameid frameindex frameidx framenumber framenum frameno imageid",
    "time": "time times seconds",
    "id": "trackid trackerid track target objectid objid id",
    "x1": "x1 xmin xtl left bbleft bboxleft bboxx x",
    "y1": "y1 ymin ytl top bbtop bboxtop bboxy y",
    "x2": "x2 xmax xbr right",
    "y2": "y2 ymax ybr bottom",
    "cx": "cx xc xcenter centerx xcentre centrex",
    "cy": "cy yc ycenter centery ycentre centrey",
    "w": "w width bbwidth bboxwidth bboxw",
    "h": "h height bbheight bboxheight bboxh",
    "score": "score confidence conf prob probability",
    "label": "label classname class name category classid categoryid cls",
    "state": "state",
    "holder": "holder",
}
_LAYOUTS = (("x1", "y1", "x2", "y2"), ("cx", "cy", "w", "h"), ("x1", "y1", "w", "h"))


def find_columns(header: list[str]) -> dict[str, int]:
    names = [name.removesuffix("_px").replace("_", "") for name in header]
    found = {
        column: next((names.index(name) for name in known.split() if name in names), None)
        for column, known in _NAMES.items()
    }
    return {column: position for column, position in found.items() if position is not None}


def read_plain_csv(table: Table) -> BoxTable:
    columns = find_columns(table.header or [])
    layout = next((names for names in _LAYOUTS if set(names) <= set(columns)), None)
    if layout is None or "frame" not in columns:
        found = f"the header {','.join(table.header)}" if table.header else "no header"
        raise InputError(f"{table.path} has {found}.\n{FORM}")

    def text(cells: list[str], column: str) -> str:
        return from_text(cells[columns[column]]) if column in columns else ""

    targets = {cell: _target(table, cell) for cell in {text(row, "id") for _, row in table.rows}}
    ids = number_names(sorted(filter(None, targets.values())))
    boxes, times, last_frame = Collector(table.path), {}, -1
    for line, cells in table.rows:
        frame = table.whole(line, text(cells, "frame"), "frame")
        last_frame = max(last_frame, frame)
        if math.isfinite(time := table.value(text(cells, "time"))):
            times[frame] = time
        if not any(text(cells, name) for name in layout):
            continue  # A frame on which nothing was found.
        a, b, c, d = (table.number(line, text(cells, name), name) for name in layout)
        box = Box(a, b, c, d) if "x2" in layout else Box(a, b, a + c, b + d)
        score = text(cells, "score")
        entry = Entry(
            frame,
            Box.around(a, b, c, d) if "cx" in layout else box,
            table.number(line, score, "score") if score else 1.0,
            _target(table, text(cells, "label")) or None,
            ids.get(targets[text(cells, "id")]),
            state_from(text(cells, "state")),
            text(cells, "holder"),
        )
        boxes.add(f"line {line}", entry)
    names = {number: name for name, number in ids.items() if name != str(number)}
    return BoxTable(boxes.entries(), boxes.frame_count(last_frame + 1), names=names, times=times)


def _target(table: Table, cell: str) -> str:
    """A name as it is, 7.0 as 7, and nothing for -1, which is how trackers say that."""
    value = table.value(cell)
    if value.is_integer():
        return "" if value < 0 else str(int(value))
    return "" if cell.lower() == "nan" else cell


def write_plain_csv(table: BoxTable, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(("frame", "id", "x1", "y1", "x2", "y2", "score", "label"))
    for entry in table.entries:
        name = "" if entry.id is None else as_text(table.name_of(entry.id))
        numbers = (*map(decimal, entry.box), decimal(entry.score, 3))
        writer.writerow((entry.frame, name, *numbers, as_text(entry.label or "")))
