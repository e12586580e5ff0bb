"""`stillthere review`."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from stillthere.cli.result_options import Footage, Force, Json, Rows
from stillthere.core.errors import InputError

if TYPE_CHECKING:
    from stillthere.results.review import Doubt

LISTED = 20

# fmt: off
Sheet = Annotated[Path | None, Option("--sheet", "--output", "-o", metavar="FILE", help=(
    "The contact sheet of the worst twelve: .png, .pdf or .jpg.  [default: RESULT-review.png]"))]
NoSheet = Annotated[bool, Option("--no-sheet", help="Only list them.")]
Top = Annotated[int | None, Option("--top", min=1, metavar="N", help=(
    f"Only the worst N.  [default: {LISTED} in the table, all in JSON]"))]
# fmt: on


def review(
    result: Rows,
    sheet: Sheet = None,
    no_sheet: NoSheet = False,
    top: Top = None,
    video: Footage = None,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """List the stretches that are worth a look, worst first.

    \b
    stillthere review ball.csv
    stillthere review ball.csv --video moved/cups.mp4 --sheet doubts.pdf
    """
    from stillthere.results.footage import find_video
    from stillthere.results.result import read_result

    if sheet and no_sheet:
        raise InputError("--sheet and --no-sheet contradict each other.\nGive one of them.")
    rows = read_result(result)
    footage = None if no_sheet else find_video(rows, video, beside=result)
    missing = "There is no contact sheet, since the video was not found.\nName it with --video."
    if sheet and footage is None:
        raise InputError(missing)
    doubts = rows.review()
    if footage and (doubts or sheet):
        from stillthere.drawing.contact_sheet import contact_sheet
        from stillthere.drawing.figures import save_figure

        sheet = sheet or result.parent / f"{result.stem}-review.png"
        figure = contact_sheet(rows, doubts[:top], footage)
        save_figure(figure, sheet, rows, [result, *footage.files], force)
    print(_as_json(doubts[:top]) if as_json else _as_table(doubts, top or LISTED))
    if sheet:
        print("Wrote", sheet, file=sys.stderr)
    elif doubts and not no_sheet:
        print(missing, file=sys.stderr)


def _as_json(doubts: Sequence[Doubt]) -> str:
    return json.dumps(
        [
            {**asdict(doubt), "answers": [each._asdict() for each in doubt.answers]}
            for doubt in doubts
        ]
    )


def _as_table(doubts: Sequence[Doubt], most: int) -> str:
    if not doubts:
        return "Nothing is in doubt."
    cells = [("target", "frames", "worst", "severity", "reason")] + [
        (
            d.target,
            f"{d.first_frame}-{d.last_frame}",
            str(d.worst_frame),
            f"{d.severity:.2f}",
            d.reason,
        )
        for d in doubts[:most]
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    lines = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in cells]
    if len(doubts) > most:
        lines.append(f"and {len(doubts) - most} more: see --top")
    return "\n".join(lines)
