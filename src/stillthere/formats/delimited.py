"""The one reader of tables, as people and spreadsheets save them. It holds no rows in memory."""

from __future__ import annotations

import csv
import io
import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

from stillthere.core.errors import InputError
from stillthere.formats.numerals import decimal_mark, is_ambiguous, is_numeral, value_of
from stillthere.formats.text_files import Opener

SEPARATORS = ",;\t| "
OPENING_LINES = 1000
"""Within which the table has to begin."""
_SPREADSHEET_ERROR = re.compile(r"#[A-Z/0]+[!?]|#N/?[AV]|#{3,}")
MEND = "Mend that line or remove it."

Cells = list[str]
Recognise = Callable[[Cells], int]
"""How many of a line's names are columns that the caller knows, or 0 if it is no header."""


@dataclass(frozen=True)
class Table:
    name: object
    open: Opener
    separator: str = ","
    header: Cells | None = None
    """In lower case, with `_` between words."""
    start: int = 0
    """How many lines stand above the rows."""
    width: int = 0
    is_ragged: bool = False
    """People type it, so a row may stop short."""
    numeric: Collection[int] | None = None
    """The columns that hold numbers, if not all do. Only they tell the decimal mark."""
    is_file: bool = True

    def with_numbers_in(self, columns: Collection[int]) -> Table:
        return replace(self, numeric=columns)

    def check_unique(self, names: Iterable[str]) -> None:
        for name in (name for name in names if (self.header or []).count(name) > 1):
            raise InputError(f"{self.name} has two columns called {name}.\nRemove or rename one.")

    def place(self, line: int) -> str:
        return f"line {line}" if self.is_file else f"row {line - self.start - 1}"

    def error(self, line: int, cause: str, mend: str = MEND) -> InputError:
        return InputError(f"{self.name}, {self.place(line)}: {cause}.\n{mend}")

    def rows(self) -> Iterator[tuple[int, Cells]]:
        """Each with its line number, and all equally long."""
        width = self.width
        for line, cells in self.uneven_rows():
            if len(cells) != width or not (self.header or cells[-1]):
                found = _length(cells)
                is_short = (len(cells) if self.header else found) < width and not self.is_ragged
                if found > width or is_short:
                    self._check_is_a_row(line, cells)
                    mend = MEND
                    if self.separator == "," and found > width:
                        mend += " A cell with a comma needs double quotes, or semicolons around it."
                    raise self.error(line, f"{found} columns, where {width} are expected", mend)
                cells = cells[:width] + [""] * (width - len(cells))
            yield line, cells

    def uneven_rows(self) -> Iterator[tuple[int, Cells]]:
        with self.open() as file:
            lines: Iterator[str] = islice(file, self.start, None)
            if self.separator == " ":
                lines = (text.replace("\t", " ").strip() for text in lines)
            reader = csv.reader(lines, delimiter=self.separator, skipinitialspace=True)
            before = 0
            try:
                for raw in reader:
                    line, spanned = self.start + before + 1, reader.line_num - before
                    before = reader.line_num
                    if spanned > 1 and self._has_swallowed_a_row(raw):
                        raise self.error(line, "a quote is opened and not closed")
                    cells = [cell.strip() for cell in raw]
                    if any(cells) and not (cells[0][:1] in "#`\x1a" and self._is_aside(cells)):
                        yield line, cells
            except csv.Error as error:
                raise self.error(self.start + before + 1, str(error)) from error

    def number(self, line: int, cell: str, name: str) -> float:
        value = self.value(cell)
        if not math.isfinite(value):
            if is_ambiguous(cell):
                raise self._ambiguity(line, cell)
            cells = next(own for at, own in self.uneven_rows() if at >= line) if self.header else []
            self._check_is_a_row(line, cells)
            raise self.error(line, f"{name} is {cell!r}, which is not a finite number")
        return value

    def whole(self, line: int, cell: str, name: str) -> int:
        if cell.isdecimal() and len(cell) < 16:
            return int(cell)
        if is_ambiguous(cell) and self.decimal_mark is None:
            raise self._ambiguity(line, cell)
        value = self.number(line, cell, name)
        if not value.is_integer():
            raise self.error(line, f"{name} is {cell!r}, which is not a whole number")
        return int(value)

    def value(self, cell: str) -> float:
        """NaN for what is no number, or could be either of two."""
        if cell[-4:-3] not in (".", ",") or not is_ambiguous(cell):
            return value_of(cell)
        # Where decimals are marked with commas, spreadsheets separate the columns otherwise.
        usual = "." if "." in cell and self.separator in ", " else None
        return value_of(cell, self.decimal_mark or usual)

    @cached_property
    def decimal_mark(self) -> str | None:
        """None where the numbers do not show it."""
        return decimal_mark(
            cell
            for _, cells in self.uneven_rows()
            for column, cell in enumerate(cells)
            if self.numeric is None or column in self.numeric
        )

    def _ambiguity(self, line: int, cell: str) -> InputError:
        mark = "comma" if "," in cell else "point"
        cause = f"in {cell!r} the {mark} may mark decimals or thousands"
        return self.error(line, cause, "Save the numbers with decimal points and no grouping.")

    def _check_is_a_row(self, line: int, cells: Cells) -> None:
        if not self.header or self.is_ragged or any(map(is_numeral, cells)):
            return
        if len(cells) > 1 and _names(cells)[: self.width] == self.header:
            mend = "If two tables were joined, give each a file. Otherwise remove that line."
            raise self.error(line, "the header stands here again", mend)
        if line == next(self.uneven_rows())[0]:
            cause = "the line under the header has no numbers: it seems to be a row of units"
            raise self.error(line, cause, "Remove it. Boxes are in pixels, and times in seconds.")

    def _is_aside(self, cells: Cells) -> bool:
        """A comment or a code fence, but no row that begins with #DIV/0! or a name such as #3."""
        if not cells[0].startswith("#"):
            return cells[0].startswith(("```", "\x1a"))
        if _SPREADSHEET_ERROR.fullmatch(cells[0]) and any(cells[1:]):
            return False
        is_name = self.header and self.numeric is not None and 0 not in self.numeric
        return self.is_ragged or not (is_name and len(cells) >= self.width and _is_data(cells))

    def _has_swallowed_a_row(self, cells: Cells) -> bool:
        inner = (text for cell in cells for text in cell.split("\n")[1:])
        return any(text.count(self.separator) >= max(self.width - 1, 1) for text in inner)


