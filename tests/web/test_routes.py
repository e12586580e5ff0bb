import errno
import io
import json
import shutil
import time
import zipfile
from contextlib import ExitStack, closing
from dataclasses import replace
from unittest.mock import create_autospec

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from support import toy, two_cups
from support.two_cups import BALL, NEST, Eyes, Gate, green_cup_box, said

import stillthere
from stillthere import ModelError, Row, State
from stillthere.core.boxes import Box
from stillthere.core.rows import TrackedFrame
from stillthere.detection import teaching
from stillthere.results.exports import FOLDER_FORMATS, FORMATS
from stillthere.tracking.marks import marks_of
from stillthere.tracking.project import Project
from stillthere.web import editor
from stillthere.web.answers import Answers
from stillthere.web.routes import make_app
from stillthere.web.session import Session
from stillthere.web.teaching import examples


def added(thing):
    return {"kind": "object", "key": thing["id"], "isNew": True, "after": thing}


def removed(thing):
    return {"kind": "object", "key": thing["id"], "before": thing}


def renamed(before, after):
    return {"kind": "object", "key": 1, "before": {"name": before}, "after": {"name": after}}


def told(correction):
    return {"kind": "correction", "key": [1, correction["frame"]], "after": correction}


class Tab:
    """Asks what the page asks, of an app in this process."""

    def __init__(self, session):
        self.session = session
        self.http = TestClient(make_app(session), base_url="http://127.0.0.1:7845")

    def state(self, **query):
        return self.http.get("/api/state", params=query).json()

    def edit(self, *changes, **more):
        return self.http.patch("/api/project", json={"changes": changes, **more})

    def put(self, objects=(BALL,), corrections=()):
        return self.edit(*map(added, objects), *map(told, corrections))

    def run(self, kind):
        self.http.post(f"/api/jobs/{kind}").raise_for_status()
        return self.wait()

    def wait(self):
        while (job := self.state()["job"])["status"] == "running":
            time.sleep(0.01)
        return job

    def result(self):
        return self.http.get("/api/result").json()

    def holders_on(self, frame):
        return self.result()["frames"][frame][2][0][4]


@pytest.fixture
def open_tab(video):
    with ExitStack() as stack:
        yield lambda path=video, source=None, **options: Tab(
            stack.enter_context(closing(Session.open(path, source=source or Eyes(), **options)))
        )


@pytest.fixture
def tab(open_tab):
    return open_tab()


def test_only_looking_writes_nothing(tab, video):
    assert "<title>stillthere" in tab.http.get("/").text
    assert tab.http.get("/api/frames/3").status_code == 200
    assert list(video.parent.iterdir()) == [video]


def test_frames_are_exact_in_any_order(tab, video):
    frames = list(stillthere.open_video(video).frames())
    for index in (40, 39, 38, 41, 45, 79, 10, 0, 12):
        answer = tab.http.get(f"/api/frames/{index}")
        image = np.asarray(Image.open(io.BytesIO(answer.content)), float)
        errors = [np.abs(image - frame.image).mean() for frame in frames]
        assert errors[index] == pytest.approx(min(errors), abs=0.05)
        assert float(answer.headers["x-time"]) == frames[index].time
    assert "past the end" in tab.http.get("/api/frames/80").json()["error"]
    assert "before the start" in tab.http.get("/api/frames/-1").json()["error"]
    assert tab.http.get("/api/frames/70").status_code == 200


def test_a_folder_of_images_keeps_its_rate_in_the_project(open_tab, tmp_path):
    (folder := tmp_path / "frames").mkdir()
    for index in range(5):
        Image.fromarray(two_cups.image(index)).save(folder / f"{index}.png")
    open_tab(folder, fps=4).put()
    again = open_tab(tmp_path / "frames.stillthere.json")
    assert again.http.get("/api/frames/2").headers["x-time"] == "0.5"


def test_a_correction_goes_through_the_file(tab, open_tab):
    tab.put()
    tab.run("track")
    assert tab.holders_on(25) == open_tab().holders_on(25) == ["2"]
    tab.edit(told(said(40, "in", green_cup_box(40))))
    assert tab.holders_on(25) == open_tab().holders_on(25) == ["3"]


