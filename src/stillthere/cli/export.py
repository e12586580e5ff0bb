"""`stillthere export`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stillthere.core.outputs import is_file_name
from stillthere.results.exports import FORMATS, choose_format

_SUFFIXES = ", ".join(f"{f.suffixes[0]} {f.name}" for f in FORMATS.values() if f.suffixes)

# fmt: off
Rows = Annotated[Path, Argument(metavar="RESULT", show_default=False, help=(
    "The .csv or .jsonl that `stillthere track` wrote."))]
Output = Annotated[str, Option("--output", "-o", metavar="FILE", help=(
    "The file to write, or - for standard output."))]
Format = Annotated[str | None, Option("--format", metavar="NAME", help=(
    f"One of {', '.join(FORMATS)}.  [default: by the suffix: {_SUFFIXES}]"))]
Force = Annotated[bool, Option("--force", help=(
    "Replace a file that was not made from this input."))]
# fmt: on


def export(result: Rows, output: Output = "-", format: Format = None, force: Force = False) -> None:
    """Write a result as MOT, CVAT or COCO, or as a table of events.

    \b
    stillthere export ball.csv --format cvat -o ball.xml
    stillthere export mice.csv --format time-spent
    """
    from stillthere.formats.claims import Origin, claim
    from stillthere.formats.meta import meta_path
    from stillthere.results.result import read_result

    chosen = choose_format(output, format)
    rows = read_result(result)
    with claim([output], Origin.of(rows.meta), inputs=[result, meta_path(result)], force=force):
        rows.export(output, chosen.name)
    if is_file_name(output):
        print("Wrote", output, file=sys.stderr)
