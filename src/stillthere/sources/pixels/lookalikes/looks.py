"""What all members of a group look like: one outline, one shading and one set of colours."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from stillthere.sources.pixels import colours
from stillthere.sources.pixels.masks import Mask, Pixels, crop

GRID = 40
KEPT_VIEWS = 8


@dataclass(frozen=True)
class Portrait:
    """One segmented view of one member, stretched to a square."""

    inside: Pixels
    shading: Pixels
    colours: Pixels
    aspect: float

    @classmethod
    def of(cls, image: Pixels, mask: Mask) -> Portrait:
        box, size = mask.box, (GRID, GRID)
        shading = colours.lab(crop(image, box, size)).astype(np.float32)
        return cls(
            mask.within(box, size), shading, colours.colours_in(image, mask), box.width / box.height
        )


@dataclass(frozen=True)
class Looks:
    """The mean of several portraits, in which fingers and tilts average out."""

    portraits: list[Portrait]

    def with_one_more(self, portrait: Portrait) -> Looks:
        return Looks([*self.portraits[1 - KEPT_VIEWS :], portrait])

    @cached_property
    def colours(self) -> Pixels:
        """In any light: members shade each other, and hands shade them."""
        return colours.with_shadows(self.mean.colours)

    @cached_property
    def mean(self) -> Portrait:
        inside = np.stack([portrait.inside for portrait in self.portraits])
        shading = np.stack([portrait.shading for portrait in self.portraits])
        weights = inside[..., None] + 1e-3
        return Portrait(
            inside=(inside.mean(axis=0) >= 0.45).astype(np.float32),
            shading=((shading * weights).sum(axis=0) / weights.sum(axis=0)).astype(np.float32),
            colours=np.mean([portrait.colours for portrait in self.portraits], axis=0),
            aspect=float(np.median([portrait.aspect for portrait in self.portraits])),
        )


def resembles(model: Portrait, other: Portrait) -> bool:
    shared = np.minimum(model.inside, other.inside).sum()
    outline = shared / np.maximum(model.inside, other.inside).sum()
    proportion = min(model.aspect / other.aspect, other.aspect / model.aspect)
    return (
        outline > 0.78 and proportion > 0.8 and colours.likeness(model.colours, other.colours) > 0.7
    )


def completed(part: Mask, whole: Mask) -> Mask | None:
    """`whole`, laid over `part`, if `part` could be such a thing with one side hidden."""
    seen, aspect = part.box, whole.box.width / whole.box.height
    if seen.width / seen.height > aspect:
        height = seen.width / aspect
        boxes = seen._replace(y1=seen.y2 - height), seen._replace(y2=seen.y1 + height)
    else:
        width = seen.height * aspect
        boxes = seen._replace(x1=seen.x2 - width), seen._replace(x2=seen.x1 + width)
    best = max((whole.fitted(box) for box in boxes), key=part.share_within)
    same_size = 0.65 < best.box.height / whole.box.height < 1.5
    return best if same_size and part.share_within(best) > 0.93 and part.iou(best) > 0.5 else None


def outline_at(model: Portrait, width: int, height: int) -> Pixels:
    return cv2.resize(model.inside, (max(width, 1), max(height, 1)), interpolation=cv2.INTER_AREA)
