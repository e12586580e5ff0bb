"""What a second run may take over from the first, and what it must do again."""

import json
import shutil
from contextlib import suppress
from pathlib import Path

import pytest
from support import shaky_game, toy, two_cups
from support.command import run

import stillthere
from stillthere.batch import running

BALL = ("--box", "ball=" + ",".join(map(str, toy.BALL)))
BOXES = "frame,x1,y1,x2,y2,score\n" + "".join(f"{n},10,10,50,50,0.8\n" for n in range(6))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    def in_this_process(job, tasks, workers):
        yield from ((task, job(task)) for task in tasks)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "run_isolated", in_this_process)
    toy.stand_in(monkeypatch.setattr)
    for day, length in (("day1", 6), ("day2", 8)):
        Path(day).mkdir()
        toy.write_video(f"{day}/cam.mp4", length)
    Path("d.csv").write_text(BOXES)


def succeeded(*args):
    outcome = run(*args)
    assert outcome.code == 0, outcome.err
    return outcome.out


def test_a_batch_goes_on_in_a_folder_that_was_moved_and_keeps_a_users_measures():
    succeeded("batch", "day1", *BALL)
    shutil.move("results", "moved")
    assert "1 skipped" in succeeded("batch", "day1", *BALL, "-o", "moved")
    Path("moved/measures.csv").write_text("mine\n")
    assert "--force" in run("batch", "day1", *BALL, "-o", "moved").err


def test_a_forced_batch_replaces_a_videos_own_result_before_anothers():
    for day in ("day1", "day2"):
        succeeded("batch", day, *BALL)
    succeeded("batch", "day2", *BALL, "--end", 7, "--force")
    results = map(stillthere.read_result, ("results/cam.csv", "results/cam-2.csv"))
    assert [len(result.frames) for result in results] == [6, 7]


def test_a_batch_of_detections_takes_min_score_and_notices_another_video():
    Path("jobs.csv").write_text("video,detections\nday1/cam.mp4,d.csv\n")
    succeeded("batch", "jobs.csv")
    shutil.copy("day2/cam.mp4", "day1/cam.mp4")
    assert "1 done" in succeeded("batch", "jobs.csv")
    succeeded("batch", "jobs.csv", "--min-score", 0.9)
    assert Path("results/day1/cam.csv").read_text().count("\n") == 1


def test_a_set_ups_own_detections_are_not_laid_on_other_videos():
    Path("set-up.json").write_text('{"settings": {"detections": "d.csv"}}')
    Path("jobs.csv").write_text("video,detections\nday1/cam.mp4,d.csv\nday2/cam.mp4,\n")
    assert "1 done, 0 skipped, 1 failed" in run("batch", "jobs.csv", "--project", "set-up.json").out


def test_a_flag_replaces_a_projects_setting_also_with_the_usual_value():
    objects = [{"name": "ball", "box": toy.BALL}]
    document = {"video": "day1/cam.mp4", "objects": objects, "settings": {"model": "last-seen"}}
    Path("p.json").write_text(json.dumps(document))
    for flags, model in (((), "last-seen"), (("--model", "belief"), "belief")):
        succeeded("track", "p.json", *flags, "-o", "p.csv")
        assert stillthere.read_result("p.csv").meta["settings"]["model"] == model


def test_a_projects_detector_may_be_given_another_class(monkeypatch):
    monkeypatch.setattr(
        "stillthere.sources.detector._loaded", lambda *_: shaky_game.ColorDetector()
    )
    shaky_game.write_video(Path("shaky.mp4"))
    Path("p.json").write_text('{"video": "shaky.mp4", "settings": {"detector": "d", "end": 5}}')
    succeeded("track", "p.json", "--target", "ball", "-o", "p.csv")
    succeeded("track", "p.json", "--target", "ball", "--target", "cup", "-o", "p.csv")
    assert stillthere.read_result("p.csv").targets == ("ball", "cup")


def test_dense_live_rows_are_the_same_on_standard_output():
    Path("d.csv").write_text(BOXES + "199,100,100,140,140,0.9\n")
    flags = ("track", "--detections", "d.csv", "--fps", 10, "--live", "--dense", "-o")
    succeeded(*flags, "rows.csv")
    assert succeeded(*flags, "-") == Path("rows.csv").read_text()


@pytest.mark.parametrize("flags", [(), ("--live",), ("--dense",), ("--shelter", "nest=1,1,9,9")])
def test_detections_without_a_box_give_no_rows(flags):
    Path("d.csv").write_text("frame,x1,y1,x2,y2,score\n")
    succeeded("track", "day1/cam.mp4", "--detections", "d.csv", *flags, "--sightings", "s.jsonl")
    assert Path("d-tracks.csv").read_text().count("\n") == 1


class Stop(Exception):
    pass


@pytest.mark.parametrize("in_project", [False, True])
def test_a_run_that_is_stopped_at_every_stage_gives_the_rows_of_an_unbroken_one(in_project):
    """Both passes, a holder on a frame of its own, and a correction's second look."""
    two_cups.write_video(Path("v.mp4"))
    objects = [
        {"name": "ball", "box": toy.BALL, "frame": 3},
        {"name": "cup", "role": "holder", "box": two_cups.green_cup_box(9), "frame": 9},
    ]
    Path("p.json").write_text(json.dumps({"objects": objects}))
    Path("own.json").write_text(json.dumps({"video": "v.mp4", "objects": objects}))
    eyes = two_cups.Eyes(finds_green_cup=False, blind_on=range(66, 80))
    options = {"corrections": ["ball=104,84,116,96@76"], "source": eyes}
    unbroken = stillthere.track_project("p.json", "v.mp4", **options)
    needed, eyes.looked_at, stops = len(eyes.looked_at), [], set()

    def stop(stage, done, total):
        if stage != "hindsight" and done in (3, 11) and len(eyes.looked_at) not in stops:
            stops.add(len(eyes.looked_at))
            raise Stop

    given, result = ["own.json"] if in_project else ["p.json", "v.mp4"], None
    while result is None:
        with suppress(Stop):
            result = stillthere.track_project(
                *given, output="o.csv", resume=True, progress=stop, **options
            )
    assert len(stops) > 6 and len(eyes.looked_at) == needed
    assert result.frames == unbroken.frames
    assert result.meta["models"] == unbroken.meta["models"]
