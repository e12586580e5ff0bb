"""`stillthere teach`."""

from __future__ import annotations

import re
import sys
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from stillthere.cli.export import Force
from stillthere.cli.progress import progress_bars
from stillthere.core.errors import InputError, refuse

# fmt: off
Source = Annotated[Path, Argument(metavar="SOURCE", show_default=False, help=(
    "A video, an image or a folder of images; a COCO or CVAT file or a YOLO folder, with their "
    "images nearby; or an LA-CATER split."))]
Boxes = Annotated[list[str] | None, Option("--box", metavar="CLASS=X1,Y1,X2,Y2[@FRAME]", help=(
    "An example. Repeat it for every such object on the frame: the rest is taught as background."))]
Frame = Annotated[int | None, Option("--frame", metavar="N", help=(
    "The frame of the boxes that have no @FRAME, counted from 0.  [default: 0]"))]
Labels = Annotated[Path | None, Option("--labels", metavar="FILE", help=(
    "The boxes for a video or a folder of images: COCO, CVAT, MOT or CSV, or a YOLO folder."))]
FirstFrame = Annotated[int | None, Option("--first-frame", metavar="N", min=0, help=(
    "With --labels: the number that they have for the video's first frame."))]
Stride = Annotated[int | None, Option("--stride", metavar="N", min=1, help=(
    "With --labels: the vid_stride with which ultralytics wrote them."))]
Base = Annotated[Path | None, Option("--detector", metavar="FILE", help=(
    "Add these classes or examples to this detector."))]
Output = Annotated[Path | None, Option("--output", "-o", metavar="FILE", help=(
    "The new detector.  [default: the source's name, .safetensors]"))]
Method = Annotated[Literal["embedding", "rcnn"] | None, Option("--method", help=(
    "rcnn is Faster R-CNN, which needs the rcnn extra and many examples.  [default: embedding]"))]
Backbone = Annotated[str | None, Option("--backbone", metavar="NAME_OR_PATH", help=(
    "The network to build on: a ResNet of timm or a DINOv2, from the Hugging Face hub or a "
    "folder. For rcnn, a ResNet, or a file of weights.  [default: timm/resnet18.a1_in1k]"))]
Minutes = Annotated[float | None, Option("--minutes", metavar="N", help=(
    "With --method rcnn: how long to train.  [default: 30]"))]
Limit = Annotated[int | None, Option("--limit", metavar="N", min=1, help=(
    "With a split: use only its first N videos."))]
Fps = Annotated[float | None, Option("--fps", metavar="RATE", help=(
    "Allowed as in the other commands, though teaching does not use time."))]
# fmt: on


def teach(
    source: Source,
    box: Boxes = None,
    frame: Frame = None,
    labels: Labels = None,
    first_frame: FirstFrame = None,
    stride: Stride = None,
    detector: Base = None,
    output: Output = None,
    method: Method = None,
    backbone: Backbone = None,
    minutes: Minutes = None,
    limit: Limit = None,
    fps: Fps = None,
    force: Force = False,
) -> None:
    """Teach a detector from a few boxes, or from a file of labels.

    `track --detector`, `detect` and `batch` then find those objects with no pointing.

    \b
    stillthere teach game.mp4 --frame 36 --box cup=312,284,470,531 --box cup=575,296,734,541
    stillthere teach game.mp4 --box ball=364,426,438,502 --detector cups.safetensors -o both.safetensors
    stillthere teach annotations.json -o animals.safetensors
    """  # noqa: E501
    from stillthere.detection.teaching import read_examples, teach_from
    from stillthere.research.splits import Split

    if output is None and detector is not None:
        raise InputError("The result has no name.\nGive -o, which may be the same file.")
    output = output or Path(f"{source.resolve().stem}.safetensors")
    if not box:
        refuse({"--frame": frame}, "goes with --box")
    with progress_bars() as report:
        if Split.is_at(source):
            from stillthere.research.split_examples import split_examples

            refuse({"--box": box, "--labels": labels}, "does not go with an LA-CATER split")
            examples = split_examples(Split.open(source), limit, report)
        else:
            refuse({"--limit": limit}, "is for an LA-CATER split")
            marks = _marks(box, frame or 0) if box else None
            examples = read_examples(source, marks, labels, first_frame, stride)
        taught = teach_from(
            examples,
            base=detector,
            output=output,
            method=method,
            backbone=backbone,
            minutes=minutes,
            force=force,
            progress=report,
            inputs=[source, labels],
        )
    boxes = sum(len(example.boxes) for example in examples)
    names = ", ".join(taught.classes) if len(taught.classes) <= 12 else len(taught.classes)
    print(f"Examples: {boxes}. Pictures: {len(examples)}. Classes: {names}.")
    print("Wrote", output, file=sys.stderr)


def _marks(texts: list[str], frame: int) -> dict[int, dict[str, list[list[str]]]]:
    marks: dict[int, dict[str, list[list[str]]]] = {}
    for text in texts:
        name, has_name, place = text.rpartition("=")
        place, has_frame, number = place.partition("@")
        if has_frame and not re.fullmatch(r"\s*[0-9]{1,9}\s*", number):
            raise InputError(f"--box {text} has no frame after its @.\nFor example: @36.")
        classes = marks.setdefault(int(number) if has_frame else frame, {})
        numbers = re.split(r"\s*,\s*|\s+", place.strip(" ()[]"))
        classes.setdefault(name.strip() if has_name else "object", []).append(numbers)
    return marks
