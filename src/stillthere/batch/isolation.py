"""Runs long jobs so that one which ends its process fails alone."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Executor, Future, wait
from dataclasses import dataclass
from typing import TypeVar

from stillthere.batch.cluster import Cluster
from stillthere.batch.executor import RECOUNT_EVERY_S, Workers, local_pools, process_count

Task = TypeVar("Task")
Result = TypeVar("Result")

_LOCAL_TRIES = 2


@dataclass(frozen=True, slots=True)
class Crash:
    """In place of a result: the job's process died each time that it was tried."""


def run_isolated(
    job: Callable[[Task], Result], tasks: Sequence[Task], *, workers: Workers = None
) -> Generator[tuple[Task, Result | Crash], None, None]:
    """Yield each task with `job(task)` as it ends. What a job raises stops the rest.

    A worker outlives its jobs, so what a job caches is there for the next.
    """
    if not tasks:
        return
    if isinstance(workers, Cluster):
        yield from _on_cluster(job, tasks, workers)
    else:
        yield from _on_processes(job, tasks, process_count(workers, len(tasks)))


def _on_processes(
    job: Callable[[Task], Result], tasks: Sequence[Task], count: int
) -> Generator[tuple[Task, Result | Crash], None, None]:
    waiting = deque((task, 1) for task in tasks)
    running: dict[Future[Result], tuple[Task, int, Executor]] = {}
    idle: list[Executor] = []
    # A pool breaks as a whole when a process dies, so each process is a pool of its own.
    with local_pools(count) as new_pool:
        while waiting or running:
            while waiting and len(running) < count:
                pool = idle.pop() if idle else new_pool(1)
                try:
                    future = pool.submit(job, waiting[0][0])
                except BrokenExecutor:
                    continue  # It died between two jobs.
                running[future] = (*waiting.popleft(), pool)
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, tries, pool = running.pop(future)
                if not isinstance(future.exception(), BrokenExecutor):
                    idle.append(pool)
                    yield task, future.result()
                    continue
                pool.shutdown()
                if tries < _LOCAL_TRIES:
                    waiting.append((task, tries + 1))
                else:
                    yield task, Crash()


def _on_cluster(
    job: Callable[[Task], Result], tasks: Sequence[Task], cluster: Cluster
) -> Generator[tuple[Task, Result | Crash], None, None]:
    waiting = deque(tasks)
    running: dict[Future[Result], Task] = {}
    with cluster.connect() as pool:
        while waiting or running:
            # One job a worker: Dask would blame a death on the jobs that are queued there too.
            room = max(pool.size(), 1)
            while waiting and len(running) < room:
                task = waiting.popleft()
                running[pool.submit(job, task)] = task
            for future in wait(running, RECOUNT_EVERY_S, FIRST_COMPLETED).done:
                has_crashed = isinstance(future.exception(), pool.crash)
                yield running.pop(future), Crash() if has_crashed else future.result()
