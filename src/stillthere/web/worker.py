"""Slow work, one job at a time, in a thread that can be cancelled."""

from __future__ import annotations

import logging
import secrets
import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from stillthere.core.errors import StillthereError
from stillthere.web.changes import ConflictError

LOG = logging.getLogger("stillthere")
STOP_WAIT_S = 10.0


class Cancelled(BaseException):
    """Unwinds a job from inside its progress report, past any `except Exception`."""


@dataclass(slots=True)
class Job:
    kind: str
    id: str = field(default_factory=lambda: secrets.token_hex(4))
    status: Literal["running", "done", "cancelled", "failed"] = "running"
    stage: str = "starting"
    done: int = 0
    total: int | None = None
    error: str | None = None
    live: list[Any] = field(default_factory=list)
    """Frames for the page to show before the result is there."""
    is_unwanted: bool = False
    is_fetched: bool = False
    """Whether the file that it made has been downloaded."""

    def report(self, stage: str, done: int, total: int | None) -> None:
        self.stage, self.done, self.total = stage, done, total
        if self.is_unwanted:
            raise Cancelled

    def to_json(self, since: int) -> dict[str, Any]:
        names = ("id", "kind", "status", "stage", "done", "total", "error")
        flags = {"isStopping": self.is_unwanted, "isFetched": self.is_fetched}
        return {**{name: getattr(self, name) for name in names}, **flags, "live": self.live[since:]}


class Worker:
    def __init__(self) -> None:
        self.job: Job | None = None
        self._thread: threading.Thread | None = None
        self._lock = threading.Lock()

    def start(self, kind: str, work: Callable[[Job], None]) -> Job:
        """Asking for what is under way gives that job."""
        with self._lock:
            if self.job and self.job.status == "running":
                if self.job.kind == kind and not self.job.is_unwanted:
                    return self.job
                raise ConflictError(f"Still busy {self.job.stage}.\nWait for it, or cancel it.")
            job = self.job = Job(kind)
            self._thread = threading.Thread(target=_run, args=(job, work), name=kind, daemon=True)
            self._thread.start()
            return job

    def cancel(self) -> None:
        if self.job:
            self.job.is_unwanted = True

    def close(self) -> None:
        self.cancel()
        if self._thread:
            self._thread.join(STOP_WAIT_S)


def explain(error: Exception) -> str:
    """The cause, in words for the page."""
    if isinstance(error, StillthereError):
        return str(error)
    if isinstance(error, OSError):
        place = f": {error.filename}" if error.filename else ""
        return f"{error.strerror or error}{place}.\nCheck the path, its permissions and the disk."
    return f"{type(error).__name__}: {error}\nThis is a fault in stillthere. The terminal has more."


def _run(job: Job, work: Callable[[Job], None]) -> None:
    try:
        work(job)
        job.status = "done"
    except Cancelled:
        job.status = "cancelled"
    except Exception as error:
        if not isinstance(error, StillthereError | OSError):
            LOG.exception("The %s job failed.", job.kind)
        job.error, job.status = explain(error), "failed"
    job.live = []
