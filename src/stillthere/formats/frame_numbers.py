"""Which of a video's frames a file means by each of its numbers and image names."""

from __future__ import annotations

import math
import re
import warnings
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import PureWindowsPath
from typing import Any

import numpy as np

from stillthere.core.errors import InputError
from stillthere.core.ordering import natural_key
from stillthere.formats.box_table import MAX_FRAMES

IMAGE_SUFFIX = re.compile(r"\.(bmp|jpe?g|pgm|png|ppm|tiff?|webp)$", re.IGNORECASE)
FLAG = "--first-frame N gives the number that the file has for the video's first frame."

Frames = list[int | None]
"""For each name, its frame, or None if it belongs to another video."""


@dataclass(frozen=True)
class Numbering:
    """What is known beside the file."""

    video: str = ""
    images: Sequence[str] = ()
    """Where the video is a folder."""
    count: int | None = None
    first: int | None = None
    """The file's number for frame 0, where the user gave it."""
    stride: int | None = None
    is_one_video: bool = True
    """False for pictures to learn from, which need no order."""
    may_stop_early: bool = False
    """True for labels to learn from, as people often label only a video's start."""

    @classmethod
    def of(cls, video: Any, first: int | None = None, stride: int | None = None) -> Numbering:
        """For a `Video`, or None."""
        if video is None:
            return cls(first=first, stride=stride)
        count = video.frame_count_hint or (video.count() if video.path else None)
        return cls(video.name, video.frame_names, count, first, stride)

    def first_or(self, usual: int) -> int:
        return usual if self.first is None else self.first

    def is_called(self, name: str) -> bool:
        """Whether this names the video, with or without its folder and suffix."""
        own, other = PureWindowsPath(self.video), PureWindowsPath(name.rstrip("_- /\\"))
        return bool(own.name) and (other.name in (own.name, own.stem) or other.stem == own.stem)

    def of_images(
        self,
        path: object,
        names: Sequence[str],
        numbers: Sequence[int] | None = None,
        first: int = 0,
    ) -> Frames:
        """For a list of images, which may give each a number that counts from `first`."""
        if not self.is_one_video:
            return _in_order(names)
        if (by_name := self._by_name(path, names, numbers is not None)) is not None:
            return by_name
        if numbers is not None:
            ordered = np.sort(numbers)
            for number in ordered[1:][np.diff(ordered) == 0][:1]:
                raise several_videos(path, f"two images have the frame number {number}")
            return [number - self.first_or(first) for number in numbers]
        series = _series(names)
        long = {lead: own for lead, own in series.items() if len(own) > 1}
        used = [number for own in long.values() for number in set(own.values())]
        if len(set(used)) < len(used):
            own = self._own_series(path, long)
            frames = dict(zip(own, self.of_images(path, list(own)), strict=True))
            return [frames.get(name) for name in names]
        lead, own = next(iter(series.items()), ("", {}))
        is_one_series = len(set(own.values())) == len(names)
        is_all = self.count == len(names) or not (
            self.count or (is_one_series and _are_frames(lead, own))
        )
        if self.first is None and is_all:
            return _in_order(names)
        if not is_one_series:
            raise self._no_frame(path, names)
        first = self.first_or(int(min(own.values()) == 1))
        return [own[name] - first for name in names]

    def of_label_files(self, path: object, stems: Sequence[str]) -> Frames:
        """Detectors write no file for an empty frame, so without images, the names must tell."""
        if not self.is_one_video:
            return _in_order(stems)
        if (by_name := self._by_name(path, stems, False)) is not None:
            return by_name
        series = _series(stems)
        is_numbered = sum(map(len, series.values())) == len(stems)
        if not is_numbered and not any(map(self.is_called, series)):
            if self.count not in (None, len(stems)):
                raise self._no_frame(path, stems)
            return self.of_images(path, stems)
        own = self._own_series(path, series)
        numbers = sorted(own.values())
        if len(set(numbers)) < len(numbers):
            raise several_videos(path, "two files have the same number")
        first = self.first_or(min(numbers[0], 1))
        is_padded = any(re.search(r"(?<!\d)0\d+$", stem) for stem in own)
        if is_padded and self.first is None and first and numbers[-1] != self.count:
            warnings.warn(
                f"{path}: the files' numbers are taken to count from 1, as none is 0. If they "
                "count from 0, give --first-frame 0, or give the folder of images as the video.",
                stacklevel=2,
            )
        step = 1 if is_padded else self._vid_stride(path, numbers)
        return [(own[stem] - first + 1) * step - 1 if stem in own else None for stem in stems]

    def _vid_stride(self, path: object, numbers: list[int]) -> int:
        """With vid_stride, ultralytics numbers the frames that it looks at, the last of each n."""
        if self.stride:
            spacing = math.gcd(*(number - numbers[0] for number in numbers))
            return self.stride if spacing % self.stride else 1
        last = numbers[-1]
        if self.count and last and (step := round(self.count / last)) > 1:
            message = (
                f"The files in {path} are numbered up to {last}, but {self.video} has {self.count} "
                f"frames.\nIf the detector ran with vid_stride={step}, give --stride {step}. "
                "If it looked at every frame, give --stride 1."
            )
            is_dense = 2 * len(numbers) > last and last >= 5
            if is_dense and abs(self.count - step * last) < 3 * step and not self.may_stop_early:
                raise InputError(message)
            warnings.warn(message.replace("\n", " "), stacklevel=3)
        return 1

    def _by_name(self, path: object, names: Sequence[str], has_numbers: bool) -> Frames | None:
        if not self.images or self.first is not None:
            return None
        index = {stem_of(name): frame for frame, name in enumerate(self.images)}
        frames = [index.get(stem_of(name)) for name in names]
        found = [frame for frame in frames if frame is not None]
        if not found:
            return None
        if len(set(found)) < len(found):
            raise several_videos(path, "two of its images have the same name")
        if len(found) < len(names):
            if has_numbers and len(found) < len(index):
                return None  # The names overlap by chance, as 000001.jpg does in any two lists.
            warnings.warn(
                f"{path}: {len(names) - len(found)} of its {len(names)} images are not in "
                f"{self.video} and are left out, such as {names[frames.index(None)]}.",
                stacklevel=3,
            )
        return frames

    def _own_series(self, path: object, series: dict[str, dict[str, int]]) -> dict[str, int]:
        leads = list(series) if len(series) == 1 else list(filter(self.is_called, series))
        if len(leads) != 1:
            one, other = (min(series[lead], key=natural_key) for lead in sorted(series)[:2])
            raise several_videos(path, f"{one} and {other} are of different series")
        return series[leads[0]]

    def _no_frame(self, path: object, names: Sequence[str]) -> InputError:
        return InputError(
            f"{path} labels {len(names)} images, such as {names[0]}, whose names do not say which "
            f"frames of {self.video or 'the video'} they are.\n"
            "Give the folder of those images in place of the video."
        )


