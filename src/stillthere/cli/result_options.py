"""The options that the commands on a finished result share."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stillthere.core.errors import InputError
from stillthere.core.regions import REGION_FORM, Region

# fmt: off
Rows = Annotated[Path, Argument(metavar="RESULT", show_default=False, help=(
    "The .csv or .jsonl that `stillthere track` wrote."))]
Zones = Annotated[list[str] | None, Option("--zone", metavar="NAME=PLACE", help=(
    "A named box X1,Y1,X2,Y2, circle X,Y,RADIUS or polygon X1,Y1,X2,Y2,X3,Y3... Repeat it for "
    "more. They add to the result's own."))]
Shelters = Annotated[list[str] | None, Option("--shelter", metavar="NAME=PLACE", help=(
    "A place, of the same shapes, that keeps what goes out of sight there until it is seen."))]
Scale = Annotated[str | None, Option("--scale", metavar="X1,Y1,X2,Y2=30cm", help=(
    "Two points and the true length between them."))]
Footage = Annotated[Path | None, Option("--video", metavar="VIDEO", help=(
    "Where the video is now.  [default: where it was tracked]"))]
Json = Annotated[bool, Option("--json", help="Print JSON in place of the table.")]
Force = Annotated[bool, Option("--force", help=(
    "Replace a file that was not made from this input."))]
# fmt: on


def named_regions(texts: Sequence[str] | None, flag: str) -> dict[str, Region]:
    """One without a name is called `zone` or `shelter`, with a number if there are several."""
    regions: dict[str, Region] = {}
    for number, text in enumerate(texts or (), 1):
        name, _, place = text.rpartition("=")
        name = name.strip() or flag.lstrip("-") + (f" {number}" if len(texts or ()) > 1 else "")
        if name in regions:
            raise InputError(f"{flag} {name} is given twice.\nName each once. {REGION_FORM}")
        regions[name] = Region.of(place, flag)
    return regions
