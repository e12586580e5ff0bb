from itertools import count

import av
import cv2
import numpy as np
import PIL.Image
import pytest

from stillthere import InputError, open_video
from stillthere.core.boxes import Size
from stillthere.core.frames import Frame
from stillthere.video import digests
from stillthere.video.arrays import as_rgb
from stillthere.video.stream import is_stream

IMAGES = np.random.default_rng(0).integers(0, 256, (12, 24, 32, 3), np.uint8)


def reusing_one_buffer(images):
    buffer = np.empty_like(images[0])
    for image in images:
        buffer[:] = image
        yield buffer


@pytest.mark.parametrize("wrap", [np.array, list, iter, reusing_one_buffer])
def test_images_come_back_exactly_in_either_direction(wrap):
    source = wrap(IMAGES)
    assert not is_stream(source)
    video = open_video(source)
    assert open_video(video) is video
    assert (video.size, video.fps, video.path, video.files) == ((32, 24), 30, None, [])
    video.frame(5).image[:] = 0
    assert np.array_equal([frame.image for frame in video.frames()], IMAGES)
    assert np.array_equal([frame.image for frame in video.frames_backwards(11)], IMAGES[::-1])
    small = video.frame(6, longest_side=16)
    assert (small.time, small.image.shape, small.size) == (0.2, (12, 16, 3), (32, 24))
    assert video.count() == 12
    assert (video.fingerprint() is None) == (wrap in (iter, reusing_one_buffer))


def test_an_endless_generator_is_read_only_as_far_as_is_asked():
    numbers = count()
    video = open_video(IMAGES[number % 12] for number in numbers)
    assert [frame.index for frame in video.frames(2, 5)] == [2, 3, 4]
    assert next(numbers) == 5


@pytest.mark.parametrize("wrap", [list, iter])
def test_frames_keep_their_times_unless_a_rate_is_given(wrap):
    times = [3.0, 3.1, 3.2, 4.0]
    frames = [Frame(7, time, IMAGES[0], Size(32, 24)) for time in times]
    video = open_video(wrap(frames))
    assert [(frame.index, frame.time) for frame in video.frames()] == list(enumerate(times))
    assert video.fps == pytest.approx(10)
    assert open_video(wrap(frames), 2).frame(3).time == 1.5
    with pytest.raises(InputError, match="Frame 1 has no time"):
        open_video(wrap(frames[::-1]))


def test_grey_alpha_palette_and_bgr_become_rgb():
    image = IMAGES[0]
    assert np.array_equal(open_video(IMAGES[..., 0]).frame(0).image[..., 2], image[..., 0])
    assert np.array_equal(as_rgb(np.dstack([image[..., ::-1], image[..., 0]]), bgr=True), image)
    red = PIL.Image.new("RGB", (8, 8), (255, 0, 0)).convert("P")
    assert tuple(as_rgb(red)[0, 0]) == (255, 0, 0)


@pytest.mark.parametrize(
    "source",
    [
        *(None, 3, b"video", {}, [], iter([]), ["a.png"], [[[1], [1, 2]]], np.array(1)),
        *(IMAGES[0], IMAGES / 255, IMAGES[:0], IMAGES[:, :0], IMAGES.transpose(0, 3, 1, 2)),
        [IMAGES[0], IMAGES[1, 1:]],
        [IMAGES[0], IMAGES[1] / 255],
    ],
)
def test_what_is_no_video_is_refused_at_once(source):
    with pytest.raises(InputError):
        open_video(source)


def test_a_bad_frame_of_a_generator_is_never_stepped_over():
    video = open_video(iter([IMAGES[0], IMAGES[1, 1:], IMAGES[2]]))
    for _ in range(2):
        with pytest.raises(InputError, match="Frame 1 is 32x23"):
            list(video.frames())


def rolling_ball(speed):
    """It starts to roll after the first megabyte."""
    images = np.zeros((40, 120, 160, 3), np.uint8)
    for index, image in enumerate(images):
        cv2.circle(image, (20 + speed * max(index - 20, 0), 60), 3, (255, 0, 0), -1)
    return images


def as_avi(images, path):
    with av.open(str(path), "w", "avi") as container:
        stream = container.add_stream("rawvideo", 25)
        stream.width, stream.height, stream.pix_fmt = 160, 120, "bgr24"
        for image in images:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
    return path


def as_folder(images, path):
    path.mkdir()
    for index, image in enumerate(images):
        cv2.imwrite(str(path / f"{index}.bmp"), image)
    return path


@pytest.mark.parametrize("is_huge", [False, True])
@pytest.mark.parametrize("store", [as_avi, as_folder, lambda images, path: images])
def test_the_digest_sees_a_small_ball_take_another_way(tmp_path, monkeypatch, store, is_huge):
    if is_huge:
        monkeypatch.setattr(digests, "BUDGET_BYTES", 2**18)
        monkeypatch.setattr(digests, "BLOCK_BYTES", 2**11)
    one, copy, other = (
        open_video(store(rolling_ball(speed), tmp_path / name), 25).digest()
        for name, speed in [("one", 2), ("copy", 2), ("other", 3)]
    )
    assert one == copy != other


def test_a_folder_lists_its_images_in_order(tmp_path):
    video = open_video(as_folder(IMAGES, tmp_path / "a"), 25)
    assert list(video.frame_names) == [f"{index}.bmp" for index in range(12)]
    assert video.files[10] == tmp_path / "a" / "10.bmp"
