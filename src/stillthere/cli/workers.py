"""The options that say where a command's jobs run."""

from __future__ import annotations

from typing import TYPE_CHECKING, Annotated

from typer import Option

from stillthere.core.errors import InputError

if TYPE_CHECKING:
    from stillthere.batch.executor import Workers

# fmt: off
Processes = Annotated[int | None, Option("--workers", metavar="N", min=1, help=(
    "Processes to use.  [default: all cores]"))]
Scheduler = Annotated[str | None, Option("--scheduler", metavar="ADDRESS", help=(
    "Run on this Dask cluster, whose workers see the same files. Needs the cluster extra."))]
# fmt: on


def choose_workers(processes: int | None, scheduler: str | None) -> Workers:
    from stillthere.batch.cluster import Cluster

    if scheduler is None:
        return processes
    if not scheduler.strip():
        raise InputError("--scheduler is empty.\nGive an address, such as tcp://HOST:8786.")
    if processes is not None:
        raise InputError(
            "--workers does not go with --scheduler: a cluster has its own.\nLeave one out."
        )
    return Cluster(scheduler)
