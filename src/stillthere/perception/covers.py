"""Outline the thing that stands where a hidden object should be."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from stillthere.core.boxes import Box
from stillthere.perception import colours
from stillthere.perception.masks import Mask, Pixels, window_around
from stillthere.perception.moment import Moment, edges_touched, span
from stillthere.perception.sam.segmenter import Proposal, View
from stillthere.perception.sam.shapes import PROMPT_SIDE

WINDOW_SPANS = 9.0
POINT_OFFSETS = ((0, 0), (0, -0.35), (0, 0.35), (0, -0.9), (0, -1.6), (-0.6, 0), (0.6, 0), (0, 0.9))
"""In widths and heights of the hidden object. One point alone often gives a label or a stripe."""
MOST_CANDIDATES = 8
OTHER_PLACE_WEIGHT = 0.75


@dataclass(frozen=True)
class Cover:
    proposal: Proposal
    hides: float
    """The share of the hidden object that it would cover."""
    like_background: float
    merit: float

    @property
    def is_clear(self) -> bool:
        """Good enough to overrule an earlier answer."""
        return self.proposal.quality > 0.8 and self.hides > 0.7 and self.like_background < 0.6


def find_cover(moment: Moment, places: Sequence[Mask], surroundings: Pixels | None) -> Cover | None:
    """`places` are where the whole object may be, the likeliest first."""
    box = places[0].box
    window = window_around(*box.center, WINDOW_SPANS * span(box), moment.size)
    best = _best_in(moment, window, places, surroundings)
    if best and _runs_out_of(best.proposal.mask.box, window, moment.picture):
        best = _best_in(moment, moment.picture, places, surroundings)
    return best


def _best_in(
    moment: Moment, window: Box, places: Sequence[Mask], surroundings: Pixels | None
) -> Cover | None:
    view = moment.segmenter.view(moment.image, window, PROMPT_SIDE)
    covers = []
    candidates = _candidates(moment, view, places)
    # Asked by its box, the model is sure of a real object and unsure of a chance patch.
    answers = moment.segmenter.in_boxes(view, [first.mask.box for first in candidates])
    for first, answer in zip(candidates, answers, strict=True):
        again = (p for p in answer if p.mask.box.iou(first.mask.box) > 0.6)
        proposal = max([first, *again], key=lambda proposal: proposal.quality)
        island = max(proposal.mask.islands(), key=lambda part: _hides(part, places))
        if island.area < 0.6 * proposal.mask.area:  # several things that happen to share a box
            continue
        quality = 0.75 * proposal.quality + 0.25 * first.quality
        cover = _judged(moment, replace(proposal, quality=quality), places, surroundings)
        if proposal.quality > 0.5 and cover.hides > 0.2 and not _is_backdrop(moment, cover):
            covers.append(cover)
    return max(covers, key=lambda cover: cover.merit, default=None)


def _candidates(moment: Moment, view: View, places: Sequence[Mask]) -> list[Proposal]:
    """Masks that overlap a place and differ from each other."""
    (x, y), box = places[0].inmost_point(), places[0].box
    points = [(x + dx * box.width, y + dy * box.height) for dx, dy in POINT_OFFSETS]
    points += [place.inmost_point() for place in places[1:]]
    proposals = [
        (proposal.quality + 1.5 * hides, proposal)
        for answer in moment.segmenter.at_points(
            view, [p for p in points if view.window.contains(*p)]
        )
        for proposal in answer
        if (hides := _hides(proposal.mask, places)) > 0.2
    ]
    distinct: list[Proposal] = []
    for _, proposal in sorted(proposals, key=lambda entry: -entry[0]):
        if all(proposal.mask.box.iou(other.mask.box) < 0.85 for other in distinct):
            distinct.append(proposal)
    return distinct[:MOST_CANDIDATES]


def _hides(mask: Mask, places: Sequence[Mask]) -> float:
    likeliest, *others = (place.share_within(mask) for place in places)
    return max([likeliest, *(OTHER_PLACE_WEIGHT * share for share in others)])


def _judged(
    moment: Moment, proposal: Proposal, places: Sequence[Mask], surroundings: Pixels | None
) -> Cover:
    mask = proposal.mask
    hides, background = _hides(mask, places), 0.0
    if surroundings is not None:
        background = colours.commonness(surroundings, colours.bins_in(moment.image, mask))
    # Larger is better up to a point: a cup beats its stripe, but gains nothing from a hand on it.
    compact = min(max((mask.solidity() - 0.75) / 0.15, 0), 1)
    doublings = min(math.log2(mask.area / places[0].area), 2.5)
    size = 0.08 * doublings * (0.5 + 0.5 * compact) if doublings > 0 else 0.15 * doublings
    suspicion = 0.5 if any(edges_touched(mask.box, moment.picture)) else 0.05
    merit = proposal.quality + 0.5 * hides + size + 0.05 * compact - suspicion * background
    return Cover(proposal, hides, background, merit)


def _runs_out_of(box: Box, window: Box, picture: Box) -> bool:
    sides = zip(edges_touched(box, window), edges_touched(box, picture), strict=True)
    return any(at_window and not at_picture for at_window, at_picture in sides)


def _is_backdrop(moment: Moment, cover: Cover) -> bool:
    """Floors and walls run out of the picture, and are what the object was seen against."""
    edges = sum(edges_touched(cover.proposal.mask.box, moment.picture))
    return edges > 0 and cover.like_background > 0.75 - 0.15 * edges
