"""Holders in the words that a person would use, from where they stand in the picture."""

from __future__ import annotations

from collections.abc import Mapping

from stillthere.core.boxes import Box, Size
from stillthere.core.rows import TrackedFrame

ALIKE_WITHIN = 1.2
"""Things count as look-alikes when their widths and their heights differ by less than this."""
SAME_THING_IOU = 0.8
LOOK_ALIKES = "look-alikes"
COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine")
ORDINALS = ("second", "third", "fourth", "fifth")


def describe(name: str, frame: TrackedFrame, size: Size | None) -> str:
    """For example "the middle of three look-alikes". A name that the user gave is kept."""
    if not name.isdigit():
        return name
    if any(row.target == name for row in frame.rows):
        return target_name(name)
    box = frame.holders.get(name)
    if box is None:
        return name
    others = list(look_alikes(name, frame.holders).values())
    if 0 < len(others) <= len(COUNTS):
        return _among(box, others)
    return f"the thing {_in_picture(box, size)}" if size else name


def target_name(name: str) -> str:
    return f"target {name}" if name.isdigit() else name


def look_alikes(name: str, holders: Mapping[str, Box]) -> dict[str, Box]:
    """The other things in view that have its size and shape."""
    box = holders.get(name)
    return {
        other: theirs
        for other, theirs in holders.items()
        if box and other != name and _are_alike(box, theirs) and box.iou(theirs) < SAME_THING_IOU
    }


def _are_alike(one: Box, other: Box) -> bool:
    sides = (one.width, other.width), (one.height, other.height)
    return all(max(pair) < ALIKE_WITHIN * min(pair) for pair in sides)


def _among(box: Box, others: list[Box]) -> str:
    xs, ys = zip(*(each.center for each in (box, *others)), strict=True)
    is_row = max(xs) - min(xs) >= max(ys) - min(ys)
    own, *theirs = xs if is_row else ys
    before = sum(place < own for place in theirs)
    after = len(others) - before
    end = ("left", "right") if is_row else ("top", "bottom")
    nearer, steps = (end[0], before) if before < after else (end[1], after)
    group = f"of {COUNTS[len(others) - 1]} {LOOK_ALIKES}"
    if before == after:
        return f"the middle {group}"
    if steps == 0:
        return f"the {nearer} {group}"
    return f"the {ORDINALS[steps - 1]} from the {nearer} {group}"


def _in_picture(box: Box, size: Size) -> str:
    def third(place: float, length: int) -> int:
        return min(max(int(3 * place / length), 0), 2)

    across = ("left", "", "right")[third(box.center_x, size.width)]
    down = ("top", "", "bottom")[third(box.center_y, size.height)]
    return f"at the {f'{down} {across}'.strip()}" if across or down else "in the middle"
