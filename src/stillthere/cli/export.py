"""`stillthere export`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from stillthere.cli.progress import progress_bars
from stillthere.cli.result_options import Footage
from stillthere.core.errors import InputError
from stillthere.core.outputs import is_file_name
from stillthere.results.exports import FOLDER_FORMATS, FORMATS, choose_export

_SUFFIXES = ", ".join(f"{f.suffixes[0]} {f.name}" for f in FORMATS.values() if f.suffixes)

# fmt: off
Rows = Annotated[Path, Argument(metavar="RESULT", show_default=False, help=(
    "The .csv or .jsonl that `stillthere track` wrote."))]
Output = Annotated[str, Option("--output", "-o", metavar="PATH", help=(
    "The file or the folder to write, or - for standard output."))]
Format = Annotated[str | None, Option("--format", metavar="NAME", help=(
    f"One of {', '.join(FORMATS)}.  [default: by the suffix: {_SUFFIXES}]"))]
AnyFormat = Annotated[str | None, Option("--format", metavar="NAME", help=(
    f"For a file, one of {', '.join(FORMATS)}. For a folder, one of {', '.join(FOLDER_FORMATS)}.  "
    f"[default: by the suffix: {_SUFFIXES}]"))]
VisibleOnly = Annotated[bool, Option("--visible-only", help="Leave out hidden targets.")]
MinConfidence = Annotated[float | None, Option("--min-confidence", metavar="P", help=(
    "Leave out rows of less confidence. A training set loses their whole frames."))]
Clip = Annotated[bool, Option("--clip", help="Cut boxes off at the picture's edge, as yolo does.")]
Segmentation = Annotated[Literal["masks", "polygons", "none"] | None, Option(
    "--segmentation", help="How coco, cvat and yolo hold outlines.  [default: masks for coco]")]
Whole = Annotated[bool, Option("--whole", help=(
    "Outline the whole object, hidden parts too, and not what is in view."))]
Refine = Annotated[bool, Option("--refine", help=(
    "First take a closer look at every frame of the video, for finer masks. It is slow."))]
Every = Annotated[int | None, Option("--every", metavar="N", help=(
    "For a training set: take every Nth frame."))]
Val = Annotated[float | None, Option("--val", metavar="SHARE", help=(
    "For a training set: the share of frames, the last, kept for validation.  [default: 0.2]"))]
Force = Annotated[bool, Option("--force", help=(
    "Replace a file that was not made from this input."))]
# fmt: on


def export(
    result: Rows,
    output: Output = "-",
    format: AnyFormat = None,
    visible_only: VisibleOnly = False,
    min_confidence: MinConfidence = None,
    clip: Clip = False,
    segmentation: Segmentation = None,
    whole: Whole = False,
    refine: Refine = False,
    every: Every = None,
    val: Val = None,
    video: Footage = None,
    force: Force = False,
) -> None:
    """Write a result for other tools: as boxes, masks, a training set or a table.

    \b
    stillthere export ball.csv --format cvat -o ball.xml
    stillthere export ball.csv --format masks -o masks/
    stillthere export ball.csv --format yolo --visible-only --every 5 -o set/
    stillthere export mice.csv --format time-spent
    """
    options = {key: value for key, value in locals().items() if key not in _OWN}
    from stillthere.formats.claims import Origin, claim
    from stillthere.formats.masks import masks_path
    from stillthere.formats.meta import meta_path
    from stillthere.results.exports.options import Options
    from stillthere.results.footage import own_video
    from stillthere.results.result import read_result

    chosen = choose_export(output, format)
    Options.of({**options, "video": None if refine else video}, chosen.options, chosen.words)
    if refine and not (chosen.is_rows or "whole" in chosen.options):
        raise InputError(f"--refine is for masks, and {chosen.words} has none.\nLeave it out.")
    rows, inputs = read_result(result), [result, meta_path(result), masks_path(result)]
    if refine or "video" in chosen.options:
        footage = own_video(rows, video, beside=result)
        inputs += footage.files
        options["video"] = footage if "video" in chosen.options else None
    files, folders = ([], [output]) if chosen.is_folder else ([output], [])
    with (
        claim(files, Origin.of(rows.meta), inputs=inputs, folders=folders, force=force),
        progress_bars() as progress,
    ):
        if refine:
            from stillthere.tracking.refining import refine_masks

            rows = refine_masks(rows, footage, progress=progress)
        rows.export(output, chosen.name, progress=progress, **options)
    if is_file_name(output):
        print("Wrote", output, file=sys.stderr)
    has_outlines = chosen.name == "masks" or segmentation in ("masks", "polygons")
    if has_outlines and not rows.meta.get("refined_masks"):
        print("These are the masks that tracking used. --refine makes finer ones.", file=sys.stderr)


_OWN = ("result", "output", "format", "refine", "video", "force")
