"""Boxes as they are read: checked, put in order, and kept on disk when there are many."""

from __future__ import annotations

import tempfile
import threading
import warnings
import weakref
from array import array
from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.formats.box_table import (
    MAX_BOXES_A_FRAME,
    MAX_COORDINATE,
    MAX_FRAMES,
    Entry,
    number_names,
)

BLOCK = 8192
MOST_PASSES = 64
"""Over a file that is not in order of frame."""
STATES = (None, *State)
RECORD = np.dtype(
    [
        ("frame", "i8"),
        ("box", "f8", 4),
        ("score", "f8"),
        ("label", "i4"),
        ("id", "i8"),
        ("state", "i1"),
        ("holder", "i4"),
        ("place", "i8"),
    ]
)
"""Label and holder are places in a list of texts, and state in `STATES`. An id of -1 is none."""

Block = NDArray[Any]


class Records:
    """An append-only array of `RECORD`. Only their frames stay in memory."""

    def __init__(self) -> None:
        self._file = tempfile.SpooledTemporaryFile(2 * BLOCK * RECORD.itemsize)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self.frames = array("i")

    def append(self, block: Block) -> None:
        self._file.seek(0, 2)
        self._file.write(block.tobytes())
        self.frames.frombytes(block["frame"].astype(np.intc).tobytes())

    def read(self, start: int, stop: int) -> Block:
        with self._lock:
            self._file.seek(start * RECORD.itemsize)
            return np.frombuffer(self._file.read((stop - start) * RECORD.itemsize), RECORD)

    def blocks(self) -> Iterator[Block]:
        return (self.read(start, start + BLOCK) for start in range(0, len(self.frames), BLOCK))


class Entries(Sequence[Entry]):
    """A file's boxes in order of frame."""

    def __init__(self, records: Records, texts: list[str], place: Callable[[int], str]) -> None:
        self.records, self.texts = records, texts
        self.place = place
        """Where in the file a record's `place` is."""

    def __len__(self) -> int:
        return len(self.records.frames)

    @overload
    def __getitem__(self, index: int) -> Entry: ...
    @overload
    def __getitem__(self, index: slice) -> list[Entry]: ...
    def __getitem__(self, index: int | slice) -> Entry | list[Entry]:
        places = range(len(self))[index]
        if isinstance(places, range):
            return [self[place] for place in places]
        return next(self._entries(self.records.read(places, places + 1)))

    def __iter__(self) -> Iterator[Entry]:
        return (entry for block in self.records.blocks() for entry in self._entries(block))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Sequence) and list(self) == list(other)

    def _entries(self, block: Block) -> Iterator[Entry]:
        columns = (block[name].tolist() for name in RECORD.names or ())
        for frame, box, score, label, key, state, holder, _ in zip(*columns, strict=True):
            what = self.texts[label] or None, None if key < 0 else key
            yield Entry(frame, Box(*box), score, *what, STATES[state], self.texts[holder])