def read_table(
    name: object,
    open: Opener,
    recognise: Recognise,
    *,
    needs_header: bool = False,
    is_ragged: bool = False,
) -> Table:
    """Titles and comments are passed over. Without a header, it begins at a line of numbers."""
    with open() as file:
        lines = list(islice(file, OPENING_LINES))
    table = Table(name, open, is_ragged=is_ragged)
    best, separators = 0, SEPARATORS.strip(" ") if is_ragged else SEPARATORS
    for number, text in enumerate(lines, 1):
        if (own := _data_separator(text)) and (best or own != " " or _begins_with_number(text)):
            break
        for separator in separators:
            names = _names(_split(text, separator))
            if (known := recognise(names)) > best:
                header, best = names[: _length(names)], known
                table = replace(table, separator=separator, header=header, start=number)
    if table.header is None:
        return table if needs_header else _without_known_header(table, lines)
    table = replace(table, width=len(table.header))
    first = next(table.uneven_rows(), None)
    if first and len(first[1]) == 1 and first[0] <= len(lines) and not is_ragged:
        # NumPy writes a header as it was typed, whatever it puts between the numbers.
        return replace(table, separator=_data_separator(lines[first[0] - 1]) or table.separator)
    return table


def table_of(data: Any) -> Table:
    """A pandas DataFrame, to be read with the checks of a file. A named index is a column."""
    has_index = any(name is not None and name not in data.columns for name in data.index.names)
    data = data.reset_index() if has_index else data
    text = data.to_csv(index=False, header=False, lineterminator="\n")
    header = _names([str(name) for name in data.columns])
    table = Table("The DataFrame", lambda: nullcontext(io.StringIO(text)), is_file=False)
    return replace(table, header=header, width=len(header))


def _without_known_header(table: Table, lines: list[str]) -> Table:
    found = ((number, _data_separator(text)) for number, text in enumerate(lines))
    rows = ((n, own) for n, own in found if own and (own != " " or _begins_with_number(lines[n])))
    start, separator = next(rows, (0, None))
    if separator is None:
        if any(text.strip(" \t\n,;\x1a")[:1] not in "#" for text in lines):
            raise InputError(
                f"{table.name} has no rows of boxes.\nName a MOT, COCO, CVAT or CSV file."
            )
        return table
    header, width = None, _length(_split(lines[start], separator))
    for number, text in enumerate(lines[:start]):
        cells = _split(text, separator)
        if len(cells) > 1 and is_numeral(cells[0]) and is_numeral(cells[1]):
            start = number  # A row that is too short is reported, and not taken for a title.
            break
        if sum(map(bool, cells)) >= 5 and (separator != " " or len(cells) == width):
            header = None if text.startswith("#") and len(cells) != width else _names(cells)
    table = replace(table, separator=separator, start=start, width=width)
    if header:
        return replace(table, header=header[: _length(header)], width=_length(header))
    lengths = Counter(_length(cells) for _, cells in islice(table.uneven_rows(), OPENING_LINES))
    return replace(table, width=lengths.most_common(1)[0][0] if lengths else width)


def _data_separator(text: str) -> str | None:
    """The one that splits this line into numbers. Commas come last, as they may mark decimals."""
    is_comment = text.lstrip().startswith("#") and not _SPREADSHEET_ERROR.match(text)
    for separator in () if is_comment else "\t;| ,":
        # Spaces beside commas are padding, not separators.
        bare = re.sub(r"\s*,\s*", ",", text) if separator in "\t " else text
        if separator in bare and _is_data(_split(bare, separator)):
            return separator
    return None


def _begins_with_number(text: str) -> bool:
    """A title may hold a few numbers between its words, but does not begin with one."""
    return is_numeral(text.split()[0].strip('"'))


def _is_data(cells: Cells) -> bool:
    return sum(map(is_numeral, cells)) >= 4


def _split(text: str, separator: str) -> Cells:
    text = text.replace("\t", " ").strip("# \n") if separator == " " else text
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _names(cells: Cells) -> Cells:
    return [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in cells]


def _length(cells: Cells) -> int:
    """Without the empty ones at the end."""
    return next((end for end in range(len(cells), 0, -1) if cells[end - 1]), 0)
