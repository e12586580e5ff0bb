"""Where colour cannot tell a group from the scene, SAM outlines all its members as one object."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import reduce

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels import colours
from stillthere.sources.pixels.masks import Mask, Pixels, crop, window_around
from stillthere.sources.pixels.memory import MemoryBank
from stillthere.sources.pixels.moment import Moment, span
from stillthere.sources.pixels.sam.segmenter import Proposal, View
from stillthere.sources.pixels.sam.shapes import POINTER_SIZE

PICTURE = (96, 64)
CHANGED_LEVELS, CHANGED_SHARE = 16, 0.04
HIDDEN_SHARE = 0.5
ASIDE = (-1.6, -0.9, 0.9, 1.6)
"""In a member's widths."""


@dataclass
class Silhouettes:
    memory: MemoryBank
    mask: Mask
    """All that shows of the members."""
    window: Box
    picture: Pixels
    """What the window showed when SAM last looked."""

    @classmethod
    def of(cls, moment: Moment, members: Sequence[Mask]) -> Silhouettes:
        view, mask = (
            _view_of(moment, [member.box for member in members]),
            reduce(Mask.joined, members),
        )
        first = moment.segmenter.in_box(view, members[0].box)
        pointer = first[0].pointer if first else np.zeros(POINTER_SIZE, np.float32)
        memory = MemoryBank.of(moment, view, Proposal(mask, 1.0, 1.0, pointer))
        return cls(memory, mask, view.window, crop(moment.image, view.window, PICTURE))

    def find(
        self, moment: Moment, expected: Sequence[Box], seen: Pixels, own_colours: Pixels
    ) -> Mask:
        """`seen` is the share of each member that showed on the last frame."""
        change = cv2.absdiff(self.picture, crop(moment.image, self.window, PICTURE)).max(axis=2)
        near = cv2.dilate(self.mask.within(self.window, PICTURE), np.ones((5, 5))) > 0
        if near.any() and (change[near] > CHANGED_LEVELS).mean() < CHANGED_SHARE:
            return self.mask
        hidden = [box for box, share in zip(expected, seen, strict=True) if share < HIDDEN_SHARE]
        sides = [box.moved(way * box.width, 0) for box in hidden for way in ASIDE]
        view = _view_of(moment, [*expected, *(box.grown(0.5) for box in sides)])
        self.window, self.picture = view.window, crop(moment.image, view.window, PICTURE)
        recalled = moment.segmenter.recall(view, self.memory.views)[:1]
        # The memory tends to let go of one member or another, so each is asked for by its box too.
        answers = moment.segmenter.in_boxes(view, expected)
        parts = [island for proposal in recalled for island in proposal.mask.islands()]
        for box, found in zip(expected, answers, strict=True):
            parts += [
                p.mask for p in found[:1] if p.quality > 0.75 and p.mask.box.area < 1.5 * box.area
            ]
        parts += _members_at(moment, view, sides)
        parts = [
            part
            for part in parts
            if colours.likeness(own_colours, colours.colours_in(moment.image, part)) > 0.75
        ]
        if parts:
            self.mask = reduce(Mask.joined, parts)
            if recalled:
                self.memory.add(moment, view, replace(recalled[0], mask=self.mask), is_whole=False)
        return self.mask


def _members_at(moment: Moment, view: View, places: Sequence[Box]) -> list[Mask]:
    """A member that went behind another comes out at its side, where no memory expects it."""
    places = [box for box in places if view.window.contains(*box.center)]
    answers = moment.segmenter.at_points(
        view, [(box.center_x, box.center_y + box.height / 5) for box in places]
    )
    return [
        p.mask
        for box, found in zip(places, answers, strict=True)
        for p in found
        if min(p.quality, p.stability) > 0.8
        and 0.25 < p.mask.box.area / box.area < 1.3
        and max(p.mask.box.width / box.width, p.mask.box.height / box.height) < 1.25
    ]


def _view_of(moment: Moment, boxes: Sequence[Box]) -> View:
    x1, y1, x2, y2 = zip(*boxes, strict=True)
    around = Box(min(x1), min(y1), max(x2), max(y2)).padded(0.7 * span(boxes[0]))
    window = window_around(*around.center, max(around.width, around.height), moment.size)
    return moment.view(window, around.grown(0.6))