@pytest.mark.parametrize("other", ["tab", "server"])
def test_two_new_things_with_one_id_and_name_both_hold(tab, open_tab, other):
    second = Tab(tab.session) if other == "tab" else open_tab()
    tab.put()
    twin = {**BALL, "box": list(toy.CUP)}
    for _ in range(2):  # The second time, as if the answer had been lost.
        assert second.put([twin]).json()["added"] == {**twin, "id": 2, "name": "target 2"}
    assert [thing["name"] for thing in tab.state()["project"]["objects"]] == ["ball", "target 2"]


def test_no_id_is_used_again_even_by_another_server(tab, open_tab):
    tab.put()
    tab.edit(removed(BALL))
    assert open_tab().put().json()["added"]["id"] == 2


def test_what_another_tab_has_done_since_is_not_lost(tab):
    tab.put([BALL, NEST], [{**said(40, "in"), "holder": 2}])
    tab.edit(renamed("ball", "marble"))
    before = tab.state()["project"]
    refusals = [
        tab.edit(removed(NEST)),
        tab.edit(renamed("pea", "bean"), isStrict=True),
        tab.edit(renamed("marble", "bean"), told({**said(41, "in"), "holder": 7})),
    ]
    assert [own.status_code for own in refusals] == [409] * 3
    assert tab.state()["project"] == before


