"""Runs a network along a video for one target, a frame at a time or many at once."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.seam import Snapshot
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning.learned import rows
from stillthere.reasoning.learned.inference import Floats, FrozenNetwork, Memory

_TIMING_SLACK = 0.05
"""Timestamps are rounded, so a step may come this share early."""


class Guess(NamedTuple):
    """What the network makes of one frame."""

    box: Box
    attended: Sighting | None
    """The object in view that has the most attention, unless the target's own row has."""
    attention: dict[int, float]
    """By id, for the objects in view and the target. Empty for a model with no attention."""


class Runner:
    def __init__(self, network: FrozenNetwork, target: int) -> None:
        self._network, self._target = network, target
        self._seating = rows.Seating(target)
        self._memory: Memory = ()
        self._kept_at_s: float | None = None

    def run(self, frames: Sequence[FrameSightings], *, is_whole_video: bool = False) -> list[Guess]:
        """Go on over the next frames."""
        if not frames:
            return []
        architecture = self._network.architecture
        if architecture.rows_by_class and is_whole_video:
            seated = rows.seated_by_class([frame.sightings for frame in frames], self._target)
            table = rows.with_authors_cone_flags(rows.as_table(frames, seated))
        else:
            seated = [self._seating.seat(frame.sightings) for frame in frames]
            table = rows.as_table(frames, seated)
        inputs = table[..., : architecture.row_width]
        outputs = self._outputs(inputs, [frame.time for frame in frames]).tolist()
        return [
            self._guess(numbers, seats, frame.size)
            for numbers, seats, frame in zip(outputs, seated, frames, strict=True)
        ]

    def snapshot(self) -> Snapshot:
        return {
            "rows": [list(seat) for seat in self._seating.rows.items()],
            "labels": [list(seat) for seat in self._seating.labels.items()],
            "boxes": [[key, *box] for key, box in self._seating.last_boxes.items()],
            "memory": [part.tolist() for part in self._memory],
            "kept_at_s": self._kept_at_s,
        }

    def restore(self, snapshot: Snapshot) -> None:
        self._seating.rows = dict(snapshot["rows"])
        self._seating.labels = dict(snapshot.get("labels", ()))
        self._seating.last_boxes = {key: Box(*box) for key, *box in snapshot.get("boxes", ())}
        self._memory = tuple(np.array(part, np.float32) for part in snapshot["memory"])
        self._kept_at_s = snapshot["kept_at_s"]

    def _outputs(self, inputs: Floats, times: Sequence[float]) -> Floats:
        """For each frame the box, and then any attention."""
        step_s = self._network.architecture.memory_step_s * (1 - _TIMING_SLACK)
        outputs, start = [], 0
        for end, time in enumerate(times, 1):
            keeps = self._kept_at_s is None or abs(time - self._kept_at_s) >= step_s
            if not keeps and end < len(times):
                continue
            # These frames all start from one memory, so they run side by side.
            numbers, memory = self._network.step(inputs[start:end], self._memory)
            outputs.append(numbers)
            if keeps:
                self._memory, self._kept_at_s = tuple(part[:, -1:] for part in memory), time
            start = end
        return np.concatenate(outputs)

    def _guess(self, numbers: list[float], seats: rows.Seats, size: Size) -> Guess:
        box, shares = _as_box(numbers[:4], size), numbers[4:]
        if not shares:
            return Guess(box, None, {})
        attention = {self._target: shares[0]} | {s.id: shares[row] for row, s in seats.items()}
        chosen = shares.index(max(shares))
        return Guess(box, seats.get(chosen) if chosen else None, attention)


def _as_box(shares: list[float], size: Size) -> Box:
    """Nothing makes a network put its edges in order."""
    x1, y1, x2, y2 = np.multiply(shares, size * 2).tolist()
    least = math.sqrt(size.width * size.height) / 1000
    return Box(x1, y1, max(x2, x1 + least), max(y2, y1 + least))
