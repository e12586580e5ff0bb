"""`stillthere track --detections` and `stillthere export`."""

import csv
import io
import json
import subprocess
import sys

import numpy as np
import pytest
from support.boxes import FPS, SIZE, course, detect, shell_game, write_csv
from support.command import run

import stillthere
from stillthere.formats.box_files import read_boxes
from stillthere.video import VideoWriter


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    folder = tmp_path_factory.mktemp("game")
    boxes = write_csv(folder / "boxes.csv", detect(180, shell_game()), labelled=True)
    outcome = run("track", "--detections", boxes, "--fps", FPS, "-o", folder / "rows.csv")
    assert outcome.code == 0, outcome.err
    return folder / "rows.csv"


@pytest.fixture
def mouse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    things = {"mouse": course(30, 24, (0, 200, 240), (20, 340, 240))}
    return write_csv(tmp_path / "mouse.csv", detect(30, things, [(280, 180, 400, 300)]))


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_the_result_has_a_row_for_each_frame_and_object(game):
    assert len(table(game.read_text())) == 3 * 180
    meta = json.loads(game.with_suffix(".meta.json").read_text())
    assert (meta["mode"], meta["classes"]) == ("hindsight", {"1": "cup", "2": "ball", "3": "cup"})


def test_events_and_time_spent(game):
    events = table(run("export", game, "--format", "events").out)
    told = [(row["event"], row["holder"]) for row in events if row["target"] == "2"]
    assert told == [("covered", "1"), ("carried", "1"), ("revealed", "1")]
    assert float(events[1]["duration_s"]) == pytest.approx(40 / FPS, abs=0.2)
    spent = table(run("export", game, "--format", "time-spent").out)
    ball = {
        (row["state"], row["holder"]): float(row["seconds"])
        for row in spent
        if row["target"] == "2"
    }
    assert ball["carried", "1"] == pytest.approx(40 / FPS, abs=0.2)
    assert sum(ball.values()) == pytest.approx(180 / FPS, abs=1e-3)


@pytest.mark.parametrize("name", ["out.txt", "out.xml", "out.json"])
def test_export_gives_the_same_boxes_on_the_same_frames(game, tmp_path, name):
    assert run("export", game, "-o", tmp_path / name).code == 0
    rows = [(r.frame, int(r.target), *r.box) for r in stillthere.read_result(game).rows() if r.box]
    back = sorted((e.frame, e.id, *e.box) for e in read_boxes(tmp_path / name).entries)
    assert np.array(back) == pytest.approx(np.array(rows), abs=0.011)


def test_pandas_tables(game):
    pytest.importorskip("pandas")
    result = stillthere.read_result(game)
    rows = result.to_pandas()
    assert list(rows.columns) == game.read_text().splitlines()[0].split(",")
    assert set(rows[rows.state == "carried"].holder) == {"1"}
    assert result.to_pandas("time-spent").seconds.sum() == pytest.approx(3 * 180 / FPS, abs=1e-3)


def test_names_stay_text_in_a_spreadsheet_and_in_xml(mouse):
    track = "track", "--detections", mouse, "--fps", FPS, "--shelter", "=a<b=280,180,400,300"
    assert run(*track).code == 0
    for format in ("csv", "events", "time-spent"):
        rows = table(run("export", "mouse-tracks.csv", "--format", format).out)
        assert rows[-1]["holder"] == "'=a<b"
    assert run(*track, "--format", "cvat").code == 0
    assert read_boxes("mouse-tracks.xml").entries[-1].holder == "=a<b"


def test_a_video_gives_times_and_size_and_can_be_drawn_on(mouse):
    with VideoWriter("mouse.mp4", SIZE, 10) as writer:
        for _ in range(32):
            writer.write(np.full((SIZE[1], SIZE[0], 3), 90, np.uint8))
    extras = "--render", "drawn.mp4", "--sightings", "seen.jsonl", "--holders", "holders.csv"
    outcome = run("track", "mouse.mp4", "--detections", mouse, "-o", "rows.csv", *extras)
    assert outcome.code == 0, outcome.err
    result = stillthere.read_result("rows.csv")
    assert (result.size, len(result.frames), result.frames[-1].time) == (SIZE, 32, 3.1)
    assert stillthere.open_video("drawn.mp4").count() == 32
    assert stillthere.reason("seen.jsonl").frames[3]["1"].state == "visible"


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ([], "frame rate"),
        (["--fps", "0"], "above 0"),
        (["--fps", "30", "-o", "mouse.csv"], "overwrite an input"),
        (["--fps", "30", "--size", "big"], "1920x1080"),
        (["--fps", "30", "--box", "1,2,3,4"], "--box does not go with"),
        (["--fps", "30", "--render", "x.mp4"], "no video"),
        (["--fps", "30", "--shelter", "7=1,2,30,40"], "cannot name a shelter"),
        (["--fps", "30", "--size", "64x48", "--shelter", "a=100,2,300,40"], "outside the picture"),
    ],
)
def test_a_mistake_is_named_and_nothing_is_written(mouse, flags, message):
    before = mouse.read_bytes()
    outcome = run("track", "--detections", mouse, *flags)
    assert (outcome.code, message in outcome.err) == (1, True), outcome.err
    assert [path.read_bytes() for path in mouse.parent.iterdir()] == [before]


@pytest.mark.parametrize("mode", [[], ["--live"]])
@pytest.mark.parametrize("content", ["", "3,-1,5,5,20,20,0.01\n"])
def test_a_file_with_nothing_to_follow_gives_an_empty_result(mouse, mode, content):
    mouse.write_text(content)
    outcome = run("track", "--detections", mouse, "--fps", FPS, "-o", "-", *mode)
    assert (outcome.code, table(outcome.out)) == (0, [])


def test_export_never_overwrites_its_input(game):
    assert "overwrite an input" in run("export", game, "-o", game, "--format", "mot").err


def test_pytorch_is_not_imported(mouse):
    script = (
        "import sys, numpy, stillthere;"
        "stillthere.track_detections('mouse.csv', fps=30).export('out.xml');"
        "stillthere.BoxTracker(30).update([], image=numpy.zeros((48, 64, 3), 'uint8'));"
        "sys.exit('torch' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
