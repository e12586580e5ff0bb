"""SAM's masks of a followed object, cleared of what belongs to its neighbours and its twins."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import reduce
from itertools import chain, product
from typing import TYPE_CHECKING

from stillthere.core.boxes import Box
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.extent import WHOLE_SHARE
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.moment import Moment, span
from stillthere.sources.pixels.partition import Rival, laid_on, own_share
from stillthere.sources.pixels.sam.segmenter import Proposal, View

if TYPE_CHECKING:
    from stillthere.sources.pixels.follower import Follower

LEAST_PRESENCE, UNREMEMBERED_PRESENCE = -1.0, 1.5
MERGED_SHARE = 1.2


def masks_near(
    follower: Follower, moment: Moment, place: Box, rivals: Sequence[Rival] = ()
) -> tuple[View, list[Proposal]]:
    """SAM's masks of it near this place, less the pixels that are a rival's."""
    view = moment.view_of(place)
    proposals = moment.segmenter.recall(view, follower.memory.views)
    rivals = [rival for rival in rivals if rival.box.shared_area(view.window)]
    proposals = [p for p in proposals if p.presence > LEAST_PRESENCE]
    expected = follower.shape.fitted(
        Box.around(*place.center, follower.box.width, follower.box.height)
    )
    if rivals and proposals and any(proposals[0].mask.shared_area(r.mask) for r in rivals):
        # Memory cannot tell twins apart, but a box can ask for the one at this place.
        boxed = moment.segmenter.in_box(view, expected.box)[:1]
        proposals += [replace(p, presence=proposals[0].presence) for p in boxed]
    shares = ((p, own_share(p.mask, expected, rivals)) for p in proposals)
    return view, [replace(p, mask=_one_body(follower, moment, own)) for p, own in shares if own]


def masks_in_new_pose(follower: Follower, moment: Moment, view: View, spot: Box) -> list[Proposal]:
    """Memory misses an object that was turned while hidden, but a point still outlines it."""
    x1, y1, x2, y2 = spot.grown(0.6)
    answers = moment.segmenter.at_points(view, [spot.center, *product((x1, x2), (y1, y2))])
    return [
        replace(p, presence=UNREMEMBERED_PRESENCE)
        for p in sorted(chain(*answers), key=lambda p: -p.quality)
        if min(p.quality, p.stability) > 0.8
        and 0.5 < p.mask.area / follower.extent.area < 1.6
        and _hue(follower, moment, p.mask) > 0.7
    ]


def without_spill(follower: Follower, moment: Moment, view: View, found: Proposal) -> Proposal:
    """Memory can take in a thing that touches the object. A point on it tells them apart."""
    if follower.identity.rarity(moment.colours) > 0.5:
        found = replace(found, mask=follower.identity.trimmed(moment.image, found.mask))
    spill = follower.extent.spill(found.mask)
    if spill < 0.15 or follower.extent.is_even(found.mask):
        return found
    parts = moment.segmenter.at_point(view, *found.mask.inmost_point())
    for part in parts:
        is_part = part.quality > 0.7 and part.mask.share_within(found.mask) > 0.85
        fits = (
            part.mask.area > 0.6 * follower.extent.area
            and follower.extent.spill(part.mask) < spill / 2
        )
        if (
            is_part
            and fits
            and _hue(follower, moment, part.mask) > _hue(follower, moment, found.mask) - 0.03
        ):
            return replace(found, mask=part.mask)
    return found


def apart_from_twins(
    follower: Follower, moment: Moment, view: View, proposals: list[Proposal]
) -> list[Proposal]:
    """SAM jumps between twins, and outlines those that touch as one. Its own shape, kept on
    its course, says which is which."""
    expected = follower.whole_mask
    if not proposals or follower.extent.visibility < WHOLE_SHARE:
        return proposals
    pointed = moment.segmenter.at_point(view, *expected.inmost_point())
    proposals = proposals + [
        replace(p, presence=proposals[0].presence, quality=0.7 * p.quality)
        for p in pointed
        if p.quality > 0.7 and 0.7 < p.mask.area / follower.extent.area < 3
    ]
    near = [p for p in proposals if p.mask.box.iou(expected.box) > 0.1]
    if not near:
        return proposals
    bodies = reduce(Mask.joined, (p.mask for p in near))
    own = laid_on(expected, bodies)
    is_merged = bodies.area > MERGED_SHARE * follower.extent.area
    if not is_merged or own.share_within(bodies) < 0.7:
        return near
    single = [
        p
        for p in near
        if p.mask.iou(own) > 0.6
        and (p.mask.area < 1.15 * follower.extent.area or follower.extent.is_even(p.mask))
    ]
    return single or [replace(near[0], mask=own, is_shared=True), *near]


def merit(follower: Follower, proposal: Proposal) -> float:
    spill = min(follower.extent.spill(proposal.mask), 1)
    fit = (
        proposal.mask.iou(follower.whole_mask) * 2
        if follower.has_twins
        else proposal.mask.box.iou(follower.box)
    )
    return proposal.quality + 0.25 * fit - 0.5 * spill + proposal.is_shared


def _one_body(follower: Follower, moment: Moment, mask: Mask) -> Mask:
    """Drop islands that lie too far apart to be one object."""
    limit = follower.box.padded(0.2 * span(follower.box))

    def fits(part: Mask) -> bool:
        return part.box.width < limit.width and part.box.height < limit.height

    if fits(mask) or len(islands := mask.islands()) < 2:
        return mask

    def claim(part: Mask) -> float:
        away = math.dist(part.box.center, follower.box.center) / span(follower.box)
        return _hue(follower, moment, part) * part.area**0.25 / (1 + away / 3)

    own, *others = sorted(islands, key=claim, reverse=True)
    for other in others:
        if fits(both := own.joined(other)):
            own = both
    return own


def _hue(follower: Follower, moment: Moment, mask: Mask) -> float:
    shown = colours.colours_in(moment.image, mask)
    return colours.likeness_in_any_light(follower.identity.colours, shown)
