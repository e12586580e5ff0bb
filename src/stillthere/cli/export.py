"""`stillthere export`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

FormatName = Literal["csv", "jsonl", "mot", "cvat", "coco", "events", "time-spent"]

# fmt: off
Rows = Annotated[Path, Argument(metavar="RESULT", show_default=False, help=(
    "The .csv or .jsonl that `stillthere track` wrote."))]
Output = Annotated[str, Option("--output", "-o", metavar="FILE", help=(
    "The file to write, or - for standard output."))]
Format = Annotated[FormatName | None, Option("--format", help=(
    "csv and jsonl are rows; mot, cvat and coco are for other tools; events lists when a target "
    "was covered, carried or revealed; time-spent sums seconds by state and holder.  "
    "[default: by the suffix: .txt mot, .xml cvat, .json coco, .jsonl, else csv]"))]
# fmt: on


def export(result: Rows, output: Output = "-", format: Format = None) -> None:
    """Write a result as MOT, CVAT or COCO, or as a table of events.

    \b
    stillthere export ball.csv --format cvat -o ball.xml
    stillthere export mice.csv --format time-spent
    """
    from stillthere.core.outputs import check_outputs
    from stillthere.formats.rows import meta_path
    from stillthere.tracking.result import STANDARD_OUTPUT, read_result

    rows = read_result(result)
    if output != STANDARD_OUTPUT:
        check_outputs([output], [result, meta_path(result)])
    rows.export(output, format)
    if output != STANDARD_OUTPUT:
        print("Wrote", output, file=sys.stderr)
