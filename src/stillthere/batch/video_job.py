"""What a worker does with one video."""

from __future__ import annotations

import hashlib
import json
import time
import warnings
from dataclasses import dataclass, replace
from enum import StrEnum
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from stillthere.batch.listing import Entry
from stillthere.core.errors import InputError, StillthereError
from stillthere.core.progress import no_progress
from stillthere.formats.meta import meta_path
from stillthere.tracking.job import Job
from stillthere.tracking.loop import Settings
from stillthere.tracking.recorded import track_recorded
from stillthere.tracking.run import check_run
from stillthere.tracking.workspace import is_worth_resuming

if TYPE_CHECKING:
    from stillthere.tracking.detector_source import DetectorSetup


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


class DetectorChoice(NamedTuple):
    """A detector by its file, which is cheap to send to a worker."""

    path: Path
    targets: tuple[str, ...] = ()
    min_score: float | None = None
    backbone: str | None = None

    def setup(self) -> DetectorSetup:
        return _loaded(self, self.path.stat().st_mtime_ns if self.path.exists() else None)


@lru_cache(maxsize=1)
def _loaded(choice: DetectorChoice, changed_at: int | None) -> DetectorSetup:
    """Once for each worker, and again if the file is replaced while a cluster lives on."""
    from stillthere.tracking.detector_source import DetectorSetup

    return DetectorSetup.of(*choice)


@dataclass(frozen=True, slots=True)
class Recipe:
    """What all videos of a batch share. An entry's own `end` and `fps` come first."""

    folder: Path
    settings: Settings
    detector: DetectorChoice | None = None
    live: bool = False
    end: int | None = None
    fps: float | None = None

    def output(self, entry: Entry) -> Path:
        return self.folder / f"{entry.name}.csv"

    def job(self, entry: Entry) -> Job:
        pointing, settings = entry.pointing, self.settings
        if self.detector:
            setup = self.detector.setup()
            pointing, settings = setup.pointing, replace(settings, source=setup)
        if entry.fault or pointing is None:
            raise InputError(entry.fault or "There is nothing to track.\nGive boxes or a detector.")
        end = self.end if entry.end is None else entry.end
        fps = self.fps if entry.fps is None else entry.fps
        return Job(entry.video, pointing, entry.frame, end, self.live, fps, settings)


def known_outcome(recipe: Recipe, entry: Entry) -> Outcome:
    """Without a worker: skipped if the same request was finished, failed if it makes no sense."""
    output = recipe.output(entry)
    try:
        job = recipe.job(entry)
    except InputError as error:
        return Outcome(Status.FAILED, message=str(error))
    try:
        meta = json.loads(meta_path(output).read_bytes())
        if output.is_file() and meta["complete"] and meta["request"] == _request(job):
            return Outcome(Status.SKIPPED, meta["frames"], message=" ".join(meta["warnings"]))
    except (OSError, ValueError, KeyError, TypeError):
        pass
    return Outcome(Status.PENDING)


def track_video(recipe: Recipe, entry: Entry) -> Outcome:
    """Write one video's result. Whatever goes wrong is in the outcome."""
    started, output = time.monotonic(), recipe.output(entry)
    try:
        with warnings.catch_warnings(record=True) as caught:
            job = recipe.job(entry)
            check_run(job.video, output, resume=False)
            request = _request(job)
            with track_recorded(job, output, is_worth_resuming(output), no_progress) as result:
                result.meta["request"] = request
                result.save(output)
    except Exception as error:
        cause = str(error) if isinstance(error, StillthereError | OSError) else repr(error)
        return Outcome(Status.FAILED, None, time.monotonic() - started, cause)
    notes = " ".join(dict.fromkeys(str(warning.message) for warning in caught))
    return Outcome(Status.DONE, len(result.frames), time.monotonic() - started, notes)


def _request(job: Job) -> str:
    """A digest of the settings and the video's size. Moving or copying a video keeps it."""
    video = Path(job.video)
    files = video.iterdir() if video.is_dir() else [video]
    request = job.describe(video.name)
    request["bytes"] = sum(file.stat().st_size for file in files if file.is_file())
    del request["settings"]["device"]
    return hashlib.sha256(json.dumps(request, sort_keys=True).encode()).hexdigest()[:16]
