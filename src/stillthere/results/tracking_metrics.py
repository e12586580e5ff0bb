"""HOTA (Luiten and others, 2021) and IDF1 (Ristani and others, 2016)."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.numerics.assignment import assign

HOTA_IOUS = np.arange(1, 20) / 20
RIGHT_IOU = 0.5
ROUNDING = 1e-9


class Comparison(NamedTuple):
    """One frame: who is labelled, who is tracked, and the IoU of each pair."""

    truths: Ints
    tracks: Ints
    ious: Floats


def pair_totals(
    frames: Sequence[Comparison], values: Sequence[Floats], shape: tuple[int, int]
) -> Floats:
    """A value for each pair on each frame, summed over the frames as truths x tracks."""
    totals = np.zeros(shape)
    for frame, value in zip(frames, values, strict=True):
        totals[np.ix_(frame.truths, frame.tracks)] += value
    return totals


def idf1(frames: Sequence[Comparison], shape: tuple[int, int]) -> float:
    hits = pair_totals(frames, [frame.ious >= RIGHT_IOU - ROUNDING for frame in frames], shape)
    boxes = sum(len(frame.truths) + len(frame.tracks) for frame in frames)
    return float(2 * hits[assign(hits, maximize=True)].sum() / max(boxes, 1))


def hota(frames: Sequence[Comparison], shape: tuple[int, int]) -> tuple[float, float, float]:
    """HOTA, and its parts for detection and association, each a mean over the IoU thresholds."""
    truths = np.bincount(np.concatenate([f.truths for f in frames]), minlength=shape[0])
    tracks = np.bincount(np.concatenate([f.tracks for f in frames]), minlength=shape[1])
    lifetimes = truths[:, None] + tracks
    together = pair_totals(frames, [_contested(frame.ious) for frame in frames], shape)
    affinity = together / np.maximum(lifetimes - together, ROUNDING)
    pairs, ious = [], []
    for frame in frames:
        worth = affinity[np.ix_(frame.truths, frame.tracks)] * frame.ious
        rows, columns = assign(worth, maximize=True)
        pairs.append(frame.truths[rows] * shape[1] + frame.tracks[columns])
        ious.append(frame.ious[rows, columns])
    pair, iou = np.concatenate(pairs), np.concatenate(ious)
    detection, association = np.zeros((2, len(HOTA_IOUS)))
    for level, least in enumerate(HOTA_IOUS):
        matched, hits = np.unique(pair[iou >= least - ROUNDING], return_counts=True)
        detection[level] = hits.sum() / max(truths.sum() + tracks.sum() - hits.sum(), 1)
        association[level] = (hits**2 / (lifetimes.flat[matched] - hits)).sum() / max(hits.sum(), 1)
    both = np.sqrt(detection * association)
    return float(both.mean()), float(detection.mean()), float(association.mean())


def _contested(ious: Floats) -> Floats:
    """Each IoU as a share of all those that its two boxes have with anything."""
    return ious / np.maximum(ious.sum(1, keepdims=True) + ious.sum(0) - ious, ROUNDING)
