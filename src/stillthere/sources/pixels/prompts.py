"""From what a person pointed at to a mask."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.sources.pixels.masks import Mask, window_around
from stillthere.sources.pixels.moment import Moment, span
from stillthere.sources.pixels.sam.segmenter import Proposal
from stillthere.sources.pixels.sam.shapes import PROMPT_SIDE

WIDEST_MARGIN = 0.3


def margins_of(drawn: Box, outlined: Box) -> list[float]:
    """How a person frames the object: each edge's distance from the mask, in its mean side."""
    shares = (np.array(drawn) - outlined) / outlined.area**0.5
    return np.clip(shares, -WIDEST_MARGIN, WIDEST_MARGIN).tolist()


def framed(box: Box, margins: list[float] | None) -> Box:
    return Box(*(np.array(box) + np.multiply(margins or 0, box.area**0.5)))


def segment_box(moment: Moment, box: Box) -> Proposal:
    view = moment.segmenter.view(moment.image, moment.window_for(box), PROMPT_SIDE)
    proposals = moment.segmenter.in_box(view, box)
    if not proposals:
        raise InputError(
            "no object can be made out in the box.\nDraw it closely around one object."
        )
    best = max(proposals, key=lambda proposal: proposal.quality + proposal.mask.box.iou(box))
    # A person's box outranks a mask that has little to do with it.
    return best if best.mask.box.iou(box) > 0.3 else replace(best, mask=Mask.filling(box))


def segment_point(moment: Moment, x: float, y: float) -> Proposal:
    """Look at the whole picture, and then closer if the object is small."""
    best = _at_point(moment, moment.picture, x, y)
    side = max(5 * span(best.mask.box), PROMPT_SIDE / 4)
    if best.mask.area > moment.picture.area / 4:  # the point's own object was too small to be seen
        side = max(moment.size) / 4
    if side < max(moment.size) / 2:
        closer = _at_point(moment, window_around(x, y, side, moment.size), x, y)
        if closer.mask.area < side**2 / 4 and closer.quality > best.quality - 0.1:
            return closer
    return best


def _at_point(moment: Moment, window: Box, x: float, y: float) -> Proposal:
    view = moment.segmenter.view(moment.image, window, PROMPT_SIDE)
    proposals = moment.segmenter.at_point(view, x, y)
    if not proposals:
        raise InputError("no object can be made out at the point.\nGive a box around it instead.")
    # Of masks that are about as good, the whole object is meant and not its part.
    good = [
        proposal
        for proposal in proposals
        if proposal.quality > proposals[0].quality - 0.1 and proposal.mask.area < window.area / 4
    ]
    return max(good, key=lambda proposal: proposal.mask.area, default=proposals[0])