def test_a_full_disk_is_reported_and_changes_nothing(tab, monkeypatch):
    def fail(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    saved = tab.put().json()["project"]
    monkeypatch.setattr(editor, "atomic_text", fail)
    assert "No space left" in tab.edit(removed(BALL)).json()["error"]
    assert tab.state()["project"] == saved


def test_a_project_that_was_damaged_while_open_is_not_overwritten(tab):
    tab.put()
    tab.session.editor.path.write_text("{ my notes")
    answer = tab.edit(removed(BALL))
    assert (answer.status_code, "is not JSON" in answer.json()["error"]) == (503, True)
    assert tab.session.editor.path.read_text() == "{ my notes"


def test_rows_come_while_tracking_and_cancelling_keeps_them(open_tab):
    gate = Gate()
    tab = open_tab(source=Eyes(before_each=gate.at_frame(30)))
    tab.put()
    job = tab.http.post("/api/jobs/track").json()
    assert gate.reached.wait(60)
    running = tab.state(job=job["id"], since=28)["job"]
    assert (running["done"], running["total"]) == (30, toy.LENGTH)
    assert [frame[0] for frame in running["live"]] == [28, 29]
    assert tab.http.post("/api/jobs/track").json()["id"] == job["id"]
    assert tab.http.post("/api/jobs/video").status_code == 409
    assert tab.edit(renamed("ball", "marble")).status_code == 200
    tab.http.delete("/api/jobs")
    gate.opened.set()
    assert tab.wait()["status"] == "cancelled"
    assert (len(tab.result()["frames"]), tab.result()["isComplete"]) == (31, False)
    assert not tab.http.get("/api/downloads/meta").json()["complete"]
    assert tab.run("track")["status"] == "done"
    assert (len(tab.result()["frames"]), tab.result()["isComplete"]) == (toy.LENGTH, True)


def test_a_failed_job_says_why(open_tab):
    def no_model(*_):
        raise ModelError("The model is not there.")

    tab = open_tab(source=no_model)
    assert "nothing to track" in tab.run("track")["error"]
    tab.put()
    assert tab.run("track")["error"] == "The model is not there."


def test_every_download_is_what_the_project_gives_elsewhere(tab, tmp_path):
    assert "Nothing has been tracked" in tab.http.get("/api/downloads/csv").json()["error"]
    tab.put(corrections=[said(40, "in", green_cup_box(40))])
    tab.run("track")
    result = stillthere.track_project(tab.session.editor.path, source=Eyes())
    for format in FORMATS:
        result.export(tmp_path / "own", format)
        assert tab.http.get(f"/api/downloads/{format}").content == (tmp_path / "own").read_bytes()
    assert tab.http.get("/api/downloads/holders").text.count("\n") == 1 + 2 * toy.LENGTH
    assert ",distance,," in tab.http.get("/api/downloads/measures").text
    assert tab.run("plot")["status"] == "done"
    assert tab.http.get("/api/downloads/plot").content.startswith(b"\x89PNG")
    assert tab.run("video")["status"] == "done"
    (tmp_path / "drawn.mp4").write_bytes(tab.http.get("/api/downloads/video").content)
    assert stillthere.open_video(tmp_path / "drawn.mp4").count() == toy.LENGTH


def test_a_folder_comes_as_a_zip_that_works_anywhere(tab, tmp_path):
    tab.put()
    tab.run("track")
    for format in FOLDER_FORMATS:
        assert tab.run(f"{format}-folder")["error"] is None
        (folder := tmp_path / format).mkdir()
        tab.session.solution().result.export(folder, format)
        packed = zipfile.ZipFile(
            io.BytesIO(tab.http.get(f"/api/downloads/{format}-folder").content)
        )
        files = {name: packed.read(name) for name in packed.namelist() if not name.endswith("/")}
        own = (file.relative_to(folder) for file in folder.rglob("*") if file.is_file())
        assert files.keys() == {f"game-{format}/{file.as_posix()}" for file in own} != set()
        assert not any(bytes(tab.session.scratch) in content for content in files.values())


def test_a_detector_is_taught_all_that_is_in_view_on_the_marked_frames(tab, monkeypatch):
    ball = {"id": 1, "name": "ball", "role": "target", "frame": 0, "point": [30, 90]}
    cups = [
        {"id": 2, "name": "cup 1", "role": "holder", "frame": 0, "box": list(toy.CUP)},
        {"id": 3, "name": "cup 2", "role": "holder", "frame": 40, "box": list(green_cup_box(40))},
    ]
    tab.put([ball, *cups])
    tab.run("track")
    teach = create_autospec(teaching.teach)
    teach.side_effect = lambda *_, output, **__: output.write_bytes(b"weights")
    monkeypatch.setattr(teaching, "teach", teach)
    assert tab.run("detector")["status"] == "done"
    assert tab.http.get("/api/downloads/detector").content == b"weights"
    _, taught = teach.call_args.args
    counts = {at: {name: len(boxes) for name, boxes in by.items()} for at, by in taught.items()}
    assert counts == {0: {"ball": 1, "cup": 2}, 40: {"cup": 2}}
    assert taught[0]["ball"][0] == pytest.approx(toy.BALL, abs=1)


def test_a_cup_that_was_not_yet_followed_is_not_taught_as_background(open_tab):
    class FindsCupsLate(toy.ColorSource):
        def observe(self, frame, believed):
            seen = super().observe(frame, believed)
            return replace(seen, sightings=seen.sightings[: 1 if frame.index < 4 else None])

    tab = open_tab(source=FindsCupsLate)
    cup = {"id": 2, "name": "cup", "role": "holder", "frame": 40, "box": list(toy.cup_box(40))}
    tab.put([BALL, cup])
    tab.run("track")
    taught = {frame: set(classes) for frame, classes in examples(tab.session).items()}
    assert taught == {4: {"ball", "cup"}, 40: {"cup"}}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "elsewhere.test"}, 400),
        ({"Host": "127.0.0.1.elsewhere.test:7845"}, 400),
        ({"Origin": "http://elsewhere.test"}, 403),
        ({"Origin": "http://127.0.0.1:8000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Sec-Fetch-Site": "cross-site"}, 403),
        ({"Host": "localhost:9000", "Origin": "http://localhost:9000"}, 200),
    ],
)
def test_other_sites_are_refused(tab, headers, status):
    assert tab.http.get("/api/frames/0", headers=headers).status_code == status
    edit = {"changes": [added(BALL)]}
    assert tab.http.patch("/api/project", json=edit, headers=headers).status_code == status
    assert tab.session.editor.path.exists() == (status == 200)


