"""Catch a mask that has crept onto a part of its object, or onto a neighbour.

SAM's newer memories are of its own masks, and so keep up a mistake. The first view has none.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from stillthere.sources.pixels.keyframes import SAME_DETAIL, SAME_SHARE
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.matching import SURE_ODDS, Judged, judge
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.partition import TOUCHING_SHARE, Rival
from stillthere.sources.pixels.sam.segmenter import Proposal

if TYPE_CHECKING:
    from stillthere.sources.pixels.follower import Follower

CHECK_EVERY_S = 0.4
SAME_IOU, NESTED_SHARE = 0.65, 0.8
CLOSER_COSINE = 0.025


def is_on_a_bystander(follower: Follower, moment: Moment, mask: Mask, twins: list[Mask]) -> bool:
    """Whether the mask shows what stood there while the object was seen elsewhere.

    Once a twin has moved, the object may have taken its place, and would look just the same.
    """
    return any(
        keyframe.sameness(moment, mask) > SAME_DETAIL
        and not any(
            twin.box.iou(keyframe.where_now()) > 0.3
            or keyframe.changed_share(moment, twin) > SAME_SHARE
            for twin in twins
        )
        for keyframe in follower.keyframes.frames
    )


def undrifted(
    follower: Follower, moment: Moment, found: Judged, rivals: Sequence[Rival]
) -> Judged | None:
    """The mask that the first view alone asks for, if that is plainly more like the first view."""

    def is_worth_asking(other: Proposal) -> bool:
        mask, own = other.mask, found.mask
        is_nested = max(mask.share_within(own), own.share_within(mask)) > NESTED_SHARE
        is_firm = other.presence > 0 and other.quality > 0.6 and other.stability > 0.7
        is_free = all(rival.mask.share_within(mask) < TOUCHING_SHARE for rival in rivals)
        return is_nested and is_firm and is_free and 0.15 < mask.iou(own) < SAME_IOU

    first, identity = follower.memory.first_only(), follower.identity
    other = next(filter(is_worth_asking, moment.segmenter.recall(found.view, first)), None)
    if other is None:
        return None
    again = judge(moment, found.view, other, identity, other.mask.area, continuity=1.0)
    gain = identity.fidelity(again.likeness) - identity.fidelity(found.likeness)
    return again if gain > CLOSER_COSINE and again.odds > SURE_ODDS else None
