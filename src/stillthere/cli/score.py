"""`stillthere score`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Annotated

from typer import Option

from stillthere.cli.result_options import Json, Rows

# fmt: off
Labels = Annotated[Path, Option("--labels", metavar="FILE", show_default=False, help=(
    "The true boxes: MOT, COCO, CVAT, a YOLO folder, a CSV table, another result, or a line of "
    "x,y,w,h for each frame."))]
Format = Annotated[str | None, Option("--format", metavar="NAME", help=(
    "The labels' format: mot, csv, coco, yolo, cvat or otb.  [default: by their content]"))]
# fmt: on


def score(result: Rows, labels: Labels, format: Format = None, as_json: Json = False) -> None:
    """Score a result against labels: IoU by state, HOTA and IDF1.

    \b
    stillthere score ball.csv --labels ball.xml
    stillthere score people.csv --labels MOT17-09/gt/gt.txt --json
    """
    from stillthere.results.result import read_result

    found = read_result(result).score(labels, format)
    print(json.dumps(found.to_json()) if as_json else found)
