import os
import shutil
import threading
from itertools import pairwise
from pathlib import Path

import av
import cv2
import numpy as np
import pytest
from support.stripes import SIZE, encode, number_on, numbered

from stillthere import InputError, Result, TrackedFrame, open_video, render
from stillthere.core.boxes import Size
from stillthere.video import VideoWarning, VideoWriter, base

REAL_FILES = Path(__file__).parents[3] / "shared/data/files/video"

pytestmark = pytest.mark.filterwarnings("error::stillthere.video.VideoWarning")


def write(path, length=60):
    with VideoWriter(path, SIZE, 25) as writer:
        for index in range(length):
            writer.write(numbered(index))
    return path


@pytest.mark.parametrize(
    ("name", "size", "count", "last_time"),
    [
        ("sideways movie.mov", (480, 640), 25, 0.998),
        ("dolbyVision-hdr.MOV", (720, 1280), 5, 0.133),
        ("hlg10-color-test.mp4", (1920, 1080), 9, 0.267),
        ("sample_android_slow_motion.mp4", (1280, 720), 7, 0.492),
        ("bear-vp9-odd-dimensions.webm", (161, 121), 30, 0.968),
        ("sample.mkv", (1080, 720), 30, 1.034),
        ("no_duration.webm", (1280, 720), 74, 4.872),
        ("pigs_in_a_polka.gif", (314, 273), 30, 2.9),
    ],
)
def test_files_as_people_save_them_read_and_render(tmp_path, name, size, count, last_time):
    if not (REAL_FILES / name).exists():
        pytest.skip("the shared data is not beside this checkout")
    video = open_video(REAL_FILES / name)
    frames = list(video.frames(longest_side=100))
    assert (video.size, len(frames), video.count()) == (size, count, count)
    assert frames[-1].time == pytest.approx(last_time, abs=1e-3)
    assert all(one.time < two.time for one, two in pairwise(frames))
    height, width = frames[0].image.shape[:2]
    assert (max(width, height), width / height) == pytest.approx((100, size[0] / size[1]), 0.02)
    render(Result([TrackedFrame(f.index, f.time) for f in frames[:3]]), video, tmp_path / "a.mp4")
    assert open_video(tmp_path / "a.mp4").count() == 3


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, -90])
def test_a_turned_video_comes_upright(tmp_path, degrees, mirrored):
    if not hasattr(av.VideoStream, "set_display_rotation"):
        pytest.skip("this version of PyAV cannot write a turned video")

    def turn(stream):
        stream.set_display_rotation(degrees, hflip=mirrored)

    image = open_video(encode(tmp_path / "a.mp4", 1, prepare=turn)).frame(0).image
    stored = open_video(encode(tmp_path / "b.mp4", 1)).frame(0).image
    expected = np.rot90(stored, degrees // 90)
    assert np.array_equal(image, expected[:, ::-1] if mirrored else expected)


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"g": "12", "bf": "3"}),
        ("a.mkv", "libx264", {"g": "12", "x264-params": "open-gop=1:b-adapt=0:scenecut=0"}),
        ("a.ts", "libx264", {"g": "12"}),
        ("a.avi", "libx264", {"g": "12"}),
        ("a.avi", "mpeg4", {"g": "12", "bf": "2"}),
        ("a.mpg", "mpeg2video", {"g": "12", "bf": "2"}),
        ("a.h264", "libx264", {"g": "12"}),
    ],
)
def test_any_frame_in_any_order_is_exactly_that_frame(tmp_path, monkeypatch, name, codec, options):
    monkeypatch.setattr(base, "BACKWARDS_BUFFER_BYTES", 0)
    video = open_video(encode(tmp_path / name, codec=codec, **options))
    for index in (30, 59, 0, 24, 23, 47, 48):
        assert number_on(video.frame(index)) == index
    forwards, backwards = list(video.frames()), list(video.frames_backwards(59))[::-1]
    for index, (one, two) in enumerate(zip(forwards, backwards, strict=True)):
        assert (one.index, two.index, number_on(one), one.time) == (index, index, index, two.time)
        assert np.array_equal(one.image, two.image)
    assert np.diff([frame.time for frame in forwards]) == pytest.approx(0.04, abs=1e-3)
    assert [frame.index for frame in video.frames(57, 99)] == [57, 58, 59]


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.avi"])
def test_a_truncated_file_gives_what_it_has_and_says_where_it_ended(tmp_path, name):
    path = write(tmp_path / name)
    os.truncate(path, path.stat().st_size // 2)
    with pytest.warns(VideoWarning) as caught:
        frames = list(open_video(path).frames())
    assert 20 < len(frames) < 35
    assert [number_on(frame) for frame in frames[:20]] == list(range(20))
    assert len(caught) == 1
    assert f"truncated: it ended at frame {len(frames) - 1}" in str(caught[0].message)


def test_stopping_early_stops_the_decoding_thread(tmp_path):
    frames = open_video(write(tmp_path / "a.mp4")).frames()
    before = set(threading.enumerate())
    next(frames)
    frames.close()
    assert set(threading.enumerate()) <= before


def test_the_writer_keeps_uneven_times_odd_sides_and_colours(tmp_path):
    times, image = [0.0, 0.3, 0.35, 1.0], np.full((33, 47, 3), (200, 40, 90), np.uint8)
    path = tmp_path / "vidéo: 100%d.mp4"
    with VideoWriter(path, Size(47, 33), 30) as writer:
        for time in times:
            writer.write(image, time)
    frames = list(open_video(path).frames())
    assert [frame.time for frame in frames] == pytest.approx(times, abs=1e-4)
    assert frames[0].size == (48, 34)
    assert frames[0].image[32, 46] == pytest.approx((200, 40, 90), abs=4)


def test_a_writer_that_fails_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="shape"), VideoWriter(tmp_path / "a.mp4", SIZE, 25) as out:
        out.write(numbered(0))
        out.write(numbered(1)[1:])
    assert not list(tmp_path.iterdir())


@pytest.fixture
def folder(tmp_path):
    folder = tmp_path / "mes images é"
    folder.mkdir()
    for index in range(12):
        (folder / f"shot {index}.PNG").write_bytes(cv2.imencode(".png", numbered(index))[1])
    (folder / "._shot 0.PNG").write_text("macOS leaves these")
    (folder / "notes.txt").write_text("not a frame")
    return folder


def test_images_sort_as_a_person_would(folder):
    frames = list(open_video(folder, fps=4).frames())
    assert [(number_on(frame), frame.time) for frame in frames] == [(n, n / 4) for n in range(12)]
    assert np.array_equal(frames[3].image, numbered(3)[..., ::-1])


def test_a_folder_names_the_image_that_is_wrong(folder):
    with pytest.raises(InputError, match="--fps"):
        open_video(folder)
    shutil.copy(folder / "notes.txt", folder / "shot 5.PNG")
    with pytest.raises(InputError, match=r"shot 5\.PNG is not an image"):
        list(open_video(folder, 4).frames())
    (folder / "shot 2.PNG").write_bytes(cv2.imencode(".png", numbered(2)[:20])[1])
    with pytest.raises(InputError, match=r"shot 2\.PNG is 64x20"):
        list(open_video(folder, 4).frames())
