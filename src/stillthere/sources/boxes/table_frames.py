"""A table's boxes, frame by frame."""

from __future__ import annotations

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from stillthere.core.box_arrays import Floats, Ints
from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.frames import Frame
from stillthere.formats.box_table import BoxTable
from stillthere.sources.settings import Settings
from stillthere.video.base import Frames, Video
from stillthere.video.opening import check_fps

YEAR_S = 365 * 24 * 3600
NO_PICTURE = np.zeros((0, 0, 3), np.uint8)


@dataclass(frozen=True)
class TableFrames:
    """The arrays have a row for each box, in order of frame."""

    frames: Ints
    boxes: Floats
    scores: Floats
    kinds: Ints
    ids: Ints | None
    labels: list[str]
    fps: float
    times: Floats
    stride: int

    @classmethod
    def of(cls, table: BoxTable, name: object, fps: float | None, own: Settings) -> TableFrames:
        """`fps` overrules the file's own times."""
        # Where the file is a result itself, its hidden boxes were guesses and not detections.
        entries = [entry for entry in table.entries if not (entry.state and entry.state.is_hidden)]
        anonymous = sum(entry.id is None for entry in entries)
        has_ids = own.keep_ids and anonymous < len(entries)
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
        kind_of = {label: kind for kind, label in enumerate(labels)}
        ids = np.array([-1 if entry.id is None else entry.id for entry in entries], np.int64)
        return cls(
            np.array([entry.frame for entry in entries], np.int64),
            np.array([entry.box for entry in entries], float).reshape(-1, 4),
            as_probabilities(np.array([entry.score for entry in entries], float)),
            np.array([kind_of.get(entry.label or "", -1) for entry in entries], np.int64),
            ids if has_ids else None,
            labels,
            rate,
            times,
            own.stride or 1,
        )

    @property
    def has_ids(self) -> bool:
        return self.ids is not None

    @property
    def last_frame(self) -> int:
        return int(self.frames[-1]) if len(self.frames) else -1

    def boxes_on(self, frame: Frame) -> FrameBoxes | None:
        """None for a frame that the detector skipped."""
        rows = slice(*self.frames.searchsorted([frame.index, frame.index + 1]))
        if rows.start == rows.stop and (frame.index - self.frames[:1].sum()) % self.stride:
            return None
        ids = None if self.ids is None else self.ids[rows]
        columns = self.boxes[rows], self.scores[rows], self.kinds[rows]
        return FrameBoxes(frame.index, frame.time, *columns, ids)


class BlankVideo(Video):
    """The frames of a table that came without its video: times, and no pictures."""

    def __init__(self, table: TableFrames, size: Size) -> None:
        super().__init__(None, "the boxes")
        self.size, self.fps, self._times = size, table.fps, table.times
        self.frame_count_hint = len(table.times)

    def count(self) -> int:
        return len(self._times)

    def fingerprint(self) -> str:
        return ""

    def digest(self) -> str:
        return ""

    def frames(
        self, start: int = 0, end: int | None = None, *, longest_side: int | None = None
    ) -> Frames:
        return self._read(start, end, longest_side)

    def _read(self, start: int, end: int | None, longest_side: int | None) -> Frames:
        for index in range(self.count())[start:end]:
            yield Frame(index, float(self._times[index]), NO_PICTURE, self.size)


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
    check_fps(rate)
    return frames / rate, rate
