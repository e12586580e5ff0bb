"""`stillthere detect`."""

from __future__ import annotations

import sys
from collections import Counter
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from stillthere.cli.export import Force
from stillthere.cli.progress import progress_bars
from stillthere.core.errors import refuse
from stillthere.core.outputs import STANDARD_OUTPUT

SUFFIXES = {"coco": ".json", "mot": ".txt", "csv": ".csv"}

# fmt: off
Video = Annotated[Path, Argument(metavar="VIDEO", show_default=False, help=(
    "A file, a folder of images, or an LA-CATER split."))]
Detector = Annotated[Path, Option("--detector", metavar="FILE", help=(
    "What `stillthere teach` wrote."))]
Output = Annotated[str | None, Option("--output", "-o", metavar="FILE", help=(
    "The boxes, or - for standard output. For a split, a folder's name inside it, or a path.  "
    "[default: VIDEO-detections.json, or for a split DETECTOR_perception]"))]
Format = Annotated[Literal["coco", "mot", "csv"] | None, Option("--format", help=(
    "mot has no classes.  [default: by the output's suffix, or coco]"))]
MinScore = Annotated[float | None, Option("--min-score", metavar="SCORE", help=(
    "Keep what scores this or more, from 0 to 1.  [default: what passes the detector's threshold, "
    "at about 0.5]"))]
End = Annotated[int | None, Option("--end", metavar="N", help="Stop before frame N.")]
Fps = Annotated[float | None, Option("--fps", metavar="RATE", help=(
    "Frames a second, where the input has no timestamps or they are wrong."))]
Backbone = Annotated[str | None, Option("--backbone", metavar="FOLDER", help=(
    "A copy of the network that the detector was taught with, where the Hugging Face hub cannot "
    "be reached."))]
Limit = Annotated[int | None, Option("--limit", metavar="N", min=1, help=(
    "With a split: only its first N videos."))]
Workers = Annotated[int | None, Option("--workers", metavar="N", min=1, help=(
    "With a split: processes to use.  [default: all cores]"))]
# fmt: on


def detect(
    video: Video,
    detector: Detector,
    output: Output = None,
    format: Format = None,
    min_score: MinScore = None,
    end: End = None,
    fps: Fps = None,
    backbone: Backbone = None,
    limit: Limit = None,
    workers: Workers = None,
    force: Force = False,
) -> None:
    """Find a taught detector's classes on every frame.

    \b
    stillthere detect game.mp4 --detector cups.safetensors --format mot -o det.txt
    stillthere detect lacater/test_data --detector cater.safetensors -o cater_perception
    """
    from stillthere.detection import running
    from stillthere.research.splits import Split

    if Split.is_at(video):
        from stillthere.research.detecting import write_perception

        flags = {"--format": format, "--end": end, "--fps": fps, "--force": force}
        refuse(flags, "does not go with a split")
        name = output or f"{detector.stem}_perception"
        folder = video / name if name == Path(name).name else Path(name)
        with progress_bars() as report:
            count = write_perception(
                Split.open(video),
                detector,
                folder,
                min_score=min_score,
                limit=limit,
                backbone=backbone,
                workers=workers,
                progress=report,
            )
        return print(f"Wrote {folder}, with videos: {count}", file=sys.stderr)
    refuse({"--limit": limit, "--workers": workers}, "is for an LA-CATER split")
    output = output or f"{video.resolve().stem}-detections{SUFFIXES[format or 'coco']}"
    with progress_bars() as report:
        results = running.detect(
            video,
            detector,
            output,
            format=format,
            min_score=min_score,
            fps=fps,
            end=end,
            backbone=backbone,
            force=force,
            progress=report,
        )
    counts = Counter(label for found in results for label in found.labels)
    tally = ", ".join(f"{label} {count}" for label, count in counts.most_common(12))
    print(f"Frames: {len(results)}. Boxes: {tally or 'none'}.", file=sys.stderr)
    if output not in STANDARD_OUTPUT:
        print("Wrote", output, file=sys.stderr)
