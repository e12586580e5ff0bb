"""Paths through a hidden stretch whose two ends are known."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate
from math import hypot

from stillthere.core.boxes import Box, distance, side
from stillthere.core.camera import CameraMotion
from stillthere.core.estimates import Estimate
from stillthere.reasoning.belief.verdict import agree

Velocity = tuple[float, float]
SPLICE_TRUST = 0.75
MEETING_SIZES = 1.5
"""Two paths that come this close, in the object's own sizes, can have been mixed up there."""


def bridge(
    first: Box,
    leaving: Velocity,
    last: Box,
    arriving: Velocity,
    clocks: Sequence[float],
    cameras: Sequence[CameraMotion | None],
) -> list[Box]:
    """The boxes between two sightings of a thing that moved by itself.

    It slows from its first velocity, may rest, and speeds up to its last. With no time to rest,
    that is the cubic through both ends. `clocks` includes both ends, and `cameras` the last.
    """
    still, box = [], first
    for camera in cameras:
        box = camera.move_box(box) if camera else box
        still.append(box)
    dx, dy = last.center_x - box.center_x, last.center_y - box.center_y
    wider, taller = last.width - box.width, last.height - box.height
    span = clocks[-1] - clocks[0]
    slowing_s, speeding_s = _durations(leaving, arriving, dx, dy, span, side(first))
    rest_x = dx - (leaving[0] * slowing_s + arriving[0] * speeding_s) / 2
    rest_y = dy - (leaving[1] * slowing_s + arriving[1] * speeding_s) / 2
    path = []
    for clock, box in zip(clocks[1:-1], still, strict=False):
        gone = clock - clocks[0]
        slowed = 1 - (1 - min(gone / slowing_s, 1.0)) ** 2 if slowing_s else 0.0
        sped = max(1 - (span - gone) / speeding_s, 0.0) ** 2 if speeding_s else 0.0
        if slowing_s + speeding_s in (0.0, 2 * span):
            share = (gone / span) ** 2 * (3 - 2 * gone / span)
        else:
            share = (slowed * slowing_s + sped * speeding_s) / (slowing_s + speeding_s)
        out, back = slowed * slowing_s / 2, sped * speeding_s / 2
        x = box.center_x + leaving[0] * out + arriving[0] * back + rest_x * share
        y = box.center_y + leaving[1] * out + arriving[1] * back + rest_y * share
        path.append(Box.around(x, y, box.width + wider * share, box.height + taller * share))
    return path


def _durations(
    leaving: Velocity, arriving: Velocity, dx: float, dy: float, span: float, size: float
) -> tuple[float, float]:
    """How long it slowed at the start, and sped up at the end."""
    out, back, way = hypot(*leaving), hypot(*arriving), hypot(dx, dy)
    if not out and not back:
        return 0.0, 0.0
    if (out + back) / 2 * span < 2 * way + size:
        return span, span
    if out and back:
        # Each leg takes its share of the way, and at least goes far enough to be well hidden.
        out_s = max(way / (out + back) * 2, size / out)
        back_s = max(way / (out + back) * 2, size / back)
        return min(out_s, span / 2), min(back_s, span / 2)
    seconds = min(2 * max(way, 0.05 * size) / (out + back), 0.999 * span)
    return (seconds, 0.0) if out else (0.0, seconds)


def splice(forward: list[Estimate], backward: list[Estimate], whole: bool) -> list[Estimate]:
    """Join a story that began rightly to one that ends rightly.

    They are joined where they pass closest, as that is where two holders can be mixed up. If they
    never meet, each keeps the frames that it is surer of, or with `whole` the second takes all.
    """
    gaps = [
        (distance(one.box, other.box) / side(one.box), at)
        for at, (one, other) in enumerate(zip(forward, backward, strict=True))
        if one.box and other.box
    ]
    if gaps and min(gaps)[0] < MEETING_SIZES and forward[0].confidence > 0.5:
        cut = min(gaps)[1]
        joined = forward[:cut] + backward[cut:]
        return [
            e if whole or agree(f, b) else replace(e, confidence=SPLICE_TRUST * e.confidence)
            for e, f, b in zip(joined, forward, backward, strict=True)
        ]
    pairs = list(zip(forward, backward, strict=True))
    late = [b if b.box or not f.box else f for f, b in pairs]
    if whole:
        return late
    lead = [0.0, *accumulate(f.confidence - 0.9 * b.confidence for f, b in pairs)]
    cut = lead.index(max(lead))
    return _doubted(forward[:cut], 0.4) + _doubted(late[cut:], 0.4 if gaps else 0.9)


def _doubted(estimates: list[Estimate], trust: float) -> list[Estimate]:
    return [replace(e, confidence=e.confidence * trust) for e in estimates]
