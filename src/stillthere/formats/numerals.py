"""Numbers as they are written in different countries."""

from __future__ import annotations

import math
import re
from collections.abc import Iterable

ENOUGH_CELLS = 10_000
"""Once the mark has shown, this many cells are searched for the other one."""

_NUMERAL = re.compile(r"[-+−]?[.,]?\d[\d.,]*([eE][-+]?\d+)?|[-+]?(nan|inf)", re.IGNORECASE)
_AMBIGUOUS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED = re.compile(r"[-+]?[1-9]\d{0,2}([.,'’ \xa0\u202f])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")


def is_numeral(cell: str) -> bool:
    return bool(_NUMERAL.fullmatch(cell))


def is_ambiguous(cell: str) -> bool:
    """1,234 and 1.234 are each a thousand in one country, and about one in another."""
    return bool(_AMBIGUOUS.fullmatch(cell))


def value_of(cell: str, mark: str | None = None) -> float:
    """NaN for what is no number, and for an ambiguous one where the decimal `mark` is unknown."""
    if cell[-4:-3] in (".", ",") and is_ambiguous(cell):
        if mark is None:
            return math.nan
        cell = cell.replace("," if mark == "." else ".", "")
    try:
        return math.nan if "_" in cell else float(cell)
    except ValueError:
        pass
    if cell.endswith("%"):
        return value_of(cell[:-1].rstrip("%").strip(), mark) / 100
    cell = cell.replace("−", "-")
    if not is_ambiguous(cell) and (grouped := _GROUPED.fullmatch(cell)):
        cell = cell.replace(grouped[1], "")
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return math.nan


def decimal_mark(cells: Iterable[str]) -> str | None:
    """The one that these cells show, if they show exactly one."""
    shown, possible, has_whole = set[str](), set[str](), False
    for count, cell in enumerate(cells):
        if shown and count > ENOUGH_CELLS:
            break
        marks = re.findall("[.,]", cell) if is_numeral(cell) else None
        if is_ambiguous(cell):
            possible.add(cell[-4])
        elif marks and math.isfinite(value_of(cell)):
            # A mark that stands twice sets off thousands.
            is_grouping = marks.count(marks[-1]) > 1
            shown.add(".,".replace(marks[-1], "") if is_grouping else marks[-1])
        has_whole |= marks == []
    # If every number has three places, they are not all thousands.
    found = shown or (set() if has_whole else possible)
    return found.pop() if len(found) == 1 else None
