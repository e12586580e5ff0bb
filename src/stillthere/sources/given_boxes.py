"""One frame's boxes as a program gives them, checked at the door."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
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


def is_supervision(given: Any) -> bool:
    return hasattr(given, "xyxy") and hasattr(given, "class_id")


def sole_result(given: Any) -> Any:
    """An ultralytics model answers with a list of `Results`, one for each image."""
    if not (isinstance(given, list | tuple) and given and hasattr(given[0], "orig_shape")):
        return given
    if len(given) > 1:
        raise InputError(f"These are the results of {len(given)} images.\nGive one at a time.")
    return given[0]


def given_boxes(given: Any, scores: Any = None, kinds: Any = None, ids: Any = None) -> GivenBoxes:
    """From rows of x1, y1, x2, y2, perhaps with a score and a class, from supervision's
    `Detections`, or from ultralytics' `Results` or `Boxes`."""
    if hasattr(given, "boxes") and hasattr(given, "names"):
        given = getattr(given, "obb", None) if given.boxes is None else given.boxes
        if given is None:
            raise InputError("These results have no boxes.\nUse a model that detects objects.")
    if hasattr(given, "xyxy"):
        own = ("confidence", "class_id") if is_supervision(given) else ("conf", "cls")
        scores = getattr(given, own[0], None) if scores is None else scores
        kinds = getattr(given, own[1], None) if kinds is None else kinds
        given = given.xyxy
    table = _numbers([] if given is None else given, "The boxes")
    table = np.array(table, ndmin=2) if table.size else np.zeros((0, 4))
    if table.ndim != 2 or not 4 <= table.shape[1] <= 6 or len(table) > MAX_BOXES_A_FRAME:
        raise InputError(
            f"The boxes have the shape {table.shape}.\nGive up to {MAX_BOXES_A_FRAME} rows of "
            "x1, y1, x2, y2, perhaps with a score and a class."
        )
    boxes, count = table[:, :4], len(table)
    _require(np.abs(boxes) <= MAX_COORDINATE, "is not finite, or is far too large")
    shorter = np.minimum(table[:, 2] - table[:, 0], table[:, 3] - table[:, 1])
    _require(shorter >= 0, "is inverted: x2 or y2 is less than x1 or y1")
    if scores is None:
        scores = table[:, 4] if table.shape[1] > 4 else np.ones(count)
    scores = _column(scores, count, "scores")
    _require((scores >= 0) & (scores <= 1), "has a score that is not from 0 to 1")
    if kinds is None:
        kinds = table[:, 5] if table.shape[1] > 5 else np.full(count, -1)
    kinds = _whole_numbers(kinds, count, "class_ids")
    kept = (shorter >= 1e-6).nonzero()[0]
    if ids is not None:
        ids = np.maximum(_whole_numbers(ids, count, "ids")[kept], -1)
        if len(np.unique(ids[ids >= 0])) < (ids >= 0).sum():
            raise InputError("Two boxes have the same id.\nGive each its own, or -1.")
    return GivenBoxes(boxes.take(kept, 0), scores[kept], kinds[kept], ids, kept)


class FunctionDetector:
    """A user's function from an RGB image to boxes. Its classes become known as they show."""

    def __init__(self, function: Callable[[Image], Any]) -> None:
        self._function = function
        self.name = getattr(function, "__qualname__", type(function).__qualname__)
        self.classes: list[str] = []

    def boxes(self, frame: Frame) -> FrameBoxes:
        answer = sole_result(self._function(frame.image.copy()))
        found = given_boxes(answer)
        if is_supervision(answer) and "class_name" in answer.data:
            labels = [str(answer.data["class_name"][row]) for row in found.rows.tolist()]
        else:
            labels = class_names(answer, found.kinds)
        self.classes += [new for new in dict.fromkeys(labels) if new and new not in self.classes]
        kinds = np.array([self.classes.index(own) if own else -1 for own in labels], np.int64)
        return FrameBoxes(frame.index, frame.time, found.boxes, found.scores, kinds)


def class_names(given: Any, kinds: Ints) -> list[str]:
    """As ultralytics' `Results` call them, or else their numbers. Empty for no class."""
    names = getattr(given, "names", {})
    return [str(names.get(kind, kind)) if kind >= 0 else "" for kind in kinds.tolist()]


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
    if isinstance(values, np.ndarray) and values.dtype.kind == "i" and values.shape == (count,):
        return values.astype(np.int64)
    column = _column(values, count, name)
    _require(
        (np.abs(column) < 2**53) & (column == column.round()), f"has no whole number in {name}"
    )
    return column.astype(np.int64)


def _require(is_sound: Flags, fault: str) -> None:
    if np.count_nonzero(is_sound) < is_sound.size:
        raise InputError(f"Box {np.argwhere(~is_sound)[0, 0]} {fault}.\nMend it or leave it out.")
