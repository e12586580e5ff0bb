"""Signs that a row may be wrong. They need only what a saved result holds."""

from __future__ import annotations

from collections import Counter, defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from math import hypot
from typing import NamedTuple

import numpy as np

from stillthere.core.box_arrays import overlaps
from stillthere.core.boxes import Box, distance, side
from stillthere.core.estimates import State
from stillthere.core.rows import Row, TrackedFrame
from stillthere.results.descriptions import target_name
from stillthere.results.odds import Answer

HIDDEN_SURE = 0.8
SEEN_DOUBT = 0.04, 0.5
"""The least and the most doubt that a seen target is allowed, whatever is usual for it."""
TIMES_USUAL_DOUBT = 4
RIVAL_SHARE = 0.4
"""A holder is a rival when it is at least this likely, as a share of the one that was chosen."""
MOSTLY_HIDDEN, PARTLY_HIDDEN = 0.5, 0.8
JUMP_SIDES = 2.0
RESIZE_FACTOR = 2.0
RECENT_S = 0.5
FLICKER_CHANGES, BLINK_S = 4, 0.2
SWAP_IOU = 0.3
SWAP_AREAS = 2.0
"""Targets whose areas differ by more than this factor are not taken for each other."""
RUN_UP = "run-up"
"""The rows before a doubt arose. They may be wrong already, but mending them does not settle it."""


class Sign(NamedTuple):
    kind: str
    severity: float
    """From 0 to 1. It ranks doubts, and is no probability."""
    reason: str
    since: int | None = None
    """An earlier frame from which the rows are in doubt too."""
    other: str | None = None
    """A target that this one may be swapped with."""


def usual_doubts(frames: Iterable[TrackedFrame]) -> dict[str, float]:
    """1 - confidence on each target's best quarter of seen frames: detectors' scores differ."""
    counts: dict[str, Counter[float]] = defaultdict(Counter)
    for frame in frames:
        for row in frame.rows:
            if row.state is State.VISIBLE:
                counts[row.target][round(1 - _confidence(row), 3)] += 1
    return {
        target: float(
            np.quantile(list(own), 0.25, weights=list(own.values()), method="inverted_cdf")
        )
        for target, own in counts.items()
    }


def signs_in_row(row: Row, answers: Sequence[Answer], usual_doubt: float) -> Iterator[Sign]:
    doubt, sure = round(1 - _confidence(row), 3), f"only {_confidence(row):.0%} sure"
    if row.state is State.LOST:
        yield Sign("lost", 0.9, "lost")
    elif row.state is not State.VISIBLE:
        if _confidence(row) < HIDDEN_SURE:
            what = (
                "that it left the picture" if row.state is State.OUTSIDE else "where it is hidden"
            )
            yield Sign("unsure", min(0.2 + doubt, 1.0), f"{sure} {what}")
    else:
        if doubt > min(max(TIMES_USUAL_DOUBT * usual_doubt, SEEN_DOUBT[0]), SEEN_DOUBT[1]):
            yield Sign("unsure", doubt, f"{sure} that the box is on it")
        shown = round(row.visibility, 3)
        if 0 < shown < PARTLY_HIDDEN:
            kind = "mostly hidden" if shown < MOSTLY_HIDDEN else "partly hidden"
            yield Sign(kind, 0.3 * (1 - shown), f"called visible with {shown:.0%} of it in view")
    chosen = next((each for each in answers if (each.name,) == row.holders[:1]), None)
    rival = next((each for each in answers if each.name not in row.holders), None)
    if chosen and rival and chosen.probability and rival.probability:
        share = rival.probability / chosen.probability
        if share >= RIVAL_SHARE:
            both = (f"{each.label}, {each.probability:.0%}" for each in (chosen, rival))
            yield Sign("tie", 0.7 * min(share, 1.0), "either {}, or {}".format(*both))


def _confidence(row: Row) -> float:
    return round(row.confidence, 3)  # As it is saved, so that a file gets the same review.


