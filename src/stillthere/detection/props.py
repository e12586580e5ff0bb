"""Drawn things that a marked frame may lack: hands, and loose shapes."""

from __future__ import annotations

import math
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from stillthere.detection.equations import Floats

Pixels = NDArray[Any]

SKIN_TONES = np.array([(250, 210, 190), (228, 165, 135), (185, 125, 95), (95, 60, 45)])
GLOVED_SHARE = 0.2
"""A glove may have any colour, and stands in for a robot's gripper too."""
SHADING = (1.0, 0.62), (0.8, 0.85), (0.55, 1.0), (0.2, 1.08)
"""From a limb's rim to its middle: the share of its width, and the brightness."""


def hand(size: tuple[int, int], place: Floats, palm_px: float, random: Generator) -> Pixels:
    """An RGBA layer of a hand on an arm, with its knuckles at `place`."""
    layer = np.zeros((size[1], size[0], 4), np.uint8)
    skin = _any_colour(random) if random.random() < GLOVED_SHARE else _skin(random)
    layer[..., :3] = skin * 0.6
    heading, side = random.uniform(0, 2 * math.pi), random.choice([-1, 1])
    along, across = _way(heading) * palm_px, _way(heading + side * math.pi / 2) * palm_px
    light = _way(random.uniform(0, 2 * math.pi))

    def limbs(colour: Floats, *parts: tuple[list[Floats], float]) -> None:
        """The parts of one call merge, with no rim between them."""
        for share, brightness in SHADING:
            paint = [*(colour * brightness).clip(0, 255).tolist(), 255]
            for joints, width in parts:
                line = np.add(joints, light * (1 - share) * width * palm_px / 4).astype(np.int32)
                cv2.polylines(layer, [line], False, paint, max(round(share * width * palm_px), 1))

    spread, curl, reach = random.uniform(0, 0.5), random.normal(0, 0.5), random.uniform(0.15, 0.55)
    for offset in (-0.36, -0.12, 0.12, 0.36):
        turn = heading + side * offset * spread * 2 + random.normal(0, 0.08)
        knuckle = place + across * offset
        joint = knuckle + _way(turn) * palm_px * reach * (1.1 - abs(offset) / 2)
        tip = joint + _way(turn + curl) * palm_px * reach * 0.8
        limbs(skin * random.uniform(0.9, 1.05), ([knuckle, joint, tip], 0.23))
    wrist, arm = place - along, _way(heading + random.normal(0, 0.35)) * palm_px
    thumb = place - along * 0.4 + across * random.uniform(0.5, 0.8)
    limbs(
        skin,
        ([wrist, wrist - 6 * arm], 0.72),
        ([place - along * 0.35, place - along * 0.65], 0.95),
        ([place - across * 0.33, place + across * 0.33], 0.32),
        ([wrist, thumb, thumb + along * 0.45 + across * random.normal(0, 0.2)], 0.27),
    )
    if random.random() < 0.5:
        cuff = wrist - arm * random.uniform(0.6, 2.5)
        limbs(_any_colour(random), ([cuff, cuff - 6 * arm], random.uniform(0.9, 1.5)))
    return cv2.GaussianBlur(layer, (0, 0), min(max(palm_px / 50, 0.5), 1.5))


def blob(size: tuple[int, int], place: Floats, length_px: float, random: Generator) -> Pixels:
    """The mask of a rounded or angular shape."""
    angles = np.sort(random.uniform(0, 2 * math.pi, random.choice([4, 6, 24])))
    lengths = length_px / 2 * np.exp(random.uniform(-0.5, 0.5, 2))
    corners = place + np.column_stack([np.cos(angles), np.sin(angles)]) * lengths
    mask = np.zeros(size[::-1], np.uint8)
    cv2.fillPoly(mask, [corners.astype(np.int32)], (255,))
    return mask


def _way(angle: float) -> Floats:
    return np.array([math.cos(angle), math.sin(angle)])


def _skin(random: Generator) -> Floats:
    tone = random.triangular(0, 1, len(SKIN_TONES) - 1)
    colour = [np.interp(tone, range(len(SKIN_TONES)), channel) for channel in SKIN_TONES.T]
    return np.array(colour) * np.exp(random.normal(0, 0.05, 3) + random.normal(-0.05, 0.1))


def _any_colour(random: Generator) -> Floats:
    return random.uniform(20, 230) + random.uniform(-90, 90, 3) * random.random()
