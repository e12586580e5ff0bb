"""`stillthere batch`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from stillthere.cli import track
from stillthere.cli.export import Force
from stillthere.cli.progress import progress_bars
from stillthere.cli.workers import Processes, Scheduler, choose_workers
from stillthere.core.errors import StillthereError

# fmt: off
Jobs = Annotated[Path, Argument(metavar="JOBS", help=(
    "A folder of videos, or a CSV table: video,name,x1,y1,x2,y2. Its videos may be projects."))]
Output = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help=(
    "Where each video's rows go, summary.csv and measures.csv."))]
SetUp = Annotated[Path | None, Option("--project", metavar="FILE", help=(
    "A project to apply to every video: its objects, shelters, zones, scale and settings."))]
Live = Annotated[bool, Option("--live", help=(
    "Use no later frame for any row. Otherwise a later reveal mends the rows before it."))]
# fmt: on


def batch(
    context: Context,
    jobs: Jobs,
    output: Output = Path("results"),
    project: SetUp = None,
    box: track.Boxes = None,
    point: track.Points = None,
    holder: track.Holder = None,
    shelter: track.Shelter = None,
    zone: track.Zone = None,
    scale: track.Scale = None,
    detector: track.Detector = None,
    target: track.Target = None,
    min_score: track.MinScore = None,
    live: Live = False,
    end: track.End = None,
    fps: track.Fps = None,
    workers: Processes = None,
    scheduler: Scheduler = None,
    model: track.Model = "belief",
    segmenter: track.Segmenter = None,
    backbone: track.Backbone = None,
    device: track.Device = "auto",
    quality: track.Quality = "default",
    force: Force = False,
) -> None:
    """Track many videos, on this machine or a cluster.

    A bad video fails alone. Run it again to go on: finished videos are skipped.

    \b
    stillthere batch night/ --detector cups.safetensors --target ball -o results
    stillthere batch boxes.csv -o results --scheduler tcp://HOST:8786
    """
    options = track.keywords_of(locals())
    from stillthere.batch import listing, running, video_job
    from stillthere.tracking.keywords import project_of
    from stillthere.tracking.project_file import read_project

    where = choose_workers(workers, scheduler)
    for key in options.keys() & {"model", "segmenter", "backbone", "detector"}:
        options[key] = _place(options[key])
    set_up = read_project(project).as_set_up() if project else None
    shared = project_of({**options, "min_score": None}, set_up)
    has_targets = bool(shared.with_role("target")) or shared.settings.detector is not None
    entries = listing.list_videos(jobs, has_targets=has_targets, has_fps=shared.fps is not None)
    recipe = video_job.Recipe(output.absolute(), shared, force, min_score)
    with progress_bars() as report:
        outcomes = running.run_batch(recipe, entries, table=jobs, workers=where, progress=report)

    counts = Counter(str(outcome.status) for outcome in outcomes)
    summary = output / running.summary_path(recipe).name
    print(f"{counts['done']} done, {counts['skipped']} skipped, {counts['failed']} failed.")
    print(summary)
    if counts["failed"]:
        raise StillthereError(
            f"{counts['failed']} of {len(outcomes)} videos failed, and {summary} says why.\n"
            "Mend them and run this again: finished videos are skipped."
        )


def _place(model: str | Path) -> str:
    """A model's name, or its file or folder as any worker can find it."""
    return str(Path(model).absolute() if Path(model).exists() else model)
