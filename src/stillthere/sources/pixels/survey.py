"""Outline every thing that could be hiding an object: at its place, touching it, or below it."""

from __future__ import annotations

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from stillthere.core.boxes import Box
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.evidence import Agency, Objectness, chance, log_odds, probe
from stillthere.sources.pixels.keyframes import Keyframes
from stillthere.sources.pixels.masks import Mask, Pixels, window_around
from stillthere.sources.pixels.moment import Moment, edges_touched, span
from stillthere.sources.pixels.sam.segmenter import Proposal, View
from stillthere.sources.pixels.sam.shapes import PROMPT_SIDE

WINDOW_SPANS = 9.0
POINT_OFFSETS = (
    *((0, down) for down in (0, -0.35, 0.35, -0.9, -1.6, 0.9, 1.7, 2.8, 4.0)),
    *((across, 0) for across in (-0.7, 0.7)),
    *((across, 1.2) for across in (-0.9, 0.9)),
)
"""In widths and heights of the hidden object. One point alone often gives a label or a stripe."""
LONGEST_FALL = 4.5
MOST_CANDIDATES = 12
MOST_THINGS = 3
LEAST_OBJECTNESS = 0.35
OTHER_PLACE_WEIGHT = 0.75
BELOW_WEIGHT = 0.4


class Scenery(NamedTuple):
    """What the hidden object was seen against."""

    keyframes: Keyframes
    colours: Pixels


@dataclass(frozen=True)
class Candidate:
    proposal: Proposal
    hides: float
    """The share of the hidden object that it would cover."""
    arrived: float
    smallness: float
    agent_odds: float
    objectness: float
    merit: float

    @property
    def agency(self) -> float:
        return chance(self.agent_odds)

    @property
    def mask(self) -> Mask:
        return self.proposal.mask


def survey(moment: Moment, places: Sequence[Mask], scenery: Scenery) -> list[Candidate]:
    """Distinct things, the best first. `places` are where the whole hidden object may be."""
    box = places[0].box
    side = WINDOW_SPANS * span(box)
    window = window_around(box.center_x, box.center_y + side / 12, side, moment.size)
    if window.area > 0.5 * moment.picture.area:
        window = moment.picture
    found = _things_in(moment, window, places, scenery)
    if any(
        _runs_out_of(thing.mask.box, window, moment.picture) and thing.agency < 0.5
        for thing in found[:1]
    ):
        found = _things_in(moment, moment.picture, places, scenery)
    return found


def _things_in(
    moment: Moment, window: Box, places: Sequence[Mask], scenery: Scenery
) -> list[Candidate]:
    outlined = _outlined(moment, window, places)
    # Each waits in line at the most merit that it could have, and is judged only when it is first.
    line: list[tuple[float, int, Candidate | None]] = [
        (-_merit(proposal, places, 1.0), index, None) for index, proposal in enumerate(outlined)
    ]
    heapq.heapify(line)
    chosen: list[Candidate] = []
    while line and len(chosen) < MOST_THINGS:
        _, index, one = heapq.heappop(line)
        mask = outlined[index].mask
        if chosen and mask.area <= 1.2 * places[0].area:
            continue
        if any(_are_plainly_one(c.mask, c.agency, mask) for c in chosen):
            continue
        if one is None:
            one = _candidate(moment, window, outlined[index], places, scenery)
            heapq.heappush(line, (-one.merit, index, one))
            continue
        # A poor outline is better than none, if something has come over the place.
        is_last_resort = (
            one.hides > 0.5 and one.arrived > 0.4 and all(c.hides < 0.5 for c in chosen)
        )
        is_wanted = one.objectness > (0.05 if is_last_resort else LEAST_OBJECTNESS)
        if is_wanted and not any(are_one(moment, c.mask, c.agency, one) for c in chosen):
            chosen.append(one)
    return chosen


def _outlined(moment: Moment, window: Box, places: Sequence[Mask]) -> list[Proposal]:
    view = moment.segmenter.view(moment.image, window, PROMPT_SIDE)
    pointed = _pointed(moment, view, places)
    # Asked by its box, the model is sure of a real object and unsure of a chance patch.
    answers = moment.segmenter.in_boxes(view, [first.mask.box for first in pointed])
    found: list[Proposal] = []
    for first, answer in zip(pointed, answers, strict=True):
        again = (p for p in answer if p.mask.box.iou(first.mask.box) > 0.6)
        proposal = max([first, *again], key=lambda proposal: proposal.quality)
        quality = 0.75 * proposal.quality + 0.25 * first.quality
        if quality <= 0.5:
            continue
        # Several things can happen to share a box.
        body = proposal.mask.body_nearest(places[0])
        if _reach(body, places) > 0.2 and all(one.mask.iou(body) <= 0.9 for one in found):
            found.append(replace(proposal, mask=body, quality=quality))
    return found


