"""The part of `stillthere track` that starts from a detector's boxes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Option

from stillthere.cli.progress import progress_bars
from stillthere.core.errors import InputError

if TYPE_CHECKING:
    from stillthere.results.result import Result

# fmt: off
Detections = Annotated[Path | None, Option("--detections", metavar="FILE", help=(
    "Follow every object in a MOT, COCO, CVAT or CSV file, or a YOLO folder. VIDEO is optional."))]
DetectionsFormat = Annotated[Literal["mot", "csv", "coco", "cvat", "yolo"] | None, Option(
    "--detections-format", help="What --detections is in, where the file does not tell.")]
Shelter = Annotated[list[str] | None, Option("--shelter", metavar="NAME=X1,Y1,X2,Y2", help=(
    "With --detections: a fixed place to hide in, such as a nest box. Repeat it for several."))]
PictureSize = Annotated[str | None, Option("--size", metavar="WIDTHxHEIGHT", help=(
    "With --detections: the picture's size, where no video or seqinfo.ini gives it."))]
MinScore = Annotated[float | None, Option("--min-score", metavar="SCORE", help=(
    "Weaker boxes continue an object but never start one.  [default: 0.3 with --detections, "
    "0.5 with --detector]"))]
IgnoreIds = Annotated[bool, Option("--ignore-ids", help=(
    "With --detections: work out identities afresh, although the file has some."))]
Sparse = Annotated[bool, Option("--sparse", help=(
    "With --detections: write no rows before an object arrives or after it is given up."))]
# fmt: on


def refuse(flags: Mapping[str, object], cause: str) -> None:
    """Stop at the first of these flags that was given."""
    for flag, value in flags.items():
        if value is not None and value is not False:
            raise InputError(f"{flag} {cause}.\nLeave it out.")


def run_on_detections(
    detections: Path,
    video: str | None,
    output: str,
    format: str,
    others: Sequence[Path | None],
    *,
    shelters: Sequence[tuple[str | None, Any]],
    size: str | None,
    min_score: float | None,
    sparse: bool,
    **settings: Any,
) -> Result:
    """Check the outputs, and track. Nothing is written yet."""
    from stillthere.core.outputs import STANDARD_OUTPUT, check_outputs, is_file_name
    from stillthere.formats.meta import meta_path
    from stillthere.tracking.from_boxes import track_detections

    inputs: list[Path] = []
    for source in [detections, Path(video)] if video else [detections]:
        inputs += [source, *source.rglob("*.*")] if source.is_dir() else [source]
    # An earlier result may lie in an input folder, and is there to be replaced.
    inputs = [path for path in inputs if path == detections or not _is_own_kind(path)]
    outputs = [path for path in (output, *others) if path not in STANDARD_OUTPUT]
    check_outputs(outputs, inputs)
    if is_file_name(output):
        check_outputs([*outputs, meta_path(output)], inputs)

    named = {"shelter" if name is None else name: place for name, place in shelters}
    if len(named) < len(shelters):
        raise InputError("Two shelters have one name.\nName each, as in --shelter nest=1,2,3,4.")
    if min_score is not None:
        settings["min_score"] = min_score
    with progress_bars() as report:
        return track_detections(
            detections,
            video,
            shelters=named,
            size=_size(size) if size is not None else None,
            sparse=sparse or format in ("mot", "cvat", "coco"),
            progress=report,
            **settings,
        )


def _is_own_kind(path: Path) -> bool:
    return path.suffix in (".csv", ".jsonl") or path.name.endswith(".meta.json")


def _size(text: str) -> tuple[int, int]:
    if not (found := re.fullmatch(r"\s*(\d{1,6})\s*[xX×,]\s*(\d{1,6})\s*", text)):
        raise InputError(f"--size {text} is not a width and a height.\nFor example: 1920x1080.")
    return int(found[1]), int(found[2])