def several_videos(path: object, sign: str) -> InputError:
    return InputError(
        f"{path} holds several videos: {sign}.\n"
        "Keep each video's boxes by themselves, or give the VIDEO that they are named after."
    )


def stem_of(name: str) -> str:
    return IMAGE_SUFFIX.sub("", name.replace("\\", "/").rpartition("/")[2])


def _in_order(names: Sequence[str]) -> Frames:
    frames: Frames = [None] * len(names)
    for frame, place in enumerate(sorted(range(len(names)), key=lambda n: natural_key(names[n]))):
        frames[place] = frame
    return frames


def _are_frames(lead: str, series: dict[str, int]) -> bool:
    """Whether the numbers are those of a video's frames, and not a camera's count or a clock's."""
    numbers = sorted(series.values())
    gaps = [later - number for number, later in pairwise(numbers)]
    has_regular_gaps = max(gaps, default=0) > 1 and 2 * gaps.count(min(gaps)) > len(gaps) > 1
    is_said = lead.lower().rstrip("_- ").endswith("frame")
    return numbers[-1] < MAX_FRAMES and (is_said or has_regular_gaps)


def _series(names: Sequence[str]) -> dict[str, dict[str, int]]:
    """By what leads up to it, the number that ends each name."""
    series: dict[str, dict[str, int]] = defaultdict(dict)
    for name in names:
        if found := re.fullmatch(r"(.*?)([0-9]{1,18})", IMAGE_SUFFIX.sub("", name), re.DOTALL):
            series[found[1]][name] = int(found[2])
    return series
