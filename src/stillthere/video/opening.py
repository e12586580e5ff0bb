"""Choose the reader for a path."""

from __future__ import annotations

import math
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.video.base import Video
from stillthere.video.file import VideoFile


def open_video(path: AnyPath, fps: float | None = None) -> Video:
    """Open a video file or a folder of images.

    A folder needs `fps`. For a file, `fps` replaces the file's own timestamps.
    """
    path = Path(path)
    check_fps(fps)
    if path.is_dir():
        from stillthere.video.folder import ImageFolder  # Only folders need OpenCV.

        return ImageFolder(path, fps)
    if not path.exists():
        raise InputError(f"{path} does not exist.\nName a video file or a folder of images.")
    return VideoFile(path, fps)


def check_fps(fps: float | None) -> None:
    if fps is not None and not (math.isfinite(fps) and fps > 0):
        raise InputError(f"--fps {fps:g} is not a frame rate.\nGive a number above 0, such as 30.")
