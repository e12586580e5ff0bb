"""MOTChallenge: `frame,id,left,top,width,height,score,...`, with frames and pixels from 1."""

from __future__ import annotations

import configparser
import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.formats.box_records import Collector
from stillthere.formats.box_table import BoxTable, Entry, decimal, id_text
from stillthere.formats.delimited import Table
from stillthere.formats.frame_numbers import Numbering
from stillthere.formats.text_files import find_file, read_text

FORM = "MOT rows are frame,id,left,top,width,height,score and up to three more."
_SIDES = ("left", "top", "width", "height")


@dataclass(frozen=True, slots=True)
class SequenceInfo:
    path: Path
    fps: float | None
    size: Size | None
    frame_count: int


def find_sequence_info(path: Path) -> SequenceInfo | None:
    """That of the sequence whose own file this is: it lies beside it, or in its det or gt."""
    folder = path.absolute().parent
    found = find_file(folder.parent if is_in_part(path) else folder, "seqinfo.ini")
    found = found or find_file(folder, "seqinfo.ini")
    return _read_sequence_info(found) if found else None


def is_in_part(path: Path) -> bool:
    return path.absolute().parent.name.lower() in ("det", "gt")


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


def is_ground_truth(table: Table) -> bool:
    """Its rows end in whether to consider them, a class, and a visibility."""
    return table.width == 9 and all(
        table.value(cells[6]) in (0, 1) and id_text(cells[1]) and table.value(cells[7]) > 0
        for _, cells in table.rows()
    )


def read_mot(table: Table, numbering: Numbering) -> BoxTable:
    """Detections, a tracker's output, or ground truth less the rows that it says to ignore."""
    for line, _ in islice(table.rows(), 0 if 6 <= table.width <= 10 else 1):
        mend = f"{FORM} Other columns need a header, and decimal commas need semicolons."
        raise table.error(line, f"{table.width} columns", mend)
    is_truth, first = is_ground_truth(table), numbering.first_or(1)
    boxes = Collector(table.name, table.place)
    for line, cells in table.rows():
        frame = table.whole(line, cells[0], "frame")
        if frame < 1 and numbering.first is None:
            mend = "If yours count from 0, give --first-frame 0."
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
            boxes.add(line, Entry(frame - first, box, score, label), id_text(cells[1]))
    entries = boxes.entries()
    return BoxTable(entries, boxes.frame_count(), names=boxes.names)


def write_mot(table: BoxTable, file: TextIO) -> None:
    write_entries(table.entries, file)


def write_entries(entries: Iterable[Entry], file: TextIO) -> None:
    """Column 8 is always -1, because TrackEval would read anything else as a class."""
    for entry in entries:
        box = entry.box
        place = ",".join(map(decimal, (box.x1 + 1, box.y1 + 1, box.width, box.height)))
        object_id = -1 if entry.id is None else entry.id
        file.write(f"{entry.frame + 1},{object_id},{place},{decimal(entry.score, 3)},-1,-1,-1\n")
