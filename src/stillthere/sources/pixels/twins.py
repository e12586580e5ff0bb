"""Find a target's look-alikes, and keep it apart from them where they meet."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.evidence import chance
from stillthere.sources.pixels.follower import Follower
from stillthere.sources.pixels.lookouts import Visited, resembling_places
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.moment import Moment, span
from stillthere.sources.pixels.sam.segmenter import Proposal

NEAR_SPANS = 3.5
NEAR_EVERY_S, FAR_EVERY_S = 0.06, 2.0
LOOKS_A_SECOND, SAVED_LOOKS = 1.0, 4.0
TWIN_COSINE, TWIN_COLOUR = 0.62, 0.75
HALF_HIDDEN = 0.25
KEPT_ODDS, OVERLAP_COST = 5.0, 4.0
"""The log odds that two which met kept their names, and what a total overlap takes from that."""
LIKENESS_WEIGHT = 15.0


@dataclass
class TwinScan:
    """While a target is in view, whatever else resembles it is a twin or a hard negative."""

    visited: Visited = field(default_factory=Visited)
    near_s: float = -NEAR_EVERY_S
    far_s: float = -FAR_EVERY_S
    ration: float = SAVED_LOOKS

    def run(self, moment: Moment, target: Follower, known: Sequence[Mask]) -> Iterator[Proposal]:
        self.ration = min(self.ration + LOOKS_A_SECOND * moment.step_s, SAVED_LOOKS)
        if self.ration < 1 or moment.clock_s - self.near_s < NEAR_EVERY_S:
            return
        self.near_s, within = moment.clock_s, target.box.padded(NEAR_SPANS * span(target.box))
        if moment.clock_s - self.far_s >= FAR_EVERY_S:
            self.far_s, within = moment.clock_s, moment.picture
        boxes = [target.box, *(mask.box for mask in known)]
        for spot in resembling_places(moment, target, within, boxes, int(SAVED_LOOKS)):
            # One look is kept back for a twin that is about to touch.
            is_urgent = spot.shared_area(target.box.padded(span(target.box))) > 0
            # Beside a target that shows only in part, it may well be the rest of that.
            if is_urgent and target.extent.visibility < 0.85:
                continue
            if self.ration >= 2 - is_urgent and self.visited.is_news(moment, spot):
                self.ration -= 1
                self.visited.note(moment, spot)
                if twin := _twin_at(moment, target, spot, [target.whole_mask, *known]):
                    yield twin


def _twin_at(moment: Moment, target: Follower, spot: Box, known: Sequence[Mask]) -> Proposal | None:
    view, segmenter = moment.view_of(spot), moment.segmenter

    def best_of(proposals: Sequence[Proposal], least_share: float) -> Proposal | None:
        fitting = (
            proposal
            for proposal in proposals
            if least_share < proposal.mask.area / target.extent.area < 2.2
            and all(proposal.mask.share_within(mask) < 0.3 for mask in known)
        )
        return max(fitting, key=lambda proposal: proposal.quality, default=None)

    def is_twin(proposal: Proposal) -> bool:
        likeness = target.identity.compare(moment.embedder, moment.image, proposal.mask)
        target.identity.note_other(likeness)
        is_alike = likeness.cosines.mean() > TWIN_COSINE and likeness.colour > TWIN_COLOUR
        return bool(is_alike and proposal.quality > 0.6)

    pointed = segmenter.at_point(view, *spot.center)
    best = best_of([*segmenter.in_box(view, spot)[:1], *pointed], 0.45)
    if best and is_twin(best):
        return best
    # The spot of a twin that touches the target is pushed aside, and half of it may be hidden.
    rough = best_of(pointed, HALF_HIDDEN) if spot.shared_area(target.box.grown(1.3)) else None
    again = rough and best_of(segmenter.in_box(view, rough.mask.box)[:1], HALF_HIDDEN)
    return again if again and is_twin(again) else None


def learn_scenery(moment: Moment, target: Follower) -> None:
    """Take what lies around the target, and samples from all over the picture, as not it."""
    embedder, shape, (width, height) = moment.embedder, target.shape, moment.size
    target.identity.rule_out(embedder.patches(embedder.crop(moment.image, shape, 3.0)).outside)
    for across, down in itertools.product((1 / 6, 1 / 2, 5 / 6), repeat=2):
        spot = Box.around(across * width, down * height, *[span(shape.box)] * 2)
        if not spot.grown(1.3).shared_area(shape.box):
            sample = embedder.crop(moment.image, Mask.filling(spot), 1.0)
            target.identity.rule_out(embedder.patches(sample).inside)


def are_alike(one: Follower, other: Follower) -> bool:
    same_size = 0.4 < one.extent.area / other.extent.area < 2.5
    first_views = (each.identity.anchors[-1].colours for each in (one, other))
    return same_size and colours.likeness_in_any_light(*first_views) > 0.6


def part(moment: Moment, one: Follower, other: Follower, overlap: float) -> None:
    """Two look-alikes have met and parted. Motion and likeness say who is who, and how surely."""
    assert one.mask and other.mask
    cosines = np.array(
        [
            [
                owner.identity.compare(moment.embedder, moment.image, mask).cosines.mean()
                for mask in (one.mask, other.mask)
            ]
            for owner in (one, other)
        ]
    )
    lead = float(np.trace(cosines) - np.trace(cosines[::-1]))
    odds = KEPT_ODDS - OVERLAP_COST * overlap + LIKENESS_WEIGHT * lead
    if odds < 0:
        for name in ("extent", "mask", "shape", "template", "template_box"):
            own, theirs = getattr(one, name), getattr(other, name)
            setattr(one, name, theirs)
            setattr(other, name, own)
    one.lineage *= chance(abs(odds))
    other.lineage *= chance(abs(odds))
