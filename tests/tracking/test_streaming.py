import json
import os
import socket
import threading
import time
from itertools import pairwise

import cv2
import pytest
from support import toy

import stillthere
from stillthere import Box, InputError, Row, State, TrackedFrame
from stillthere.reasoning.solver.skipping import predicted
from stillthere.video import stream


@pytest.fixture(scope="module")
def recording(tmp_path_factory):
    return toy.write_video(tmp_path_factory.mktemp("stream") / "game.mkv")


@pytest.fixture
def never_late(monkeypatch):
    monkeypatch.setattr(stream, "MAX_LAG_S", 1e6)


def in_background(work):
    threading.Thread(target=work, daemon=True).start()


def pipe_of(recording, folder):
    os.mkfifo(folder / "pipe")
    in_background(lambda: (folder / "pipe").write_bytes(recording.read_bytes()))
    return folder / "pipe"


def track(video, **options):
    return stillthere.track(video, toy.BALL, **{"source": toy.ColorSource, **options})


def test_a_pipe_gives_the_rows_of_a_live_run(recording, tmp_path, never_late):
    result = track(pipe_of(recording, tmp_path))
    assert result.frames == track(recording, live=True).frames
    assert (result.meta["mode"], result.meta["skipped_frames"]) == ("live", 0)


def test_rows_are_on_disk_while_the_stream_is_still_sending(recording, tmp_path, never_late):
    data, output = recording.read_bytes(), tmp_path / "ball.csv"
    ten_rows = threading.Event()
    midway = {}

    def serve():
        with server.accept()[0] as connection:
            connection.sendall(data[: len(data) * 9 // 10])
            midway["in_time"] = ten_rows.wait(30)
            connection.sendall(data[len(data) * 9 // 10 :])

    def look(stage, done, total):
        if done == 10:
            midway["lines"] = len(output.read_text().splitlines())
            midway["complete"] = json.loads((tmp_path / "ball.meta.json").read_text())["complete"]
            ten_rows.set()

    with socket.create_server(("127.0.0.1", 0)) as server:
        in_background(serve)
        track(f"tcp://127.0.0.1:{server.getsockname()[1]}", output=output, progress=look)
    assert midway == {"in_time": True, "lines": 11, "complete": False}
    saved = stillthere.read_result(output)
    assert (len(saved.frames), saved.meta["complete"]) == (toy.LENGTH, True)


class Stalling(toy.ColorSource):
    def observe(self, frame, believed):
        time.sleep(0.7 * (frame.index == 1))
        return super().observe(frame, believed)


def test_a_camera_skips_when_behind_and_says_so_and_a_pipe_waits(recording, tmp_path):
    def serve():
        with server.accept()[0] as connection:
            connection.sendall(recording.read_bytes())

    with socket.create_server(("127.0.0.1", 0)) as server:
        in_background(serve)
        address = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        result = track(address, source=Stalling, output=tmp_path / "ball.csv")
    assert [frame.index for frame in result.frames] == list(range(toy.LENGTH))
    assert all(one.time < two.time for one, two in pairwise(result.frames))
    saved = stillthere.read_result(tmp_path / "ball.csv")
    assert sum(row.is_skipped for row in saved.rows()) == result.meta["skipped_frames"] >= 5
    assert stillthere.reason(result, live=True).frames == result.frames
    assert track(pipe_of(recording, tmp_path), source=Stalling, end=20).meta["skipped_frames"] == 0


def test_a_skipped_frame_carries_the_motion_on_with_less_confidence():
    def at(index, x):
        row = Row(index, index / 10, "ball", Box(x, 0, x + 9, 9), State.VISIBLE, confidence=1)
        return TrackedFrame(index, index / 10, (row,))

    row = predicted([at(0, 0), at(2, 10)], 5, 0.5)["ball"]
    assert (row.frame, row.box.x1) == (5, pytest.approx(25))
    assert 0.5 < row.confidence < 1


def test_a_camera_runs_until_ctrl_c(monkeypatch, tmp_path, never_late):
    class Camera:
        def __init__(self, number):
            self.images = (toy.image(index)[..., ::-1] for index in range(10**9))
            self.isOpened = lambda: number == 0
            self.get = lambda _: toy.FPS
            self.read = lambda: (True, next(self.images))
            self.release = released.set

    def interrupt(stage, done, total):
        if done == 4:
            raise KeyboardInterrupt

    released = threading.Event()
    monkeypatch.setattr(cv2, "VideoCapture", Camera)
    track("camera:0", output=tmp_path / "ball.jsonl", progress=interrupt)
    saved = stillthere.read_result(tmp_path / "ball.jsonl")
    assert [row.box for row in saved.rows()] == [pytest.approx(toy.BALL)] * 4
    assert saved.meta["complete"]
    assert released.wait(30)
    with pytest.raises(InputError, match="Camera 1 cannot be opened"):
        track("camera:1")


def test_a_dead_stream_is_named_without_its_password(tmp_path):
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))  # Ours, and not listening.
        address = f"127.0.0.1:{own.getsockname()[1]}"
        with pytest.raises(InputError, match=f"^tcp://{address} cannot be read"):
            track(f"tcp://me:secret@{address}/live?token=secret", output=tmp_path / "ball.csv")
    assert not list(tmp_path.iterdir())
