import errno
import io
import json
import threading
import time
from contextlib import ExitStack, closing
from dataclasses import replace
from unittest.mock import create_autospec

import numpy as np
import pytest
from fastapi.testclient import TestClient
from PIL import Image
from support import toy, two_cups
from support.two_cups import BALL, Eyes, green_cup_box, said

import stillthere
from stillthere import ModelError, Row, State
from stillthere.detection import teaching
from stillthere.results.exports import FORMATS
from stillthere.web import editor
from stillthere.web.routes import make_app
from stillthere.web.session import Session
from stillthere.web.teaching import examples
from stillthere.web.views import doubtful_frames


class Tab:
    """Asks what the page asks, of an app in this process."""

    def __init__(self, session):
        self.session = session
        self.http = TestClient(make_app(session), base_url="http://127.0.0.1:7845")
        self.revision = self.state()["project"]["revision"]

    def state(self, **query):
        return self.http.get("/api/state", params=query).json()

    def send(self, method, path, **body):
        answer = self.http.request(method, path, json={"revision": self.revision, **body})
        self.revision = answer.json().get("revision", self.revision)
        return answer

    def put(self, objects=(BALL,), corrections=()):
        return self.send("PUT", "/api/project", objects=objects, corrections=corrections)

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
        return self.result()["frames"][frame][1][0][4]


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


def test_undo_and_redo_go_through_the_file(tab, open_tab):
    tab.put()
    tab.run("track")
    tab.put(corrections=[said(40, "in", green_cup_box(40))])
    assert tab.holders_on(25) == ["3"]
    assert tab.send("POST", "/api/project/undo").json()["canRedo"]
    assert tab.holders_on(25) == open_tab().holders_on(25) == ["2"]
    assert not tab.send("POST", "/api/project/redo").json()["canRedo"]
    assert tab.holders_on(25) == open_tab().holders_on(25) == ["3"]


@pytest.mark.parametrize("other", ["tab", "server"])
def test_a_change_to_an_old_revision_is_refused(tab, open_tab, other):
    second = Tab(tab.session) if other == "tab" else open_tab()
    tab.put()
    refusal = second.put([{**BALL, "name": "marble"}])
    assert refusal.status_code == 409
    assert "another tab" in refusal.json()["error"]
    assert second.send("POST", "/api/project/undo").status_code == 409
    assert [thing["name"] for thing in second.state()["project"]["objects"]] == ["ball"]


def test_a_full_disk_is_reported_and_changes_nothing(tab, monkeypatch):
    def fail(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    saved = tab.put().json()
    monkeypatch.setattr(editor, "atomic_text", fail)
    assert "No space left" in tab.put([]).json()["error"]
    assert tab.state()["project"] == saved


def test_a_project_that_was_damaged_while_open_is_not_overwritten(tab):
    tab.put()
    tab.session.editor.path.write_text("{ my notes")
    assert "is not JSON" in tab.put([]).json()["error"]
    assert tab.session.editor.path.read_text() == "{ my notes"


def test_rows_come_while_tracking_and_cancelling_keeps_them(open_tab):
    arrived, may_go_on = threading.Event(), threading.Event()

    def pause(index):
        if index == 30:
            arrived.set()
            may_go_on.wait(60)

    tab = open_tab(source=Eyes(before_each=pause))
    tab.put()
    job = tab.http.post("/api/jobs/track").json()
    assert arrived.wait(60)
    running = tab.state(job=job["id"], since=28)["job"]
    assert (running["done"], running["total"]) == (30, toy.LENGTH)
    assert [frame[0] for frame in running["live"]] == [28, 29]
    assert tab.http.post("/api/jobs/track").status_code == 409
    assert tab.put([{**BALL, "name": "marble"}]).status_code == 200
    tab.http.delete("/api/jobs")
    may_go_on.set()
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
    result = stillthere.track_project(tab.session.editor.path)
    for format in FORMATS:
        result.export(tmp_path / "own", format)
        assert tab.http.get(f"/api/downloads/{format}").content == (tmp_path / "own").read_bytes()
    assert tab.http.get("/api/downloads/holders").text.count("\n") == 1 + 2 * toy.LENGTH
    assert tab.run("video")["status"] == "done"
    (tmp_path / "drawn.mp4").write_bytes(tab.http.get("/api/downloads/video").content)
    assert stillthere.open_video(tmp_path / "drawn.mp4").count() == toy.LENGTH


def test_a_detector_is_taught_all_that_is_in_view_on_the_marked_frames(tab, monkeypatch):
    ball = {"id": 1, "name": "ball", "role": "target", "frame": 0, "point": [30, 90]}
    cups = [
        {"id": 2, "name": "cup 1", "role": "holder", "frame": 0, "box": list(toy.CUP)},
        {"id": 3, "name": "cup 2", "role": "holder", "frame": 40, "box": list(green_cup_box(40))},
    ]
    tab.put([ball, *cups])
    tab.run("track")
    teach = create_autospec(teaching.teach)
    teach.side_effect = lambda *_, output, progress: output.write_bytes(b"weights")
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
    change = {"revision": tab.revision, "objects": [BALL], "corrections": []}
    assert tab.http.put("/api/project", json=change, headers=headers).status_code == status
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
        ("{}", "no 'objects'"),
        (json.dumps({"objects": [{**BALL, "frame": 99}], "corrections": []}), "past the end"),
        (
            json.dumps({"objects": [{**BALL, "name": "a\nb"}], "corrections": []}),
            "cannot be a name",
        ),
    ],
)
def test_a_bad_change_is_refused_with_its_cause(tab, body, cause):
    answer = tab.http.put(
        "/api/project", content=body, headers={"Content-Type": "application/json"}
    )
    assert (answer.status_code, cause in answer.json()["error"]) == (400, True)


def test_each_doubtful_stretch_is_offered_once_until_it_is_corrected():
    sureness = [1, 0.5, 0.2, 1, 0.5, *[1] * 10, 0.4, 1]
    rows = [Row(at, at / 10, "ball", None, State.CARRIED, (), s) for at, s in enumerate(sureness)]
    assert doubtful_frames(rows, corrected=()) == [2, 15]
    assert doubtful_frames(rows, corrected={3}) == [15]
