"""What the training sets share: which frames teach, their classes, their split and their images."""

from __future__ import annotations

import re
import warnings
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from PIL import Image

from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.names import class_of
from stillthere.core.ordering import natural_key
from stillthere.core.questions import is_number
from stillthere.formats.box_table import NO_LABEL

if TYPE_CHECKING:
    from stillthere.core.progress import Progress
    from stillthere.core.rows import TrackedFrame
    from stillthere.results.exports.options import Options
    from stillthere.results.result import Result
    from stillthere.video import Video

JPEG_QUALITY = 95


class TrainingSet:
    """Whatever has no label on an image is learned as background.

    So a frame is left out whole if a target may be in view on it and gets no label.
    """

    def __init__(self, result: Result, options: Options, has_outlines: bool) -> None:
        self._options, self._has_outlines = options, has_outlines
        self.video: Video = options.video
        found = result.meta.get("classes")
        self._pointed_at = set() if isinstance(found, dict) else set(result.targets)
        known = found if isinstance(found, dict) else {}
        self.classes = {name: str(known.get(name) or _class_of(name)) for name in result.targets}
        """By target."""
        self.labels = sorted(set(self.classes.values()), key=natural_key)
        """In an order that another video of the same classes shares."""
        taken = [frame for frame in result.frames if frame.index % options.every == 0]
        self.frames = [
            replace(frame, rows=tuple(options.rows_of(frame, self.video.size)))
            for frame in filter(self._is_complete, taken)
        ]
        if not any(frame.rows for frame in self.frames):
            raise InputError(
                "No frame is left that has a label, and on which every target is accounted for.\n"
                "Lower --min-confidence or --every, or correct the result."
            )
        if left_out := len(taken) - len(self.frames):
            warnings.warn(
                f"{left_out} of {len(taken)} frames are left out: a target on them is lost, "
                "doubtful or not outlined, and would be learned as background.",
                stacklevel=2,
            )

    def splits(self) -> dict[str, list[TrackedFrame]]:
        """By time, because neighbouring frames are nearly one picture."""
        count, share = len(self.frames), self._options.val
        cut = max(count - max(round(share * count), share > 0), 1)
        splits = {"train": self.frames[:cut], "val": self.frames[cut:]}
        return {name: frames for name, frames in splits.items() if frames}

    def image_name(self, index: int) -> str:
        """With the video's name, so that the sets of several can be poured together."""
        stem = self.video.path.absolute().stem if self.video.path else "frame"
        return re.sub(r"[^\w-]+", "_", stem)[:80] + f"_{index:06d}.jpg"

    def write_images(self, folder: Path, progress: Progress) -> None:
        """Into `images/train` and `images/val`."""
        places: dict[int, Path] = {}
        for split, frames in self.splits().items():
            (home := folder / "images" / split).mkdir(parents=True)
            places |= {frame.index: home / self.image_name(frame.index) for frame in frames}
        with closing(self.video.frames(max(min(places), 0), max(places) + 1)) as pictures:
            for picture in pictures:
                if path := places.pop(picture.index, None):
                    Image.fromarray(picture.image).save(path, quality=JPEG_QUALITY, subsampling=0)
                    progress("writing images", len(self.frames) - len(places), len(self.frames))
        if places:
            raise InputError(
                f"{self.video.name} has no frame {min(places)}, and the result has.\n"
                "Name its own video with --video."
            )

    def _is_complete(self, frame: TrackedFrame) -> bool:
        options = self._options
        for row in frame.rows:
            if row.state is State.LOST:
                if self._pointed_at:  # Of a crowd, it says that the object is there no more.
                    return False
            elif row.confidence < options.min_confidence or (
                self._has_outlines and row.state is State.VISIBLE and not options.mask_of(row)
            ):
                return False
        return self._pointed_at <= {row.target for row in frame.rows}


def _class_of(name: str) -> str:
    return NO_LABEL if is_number(name) else class_of(name)
