"""Small videos whose every picture spells its own number."""

from fractions import Fraction

import av
import numpy as np

from stillthere.core.boxes import Size

SIZE = Size(64, 48)


def numbered(index):
    """A picture that spells its number in stripes, above noise that gives the file some bulk."""
    image = np.random.default_rng(index).integers(0, 255, (48, 64, 3), np.uint8)
    image[:16] = np.repeat([255 * (index >> bit & 1) for bit in range(8)], 8)[:, None]
    return image


def number_on(frame):
    return sum(int(frame.image[4, 8 * bit + 4, 0] > 127) << bit for bit in range(8))


def encode(path, length=60, codec="libx264", prepare=lambda stream: None, ticks=None, **options):
    """`ticks` are the frames' times in 25ths of a second."""
    muxing = {"cluster_size_limit": "4000"} if path.suffix == ".mkv" else {}
    with av.open(str(path), "w", container_options=muxing) as container:
        stream = container.add_stream(codec, 25, options=options)
        stream.width, stream.height = SIZE
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        prepare(stream)
        for index, tick in enumerate(ticks or range(length)):
            picture = av.VideoFrame.from_ndarray(numbered(index), "rgb24")
            picture.pts, picture.time_base = tick, Fraction(1, 25)
            container.mux(stream.encode(picture))
        container.mux(stream.encode())
    return path
