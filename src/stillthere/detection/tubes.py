"""Link detections through time into tubes: those of objects, and those of mistakes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from typing import NamedTuple

import numpy as np

from stillthere.core.box_arrays import areas, overlaps, shared_areas
from stillthere.core.boxes import Size
from stillthere.detection.base import Detections
from stillthere.detection.equations import BACKGROUND, Floats
from stillthere.numerics.assignment import assign

WEAK_SCORE, CONFIDENT_SCORE = 0.1, 0.8
LINK_IOU, FAINT_LINK_IOU = 0.3, 0.5
"""A box that scores under `WEAK_SCORE` is faint. It may carry a chain on, but starts none."""
LEAST_CONFIDENT = 3
LEAST_AGREEMENT = 0.7
REACH_S, FAINT_REACH_S = 1.0, 0.5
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
    """`BACKGROUND` for a mistake."""
    members: list[Member]
    """Only those that are safe to learn from."""


def find_tubes(looks: Sequence[Look], size: Size) -> list[Tube]:
    """`looks` follow each other closely in time."""
    chains = [_Chain(members, looks) for members in _linked(looks)]
    tubes = []
    for class_id in sorted({chain.class_id for chain in chains}):
        alike = [chain for chain in chains if chain.class_id == class_id]
        sure = _only_object(alike)
        for chain in alike:
            seen = list(compress(chain.members, chain.scores >= WEAK_SCORE))
            if not chain.is_steady and np.mean([look in sure for look, _ in seen]) >= 0.5:
                tubes.append(Tube(BACKGROUND, _apart(seen, sure, looks)))
            elif chain.is_vouched:
                tubes.append(Tube(class_id, _safe(chain, looks, size)))
    return [tube for tube in tubes if tube.members]


class _Chain:
    def __init__(self, members: list[Member], looks: Sequence[Look]) -> None:
        self.members = members
        self.scores = np.array([looks[look].found.scores[row] for look, row in members])
        classes = np.array([looks[look].found.class_ids[row] for look, row in members])
        votes = np.bincount(classes, self.scores)
        self.class_id = int(votes.argmax())
        self.confident = (classes == self.class_id) & (self.scores >= CONFIDENT_SCORE)
        count = self.confident.sum()
        self.is_vouched = count >= LEAST_CONFIDENT and votes.max() >= LEAST_AGREEMENT * votes.sum()
        self.is_steady = self.is_vouched and count >= np.sum(self.scores >= WEAK_SCORE) / 2


def _linked(looks: Sequence[Look]) -> list[list[Member]]:
    """Whatever their classes. A chain ends at the first miss, so none runs through hiding."""
    chains: list[list[Member]] = []
    waiting: list[list[Member]] = []
    for number, (*_, found) in enumerate(looks):
        is_faint = found.scores < WEAK_SCORE
        links: dict[int, list[Member]] = {}
        for chosen, least in ((~is_faint, LINK_IOU), (is_faint, FAINT_LINK_IOU)):
            rows = np.flatnonzero(chosen).tolist()
            fit = overlaps(found.boxes[rows], _boxes([chain[-1] for chain in waiting], looks))
            pairs = [
                pair for pair in zip(*assign(fit, maximize=True), strict=True) if fit[pair] >= least
            ]
            links |= {rows[place]: waiting[end] for place, end in pairs}
            taken = {end for _, end in pairs}
            waiting = [chain for end, chain in enumerate(waiting) if end not in taken]
        for row in np.flatnonzero(~is_faint).tolist():
            if row not in links:
                chains.append(links.setdefault(row, []))
        for row, chain in links.items():
            chain.append(Member(number, row))
        waiting = list(links.values())
    return chains


def _only_object(alike: Sequence[_Chain]) -> dict[int, Member]:
    """The sure views of a class's only object, by look. It cannot be elsewhere on those.

    A class that is steadily seen in two places has more objects than one, and gives none.
    """
    steady = (chain for chain in alike if chain.is_steady)
    views = [member for chain in steady for member in compress(chain.members, chain.confident)]
    sure = {member.look: member for member in views}
    return sure if len(views) - len(sure) < LEAST_CONFIDENT else {}


def _apart(members: list[Member], sure: dict[int, Member], looks: Sequence[Look]) -> list[Member]:
    return [
        member
        for member in members
        if member.look in sure
        and overlaps(_boxes([member], looks), _boxes([sure[member.look]], looks)) < LINK_IOU
    ]


def _safe(chain: _Chain, looks: Sequence[Look], size: Size) -> list[Member]:
    members = chain.members
    times = np.array([looks[look].time for look, _ in members])
    gaps = times[:, None] - times[chain.confident]
    is_near = np.abs(gaps) <= np.where(chain.scores < WEAK_SCORE, FAINT_REACH_S, REACH_S)[:, None]
    flanked = (is_near & (gaps >= 0)).any(axis=1) & (is_near & (gaps <= 0)).any(axis=1)
    boxes = _boxes(members, looks)
    growth = np.abs(np.diff(np.log(areas(boxes)), prepend=np.nan, append=np.nan)) / 2
    # The ends have no neighbour on one side, and are where an object is going into hiding.
    steady = (growth[:-1] < np.log(MOST_RESIZED)) & (growth[1:] < np.log(MOST_RESIZED))
    steady[0] |= members[0].look == 0 and chain.confident[0]
    whole = (boxes[:, :2] > 1).all(axis=1) & (boxes[:, 2:] < np.subtract(size, 1)).all(axis=1)
    uncovered = [_is_uncovered(looks[look].found, row) for look, row in members]
    return list(compress(members, flanked & steady & whole & uncovered))


def _is_uncovered(found: Detections, row: int) -> bool:
    box, others = found.boxes[[row]], found.accepted & (np.arange(len(found)) != row)
    return bool(shared_areas(box, found.boxes[others]).sum() <= MOST_COVERED * areas(box)[0])


def _boxes(members: Sequence[Member], looks: Sequence[Look]) -> Floats:
    return np.reshape([looks[look].found.boxes[row] for look, row in members], (-1, 4))
