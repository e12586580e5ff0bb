import itertools
import random
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from support import shaky_game

import stillthere
from stillthere.formats.snapshots import read_snapshot, write_snapshot
from stillthere.tracking import checkpoint


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return shaky_game.write_video(tmp_path_factory.mktemp("resume") / "game.mp4")


def track(video, output, **options):
    """The rows, and all that was seen, to the last digit."""
    detector = shaky_game.ColorDetector()
    result = stillthere.track(video, detector=detector, target="ball", output=output, **options)
    return list(result.frames), [*result.sightings.frames, *result.sightings.backwards]


def stopping(*counts):
    """Ctrl-C, once in each pass, when each of these numbers of frames is done."""
    stops = {(stage, done) for stage in ("tracking", "tracking backwards") for done in counts}

    def report(stage, done, total):
        if (stage, done) in stops:
            stops.remove((stage, done))
            raise KeyboardInterrupt

    return report


@pytest.mark.parametrize("options", [{"live": True}, {"frame": 80}])
def test_a_run_stopped_again_and_again_gives_the_same_rows(video, tmp_path, monkeypatch, options):
    whole = track(video, tmp_path / "whole.csv", **options)
    assert whole[0][42]["ball"].state == "carried"
    frames = itertools.count(1)
    due = property(lambda self: next(frames) % 4 == 0)
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", due)
    stops, output, progress = 0, tmp_path / "ball.csv", stopping(*range(5, 90, 5))
    while not output.exists():
        try:
            resumed = track(video, output, resume=True, progress=progress, **options)
        except KeyboardInterrupt:
            stops += 1
    assert stops >= 17
    assert resumed == whole


def test_a_killed_process_resumes_to_the_same_rows(video, tmp_path):
    script = f"""
import os, threading, stillthere
from stillthere.tracking import checkpoint
from support import shaky_game
checkpoint.CHECKPOINT_EVERY_S, checkpoint.CHECKPOINT_SHARE = 0, 1e9
def kill_soon(stage, done, total):
    if (stage, done) == ("tracking", 30):
        threading.Timer({random.Random(2).random() / 20}, os.kill, (os.getpid(), 9)).start()
stillthere.track({str(video)!r}, detector=shaky_game.ColorDetector(), target="ball",
                 output={str(tmp_path / "ball.csv")!r}, progress=kill_soon)
"""
    killed = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[1])
    assert killed.returncode == -signal.SIGKILL
    done = []
    resumed = track(video, tmp_path / "ball.csv", resume=True, progress=lambda *r: done.append(r))
    assert done[0][1] >= 30
    assert resumed == track(video, tmp_path / "whole.csv")
    assert (tmp_path / "ball.csv").read_text() == (tmp_path / "whole.csv").read_text()


def test_a_checkpoint_without_the_association_is_refused(video, tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoint.Checkpoint, "is_due", True)
    with pytest.raises(KeyboardInterrupt):
        track(video, tmp_path / "ball.csv", progress=stopping(1))
    path = tmp_path / "ball.csv.partial" / checkpoint.CHECKPOINT
    saved = read_snapshot(path, "checkpoint")
    saved["state"]["source"] = {"next_id": 4, "latest": [], "beside_s": []}
    write_snapshot(path, saved, "checkpoint")
    with pytest.raises(stillthere.InputError, match="another release"):
        track(video, tmp_path / "ball.csv", resume=True)
