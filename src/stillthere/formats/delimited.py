"""Tables of numbers as people and spreadsheets save them."""

from __future__ import annotations

import codecs
import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from stillthere.core.errors import InputError

MAX_FILE_BYTES = 2**30
_NUMBER = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_GROUPED = {
    ",": re.compile(r"-?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
    ".": re.compile(r"-?[1-9]\d{0,2}(,\d{3})+(\.\d*)?"),
}
"""By decimal mark, a number whose thousands are set off with the other mark."""
_EITHER = re.compile(r"-?[1-9]\d{0,2}[.,]\d{3}")


def read_bytes(path: Path) -> bytes:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(
                f"{path} is past the limit of {MAX_FILE_BYTES >> 20} MB.\n"
                "Split it into shorter clips."
            )
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nCheck the path.") from error


def find_file(folder: Path, name: str) -> Path | None:
    """Also as it may be spelled where file names ignore case."""
    stem, _, suffix = name.rpartition(".")
    spellings = (name, name.capitalize(), f"{stem}.{suffix.upper()}", name.upper())
    return next((folder / each for each in spellings if (folder / each).is_file()), None)


def read_text(path: Path) -> str:
    content = read_bytes(path)
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_wide else "utf-8-sig").rstrip("\x1a")
    except UnicodeError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise InputError(f"{path}, line {line}: not text in UTF-8.\nSave it as UTF-8.") from error


@dataclass(frozen=True, slots=True)
class Table:
    path: Path
    header: list[str] | None
    """In lower case, with `_` between words."""
    rows: list[tuple[int, list[str]]]
    """Each with its line number. All are equally long."""
    decimal_mark: str

    @property
    def width(self) -> int:
        return len(self.rows[0][1]) if self.rows else len(self.header or ())

    def error(
        self, line: int, cause: str, mend: str = "Mend that line or remove it."
    ) -> InputError:
        return InputError(f"{self.path}, line {line}: {cause}.\n{mend}")

    def number(self, line: int, cell: str, name: str) -> float:
        value = self.value(cell)
        if not math.isfinite(value):
            raise self.error(line, f"{name} is {cell!r}, which is not a finite number")
        return value

    def whole(self, line: int, cell: str, name: str) -> int:
        value = self.number(line, cell, name)
        if not value.is_integer():
            raise self.error(line, f"{name} is {cell!r}, which is not a whole number")
        return int(value)

    def value(self, cell: str) -> float:
        """NaN for what is no number."""
        mark = self.decimal_mark
        if mark == "," or "," in cell:
            other = "." if mark == "," else ","
            if other in cell and not _GROUPED[mark].fullmatch(cell):
                return math.nan
            cell = cell.replace(other, "").replace(",", ".")
        try:
            return math.nan if "_" in cell else float(cell.replace("−", "-"))
        except ValueError:
            return math.nan


def read_table(path: Path) -> Table:
    """Blank lines, comments and titles are passed over. A line of names is the header."""
    lines = io.StringIO(read_text(path), newline=None).readlines()
    separator = _separator(lines)
    header: list[str] | None = None
    rows: list[tuple[int, list[str]]] = []
    for line, cells in _split(path, lines, separator):
        if not rows and not _is_data(cells):
            if sum(map(bool, cells)) >= 5:
                header = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]
            elif _NUMBER.fullmatch(cells[0]) and len(cells) > 1:
                rows.append((line, cells))  # Too short, which is reported below or by the caller.
        elif not cells[0].startswith("#") or (header and _is_data(cells)):
            rows.append((line, cells))
    if not rows and header is None and any(text.strip()[:1] not in "#" for text in lines):
        raise InputError(f"{path} has no rows of boxes.\nName a MOT, COCO, CVAT or CSV file.")
    table = Table(path, header, rows, _decimal_mark(path, rows))
    _even_out(table, separator)
    return table


def _is_data(cells: list[str]) -> bool:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) >= 4


def _separator(lines: list[str]) -> str:
    """The one that splits the first line of data into numbers, or a lone header into names."""
    for line in lines[:1000]:
        for separator in "\t;| ,":
            # Spaces beside commas are padding, not separators.
            text = re.sub(r"\s*,\s*", ",", line) if separator in "\t " else line
            cells = text.split(None if separator == " " else separator)
            if not line.startswith("#") and _is_data([cell.strip().strip('"') for cell in cells]):
                return separator
    return max(",;\t|", key="".join(lines[:10]).count)


def _split(path: Path, lines: list[str], separator: str) -> Iterator[tuple[int, list[str]]]:
    texts = (line.replace("\t", " ").strip() for line in lines) if separator == " " else lines
    reader = csv.reader(texts, delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield reader.line_num, cells
    except csv.Error as error:
        raise InputError(f"{path}, line {reader.line_num}: {error}.\nMend that line.") from error


def _decimal_mark(path: Path, rows: list[tuple[int, list[str]]]) -> str:
    with_comma = [
        (line, cell)
        for line, cells in rows
        for cell in cells
        if "," in cell and _NUMBER.fullmatch(cell)
    ]
    if not with_comma:
        return "."
    if any(not _GROUPED["."].fullmatch(cell) for _, cell in with_comma):
        return ","
    numbers = (cell for _, cells in rows for cell in cells if _NUMBER.fullmatch(cell))
    if any(not _EITHER.fullmatch(cell) and "." in cell for cell in numbers):
        return "."
    line, cell = with_comma[0]
    raise InputError(
        f"{path}, line {line}: in {cell!r} the comma may mark decimals or thousands.\n"
        "Save the numbers with decimal points and no grouping."
    )


def _even_out(table: Table, separator: str) -> None:
    """Drop empty columns at the end, and refuse rows of different lengths."""

    def length(cells: list[str]) -> int:
        return next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)

    if not table.rows:
        return
    lengths = [length(cells) for _, cells in table.rows]
    width = length(table.header) if table.header else max(set(lengths), key=lengths.count)
    for (line, cells), found in zip(table.rows, lengths, strict=True):
        if found > width or (len(cells) if table.header else found) < width:
            mend = "Mend that line or remove it."
            if separator == "," and found > width:
                mend += " With decimal commas, separate the columns with semicolons."
            raise table.error(line, f"{found} columns, where {width} are expected", mend)
        del cells[width:]
