"""Who is in front of whom, and who could hold whom, as far as boxes can tell."""

from __future__ import annotations

from math import exp, log

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.core.boxes import Box, Size
from stillthere.numerics.compiled import kernel
from stillthere.reasoning.crowd.motion import POSE
from stillthere.reasoning.crowd.pairing import touching_pairs

ROOM = 1.3
"""How much wider and taller than its contents a holder of no other class is, at the least."""
SLENDER, SLENDER_ROOM = 1.6, 2.0
"""What is this much taller than wide needs this much room, in a holder that is not slender."""
FOOTPRINT = 0.6
"""How deep a holder's base looks, at the most, in its own widths."""
WHOLLY = 0.95
SLACK = 0.05
"""How far from a cover, in its sizes, the edge of a box that it cuts may lie."""
SAME_THING_IOU = 0.7
"""Detectors suppress doubles at about this overlap, but only within a class."""
LEAST_SHARE = 0.5
"""How much of an object a holder covers as it takes it in."""
_OUTWARDS = np.eye(4) + SLACK * np.kron([[1, -1], [-1, 1]], np.eye(2))


def find_cover(boxes: Floats, seen: Flags) -> tuple[Floats, Ints]:
    """How much of each box is covered, and the row that covers the most of it (or -1).

    Only the boxes that are `seen` can cover. Of two seen ones, the lower base is nearer.
    """
    return _cover(boxes, seen, *touching_pairs(boxes, boxes))


@kernel
def _area(box: Floats) -> float:
    return float((box[2] - box[0]) * (box[3] - box[1]))


@kernel
def _shared(one: Floats, other: Floats, axis: int) -> float:
    return float(max(min(one[axis + 2], other[axis + 2]) - max(one[axis], other[axis]), 0.0))


@kernel
def _share_within(inner: Floats, outer: Floats) -> float:
    shared = 1.0
    for axis in range(2):
        shared *= _shared(inner, outer, axis)
    return shared / _area(inner)


@kernel
def _cover(boxes: Floats, seen: Flags, rows: Ints, columns: Ints) -> tuple[Floats, Ints]:
    covered, best, shares = np.empty(len(boxes)), np.empty(len(boxes)), np.empty(len(rows))
    main, in_front = np.empty(len(boxes), np.int64), np.empty(len(boxes), np.int64)
    for row in range(len(boxes)):
        covered[row], best[row], main[row], in_front[row] = 0.0, -np.inf, -1, 0
    for pair in range(len(rows)):
        row, other = rows[pair], columns[pair]
        shares[pair] = _share_within(boxes[row], boxes[other]) if seen[other] else 0.0
        # A box that is detected while wholly within a larger one has to be in front of it.
        if seen[row] and shares[pair] >= WHOLLY:
            in_front[other] += row != other
            shares[pair] = 0.0
    for pair in range(len(rows)):
        row, other = rows[pair], columns[pair]
        # With several such, it is a backdrop, as a table is, and hides nothing.
        if shares[pair] <= 0 or in_front[other] > 1:
            continue
        if not seen[row] or boxes[other, 3] > boxes[row, 3]:
            covered[row] += (1 - covered[row]) * shares[pair]
            # Of two that cover it alike, the tighter one is the likelier.
            worth = shares[pair] - 0.02 * log(_area(boxes[other]))
            if worth > best[row]:
                best[row], main[row] = worth, other
    return covered, main


def of_other_classes(first: int, second: int) -> bool:
    return first != second and min(first, second) >= 0


def could_hold(outer: Box, outer_kind: int, inner: Box, inner_kind: int, floor: float) -> bool:
    """Whether the outer box could take the inner one in. The picture ends at `floor`."""
    box = np.array(outer, float)
    return _holds(box, outer_kind, inner.width, inner.height, inner.y2, inner_kind, float(floor))


@kernel
def _holds(
    outer: Floats, outer_kind: int, across: float, tall: float, base: float, kind: int, floor: float
) -> bool:
    """A larger look-alike whose base is lower is only nearer the camera, as in any crowd.

    Things are alike if they have one class or, where there are no classes, one shape.
    """
    width, height = outer[2] - outer[0], outer[3] - outer[1]
    least, most = min(width / across, height / tall), max(width / across, height / tall)
    if outer_kind != kind and min(outer_kind, kind) >= 0:
        return bool(least >= 1 and least * most * SAME_THING_IOU > 1)
    other_shape = most > 2 * least >= 4 and min(outer_kind, kind) < 0
    # What looks tall is seen from the side, so its base looks shallow.
    beside = abs(outer[3] - base) < FOOTPRINT * width * min(width / height, 1.0)
    if tall > SLENDER * across:  # Such as a walker, whom no other walker takes in.
        is_whole = outer[3] < floor - 1.5 - 0.01 * width
        return bool(is_whole and least >= SLENDER_ROOM and beside and height < SLENDER * width)
    return bool(least >= ROOM and (beside or other_shape))


