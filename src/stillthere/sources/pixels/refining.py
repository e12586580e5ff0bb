"""Outline a tracked object again, closer and with more pixels than following it can afford."""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from stillthere.core import masks as reported
from stillthere.core.boxes import Box, Size, side
from stillthere.core.frames import Frame
from stillthere.core.rows import Row
from stillthere.sources.pixels.masks import Mask, Pixels, crop, snapped
from stillthere.sources.pixels.moment import edges_touched
from stillthere.sources.pixels.sam.segmenter import Memory, Proposal, Segmenter, View
from stillthere.sources.pixels.sam.shapes import MEMORY_AGES, PROMPT_SIDE

MARGIN = 0.25
LEAST_MARGIN_PX = 16
SPECK_SHARE = 0.01
"""A paw or a tail beyond a post is a small island."""
SAME_OBJECT_IOU = 0.55
"""A mask that has taken in a twin has about half."""
IN_BOX_SHARE, LEAST_OVERLAP = 0.9, 0.3
CLEAR_VISIBILITY, CLEARER_BY = 0.3, 0.15
THUMBNAIL = (48, 48)
CHANGED_LEVELS, STILL_SHARE, STILL_IOU = 16, 0.002, 0.85


@dataclass(slots=True)
class _Views:
    memories: list[Memory]
    """The clearest view, and then the latest ones."""
    visibility: float
    """Of the clearest."""


@dataclass(frozen=True, slots=True)
class _Look:
    window: Box
    thumbnail: Pixels
    tracked: Mask
    answer: reported.Mask


class MaskRefiner:
    """Tracking says which object it is and where. SAM's memory says what belongs to it."""

    def __init__(self, segmenter: Segmenter) -> None:
        self._segmenter = segmenter
        self._views: dict[str, _Views] = {}
        self._last: dict[str, _Look] = {}

    def __call__(self, frame: Frame, row: Row) -> reported.Mask:
        assert row.mask and row.box
        tracked, last = Mask(*row.mask.patch()), self._last.get(row.target)
        if not tracked.area:
            return row.mask
        if last and _is_unchanged(last, frame.image, tracked):
            return last.answer
        window = _window(tracked.box, row.box, frame.size)
        view = self._segmenter.view(frame.image, window, PROMPT_SIDE)
        found = self._outline(view, row, tracked)
        if found and _is_cut_off(found.mask, window, frame.size):
            window = _window(found.mask.box, row.box, frame.size)
            wider = self._segmenter.view(frame.image, window, PROMPT_SIDE)
            if more := self._outline(wider, row, found.mask):
                view, found = wider, more
        if found and row.visibility > CLEAR_VISIBILITY:
            self._remember(view, row, found)
        answer = found.mask.reported(frame.size, frame.size) if found else row.mask
        self._last[row.target] = _Look(
            window, crop(frame.image, window, THUMBNAIL), tracked, answer
        )
        return answer

    def _outline(self, view: View, row: Row, tracked: Mask) -> Proposal | None:
        """A box alone would keep SAM from the parts that tracking missed, so it comes second."""
        assert row.box
        known = self._views.get(row.target)
        recalled = self._segmenter.recall(view, known.memories, SPECK_SHARE) if known else []
        return _best(recalled, tracked, row.box) or _best(
            self._segmenter.in_box(view, tracked.box), tracked, row.box
        )

    def _remember(self, view: View, row: Row, found: Proposal) -> None:
        memory = self._segmenter.remember(view, found.mask, found.pointer)
        known = self._views.get(row.target)
        if known is None or row.visibility > known.visibility + CLEARER_BY:
            self._views[row.target] = _Views([memory] * len(MEMORY_AGES), row.visibility)
        else:
            known.memories = [known.memories[0], *known.memories[2:], memory]


def _best(proposals: list[Proposal], tracked: Mask, box: Box) -> Proposal | None:
    """Of those that are of the object which was tracked."""
    room = Mask.filling(box.grown(1.1))

    def agrees(mask: Mask) -> bool:
        overlap = max(mask.share_within(tracked), tracked.share_within(mask))
        fits = mask.share_within(room) > IN_BOX_SHARE and mask.area > tracked.area / 2
        return mask.iou(tracked) > SAME_OBJECT_IOU or (fits and overlap > LEAST_OVERLAP)

    same = (each for each in proposals if agrees(each.mask))
    return max(same, key=lambda each: each.quality + each.mask.iou(tracked), default=None)


def _window(seen: Box, whole: Box, size: Size) -> Box:
    both = Box(*np.minimum(seen[:2], whole[:2]), *np.maximum(seen[2:], whole[2:]))
    return snapped(both.padded(max(MARGIN * side(both), LEAST_MARGIN_PX)).clipped(size))


def _is_cut_off(mask: Mask, window: Box, size: Size) -> bool:
    """By the window, where the picture goes on."""
    touched = edges_touched(mask.box, window), edges_touched(window, Box(0, 0, *size))
    return any(own and not at_rim for own, at_rim in zip(*touched, strict=True))


def _is_unchanged(last: _Look, image: Pixels, tracked: Mask) -> bool:
    changes = cv2.absdiff(crop(image, last.window, THUMBNAIL), last.thumbnail).max(axis=2)
    return (changes > CHANGED_LEVELS).mean() < STILL_SHARE and tracked.iou(last.tracked) > STILL_IOU
