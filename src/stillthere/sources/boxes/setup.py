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
from stillthere.formats.box_files import read_boxes
from stillthere.formats.claims import digest_of
from stillthere.reasoning.crowd.associator import MIN_SCORE
from stillthere.sources.boxes.table_frames import BlankVideo, TableFrames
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
        score = MIN_SCORE if settings.min_score is None else settings.min_score
        labels = self._function.classes if self._function else ()
        self.crowd = CrowdSettings(score, settings.count, labels)
        if is_address(given):
            raise InputError(f"{shown(given)} is an address.\nSave the boxes as a file first.")
        if not (self._function or isinstance(given, str | os.PathLike)):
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
        path = Path(own.detections)
        table = read_boxes(path, own.detections_format, video.size if video else own.size)
        frames = self._frames = TableFrames.of(table, path, video.fps if video else fps, own)
        assert self.crowd
        self.crowd = replace(self.crowd, labels=frames.labels)
        self.names = table.names if frames.has_ids else {}
        inside = (
            file for file in path.rglob("*.*") if file.suffix not in (".csv", ".jsonl", ".json")
        )
        self.files = [path, *inside] if path.is_dir() else [path]
        # Boxes are often made again under one name, and a folder of results is often moved.
        self.digests = digest_of(os.fspath(path.resolve())), digest_of(table.entries)
        return video or BlankVideo(frames, table.size or UNBOUNDED)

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
        return {"keep_ids": has_ids, "min_score": self.crowd.min_score, **own}

    def check_end(self) -> None:
        video, frames = self._video, self._frames
        if video and frames and frames.last_frame >= video.count():
            warnings.warn(
                f"{video.name} has {video.count()} frames, but there are boxes up to frame "
                f"{frames.last_frame}, counted from 0. Those are left out: check that the two "
                "belong together.",
                stacklevel=2,
            )

    def facts(self, video_name: str) -> dict[str, Any]:
        name = self._function.name if self._function else str(self.settings.detections)
        has_video = self._video is not None or self._function is not None
        return {"source": {"detections": name, "video": video_name if has_video else None}}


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
