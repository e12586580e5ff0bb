"""Tables of what happened, as CSV or for pandas."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, TextIO

from stillthere.core.errors import InputError, MissingExtraError
from stillthere.formats.rows import COLUMNS, EDGES, as_text, join_holders, row_to_record
from stillthere.results.events import find_spells

if TYPE_CHECKING:
    import pandas

    from stillthere.results.result import Result

EVENT_COLUMNS = (
    "target",
    "event",
    "holder",
    "first_frame",
    "last_frame",
    "start_s",
    "end_s",
    "duration_s",
)
TIME_SPENT_COLUMNS = ("target", "state", "holder", "seconds")

Record = tuple[Any, ...]


def write_events(result: Result, file: TextIO) -> None:
    write_table(file, EVENT_COLUMNS, _events(result))


def write_time_spent(result: Result, file: TextIO) -> None:
    write_table(file, TIME_SPENT_COLUMNS, _time_spent(result))


def write_table(file: TextIO, columns: Sequence[str], records: Iterable[Record]) -> None:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(columns)
    for record in records:
        writer.writerow(as_text(cell) if isinstance(cell, str) else cell for cell in record)


def to_pandas(result: Result, table: str = "rows") -> pandas.DataFrame:
    try:
        import pandas
    except ImportError as error:
        raise MissingExtraError("pandas", "A pandas table") from error
    if table == "events":
        return pandas.DataFrame(list(_events(result)), columns=EVENT_COLUMNS)
    if table == "time-spent":
        return pandas.DataFrame(list(_time_spent(result)), columns=TIME_SPENT_COLUMNS)
    if table == "measures":
        return pandas.DataFrame(result.measures())
    if table != "rows":
        raise InputError(
            f"There is no table {table!r}.\nChoose from rows, events, time-spent, measures."
        )
    rows = pandas.DataFrame(map(row_to_record, result.rows()), columns=COLUMNS)
    return rows.astype(dict.fromkeys(EDGES, float))


def _events(result: Result) -> Iterator[Record]:
    for event in result.events():
        times = event.start_s, event.end_s, event.end_s - event.start_s
        what = event.target, event.kind, join_holders(event.holders)
        yield *what, event.first_frame, event.last_frame, *(round(time, 6) for time in times)


def _time_spent(result: Result) -> Iterator[Record]:
    for target, spells in find_spells(result.frames, result.fps).items():
        seconds: dict[tuple[str, str], float] = defaultdict(float)
        for spell in spells:
            seconds[spell.first.state.value, join_holders(spell.first.holders)] += spell.duration_s
        yield from ((target, *key, round(total, 6)) for key, total in seconds.items())
