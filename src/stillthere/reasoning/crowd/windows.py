"""The live pass's findings, kept on disk in chunks, and read back a window at a time."""

from __future__ import annotations

import pickle
import tempfile
import weakref
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.core.frame_boxes import LOOKS, FrameBoxes
from stillthere.reasoning.crowd.associator import Associator
from stillthere.reasoning.crowd.columns import Rows
from stillthere.reasoning.crowd.pairing import where
from stillthere.reasoning.crowd.steps import Step
from stillthere.reasoning.crowd.tracks import NOBODY

BREAK_S = 0.15
"""A live track is cut into pieces at every longer gap of more than one frame."""
LONGEST_GAP_S = 8.0
"""No course is drawn through a longer one."""
MARGIN_S = 1.5 * LONGEST_GAP_S
CHUNK_S = 2 * MARGIN_S
MARGIN_FRAMES = 15
"""The least, where frames are far apart."""

T = TypeVar("T")


class Shelf(Generic[T]):
    """Lists by number, in a nameless file that only this process can reach."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._places: dict[int, list[int]] = defaultdict(list)

    def add(self, number: int, item: T) -> None:
        self._places[number].append(self._file.seek(0, 2))
        pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def __getitem__(self, number: int) -> list[T]:
        items = []
        for place in self._places.get(number, ()):
            self._file.seek(place)
            items.append(pickle.load(self._file))
        return items

    def __len__(self) -> int:
        return len(self._places)


@dataclass(slots=True)
class Seen(Rows):
    """Detections with their owners."""

    frame: Ints
    """The position in the clip, from 0."""
    owner: Ints
    live_id: Ints
    box: Floats
    score: Floats
    kind: Ints
    sureness: Floats
    leapt: Flags
    """Whether it got here by a leap, and not along its course."""
    looks: Floats


@dataclass(slots=True)
class Clip(Rows):
    """A row for each frame."""

    index: Ints
    time: Floats
    step_s: Floats
    camera: Floats
    is_camera_known: Flags
    unrest: Floats


class Window(NamedTuple):
    """A chunk, with a margin of the frames on either side. Its frames count from its own first."""

    start: int
    """Its first frame's position in the whole clip."""
    core: range
    clip: Clip
    seen: Seen
    """In the order of the frames, and owned by pieces."""
    sheltered: list[dict[int, float]]
    """For each frame of the core, as in `Step`."""


class LivePass:
    """Every track, in unbroken pieces. A way through a holder or a shelter counts as unbroken."""

    def __init__(self, frames: Iterable[FrameBoxes], associator: Associator) -> None:
        self.frame_count = self.piece_count = 0
        self.has_ids = False
        self._chunks: Shelf[Window] = Shelf()
        self._open: dict[int, tuple[int, int, float]] = {}
        """By serial: its piece, and the position and time of its last box."""
        self._time: float | None = None
        steps: list[tuple[FrameBoxes, Step]] = []
        for frame in frames:
            if len(steps) > MARGIN_FRAMES and frame.time - steps[0][0].time > CHUNK_S:
                self._store(steps)
                alive, steps = associator.serials(), []
                self._open = {key: own for key, own in self._open.items() if key in alive}
            steps.append((frame, associator.update(frame, explains=False)))
            self.has_ids |= frame.ids is not None
        if steps:
            self._store(steps)

    def chunks(self) -> Iterator[Window]:
        """Without margins."""
        return (self._chunks[number][0] for number in range(len(self._chunks)))

    def windows(self) -> Iterator[Window]:
        for number, own in enumerate(self.chunks()):
            parts = [*self._chunks[number - 1], own, *self._chunks[number + 1]]
            clip, before = Clip.joined([part.clip for part in parts]), own.start - parts[0].start
            times, after = own.clip.time, before + len(own.core)
            low, high = np.searchsorted(clip.time, (times[0] - MARGIN_S, times[-1] + MARGIN_S))
            low, high = max(min(low, before - MARGIN_FRAMES), 0), max(high, after + MARGIN_FRAMES)
            start = int(parts[0].start + low)
            seen = Seen.joined(
                [replace(p.seen, frame=p.seen.frame + p.start - start) for p in parts]
            )
            seen = seen[(seen.frame >= 0) & (seen.frame < high - low)]
            yield Window(
                start, range(before - low, after - low), clip[low:high], seen, own.sheltered
            )

    def _store(self, steps: list[tuple[FrameBoxes, Step]]) -> None:
        times = np.array([frame.time for frame, _ in steps], float)
        clip = Clip(
            np.array([frame.index for frame, _ in steps]),
            times,
            np.maximum(
                np.diff(times, prepend=times[0] if self._time is None else self._time), 1e-3
            ),
            np.array([step.camera for _, step in steps], float),
            np.array([step.moment.camera is not None for _, step in steps]),
            np.array([step.unrest for _, step in steps]),
        )
        seen = Seen.joined([self._seen(at, *step) for at, step in enumerate(steps)])
        sheltered = [step.sheltered for _, step in steps]
        chunk = Window(
            self.frame_count, range(len(steps)), clip, seen[where(seen.owner >= 0)], sheltered
        )
        self._chunks.add(len(self._chunks), chunk)
        self.frame_count, self._time = self.frame_count + len(steps), times[-1]

    def _seen(self, at: int, frame: FrameBoxes, step: Step) -> Seen:
        position, pieces = self.frame_count + at, []
        unbroken = (step.revealed | step.leapt).tolist()
        for serial, goes_on in zip(step.serials.tolist(), unbroken, strict=True):
            piece, last, time = self._open.get(serial, (NOBODY, 0, 0.0))
            is_gap = position - last > 2 and frame.time - time > BREAK_S and not goes_on
            if serial != NOBODY:
                if piece == NOBODY or is_gap:
                    piece, self.piece_count = self.piece_count, self.piece_count + 1
                self._open[serial] = piece, position, frame.time
            pieces.append(piece)
        count = len(pieces)
        looks = np.zeros((count, LOOKS), np.float16) if frame.looks is None else frame.looks
        return Seen(
            np.full(count, at),
            np.array(pieces, np.int64),
            step.ids,
            step.boxes,
            np.asarray(frame.scores, float),
            frame.kinds,
            step.sureness,
            step.leapt,
            looks.astype(np.float16, copy=False),
        )
