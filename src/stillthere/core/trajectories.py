"""Where one object was seen over many frames, kept small."""

from __future__ import annotations

from array import array
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stillthere.core.box_arrays import Flags, Floats
from stillthere.core.boxes import Box
from stillthere.core.sightings import FrameSightings


@dataclass(frozen=True, slots=True)
class Trajectory:
    table: Floats
    """A row for each sighting, in order of frame: the frame, its time, the box, and the score."""

    def __len__(self) -> int:
        return len(self.table)

    @property
    def frames(self) -> Floats:
        return self.table[:, 0]

    @property
    def times(self) -> Floats:
        return self.table[:, 1]

    @property
    def boxes(self) -> Floats:
        return self.table[:, 2:6]

    @property
    def scores(self) -> Floats:
        return self.table[:, 6]

    def row_of(self, frame: int) -> int | None:
        row = int(self.frames.searchsorted(frame))
        return row if row < len(self) and self.frames[row] == frame else None

    def box_on(self, frame: int) -> Box | None:
        row = self.row_of(frame)
        return None if row is None else Box(*self.boxes[row].tolist())

    def within(self, first: int, last: int) -> Flags:
        return (self.frames >= first) & (self.frames <= last)

    def joined(self, other: Trajectory) -> Trajectory:
        """With the other's sightings on the frames where it has none of its own."""
        table = np.concatenate([self.table, other.table])
        return Trajectory(table[np.unique(table[:, 0], return_index=True)[1]])


NEVER_SEEN = Trajectory(np.zeros((0, 7)))


def trajectories(frames: Iterable[FrameSightings]) -> dict[int, Trajectory]:
    """By id. Of a frame that comes twice, the first sighting counts."""
    numbers: dict[int, array[float]] = defaultdict(lambda: array("d"))
    for frame in frames:
        for seen in (*frame.sightings, *frame.revisited):
            if seen.box.area > 0:
                numbers[seen.id].extend((frame.index, frame.time, *seen.box, seen.score))
    tables = ((key, np.array(own).reshape(-1, 7)) for key, own in numbers.items())
    return {key: Trajectory(table).joined(NEVER_SEEN) for key, table in tables}