def entries(boxes: Floats, kinds: Ints, gone: Ints, seen: Flags, floor: float) -> tuple[Ints, Ints]:
    """Pairs of a row that is `gone` and a seen one that covers it and could hold it."""
    first, outer = touching_pairs(boxes[gone], boxes)
    return _entries(boxes, kinds, seen, gone[first], outer, float(floor))


@kernel
def _entries(
    boxes: Floats, kinds: Ints, seen: Flags, inner: Ints, outer: Ints, floor: float
) -> tuple[Ints, Ints]:
    count = 0
    for pair in range(len(inner)):
        row, other = inner[pair], outer[pair]
        own, cover = boxes[row], boxes[other]
        if not seen[other] or _share_within(own, cover) < LEAST_SHARE:
            continue
        if _holds(cover, kinds[other], own[2] - own[0], own[3] - own[1], own[3], kinds[row], floor):
            inner[count], outer[count] = row, other
            count += 1
    return inner[:count], outer[:count]


def at_border(boxes: Floats, size: Size) -> Flags:
    """Which boxes reach the picture's edge, where a detector cuts them."""
    slack = 1.5 + 0.01 * (boxes[:, 2:3] - boxes[:, :1])
    return np.asarray(((boxes[:, :2] <= slack) | (boxes[:, 2:] >= size - slack)).any(axis=1))


class Cuts:
    """What may have cut one frame's boxes short: the border, a holder or a shelter.

    Among look-alikes nothing is added: detectors of crowds already box the hidden parts.
    """

    def __init__(self, boxes: Floats, kinds: Ints, size: Size | None, fixed: Floats) -> None:
        solid = np.concatenate([boxes, fixed]) if len(fixed) else boxes
        grown = solid @ _OUTWARDS
        edges = np.array([0.0, 0.0, *size] if size else [-np.inf, -np.inf, np.inf, np.inf])
        self._scene = (solid, grown, kinds, edges, *touching_pairs(boxes, grown))

    def made_whole(self, motion: Floats, kinds: Ints, rows: Ints, detections: Ints) -> Floats:
        """Each detection as the whole box of the track in that row."""
        return _made_whole(motion, kinds, rows, detections, *self._scene)


@kernel
def _made_whole(
    motion: Floats,
    track_kinds: Ints,
    rows: Ints,
    detections: Ints,
    solid: Floats,
    grown: Floats,
    kinds: Ints,
    edges: Floats,
    small: Ints,
    large: Ints,
) -> Floats:
    firsts, whole = np.empty(len(kinds), np.int64), np.empty((len(rows), 4))
    cut = np.empty(4, np.int64)
    for detection in range(len(kinds)):
        firsts[detection] = len(small)
    for touch in range(len(small) - 1, -1, -1):
        firsts[small[touch]] = touch
    for pair in range(len(rows)):
        row, box = rows[pair], solid[detections[pair]]
        sides = exp(motion[row, POSE, 2]), exp(motion[row, POSE, 3])
        base = (box[1] + box[3] + sides[1]) / 2
        for edge in range(4):
            cut[edge] = abs(box[edge] - edges[edge]) <= 1.5 + 0.01 * (box[2] - box[0])
        for touch in range(firsts[detections[pair]], len(small)):
            if small[touch] != detections[pair]:
                break
            other = large[touch]
            cover, near = solid[other], grown[other]
            if _area(cover) <= 2 * _area(box) or not (
                other >= len(kinds)
                or _holds(cover, kinds[other], sides[0], sides[1], base, track_kinds[row], edges[3])
            ):
                continue
            for low in range(2):
                high = low + 2
                if _shared(box, near, 1 - low) > 0.7 * (box[3 - low] - box[1 - low]):
                    cut[low] |= near[low] < box[low] < near[high] and box[high] > cover[high]
                    cut[high] |= near[low] < box[high] < near[high] and box[low] < cover[low]
        for low in range(2):
            missing = max(sides[low] - (box[low + 2] - box[low]), 0.0)
            whole[pair, low] = box[low] - missing * (cut[low] > cut[low + 2])
            whole[pair, low + 2] = box[low + 2] + missing * (cut[low + 2] > cut[low])
    return whole


def doubles(boxes: Floats, scores: Floats, kinds: Ints, owners: Ints, spare: Ints) -> Flags:
    """Which `spare` detections are a second box, of another class, on a thing that has one."""
    first, other = touching_pairs(boxes[spare], boxes)
    return _doubles(boxes, scores, kinds, owners, spare, first, other)


@kernel
def _doubles(
    boxes: Floats, scores: Floats, kinds: Ints, owners: Ints, spare: Ints, first: Ints, others: Ints
) -> Flags:
    found = np.empty(len(spare), np.bool_)
    for place in range(len(spare)):
        found[place] = False
    for pair in range(len(first)):
        own, other = spare[first[pair]], others[pair]
        is_better = scores[other] > scores[own] or (scores[other] == scores[own] and other < own)
        if kinds[own] != kinds[other] and (owners[other] >= 0 or is_better):
            shared = _share_within(boxes[own], boxes[other]) * _area(boxes[own])
            if shared >= SAME_THING_IOU * (_area(boxes[own]) + _area(boxes[other]) - shared):
                found[first[pair]] = True
    return found
