"""`stillthere track`."""

from __future__ import annotations

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

from typer import Argument, Context, Option

from stillthere.cli.export import Force, Format
from stillthere.cli.progress import progress_bars
from stillthere.core.errors import InputError

if TYPE_CHECKING:
    from stillthere.tracking.project import Project
    from stillthere.tracking.writing import Outputs

# fmt: off
Video = Annotated[str | None, Argument(metavar="VIDEO", show_default=False, help=(
    "A file, a folder of images (with --fps), a stream's URL, camera:0, - for a pipe, "
    "or a project file."))]
Boxes = Annotated[list[str] | None, Option("--box", metavar="[NAME=]X1,Y1,X2,Y2[@FRAME]", help=(
    "A target's left, top, right and bottom edges, in pixels from the picture's top left. "
    "Repeat it for several."))]
Points = Annotated[list[str] | None, Option("--point", metavar="[NAME=]X,Y[@FRAME]", help=(
    "A target, by a point on it. Repeat it for several."))]
Holder = Annotated[list[str] | None, Option("--holder", metavar="NAME=X1,Y1,X2,Y2[@FRAME]", help=(
    "Name something that may come to hide a target, such as a cup. Otherwise such things are "
    "found, and called by numbers. Repeat it for several."))]
Detector = Annotated[Path | None, Option("--detector", metavar="FILE", help=(
    "Find the target with what `stillthere teach` wrote. Its other classes may be holders."))]
Target = Annotated[list[str] | None, Option("--target", metavar="CLASS", help=(
    "With --detector: the class to follow. Repeat it for several."))]
Backbone = Annotated[str | None, Option("--backbone", metavar="FOLDER", help=(
    "With --detector: a copy of the network that it was taught with, where the Hugging Face hub "
    "cannot be reached."))]
Start = Annotated[int, Option("--frame", metavar="N", help=(
    "The frame that the boxes and points without an @FRAME refer to, counted from 0."))]
End = Annotated[int | None, Option("--end", metavar="N", help="Stop before frame N.")]
Live = Annotated[bool, Option("--live", help=(
    "Use no later frame for any row. Otherwise a later reveal mends the rows before it, "
    "and frames before --frame are tracked backwards."))]
Fps = Annotated[float | None, Option("--fps", metavar="RATE", help=(
    "Frames a second, where the input has no timestamps or they are wrong."))]
Output = Annotated[str | None, Option("--output", "-o", metavar="FILE", help=(
    "The rows, in the format that the suffix or --format names, or - for standard output.  "
    "[default: the video's name with .csv, in this folder]"))]
Render = Annotated[Path | None, Option("--render", metavar="FILE", help=(
    "Also write the video with the result drawn on it, as .mp4, .mov, .mkv, .avi or .gif."))]
DrawMasks = Annotated[bool, Option("--draw-masks", help="With --render: draw the masks too.")]
Masks = Annotated[Path | None, Option("--masks", metavar="FOLDER", help=(
    "Also write an indexed PNG for each frame, with a number for each target's visible pixels."))]
Refine = Annotated[bool | None, Option("--refine/--no-refine", show_default=False, help=(
    "Take a closer look at every frame for finer masks, which takes several times as long as "
    "tracking.  [default: with --masks]"))]
Holders = Annotated[Path | None, Option("--holders", metavar="FILE", help=(
    "Also write the holders' own boxes, as .csv or .jsonl."))]
Sightings = Annotated[Path | None, Option("--sightings", metavar="FILE", help=(
    "Also write what was seen on each frame, to reason about again without the video."))]
Resume = Annotated[bool, Option("--resume", help=(
    "Go on from where the same command was stopped, if it was. A stream's rows are added to."))]
Model = Annotated[str, Option("--model", metavar="NAME", help=(
    "The reasoner, which places a hidden target: belief, or from the paper heuristic, last-seen, "
    "opnet, opnet-mlp, lstm, nonlinear-lstm or transformer-lstm, or a file of trained weights."))]
Segmenter = Annotated[str | None, Option("--segmenter", metavar="NAME_OR_FOLDER", help=(
    "The model that outlines objects: a SAM 2.1, from the Hugging Face hub or a folder.  "
    "[default: facebook/sam2.1-hiera-tiny]"))]
Device = Annotated[str, Option("--device", metavar="NAME", help=(
    "Where the segmenter runs: auto, cpu, cuda, cuda:N or mps."))]
Quality = Annotated[Literal["default", "best"], Option("--quality", help=(
    "best runs the segmenter on every frame, which is slower."))]
Shelter = Annotated[list[str] | None, Option("--shelter", metavar="NAME=PLACE", help=(
    "A fixed place to hide in, such as a nest box: X1,Y1,X2,Y2, a circle as X,Y,RADIUS, or a "
    "polygon's corners. Repeat it for several."))]
Zone = Annotated[list[str] | None, Option("--zone", metavar="NAME=PLACE", help=(
    "A place of the same shapes, for `stillthere measure`. Repeat it for several."))]
Scale = Annotated[str | None, Option("--scale", metavar="X1,Y1,X2,Y2=LENGTH", help=(
    "Two points and their true distance, such as 30cm, for `stillthere measure`."))]
Correct = Annotated[list[str] | None, Option("--correct", metavar="NAME=FACT@FRAME", help=(
    "What is true of a target on a frame: X1,Y1,X2,Y2 where it is, seen or not; in:HOLDER; gone; "
    "not, for not this one; or swapped:OTHER. Repeat it for several."))]
Detections = Annotated[str | None, Option("--detections", metavar="FILE", help=(
    "Follow every object in a MOT, COCO, CVAT or CSV file, or a YOLO folder. VIDEO is optional."))]
