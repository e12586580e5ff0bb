"""For each pixel of a small picture: is it a member, the empty scene, or something else?"""

from __future__ import annotations

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from stillthere.sources.pixels import colours
from stillthere.sources.pixels.camera import rescaled, warped
from stillthere.sources.pixels.masks import Mask, Pixels
from stillthere.sources.pixels.moment import Moment, blend

BACKDROP_S = (0.5, 5.0)
"""One picture keeps up with the light, and one outlasts a hand at rest."""
SCENE_COLOURS_S = 1.0
OUTLINED_ODDS = 100.0
SAME_COLOUR = 14.0
"""A distance in Lab, summed over the channels, that noise and soft shadows stay under."""


MEMBER, EMPTY = 3, 4
DOUBTFUL, SURE = 0.35, 0.9
"""Below the first a pixel counts for nothing, or a hand of a similar colour would draw copies."""


@dataclass(frozen=True)
class Evidence:
    layers: Pixels
    """For each pixel: its Lab colour, the probability that it shows a MEMBER, and how surely it
    shows the EMPTY scene, so that no member can stand there."""
    bins: Pixels

    @property
    def member(self) -> Pixels:
        return self.layers[..., MEMBER]


@dataclass
class Backdrop:
    """The scene without the members, in the group's small picture."""

    shrink: float
    labs: list[Pixels]
    colours: Pixels
    colours_age_s: float = 0.0

    @classmethod
    def learn(cls, lab_image: Pixels, shrink: float, taken: Pixels) -> Backdrop:
        guessed = cv2.inpaint(lab_image, taken, 2, cv2.INPAINT_TELEA).astype(np.float32)
        return cls(
            shrink,
            [guessed, guessed.copy()],
            colours.histogram(colours.bins_of(lab_image)[taken == 0]),
        )

    def weigh(self, moment: Moment, member_colours: Pixels, outlined: Mask | None) -> Evidence:
        """`outlined` is where SAM sees members, if colour cannot be trusted to say."""
        self.labs = [warped(old, rescaled(moment.camera, self.shrink)) for old in self.labs]
        lab_image = small_lab(moment, self.shrink)
        bins, odds = colours.bins_of(lab_image), colours.odds_table(member_colours, self.colours)
        chances = odds[bins]
        if outlined:
            chances = OUTLINED_ODDS * (outlined.within(moment.picture, bins.shape[::-1]) > 0.5)
        return Evidence(_weigh(lab_image, chances.astype(np.float32), *self.labs), bins)

    def update(self, moment: Moment, evidence: Evidence, taken: Pixels) -> None:
        for old, memory_s in zip(self.labs, BACKDROP_S, strict=True):
            _absorb(old, evidence.layers, taken, blend(moment.step_s, memory_s))
        self.colours_age_s += moment.step_s
        if self.colours_age_s > SCENE_COLOURS_S / 6:
            scene = colours.histogram(evidence.bins[taken == 0])
            self.colours = self.colours + blend(self.colours_age_s, SCENE_COLOURS_S) * (
                scene - self.colours
            )
            self.colours_age_s = 0.0


@njit(cache=True, fastmath=True, inline="always")
def colour_distance(
    image: Pixels, row: int, column: int, light: float, a: float, b: float
) -> float:
    """Lightness counts half, since shadows change it."""
    return (
        0.5 * abs(image[row, column, 0] - light)
        + abs(image[row, column, 1] - a)
        + abs(image[row, column, 2] - b)
    )


@njit(cache=True, fastmath=True)
def _weigh(lab: Pixels, odds: Pixels, recent: Pixels, lasting: Pixels) -> Pixels:
    layers = np.empty((*odds.shape, 5), np.float32)
    for row in range(odds.shape[0]):
        for column in range(odds.shape[1]):
            for channel in range(3):
                layers[row, column, channel] = lab[row, column, channel]
            light, a, b = layers[row, column, 0], layers[row, column, 1], layers[row, column, 2]
            distance = min(
                colour_distance(recent, row, column, light, a, b),
                colour_distance(lasting, row, column, light, a, b),
            )
            unchanged = min(max(2 - distance / SAME_COLOUR, 0.0), 1.0)
            # A pixel that has kept the backdrop's colour needs better odds to count as a member.
            chance = odds[row, column]
            member = chance / (chance + 1.5 * (1 + 4 * unchanged))
            member = min(max((member - DOUBTFUL) / (SURE - DOUBTFUL), 0.0), 1.0)
            layers[row, column, MEMBER] = member
            layers[row, column, EMPTY] = unchanged * (1 - member)
    return layers


@njit(cache=True, fastmath=True)
def _absorb(backdrop: Pixels, layers: Pixels, taken: Pixels, weight: float) -> None:
    for row in range(taken.shape[0]):
        for column in range(taken.shape[1]):
            # Pixels in the members' colours stay out: they may be a member that was not found yet.
            if not taken[row, column] and layers[row, column, MEMBER] < 0.7:
                for channel in range(3):
                    change = layers[row, column, channel] - backdrop[row, column, channel]
                    backdrop[row, column, channel] += weight * change


def small_lab(moment: Moment, shrink: float) -> Pixels:
    return colours.lab(moment.pyramid.shrunk(shrink))


def taken_by(masks: list[Mask], moment: Moment, like: Pixels) -> Pixels:
    """The masks and a pixel around them, in a small picture."""
    covered = np.zeros(like.shape[:2], bool)
    for mask in masks:
        covered |= mask.within(moment.picture, like.shape[1::-1]) > 0.3
    return cv2.dilate(covered.astype(np.uint8), np.ones((3, 3)))
