"""What a correction refers to, on the frame where it was made."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping
from dataclasses import replace

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, State
from stillthere.core.prompts import Correction
from stillthere.core.seam import Estimates

SAME_PLACE_IOU, EXACT_IOU = 0.5, 0.97
NEAR_PLACE_IOU = 0.25
"""Enough between two boxes of about one size: a person draws a turning animal loosely."""
COVERED_SHARE = 0.7
ROOMIER = 1.5

Fact = Correction[int]
Boxes = Mapping[int, Box]
"""What is in view, by id."""


def is_relative(fact: Fact) -> bool:
    """Whether it speaks of what the rows say, and not of the picture."""
    has_object = fact.box or fact.holder_box or fact.holder is not None
    return fact.kind == "swapped" or (fact.not_this and not has_object)


def as_absolute(fact: Fact, rows: Estimates) -> Iterator[Fact]:
    """The same in terms of places and holders, given the rows that the person saw."""
    target, other = fact.target, fact.swapped_with
    for own, theirs in [(target, None)] if other is None else [(target, other), (other, target)]:
        true = LOST if theirs is None else rows.get(theirs, LOST)
        if true.holders and true.holders[0] != own:
            yield Correction(own, fact.frame, holder=true.holders[0])
        elif true.box:
            yield Correction(own, fact.frame, true.box)
        elif (wrong := rows.get(own, LOST)).state is State.VISIBLE:
            yield Correction(own, fact.frame, wrong.box, not_this=True)
        elif wrong.holders:
            yield Correction(own, fact.frame, holder=wrong.holders[0], not_this=True)
        else:
            yield Correction(own, fact.frame)


def object_at(box: Box, boxes: Boxes, target: int) -> int | None:
    """The one thing that a person can have drawn this box around. In doubt, the target."""
    fits = {
        key: overlap + 0.1 * (key == target)
        for key, other in boxes.items()
        if (overlap := box.iou(other)) > SAME_PLACE_IOU
        or (overlap > NEAR_PLACE_IOU and max(box.area / other.area, other.area / box.area) < 2)
        if key == target or (key >= 0 and not _holds(other, box))
    }
    return max(fits, key=fits.__getitem__, default=None)


def is_covered(box: Box, boxes: Boxes, target: int) -> bool:
    others = (other for key, other in boxes.items() if key != target)
    return any(box.share_within(other) > COVERED_SHARE for other in others)


def holder_at(place: Box, boxes: Boxes, but: Container[int]) -> int | None:
    """A shelter is meant by any place in it that is not on another thing."""
    fits = {key: place.iou(box) for key, box in boxes.items() if key not in but}
    best = max(fits, key=fits.__getitem__, default=None)
    if best is not None and fits[best] > SAME_PLACE_IOU:
        return best
    around = (key for key in fits if key < 0 and place.share_within(boxes[key]) > COVERED_SHARE)
    return next(around, None)


def with_holder(fact: Fact, boxes: Boxes, retraced: tuple[int, ...] = ()) -> Fact | None:
    """With its holder by id. None while nothing has been seen at the holder's place."""
    if fact.holder_box is None or fact.holder is not None:
        return fact
    holder = holder_at(fact.holder_box, boxes, (fact.target, *retraced))
    if holder is None:
        return None
    is_exact = holder < 0 or fact.holder_box.iou(boxes[holder]) > EXACT_IOU
    return replace(fact, holder=holder, holder_box=None if is_exact else fact.holder_box)


def _holds(outer: Box, box: Box) -> bool:
    return box.share_within(outer) > 0.9 and outer.area > ROOMIER * box.area
