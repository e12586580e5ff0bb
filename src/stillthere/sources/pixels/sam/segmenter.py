"""Ask SAM about a window of a picture, in the picture's own pixels."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.prompts import Click
from stillthere.sources.pixels.masks import Mask, Pixels, crop
from stillthere.sources.pixels.sam.engines import Engine
from stillthere.sources.pixels.sam.shapes import FOLLOW_SIDE

POINT_LABELS = np.array([1, -1], np.int32)
"""With the one that the model adds, two padding points. SAM 2's own single one is no better."""
CORNER_LABELS = np.array([2, 3], np.int32)
SPECK_SHARE = 0.1
"""Islands smaller than this share of the largest one are noise."""


@dataclass(frozen=True)
class View:
    """A window of a frame, encoded."""

    window: Box
    side: int
    features: list[Pixels]


@dataclass(frozen=True)
class Proposal:
    """One of the model's answers."""

    mask: Mask
    quality: float
    """The IoU with the truth that the model expects."""
    presence: float
    """The logit that the object is in view at all."""
    pointer: Pixels
    stability: float = 1.0
    """How little the mask changes with the threshold. A chance patch of a table changes much."""
    is_shared: bool = False
    """The mask is one body's part of a mask of several."""


@dataclass(frozen=True)
class Memory:
    """What the model keeps of an object on one frame."""

    features: Pixels
    pointer: Pixels


class Segmenter:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine

    def view(self, image: Pixels, window: Box, side: int = FOLLOW_SIDE) -> View:
        return View(
            window, side, self._engine.run("encode", side, crop(image, window, (side, side)))
        )

    def at_point(self, view: View, x: float, y: float) -> list[Proposal]:
        return self.at_points(view, [(x, y)])[0]

    def at_points(self, view: View, points: Sequence[tuple[float, float]]) -> list[list[Proposal]]:
        return self._prompt(view, np.array([(point, point) for point in points]), POINT_LABELS)

    def in_box(self, view: View, box: Box) -> list[Proposal]:
        return self.in_boxes(view, [box])[0]

    def in_boxes(self, view: View, boxes: Sequence[Box]) -> list[list[Proposal]]:
        return self._prompt(view, np.reshape(boxes, (-1, 2, 2)), CORNER_LABELS)

    def at_clicks(self, view: View, clicks: Sequence[Click], box: Box | None) -> list[Proposal]:
        """Clicks that are outside the view are left out."""
        clicks = [click for click in clicks if view.window.contains(*click[:2])]
        corners = [box[:2], box[2:]] if box else []
        points = _in_view(view, np.array([*corners, *(click[:2] for click in clicks)]))
        labels = [*CORNER_LABELS[: len(corners)], *(is_on for *_, is_on in clicks)]
        inputs = *view.features, points, np.array(labels, np.int32)
        return _proposals(view, self._engine.run("click", view.side, *inputs))

    def recall(
        self, view: View, memories: Sequence[Memory], speck_share: float = SPECK_SHARE
    ) -> list[Proposal]:
        """Find the remembered object. The prompted memory comes first, and the newest last."""
        features = np.stack([memory.features for memory in memories])
        pointers = np.stack([memory.pointer for memory in memories])
        outputs = self._engine.run("recall", view.side, *view.features, features, pointers)
        return _proposals(view, outputs, speck_share)

    def remember(self, view: View, mask: Mask, pointer: Pixels) -> Memory:
        inside = mask.within(view.window, (view.side, view.side))
        (features,) = self._engine.run("remember", view.side, view.features[-1], inside)
        return Memory(features, pointer)

    def _prompt(self, view: View, prompts: Pixels, labels: Pixels) -> list[list[Proposal]]:
        if not prompts.size:
            return []
        batched = _in_view(view, prompts), np.tile(labels, (len(prompts), 1))
        answers = self._engine.run_batch("segment", view.side, view.features, *batched)
        return [_proposals(view, outputs) for outputs in answers]


def _in_view(view: View, points: Pixels) -> Pixels:
    window = view.window
    local = (points - window[:2]) * view.side / (window.width, window.height) - 0.5
    return local.astype(np.float32)


def _proposals(
    view: View, outputs: list[Pixels], speck_share: float = SPECK_SHARE
) -> list[Proposal]:
    """The masks that are not empty, best first."""
    logits, qualities, pointers, presence = outputs
    return [
        Proposal(
            mask,
            float(qualities[index]),
            float(presence[0]),
            pointers[index],
            _stability(logits[index]),
        )
        for index in np.argsort(-qualities)
        if (mask := _mask_of(logits[index], view.window, speck_share))
    ]


def _stability(logits: Pixels) -> float:
    return int((logits > 1).sum()) / max(int((logits > -1).sum()), 1)


def _mask_of(logits: Pixels, window: Box, speck_share: float) -> Mask | None:
    count, labels, stats, _ = cv2.connectedComponentsWithStats((logits > 0).astype(np.uint8))
    if count < 2:
        return None
    areas = stats[:, cv2.CC_STAT_AREA]
    specks = areas < speck_share * areas[1:].max()
    specks[0] = False
    logits = np.where(specks[labels], np.float32(-1), logits)
    size = int(window.width), int(window.height)
    return Mask.tight(cv2.resize(logits, size) > 0, int(window.x1), int(window.y1))
