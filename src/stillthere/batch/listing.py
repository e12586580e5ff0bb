"""Which videos a batch has, and what to track in each: from a folder, or from a table."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from stillthere.core.addresses import is_address, shown
from stillthere.core.errors import InputError
from stillthere.core.ordering import natural_key
from stillthere.formats.delimited import Table, read_table
from stillthere.formats.text_files import check_length, opener
from stillthere.tracking.marks import Mark, make_mark
from stillthere.video.base import IMAGE_SUFFIXES

VIDEO_SUFFIXES = {
    *(".3gp", ".asf", ".avi", ".flv", ".gif", ".h264", ".h265", ".m2ts", ".m4v", ".mjpeg"),
    *(".mjpg", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".mts", ".mxf", ".ogv", ".ts"),
    *(".webm", ".wmv", ".y4m"),
}
SUMMARY, MEASURES = "summary", "measures"

_CORNERS, _POINT = ("x1", "y1", "x2", "y2"), ("x", "y")
_ROLES = ("target", "holder", "shelter", "zone")
_WHOLE = ("frame", "end")
_NUMBERS = (*_CORNERS, *_POINT, *_WHOLE, "fps")
_COLUMNS = ("video", "name", "target", "role", "box", "detections", *_NUMBERS)
_TABLE_FORM = "Name the columns on a first line such as: video,name,x1,y1,x2,y2"

Cells = dict[str, Any]
"""A line's cells that are not empty, by column."""


@dataclass(frozen=True, slots=True)
class Entry:
    """One video of a batch."""

    video: Path
    """Absolute, since a cluster's workers run in other folders. It may be a project file."""
    marks: tuple[Mark, ...] = ()
    frame: int = 0
    """At which a detector begins."""
    end: int | None = None
    fps: float | None = None
    detections: Path | None = None
    fault: str | None = None
    """What is wrong with its lines of the table."""
    name: str = ""
    """Its result's path in the output folder, less the suffix."""


def list_videos(source: Path, *, has_targets: bool, has_fps: bool) -> list[Entry]:
    """`has_targets` if flags or a project say what to track. Folders of images need a rate."""
    if is_address(source):
        raise InputError(f"{shown(source)} is an address.\nName a folder of videos, or a table.")
    if not source.exists():
        raise InputError(f"{source} does not exist.\nName a folder of videos, or a table of them.")
    if source.is_dir():
        if not has_targets:
            raise InputError(
                f"Nothing says what to track in {source}.\n"
                "Give --project, --box or --detector, or a table of videos and boxes."
            )
        root = _absolute(source)
        found = sorted(_videos_under(root, has_fps), key=lambda path: natural_key(str(path)))
        entries = [Entry(path) for path in found]
    elif source.suffix.lower() in VIDEO_SUFFIXES:
        raise InputError(f"{source} is one video.\nUse `stillthere track`, or name its folder.")
    else:
        root = _absolute(source).parent
        entries = _read_table(source, root, has_targets)
    if not entries:
        raise InputError(
            f"{source} has no videos.\nName a folder of videos (or of folders of images, "
            "with --fps), or a table with a line for each target."
        )
    return _with_names(entries, root)


def _absolute(path: Path) -> Path:
    """Links are not followed, so that results are named as the user named the videos."""
    return Path(os.path.normpath(path.absolute()))


def _videos_under(root: Path, has_fps: bool) -> Iterator[Path]:
    for folder, inner, names in os.walk(root):
        inner[:] = [name for name in inner if not name.startswith(".")]
        files = [Path(folder, name) for name in names if not name.startswith(".")]
        videos = [file for file in files if file.suffix.lower() in VIDEO_SUFFIXES]
        yield from videos
        if has_fps and not videos and any(f.suffix.lower() in IMAGE_SUFFIXES for f in files):
            yield Path(folder)


def _with_names(entries: list[Entry], root: Path) -> list[Entry]:
    """Results mirror the videos' folders. A video keeps its suffix where names would clash."""
    if not all(root in entry.video.parents for entry in entries):
        root = Path(os.path.commonpath([entry.video.parent for entry in entries]))
    paths = [entry.video.relative_to(root).as_posix() for entry in entries]
    stems = [path.removesuffix(Path(path).suffix) for path in paths]
    uses = Counter(stem.casefold() for stem in (SUMMARY, MEASURES, *stems))
    return [
        replace(entry, name=stem if uses[stem.casefold()] == 1 else path)
        for entry, path, stem in zip(entries, paths, stems, strict=True)
    ]


