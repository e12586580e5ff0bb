"""Decide again who reappeared where, now that the course after each gap is known too."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.reasoning.crowd.columns import Rows
from stillthere.reasoning.crowd.confidence import FEW
from stillthere.reasoning.crowd.matching import OTHER_KIND, resemblance
from stillthere.reasoning.crowd.motion import (
    COVARIANCE,
    FIRST_SPEED,
    POSE,
    POSE_VARIANCE,
    TAILS,
    VELOCITY,
    VELOCITY_VARIANCE,
    units,
)
from stillthere.reasoning.crowd.pairing import centres_as_boxes, touching_pairs, where
from stillthere.reasoning.crowd.smoothing import backwards, ends_of, forwards, lay_out
from stillthere.reasoning.crowd.windows import LONGEST_GAP_S, Window

LINKS = -1.0
"""The log odds of a link before motion is weighed."""
AGREES = 1.0
"""Added for a link that the live pass made too: it knew the whole track, not only one piece."""
PER_SECOND = -0.15


@dataclass(slots=True)
class Pieces(Rows):
    """A row for each piece."""

    first: Ints
    last: Ints
    """Positions in the whole clip."""
    proof: Floats
    """The sum of its squared scores."""
    live_id: Ints
    live_next: Ints
    """The piece that the live pass took it for next, or -1."""


@dataclass(slots=True)
class Links(Rows):
    earlier: Ints
    later: Ints
    gain: Floats


NO_LINKS = Links(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


def likely_links(window: Window, pieces: Pieces) -> Links:
    """For the pieces that begin in the window's core, those that they may continue."""
    clip, seen = window.clip, window.seen[np.argsort(window.seen.owner, kind="stable")]
    first, last = ends_of(seen.owner)
    own, begins, ends = seen.owner[first], seen.frame[first], seen.frame[last]
    is_head = (pieces.first[own] == begins + window.start) & np.isin(begins, window.core)
    is_tail = pieces.last[own] == ends + window.start
    if not (is_head.any() and is_tail.any()):
        return NO_LINKS
    courses = lay_out(seen, first, begins, ends)
    heads = backwards(courses, seen, clip)[courses.measured[first]]
    until = np.searchsorted(clip.time, clip.time[ends] + LONGEST_GAP_S, "right") - 1
    until = np.maximum(np.minimum(until, window.core[-1]) * is_tail, ends)
    courses = lay_out(seen, first, begins, until)
    tails = forwards(courses, seen, clip)

    coasting = where(courses.frame > ends[courses.course])
    coasting = coasting[np.argsort(courses.frame[coasting], kind="stable")]
    bounds = np.searchsorted(courses.frame[coasting], np.arange(len(clip.time) + 1))
    found = []
    for frame in np.unique(begins[is_head]).tolist():
        rows, new = coasting[bounds[frame] : bounds[frame + 1]], where(is_head & (begins == frame))
        tail = tails[rows]
        reach = 4 * np.sqrt(tail[:, POSE_VARIANCE, :2]) + units(tail)[:, None]
        around = np.concatenate([tail[:, POSE, :2] - reach, tail[:, POSE, :2] + reach], axis=1)
        ended, begun = touching_pairs(around, centres_as_boxes(heads[new, POSE]))
        found.append(np.stack([rows[ended], new[begun]]))
    rows, later = np.concatenate(found, axis=1)
    earlier = courses.course[rows]

    gains = LINKS + _fit(tails[rows], heads[later])
    gains += PER_SECOND * (clip.time[begins[later]] - clip.time[ends[earlier]])
    gains += OTHER_KIND * (seen.kind[last[earlier]] != seen.kind[first[later]])
    agreed = pieces.live_next[own[earlier]] == own[later]
    gains += AGREES * agreed
    # A glimpse is weak evidence that there is anything to link.
    proof = np.minimum(np.log(pieces.proof[own] / 3 + 1e-9), 0)
    gains += proof[earlier] + proof[later]
    if seen.looks.any():
        usual = np.add.reduceat(seen.looks, first, dtype=float)
        usual /= np.maximum(np.linalg.norm(usual, axis=1, keepdims=True), 1e-9)
        gains += resemblance(usual[earlier], usual[later])
    # With next to nobody else about, there is no better account than the live one.
    in_view = np.bincount(seen.frame)
    alone = agreed & (np.maximum(in_view[ends[earlier]], in_view[begins[later]]) <= FEW)
    gains[alone] = np.maximum(gains[alone], 1e-3)
    return Links(own[earlier], own[later], gains)[gains > 0]


def _fit(tail: Floats, head: Floats) -> Floats:
    """The log odds that a course from the past and one from the future are the same."""
    apart, both = head - tail, head + tail
    errors, variance, covariance = apart[:, POSE], both[:, POSE_VARIANCE], both[:, COVARIANCE]
    turn = apart[:, VELOCITY] - covariance / variance * errors
    turn_variance = both[:, VELOCITY_VARIANCE] - covariance**2 / variance
    errors = np.concatenate([errors, turn[:, :2]], axis=1)
    variance = np.concatenate([variance, turn_variance[:, :2]], axis=1)
    misfit = (TAILS + 6) / 2 * np.log1p((errors**2 / variance).sum(axis=1) / TAILS)
    volume = np.log(units(head) ** 4 * FIRST_SPEED[0] * FIRST_SPEED[1])
    return np.asarray(volume - misfit - np.log(variance).sum(axis=1) / 2)
