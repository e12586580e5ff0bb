"""`stillthere track`."""

from __future__ import annotations

import re
import sys
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Option

from stillthere.cli.progress import progress_bars
from stillthere.core.errors import InputError

if TYPE_CHECKING:
    from stillthere.tracking.job import Job
    from stillthere.tracking.result import Result

# fmt: off
Video = Annotated[str | None, Argument(metavar="VIDEO", show_default=False, help=(
    "A file, a folder of images (with --fps), a stream's URL, camera:0, or - for a pipe."))]
Boxes = Annotated[list[str] | None, Option("--box", metavar="[NAME=]X1,Y1,X2,Y2", help=(
    "A target, in pixels of the upright picture. Repeat it for several."))]
Points = Annotated[list[str] | None, Option("--point", metavar="[NAME=]X,Y", help=(
    "A target, by a point on it. Repeat it for several."))]
Holder = Annotated[list[str] | None, Option("--holder", metavar="NAME=X1,Y1,X2,Y2", help=(
    "Something that may come to hide a target, so that it has a name. Repeat it for several."))]
Start = Annotated[int, Option("--frame", metavar="N", help=(
    "The frame that the boxes and points refer to, counted from 0."))]
End = Annotated[int | None, Option("--end", metavar="N", help="Stop before frame N.")]
Live = Annotated[bool, Option("--live", help=(
    "Use no later frame for any row. Otherwise a later reveal mends the rows before it, "
    "and frames before --frame are tracked backwards."))]
Fps = Annotated[float | None, Option("--fps", metavar="RATE", help=(
    "Frames a second, where the input has no timestamps or they are wrong."))]
Output = Annotated[str | None, Option("--output", "-o", metavar="FILE", help=(
    "The rows, as .csv or .jsonl, or - for standard output.  [default: the video's name, .csv]"))]
Render = Annotated[Path | None, Option("--render", metavar="FILE", help=(
    "Also write the video with the result drawn on it, as .mp4, .mov, .mkv or .avi."))]
Holders = Annotated[Path | None, Option("--holders", metavar="FILE", help=(
    "Also write the holders' own boxes, as .csv or .jsonl."))]
Sightings = Annotated[Path | None, Option("--sightings", metavar="FILE", help=(
    "Also write what was seen on each frame, to reason about again without the video."))]
Resume = Annotated[bool, Option("--resume", help=(
    "Go on from the checkpoint of an unfinished run with the same output."))]
Model = Annotated[str, Option("--model", metavar="NAME", help="The reasoner.")]
Segmenter = Annotated[str | None, Option("--segmenter", metavar="NAME_OR_FOLDER", help=(
    "SAM 2.1, from the Hugging Face hub or a folder.  [default: facebook/sam2.1-hiera-tiny]"))]
Device = Annotated[str, Option("--device", metavar="NAME", help="auto, cpu, cuda, cuda:N or mps.")]
Quality = Annotated[Literal["default", "best"], Option("--quality", help=(
    "best runs the segmenter on every frame, which is slower."))]
# fmt: on


def track(
    video: Video = None,
    box: Boxes = None,
    point: Points = None,
    holder: Holder = None,
    frame: Start = 0,
    end: End = None,
    live: Live = False,
    fps: Fps = None,
    output: Output = None,
    render: Render = None,
    holders: Holders = None,
    sightings: Sightings = None,
    resume: Resume = False,
    model: Model = "belief",
    segmenter: Segmenter = None,
    device: Device = "auto",
    quality: Quality = "default",
) -> None:
    """Follow an object through a video, also while it is hidden.

    Writes a row for each frame and target: its box, its state and what hides it.

    \b
    stillthere track game.mp4 --box ball=364,426,438,502 -o ball.csv --render ball.mp4
    """
    if video is None:
        raise InputError("No video was given.\nFor example: stillthere track game.mp4 --point X,Y")
    from stillthere.tracking.job import Job
    from stillthere.tracking.loop import Settings
    from stillthere.tracking.pointing import Pointing
    from stillthere.tracking.run import check_run
    from stillthere.video.stream import is_stream
    from stillthere.video.writer import encoding_for

    pointing = Pointing.from_named(
        *(list(map(_named, each or ())) for each in (box, point, holder))
    )
    settings = Settings(model, segmenter, device, quality)
    job = Job(video, pointing, frame, end, live, fps, settings)
    output = output or ("-" if is_stream(video) else f"{Path(video).resolve().stem}.csv")
    check_run(video, output, resume, [render, holders, sightings])
    if render:
        encoding_for(render)
    if is_stream(video):
        result = _track_stream(job, output, render)
        _save_extras(result, holders, sightings)
    else:
        from stillthere.tracking.recorded import track_recorded

        with progress_bars() as report, track_recorded(job, output, resume, report) as result:
            result.save(output)
            _save_extras(result, holders, sightings)
            if render:
                from stillthere.drawing.rendering import render as render_video

                render_video(result, video, render, progress=report)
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


def _track_stream(job: Job, output: str, render: Path | None) -> Result:
    from stillthere.tracking.streaming import track_stream

    with ExitStack() as stack:
        watch = None
        if render:
            from stillthere.drawing.rendering import live_recorder

            watch = stack.enter_context(live_recorder(render))
        return track_stream(job, output, stack.enter_context(progress_bars()), watch=watch)


def _save_extras(result: Result, holders: Path | None, sightings: Path | None) -> None:
    if holders:
        result.save_holders(holders)
    if sightings:
        result.save_sightings(sightings)