class Collector:
    """Takes boxes in the file's order, each with its place there, so that an error can name it."""

    def __init__(self, path: object, place: Callable[[int], str]) -> None:
        self._path, self._place = path, place
        self._waiting: list[tuple[Any, ...]] = []
        self._records = Records()
        self._texts: dict[str, int] = {"": 0}
        self._keys: dict[str, int] = {"": 0}
        self._flat: list[int] = []
        self._twice: list[int] = []
        self._last_frame = -1
        self.names: dict[int, str] = {}
        """After `entries`: of the ids that the file does not spell as plain numbers."""

    def add(self, place: int, entry: Entry, key: str = "") -> None:
        """`key` is the object's id as the file spells it."""
        self.reach(place, entry.frame)
        label = self._texts.setdefault(entry.label or "", len(self._texts))
        holder = self._texts.setdefault(entry.holder, len(self._texts))
        code, state = self._keys.setdefault(key, len(self._keys)), STATES.index(entry.state)
        self._waiting.append((*entry[:3], label, code, state, holder, place))
        if len(self._waiting) == BLOCK:
            self._store()

    def reach(self, place: int, frame: int) -> None:
        """The file has this frame, with or without a box."""
        if not 0 <= frame < MAX_FRAMES:
            raise self._error(
                place,
                f"the frame is not one of the first {MAX_FRAMES}.\n"
                "Give the number of the video's first frame with --first-frame N.",
            )
        self._last_frame = max(self._last_frame, frame)

    def frame_count(self, at_least: int = 0) -> int:
        return checked_count(self._path, max(self._last_frame + 1, at_least))

    def entries(self) -> Entries:
        """In an order that does not depend on the file's."""
        self._store()
        numbers = number_names(sorted(self._keys)[1:])
        self.names = {number: name for name, number in numbers.items() if name != str(number)}
        ids = np.array([numbers.get(key, -1) for key in self._keys], np.int64)
        texts = sorted(self._texts)
        ranks = np.argsort([self._texts[text] for text in texts])
        ordered = Records()
        for block in self._whole_frames():
            block["id"] = ids[block["id"]]
            block["label"], block["holder"] = ranks[block["label"]], ranks[block["holder"]]
            ordered.append(self._ordered(block))
        for places, cause in (
            (self._flat, "have no width or no height"),
            (self._twice, "stand in the file a second time"),
        ):
            if places:
                warnings.warn(
                    f"{self._path}: {len(places)} boxes {cause} and are left out, the first at "
                    f"{self._place(min(places))}.",
                    stacklevel=3,
                )
        return Entries(ordered, texts, self._place)

    def _store(self) -> None:
        block, self._waiting = np.array(self._waiting, RECORD), []
        boxes = block["box"]
        is_finite = np.isfinite(boxes).all(axis=1) & np.isfinite(block["score"])
        for place in block["place"][~is_finite][:1]:
            cause = "the box or its score is not a finite number"
            raise self._error(place, f"{cause}.\nMend it or remove it.")
        for place in block["place"][(np.abs(boxes) > MAX_COORDINATE).any(axis=1)][:1]:
            cause = f"the box reaches past the limit of {MAX_COORDINATE} pixels"
            raise self._error(place, f"{cause}.\nMend it or remove it.")
        sides = (boxes[:, 2:] - boxes[:, :2]).min(axis=1)
        for record in block[sides < 0][:1]:
            raise self._error(record["place"], inversion(Box(*record["box"])))
        self._flat += block["place"][sides < 1e-6].tolist()
        self._records.append(block[sides >= 1e-6])

    def _whole_frames(self) -> Iterator[Block]:
        """Blocks in order of frame, each gathered from wherever its frames stand in the file."""
        frames = np.frombuffer(self._records.frames, np.intc)
        if not len(frames):
            return
        starts = np.arange(0, len(frames), BLOCK)
        lows, highs = np.minimum.reduceat(frames, starts), np.maximum.reduceat(frames, starts)
        cuts = np.unique(np.sort(frames)[:: max(BLOCK, len(frames) // MOST_PASSES)])
        for low, high in pairwise([*cuts.tolist(), MAX_FRAMES]):
            own = starts[(highs >= low) & (lows < high)].tolist()
            blocks = (self._records.read(start, start + BLOCK) for start in own)
            yield np.concatenate([b[(b["frame"] >= low) & (b["frame"] < high)] for b in blocks])

    def _ordered(self, block: Block) -> Block:
        named = block[block["id"] >= 0]
        named = named[np.lexsort((named["place"], named["id"], named["frame"]))]
        for index in np.flatnonzero(_repeats(named, "frame", "id"))[:1]:
            raise self._error(
                named["place"][index],
                f"{self._place(int(named['place'][index - 1]))} has the same id on the same frame."
                "\nRemove one of them, or make every id -1 if the boxes have no identities.",
            )
        keys = block["id"], block["label"], block["score"], *block["box"].T[::-1], block["frame"]
        block = block[np.lexsort(keys)]
        is_twice = _repeats(block, "frame", "box", "score", "label", "id")
        self._twice += block["place"][is_twice].tolist()
        frames = block["frame"]
        if (frames[MAX_BOXES_A_FRAME:] == frames[:-MAX_BOXES_A_FRAME]).any():
            raise InputError(
                f"{self._path} has a frame with more than the limit of {MAX_BOXES_A_FRAME} "
                "boxes.\nRaise the detector's threshold, or suppress overlapping boxes."
            )
        return block[~is_twice]

    def _error(self, place: int, fault: str) -> InputError:
        return InputError(f"{self._path}, {self._place(int(place))}: {fault}")


def inversion(box: Box) -> str:
    return (
        f"the box is inverted: it is {box.width:g} wide and {box.height:g} high.\n"
        "Check whether the numbers are two corners, or a corner and a size."
    )


def checked_count(path: object, count: int) -> int:
    if count > MAX_FRAMES:
        raise InputError(
            f"{path} has {count} frames, past the limit of {MAX_FRAMES}.\n"
            "Split it into shorter clips."
        )
    return count


def _repeats(block: Block, *fields: str) -> NDArray[np.bool_]:
    """Whether each record is the same in these fields as the one before it."""
    same = np.arange(len(block)) > 0
    for field in fields:
        equal = block[field][1:] == block[field][:-1]
        same[1:] &= equal.all(axis=1) if equal.ndim > 1 else equal
    return same