def signs_in_motion(recent: deque[Row]) -> Iterator[Sign]:
    """From one target's rows of the last moment. The last is the one in question."""
    if len(recent) < 2:
        return
    row, before, oldest = recent[-1], recent[-2], recent[0]
    if row.box and before.box:
        yield from _jump(recent, row.box, before.box)
    if row.box and oldest.box and row.state is oldest.state is State.VISIBLE:
        small, large = sorted((row.box.area, oldest.box.area))
        if small and large > RESIZE_FACTOR * small:
            change = "grew" if row.box.area == large else "shrank"
            reason = f"its box {change} {large / small:.1f} times"
            yield Sign("resized", min(0.15 * large / small, 0.6), reason, oldest.frame)
    if row.holders and before.holders and row.holders[0] != before.holders[0]:
        yield Sign("handed over", 0.3, "changed holders while hidden", _hidden_since(recent))
    if before.state.is_hidden and _confidence(row) < HIDDEN_SURE <= _confidence(before):
        yield Sign(RUN_UP, 0.0, "", _hidden_since(recent))
    if row.state is not before.state:
        yield from _flicker(recent)


def _flicker(recent: deque[Row]) -> Iterator[Sign]:
    """Many changes of state in a moment, or a state that hardly lasted."""
    changes = [now for before, now in pairwise(recent) if before.state is not now.state]
    if len(changes) < FLICKER_CHANGES:
        is_blink = len(changes) > 1 and (
            changes[-2] is recent[-2] or round(recent[-1].time - changes[-2].time, 4) < BLINK_S
        )
        changes = changes[-2:] if is_blink else []
    if changes:
        states = sorted({each.state.value for each in changes})
        severity = 0.35 if State.VISIBLE in states else 0.1
        reason = f"its state flickered ({', '.join(states)})"
        yield Sign("flicker", severity, reason, changes[0].frame)


def signs_at_the_end(recent: deque[Row]) -> Iterator[Sign]:
    """One look at the end checks a whole absence that no reappearance has checked."""
    if recent[-1].state.is_hidden:
        reason = "not seen again, so nothing confirms where it is"
        yield Sign("unseen", 0.2, reason, _hidden_since(recent))


def _hidden_since(recent: deque[Row]) -> int:
    """A change of mind comes late, so the hidden rows just before it are in doubt too."""
    return next((row.frame for row in recent if row.state.is_hidden), recent[-1].frame)


def _jump(recent: deque[Row], box: Box, last: Box) -> Iterator[Sign]:
    """A step that neither standing still nor going straight on explains."""
    row, before = recent[-1], recent[-2]
    step = miss = distance(box, last)
    earlier = recent[-3].box if len(recent) > 2 else None
    if earlier:
        turn = (
            a - 2 * b + c for a, b, c in zip(box.center, last.center, earlier.center, strict=True)
        )
        miss = min(step, hypot(*turn))
    sides = miss / max(side(box) if box.area else 0, 1.0)
    if sides <= JUMP_SIDES:
        return
    severity = min(0.3 + 0.15 * sides, 0.85)
    if before.state.is_hidden and row.state is State.VISIBLE:
        reason = f"came out {step:.0f} px from where it was believed to be"
        yield Sign("jumped", severity, reason, recent[0].frame)
    elif earlier or row.state is not before.state:
        since = _hidden_since(recent) if before.state.is_hidden else before.frame
        yield Sign("jumped", severity, f"jumped {step:.0f} px", since)


def signs_between(rows: Sequence[Row]) -> Iterator[tuple[str, Sign]]:
    """Look-alike targets that overlap in view, or that are in one holder at the same time."""
    boxed = [(row, row.box) for row in rows if row.box]
    if len(boxed) < 2:
        return
    boxes = np.array([box for _, box in boxed])
    ious = overlaps(boxes, boxes)
    names = [row.holders[0] if row.holders else None for row, _ in boxed]
    holders = np.array([-1 if name is None else names.index(name) for name in names])
    together = (holders[:, None] == holders) & (holders >= 0)
    for one, two in zip(*np.nonzero((ious > SWAP_IOU) | together), strict=True):
        (row, box), (other, theirs) = boxed[one], boxed[two]
        is_held = other.target in row.holders or row.target in other.holders
        small, large = sorted((box.area, theirs.area))
        if one == two or is_held or large > SWAP_AREAS * small:
            continue
        name = target_name(other.target)
        if together[one, two]:
            sign = Sign("met", 0.4, f"hidden together with {name}")
        else:
            sign = Sign("met", 0.2 + 0.5 * round(float(ious[one, two]), 2), f"overlapped {name}")
        yield row.target, sign._replace(other=other.target)
