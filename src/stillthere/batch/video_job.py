"""What a worker does with one video."""

from __future__ import annotations

import time
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import count
from pathlib import Path

from stillthere.batch.listing import Entry
from stillthere.core.addresses import scrubbed
from stillthere.core.errors import InputError, StillthereError
from stillthere.core.progress import no_progress
from stillthere.formats.claims import may_replace
from stillthere.formats.meta import meta_path, read_meta
from stillthere.sources import setup_for
from stillthere.sources.settings import check_min_score
from stillthere.tracking import checkpoint
from stillthere.tracking.concluding import describe
from stillthere.tracking.footage import Footage
from stillthere.tracking.project import Project
from stillthere.tracking.project_file import is_project, read_project
from stillthere.tracking.run import Run
from stillthere.tracking.writing import Outputs


class Status(StrEnum):
    DONE = "done"
    SKIPPED = "skipped"
    FAILED = "failed"
    PENDING = "pending"


@dataclass(frozen=True, slots=True)
class Outcome:
    status: Status
    frames: int | None = None
    seconds: float | None = None
    message: str = ""
    """The error, or the warnings."""
    output: Path | None = None


@dataclass(frozen=True, slots=True)
class Recipe:
    """What all videos of a batch share. An entry adds marks, and its end and rate come first."""

    folder: Path
    project: Project
    force: bool = False
    min_score: float | None = None
    """Apart from the project, which has no use for it until an entry brings its detections."""

    def check(self, entries: Sequence[Entry]) -> None:
        """A bad detector or score stops the batch, rather than failing each video."""
        settings = self.project.settings
        check_min_score(self.min_score)
        if not any(entry.detections or is_project(entry.video) for entry in entries):
            settings = replace(settings, min_score=self.min_score)
        setup_for(settings)

    def project_for(self, entry: Entry) -> Project:
        if entry.fault:
            raise InputError(entry.fault)
        shared = self.project
        if is_project(entry.video):
            own = read_project(entry.video)
            shared = replace(
                own,
                settings=replace(own.settings, **shared.settings.chosen()),
                scale=shared.scale or own.scale,
                end=own.end or shared.end,
                live=own.live or shared.live,
            ).adding([replace(mark, id=-1) for mark in shared.marks])
        else:
            if shared.settings.detections is not None and not entry.detections:
                raise InputError(
                    "The project's detections are those of its own video.\n"
                    "Name this one's in the table's column called detections."
                )
            is_boxes = entry.video == entry.detections
            shared = replace(shared, video=None if is_boxes else entry.video)
        if entry.detections:
            shared = replace(shared, settings=replace(shared.settings, detections=entry.detections))
        if self.min_score is not None:
            shared = replace(shared, settings=replace(shared.settings, min_score=self.min_score))
        own_end = shared.end if entry.end is None else entry.end
        own_fps = shared.fps if entry.fps is None else entry.fps
        start = entry.frame or shared.start
        return replace(shared, start=start, end=own_end, fps=own_fps).adding(entry.marks)

    def output_for(self, entry: Entry, footage: Footage) -> Path:
        """`cam.csv`, or `cam-2.csv` where that is the result of another video of the same name."""
        first = self.folder / f"{entry.name}.csv"
        for number in count(1):
            path = first if number == 1 else self.folder / f"{entry.name}-{number}.csv"
            if may_replace(path, footage.origin):
                break
        return first if self.force and not path.exists() else path


def known_outcome(recipe: Recipe, entry: Entry) -> Outcome:
    """Without a worker: skipped if the same request was finished, failed if it makes no sense."""
    try:
        project = recipe.project_for(entry)
    except InputError as error:
        return Outcome(Status.FAILED, message=str(error))
    with suppress(StillthereError, OSError), warnings.catch_warnings(action="ignore"):
        if (recipe.folder / f"{entry.name}.csv").exists():
            footage = Footage(project)
            output = recipe.output_for(entry, footage)
            meta = read_meta(meta_path(output)) if output.exists() else {}
            wanted = describe(footage.completed(project), footage.facts, footage.setup)
            if meta.get("request") == wanted["request"] and meta["complete"]:
                return Outcome(
                    Status.SKIPPED, meta["frames"], None, " ".join(meta["warnings"]), output
                )
    return Outcome(Status.PENDING)


def track_video(recipe: Recipe, entry: Entry) -> Outcome:
    """Write one video's result. Whatever goes wrong is in the outcome."""
    started = time.monotonic()
    try:
        with warnings.catch_warnings(record=True) as caught:
            run = Run(recipe.project_for(entry), no_progress)
            output = recipe.output_for(entry, run.footage)
            resume = checkpoint.worked_s(output) >= checkpoint.WORTH_KEEPING_S
            result = run.result(Outputs(output, resume=resume, force=recipe.force))
    except Exception as error:
        cause = str(error) if isinstance(error, StillthereError | OSError) else repr(error)
        return Outcome(Status.FAILED, None, time.monotonic() - started, scrubbed(cause))
    notes = " ".join(dict.fromkeys(str(warning.message) for warning in caught))
    return Outcome(Status.DONE, len(result.frames), time.monotonic() - started, notes, output)
