"""Which of the masks that a click gives, at several zooms, is the whole object.

SAM's quality says how likely a mask is meant, and so favours the patch under the click. But a real
thing has a firm edge, in the same place at every zoom, which a chance patch of the scene has not.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from stillthere.core.boxes import Box
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.moment import edges_touched
from stillthere.sources.pixels.sam.segmenter import Proposal

FIRM_STABILITY = 0.8
SAME_MASK_IOU = 0.8
BACKGROUND_SHARE = 0.6
"""A mask that fills more of its window is most likely the ground."""


class Zoom(NamedTuple):
    window: Box
    proposals: list[Proposal]


def merit(proposal: Proposal) -> float:
    return proposal.quality + proposal.stability


def objects_in(zooms: Sequence[Zoom], picture: Box) -> list[Proposal]:
    """The firm masks that another zoom also gives, as far as its window reaches. Largest first."""
    found = [
        proposal
        for zoom in zooms
        for proposal in _whole(zoom, picture)
        if proposal.stability >= FIRM_STABILITY
        and any(_confirms(other, proposal.mask) for other in zooms if other is not zoom)
    ]
    return sorted(found, key=lambda proposal: -proposal.mask.area)


def ranked(zooms: Sequence[Zoom], picture: Box) -> list[Proposal]:
    """The best mask of each object, from the whole to its parts, and then the others."""
    whole = sorted((p for zoom in zooms for p in _whole(zoom, picture)), key=merit, reverse=True)
    best = [
        next(each for each in whole if each.mask.iou(found.mask) >= SAME_MASK_IOU)
        for found in objects_in(zooms, picture)
    ]
    # Only the widest zoom can show a thing that fills the picture.
    return [*best, *whole, *zooms[0].proposals] or [p for zoom in zooms for p in zoom.proposals]


def _whole(zoom: Zoom, picture: Box) -> list[Proposal]:
    """Those that are neither the ground nor cut off by the window."""
    at_border = edges_touched(zoom.window, picture)

    def is_whole(mask: Mask) -> bool:
        edges = zip(edges_touched(mask.box, zoom.window), at_border, strict=True)
        is_cut = any(is_touched and not is_border for is_touched, is_border in edges)
        return not is_cut and mask.area < BACKGROUND_SHARE * zoom.window.area

    return [proposal for proposal in zoom.proposals if is_whole(proposal.mask)]


def _confirms(zoom: Zoom, mask: Mask) -> bool:
    shown = mask.shared_area(Mask.filling(zoom.window))
    # From a window that shows little of the mask, or little else, agreement says nothing.
    if shown < mask.area / 2 or shown >= BACKGROUND_SHARE * zoom.window.area:
        return False
    return any(
        (shared := other.mask.shared_area(mask))
        >= SAME_MASK_IOU * (shown + other.mask.area - shared)
        for other in zoom.proposals
        if other.stability >= FIRM_STABILITY
    )
