"""Link detections through time, and keep those that a whole tube vouches for."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stillthere.core.box_arrays import areas, overlaps, shared_areas
from stillthere.core.boxes import Size
from stillthere.detection.base import Detections
from stillthere.detection.equations import Floats
from stillthere.numerics.assignment import assign

WEAK_SCORE, CONFIDENT_SCORE = 0.1, 0.8
LINK_IOU = 0.3
LEAST_CONFIDENT = 3
LEAST_AGREEMENT = 0.7
REACH_S = 1.0
"""A weak detection is believed only with a confident one this near on both sides."""
MOST_COVERED = 0.25
MOST_RESIZED = 1.3


class Look(NamedTuple):
    """What the detector found on one frame."""

    frame: int
    time: float
    found: Detections


class Member(NamedTuple):
    look: int
    row: int


@dataclass(frozen=True)
class Tube:
    class_id: int
    members: list[Member]
    """Only those that are safe to learn from."""


def find_tubes(looks: Sequence[Look], size: Size) -> list[Tube]:
    """`looks` follow each other closely in time."""
    tubes = (_vouched(chain, looks, size) for chain in _chains(looks))
    return [tube for tube in tubes if tube and tube.members]


def _chains(looks: Sequence[Look]) -> list[list[Member]]:
    """Whatever their classes. A chain ends at the first miss, so none runs through hiding."""
    chains: list[list[Member]] = []
    open_chains: list[list[Member]] = []
    for number, look in enumerate(looks):
        rows = np.flatnonzero(look.found.scores >= WEAK_SCORE)
        ends = _boxes([chain[-1] for chain in open_chains], looks)
        fit = overlaps(look.found.boxes[rows], ends)
        links = {
            place: open_chains[end]
            for place, end in zip(*assign(fit, maximize=True), strict=True)
            if fit[place, end] >= LINK_IOU
        }
        open_chains = [links.get(place, []) for place in range(len(rows))]
        chains += [chain for chain in open_chains if not chain]
        for chain, row in zip(open_chains, rows.tolist(), strict=True):
            chain.append(Member(number, row))
    return chains


def _vouched(chain: list[Member], looks: Sequence[Look], size: Size) -> Tube | None:
    scores = np.array([looks[look].found.scores[row] for look, row in chain])
    classes = np.array([looks[look].found.class_ids[row] for look, row in chain])
    times = np.array([looks[look].time for look, _ in chain])
    votes = np.bincount(classes, scores)
    class_id = int(votes.argmax())
    confident = (classes == class_id) & (scores >= CONFIDENT_SCORE)
    if confident.sum() < LEAST_CONFIDENT or votes.max() < LEAST_AGREEMENT * votes.sum():
        return None
    gaps = times[:, None] - times[confident]
    flanked = ((gaps >= 0) & (gaps <= REACH_S)).any(1) & ((gaps <= 0) & (gaps >= -REACH_S)).any(1)
    boxes = _boxes(chain, looks)
    growth = np.abs(np.diff(np.log(areas(boxes)), prepend=np.nan, append=np.nan)) / 2
    # The ends have no neighbour on one side, and are where an object is going into hiding.
    steady = (growth[:-1] < np.log(MOST_RESIZED)) & (growth[1:] < np.log(MOST_RESIZED))
    steady[0] |= chain[0].look == 0 and confident[0]
    whole = (boxes[:, :2] > 1).all(axis=1) & (boxes[:, 2:] < np.subtract(size, 1)).all(axis=1)
    safe = flanked & steady & whole & [_is_uncovered(looks[look].found, row) for look, row in chain]
    return Tube(class_id, [member for member, is_safe in zip(chain, safe, strict=True) if is_safe])


def _is_uncovered(found: Detections, row: int) -> bool:
    box, others = found.boxes[[row]], found.accepted & (np.arange(len(found)) != row)
    return bool(shared_areas(box, found.boxes[others]).sum() <= MOST_COVERED * areas(box)[0])


def _boxes(members: Sequence[Member], looks: Sequence[Look]) -> Floats:
    return np.reshape([looks[look].found.boxes[row] for look, row in members], (-1, 4))
