"""Holders in the words that a person would use, from where they stand in the picture."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import combinations

from stillthere.core.boxes import Box, Size
from stillthere.core.rows import TrackedFrame

ALIKE_WITHIN = 1.2
"""Two boxes are alike when their widths and their heights differ by less than this factor."""
ALIKE_SHARE = 0.6
"""Look-alikes are so on most frames. A hand's box can match anything's for a moment."""
SAME_THING_IOU = 0.8
LOOK_ALIKES = "look-alikes"
COUNTS = ("two", "three", "four", "five", "six", "seven", "eight", "nine")
ORDINALS = ("second", "third", "fourth", "fifth")


class Describer:
    """Knows which of a result's holders are look-alikes: those of one size and shape."""

    def __init__(self, frames: Iterable[TrackedFrame], size: Size | None) -> None:
        self._size = size
        together, alike = Counter[tuple[str, str]](), Counter[tuple[str, str]]()
        for frame in frames:
            if any(name in frame.holders for row in frame.rows for name in row.holders):
                for (one, box), (other, theirs) in combinations(sorted(frame.holders.items()), 2):
                    together[one, other] += 1
                    alike[one, other] += (
                        _are_alike(box, theirs) and box.iou(theirs) < SAME_THING_IOU
                    )
        self._kin: dict[str, set[str]] = defaultdict(set)
        for (one, other), count in together.items():
            if alike[one, other] >= ALIKE_SHARE * count:
                self._kin[one].add(other)
                self._kin[other].add(one)

    def look_alikes(self, name: str, frame: TrackedFrame) -> dict[str, Box]:
        """Those that are in view."""
        kin = self._kin.get(name, ())
        return {other: box for other, box in frame.holders.items() if other in kin}

    def describe(self, name: str, frame: TrackedFrame) -> str:
        """For example "the middle of three look-alikes". A name that the user gave is kept."""
        if not name.isdigit() or any(row.target == name for row in frame.rows):
            return target_name(name)
        box = frame.holders.get(name)
        if box is None:
            return "a thing out of sight" if frame.holders else name
        others = list(self.look_alikes(name, frame).values())
        if 0 < len(others) <= len(COUNTS):
            return _among(box, others)
        return f"the thing {_in_picture(box, self._size)}" if self._size else name


def target_name(name: str) -> str:
    return f"target {name}" if name.isdigit() else name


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
