"""A folder of images, read as a video."""

from __future__ import annotations

import hashlib
from functools import cached_property
from pathlib import Path

import numpy as np

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame, Image
from stillthere.core.ordering import natural_key
from stillthere.video.base import IMAGE_SUFFIXES, Frames, Video, check_size, resized, shrunk_size
from stillthere.video.depth import Depth, sample_count
from stillthere.video.digests import digest_of_parts, spread
from stillthere.video.images import read_pixels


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
        height, width = read_pixels(path / self.frame_names[0]).shape[:2]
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
            yield Frame(index, index / self.fps, resized(image, shrunk), self.size)

    def _load(self, index: int) -> Image:
        pixels = read_pixels(self.path / self.frame_names[index])
        return pixels if pixels.dtype == np.uint8 else self._depth.to_8_bits(pixels)

    @cached_property
    def _depth(self) -> Depth:
        files = self.files
        chosen = spread(len(files), sample_count(self.size))
        return Depth((read_pixels(files[index]) for index in chosen), self.name)
