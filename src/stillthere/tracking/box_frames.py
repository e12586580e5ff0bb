"""A file's boxes as the frames that association takes."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit

from stillthere.core.box_arrays import Floats
from stillthere.core.errors import InputError
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.formats.box_table import BoxTable
from stillthere.tracking.box_setup import checked_fps

if TYPE_CHECKING:
    from stillthere.video.base import Video

YEAR_S = 365 * 24 * 3600


@dataclass(frozen=True)
class BoxFrames:
    """Every frame from 0, also those with no box."""

    table: BoxTable
    labels: list[str]
    fps: float
    times: Floats
    has_ids: bool

    @classmethod
    def of(cls, table: BoxTable, name: object, fps: float | None, keep_ids: bool) -> BoxFrames:
        """`fps` overrules the file's own times."""
        # Where the file is a result itself, its hidden boxes were guesses and not detections.
        entries = [entry for entry in table.entries if not (entry.state and entry.state.is_hidden)]
        anonymous = sum(entry.id is None for entry in entries)
        has_ids = keep_ids and anonymous < len(entries)
        if has_ids and anonymous:
            warnings.warn(
                f"{name}: {anonymous} of {len(entries)} boxes have no id and are left out. "
                "--ignore-ids uses them all.",
                stacklevel=3,
            )
        if entries and max(max(entry.box) for entry in entries) <= 1.5:
            if table.size is None:
                raise InputError(
                    f"The boxes in {name} are shares of a picture of unknown size.\n"
                    "Give the video too, or --size WIDTHxHEIGHT."
                )
            entries = [entry._replace(box=entry.box.scaled(*table.size)) for entry in entries]
        times, rate = _times(table, name, fps)
        labels = sorted({entry.label for entry in entries if entry.label is not None})
        return cls(replace(table, entries=entries), labels, rate, times, has_ids)

    def boxes(self, end: int | None) -> Iterator[FrameBoxes]:
        entries, starts = self.table.entries, self.table.frame_starts()
        kind_of = {label: kind for kind, label in enumerate(self.labels)}
        boxes = np.array([entry.box for entry in entries], float).reshape(-1, 4)
        scores = as_probabilities(np.array([entry.score for entry in entries], float))
        kinds = np.array([kind_of.get(entry.label or "", -1) for entry in entries], np.int64)
        ids = np.array([-1 if entry.id is None else entry.id for entry in entries], np.int64)
        for index, time in enumerate(self.times[:end].tolist()):
            rows = slice(starts[index], starts[index + 1])
            known = ids[rows] if self.has_ids else None
            yield FrameBoxes(index, time, boxes[rows], scores[rows], kinds[rows], known)

    def with_video(self, video: Video, end: int | None, still_camera: bool) -> Iterator[FrameBoxes]:
        """The video's frames and times rule, and its pictures are looked at."""
        from stillthere.tracking.box_pictures import LONGEST_SIDE, Pictures

        pictures, boxes, count = Pictures(still_camera), self.boxes(end), 0
        none = np.zeros(0, np.int64)
        empty = FrameBoxes(
            0, 0, np.zeros((0, 4)), np.zeros(0), none, none if self.has_ids else None
        )
        with closing(video.frames(0, end, longest_side=LONGEST_SIDE)) as frames:
            for frame in frames:
                found = replace(next(boxes, empty), index=frame.index, time=frame.time)
                yield pictures.add(found, frame)
                count += 1
        if left := [found.index for found in boxes if len(found.boxes)]:
            warnings.warn(
                f"{video.path} has {count} frames, but there are boxes up to frame {left[-1]}, "
                "counted from 0. Those are left out: check that the two belong together.",
                stacklevel=2,
            )


def as_probabilities(scores: Floats) -> Floats:
    """Scores from 0 to 1, whether they came as such, as percentages, as margins or not at all."""
    if not len(scores) or (scores.min() == scores.max() and not 0 < scores[0] <= 1):
        return np.ones_like(scores)
    if scores.min() >= 0 and scores.max() <= 1.001:
        return np.minimum(scores, 1)
    if scores.min() >= 0 and 20 < scores.max() <= 100:
        return scores / 100
    return expit(scores)


def _times(table: BoxTable, name: object, fps: float | None) -> tuple[Floats, float]:
    frames = np.arange(table.frame_count)
    known = np.array(sorted(table.times.items())).reshape(-1, 2)
    if fps is None and len(known) > 1:
        steps = np.diff(known[:, 1]) / np.diff(known[:, 0])
        if steps.min() < 0 or np.median(steps) <= 0:
            raise InputError(f"The times in {name} do not rise with the frames.\nGive --fps.")
        if steps.max() > YEAR_S:
            raise InputError(
                f"Frames in {name} are over a year apart.\nGive the times in seconds, or --fps."
            )
        step = float(np.median(steps))
        beyond = frames - frames.clip(known[0, 0], known[-1, 0])
        return np.interp(frames, *known.T) + beyond * step, 1 / step
    rate = table.fps if fps is None else fps
    if rate is None:
        raise InputError(
            f"The frame rate of {name} is unknown.\n"
            "Give --fps or the video, or put a seqinfo.ini beside the file."
        )
    return frames / checked_fps(rate), rate