DetectionsFormat = Annotated[Literal["mot", "csv", "coco", "cvat", "yolo"] | None, Option(
    "--detections-format", help="What --detections is in, where the file does not tell.")]
PictureSize = Annotated[str | None, Option("--size", metavar="WIDTHxHEIGHT", help=(
    "With --detections: the picture's size, where no video or seqinfo.ini gives it."))]
MinScore = Annotated[float | None, Option("--min-score", metavar="SCORE", help=(
    "Weaker boxes continue an object but never start one.  [default: 0.3 with --detections, "
    "0.5 with --detector]"))]
Count = Annotated[int | None, Option("--count", metavar="N", help=(
    "With --detections: how many objects there are, as in an arena. There are never more ids."))]
Stride = Annotated[int | None, Option("--stride", metavar="N", help=(
    "With --detections: the detector looked at every Nth frame only.  [default: inferred]"))]
FirstFrame = Annotated[int | None, Option("--first-frame", metavar="N", help=(
    "With --detections: the number that the file has for the video's first frame.  [default: as "
    "its format has it]"))]
ScoreScale = Annotated[Literal["probability", "percent", "log-odds"] | None, Option(
    "--score-scale", help="With --detections: what the scores are, if not from 0 to 1.")]
IgnoreIds = Annotated[bool, Option("--ignore-ids", help=(
    "With --detections: work out identities afresh, although the file has some."))]
Sparse = Annotated[bool, Option("--sparse/--dense", help=(
    "With --detections: --dense also writes rows before an object arrives and after it is given "
    "up, which makes a long crowd's result very large."))]
# fmt: on

_KEYWORDS = {"holders": "holders_file", "holder": "holders", "shelter": "shelters"}
_KEYWORDS |= {"zone": "zones", "correct": "corrections"}


def track(
    context: Context,
    video: Video = None,
    box: Boxes = None,
    point: Points = None,
    holder: Holder = None,
    shelter: Shelter = None,
    zone: Zone = None,
    scale: Scale = None,
    correct: Correct = None,
    detector: Detector = None,
    target: Target = None,
    frame: Start = 0,
    end: End = None,
    live: Live = False,
    fps: Fps = None,
    output: Output = None,
    format: Format = None,
    render: Render = None,
    draw_masks: DrawMasks = False,
    masks: Masks = None,
    refine: Refine = None,
    holders: Holders = None,
    sightings: Sightings = None,
    resume: Resume = False,
    force: Force = False,
    model: Model = "belief",
    segmenter: Segmenter = None,
    backbone: Backbone = None,
    device: Device = "auto",
    quality: Quality = "default",
    detections: Detections = None,
    detections_format: DetectionsFormat = None,
    size: PictureSize = None,
    min_score: MinScore = None,
    count: Count = None,
    stride: Stride = None,
    first_frame: FirstFrame = None,
    score_scale: ScoreScale = None,
    ignore_ids: IgnoreIds = False,
    sparse: Sparse = True,
) -> None:
    """Follow an object through a video, also while it is hidden.

    Writes a row for each frame and target: its box, its state and what hides it. Say what to
    follow with --box or --point, with --detector, or with --detections. To click on it instead,
    use `stillthere open`.

    \b
    stillthere track game.mp4 --box ball=364,426,438,502 -o ball.csv --render ball.mp4
    stillthere track game.mp4 --detector cups.safetensors --target ball -o ball.csv
    stillthere track --detections det.txt --fps 30 --format mot -o tracks.txt
    """
    options = keywords_of(locals())
    from stillthere.tracking.keywords import outputs_of, project_of
    from stillthere.tracking.project_file import is_project, read_project
    from stillthere.tracking.run import run

    stored = read_project(options.pop("video")) if is_project(video) else None
    project = project_of(options, stored)
    outputs = outputs_of({**options, "output": output or _default_output(project, format)})
    with progress_bars() as report:
        result = run(project, outputs, report)
    _tell(result.story(), outputs)


def keywords_of(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, as the Python functions spell them. A project has the rest."""
    sources = ((flag, flags["context"].get_parameter_source(flag)) for flag in flags)
    typed = (flag for flag, source in sources if source and source.name != "DEFAULT")
    options = {_KEYWORDS.get(flag, flag): flags[flag] for flag in typed}
    if options.get("ignore_ids"):
        options["keep_ids"] = False
    if text := options.get("size"):
        sides = text.lower().replace("×", "x").replace(",", "x").split("x")
        if len(sides) != 2 or not all(side.strip().isdecimal() for side in sides):
            raise InputError(f"--size {text} is not a width and a height.\nFor example: 1920x1080.")
        options["size"] = sides
    return options


def _default_output(project: Project, format: str | None) -> str:
    from stillthere.results.exports import choose_format
    from stillthere.video.stream import is_stream

    boxes = project.settings.detections
    if boxes is None and (project.video is None or is_stream(project.video)):
        return "-"
    stem = Path(boxes or project.video).resolve().stem + "-tracks" * (boxes is not None)
    return choose_format(None, format).file_name(stem)


def _tell(story: str, outputs: Outputs) -> None:
    """The story, and the files written. It keeps clear of rows that go to standard output."""
    from stillthere.core.outputs import STANDARD_OUTPUT

    paths = [str(path) for path in (outputs.output, *outputs.others, outputs.masks) if path]
    files = [path for path in paths if path not in STANDARD_OUTPUT]
    print(story, file=sys.stdout if files == paths else sys.stderr)
    if files:
        print("Wrote", ", ".join(files), file=sys.stderr)
