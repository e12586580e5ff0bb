"""From what a person pointed at to a mask."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache, partial

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.prompts import Click
from stillthere.sources.pixels.masks import Mask, window_around
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.sam.segmenter import Proposal
from stillthere.sources.pixels.sam.shapes import PROMPT_SIDE
from stillthere.sources.pixels.zooms import Zoom, merit, objects_in, ranked

WIDEST_MARGIN = 0.3
CLOSEST_ZOOM_PX = 48
ZOOM_SIDES = 3
"""No closer look is taken than this many sides of an object that is already found."""
SAME_BOX_IOU = 0.85
LOOSE_STABILITY = 0.6
MOST_CHOICES = 4
LEAST_MERIT = 1.0
"""For a mask to be worth offering beside the preferred one."""


def margins_of(drawn: Box, outlined: Box) -> list[float]:
    """How a person frames the object: each edge's distance from the mask, in its mean side."""
    shares = (np.array(drawn) - outlined) / outlined.area**0.5
    return np.clip(shares, -WIDEST_MARGIN, WIDEST_MARGIN).tolist()


def framed(box: Box, margins: list[float] | None) -> Box:
    return Box(*(np.array(box) + np.multiply(margins or 0, box.area**0.5)))


class Selector:
    """Answers prompts on one frame. It keeps its views, so a further click is quick."""

    def __init__(self, moment: Moment) -> None:
        self.moment = moment
        self._view = lru_cache(8)(partial(moment.segmenter.view, moment.image, side=PROMPT_SIDE))

    def choices(self, box: Box | None, clicks: Sequence[Click]) -> list[Proposal]:
        """Distinct masks, the preferred first. It needs a box, or a click that is on the object."""
        clicked = _distinct(self._clicked(clicks)) if any(on for *_, on in clicks) else []
        if box is None:
            if not clicked:
                raise InputError(
                    "no object can be made out at the point.\nGive a box around it instead."
                )
            return clicked
        # The box of one of the clicks' own choices says which of them is meant.
        clicked.sort(key=lambda proposal: -proposal.mask.box.iou(box))
        if clicked and clicked[0].mask.box.iou(box) >= SAME_BOX_IOU:
            return clicked
        return _distinct(self._boxed(box, clicks))

    def _boxed(self, box: Box, clicks: Sequence[Click]) -> list[Proposal]:
        if any(is_on and not box.contains(x, y) for x, y, is_on in clicks):
            # SAM keeps within a box, so one that proves too small gives way to a click inside it.
            inside = self._boxed(box, ())[0].mask.inmost_point()
            if proposals := self._clicked([(*inside, True), *clicks]):
                return proposals
        segmenter, view = self.moment.segmenter, self._view(self.moment.window_for(box))
        if clicks:
            proposals = _obedient(segmenter.at_clicks(view, clicks, box), clicks)
        else:
            proposals = segmenter.in_box(view, box)
        if not proposals:
            raise InputError(
                "no object can be made out in the box.\nDraw it closely around one object."
            )
        if not clicks and max(each.stability for each in proposals) < LOOSE_STABILITY:
            # SAM fills a loose box with a haze, but a point in its middle still finds the object.
            pointed = segmenter.at_point(view, *box.center)
            proposals += [p for p in pointed if p.mask.box.share_within(box.grown(1.1)) > 0.9]
        proposals.sort(key=lambda proposal: -_fit(proposal, box))
        # A person's box outranks a mask that has little to do with it.
        if not clicks and proposals[0].mask.box.iou(box) <= 0.3:
            proposals.insert(0, replace(proposals[0], mask=Mask.filling(box)))
        return proposals

    def _clicked(self, clicks: Sequence[Click]) -> list[Proposal]:
        """Look at the whole picture, and then twice as closely each time."""
        moment, segmenter = self.moment, self.moment.segmenter
        inside = [(x, y) for x, y, is_on in clicks if is_on]
        zooms: list[Zoom] = []
        side, closest = float(max(moment.size)), float(CLOSEST_ZOOM_PX)
        while not zooms or side >= closest:
            window = window_around(*inside[0], side, moment.size)
            if zooms and not all(window.contains(*point) for point in inside):
                break
            view = self._view(window)
            if len(clicks) == 1:
                zooms.append(Zoom(window, segmenter.at_point(view, *inside[0])))
            else:
                zooms.append(Zoom(window, segmenter.at_clicks(view, clicks, None)))
            heeded = _heeding(zooms, clicks)
            for found in objects_in(heeded, moment.picture):
                closest = max(closest, ZOOM_SIDES * max(found.mask.pixels.shape))
            side /= 2
        return ranked(heeded, moment.picture)


def _fit(proposal: Proposal, box: Box) -> float:
    """Specks that happen to span the box fit it well, but are not stable."""
    return proposal.quality + proposal.mask.box.iou(box) + 0.5 * proposal.stability


def _heeding(zooms: list[Zoom], clicks: Sequence[Click]) -> list[Zoom]:
    """One click alone may be in a hole of the object that it means."""
    if len(clicks) == 1:
        return zooms
    kept = set(map(id, _obedient([each for zoom in zooms for each in zoom.proposals], clicks)))
    return [Zoom(window, [each for each in found if id(each) in kept]) for window, found in zooms]


def _obedient(proposals: list[Proposal], clicks: Sequence[Click]) -> list[Proposal]:
    """Those that go against the fewest clicks."""
    spots = [(Mask.filling(Box(x // 1, y // 1, x // 1, y // 1)), is_on) for x, y, is_on in clicks]
    wrong = [sum(bool(p.mask.shared_area(spot)) != on for spot, on in spots) for p in proposals]
    return [each for each, count in zip(proposals, wrong, strict=True) if count == min(wrong)]


def _distinct(proposals: list[Proposal]) -> list[Proposal]:
    kept = proposals[:1]
    for each in proposals[1:]:
        is_new = all(each.mask.box.iou(other.mask.box) < SAME_BOX_IOU for other in kept)
        if is_new and merit(each) >= LEAST_MERIT:
            kept.append(each)
    return kept[:MOST_CHOICES]
