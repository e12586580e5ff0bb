"""Notice cuts between shots, and sudden changes of light within one."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import cv2
import numpy as np

from stillthere.sources.pixels.masks import Pixels
from stillthere.sources.pixels.pyramid import Pyramid

THUMBNAIL_SIDE = 128
BLOCK_PX, REACH_PX = 18, 14
LEAST_JUMP = 5.0
JUMP_RATIO = 2.5
"""A frame is looked into if it differs from the last by this many times the usual."""
SAME_BLOCK = 0.75
SAME_SHOT_SHARE = 0.3
GREY_CHROMA = 2.5
RELIT_GAIN = 1.2


class Light(NamedTuple):
    """A sudden change of light."""

    gain: float
    turns_grey: bool

    def applied(self, pixels: Pixels) -> Pixels:
        if self.turns_grey:
            pixels = cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        return cv2.convertScaleAbs(pixels, alpha=self.gain)


@dataclass
class ShotWatch:
    previous: Pixels | None = None
    usual_change: float = 0.0

    def measure(self, pyramid: Pyramid) -> tuple[bool, Light | None]:
        """Whether this frame begins another shot, and how the light has changed if it does not."""
        now = pyramid.shrunk(min(THUMBNAIL_SIDE / max(pyramid.size), 1))
        before, self.previous = self.previous, now
        if before is None:
            return False, None
        change, usual = float(cv2.absdiff(now, before).mean()), self.usual_change
        is_jump = change > max(LEAST_JUMP, JUMP_RATIO * usual)
        if is_jump and _shared_structure(before, now) < SAME_SHOT_SHARE:
            return True, None
        self.usual_change = max(change, 0.8 * usual) if not is_jump else (change + usual) / 3
        chromas = _chroma(before), _chroma(now)
        was_grey, is_grey = (chroma < GREY_CHROMA for chroma in chromas)
        gain = float(np.median((_grey(now) + 1) / (_grey(before) + 1)))
        switched = was_grey != is_grey and abs(chromas[1] - chromas[0]) > GREY_CHROMA
        if switched or not 1 / RELIT_GAIN < gain < RELIT_GAIN:
            return False, Light(gain, is_grey)
        return False, None


def _grey(image: Pixels) -> Pixels:
    return cv2.cvtColor(image, cv2.COLOR_RGB2GRAY).astype(np.float32)


def _chroma(image: Pixels) -> float:
    """How much the hue varies, so that a tinted night picture counts as grey."""
    hues = cv2.transform(image.astype(np.float32), np.array([[-1.0, 1, 0], [0, -1, 1]]))
    return float(cv2.meanStdDev(hues)[1].mean())


def _shared_structure(before: Pixels, after: Pixels) -> float:
    """The share of one picture's blocks that turn up in the other after one common shift."""
    one, other = (_detail(image) for image in (before, after))
    other = np.pad(other, REACH_PX)
    found, span = [], BLOCK_PX + 2 * REACH_PX
    for y, x in product(*(range(0, side - BLOCK_PX + 1, BLOCK_PX) for side in one.shape)):
        block = one[y : y + BLOCK_PX, x : x + BLOCK_PX]
        if block.std() > 0.15:
            fits = cv2.matchTemplate(other[y : y + span, x : x + span], block, cv2.TM_CCOEFF_NORMED)
            found.append(cv2.dilate(fits, np.ones((7, 7))) > SAME_BLOCK)
    # A picture with no detail, such as a bare arena, gives no sign of a cut.
    return float(np.mean(found, axis=0).max()) if len(found) >= 4 else 1.0


def _detail(image: Pixels) -> Pixels:
    """Fine structure at even contrast, so that a horizon does not outweigh the texture by it."""
    grey = cv2.GaussianBlur(_grey(image), (0, 0), 0.8)
    fine = grey - cv2.GaussianBlur(grey, (0, 0), 2.5)
    return fine / np.sqrt(cv2.GaussianBlur(fine * fine, (0, 0), 2.5) + 2.0)
