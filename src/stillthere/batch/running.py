"""Track many videos, and keep a table of what happened to each."""

from __future__ import annotations

import csv
import hashlib
import json
import time
import warnings
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path

from stillthere.batch.executor import Workers
from stillthere.batch.isolation import Crash, run_isolated
from stillthere.batch.listing import MEASURES, SUMMARY, Entry
from stillthere.batch.video_job import Outcome, Recipe, Status, known_outcome, track_video
from stillthere.core.outputs import atomic_text, check_outputs
from stillthere.core.progress import Progress, no_progress
from stillthere.formats.claims import Origin, claim
from stillthere.formats.meta import SUFFIX as META
from stillthere.formats.rows import as_text
from stillthere.formats.versions import stamp
from stillthere.results.pooling import write_measures

SUMMARY_STAMP = stamp("batch-summary", 1)
SUMMARY_COLUMNS = ("video", "status", "frames", "seconds", "output", "message")

_SUMMARY_EVERY_S = 2.0
_CRASHED = Outcome(
    Status.FAILED,
    message="The worker's process died each time it ran this video.\n"
    "If memory ran out, use fewer workers. Otherwise check that the file plays.",
)


def summary_path(recipe: Recipe) -> Path:
    return recipe.folder / f"{SUMMARY}.csv"


def run_batch(
    recipe: Recipe,
    entries: Sequence[Entry],
    *,
    table: Path | None = None,
    workers: Workers = None,
    progress: Progress = no_progress,
) -> list[Outcome]:
    """An outcome for each entry. `table` is the file that listed them, which no result replaces."""
    check_outputs([recipe.folder / f"{entry.name}.csv" for entry in entries], [table])
    recipe.check(entries)
    summary, pooled = summary_path(recipe), recipe.folder / f"{MEASURES}.csv"
    own = _written_by_a_batch(summary, pooled)
    with claim([summary, pooled], Origin("batch"), inputs=[table], force=recipe.force, own=own):
        _write_meta(summary, pooled)
        outcomes = _run(recipe, entries, workers, progress)
        if results := [outcome.output for outcome in outcomes if outcome.output]:
            write_measures(results, pooled)
            _write_meta(summary, pooled)
    return outcomes


def _written_by_a_batch(summary: Path, pooled: Path) -> list[Path]:
    """The summary's meta file tells, also where the folder has moved since."""
    try:
        meta = json.loads(summary.with_suffix(META).read_bytes())
        if meta["format"] != SUMMARY_STAMP["format"]:
            return []
        return [summary, pooled] if meta.get("measures") == _digest(pooled) else [summary]
    except (OSError, ValueError, LookupError, TypeError):
        return []


def _write_meta(summary: Path, pooled: Path) -> None:
    measures = {"measures": _digest(pooled)} if pooled.is_file() else {}
    with atomic_text(summary.with_suffix(META)) as file:
        file.write(json.dumps(SUMMARY_STAMP | measures, indent=2) + "\n")


def _digest(path: Path) -> str | None:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:24] if path.is_file() else None


def _run(
    recipe: Recipe, entries: Sequence[Entry], workers: Workers, progress: Progress
) -> list[Outcome]:
    outcomes = {entry.name: known_outcome(recipe, entry) for entry in entries}
    todo = [entry for entry in entries if outcomes[entry.name].status is Status.PENDING]
    for entry in entries:
        if outcomes[entry.name].status is Status.FAILED:
            _warn(entry, outcomes[entry.name])

    written_at = _write_summary(recipe, entries, outcomes)
    settled = len(entries) - len(todo)
    progress("videos", settled, len(entries))
    try:
        with closing(run_isolated(partial(track_video, recipe), todo, workers=workers)) as ended:
            for done, (entry, outcome) in enumerate(ended, settled + 1):
                outcomes[entry.name] = _CRASHED if isinstance(outcome, Crash) else outcome
                _warn(entry, outcomes[entry.name])
                if time.monotonic() - written_at >= _SUMMARY_EVERY_S:
                    written_at = _write_summary(recipe, entries, outcomes)
                progress("videos", done, len(entries))
    finally:
        _write_summary(recipe, entries, outcomes)
    return list(outcomes.values())


def _warn(entry: Entry, outcome: Outcome) -> None:
    if outcome.message:
        verdict = " failed" if outcome.status is Status.FAILED else ""
        warnings.warn(f"{entry.name}{verdict}: {_on_one_line(outcome.message)}", stacklevel=3)


def _write_summary(recipe: Recipe, entries: Sequence[Entry], outcomes: dict[str, Outcome]) -> float:
    """Gives the time at which it was written."""
    with atomic_text(summary_path(recipe)) as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(SUMMARY_COLUMNS)
        for entry in entries:
            outcome = outcomes[entry.name]
            seconds = None if outcome.seconds is None else f"{outcome.seconds:.1f}"
            output = outcome.output.relative_to(recipe.folder).as_posix() if outcome.output else ""
            texts = map(_as_cell, (str(entry.video), output, outcome.message))
            writer.writerow([next(texts), outcome.status, outcome.frames, seconds, *texts])
    return time.monotonic()


def _as_cell(text: str) -> str:
    # A file's name need not be valid UTF-8.
    return as_text(_on_one_line(text).encode(errors="backslashreplace").decode())


def _on_one_line(text: str) -> str:
    return " ".join(text.splitlines())
