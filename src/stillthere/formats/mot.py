"""MOTChallenge: `frame,id,left,top,width,height,score,...`, with frames and pixels from 1."""

from __future__ import annotations

import configparser
import math
import re
from dataclasses import dataclass
from pathlib import Path
from typing import TextIO

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.formats.box_table import BoxTable, Collector, Entry, decimal
from stillthere.formats.delimited import Table, find_file, read_text

FORM = "MOT rows are frame,id,left,top,width,height,score and up to three more."
_SIDES = ("left", "top", "width", "height")


@dataclass(frozen=True, slots=True)
class SequenceInfo:
    path: Path
    fps: float | None
    size: Size | None
    frame_count: int


def find_sequence_info(path: Path) -> SequenceInfo | None:
    """From a seqinfo.ini beside the file, or up to two folders above it."""
    for folder in list(path.absolute().parents)[:3]:
        if found := find_file(folder, "seqinfo.ini"):
            return _read_sequence_info(found)
    return None


def _read_sequence_info(path: Path) -> SequenceInfo:
    parser = configparser.ConfigParser(interpolation=None, inline_comment_prefixes=(";", "#"))
    try:
        parser.read_string("\n".join(line.strip() for line in read_text(path).splitlines()))
    except configparser.Error as error:
        raise InputError(f"{path} cannot be read: {error.message}\nMend or remove it.") from error
    values = {key: value for name in parser.sections() for key, value in parser[name].items()}

    def number(key: str) -> float:
        if not (text := values.get(key.lower(), "").strip("\"'")):
            return 0
        try:
            value = float(text.replace(",", "."))
        except ValueError:
            value = math.nan
        if not 0 < value < math.inf:
            raise InputError(f"{path}: {key} is {text!r}, not a positive number.\nMend it.")
        return value

    def whole(key: str) -> int:
        value, text = number(key), values.get(key.lower(), "")
        if value % 1 or re.search(r"\d[.,]\d{3}\b", text):
            raise InputError(f"{path}: {key} is {text!r}.\nGive a whole number, with no grouping.")
        return int(value)

    size = Size(whole("imWidth"), whole("imHeight"))
    fps, count = number("frameRate"), whole("seqLength")
    return SequenceInfo(path, fps or None, size if all(size) else None, count)


def read_mot(table: Table) -> BoxTable:
    """Detections, a tracker's output, or ground truth less the rows that it says to ignore."""
    if table.rows and not 6 <= table.width <= 10:
        mend = f"{FORM} Other columns need a header, and decimal commas need semicolons."
        raise table.error(table.rows[0][0], f"{table.width} columns", mend)
    is_truth = table.width == 9 and all(
        table.value(cells[6]) in (0, 1) and table.value(cells[1]) >= 0 and table.value(cells[7]) > 0
        for _, cells in table.rows
    )
    boxes = Collector(table.path)
    for line, cells in table.rows:
        frame, object_id = table.whole(line, cells[0], "frame"), table.whole(line, cells[1], "id")
        if frame < 1:
            mend = "If yours count from 0, add the header frame,id,x,y,w,h,score,..."
            raise table.error(line, f"frame {frame}, but MOT counts frames from 1", mend)
        x, y, width, height = (
            table.number(line, cell, name) for cell, name in zip(cells[2:6], _SIDES, strict=True)
        )
        score = table.number(line, cells[6], "score") if table.width > 6 else 1.0
        # In ten columns, the last three are a place in the world and not a class.
        kind = table.value(cells[7]) if table.width in (8, 9) else -1
        if score or not is_truth:
            box = Box(x - 1, y - 1, x - 1 + width, y - 1 + height)
            label = f"{kind:g}" if kind >= 0 else None
            entry = Entry(frame - 1, box, score, label, object_id if object_id >= 0 else None)
            boxes.add(f"line {line}", entry)
    return BoxTable(boxes.entries(), boxes.frame_count())


def write_mot(table: BoxTable, file: TextIO) -> None:
    """Column 8 is always -1, because TrackEval would read anything else as a class."""
    for entry in table.entries:
        box = entry.box
        place = ",".join(map(decimal, (box.x1 + 1, box.y1 + 1, box.width, box.height)))
        object_id = -1 if entry.id is None else entry.id
        file.write(f"{entry.frame + 1},{object_id},{place},{decimal(entry.score, 3)},-1,-1,-1\n")
