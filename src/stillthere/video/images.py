"""One image file."""

from __future__ import annotations

import struct
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
import PIL.Image
from numpy.typing import NDArray
from PIL.TiffImagePlugin import IMAGELENGTH, IMAGEWIDTH, PREFIXES, ImageFileDirectory_v2

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Image
from stillthere.video.base import check_size
from stillthere.video.depth import Depth

# Some of Pillow's other kinds begin with the same bytes as a video may.
KINDS = {"BMP", "JPEG", "JPEG2000", "PNG", "PPM", "SUN", "WEBP"}


def read_image(file: Path) -> Image:
    """Upright by its EXIF tag, and 8-bit RGB."""
    pixels = read_pixels(file)
    return pixels if pixels.dtype == np.uint8 else Depth([pixels], file).to_8_bits(pixels)


def read_pixels(file: Path) -> NDArray[Any]:
    """Upright RGB, in the file's own type."""
    import cv2  # Reading a video file does without it.

    check_header(file)
    try:
        # cv2.imread cannot open every Unicode path on Windows.
        data = np.fromfile(file, np.uint8)
        pixels = cv2.imdecode(data, cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except (OSError, cv2.error):
        pixels = None
    if pixels is None:
        raise InputError(f"{file} is not an image that can be read.\nReplace or remove it.")
    if pixels.ndim == 2:
        return np.dstack([pixels] * 3)
    if pixels.dtype == np.uint8:
        return np.asarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB))  # Far quicker than NumPy.
    return np.ascontiguousarray(pixels[..., 2::-1])


def check_header(file: Path) -> None:
    """Refuse a picture past the limit before it is decoded: 100 kB can unpack to gigabytes."""
    size = None
    # The decoder says what is wrong with a file whose header cannot be read.
    unreadable = OSError, SyntaxError, ValueError, LookupError, TypeError, EOFError, struct.error
    with suppress(*unreadable), file.open("rb") as opened:
        size = _stated_size(opened)
    if size:
        check_size(size, file)


def _stated_size(file: BinaryIO) -> Size | None:
    start = file.read(16)
    if start.startswith(tuple(PREFIXES)):  # Pillow opens only some kinds of TIFF.
        tags = ImageFileDirectory_v2(start if start[2] == ord("+") else start[:8])
        file.seek(tags.next)
        tags.load(file)
        return Size(tags[IMAGEWIDTH], tags[IMAGELENGTH])
    if start.startswith(b"GIF8"):
        return Size(*struct.unpack_from("<HH", start, 6))
    # `PIL.Image.open` would refuse a huge picture itself, without saying its size.
    PIL.Image.init()
    for kind, (read_header, accepts) in PIL.Image.OPEN.items():
        if kind in KINDS and accepts and accepts(start) is True:
            file.seek(0)
            return Size(*read_header(file, "").size)
    return None
