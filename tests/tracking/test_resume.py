import errno
import itertools
import json
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import toy

import stillthere
from stillthere import InputError
from stillthere.tracking import checkpoint

START = 75  # Of 130 frames, 55 are tracked forwards, and 76 backwards.


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return toy.write_video(tmp_path_factory.mktemp("resume") / "game.mp4", 130)


@pytest.fixture(autouse=True)
def checkpoint_often(monkeypatch):
    frames = itertools.count(1)
    due = property(lambda self: next(frames) % 10 == 0)
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", due)


def track(video, output, fail_at=None, failure=KeyboardInterrupt, **options):
    """Returns how many frames the source looked at."""
    looks = []

    class Failing(toy.ColorSource):
        def observe(self, frame, believed):
            if len(looks) == fail_at:
                raise failure
            looks.append(frame.index)
            return super().observe(frame, believed)

    options = {"frame": START, "output": output, "source": Failing, **options}
    stillthere.track(video, toy.BALL_AT_THE_END, **options)
    return len(looks)


@pytest.mark.parametrize(("live", "stop"), [(True, 33), (False, 5), (False, 33), (False, 97)])
def test_an_interrupted_run_resumes_to_the_same_rows(video, tmp_path, live, stop):
    all_looks = track(video, tmp_path / "whole.csv", live=live)
    with pytest.raises(KeyboardInterrupt):
        track(video, tmp_path / "ball.csv", stop, live=live)
    assert not (tmp_path / "ball.csv").exists()
    looks = track(video, tmp_path / "ball.csv", live=live, resume=True)
    assert looks <= all_looks - stop + 10
    for suffix in (".csv", ".meta.json"):
        assert (tmp_path / f"ball{suffix}").read_text() == (tmp_path / f"whole{suffix}").read_text()
    assert not (tmp_path / "ball.csv.partial").exists()


def test_a_killed_process_resumes_to_the_same_rows(video, tmp_path):
    script = f"""
import os, signal, threading, stillthere
from stillthere.tracking import checkpoint
from support import toy
checkpoint.CHECKPOINT_EVERY_S, checkpoint.CHECKPOINT_SHARE = 0, 1e9
def kill_soon(stage, done, total):
    if (stage, done) == ("tracking", 20):
        threading.Timer({random.Random(1).random() / 50}, os.kill, (os.getpid(), 9)).start()
stillthere.track({str(video)!r}, toy.BALL_AT_THE_END, frame={START}, source=toy.ColorSource,
                 output={str(tmp_path / "ball.csv")!r}, progress=kill_soon)
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1])
    assert killed.returncode == -signal.SIGKILL
    looks = track(video, tmp_path / "ball.csv", resume=True)
    assert looks <= track(video, tmp_path / "whole.csv") - 20
    assert (tmp_path / "ball.csv").read_text() == (tmp_path / "whole.csv").read_text()


def test_a_full_disk_keeps_the_earlier_result_and_marks_the_new_rows_partial(video, tmp_path):
    (tmp_path / "ball.csv").write_text("earlier")
    with pytest.raises(OSError, match="No space"):
        track(video, tmp_path / "ball.csv", 33, OSError(errno.ENOSPC, "No space left"), force=True)
    assert (tmp_path / "ball.csv").read_text() == "earlier"
    folder = tmp_path / "ball.csv.partial"
    assert json.loads((folder / "rows.meta.json").read_text())["complete"] is False
    with pytest.warns(UserWarning, match="partial"):
        assert len(stillthere.read_result(folder / "rows.csv").frames) == 33


def test_a_checkpoint_is_not_used_for_another_job(video, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        track(video, tmp_path / "ball.csv", 33)
    with pytest.raises(InputError, match="differs from this one in: mode, end"):
        track(video, tmp_path / "ball.csv", resume=True, live=True, end=99)
    assert (tmp_path / "ball.csv.partial" / "checkpoint.npz").exists()


def test_long_work_is_not_thrown_away_for_want_of_resume(video, tmp_path, monkeypatch):
    with pytest.raises(KeyboardInterrupt):
        track(video, tmp_path / "ball.csv", 33)
    monkeypatch.setattr(checkpoint, "WORTH_KEEPING_S", 0)
    with pytest.raises(InputError, match="Add --resume"):
        track(video, tmp_path / "ball.csv")


def test_a_damaged_checkpoint_is_refused(video, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        track(video, tmp_path / "ball.csv", 33)
    next((tmp_path / "ball.csv.partial").glob("*.jsonl")).write_text("")
    with pytest.raises(InputError, match="damaged"):
        track(video, tmp_path / "ball.csv", resume=True)


def test_two_runs_cannot_write_one_output(video, tmp_path):
    def start_another(*_):
        track(video, tmp_path / "ball.csv")

    with pytest.raises(InputError, match="Another run"):
        track(video, tmp_path / "ball.csv", progress=start_another)


def test_a_folder_of_the_users_is_never_taken_for_a_checkpoint(video, tmp_path):
    (tmp_path / "ball.csv.partial").mkdir()
    (tmp_path / "ball.csv.partial" / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="in the way"):
        track(video, tmp_path / "ball.csv")
