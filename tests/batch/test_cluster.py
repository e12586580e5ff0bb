"""On a real Dask scheduler with two worker processes, all on 127.0.0.1."""

import json
import socket
import sys
from pathlib import Path

import pytest
from support import batches
from support.batches import KILLED_ALWAYS, KILLED_ONCE, statuses
from support.command import run

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with distributed.LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        local_directory=str(tmp_path_factory.mktemp("dask")),
        # Dask serves health checks even with no dashboard, so that address is given too.
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "allowed_failures": 1},
    ) as started:
        yield started


def test_simulate_and_evaluate_give_what_they_give_locally(cluster, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # The workers stay where they were.
    files, scores = [], []
    for folder, *where in (("a", "--workers", 1), ("b", "--scheduler", cluster.scheduler_address)):
        assert run("simulate", folder, "--val", 3, *where).code == 0
        files.append([path.read_bytes() for path in sorted(Path(folder).rglob("*.*"))])
        outcome = run("evaluate", f"{folder}/val_data", "--model", "heuristic", "--json", *where)
        scores.append(json.loads(outcome.out)["videos"])
    assert len(files[0]) == 15 and files[0] == files[1]
    assert len(scores[0]) == 3 and scores[0] == scores[1]


def test_the_rows_are_those_of_a_local_run_though_a_worker_is_killed_midway(
    cluster, tmp_path, monkeypatch
):
    night = batches.Night.begin(tmp_path, monkeypatch)
    night.list(a="ball", b=KILLED_ONCE, c="pea", d="coin")
    outcome = run("batch", "boxes.csv", "-o", "there", "--scheduler", cluster.scheduler_address)
    assert outcome.code == 0, outcome.err
    assert night.notes("killed") and len(night.notes("process")) >= 2
    assert run("batch", "boxes.csv", "-o", "here", "--workers", 1).code == 0
    assert len(batches.rows("here")) == 4 and batches.rows("there") == batches.rows("here")
    assert not list(Path("there").glob("*.partial"))


def test_a_video_that_kills_every_worker_fails_alone(cluster, tmp_path, monkeypatch):
    batches.Night.begin(tmp_path, monkeypatch).list(good="ball", fatal=KILLED_ALWAYS)
    assert run("batch", "boxes.csv", "--scheduler", cluster.scheduler_address).code == 1
    assert statuses() == {"good": "done", "fatal": "failed"}


def test_workers_that_have_paused_for_memory_end_the_wait(cluster, tmp_path, monkeypatch):
    def pause_above(share, dask_worker):
        dask_worker.memory_manager.memory_pause_fraction = share

    batches.Night.begin(tmp_path, monkeypatch).list(a="ball")
    monkeypatch.setattr("stillthere.batch.cluster.STANDSTILL_S", 0.5)
    with distributed.Client(cluster, set_as_default=False) as client:
        client.wait_for_workers(2)
        client.run(pause_above, 1e-9)
        while not all(client.run(lambda dask_worker: dask_worker.status.name == "paused").values()):
            pass
        outcome = run("batch", "boxes.csv", "--scheduler", cluster.scheduler_address)
        client.run(pause_above, 0.8)
    assert outcome.code == 1 and "--memory-limit" in outcome.err
    assert statuses() == {"a": "pending"}


def test_no_scheduler_and_no_extra(tmp_path, monkeypatch):
    monkeypatch.setattr("stillthere.batch.cluster.CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        args = "simulate", tmp_path, "--val", 1, "--scheduler", "{}:{}".format(*deaf.getsockname())
        assert "No Dask scheduler answers" in run(*args).err
        monkeypatch.setitem(sys.modules, "distributed", None)
        assert 'pip install ".[cluster]"' in run(*args).err
