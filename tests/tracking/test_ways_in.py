"""One request gives the same rows whichever way it comes in, and again from its sightings."""

import json
import os
import threading
from pathlib import Path

import numpy as np
import pytest
from support import shaky_game, toy
from support.command import run
from support.toy import colour_boxes

import stillthere
from stillthere import Correction, InputError, Tracker
from stillthere.batch import running
from stillthere.formats.rows import row_to_record

NEST = (120, 60, 150, 90)
GREEN_AT = 10


def text(numbers):
    return ",".join(map(str, numbers))


FLAGS = [
    *("--box", f"ball={text(toy.BALL)}", "--box", f"die={text(toy.GREEN)}@{GREEN_AT}"),
    *("--holder", f"cup={text(toy.CUP)}", "--shelter", f"nest={text(NEST)}"),
    *("--correct", "ball=gone@56", "--end", "70"),
]
KEYWORDS = {
    "box": {"ball": toy.BALL, "die": toy.GREEN},
    "frame": {"die": GREEN_AT},
    "holders": {"cup": toy.CUP},
    "shelters": {"nest": NEST},
    "corrections": [Correction("ball", 56)],
    "end": 70,
}


def write_project(live):
    document = {
        "video": "game.mkv",
        "settings": {"end": 70, "live": live},
        "objects": [
            {"name": "ball", "box": toy.BALL},
            {"name": "die", "box": toy.GREEN, "frame": GREEN_AT},
            {"name": "cup", "role": "holder", "box": toy.CUP},
            {"name": "nest", "role": "shelter", "box": NEST},
        ],
        "corrections": [{"target": "ball", "frame": 56, "kind": "gone"}],
    }
    Path("set-up.json").write_text(json.dumps(document))
    return "set-up.json"


def by_command(*args, output="out.csv"):
    outcome = run(*args)
    assert outcome.code == 0, outcome.err
    return stillthere.read_result(output)


def command(live):
    return by_command("track", "game.mkv", *FLAGS, *["--live"] * live, "-o", "out.csv")


def array(live):
    images = np.array([frame.image for frame in stillthere.open_video("game.mkv").frames()])
    return stillthere.track(images, fps=toy.FPS, live=live, **KEYWORDS)


def generator(live):
    return stillthere.track(stillthere.open_video("game.mkv").frames(), live=live, **KEYWORDS)


def project(live):
    return stillthere.track_project(write_project(live))


def project_by_command(live):
    return by_command("track", write_project(live), "-o", "out.csv")


def batch(live):
    Path("jobs.csv").write_text(f"video\n{write_project(live)}\n")
    return by_command("batch", "jobs.csv", output="results/set-up.csv")


def pipe(live):
    os.mkfifo("pipe")
    data = Path("game.mkv").read_bytes()
    threading.Thread(target=Path("pipe").write_bytes, args=[data], daemon=True).start()
    return stillthere.track("pipe", **KEYWORDS)


def tracker(live):
    own = Tracker({"ball": toy.BALL}, holders={"cup": toy.CUP}, shelters={"nest": NEST})
    for frame in stillthere.open_video("game.mkv").frames(0, 70):
        if frame.index == GREEN_AT:
            own.add("die", box=toy.GREEN)
        if frame.index == 56:
            own.correct("ball")
        own.update(frame)
    return own.result()


@pytest.fixture(autouse=True)
def in_a_folder_with_the_game(tmp_path, monkeypatch):
    def in_this_process(job, tasks, workers):
        yield from ((task, job(task)) for task in tasks)

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(running, "run_isolated", in_this_process)
    toy.stand_in(monkeypatch.setattr)
    toy.write_video("game.mkv")


def records(result):
    return [row_to_record(row) for row in result.rows()]


BOTH_MODES = (command, array, generator, project, project_by_command, batch)


@pytest.mark.parametrize(
    ("way", "live"),
    [*((way, live) for way in BOTH_MODES for live in (False, True)), (pipe, True), (tracker, True)],
)
def test_every_way_in_gives_the_same_rows(way, live):
    expected = stillthere.track("game.mkv", live=live, **KEYWORDS)
    ball, die = list(expected.rows("ball")), list(expected.rows("die"))
    assert (ball[42].holders, ball[57].box, die[0].frame) == (("cup",), None, GREEN_AT * live)
    assert records(way(live)) == records(expected)


def from_pixels(**options):
    return stillthere.track("game.mkv", toy.BALL_AT_THE_END, frame=75, **options)


