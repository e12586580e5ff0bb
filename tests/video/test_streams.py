import os
import socket
import threading
import time
import traceback
from contextlib import contextmanager
from itertools import count
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
from support.stripes import encode, number_on, numbered

from stillthere import InputError
from stillthere.core.frames import Frame
from stillthere.video import VideoWarning, arrivals, stream
from stillthere.video.stream import Skipped, Stream


@pytest.fixture
def always_late(monkeypatch):
    monkeypatch.setattr(stream, "MAX_LAG_S", -1e6)


def piped(data, folder):
    os.mkfifo(folder / "pipe")
    threading.Thread(target=(folder / "pipe").write_bytes, args=[data], daemon=True).start()
    return folder / "pipe"


@contextmanager
def served(headers, body):
    def serve():
        with server.accept()[0] as connection:
            connection.recv(4096)
            connection.sendall(b"HTTP/1.0 200 OK\r\n" + headers + b"\r\n\r\n" + body)

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=serve, daemon=True).start()
        yield f"http://127.0.0.1:{server.getsockname()[1]}/video"


def jpeg(index):
    return cv2.imencode(".jpg", numbered(index))[1].tobytes()


def camera(length):
    part = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n%s\r\n"
    body = b"".join(part % (len(data), data) for data in map(jpeg, range(length)))
    return served(b"Content-Type: multipart/x-mixed-replace; boundary=frame", body)


def slowly(source):
    for frame in source.frames():
        time.sleep(0.002)
        yield frame


def test_a_pipe_waits_however_late_the_tracker_is(tmp_path, always_late):
    source = Stream(piped(encode(tmp_path / "a.ts").read_bytes(), tmp_path))
    assert not source.can_skip
    assert [number_on(frame) for frame in slowly(source)] == list(range(60))


def test_so_does_a_file_on_a_server(tmp_path, always_late):
    data = encode(tmp_path / "a.mkv").read_bytes()
    with served(b"Content-Length: %d" % len(data), data) as address:
        assert [number_on(frame) for frame in slowly(Stream(address))] == list(range(60))


@pytest.mark.parametrize("fps", [5, 60])
def test_a_jpeg_camera_is_timed_by_the_clock(monkeypatch, always_late, fps):
    ticks = count()
    # The first three come at once, as they do when FFmpeg has held them back.
    clock = SimpleNamespace(perf_counter=lambda: 100 + max(next(ticks), 2) / fps)
    monkeypatch.setattr(arrivals, "time", clock)
    with camera(50) as address:
        source = Stream(address)
        frames = list(slowly(source))
    assert source.fps == pytest.approx(fps)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(50) / fps)
    assert source.can_skip
    assert any(isinstance(frame, Skipped) for frame in frames)
    assert all(number_on(frame) == frame.index for frame in frames if isinstance(frame, Frame))


def test_piped_jpegs_ask_for_their_rate(tmp_path):
    with pytest.warns(VideoWarning, match="--fps"):
        Stream(piped(b"".join(map(jpeg, range(4))), tmp_path)).close()


def test_no_secret_is_in_the_error_or_behind_it():
    with socket.socket() as own:
        own.bind(("127.0.0.1", 0))  # Ours, and not listening.
        host, secret = f"127.0.0.1:{own.getsockname()[1]}", "hunter" + "2"
        with pytest.raises(InputError, match=f"^http://{host} cannot be read") as caught:
            Stream(f"http://me:{secret}@{host}/user=me&password={secret}")
    assert caught.value.__context__ is None
    assert secret not in "".join(traceback.format_exception(caught.value))
