"""The formats that a result can be written in. A new one is a file here and a line in `FORMATS`."""

from __future__ import annotations

import os
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath


@dataclass(frozen=True, slots=True)
class Format:
    name: str
    writer: str
    """`module:function` in this package. It takes the result and an open text file."""
    suffixes: tuple[str, ...] = ()
    """Those that imply it. Without any, it is a CSV table that has to be asked for by name."""
    is_rows: bool = False
    """It holds the rows themselves, so it can be written as they come, and read back."""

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
        Format("mot", "boxes:write_mot", (".txt",)),
        Format("cvat", "boxes:write_cvat", (".xml",)),
        Format("coco", "boxes:write_coco", (".json",)),
        Format("events", "tables:write_events"),
        Format("time-spent", "tables:write_time_spent"),
        Format("movement", "movement:write_movement"),
        Format("boris", "boris:write_boris", (".boris",)),
    )
}


def choose_format(path: AnyPath | None, name: str | None = None) -> Format:
    """The format of this name, or else the one that the path's suffix implies."""
    if name is not None and str(name).lower() not in FORMATS:
        raise InputError(f"There is no format {name!r}.\nChoose from {', '.join(FORMATS)}.")
    text = os.fspath(path or "")
    if text.endswith(("/", os.sep)):
        raise InputError(f"{text} names a folder.\nName a file to write.")
    if name is not None:
        return FORMATS[name.lower()]
    suffix = Path(text).suffix.lower() or ".csv"
    for format in FORMATS.values():
        if suffix in format.suffixes:
            return format
    known = ", ".join(format.suffixes[0] for format in FORMATS.values() if format.suffixes)
    raise InputError(
        f"{text} cannot be written: there is no format for {suffix}.\n"
        f"End the name in one of {known}, or choose with --format."
    )
