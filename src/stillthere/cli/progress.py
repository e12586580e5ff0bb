"""Progress, always on standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from stillthere.core.progress import Progress

LEAST_WAIT_S = 10.0
MOST_LINES_A_STAGE = 4
WAIT_GROWTH = 5


@contextmanager
def progress_bars() -> Iterator[Progress]:
    """A bar for each stage on a terminal; in a log, a few lines for each."""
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
    """At most a line for each quarter of a stage. With no total, each wait is longer."""
    logged_at: dict[str, float] = {}
    parts: dict[str, int] = {}
    waits: dict[str, float] = {}

    def report(stage: str, done: int, total: int | None) -> None:
        now, logged = time.monotonic(), parts.get(stage, 0)
        waited_s = now - logged_at.setdefault(stage, now)
        if total:
            part = min(MOST_LINES_A_STAGE * done // total, MOST_LINES_A_STAGE)
            is_due = part > logged and (done >= total or waited_s >= LEAST_WAIT_S)
        else:
            part, is_due = logged, waited_s >= waits.get(stage, LEAST_WAIT_S)
        if is_due:
            logged_at[stage], parts[stage], waits[stage] = now, part, WAIT_GROWTH * waited_s
            print(f"{stage}: {done}" + (f"/{total}" if total else ""), file=sys.stderr, flush=True)

    return report
