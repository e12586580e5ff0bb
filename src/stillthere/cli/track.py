"""`stillthere track`."""

from __future__ import annotations

import re
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from stillthere.cli import track_detections as boxes
from stillthere.cli.export import Format
from stillthere.cli.progress import progress_bars
from stillthere.cli.track_project import run_project
from stillthere.core.errors import InputError

if TYPE_CHECKING:
    from stillthere.core.progress import Progress
    from stillthere.results.result import Result
    from stillthere.tracking.job import Job

# fmt: off
Video = Annotated[str | None, Argument(metavar="VIDEO", show_default=False, help=(
    "A file, a folder of images (with --fps), a stream's URL, camera:0, - for a pipe, "
    "or a project that `stillthere open` saved."))]
Boxes = Annotated[list[str] | None, Option("--box", metavar="[NAME=]X1,Y1,X2,Y2", help=(
    "A target's left, top, right and bottom edges, in pixels from the picture's top left. "
    "Repeat it for several."))]
Points = Annotated[list[str] | None, Option("--point", metavar="[NAME=]X,Y", help=(
    "A target, by a point on it. Repeat it for several."))]
Holder = Annotated[list[str] | None, Option("--holder", metavar="NAME=X1,Y1,X2,Y2", help=(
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
    "The frame that the boxes and points refer to, counted from 0."))]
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
    "Also write the video with the result drawn on it, as .mp4, .mov, .mkv or .avi."))]
Holders = Annotated[Path | None, Option("--holders", metavar="FILE", help=(
    "Also write the holders' own boxes, as .csv or .jsonl."))]
Sightings = Annotated[Path | None, Option("--sightings", metavar="FILE", help=(
    "Also write what was seen on each frame, to reason about again without the video."))]
Resume = Annotated[bool, Option("--resume", help=(
    "Go on from where the same command was stopped, if it was. "
    "Not with --detections or a stream."))]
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
# fmt: on


