"""`stillthere adapt`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stillthere.cli.detect import Backbone, Fps
from stillthere.cli.export import Force
from stillthere.cli.progress import progress_bars

# fmt: off
Detector = Annotated[Path, Argument(metavar="DETECTOR", show_default=False, help=(
    "What `stillthere teach` wrote. It is not changed."))]
Videos = Annotated[list[Path], Argument(metavar="VIDEO...", show_default=False, help=(
    "Files, or folders of images (with --fps). They need no labels."))]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help=(
    "The new detector.  [default: the detector's name, -adapted.safetensors]"))]
Sheet = Annotated[Path | None, Option("--sheet", metavar="FILE", help=(
    "The contact sheet of what it learned from.  [default: the output's name, .sheet.png]"))]
Grow = Annotated[bool, Option("--grow", help=(
    "Also add prototypes for views that match poorly, as the paper does. US patent 9,805,264, "
    "listed as expiring in 2035, claims this step."))]
# fmt: on


def adapt(
    detector: Detector,
    videos: Videos,
    output: Output = None,
    sheet: Sheet = None,
    grow: Grow = False,
    fps: Fps = None,
    backbone: Backbone = None,
    force: Force = False,
) -> None:
    """Refit a detector to video that has no labels.

    It learns from what the detector finds there steadily. Look at the contact sheet before you
    use the result: a steady mistake is learned too.

    \b
    stillthere adapt cups.safetensors monday.mp4 tuesday.mp4 -o better.safetensors
    """
    from stillthere.detection import adapting

    output = output or Path(f"{detector.stem}-adapted.safetensors")
    sheet = sheet or adapting.sheet_beside(output)
    with progress_bars() as report:
        adapting.adapt(
            detector,
            videos,
            output,
            sheet=sheet,
            grow=grow,
            fps=fps,
            backbone=backbone,
            force=force,
            progress=report,
        )
    print(f"Wrote {output}, {sheet}", file=sys.stderr)
