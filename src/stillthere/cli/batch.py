"""`stillthere batch`."""

from __future__ import annotations

from collections import Counter
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from stillthere.cli import track
from stillthere.cli.progress import progress_bars
from stillthere.cli.track_detections import refuse
from stillthere.cli.workers import Processes, Scheduler, choose_workers
from stillthere.core.errors import StillthereError

# fmt: off
Jobs = Annotated[Path, Argument(metavar="JOBS", help=(
    "A folder of videos (with --detector), or a CSV table: video,name,x1,y1,x2,y2."))]
Output = Annotated[Path, Option("--output", "-o", metavar="FOLDER", help=(
    "Where each video's rows go, and summary.csv."))]
MinScore = Annotated[float | None, Option("--min-score", metavar="SCORE", help=(
    "With --detector: the least score that starts a track.  [default: 0.5]"))]
Live = Annotated[bool, Option("--live", help=(
    "Use no later frame for any row. Otherwise a later reveal mends the rows before it."))]
# fmt: on


def batch(
    jobs: Jobs,
    output: Output = Path("results"),
    detector: track.Detector = None,
    target: track.Target = None,
    min_score: MinScore = None,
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
) -> None:
    """Track many videos, on this machine or a cluster.

    A bad video fails alone. Run it again to go on: finished videos are skipped.

    \b
    stillthere batch night/ --detector cups.safetensors --target ball -o results
    stillthere batch boxes.csv -o results --scheduler tcp://HOST:8786
    """
    from stillthere.batch import listing, running, video_job
    from stillthere.reasoning import make_reasoner
    from stillthere.tracking.loop import Settings
    from stillthere.video.opening import check_fps

    where = choose_workers(workers, scheduler)
    choice = None
    if detector is None:
        taught: dict[str, object] = {"--target": target, "--backbone": backbone}
        refuse(taught | {"--min-score": min_score}, "needs --detector")
    else:
        pointed: dict[str, object] = {"--segmenter": segmenter, "--quality": quality != "default"}
        refuse(pointed, "does not go with --detector")
        targets = tuple(target or ())
        choice = video_job.DetectorChoice(detector.absolute(), targets, min_score, _place(backbone))
    check_fps(fps)
    make_reasoner(model, ())
    entries = listing.list_videos(jobs, has_detector=bool(choice), has_fps=fps is not None)
    settings = Settings(_place_weights(model), _place(segmenter), device, quality)
    recipe = video_job.Recipe(output.absolute(), settings, choice, live, end, fps)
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


def _place_weights(model: str) -> str:
    return str(Path(model).absolute()) if Path(model).suffix else model


def _place(model: str | None) -> str | None:
    """A model's name on the hub, or its folder as any worker can find it."""
    return str(Path(model).absolute()) if model and Path(model).exists() else model