def _read_table(path: Path, root: Path, has_targets: bool) -> list[Entry]:
    check_length(path)
    table = read_table(path, opener(path), _recognise, needs_header=True, is_ragged=True)
    if (header := table.header) is None:
        raise InputError(f"{path} has no column called video.\n{_TABLE_FORM}")
    table.check_unique(_COLUMNS)
    table = table.with_numbers_in([header.index(name) for name in _NUMBERS if name in header])
    rows = [
        (line, {name: cell for name, cell in zip(header, cells, strict=True) if cell})
        for line, cells in table.rows()
    ]
    has_places = any({*form} <= {*header} for form in (["box"], ["detections"], _CORNERS, _POINT))
    has_projects = all(cells.get("video", "").lower().endswith(".json") for _, cells in rows)
    if not (has_targets or has_places or has_projects):
        raise InputError(f"{path} has no boxes, and there is no --detector.\n{_TABLE_FORM}")
    by_video: dict[Path, list[tuple[int, Cells]]] = {}
    for line, cells in rows:
        if not cells.get("video") or "\0" in cells["video"]:
            raise table.error(line, "no video is named", "Mend or remove that line.")
        if is_address(cells["video"]) or is_address(cells.get("detections")):
            raise table.error(line, "it has an address", "A batch takes only files.")
        by_video.setdefault(_absolute(root / cells["video"]), []).append((line, cells))
    entries = []
    for video, own in by_video.items():
        try:
            entries.append(_entry_from(table, video, own, root))
        except InputError as error:
            entries.append(Entry(video, fault=str(error)))
    return entries


def _recognise(names: list[str]) -> int:
    return len({*names} & {*_COLUMNS}) if "video" in names else 0


def _entry_from(table: Table, video: Path, rows: list[tuple[int, Cells]], root: Path) -> Entry:
    for line, cells in rows:
        for column in (column for column in _NUMBERS if column in cells):
            read = table.whole if column in _WHOLE else table.number
            cells[column] = read(line, cells[column], column)
    try:
        return _entry(video, [cells for _, cells in rows], root)
    except InputError as error:
        lines = ", ".join(str(line) for line, _ in rows)
        raise InputError(f"{table.name}, line {lines}: {error}") from error


def _entry(video: Path, rows: list[Cells], root: Path) -> Entry:
    marks = [mark for cells in rows if (mark := _mark(cells))]
    # As with flags, numbers go to boxes, then points, then holders.
    marks.sort(key=lambda mark: (_ROLES.index(mark.role), mark.point is not None))
    boxes = {_absolute(root / cells["detections"]) for cells in rows if "detections" in cells}
    if len(boxes) > 1:
        raise InputError("the video's lines differ in detections.\nGive it one file of them.")
    start = None if any(not mark.is_fixed for mark in marks) else _shared(rows, "frame")
    end, fps = _shared(rows, "end"), _shared(rows, "fps")
    entry = Entry(video, tuple(marks), start or 0, end, fps, next(iter(boxes), None))
    # A frame that stands on only one of a video's lines holds for them all.
    frames = {mark.frame for mark in marks if mark.frame >= 0} or {0}
    if len(frames) > 1 and any(mark.frame < 0 and not mark.is_fixed for mark in marks):
        raise InputError("the video's lines differ in frame, and one has none.\nGive it a frame.")
    filled = (mark if mark.frame >= 0 else replace(mark, frame=min(frames)) for mark in marks)
    return replace(entry, marks=tuple(filled))


def _mark(cells: Cells) -> Mark | None:
    """Its frame is -1 where the line gives none."""
    name = cells.get("name") or cells.get("target")
    role: Any = cells.get("role", "target").lower()
    if role not in _ROLES:
        raise InputError(f"the role is {role!r}.\nUse {', '.join(_ROLES)}.")
    is_point = role == "target" and "box" not in cells and "x" in cells and "x1" not in cells
    if is_point and cells.keys() & {"w", "h", "width", "height"}:
        raise InputError(f"a box is given by its size, not two corners.\n{_TABLE_FORM}")
    if not cells.keys() & {"box", *_CORNERS, *_POINT}:
        return None
    place = cells.get("box") or [_number(cells, key) for key in (_POINT if is_point else _CORNERS)]
    frame = cells.get("frame")
    mark = make_mark(role, name, place, frame or 0, is_point)
    return replace(mark, frame=-1) if frame is None else mark


def _shared(rows: list[Cells], column: str) -> Any:
    values = {cells[column] for cells in rows if column in cells}
    if len(values) > 1:
        raise InputError(f"the video's lines differ in {column}.\nGive it one {column}.")
    return values.pop() if values else None


def _number(cells: Cells, column: str) -> float:
    if column not in cells:
        raise InputError(f"{column} is empty.\nGive a number.")
    return cells[column]
