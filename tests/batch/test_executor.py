import math
import multiprocessing
import os
import time

import pytest

from stillthere.batch.executor import run_jobs
from stillthere.core.errors import InputError, StillthereError


@pytest.mark.parametrize("workers", [1, 2])
def test_results_come_in_order(workers):
    assert list(run_jobs(math.isqrt, [n * n for n in range(50)], workers=workers)) == [*range(50)]


def test_no_tasks_and_no_workers():
    assert list(run_jobs(math.isqrt, [])) == []
    with pytest.raises(InputError, match="--workers 0"):
        list(run_jobs(math.isqrt, [1], workers=0))


def test_a_failure_is_raised_without_waiting_for_the_other_jobs():
    with pytest.raises(ValueError, match="non-negative"):
        list(run_jobs(time.sleep, [-1, 3600, 3600], workers=2))
    assert multiprocessing.active_children() == []


def test_a_dead_worker_is_reported():
    with pytest.raises(StillthereError, match="worker process died"):
        list(run_jobs(os._exit, [1, 1], workers=2))


def test_the_cores_are_shared_out_among_the_workers(monkeypatch):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    monkeypatch.setattr("stillthere.batch.executor.usable_cores", lambda: 8)
    assert list(run_jobs(os.getenv, ["OMP_NUM_THREADS"] * 2)) == ["4", "4"]
    assert "OMP_NUM_THREADS" not in os.environ
