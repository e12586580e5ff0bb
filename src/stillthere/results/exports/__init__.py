"""The formats that a result can be written in. A new one is a file here and a line in a table."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath, is_file_name

_ROWS = ("visible_only", "min_confidence")
_BOXES = (*_ROWS, "clip")
_OUTLINES = (*_BOXES, "segmentation", "whole")
_TRAINING = (*_OUTLINES, "every", "val", "video")


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    writer: str
    """`module:function` in this package. It takes the result and an open text file.

    With `options`, it takes their values too. A folder's takes the result, an empty folder, the
    values and a `Progress`.
    """
    suffixes: tuple[str, ...] = ()
    """Those that imply it. Without any, it is a CSV table that has to be asked for by name."""
    is_rows: bool = False
    """It holds the rows themselves, so it can be written as they come, and read back."""
    options: tuple[str, ...] = ()
    """The fields of `options.Options` that it heeds."""
    is_folder: bool = False

    @property
    def words(self) -> str:
        return f"a {self.name} {'folder' if self.is_folder else 'file'}"

    def load(self) -> Callable[..., None]:
        module, _, function = self.writer.partition(":")
        return getattr(import_module(f"{__name__}.{module}"), function)

    def file_name(self, stem: str) -> str:
        return stem + (self.suffixes[0] if self.suffixes else f"-{self.name}.csv")


FORMATS = {
    format.name: format
    for format in (
        Format("csv", "rows:write_csv", (".csv",), is_rows=True),
        Format("jsonl", "rows:write_jsonl", (".jsonl", ".ndjson"), is_rows=True),
        Format("mot", "boxes:write_mot", (".txt",), options=_BOXES),
        Format("cvat", "boxes:write_cvat", (".xml",), options=_OUTLINES),
        Format("coco", "boxes:write_coco", (".json",), options=_OUTLINES),
        Format("events", "tables:write_events"),
        Format("time-spent", "tables:write_time_spent"),
        Format("movement", "movement:write_movement"),
        Format("boris", "boris:write_boris", (".boris",)),
    )
}
FOLDER_FORMATS = {
    format.name: format
    for format in (
        Format("masks", "masks:write_masks", options=(*_ROWS, "whole"), is_folder=True),
        Format("yolo", "yolo:write_yolo", options=_TRAINING, is_folder=True),
        Format("coco", "coco:write_coco", options=_TRAINING, is_folder=True),
    )
}


def choose_export(path: AnyPath, name: str | None = None) -> Format:
    """As `choose_format`, with folders too. Of a format that has both, a suffix means the file."""
    text, place, key = os.fspath(path), Path(path), str(name).lower()
    is_folder = text.endswith(("/", os.sep)) or place.is_dir()
    may_be_folder = is_file_name(path) and not place.suffix and not place.exists()
    if key in FOLDER_FORMATS and (is_folder or may_be_folder or key not in FORMATS):
        if not is_file_name(path):
            raise InputError(f"{key} is written as a folder.\nName one with -o.")
        return FOLDER_FORMATS[key]
    return choose_format(path, name)


def choose_format(path: AnyPath | None, name: str | None = None) -> Format:
    """The file format of this name, or else the one that the path's suffix implies."""
    text, key, known = os.fspath(path or ""), str(name).lower(), FORMATS | FOLDER_FORMATS
    if name is not None and key not in known:
        raise InputError(f"There is no format {name!r}.\nChoose from {', '.join(known)}.")
    if name is not None and key not in FORMATS:
        raise InputError(
            f"{key} is written as a folder, from saved rows.\n"
            f"Write .csv, and then: stillthere export RESULT --format {key} -o FOLDER"
        )
    if text.endswith(("/", os.sep)):
        raise InputError(
            f"{text} names a folder.\nName a file to write, or say what the folder is to hold: "
            f"stillthere export RESULT --format {'|'.join(FOLDER_FORMATS)}"
        )
    if name is not None:
        return FORMATS[name.lower()]
    suffix = Path(text).suffix.lower() or ".csv"
    for format in FORMATS.values():
        if suffix in format.suffixes:
            return format
    suffixes = ", ".join(format.suffixes[0] for format in FORMATS.values() if format.suffixes)
    raise InputError(
        f"{text} cannot be written: there is no format for {suffix}.\n"
        f"End the name in one of {suffixes}, or choose with --format."
    )
