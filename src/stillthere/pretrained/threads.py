"""Share a machine's cores out among the processes that are running models on it."""

from __future__ import annotations

import atexit
import hashlib
import os
import platform
import time
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

import cv2

from stillthere.core.outputs import cache_folder

RECOUNT_EVERY_S = 2.0
IDLE_AFTER_S = 10.0
"""A process that has run no model for so long, such as a page left open, needs no share."""


def thread_limit() -> int:
    """How many threads a model may use when it has the machine to itself."""
    # OpenCV knows the cores that this process may really use, in a container too.
    return _asked_for() or cv2.getNumThreads()


def thread_share() -> int:
    """How many threads a model should use now. Asking marks this process as busy."""
    busy = _busy_processes(int(time.monotonic() / RECOUNT_EVERY_S))
    return _asked_for() or max(thread_limit() // busy, 1)


def _asked_for() -> int:
    # OpenMP takes a list, of which the first is for the outermost loops.
    return int(os.environ.get("OMP_NUM_THREADS", "").partition(",")[0] or 0)


@lru_cache(maxsize=1)
def _busy_processes(_period: int) -> int:
    """Each keeps a file fresh, so one that was killed soon stops counting."""
    count = 0
    with suppress(OSError):  # without a cache to write in, a process takes itself to be alone
        own = _own_mark(os.getpid())
        own.parent.mkdir(parents=True, exist_ok=True)
        own.touch()
        now = own.stat().st_mtime
        for mark in own.parent.iterdir():
            with suppress(FileNotFoundError):
                if now - mark.stat().st_mtime < IDLE_AFTER_S:
                    count += 1
                else:
                    mark.unlink()
    return max(count, 1)


@cache
def _own_mark(process: int) -> Path:
    # Machines may share a home folder, and jobs that are pinned to other cores are no rivals.
    cores = sorted(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else []
    place = hashlib.sha256(f"{platform.node()} {cores}".encode()).hexdigest()[:16]
    mark = cache_folder() / "busy" / place / str(process)
    atexit.register(_remove, mark)
    return mark


def _remove(mark: Path) -> None:
    with suppress(OSError):
        mark.unlink()
