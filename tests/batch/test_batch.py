from pathlib import Path

import pytest
from support import batches, shaky_game, toy
from support.batches import KILLED_ALWAYS, KILLED_ONCE, RAISES, statuses, summary
from support.command import run

import stillthere
from stillthere.batch import running, video_job
from stillthere.batch.listing import list_videos
from stillthere.sources import detector
from stillthere.sources.settings import Settings
from stillthere.tracking import checkpoint
from stillthere.tracking.project import Project


@pytest.fixture
def night(tmp_path, monkeypatch):
    return batches.Night.begin(tmp_path, monkeypatch)


def test_one_worker_gives_the_rows_of_track_and_then_redoes_only_what_changed(night):
    night.list(a="ball", b="ball", c="ball")
    assert run("batch", "boxes.csv", "--workers", 1).code == 0
    stillthere.track("a.mp4", {"ball": toy.BALL}, source=toy.ColorSource, output="alone.csv")
    assert Path("results/a.csv").read_bytes() == Path("alone.csv").read_bytes()
    assert summary()["b"]["frames"] == str(toy.LENGTH)

    assert run("batch", "boxes.csv").out.startswith("0 done, 3 skipped, 0 failed.")
    assert len(night.notes("process")) == 1

    night.list(a="ball", b="pea", c="ball")
    toy.write_video("c.mp4", 30)
    assert run("batch", "boxes.csv", "--workers", 1).code == 0
    assert statuses() == {"a": "skipped", "b": "done", "c": "done"}
    assert stillthere.read_result("results/b.csv").targets == ("pea",)


def test_bad_videos_and_crashes_fail_alone(night):
    Path("junk.mp4").write_text("no video")
    night.list(fatal=KILLED_ALWAYS, junk="ball", unlucky=KILLED_ONCE, bug=RAISES, good="ball")
    with Path("boxes.csv").open("a") as table:
        table.write("gone.mp4,ball,1,1,9,9\ntypo.mp4,ball,1,1,9,nine\n")
    outcome = run("batch", "boxes.csv", "--workers", 2)
    assert outcome.code == 1 and "5 of 7 videos failed" in outcome.err
    assert set(batches.rows("results")) == {"unlucky.csv", "good.csv"}
    assert len(night.notes("killed")) == 2
    causes = {
        "fatal": "died",
        "junk": "junk.mp4",
        "bug": "a bug",
        "gone": "exist",
        "typo": "line 8",
    }
    for name, cause in causes.items():
        assert summary()[name]["status"] == "failed" and cause in summary()[name]["message"]


def test_an_interrupted_batch_says_what_is_left(night, monkeypatch):
    def one_then_ctrl_c(job, tasks, workers):
        yield tasks[0], job(tasks[0])
        raise KeyboardInterrupt

    night.list(a="ball", b="ball")
    monkeypatch.setattr(running, "run_isolated", one_then_ctrl_c)
    assert run("batch", "boxes.csv").code != 0
    assert statuses() == {"a": "done", "b": "pending"}


def test_a_long_video_goes_on_from_its_checkpoint(night, monkeypatch):
    seen = []

    class Stumbling(toy.ColorSource):
        def observe(self, frame, believed):
            seen.append(frame.index)
            if len(seen) == 2:
                raise MemoryError
            return super().observe(frame, believed)

    monkeypatch.setattr(checkpoint, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(checkpoint, "WORTH_KEEPING_S", 0)
    night.list(a="ball")
    (entry,) = list_videos(Path("boxes.csv"), has_targets=False, has_fps=False)
    recipe = video_job.Recipe(night.folder, Project(settings=Settings(source=Stumbling)))
    assert video_job.track_video(recipe, entry).status == "failed"
    assert video_job.track_video(recipe, entry).frames == toy.LENGTH
    assert seen[:4] == [0, 1, 1, 2]


def test_a_process_loads_a_detector_once(tmp_path, monkeypatch):
    loads = []
    taught = shaky_game.ColorDetector()
    monkeypatch.setattr(detector, "as_detector", lambda *args: loads.append(args) or taught)
    for _ in range(3):
        detector.DetectorSetup(Settings(detector=tmp_path / "cups.safetensors", classes=("ball",)))
    assert len(loads) == 1


@pytest.mark.parametrize(
    ("args", "message"),
    [
        (["."], "Nothing says what to track"),
        (["a.mp4"], "is one video"),
        (["none.csv"], "does not exist"),
        (["notes", "--detector", "x"], "has no videos"),
        ([".", "--detector", "x"], "x does not exist"),
        (["boxes.csv", "--target", "ball"], "needs --detector"),
        (["boxes.csv", "--model", "guess"], "guess"),
        (["boxes.csv", "-o", "."], "would overwrite an input"),
        (["boxes.csv", "--workers", 2, "--scheduler", "x"], "does not go with"),
    ],
)
def test_what_would_fail_every_video_is_refused_before_any_work(night, args, message):
    night.list(a="ball", boxes="ball")
    outcome = run("batch", *args)
    assert outcome.code == 1 and message in outcome.err
    assert not Path("results").exists()
