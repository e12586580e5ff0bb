"""Runs independent jobs on all cores, or on a cluster."""

from __future__ import annotations

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future, ProcessPoolExecutor, wait
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import TypeVar

from stillthere.batch.cluster import Cluster
from stillthere.core.errors import InputError, StillthereError

Task = TypeVar("Task")
Result = TypeVar("Result")

Workers = int | Cluster | None
"""A number of local processes, a cluster, or None for all cores."""

RECOUNT_EVERY_S = 2.0
_TASKS_AHEAD_PER_WORKER = 8
_THREAD_LIMITS = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMBA_NUM_THREADS",
    "OPENCV_FOR_THREADS_NUM",
)


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def process_count(workers: int | None, tasks: int) -> int:
    if workers is not None and workers < 1:
        raise InputError(f"--workers {workers} is too few.\nGive 1 or more.")
    return min(workers or usable_cores(), tasks)


def run_jobs(
    job: Callable[[Task], Result], tasks: Sequence[Task], *, workers: Workers = None
) -> Generator[Result, None, None]:
    """Yield `job(task)` for each task, in order. The first failure stops the rest and is raised.

    `workers` defaults to all cores; one worker runs in this process. Jobs and tasks must pickle,
    and a script that asks for several workers needs an `if __name__ == "__main__"` guard.
    """
    if isinstance(workers, Cluster):
        with workers.connect() as cluster:
            yield from _in_order(cluster, job, tasks, cluster.size, cluster.crash)
    elif (count := process_count(workers, len(tasks))) <= 1:
        yield from map(job, tasks)
    else:
        with local_pools(count) as new_pool:
            yield from _in_order(new_pool(count), job, tasks, lambda: count, BrokenExecutor)


def _in_order(
    pool: Executor,
    job: Callable[[Task], Result],
    tasks: Sequence[Task],
    size: Callable[[], int],
    crash: type[Exception],
) -> Iterator[Result]:
    running: deque[Future[Result]] = deque()
    ahead = 1

    def oldest() -> Result:
        while not wait([running[0]], RECOUNT_EVERY_S).done:
            size()  # Raises if a cluster has gone, whose futures may never end.
        return running.popleft().result()

    try:
        for number, task in enumerate(tasks):
            if number % ahead == 0:
                ahead = max(size(), 1) * _TASKS_AHEAD_PER_WORKER
            running.append(pool.submit(job, task))
            while len(running) >= ahead:
                yield oldest()
        while running:
            yield oldest()
    except crash:
        raise StillthereError(
            "A worker process died, perhaps for lack of memory.\n"
            "Run the command again with fewer workers."
        ) from None


@contextmanager
def local_pools(processes: int) -> Iterator[Callable[[int], Executor]]:
    """Makes pools of a given size, which end with the block. So many processes share the cores."""
    # Forking is unsafe once OpenCV, Numba or PyTorch has started threads.
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    threads = max(usable_cores() // processes, 1)
    with _threads_each(threads), lifeline, held_end, ExitStack() as pools:
        try:
            yield lambda size: pools.enter_context(
                ProcessPoolExecutor(size, context, _start_worker, (lifeline,))
            )
        except BaseException:
            held_end.close()
            raise


@contextmanager
def _threads_each(threads: int) -> Iterator[None]:
    """Libraries read these as they load, which is before a worker runs any code of ours."""
    unset = [name for name in _THREAD_LIMITS if name not in os.environ]
    os.environ.update(dict.fromkeys(unset, str(threads)))
    try:
        yield
    finally:
        for name in unset:
            os.environ.pop(name, None)


def _start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and end as soon as it gives up or is killed."""

    def watch() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
