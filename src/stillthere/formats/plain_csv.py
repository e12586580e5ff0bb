"""Boxes in a table whose header names the columns. Frames and pixels count from 0."""

from __future__ import annotations

import csv
import math
import re
from array import array
from typing import TextIO

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.formats.box_records import Collector
from stillthere.formats.box_table import BoxTable, Entry, Times, decimal, id_text, state_from
from stillthere.formats.delimited import Table
from stillthere.formats.frame_numbers import Numbering, several_videos
from stillthere.formats.rows import as_text, from_text

FORM = "A table needs the columns frame and x1,y1,x2,y2 (or x,y,w,h or cx,cy,w,h)."
# For each column, the names that it goes by, without underscores and the likeliest first.
_NAMES = {
    "frame": "frame frameid frameindex frameidx framenumber framenum frameno imageid",
    "seconds": "times timesec timeseconds seconds",
    "milliseconds": "timems timestampms milliseconds",
    "time": "time",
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
    "skipped": "skipped",
    "video": "video videoid videoname videofile videopath sequence seq clip camera cameraid cam",
    "file": "file filename path filepath source",
}
_LAYOUTS = (("x1", "y1", "x2", "y2"), ("cx", "cy", "w", "h"), ("x1", "y1", "w", "h"))
_TIMES = {"seconds": 1.0, "milliseconds": 0.001, "time": 1.0}
_VIDEO_FILE = re.compile(r".*\.(avi|m4v|mkv|mov|mp4|mpe?g|mts|ts|webm|wmv)", re.IGNORECASE)


def find_columns(header: list[str]) -> dict[str, int]:
    names = [name.removesuffix("_px").replace("_", "") for name in header]
    found = {
        column: next((names.index(name) for name in known.split() if name in names), None)
        for column, known in _NAMES.items()
    }
    return {column: position for column, position in found.items() if position is not None}


def recognise_columns(names: list[str]) -> int:
    known = len(find_columns(names)) if len(names) >= 4 else 0
    return known if known >= 4 else 0


def read_plain_csv(table: Table, numbering: Numbering) -> BoxTable:
    header = table.header or []
    columns = find_columns(header)
    layout = next((names for names in _LAYOUTS if set(names) <= set(columns)), None)
    if layout is None or "frame" not in columns:
        found = f"the header {','.join(header)}" if header else "no header"
        raise InputError(f"{table.name} has {found}.\n{FORM}")
    clock = next((name for name in _TIMES if name in columns), "time")
    numeric = [columns[name] for name in ("frame", *layout, "score", clock) if name in columns]
    # MOT's header ends in x,y,z, after a box that may be x,y,w,h.
    table.check_unique({header[column] for column in numeric} - {"x", "y"})
    table = table.with_numbers_in(numeric)
    video_column, video = _own_video(table, columns, numbering)

    def text(cells: list[str], column: str) -> str:
        return from_text(cells[columns[column]]) if column in columns else ""

    boxes, first = Collector(table.name, table.place), numbering.first_or(0)
    timed, seconds, empty = array("i"), array("d"), array("i")
    for line, cells in table.rows():
        if video and cells[video_column] != video:
            continue
        frame = table.whole(line, text(cells, "frame"), "frame") - first
        boxes.reach(line, frame)
        time = text(cells, clock)
        if time and not (timed and timed[-1] == frame) and math.isfinite(at := table.value(time)):
            timed.append(frame)
            seconds.append(at * _TIMES[clock])
        edges = [cells[columns[name]] for name in layout]
        if text(cells, "skipped") == "1":
            continue
        if not any(edges):
            empty.append(frame)
            continue
        a, b, c, d = (table.number(line, *pair) for pair in zip(edges, layout, strict=True))
        if "cx" in layout:
            box = Box.around(a, b, c, d)
        else:
            box = Box(a, b, c, d) if "x2" in layout else Box(a, b, a + c, b + d)
        score = table.number(line, cell, "score") if (cell := text(cells, "score")) else 1.0
        state = state_from(cell) if (cell := text(cells, "state")) else None
        entry = Entry(
            frame, box, score, _label(text(cells, "label")), None, state, text(cells, "holder")
        )
        boxes.add(line, entry, id_text(text(cells, "id")))
    entries, times = boxes.entries(), Times(timed, seconds, clock != "time") if timed else None
    return BoxTable(entries, boxes.frame_count(), names=boxes.names, looked_at=empty, times=times)


def _own_video(table: Table, columns: dict[str, int], numbering: Numbering) -> tuple[int, str]:
    """Where a column names several videos: that column, and the given video's name in it."""
    kind = "video" if "video" in columns else "file"
    if kind not in columns:
        return 0, ""
    column = columns[kind]
    cells = (cells[column] for _, cells in table.rows())
    names = sorted({c for c in cells if c and (kind == "video" or _VIDEO_FILE.fullmatch(c))})
    if len(names) < 2:
        return 0, ""
    if len(own := list(filter(numbering.is_called, names))) != 1:
        heading = (table.header or [])[column]
        raise several_videos(table.name, f"its column {heading} has {names[0]} and {names[1]}")
    return column, own[0]


def _label(cell: str) -> str | None:
    """A class may be called none or NA, though an object may not."""
    return (cell if cell.isalpha() and cell.lower() != "nan" else id_text(cell)) or None


def write_plain_csv(table: BoxTable, file: TextIO) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(("frame", "id", "x1", "y1", "x2", "y2", "score", "label"))
    for entry in table.entries:
        name = "" if entry.id is None else as_text(table.name_of(entry.id))
        numbers = (*map(decimal, entry.box), decimal(entry.score, 3))
        writer.writerow((entry.frame, name, *numbers, as_text(entry.label or "")))
