"""Start a group where an object turns out to have look-alikes."""

from __future__ import annotations

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.evidence import probe
from stillthere.sources.pixels.lookalikes.evidence import Backdrop, small_lab, taken_by
from stillthere.sources.pixels.lookalikes.finder import Finder
from stillthere.sources.pixels.lookalikes.group import MOST_MEMBERS, Group, NameMask
from stillthere.sources.pixels.lookalikes.looks import Looks, Portrait, completed, resembles
from stillthere.sources.pixels.lookalikes.silhouettes import Silhouettes
from stillthere.sources.pixels.masks import Mask, Pixels, crop
from stillthere.sources.pixels.moment import Moment

COMMON_COLOURS = 0.7
"""Where the scene has this much of the members' colours, as in grey, SAM must find them."""
NO_HAND_ODDS = -2.0
MEMBER_PX = 36
LARGEST_PICTURE_PX = 480


def found_group(
    moment: Moment, own: Mask, own_id: int, finder: Finder, name: NameMask
) -> Group | None:
    """None where the object has no look-alikes."""
    shrink = min(MEMBER_PX / own.box.area**0.5, LARGEST_PICTURE_PX / max(moment.size), 1)
    lab = small_lab(moment, shrink)
    bins, first = colours.bins_of(lab), Portrait.of(moment.image, own)
    taken = taken_by([own], moment, lab)
    odds = colours.odds_table(first.colours, colours.histogram(bins[taken == 0]))[bins]
    unclaimed = odds / (odds + 1) * (1 - taken)
    others = finder.find(moment, first, unclaimed, shrink, own.box.height * shrink, partly=True)
    seen = [own, *(other for other in others if other.iou(own) < 0.3)]
    members = _of_one_kind(moment, seen)
    if len(members) < 2:
        return None
    whole = (member for member in members if any(member is mask for mask in seen))
    looks = Looks([Portrait.of(moment.image, member) for member in whole])
    taken = taken_by(members, moment, lab)
    backdrop = Backdrop.learn(lab, shrink, taken)
    odds = colours.odds_table(looks.mean.colours, backdrop.colours)[bins]
    commonness = colours.commonness(backdrop.colours, colours.bins_in(moment.image, own))
    stands_out = commonness < COMMON_COLOURS and _stands_out(odds > 1.5, taken)
    if _are_parts(odds > 1.5, members, shrink) and commonness < COMMON_COLOURS:
        return None
    if not stands_out and not all(_is_no_hand(moment, member) for member in members):
        return None
    group = Group(looks, backdrop, finder, aspect=looks.mean.aspect, portrayed_s=moment.clock_s)
    if not stands_out:
        group.silhouettes = Silhouettes.of(moment, members)
    for member_id, member in zip([own_id, *map(name, members[1:])], members, strict=True):
        group.add(member_id, member)
    return group


def _is_no_hand(moment: Moment, mask: Mask) -> bool:
    """Stretches of one arm look alike too."""
    patches = moment.embedder.patches(moment.embedder.crop(moment.image, mask))
    return probe("hand", patches.inside) < NO_HAND_ODDS


def _of_one_kind(moment: Moment, masks: list[Mask]) -> list[Mask]:
    """The first mask and those like it. Where a hand hides part of one, the fullest fills it in."""
    portraits = [Portrait.of(moment.image, mask) for mask in masks]
    support = [
        mask.solidity() * 4
        + sum(resembles(portrait, other) for other in portraits)
        + sum(completed(other, mask) is not None for other in masks)
        for mask, portrait in zip(masks, portraits, strict=True)
    ]
    model = int(np.argmax(support))
    wholes = [
        mask if resembles(portraits[model], portrait) else completed(mask, masks[model])
        for mask, portrait in zip(masks, portraits, strict=True)
    ]
    return [whole for whole in wholes if whole][:MOST_MEMBERS] if wholes[0] else []


def _stands_out(chosen: Pixels, taken: Pixels) -> bool:
    inside = cv2.erode(taken, np.ones((5, 5))) > 0
    around = (cv2.dilate(taken, np.ones((15, 15))) > 0) & (taken == 0)
    return bool(
        inside.any() and around.any() and chosen[inside].mean() - chosen[around].mean() > 0.65
    )


def _are_parts(chosen: Pixels, members: list[Mask], shrink: float) -> bool:
    """Whether the members' colours go on above or below most of them, as they would for halves."""
    goes_on = 0
    for member in members:
        box = member.box.scaled(shrink, shrink)
        bands = (
            Box.around(box.center_x, y, box.width / 2, box.height / 5)
            for y in (box.y1 - box.height / 5, box.y2 + box.height / 5)
        )
        goes_on += any(crop(chosen.astype(np.uint8), band).mean() > 0.7 for band in bands)
    return goes_on > 0.6 * len(members)
