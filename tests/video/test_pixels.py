import struct
import zlib
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest
from support.stripes import encode

from stillthere import InputError, open_video
from stillthere.video import VideoWarning, depth

pytestmark = pytest.mark.filterwarnings("error::stillthere.video.VideoWarning")

RAMP = np.tile(np.linspace(0, 1, 64), (16, 1))
BRIGHTNESS = [0.05, 0.3, 1.0, 0.6]


def write(path, codec, pictures):
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 25)
        stream.width, stream.height, stream.pix_fmt = 64, 16, pictures[0].format.name
        for picture in pictures:
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path


@pytest.mark.parametrize("changes_at", [None, 8])
def test_a_palette_survives_a_seek(tmp_path, changes_at):
    random = np.random.default_rng(0)
    indices = random.integers(0, 256, (16, 16, 64), np.uint8)
    palettes = random.integers(0, 256, (2, 256, 4), np.uint8)
    palettes[..., 0] = 255
    used = [palettes[int(index >= (changes_at or 99))] for index in range(16)]
    pictures = [av.VideoFrame.from_ndarray(two, "pal8") for two in zip(indices, used, strict=True)]
    video = open_video(write(tmp_path / "a.avi", "rawvideo", pictures))
    assert video.count() == 16
    for index in (10, 3, 15):
        assert np.array_equal(video.frame(index).image, used[index][indices[index], 1:])


def deep_images(white, dtype=np.uint16):
    return [(RAMP * share * white).astype(dtype) for share in BRIGHTNESS]


def assert_one_scale(video):
    for index in (3, 0, 2, 1):
        expected = np.dstack([255 * RAMP * BRIGHTNESS[index]] * 3)
        assert np.abs(video.frame(index).image - expected).max() < 1.5


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    ("suffix", "white", "dtype"),
    [
        *((".png", 4095, np.uint16), (".tif", 4095, np.uint16), (".tif", 1023, np.uint16)),
        *((".png", 65535, np.uint16), (".tif", 1, np.float32)),
    ],
)
def test_deep_images_fill_the_range_on_one_scale(tmp_path, suffix, white, dtype, channels):
    for index, image in enumerate(deep_images(white, dtype)):
        plain = [cv2.IMWRITE_TIFF_COMPRESSION, 1] if suffix == ".tif" else []
        cv2.imwrite(str(tmp_path / f"{index}{suffix}"), np.dstack([image] * channels), plain)
    assert_one_scale(open_video(tmp_path, 25))


@pytest.mark.parametrize(("codec", "form"), [("ffv1", "gray16le"), ("png", "rgb48be")])
@pytest.mark.parametrize("white", [4095, 65535])
def test_a_deep_video_file_does_too(tmp_path, white, codec, form):
    images = [i if form == "gray16le" else np.dstack([i] * 3) for i in deep_images(white)]
    pictures = [av.VideoFrame.from_ndarray(image, form) for image in images]
    assert_one_scale(open_video(write(tmp_path / "a.avi", codec, pictures)))


def test_brightness_that_the_samples_missed_is_reported():
    scale = depth.Depth([np.array([200], np.uint16)], "a")
    with pytest.warns(VideoWarning, match="values above 255"):
        assert scale.to_8_bits(np.array([100, 4000], np.uint16)).tolist() == [100, 255]


def test_pixels_that_are_not_square_are_left_as_stored(tmp_path):
    def widen(stream):
        stream.codec_context.sample_aspect_ratio = Fraction(3, 2)

    video = open_video(encode(tmp_path / "a.mp4", 2, prepare=widen))
    assert (video.size, video.pixel_aspect) == ((64, 48), 1.5)


def png_header(side):
    chunks = b"IHDR" + struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0), b"IDAT"
    whole = (struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in chunks)
    return b"\x89PNG\r\n\x1a\n" + b"".join(whole)


def jpeg_header(side):
    data = cv2.imencode(".jpg", np.zeros((8, 8), np.uint8))[1].tobytes()
    at = data.index(b"\xff\xc0") + 5
    return data[:at] + struct.pack(">HH", side, side) + data[at + 4 :]


def tiff_header(side):
    tags = b"".join(struct.pack("<HHII", tag, 4, 1, side) for tag in (256, 257))
    return b"II*\0" + struct.pack("<IH", 8, 2) + tags + bytes(4)


def bmp_header(side):
    return b"BM" + struct.pack("<IIIIiiHH", 0, 0, 54, 40, side, side, 1, 24) + bytes(24)


@pytest.mark.parametrize(
    ("name", "header"),
    [
        *(("1.png", png_header), ("1.jpg", jpeg_header), ("1.tif", tiff_header)),
        *(("1.bmp", bmp_header), ("1.webp", png_header)),
        ("1.pgm", lambda side: b"P5 %d %d 255\n" % (side, side)),
    ],
)
def test_a_huge_picture_is_refused_from_its_header_alone(tmp_path, name, header):
    cv2.imwrite(str(tmp_path / "0.png"), np.zeros((8, 8), np.uint8))
    (tmp_path / name).write_bytes(header(30_000))
    for path in (tmp_path, tmp_path / name):
        with pytest.raises(InputError, match="30000x30000, past the limit"):
            list(open_video(path, 4).frames())
