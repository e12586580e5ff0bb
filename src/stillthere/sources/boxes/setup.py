"""The source that reads boxes which a detector has found already."""

from __future__ import annotations

import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from stillthere.core.addresses import is_address, shown
from stillthere.core.boxes import UNBOUNDED, Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.frames import Frame
from stillthere.core.prompts import Prompt
from stillthere.core.questions import CrowdSettings
from stillthere.core.seam import Snapshot, SteerableSource
from stillthere.core.sightings import FrameSightings
from stillthere.formats.box_files import is_data_frame, read_boxes
from stillthere.formats.claims import digest_of
from stillthere.formats.frame_names import as_runs
from stillthere.formats.frame_numbers import FLAG, Numbering
from stillthere.reasoning.crowd.associator import MIN_SCORE
from stillthere.sources.boxes.table_frames import BlankVideo, TableFrames
from stillthere.sources.boxes.timing import Clock, warn_of_unused_times
from stillthere.sources.given_boxes import FunctionDetector
from stillthere.sources.settings import Settings
from stillthere.sources.setup import Setup
from stillthere.video import Video

LONGEST_SIDE = 960
"""Enough for the colours of small objects."""


class BoxSetup(Setup):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        given = settings.detections
        self._function = FunctionDetector(given) if callable(given) else None
        self._frames: TableFrames | None = None
        self._video: Video | None = None
        self._is_camera_still = False
        self._frame_names: list[dict[str, Any]] = []
        score = MIN_SCORE if settings.min_score is None else settings.min_score
        labels = self._function.classes if self._function else ()
        self.crowd = CrowdSettings(score, settings.count, labels)
        self._name = "a DataFrame" if is_data_frame(given) else str(given)
        if is_address(given):
            raise InputError(f"{shown(given)} is an address.\nSave the boxes as a file first.")
        if not (self._function or isinstance(given, str | os.PathLike) or is_data_frame(given)):
            raise InputError(
                f"An object of type {type(given).__name__} is not a table of boxes.\n"
                "Give a path, a DataFrame, or a function from an image to boxes."
            )

    def open(self, video: Video | None, fps: float | None, has_shelters: bool) -> Video:
        own = self.settings
        self._video, self._is_camera_still = video, has_shelters
        if self._function:
            return super().open(video, fps, has_shelters)
        if video and own.size not in (None, video.size):
            raise InputError(f"{video.name} is not of the size that was given.\nLeave out --size.")
        name, size = self._name, video.size if video else own.size
        numbering = Numbering.of(video, own.first_frame, own.stride)
        table = read_boxes(own.detections, own.detections_format, size, numbering)
        if fps is not None:
            warn_of_unused_times(table, name)
        clock, size = Clock.of(table, name, video.fps if video else fps), size or table.size
        frames = self._frames = TableFrames(table, name, size, clock, own, self.is_live)
        assert self.crowd
        self.crowd = replace(self.crowd, labels=frames.labels)
        self.names = table.names if frames.has_ids else {}
        self._frame_names = as_runs((frame, each.name) for frame, each in table.pictures.items())
        self.digests = [frames.digest()]
        if not is_data_frame(own.detections):
            path = Path(own.detections)
            inside = (f for f in path.rglob("*.*") if f.suffix not in (".csv", ".jsonl", ".json"))
            self.files = [path, *inside] if path.is_dir() else [path]
            # Boxes are often made again under one name, and a folder of results is often moved.
            self.digests = digest_of(os.fspath(path.resolve())), *self.digests
        if video:
            self._check_start(video, numbering.count)
            return video
        lasts = has_shelters or own.count is not None or not own.sparse
        lasts |= self.is_corrected or own.model != "belief"
        stretches = frames.stretches(lasts, reaches_back=lasts and not self.is_live)
        return BlankVideo(clock, size or UNBOUNDED, stretches)

    def _check_start(self, video: Video, about: int | None) -> None:
        assert self._frames
        for first in self._frames.with_boxes[:1] if about and video.path else ():
            if first >= about and first >= video.count():
                raise InputError(
                    f"{video.name} has {video.count()} frames, but the boxes in {self._name} begin "
                    f"at frame {first}.\nCheck that the two belong together. {FLAG}"
                )

    def make(self, prompts: Sequence[Prompt], first_free_id: int) -> SteerableSource:
        if self._function:
            return BoxSource(self._function.boxes, True, self._is_camera_still, self._function)
        assert self._frames
        return BoxSource(self._frames.boxes_on, bool(self._video), self._is_camera_still)

    def longest_side(self, size: Size) -> int | None:
        return None if self._function else LONGEST_SIDE

    def describe(self) -> dict[str, Any]:
        assert self.crowd
        has_ids = bool(self._frames and self._frames.has_ids)
        own = {name: getattr(self.settings, name) for name in ("count", "stride", "sparse")}
        own |= {
            key: it
            for key in ("first_frame", "score_scale")
            if (it := getattr(self.settings, key)) is not None
        }
        return {"keep_ids": has_ids, "min_score": self.crowd.min_score, **own}

    def check_end(self) -> None:
        video, frames = self._video, self._frames
        if video and frames and (last := frames.with_boxes.max(initial=-1)) >= video.count():
            warnings.warn(
                f"{video.name} has {video.count()} frames, but there are boxes up to frame "
                f"{last}, counted from 0. Those are left out: check that the two belong together. "
                f"{FLAG}",
                stacklevel=2,
            )

    def facts(self, video_name: str) -> dict[str, Any]:
        name = self._function.name if self._function else self._name
        has_video = self._video is not None or self._function is not None
        source = {"detections": name, "video": video_name if has_video else None}
        return {
            "source": source,
            **({"frame_names": self._frame_names} if self._frame_names else {}),
        }


class BoxSource(SteerableSource):
    """It leaves it to the reasoner to tell who is who."""

    def __init__(
        self,
        boxes_on: Callable[[Frame], FrameBoxes | None],
        has_pictures: bool,
        is_camera_still: bool,
        function: FunctionDetector | None = None,
    ) -> None:
        self._boxes_on, self._pictures = boxes_on, None
        self._classes = function.classes if function else []
        if has_pictures:
            from stillthere.sources.pictures import Pictures  # Only a video needs OpenCV.

            self._pictures = Pictures(is_camera_still)

    def observe(self, frame: Frame, believed: Mapping[int, Estimate]) -> FrameSightings:
        found = self._boxes_on(frame)
        if found is None:
            return FrameSightings(frame.index, frame.time, frame.size, is_skipped=True)
        if self._pictures:
            found = self._pictures.add(found, frame)
        return FrameSightings(
            frame.index, frame.time, frame.size, camera=found.camera, detections=found
        )

    def snapshot(self) -> Snapshot:
        return {"pictures": self._pictures and self._pictures.snapshot(), "classes": self._classes}

    def restore(self, snapshot: Snapshot) -> None:
        self._classes[:] = snapshot["classes"]
        if self._pictures:
            self._pictures.restore(snapshot["pictures"])
