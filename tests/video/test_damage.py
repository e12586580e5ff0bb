import warnings
from itertools import accumulate

import numpy as np
import pytest
from support.stripes import encode, number_on

from stillthere import open_video
from stillthere.video import VideoWarning, base

pytestmark = pytest.mark.filterwarnings("error::stillthere.video.VideoWarning")

UNEVEN = list(accumulate([1, 1, 3, 1, 2, 6] * 10, initial=0))[:60]
WITH_A_PAUSE = [*range(30), *range(45, 75)]


def zeroed(path):
    data = bytearray(path.read_bytes())
    middle, length = len(data) // 2, len(data) // 8
    data[middle : middle + length] = bytes(length)
    path.write_bytes(data)
    return path


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        *(("a.mkv", "mjpeg"), ("a.avi", "mjpeg"), ("a.mov", "mjpeg")),
        *(("a.mkv", "libx264"), ("a.mp4", "libx264"), ("a.ts", "libx264"), ("a.avi", "libx264")),
    ],
)
def test_frames_after_damage_keep_their_numbers_and_times(tmp_path, monkeypatch, name, codec):
    monkeypatch.setattr(base, "BACKWARDS_BUFFER_BYTES", 0)
    video = open_video(zeroed(encode(tmp_path / name, codec=codec, g="10")))
    with pytest.warns(VideoWarning, match="damaged near frame"):
        frames = list(video.frames())
    assert [number_on(frame) for frame in frames[50:]] == list(range(50, 60))
    assert np.diff([frame.time for frame in frames]) == pytest.approx([0.04] * 59, abs=1e-3)
    backwards = list(video.frames_backwards(59))[::-1]
    assert [frame.index for frame in backwards] == list(range(60))
    assert [number_on(frame) for frame in backwards[50:]] == list(range(50, 60))


@pytest.mark.parametrize("name", ["a.mp4", "a.avi"])
def test_so_do_reordered_frames_wherever_the_damage_falls(tmp_path, name):
    path = encode(tmp_path / name, g="10", **{"x264-params": "b-adapt=0:scenecut=0"})
    whole = path.read_bytes()
    for start in range(len(whole) // 5, len(whole) // 2, len(whole) // 60):
        length = len(whole) // 5
        path.write_bytes(whole[:start] + bytes(length) + whole[start + length :])
        video = open_video(path)
        with pytest.warns(VideoWarning):
            assert (video.count(), number_on(video.frame(55))) == (60, 55)


@pytest.mark.parametrize("ticks", [UNEVEN, WITH_A_PAUSE])
@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "mjpeg"), ("a.mp4", "libx264"), ("a.ts", "libx264")]
)
def test_a_varying_rate_is_no_damage(tmp_path, name, codec, ticks):
    frames = list(open_video(encode(tmp_path / name, codec=codec, ticks=ticks)).frames())
    assert [number_on(frame) for frame in frames] == list(range(60))
    assert [25 * (f.time - frames[0].time) for f in frames] == pytest.approx(ticks, abs=0.01)


def test_at_a_varying_rate_only_an_index_tells_how_many_frames_are_lost(tmp_path):
    indexed, bare = (
        zeroed(encode(tmp_path / name, codec="mjpeg", ticks=UNEVEN)) for name in ("a.mov", "a.mkv")
    )
    with pytest.warns(VideoWarning, match="stands in"):
        times = [25 * frame.time for frame in open_video(indexed).frames()]
    assert times == pytest.approx(UNEVEN)
    with pytest.warns(VideoWarning) as caught:
        frames = list(open_video(bare).frames())
    assert sum("cannot be counted" in str(each.message) for each in caught) == 1
    assert [25 * f.time for f in frames[-15:]] == pytest.approx(UNEVEN[-15:])
    assert len(frames) < 60


@pytest.mark.parametrize("second_starts_at", [0, 25 * 3600])
def test_recordings_joined_end_to_end_run_on(tmp_path, second_starts_at):
    ticks = range(second_starts_at, second_starts_at + 20)
    parts = encode(tmp_path / "a.ts", 20), encode(tmp_path / "b.ts", ticks=ticks)
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    video = open_video(tmp_path / "both.ts")
    with warnings.catch_warnings(action="ignore"):
        times = [frame.time for frame in video.frames()]
    assert np.diff(times) == pytest.approx([0.04] * 39, abs=1e-3)
    assert (video.frame_count_hint, number_on(video.frame(33))) == (40, 13)


def test_a_long_pause_is_kept_where_the_clock_cannot_jump(tmp_path):
    video = open_video(encode(tmp_path / "a.mkv", ticks=[0, 1, 2, 2500]))
    assert video.frame(3).time == pytest.approx(100)
