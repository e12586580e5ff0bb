"""`stillthere measure`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stillthere.cli.result_options import Force, Scale, Shelters, Zones, named_regions
from stillthere.core.outputs import is_file_name

# fmt: off
Results = Annotated[list[Path], Argument(metavar="RESULT...", show_default=False, help=(
    "Files that `stillthere track` wrote. They are pooled in one table."))]
Bin = Annotated[float | None, Option("--bin", metavar="SECONDS", help=(
    "Measure each span of this length apart."))]
Output = Annotated[str, Option("--output", "-o", metavar="FILE", help=(
    "The CSV table to write, or - for standard output."))]
# fmt: on


def measure(
    results: Results,
    zone: Zones = None,
    shelter: Shelters = None,
    scale: Scale = None,
    bin_s: Bin = None,
    output: Output = "-",
    force: Force = False,
) -> None:
    """Measure distance, speed, and time in zones and shelters.

    Each zone, shelter and holder gets time, entries and latency. Each target gets distance, speed
    and still. A hidden target counts where it is believed to be, and a lost one nowhere. A measure
    that ends in _doubtful is the share of a figure that rests on a confidence under 0.8.

    \b
    stillthere measure day*.csv --zone centre=240,180,80 --bin 60 -o measures.csv
    stillthere measure mice.csv --scale 20,20,460,20=40cm
    """
    from stillthere.results.pooling import write_measures

    zones, shelters = named_regions(zone, "--zone"), named_regions(shelter, "--shelter")
    write_measures(
        results, output, zones=zones, shelters=shelters, scale=scale, bin_s=bin_s, force=force
    )
    if is_file_name(output):
        print("Wrote", output, file=sys.stderr)
