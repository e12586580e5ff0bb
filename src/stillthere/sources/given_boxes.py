"""One frame's boxes as a program gives them, checked at the door."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints, sides
from stillthere.core.errors import InputError
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.frames import Frame, Image
from stillthere.formats.box_table import MAX_BOXES_A_FRAME, MAX_COORDINATE


@dataclass(frozen=True, slots=True)
class GivenBoxes:
    boxes: Floats
    scores: Floats
    kinds: Ints
    ids: Ints | None
    rows: Ints
    """Which of the given rows these are: boxes with no area are left out."""

    def on(self, index: int, time: float) -> FrameBoxes:
        return FrameBoxes(index, time, self.boxes, self.scores, self.kinds, self.ids)


def given_boxes(given: Any, scores: Any = None, kinds: Any = None, ids: Any = None) -> GivenBoxes:
    """From rows of x1, y1, x2, y2, perhaps with a score and a class, or from `Detections`."""
    if hasattr(given, "xyxy"):
        scores = given.confidence if scores is None else scores
        kinds = given.class_id if kinds is None else kinds
        given = given.xyxy
    table = _numbers([] if given is None else given, "The boxes")
    table = np.atleast_2d(table) if table.size else np.zeros((0, 4))
    if table.ndim != 2 or not 4 <= table.shape[1] <= 6 or len(table) > MAX_BOXES_A_FRAME:
        raise InputError(
            f"The boxes have the shape {table.shape}.\nGive up to {MAX_BOXES_A_FRAME} rows of "
            "x1, y1, x2, y2, perhaps with a score and a class."
        )
    boxes, count = table[:, :4], len(table)
    _refuse(~(np.abs(boxes) <= MAX_COORDINATE).all(axis=1), "is not finite, or is far too large")
    _refuse((sides(boxes) < 0).any(axis=1), "is inverted: x2 or y2 is less than x1 or y1")
    if scores is None:
        scores = table[:, 4] if table.shape[1] > 4 else np.ones(count)
    scores = _column(scores, count, "scores")
    _refuse(~((scores >= 0) & (scores <= 1)), "has a score that is not from 0 to 1")
    if kinds is None:
        kinds = table[:, 5] if table.shape[1] > 5 else np.full(count, -1)
    kinds = _whole_numbers(kinds, count, "class_ids")
    kept = np.flatnonzero((sides(boxes) >= 1e-6).all(axis=1))
    if ids is not None:
        ids = np.maximum(_whole_numbers(ids, count, "ids")[kept], -1)
        if len(np.unique(ids[ids >= 0])) < (ids >= 0).sum():
            raise InputError("Two boxes have the same id.\nGive each its own, or -1.")
    return GivenBoxes(boxes[kept], scores[kept], kinds[kept], ids, kept)


class FunctionDetector:
    """A user's function from an RGB image to boxes. Its classes become known as they show."""

    def __init__(self, function: Callable[[Image], Any]) -> None:
        self._function = function
        self.name = getattr(function, "__qualname__", type(function).__qualname__)
        self.classes: list[str] = []

    def boxes(self, frame: Frame) -> FrameBoxes:
        answer = self._function(frame.image.copy())
        found = given_boxes(answer)
        names = answer.data.get("class_name") if hasattr(answer, "class_id") else None
        labels = [
            str(kind if names is None else names[row]) if kind >= 0 or names is not None else None
            for kind, row in zip(found.kinds.tolist(), found.rows.tolist(), strict=True)
        ]
        self.classes += [new for new in dict.fromkeys(labels) if new and new not in self.classes]
        kinds = np.array([self.classes.index(own) if own else -1 for own in labels], np.int64)
        return FrameBoxes(frame.index, frame.time, found.boxes, found.scores, kinds)


def _numbers(values: Any, name: str) -> Floats:
    if hasattr(values, "detach"):
        values = values.detach().cpu().tolist()
    try:
        return np.array(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} are not an array of numbers.\nConvert them first.") from error


def _column(values: Any, count: int, name: str) -> Floats:
    column = _numbers(values, f"The {name}").reshape(-1)
    if len(column) != count:
        raise InputError(f"There are {count} boxes and {len(column)} {name}.\nGive one for each.")
    return column


def _whole_numbers(values: Any, count: int, name: str) -> Ints:
    column = _column(values, count, name)
    is_broken = ~(np.abs(column) < 2**53) | (column != column.round())
    _refuse(is_broken, f"has no whole number in {name}")
    return column.astype(np.int64)


def _refuse(faulty: Flags | np.bool_, cause: str) -> None:
    if faulty.any():
        raise InputError(f"Box {faulty.argmax()} {cause}.\nMend it or leave it out.")
