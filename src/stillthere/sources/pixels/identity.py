"""Is this still the same object? A margin between its prototypes and everything else's.

This is the rule of Kuznetsova et al., on the patches of a pretrained network. A view becomes a
prototype only because it matches the object well, never because it matches nothing.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from stillthere.sources.pixels import colours
from stillthere.sources.pixels.embedding import Crop, Embedder, Patches, nearest
from stillthere.sources.pixels.masks import Mask, Pixels, crop
from stillthere.sources.pixels.shots import Light

RECENT_VIEWS = 4
OLDER_VIEWS = 4
MOST_ANCHORS = 3
MOST_OTHERS = 1000
OWN_COSINE = 0.72
"""A patch this near to the object's own may be a twin's, or a part that the mask missed."""
KNOWN_COSINE = 0.8
TRIM_PX = 40
FOREIGN_ODDS = 20.0
FOREIGN_MARGIN = -0.05
TRUSTED_MARGIN, TRUSTED_SIGNATURE = -0.08, 0.8


@dataclass(frozen=True)
class Prototype:
    """One view of a thing."""

    view: Crop
    patches: Pixels

    @cached_property
    def colours(self) -> Pixels:
        return _colours_of(self.view)


class Likeness(NamedTuple):
    view: Crop
    patches: Patches
    cosines: Pixels
    margins: Pixels
    anchored_margin: float
    colour: float
    signature: float

    @property
    def margin(self) -> float:
        return float(self.margins.mean())


@dataclass
class Identity:
    anchors: list[Prototype]
    """The view that was pointed at, and the same in other lights. They never drift."""
    others: Pixels
    """Patches of what is known not to be the object."""
    recent: list[Prototype] = field(default_factory=list)
    older: list[Prototype] = field(default_factory=list)
    """Other sides of it. Each was whole, and agreed with the anchors or an earlier one of these."""
    twin_cosine: float = 0.0
    """The most that anything known to be another thing has looked like it."""

    @classmethod
    def of(cls, embedder: Embedder, view: Crop) -> Identity:
        patches = embedder.patches(view)
        identity = cls([Prototype(view, patches.inside)], patches.outside[:0])
        identity.rule_out(patches.outside)
        return identity

    @property
    def colours(self) -> Pixels:
        """The object's usual colours in the present light."""
        views = [self.anchors[-1], *self.older[-1:], *self.recent]
        return np.mean([view.colours for view in views], axis=0)

    def compare(self, embedder: Embedder, image: Pixels, mask: Mask) -> Likeness:
        view = embedder.crop(image, mask)
        patches, shown = embedder.patches(view), _colours_of(view)
        trusted = [*self.anchors, *self.older]
        anchored = nearest(patches.inside, _patches_of(trusted))
        cosines = np.maximum(anchored, nearest(patches.inside, _patches_of(self.recent)))
        foreign = nearest(patches.inside, self.others)
        known = (self.anchors[0].colours, self.anchors[-1].colours, self.colours)
        colour = max(colours.likeness_in_any_light(each, shown) for each in known)
        beside = colours.histogram(colours.bins_around(image, mask))
        signature = max(_signature(each.colours, shown, beside) for each in trusted)
        anchored_margin = float((anchored - foreign).mean())
        return Likeness(
            view, patches, cosines, cosines - foreign, anchored_margin, colour, signature
        )

    def fidelity(self, likeness: Likeness) -> float:
        """How well a view and the one that was pointed at account for each other's patches."""
        own, shown = self.anchors[-1].patches, likeness.patches.inside
        return float(nearest(own, shown).mean() + nearest(shown, own).mean()) / 2

    def trimmed(self, image: Pixels, mask: Mask) -> Mask:
        """The mask, less any large part in a neighbour's colours that the object never had.

        SAM tends to take in the fingers that hold a thing, and then to follow them without it.
        """
        box = mask.box
        scale = min(TRIM_PX / box.area**0.5, 1.0)
        size = max(round(box.width * scale), 1), max(round(box.height * scale), 1)
        bins, inside = (
            colours.bins_of(colours.lab(crop(image, box, size))),
            mask.within(box, size) > 0.5,
        )
        trusted = np.max([each.colours for each in (*self.anchors, *self.older)], axis=0)
        beside = colours.histogram(colours.bins_around(image, mask))
        own = colours.with_shadows(trusted)[bins]
        is_foreign = (inside & (beside[bins] > FOREIGN_ODDS * own + 1e-4)).astype(np.uint8)
        foreign = cv2.morphologyEx(is_foreign, cv2.MORPH_OPEN, np.ones((3, 3)))
        if not 0.15 * inside.sum() < foreign.sum() < 0.75 * inside.sum():
            return mask
        kept = cv2.morphologyEx(inside * (1 - is_foreign), cv2.MORPH_OPEN, np.ones((2, 2)))
        kept = cv2.resize(kept * np.uint8(255), mask.pixels.shape[::-1])
        return Mask.tight((kept > 127) & mask.pixels, mask.x, mask.y) or mask

    def rarity(self, scene: Pixels) -> float:
        """From 0 to 1: how seldom its colours are found elsewhere in a scene."""
        own = self.anchors[-1].colours
        return float(np.clip(2.5 * (own * own / (own + 3 * scene + 1e-9)).sum() - 0.75, 0, 1))

    def misshapen(self, mask: Mask) -> float:
        """From 0 to 1: how far its outline is from all trusted ones, however it is turned."""
        known = (_fullness(each.view.inside > 127) for each in (*self.anchors, *self.older))
        gap = min(abs(_fullness(mask.pixels) - fullness) for fullness in known)
        return float(np.clip(8 * (gap - 0.07), 0, 1))

    def learn(self, likeness: Likeness, is_whole: bool) -> None:
        """Keep a sure view, less the patches that a mask took from a neighbour."""
        own = Prototype(likeness.view, likeness.patches.inside[likeness.margins > FOREIGN_MARGIN])
        self.recent = [*self.recent[1 - RECENT_VIEWS :], own]
        is_trusted = (
            likeness.anchored_margin > TRUSTED_MARGIN and likeness.signature > TRUSTED_SIGNATURE
        )
        if is_whole and is_trusted and len(own.patches):
            known = nearest(own.patches, _patches_of([*self.anchors, *self.older]))
            if known.mean() < OWN_COSINE:
                self.older = [*self.older[1 - OLDER_VIEWS :], own]
        self.rule_out(likeness.patches.outside)

    def note_other(self, likeness: Likeness) -> None:
        self.twin_cosine = max(self.twin_cosine, float(likeness.cosines.mean()))
        self.rule_out(likeness.patches.inside)

    def rule_out(self, patches: Pixels) -> None:
        is_new = nearest(patches, self.others) < KNOWN_COSINE
        is_foreign = (
            nearest(patches, _patches_of([*self.anchors, *self.older, *self.recent])) < OWN_COSINE
        )
        self.others = np.vstack([self.others, patches[is_new & is_foreign]])[-MOST_OTHERS:]

    def relight(self, embedder: Embedder, light: Light) -> None:
        """See the known views as they would look after a sudden change of light."""

        def relit(prototype: Prototype) -> Prototype:
            view = Crop(light.applied(prototype.view.pixels), prototype.view.inside)
            return Prototype(view, embedder.patches(view).inside)

        first, *later = self.anchors
        self.anchors = [first, *later[2 - MOST_ANCHORS :], relit(self.anchors[-1])]
        self.recent, self.older = list(map(relit, self.recent)), list(map(relit, self.older))


def _patches_of(views: list[Prototype]) -> Pixels:
    return np.vstack([view.patches for view in views]) if views else np.zeros((0, 0))


def _fullness(pixels: Pixels) -> float:
    """The share of the tightest tilted rectangle that a shape fills."""
    points = np.argwhere(pixels).astype(np.float32)
    _, (width, height), _ = cv2.minAreaRect(points) if len(points) else (0, (0, 0), 0)
    return len(points) / (width + 1) / (height + 1)


def _signature(own: Pixels, shown: Pixels, beside: Pixels) -> float:
    """A gripper's black tells nothing of the black-windowed red car that it holds. The red does."""
    own = colours.with_shadows(own)
    bins = np.flatnonzero(own)
    own, shown, beside = own[bins], shown[bins], beside[bins]
    telling = (own / (own + beside + 0.02 * (own * own).sum())) ** 2
    return float((shown * telling).sum() * own.sum() / max((own * telling).sum(), 1e-6))


def _colours_of(view: Crop) -> Pixels:
    mask = Mask.tight(view.inside >= max(view.inside.max() // 2, 1))
    return colours.colours_in(view.pixels, mask or Mask(0, 0, np.ones(view.inside.shape, bool)))