def _are_plainly_one(mask: Mask, agency: float, other: Mask) -> bool:
    """As `are_one` would say, whatever the other turns out to be."""
    if other.area < mask.area:
        return other.share_within(mask) > 0.5 and (agency <= 0.5 or other.iou(mask) > 0.6)
    return mask.share_within(other) > 0.5 and (agency >= 0.2 or other.iou(mask) > 0.6)


def are_one(moment: Moment, mask: Mask, agency: float, other: Candidate) -> bool:
    """Whether two masks are of one thing. A hand's may take in the container that it holds."""
    pairs = sorted([(mask, agency), (other.mask, other.agency)], key=lambda pair: pair[0].area)
    (inner, inner_agency), (outer, outer_agency) = pairs
    if inner.share_within(outer) <= 0.5:
        return False
    if inner.iou(outer) > 0.6 or outer_agency <= 0.5 or inner_agency >= 0.2:
        return True
    rest = outer.without(inner) or outer
    return colours.likeness(*(colours.colours_in(moment.image, m) for m in (inner, rest))) > 0.7


def _pointed(moment: Moment, view: View, places: Sequence[Mask]) -> list[Proposal]:
    """Masks that bear on a place and differ from each other."""
    (x, y), box = places[0].inmost_point(), places[0].box
    points = [(x + dx * box.width, y + dy * max(box.height, span(box))) for dx, dy in POINT_OFFSETS]
    points += [place.inmost_point() for place in places[1:]]
    answers = moment.segmenter.at_points(view, [p for p in points if view.window.contains(*p)])
    proposals = [
        (proposal.quality + reach, proposal)
        for answer in answers
        for proposal in answer
        if (reach := _reach(proposal.mask, places)) > 0.2
    ]
    distinct: list[Proposal] = []
    for _, proposal in sorted(proposals, key=lambda entry: -entry[0]):
        if all(proposal.mask.box.iou(other.mask.box) < 0.8 for other in distinct):
            distinct.append(proposal)
    return distinct[:MOST_CANDIDATES]


def _hides(mask: Mask, places: Sequence[Mask]) -> float:
    likeliest, *others = (place.share_within(mask) for place in places)
    return max([likeliest, *(OTHER_PLACE_WEIGHT * share for share in others)])


def _reach(mask: Mask, places: Sequence[Mask]) -> float:
    """From 0 to 1: how well it covers a place, or else stands ready to catch a fall from it."""
    place, box = places[0].box, mask.box
    fall = place._replace(y2=place.y2 + LONGEST_FALL * span(place)).padded(0.3 * place.width)
    is_below = box.shared_area(fall) > 0.5 * place.area and mask.area > 1.5 * places[0].area
    return max(_hides(mask, places), BELOW_WEIGHT * is_below)


def _candidate(
    moment: Moment, window: Box, proposal: Proposal, places: Sequence[Mask], scenery: Scenery
) -> Candidate:
    mask = proposal.mask
    arrived = scenery.keyframes.arrived(moment, mask)
    background = colours.commonness(scenery.colours, colours.bins_in(moment.image, mask))
    background *= min(1.6 * (1 - arrived), 1.0)
    hides, edges = _hides(mask, places), sum(edges_touched(mask.box, window))
    patches = moment.embedder.patches(moment.embedder.crop(moment.image, mask)).inside
    # Floors and walls run out of the view, stay put, and are what the object was seen against.
    background *= 0.25 + edges
    evidence = Objectness(
        probe("surface", patches),
        proposal.quality,
        proposal.stability,
        background,
        max(edges - 2, 0),
    )
    objectness = chance(log_odds(evidence))
    smallness = min(max(2.3 - math.log2(mask.area / places[0].area), 0.0), 1.0)
    odds = agent_odds(moment, mask, patches, arrived, smallness)
    merit = _merit(proposal, places, objectness)
    return Candidate(proposal, hides, arrived, smallness, odds, objectness, merit)


def _merit(proposal: Proposal, places: Sequence[Mask], objectness: float) -> float:
    """Larger is better up to a point: a cup beats its stripe, but gains nothing from a hand."""
    mask = proposal.mask
    compact = min(max((mask.solidity() - 0.75) / 0.15, 0), 1)
    doublings = min(math.log2(mask.area / places[0].area), 2.5)
    size = 0.08 * doublings * (0.5 + 0.5 * compact) if doublings > 0 else 0.15 * doublings
    return proposal.quality + 0.5 * _hides(mask, places) + size + 0.05 * compact + 0.4 * objectness


def agent_odds(
    moment: Moment, mask: Mask, patches: Pixels, arrived: float, smallness: float
) -> float:
    """The log odds that a mask with these patches is of a hand or a gripper."""
    at_edge, concavity = any(edges_touched(mask.box, moment.picture)), min(1 - mask.solidity(), 0.4)
    return log_odds(Agency(probe("hand", patches), float(at_edge), concavity, arrived, smallness))


def _runs_out_of(box: Box, window: Box, picture: Box) -> bool:
    sides = zip(edges_touched(box, window), edges_touched(box, picture), strict=True)
    return any(at_window and not at_picture for at_window, at_picture in sides)