def from_a_taught_detector(**options):
    video = shaky_game.write_video(Path("shaky.mp4"))
    return stillthere.track(video, detector=shaky_game.ColorDetector(), target="ball", **options)


def from_a_function(**options):
    return stillthere.track("game.mkv", detector=colour_boxes, target="0", **options)


def from_all_that_a_function_finds(**options):
    return stillthere.track("game.mkv", detector=colour_boxes, **options)


def from_a_file_of_boxes(**options):
    rows = [(n, *row) for n in range(toy.LENGTH) for row in colour_boxes(toy.image(n))]
    Path("d.csv").write_text("frame,x1,y1,x2,y2,score,label\n" + "\n".join(map(text, rows)))
    return stillthere.track_detections("d.csv", fps=toy.FPS, size=toy.SIZE, **options)


SOURCES = (
    from_pixels,
    from_a_taught_detector,
    from_a_function,
    from_all_that_a_function_finds,
    from_a_file_of_boxes,
)


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize("source", SOURCES)
def test_the_stored_sightings_give_the_runs_rows(source, live):
    plain = source(live=live)
    said = Correction(plain.targets[0], 77)
    result = source(live=live, shelters={"nest": (10, 70, 50, 110)}, corrections=[said])
    assert result.frames[-3][said.target].box is None or source is from_a_taught_detector
    result.save_sightings("seen.jsonl")
    assert records(stillthere.reason("seen.jsonl", live=live)) == records(result) != records(plain)


@pytest.mark.parametrize("source", [from_a_function, from_all_that_a_function_finds])
def test_a_function_may_be_the_detector(source):
    rows = [row for row in source().frames[42].rows if row.state != "visible"]
    assert [row.state for row in rows] == ["carried"]
    assert rows[0].box.iou(toy.ball_box(42)) > 0.3


def test_a_tracker_takes_a_detector_too():
    own = Tracker(detector=colour_boxes, target="0")
    rows = [own.update(frame)["0"] for frame in stillthere.open_video("game.mkv").frames()]
    assert rows == list(from_a_function(live=True).rows())


def test_a_removed_target_gets_no_more_rows_and_keeps_those_that_it_had():
    own = Tracker({"ball": toy.BALL, "die": toy.GREEN})
    for index in range(10):
        if index == 4:
            own.remove("die")
        last = own.update(toy.image(index))
    assert ([row.target for row in last.rows], set(last.holders)) == (["ball"], {"3"})
    for result in (own.result(), stillthere.reason(own.result())):
        assert [row.frame for row in result.rows("die")] == [0, 1, 2, 3]


def test_a_project_is_a_set_up_for_many_videos():
    Path("night").mkdir()
    for name in "ab":
        toy.write_video(f"night/{name}.mp4")
    assert run("batch", "night", "--project", write_project(False)).code == 0
    for name in "ab":
        result = stillthere.read_result(f"results/{name}.csv")
        assert result.targets == ("ball", "die") and set(result.shelters) == {"nest"}
        assert result.frames[57]["ball"].holders == ("cup",)  # Its corrections are its own video's.
    assert "b.mp4,ball" in Path("results/measures.csv").read_text()


@pytest.mark.parametrize(
    "call",
    [
        lambda: stillthere.track(5, toy.BALL),
        lambda: stillthere.track(None, toy.BALL),
        lambda: stillthere.track("game.mkv", 5),
        lambda: stillthere.track("game.mkv", toy.BALL, frame=1.5),
        lambda: stillthere.track("game.mkv", toy.BALL, end="9"),
        lambda: stillthere.track("game.mkv", toy.BALL, fps="30"),
        lambda: stillthere.track("game.mkv", toy.BALL, output=5),
        lambda: stillthere.track("game.mkv", toy.BALL, model=5),
        lambda: stillthere.track("game.mkv", toy.BALL, corrections=[(1, 4)]),
        lambda: stillthere.track("game.mkv", toy.BALL, corrections=[Correction(1, "4")]),
        lambda: stillthere.track("game.mkv", toy.BALL, shelters={"nest": 5}),
        lambda: stillthere.track("game.mkv", detector=5),
        lambda: stillthere.track("game.mkv", detector=lambda image: "boxes"),
        lambda: stillthere.track_detections(5, fps=30),
        lambda: stillthere.track_project(5),
        lambda: stillthere.reason(5),
        lambda: Tracker(toy.BALL).restore({}),
    ],
)
def test_a_wrong_type_is_an_input_error(call):
    with pytest.raises(InputError):
        call()
