"""A frame of sightings as the networks' table: a row for each object, with the target's first."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from stillthere.core.boxes import Box
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.cater_classes import KINDS
from stillthere.reasoning.learned.architectures import ROWS

Seats = dict[int, Sighting]
"""What is seen on one frame, by row."""
Table = NDArray[np.float32]
"""Frames x rows x (x1, y1, x2, y2, visible, is-cone). Edges are shares of the picture's sides."""

SAME_PLACE_IOU = 0.3
_CLASS_IDS = {kind.name: class_id for class_id, kind in enumerate(KINDS)}


@dataclass(slots=True)
class Seating:
    """A new object takes the row of an unseen one of its class, as the paper's rows go by class.

    Otherwise it takes the next free row, and after that the row that is longest unseen. One that
    turns up just where another vanishes is that one, misnamed, and gets its row.
    """

    target: int
    rows: dict[int, int] = field(default_factory=dict)
    """By id, with the longest unseen first."""
    labels: dict[int, str | None] = field(default_factory=dict)
    """By row."""
    last_boxes: dict[int, Box] = field(default_factory=dict)
    """By id, on the frame before."""

    def seat(self, sightings: Sequence[Sighting]) -> Seats:
        self._pass_on_rows([seen for seen in sightings if seen.id != self.target])
        seats, newcomers = {}, []
        for seen in sightings:
            if seen.id == self.target:
                seats[0] = seen
            elif (row := self.rows.pop(seen.id, None)) is None:
                newcomers.append(seen)
            else:
                self.rows[seen.id], seats[row] = row, seen
        for seen in newcomers:
            row = len(self.rows) + 1
            unseen = [key for key, own in self.rows.items() if own not in seats]
            alike = [key for key in unseen if self.labels.get(self.rows[key]) == seen.label]
            if alike and seen.label:
                row = self.rows.pop(alike[-1])
            elif row == ROWS:
                oldest = next(iter(self.rows))
                if self.rows[oldest] in seats:
                    break
                row = self.rows.pop(oldest)
            self.rows[seen.id], seats[row] = row, seen
        self.labels |= {row: seen.label for row, seen in seats.items()}
        return seats

    def _pass_on_rows(self, sightings: Sequence[Sighting]) -> None:
        before, self.last_boxes = self.last_boxes, {seen.id: seen.box for seen in sightings}
        gone = [key for key in before if key not in self.last_boxes and key in self.rows]
        for seen in (seen for seen in sightings if gone and seen.id not in before):
            fit, old = max((before[key].iou(seen.box), key) for key in gone)
            if fit > SAME_PLACE_IOU:
                gone.remove(old)
                row = self.rows.pop(old)
                if seen.id in self.rows:
                    self.rows[old] = self.rows[seen.id]
                self.rows[seen.id] = row


def seated_by_class(frames: Sequence[Sequence[Sighting]], target: int) -> list[Seats]:
    """The authors' order: the classes of the whole video, ascending, each with its best box."""

    def key(seen: Sighting) -> int:
        return _CLASS_IDS.get(seen.label or "", len(KINDS) + seen.id)

    keys = sorted({key(seen) for frame in frames for seen in frame if seen.id != target})
    rows = {each: row for row, each in enumerate(keys[: ROWS - 1], 1)}
    seated = []
    for frame in frames:
        seats: Seats = {}
        for seen in sorted(frame, key=lambda seen: -seen.score):
            if (row := 0 if seen.id == target else rows.get(key(seen))) is not None:
                seats.setdefault(row, seen)
        seated.append(seats)
    return seated


def as_table(frames: Sequence[FrameSightings], seated: Sequence[Seats]) -> Table:
    """An unseen object's row is zero."""
    table = np.zeros((len(frames), ROWS, 6), np.float32)
    cells = [
        (place, row, *seen.box, 1, _is_cone(seen))
        for place, seats in enumerate(seated)
        for row, seen in seats.items()
    ]
    values = np.array(cells, np.float32).reshape(-1, 8)
    table[values[:, 0].astype(int), values[:, 1].astype(int)] = values[:, 2:]
    sizes = np.array([frame.size * 2 for frame in frames], np.float32).reshape(-1, 1, 4)
    table[..., :4] = (table[..., :4] / sizes).clip(0, 1)
    return table


def with_authors_cone_flags(table: Table) -> Table:
    """In their code, an unseen cone keeps its flag if a later row is seen on that frame."""
    later_is_seen = np.flip(np.flip(table[..., 4], 1).cumsum(axis=1), 1) > 0
    flagged = table.copy()
    flagged[..., 5] = table[..., 5].any(axis=0) & later_is_seen
    return flagged


def _is_cone(seen: Sighting) -> bool:
    return seen.label is not None and "cone" in seen.label.split("_")
