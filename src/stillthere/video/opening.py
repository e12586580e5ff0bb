"""Choose the reader for a source."""

from __future__ import annotations

import math
import os
from collections.abc import Iterable, Mapping, Sequence, Set
from numbers import Real
from pathlib import Path
from typing import Any, cast

from stillthere.core.addresses import is_address, shown
from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.video.arrays import ImageIterator, ImageList
from stillthere.video.base import Video
from stillthere.video.file import VideoFile
from stillthere.video.folder import ImageFolder

VideoSource = AnyPath | Video | Iterable[Any]


def open_video(path: VideoSource, fps: float | None = None) -> Video:
    """Open a video file, a folder of images, an array, or any iterable of images or `Frame`s.

    A folder needs `fps`, and arrays run at 30 without it. For a file or `Frame`s, `fps` replaces
    their own times. A `Video` is returned as it is.
    """
    check_fps(fps)
    if isinstance(path, Video):
        return path
    if not isinstance(path, str | os.PathLike):
        return _open_images(path, fps)
    if is_address(path):
        raise InputError(
            f"{shown(path)} is an address, and this needs a video that can be read again.\n"
            "Save it as a file first, or follow it live with `stillthere track`."
        )
    path = Path(path)
    if path.is_dir():
        return ImageFolder(path, fps)
    if not path.exists():
        raise InputError(f"{path} does not exist.\nName a video file or a folder of images.")
    return VideoFile(path, fps)


def check_fps(fps: float | None) -> None:
    if fps is not None and not (isinstance(fps, Real) and 0 < fps < math.inf):
        raise InputError(f"--fps {fps!r} is not a frame rate.\nGive a number above 0, such as 30.")


def _open_images(images: object, fps: float | None) -> Video:
    shape = getattr(images, "shape", None)
    is_unfit = shape == () or isinstance(images, bytes | bytearray | Mapping | Set)
    if is_unfit or not isinstance(images, Iterable):
        raise InputError(
            f"An object of type {type(images).__name__} is not a video.\n"
            "Give a path, an array of frames, or a list or generator of images."
        )
    if shape or isinstance(images, Sequence):
        return ImageList(cast(Sequence[Any], images), fps)
    return ImageIterator(images, fps)