def track(
    video: Video = None,
    box: Boxes = None,
    point: Points = None,
    holder: Holder = None,
    detector: Detector = None,
    target: Target = None,
    frame: Start = 0,
    end: End = None,
    live: Live = False,
    fps: Fps = None,
    output: Output = None,
    format: Format = None,
    render: Render = None,
    holders: Holders = None,
    sightings: Sightings = None,
    resume: Resume = False,
    model: Model = "belief",
    segmenter: Segmenter = None,
    backbone: Backbone = None,
    device: Device = "auto",
    quality: Quality = "default",
    detections: boxes.Detections = None,
    detections_format: boxes.DetectionsFormat = None,
    shelter: boxes.Shelter = None,
    size: boxes.PictureSize = None,
    min_score: boxes.MinScore = None,
    ignore_ids: boxes.IgnoreIds = False,
    sparse: boxes.Sparse = False,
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
    from stillthere.results.exports import FORMATS, choose_format

    written_as = choose_format(output, format).name
    if detector is None:
        boxes.refuse({"--target": target, "--backbone": backbone}, "needs --detector")
    else:
        pointed: dict[str, object] = {"--box": box, "--point": point, "--holder": holder}
        pointed |= {"--detections": detections, "--segmenter": segmenter}
        boxes.refuse(pointed | {"--quality": quality != "default"}, "does not go with --detector")
    if detections is not None:
        for_videos: dict[str, object] = {
            "--box": box,
            "--point": point,
            "--frame": frame or None,
            "--resume": resume,
        }
        for_videos |= {"--model": model != "belief", "--segmenter": segmenter}
        boxes.refuse(for_videos, "does not go with --detections")
        if render:
            _check_render(render, video)
        output = output or FORMATS[written_as].file_name(f"{detections.resolve().stem}-tracks")
        result = boxes.run_on_detections(
            detections,
            video,
            output,
            written_as,
            [render, holders, sightings],
            shelters=[_named(text) for text in (*(shelter or ()), *(holder or ()))],
            size=size,
            min_score=min_score,
            sparse=sparse,
            fps=fps,
            live=live,
            end=end,
            detections_format=detections_format,
            keep_ids=not ignore_ids,
        )
        _save(result, output, written_as)
        _save_extras(result, holders, sightings)
        if render and video:
            with progress_bars() as report:
                _render(result, video, render, report)
        return tell(result, output, [render, holders, sightings])
    for_boxes: dict[str, object] = {
        "--shelter": shelter,
        "--size": size,
        "--min-score": None if detector else min_score,
        "--sparse": sparse,
    }
    for_boxes |= {"--ignore-ids": ignore_ids, "--detections-format": detections_format}
    boxes.refuse(for_boxes, "needs --detections")
    if video is None:
        raise InputError("No video was given.\nFor example: stillthere track game.mp4 --point X,Y")
    from stillthere.tracking.job import Job
    from stillthere.tracking.loop import Settings
    from stillthere.tracking.pointing import Pointing
    from stillthere.tracking.projects.file import is_project
    from stillthere.tracking.run import check_run
    from stillthere.video.stream import is_stream

    if is_project(video) and not is_stream(video):
        in_it: dict[str, object] = {"--box": box, "--point": point, "--holder": holder}
        in_it |= {"--frame": frame or None, "--end": end, "--live": live, "--fps": fps}
        in_it |= {"--model": model != "belief", "--quality": quality != "default"}
        in_it |= {"--segmenter": segmenter, "--resume": resume, "--sightings": sightings}
        boxes.refuse(in_it | {"--detector": detector}, "does not go with a project")
        if render:
            _check_render(render, video)
        result, video, output = run_project(video, output, written_as, [render, holders], device)
        _save(result, output, written_as)
        _save_extras(result, holders, None)
        if render:
            with progress_bars() as report:
                _render(result, video, render, report)
        return tell(result, output, [render, holders])
    if detector is not None:
        from stillthere.tracking.detector_source import DetectorSetup

        setup = DetectorSetup.of(detector, target, min_score, backbone)
        pointing, settings = setup.pointing, Settings(model, source=setup)
    else:
        pointing = Pointing.from_named(
            *(list(map(_named, each or ())) for each in (box, point, holder))
        )
        settings = Settings(model, segmenter, device, quality)
    job = Job(video, pointing, frame, end, live, fps, settings)
    output = output or (
        "-" if is_stream(video) else FORMATS[written_as].file_name(Path(video).resolve().stem)
    )
    check_run(video, output, resume, [render, holders, sightings], detector)
    if render:
        _check_render(render, video)
    if is_stream(video):
        result = _track_stream(job, output, written_as, render)
        _save_extras(result, holders, sightings)
    else:
        from stillthere.tracking.recorded import prints_as_it_goes, track_recorded

        with (
            progress_bars() as report,
            track_recorded(job, output, resume, report, written_as) as result,
        ):
            if not prints_as_it_goes(job, output, written_as):
                _save(result, output, written_as)
            _save_extras(result, holders, sightings)
            if render:
                _render(result, video, render, report)
    tell(result, output, [render, holders, sightings])


def tell(result: Result, output: str, others: list[Path | None]) -> None:
    """The story, and the files written. It keeps clear of rows that go to standard output."""
    paths = [str(path) for path in (output, *others) if path]
    files = [path for path in paths if path not in ("-", "/dev/stdout")]
    print(result.story(), file=sys.stdout if files == paths else sys.stderr)
    if files:
        print("Wrote", ", ".join(files), file=sys.stderr)


def _named(text: str) -> tuple[str | None, list[str]]:
    """`ball=1,2,3,4`, also with the brackets and spaces of a pasted list."""
    name, has_name, place = text.rpartition("=")
    return name.strip() if has_name else None, re.split(r"\s*,\s*|\s+", place.strip(" ()[]"))


def _track_stream(job: Job, output: str, format: str, render: Path | None) -> Result:
    from stillthere.tracking.streaming import track_stream

    if format not in ("csv", "jsonl"):
        raise InputError(
            f"A stream's rows are written as they come, which {format} does not allow.\n"
            "Write .csv, and convert it afterwards with `stillthere export`."
        )
    with ExitStack() as stack:
        watch = None
        if render:
            from stillthere.drawing.rendering import live_recorder

            watch = stack.enter_context(live_recorder(render))
        return track_stream(
            job, output, stack.enter_context(progress_bars()), format=format, watch=watch
        )


def _check_render(render: Path, video: str | None) -> None:
    from stillthere.video.writer import encoding_for

    if video is None:
        raise InputError("--render has no video to draw on.\nGive the VIDEO too.")
    encoding_for(render)


def _render(result: Result, video: str, path: Path, report: Progress) -> None:
    from stillthere.drawing.rendering import render

    render(result, video, path, progress=report)


def _save(result: Result, output: str, format: str) -> None:
    if format in ("csv", "jsonl"):
        result.save(output, format)
    else:
        result.export(output, format)
        result.save_meta(output)


def _save_extras(result: Result, holders: Path | None, sightings: Path | None) -> None:
    if holders:
        result.save_holders(holders)
    if sightings:
        result.save_sightings(sightings)
