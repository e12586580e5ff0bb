"""A table that `movement` loads as DeepLabCut's: the one layout there that keeps names and gaps."""

from __future__ import annotations

import csv
from typing import TYPE_CHECKING, TextIO

from stillthere.core.errors import InputError
from stillthere.formats.box_table import MAX_FRAMES, decimal
from stillthere.formats.rows import as_text

if TYPE_CHECKING:
    from stillthere.results.result import Result

COORDINATES = ("x", "y", "likelihood")
NO_POINT = ("",) * len(COORDINATES)


def write_movement(result: Result, file: TextIO) -> None:
    """Each target's centre. `movement` counts the lines, so every frame from 0 on has one."""
    targets = result.targets
    if not targets or result.frames[0].index < 0 or result.frames[-1].index >= MAX_FRAMES:
        raise InputError(f"The result has no rows, or some outside 0 to {MAX_FRAMES}.\nMend it.")
    width = len(targets) * len(COORDINATES)
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["scorer", *["stillthere"] * width])
    writer.writerow(["individuals", *(as_text(name) for name in targets for _ in COORDINATES)])
    writer.writerow(["bodyparts", *["centroid"] * width])
    writer.writerow(["coords", *COORDINATES * len(targets)])
    written = 0
    for frame in result.frames:
        writer.writerows([index, *[""] * width] for index in range(written, frame.index))
        points = {
            row.target: (*map(decimal, row.box.center), decimal(row.confidence, 3))
            for row in frame.rows
            if row.box
        }
        writer.writerow([frame.index, *(c for name in targets for c in points.get(name, NO_POINT))])
        written = frame.index + 1