@pytest.mark.parametrize(
    "path", ["/game.mp4", "/page/..%2Froutes.py", "/api/downloads/..%2Fgame.mp4", "/docs"]
)
def test_no_other_file_is_served(tab, path):
    assert tab.http.get(path).status_code == 404


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("{", "malformed"),
        ("[]", "malformed"),
        ("{}", "malformed"),
        (json.dumps({"changes": [{"kind": "colour"}]}), "malformed"),
        (json.dumps({"changes": [added({**BALL, "frame": 99})]}), "past the end"),
        (json.dumps({"changes": [added({**BALL, "name": "a\nb"})]}), "cannot be a name"),
    ],
)
def test_a_bad_change_is_refused_with_its_cause(tab, body, cause):
    answer = tab.http.patch(
        "/api/project", content=body, headers={"Content-Type": "application/json"}
    )
    assert (answer.status_code, cause in answer.json()["error"]) == (400, True)


def test_every_answer_still_holds_after_tracking_afresh(open_tab, video):
    """The second source finds no green cup by itself, so its holders' numbers differ."""
    tab = open_tab()
    tab.put([BALL, NEST])
    tab.run("track")
    answers = tab.http.get("/api/result/40").json()["targets"]["1"]["answers"]
    said_by_words = {own["words"]: own["corrections"] for own in answers}
    assert said_by_words["In nest"] == [{**said(40, "in"), "holder": 2}]
    assert said_by_words["Not in that one"] == [{**said(40, "not"), "in": list(toy.cup_box(40))}]
    assert said_by_words["That is right"] == [said(40, "in", toy.cup_box(40))]
    (green,) = (own for own in answers if own["box"] == list(green_cup_box(40)))
    tab.edit(*map(told, green["corrections"]))

    shutil.rmtree(video.with_name("game.mp4.stillthere.sightings"))
    again = open_tab(source=Eyes(finds_green_cup=False))
    again.run("track")
    frame = again.session.solution().result.frames[40]
    (holder,) = frame["ball"].holders
    assert frame.holders[holder] == pytest.approx(green_cup_box(40), abs=1)
    assert again.result()["said"]["1 40"].endswith(f"({holder})")


def test_two_that_were_hidden_together_are_judged_where_one_comes_out():
    def frame(index):
        def row(name, x, is_hidden):
            state, holders = (State.CONTAINED, ("nest",)) if is_hidden else (State.VISIBLE, ())
            box = Box(50, 50, 60, 60) if is_hidden else Box(x, 50, x + 10, 60)
            return Row(index, index / 10, name, box, state, holders, 1.0, 1.0 - is_hidden)

        rows = row("a", 38, 10 <= index < 30), row("b", 62, index >= 15)
        return TrackedFrame(index, index / 10, rows, {"nest": Box(45, 45, 65, 65)})

    result = stillthere.Result([frame(index) for index in range(40)], toy.SIZE, 10)
    marks = marks_of({"a": toy.BALL, "b": toy.CUP}, shelters={"nest": (45, 45, 65, 65)})
    answers = Answers(result, Project().adding(marks))
    (doubt,) = (own for own in result.review() if own.target == "a" and "together" in own.reason)
    assert answers.frame_to_judge(doubt) == 30
    assert answers.on(frame(30), frame(30)["a"])["answers"][-1]["corrections"] == [
        {"target": 1, "frame": 30, "kind": "in", "holder": 3},
        {"target": 2, "frame": 30, "kind": "here", "box": [38, 50, 48, 60]},
    ]


def test_cups_that_crossed_are_judged_where_they_have_parted():
    def frame(index):
        cups = {"2": Box(0, 0, 20, 30).moved(4 * index, 0), "3": Box(40, 0, 60, 30)}
        ball = Box.around(*cups["2"].center, 8, 8)
        row = Row(index, index / 10, "ball", ball, State.CARRIED, ("2",), 1.0)
        return TrackedFrame(index, index / 10, (row,), cups)

    result = stillthere.Result([frame(index) for index in range(30)], toy.SIZE, 10)
    (doubt,) = (own for own in result.review() if "overlapped" in own.reason)
    answers = Answers(result, Project().adding(marks_of({"ball": toy.BALL})))
    assert (doubt.worst_frame < 12, answers.frame_to_judge(doubt)) == (True, 15)
