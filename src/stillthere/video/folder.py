"""A folder of images, read as a video."""

from __future__ import annotations

import hashlib
from pathlib import Path

import cv2
import numpy as np

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame, Image
from stillthere.core.ordering import natural_key
from stillthere.video.base import IMAGE_SUFFIXES, Frames, Video, check_size, shrunk_size
from stillthere.video.digests import digest_of_parts


class ImageFolder(Video):
    """One frame an image, in the order in which a person would sort their names."""

    path: Path

    def __init__(self, path: Path, fps: float | None) -> None:
        super().__init__(path)
        names = (
            file.name
            for file in path.iterdir()
            if file.suffix.lower() in IMAGE_SUFFIXES and not file.name.startswith(".")
        )
        self.frame_names = sorted(names, key=natural_key)
        if not self.frame_names:
            raise InputError(
                f"{path} holds no images.\n"
                "Name a folder with one .jpg or .png a frame, or a video file."
            )
        if fps is None:
            raise InputError(
                f"{path} is a folder of images, which have no frame rate of their own.\n"
                "Give it, for example --fps 30."
            )
        self.fps = fps
        self.frame_count_hint = len(self.frame_names)
        height, width = self._load(0).shape[:2]
        self.size = Size(width, height)
        check_size(self.size, path / self.frame_names[0])

    def count(self) -> int:
        return len(self.frame_names)

    def fingerprint(self) -> str:
        sizes = [(name, (self.path / name).stat().st_size) for name in self.frame_names]
        return hashlib.sha256(ascii(sizes).encode()).hexdigest()

    def digest(self) -> str:
        files = self.files
        total = sum(file.stat().st_size for file in files)
        return digest_of_parts(
            self.fingerprint(), len(files), total, lambda index: files[index].read_bytes()
        )

    def _read(self, start: int, end: int | None, longest_side: int | None) -> Frames:
        shrunk = shrunk_size(self.size, longest_side)
        for index in range(len(self.frame_names))[start:end]:
            image = self._load(index)
            if image.shape[1::-1] != self.size:
                raise InputError(
                    f"{self.files[index]} is {image.shape[1]}x{image.shape[0]}, but "
                    f"the first image is {self.size.width}x{self.size.height}.\n"
                    "Keep only the video's frames in the folder."
                )
            if shrunk != self.size:
                image = np.asarray(cv2.resize(image, shrunk, interpolation=cv2.INTER_AREA))
            yield Frame(index, index / self.fps, image, self.size)

    def _load(self, index: int) -> Image:
        return read_image(self.path / self.frame_names[index])


def read_image(file: Path) -> Image:
    """Upright by its EXIF tag, and RGB."""
    try:
        # cv2.imread cannot open every Unicode path on Windows.
        image = cv2.imdecode(np.fromfile(file, np.uint8), cv2.IMREAD_COLOR_RGB)
    except (OSError, cv2.error):
        image = None
    if image is None:
        raise InputError(f"{file} is not an image that can be read.\nReplace or remove it.")
    return np.asarray(image)
