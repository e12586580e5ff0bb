"""`stillthere plot`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Option

from stillthere.cli.result_options import (
    Footage,
    Force,
    Rows,
    Scale,
    Shelters,
    Zones,
    named_regions,
)

# fmt: off
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help=(
    "A .png, .svg, .pdf or .jpg.  [default: RESULT-plot.png, or RESULT-KIND.png]"))]
Kind = Annotated[str, Option("--kind", metavar="KIND", help=(
    "path, heatmap, timeline, or all on one page."))]
Targets = Annotated[list[str] | None, Option("--target", metavar="NAME", help=(
    "Plot only this one. Repeat it for more."))]
# fmt: on


def plot(
    result: Rows,
    output: Output = None,
    kind: Kind = "all",
    target: Targets = None,
    zone: Zones = None,
    shelter: Shelters = None,
    scale: Scale = None,
    video: Footage = None,
    force: Force = False,
) -> None:
    """Plot the path, a heat map and a timeline of states.

    \b
    stillthere plot mice.csv
    stillthere plot mice.csv --kind heatmap --target a -o a.pdf
    """
    from stillthere.formats.claims import Origin, claim
    from stillthere.results.footage import find_video
    from stillthere.results.result import read_result

    zones, shelters = named_regions(zone, "--zone"), named_regions(shelter, "--shelter")
    rows = read_result(result)
    footage = find_video(rows, video, beside=result)
    output = output or result.parent / f"{result.stem}-{'plot' if kind == 'all' else kind}.png"
    inputs = [result, *(footage.files if footage else ())]
    with claim([output], Origin.of(rows.meta), inputs=inputs, force=force):
        rows.plot(
            output,
            kind=kind,
            targets=target,
            video=footage,
            zones=zones,
            shelters=shelters,
            scale=scale,
        )
    if footage is None and kind != "timeline":
        print(
            "The video was not found, so there is no picture behind. Name it with --video.",
            file=sys.stderr,
        )
    print("Wrote", output, file=sys.stderr)
