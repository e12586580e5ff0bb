"""An existing Dask cluster, as a standard `Executor`."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Executor, Future
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from stillthere.core.errors import InputError, MissingExtraError, StillthereError

Result = TypeVar("Result")

LOG = logging.getLogger("stillthere")
CONNECT_TIMEOUT_S = 10
STANDSTILL_S = 20.0

_ONE_JOB_A_PROCESS = threading.Lock()


@dataclass(frozen=True, slots=True)
class Cluster:
    """Its workers must have this package, and see the same files under the same paths."""

    address: str

    @contextmanager
    def connect(self) -> Iterator[ClusterPool]:
        """Leaving the block drops the jobs that wait, and leaves the cluster running."""
        try:
            from distributed import Client
        except ImportError:
            raise MissingExtraError("cluster", "--scheduler") from None
        try:
            client = Client(self.address, timeout=CONNECT_TIMEOUT_S, set_as_default=False)
        except (OSError, ValueError, RuntimeError) as error:
            raise InputError(
                f"No Dask scheduler answers at {self.address} ({error}).\n"
                "Give the address that `dask scheduler` prints, such as tcp://HOST:8786."
            ) from None
        try:
            pool = ClusterPool(client)
            pool.warn_of_idleness()
            yield pool
        except CancelledError:
            raise StillthereError(
                f"The scheduler at {self.address} has gone, or has cancelled the jobs.\n"
                "Run the command again once it is back."
            ) from None
        finally:
            client.close()


class ClusterPool(Executor):
    """Dask gives a dead worker's job to another, until the job has outlived too many."""

    def __init__(self, client: Any) -> None:
        from distributed import KilledWorker

        self.crash: type[Exception] = KilledWorker
        """What such a job's future raises."""
        self._client = client
        self._executor = client.get_executor(pure=False)
        self._moving_at = self._asked_at = time.monotonic()

    def submit(self, fn: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        if self._client.status != "running":
            raise CancelledError
        # As one opaque call, or Dask would search the arguments for tasks of its own.
        return self._executor.submit(_stillthere, partial(fn, *args, **kwargs))

    def size(self) -> int:
        """The workers at this moment: on a shared cluster they come and go."""
        count = len(self._threads())
        self._refuse_a_standstill()
        return count

    def warn_of_idleness(self) -> None:
        if not (threads := self._threads()):
            LOG.warning("The cluster has no workers yet. Waiting for one.")
        elif max(threads) > 1:
            LOG.warning(
                "A worker runs one job at a time, however many threads it has. "
                "To use every core, start the workers with --nworkers N --nthreads 1."
            )

    def _refuse_a_standstill(self) -> None:
        """Dask pauses a worker that is short of memory, and a loaded model never frees any."""
        if time.monotonic() - self._asked_at < STANDSTILL_S / 4:
            return
        self._asked_at = time.monotonic()
        workers = list(self._client.run(_paused_at, on_error="ignore").values())
        if not workers or None in workers:
            self._moving_at = self._asked_at
        elif self._asked_at - self._moving_at > STANDSTILL_S:
            raise StillthereError(
                f"Every worker has paused for lack of memory, at a limit of "
                f"{max(workers) / 1e6:.0f} MB.\n"
                "Start them with --memory-limit 2GB or more, and run this again."
            )

    def _threads(self) -> list[int]:
        if self._client.status != "running":
            raise CancelledError
        try:
            return list(self._client.nthreads().values())
        except OSError:
            raise CancelledError from None


def _paused_at(dask_worker: Any) -> int | None:
    """Its limit in bytes, if it has paused and has no job left to finish."""
    is_stuck = dask_worker.status.name == "paused" and not dask_worker.state.executing_count
    return int(dask_worker.memory_manager.memory_limit or 0) if is_stuck else None


def _stillthere(call: Callable[[], Result]) -> Result:
    """Dask names the tasks after this function. Jobs share models and warning filters."""
    with _ONE_JOB_A_PROCESS:
        return call()
