import json
import sys

import pytest
from support.command import run
from support.two_cups import write_project

from stillthere.web import server
from stillthere.web.session import Session


def test_it_listens_on_this_machine_only_and_names_a_port_that_is_taken(video, monkeypatch):
    with server.listen(0) as listener:
        host, port = listener.getsockname()
        assert host == "127.0.0.1"
        assert f"Port {port} is in use" in run("open", video, "--no-browser", "--port", port).err
        monkeypatch.setattr(server, "USUAL_PORT", port)
        with server.listen(None) as other:
            assert other.getsockname()[1] != port


def test_without_the_extra_it_says_what_to_install(video, monkeypatch):
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    outcome = run("open", video, "--no-browser")
    assert (outcome.code, "needs the web extra" in outcome.err) == (1, True)


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["absent.mp4"], "does not exist"),
        (["notes.json"], "not a stillthere project"),
        (["game.mp4", "--project", "notes.json"], "not a stillthere project"),
        (["game.mp4", "--project", "game.mp4"], "overwrite an input"),
        (["game.mp4", "--project", "game.txt"], "End it in .json"),
        (["game.mp4", "--model", "oracle"], "oracle"),
    ],
)
def test_what_cannot_be_opened_is_refused_and_left_alone(video, monkeypatch, words, cause):
    monkeypatch.chdir(video.parent)
    video.with_name("notes.json").write_text("{}")
    before = {file: file.read_bytes() for file in video.parent.iterdir()}
    outcome = run("open", *words, "--no-browser", "--port", 0)
    assert (outcome.code, cause in outcome.err) == (1, True)
    assert {file: file.read_bytes() for file in video.parent.iterdir()} == before


@pytest.mark.parametrize("is_the_video", [True, False])
def test_an_address_is_refused_without_its_password(video, is_the_video):
    address = "rtsp://me:open sesame@127.0.0.1:1/cam.json?key=sesame"
    words = [address] if is_the_video else [video, "--project", address]
    outcome = run("open", *words, "--no-browser", "--port", 0)
    assert (outcome.code, "is an address" in outcome.err) == (1, True)
    assert "sesame" not in outcome.err + outcome.out


def test_a_project_learns_where_its_video_has_gone(video):
    path = write_project(video)
    Session.open(video.rename(video.with_name("trial 1.mp4")), path, quality="best").close()
    saved = json.loads(path.read_text())
    assert (saved["video"]["path"], saved["settings"]["quality"]) == ("trial 1.mp4", "best")
    assert saved["objects"][0]["name"] == "ball"
