"""Decide again who reappeared where, now that the course after each gap is known too."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.reasoning.crowd.matching import OTHER_KIND, resemblance
from stillthere.reasoning.crowd.motion import FIRST_SPEED, Motion, surprise, units
from stillthere.reasoning.crowd.pairing import best_pairs, touching_pairs
from stillthere.reasoning.crowd.smoothing import Clip, Seen, spans, sweep

BREAK_S = 0.15
"""A live track is cut at every longer gap."""
LONGEST_GAP_S = 5.0
LINKS = -1.5
"""The log odds of a link before motion is weighed."""
AGREES = 1.0
"""Added for a link that the live pass made too: it knew the whole track, not only one piece."""
PER_SECOND = -0.3


def relink(seen: Seen, clip: Clip, looks: Floats | None) -> Ints:
    """A new owner for each detection, counting from 0."""
    pieces = replace(seen, owner=_cut(seen, clip))
    first, last = spans(pieces)
    count = len(first)
    earlier, later, gains = _candidates(pieces, clip)
    gap_s = clip.times[seen.frame[first[later]]] - clip.times[seen.frame[last[earlier]]]
    gains += LINKS + PER_SECOND * gap_s
    gains += OTHER_KIND * (seen.kind[last[earlier]] != seen.kind[first[later]])
    gains += AGREES * (
        (seen.owner[last[earlier]] == seen.owner[first[later]]) & (later == earlier + 1)
    )
    # A glimpse is weak evidence that there is anything to link.
    proof = np.minimum(np.log(np.bincount(pieces.owner, seen.score**2) / 3 + 1e-9), 0)
    gains += proof[earlier] + proof[later]
    if looks is not None:
        usual = np.zeros((count, looks.shape[1]))
        np.add.at(usual, pieces.owner, looks)
        usual /= np.maximum(np.linalg.norm(usual, axis=1, keepdims=True), 1e-9)
        gains += resemblance(usual[earlier], usual[later])

    chosen = best_pairs(earlier, later, gains)
    before = np.arange(count)
    before[later[chosen]] = earlier[chosen]
    while not np.array_equal(before, before[before]):
        before = before[before]
    return np.unique(before, return_inverse=True)[1][pieces.owner]


def _cut(seen: Seen, clip: Clip) -> Ints:
    """Number the unbroken pieces of the tracks. A way through a holder counts as unbroken."""
    order = np.lexsort((seen.frame, seen.owner))
    frames = seen.frame[order]
    gap = (np.diff(clip.times[frames]) > BREAK_S) & (np.diff(frames) > 1)
    starts = (np.diff(seen.owner[order]) != 0) | (gap & ~seen.revealed[order[1:]])
    pieces = np.empty_like(seen.owner)
    pieces[order] = np.concatenate([[0], np.cumsum(starts)])
    return pieces


def _candidates(pieces: Seen, clip: Clip) -> tuple[Ints, Ints, Floats]:
    """Pairs of an earlier and a later piece, with how well their courses meet."""
    first, last = spans(pieces)
    begins, ends = pieces.frame[first], pieces.frame[last]
    heads: dict[int, tuple[Ints, Motion]] = {}
    for frame, owners, motion in sweep(pieces, clip, np.zeros(len(first)), backwards=True):
        if (beginning := begins[owners] == frame).any():
            heads[frame] = owners[beginning], motion[beginning]

    found = [(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))]
    coast_s = np.full(len(first), LONGEST_GAP_S)
    for frame, owners, motion in sweep(pieces, clip, coast_s, backwards=False):
        if frame in heads:
            ended = ends[owners] < frame
            later, head = heads[frame]
            tail = motion[ended]
            reach = 4 * np.sqrt(tail.pose_variance[:, :2]) + units(tail.pose)[:, :2]
            around = np.concatenate([tail.pose[:, :2] - reach, tail.pose[:, :2] + reach], axis=1)
            rows, columns = touching_pairs(around, head.pose[:, [0, 1, 0, 1]])
            found.append((owners[ended][rows], later[columns], _fit(tail[rows], head[columns])))
    earlier, later, gains = (np.concatenate(column) for column in zip(*found, strict=True))
    return earlier, later, gains


def _fit(tail: Motion, head: Motion) -> Floats:
    """The log odds that a course from the past and one from the future are the same."""
    errors = head.pose - tail.pose
    variance = tail.pose_variance + head.pose_variance
    covariance = tail.covariance - head.covariance
    # The future's course was filtered backwards, so its velocity has the other sign.
    turn = -head.velocity - tail.velocity - covariance / variance * errors
    turn_variance = tail.velocity_variance + head.velocity_variance - covariance**2 / variance
    scale = units(head.pose)
    return -surprise(
        np.concatenate([errors, turn[:, :2]], axis=1),
        np.concatenate([variance, turn_variance[:, :2]], axis=1),
        np.concatenate([scale, (FIRST_SPEED * scale)[:, :2]], axis=1),
    )
