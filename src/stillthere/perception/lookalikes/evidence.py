"""For each pixel of a small picture: is it a member, the empty scene, or something else?"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np

from stillthere.perception import colours
from stillthere.perception.camera import rescaled, warped
from stillthere.perception.masks import Mask, Pixels, shrunk
from stillthere.perception.moment import Moment, blend

BACKDROP_S = (0.5, 5.0)
"""One picture keeps up with the light, and one outlasts a hand at rest."""
SCENE_COLOURS_S = 1.0
LAB_WEIGHTS = np.array([[0.5, 1, 1]], np.float32)
SAME_COLOUR = 14.0
"""A distance in Lab, summed over the channels, that noise and soft shadows stay under."""


@dataclass(frozen=True)
class Evidence:
    lab: Pixels
    bins: Pixels
    member: Pixels
    """The probability that a pixel shows a member."""
    empty: Pixels
    """How surely a pixel shows the empty scene, so that no member can stand there."""


@dataclass
class Backdrop:
    """The scene without the members, in the group's small picture."""

    shrink: float
    labs: list[Pixels]
    colours: Pixels

    @classmethod
    def learn(cls, lab_image: Pixels, shrink: float, taken: Pixels) -> Backdrop:
        guessed = cv2.inpaint(lab_image, taken, 2, cv2.INPAINT_TELEA).astype(np.float32)
        return cls(shrink, [guessed, guessed.copy()], colours.histogram(colours.bins_of(lab_image)[taken == 0]))

    def weigh(self, moment: Moment, member_colours: Pixels) -> Evidence:
        self.labs = [warped(old, rescaled(moment.camera, self.shrink)) for old in self.labs]
        lab_image = small_lab(moment, self.shrink)
        bins, lab = colours.bins_of(lab_image), lab_image.astype(np.float32)
        distance = np.minimum(*(cv2.transform(cv2.absdiff(lab, old), LAB_WEIGHTS) for old in self.labs))
        unchanged = np.clip(2 - distance / np.float32(SAME_COLOUR), 0, 1)
        # A pixel that has kept the backdrop's colour needs better odds to count as a member.
        odds = colours.odds_table(member_colours, self.colours)[bins] / (1 + 4 * unchanged)
        member = odds / (odds + 1.5)
        return Evidence(lab, bins, member, unchanged * (1 - member))

    def update(self, moment: Moment, evidence: Evidence, taken: Pixels) -> None:
        # Pixels in the members' colours stay out: they may be a member that was not found yet.
        free = ((taken == 0) & (evidence.member < 0.7)).astype(np.uint8)
        for old, memory_s in zip(self.labs, BACKDROP_S, strict=True):
            cv2.accumulateWeighted(evidence.lab, old, blend(moment.step_s, memory_s), free)
        scene = colours.histogram(evidence.bins[::2, ::2][taken[::2, ::2] == 0])
        self.colours = self.colours + blend(moment.step_s, SCENE_COLOURS_S) * (scene - self.colours)


def small_lab(moment: Moment, shrink: float) -> Pixels:
    return colours.lab(shrunk(moment.image, shrink))


def taken_by(masks: list[Mask], moment: Moment, like: Pixels) -> Pixels:
    """The masks and a pixel around them, in a small picture."""
    covered = np.zeros(like.shape[:2], bool)
    for mask in masks:
        covered |= mask.within(moment.picture, like.shape[1::-1]) > 0.3
    return cv2.dilate(covered.astype(np.uint8), np.ones((3, 3)))
