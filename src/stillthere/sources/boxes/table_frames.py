"""A table's boxes, frame by frame."""

from __future__ import annotations

import hashlib
import warnings
from collections.abc import Iterator

import numpy as np

from stillthere.core.box_arrays import Flags, Ints
from stillthere.core.boxes import Size
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.frames import Frame
from stillthere.formats.box_records import Entries
from stillthere.formats.box_table import BoxTable
from stillthere.formats.claims import digest_of
from stillthere.sources.boxes.checks import (
    measured,
    measured_blocks,
    pixel_factors,
    score_reader,
    warn_of_unseen,
)
from stillthere.sources.boxes.timing import Clock, Stride
from stillthere.sources.settings import Settings
from stillthere.video.base import Frames, Video

NO_PICTURE = np.zeros((0, 0, 3), np.uint8)
AFTERMATH_S = 30.0
"""With no box at all for this long, every object has been given up."""
LEAD_S = 10.0
"""Hindsight puts no object further back than this before the first of any boxes."""


class TableFrames:
    def __init__(
        self,
        table: BoxTable,
        name: object,
        size: Size | None,
        clock: Clock,
        own: Settings,
        is_live: bool,
    ) -> None:
        entries = table.entries
        assert isinstance(entries, Entries)
        self._entries, self.clock, self.frame_count = entries, clock, table.frame_count
        self._frames = np.frombuffer(entries.records.frames, np.intc)
        self._is_live = is_live
        self._scores = score_reader(entries, name, own.score_scale)
        self._factors = pixel_factors(entries, name, None if own.size else table.size, size)
        warn_of_unseen(entries, name)
        count, anonymous, used = 0, 0, np.zeros(len(entries.texts), bool)
        for block in measured_blocks(entries):
            count, anonymous = count + len(block), anonymous + int((block["id"] < 0).sum())
            used[block["label"]] = True
        used[0] = False
        self.labels = [entries.texts[place] for place in np.flatnonzero(used)]
        self._kinds = np.where(used, used.cumsum() - 1, -1)
        self.has_ids = own.keep_ids and anonymous < count
        if self.has_ids and anonymous:
            warnings.warn(
                f"{name}: {anonymous} of {count} boxes have no id and are left out. "
                "--ignore-ids uses them all.",
                stacklevel=3,
            )
        self.with_boxes = np.unique(self._frames).astype(np.int64)
        looked_at = np.union1d(self.with_boxes, np.asarray(table.looked_at, np.int64))
        self._stride = Stride.of(looked_at, own.stride, clock.fps, is_live)

    def digest(self) -> str:
        content = hashlib.sha256()
        for block in self._entries.records.blocks():
            for column in ("frame", "box", "score", "label", "id", "state"):
                content.update(block[column].tobytes())
        return digest_of(content.hexdigest(), self._entries.texts)

    def boxes_on(self, frame: Frame) -> FrameBoxes | None:
        """None for a frame that the detector skipped."""
        start, stop = self._frames.searchsorted(np.array([frame.index, frame.index + 1], np.intc))
        if start == stop and self._stride.skips(frame.index):
            return None
        own = measured(self._entries.records.read(int(start), int(stop)))
        boxes, scores = own["box"] * self._factors, self._scores(own["score"].copy())
        ids = own["id"].copy() if self.has_ids else None
        return FrameBoxes(frame.index, frame.time, boxes, scores, self._kinds[own["label"]], ids)

    def stretches(self, lasts: bool, reaches_back: bool) -> list[range]:
        """The frames on which an object can have a row, and the last of all.

        Where what has been seen `lasts` for ever, only the frames before the first are spared,
        and not even those if its rows reach back to the start.
        """
        frames, end, fps = self.with_boxes, self.frame_count, self.clock.fps
        if reaches_back:
            return [range(end)]
        lead, aftermath = int(LEAD_S * fps) + 1, end if lasts else int(AFTERMATH_S * fps) + 1
        breaks = np.flatnonzero(np.diff(frames) > lead + aftermath)
        if len(breaks) and self.has_ids and not self._is_live:
            breaks = breaks[~self._is_spanned(frames[breaks])]
        firsts = [*frames[:1].tolist(), *frames[breaks + 1].tolist()]
        finals = [*frames[breaks].tolist(), *frames[-1:].tolist()]
        found = [
            range(
                first - lead if first > lead + AFTERMATH_S * fps else 0, min(final + aftermath, end)
            )
            for first, final in zip(firsts, finals, strict=True)
        ]
        reached = found[-1].stop if found else 0
        return [*found, range(reached if end - reached < aftermath else end - 1, end)]

    def _is_spanned(self, frames: Ints) -> Flags:
        """Whether some id is seen both up to each of these frames and after it."""
        firsts: dict[int, int] = {}
        lasts: dict[int, int] = {}
        for block in measured_blocks(self._entries):
            for key, frame in zip(block["id"].tolist(), block["frame"].tolist(), strict=True):
                firsts.setdefault(key, frame)
                lasts[key] = frame
        begun, ended = (
            np.sort(list(own.values())).searchsorted(frames, "right") for own in (firsts, lasts)
        )
        return begun > ended


class BlankVideo(Video):
    """The frames of a table that came without its video: times, and no pictures."""

    def __init__(self, clock: Clock, size: Size, stretches: list[range]) -> None:
        super().__init__(None, "the boxes")
        self.size, self.fps, self._clock, self._stretches = size, clock.fps, clock, stretches
        self.frame_count_hint = sum(map(len, stretches))

    def count(self) -> int:
        return self._stretches[-1].stop

    def fingerprint(self) -> str:
        return ""

    def digest(self) -> str:
        return ""

    def frames(
        self, start: int = 0, end: int | None = None, *, longest_side: int | None = None
    ) -> Frames:
        return self._read(start, end, longest_side)

    def _read(self, start: int, end: int | None, longest_side: int | None) -> Frames:
        for index in self._indices(start, self.count() if end is None else end):
            yield Frame(index, self._clock.time_of(index), NO_PICTURE, self.size)

    def _indices(self, start: int, end: int) -> Iterator[int]:
        for stretch in self._stretches:
            yield from range(max(stretch.start, start), min(stretch.stop, end))
