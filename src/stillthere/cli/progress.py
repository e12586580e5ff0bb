"""Progress, always on standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from stillthere.core.progress import Progress

LOG_EVERY_S = 10.0


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage on a terminal; in a log, a line now and then."""
    if not sys.stderr.isatty():
        yield _log_lines()
        return
    from rich import progress
    from rich.console import Console

    columns = (
        progress.TextColumn("{task.description:<18}"),
        progress.BarColumn(),
        progress.MofNCompleteColumn(),
        progress.TimeRemainingColumn(elapsed_when_finished=True),
    )
    tasks: dict[str, progress.TaskID] = {}
    with progress.Progress(
        *columns, console=Console(stderr=True), redirect_stdout=False, refresh_per_second=4
    ) as bars:

        def report(stage: str, done: int, total: int | None) -> None:
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage, total=total)
            bars.update(tasks[stage], completed=done, total=total and max(total, done))

        yield report


def _log_lines() -> Progress:
    logged_at: dict[str, float] = {}
    finished: set[str] = set()

    def report(stage: str, done: int, total: int | None) -> None:
        now = time.monotonic()
        if done == total and stage not in finished:
            finished.add(stage)
        elif now - logged_at.setdefault(stage, now) < LOG_EVERY_S:
            return
        logged_at[stage] = now
        print(f"{stage}: {done}" + (f"/{total}" if total else ""), file=sys.stderr, flush=True)

    return report
