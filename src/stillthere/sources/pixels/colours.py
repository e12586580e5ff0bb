"""Colour histograms: a cheap second opinion on what a pixel or a mask belongs to."""

from __future__ import annotations

import cv2
import numpy as np
from numba import njit

from stillthere.sources.pixels.masks import Mask, Pixels, crop, size_of

BINS = (16, 32, 32)
"""Lightness, and two axes of hue."""
SAMPLE_SIDE = 40
SHADOW_LIGHTS = (0.8, 0.62)


def lab(image: Pixels) -> Pixels:
    return cv2.cvtColor(image, cv2.COLOR_RGB2Lab)


def _hue_table() -> Pixels:
    """A hue's bin by lightness and value. Dividing by lightness keeps a shadow from changing it."""
    light, value = np.mgrid[:256, :256]
    return np.clip((value - 128) * 30 / (light + 60) + 16.5, 0, 31).astype(np.int32)


def _blur_down(table: Pixels, sigma: float) -> Pixels:
    size = 1, 2 * round(3 * sigma) + 1
    return cv2.GaussianBlur(table, size, sigma, borderType=cv2.BORDER_REPLICATE)


_HUE_BINS = _hue_table()
_HUE_BLUR = _blur_down(np.eye(BINS[1], dtype=np.float32), 0.6)


def bins_of(lab_image: Pixels) -> Pixels:
    return _look_up(np.ascontiguousarray(lab_image), _HUE_BINS)


@njit(cache=True)
def _look_up(lab_image: Pixels, hue_bins: Pixels) -> Pixels:
    rows, columns = lab_image.shape[:2]
    bins = np.empty((rows, columns), np.int32)
    for row in range(rows):
        for column in range(columns):
            light, a, b = (
                lab_image[row, column, 0],
                lab_image[row, column, 1],
                lab_image[row, column, 2],
            )
            bins[row, column] = (
                ((light >> 4) << 10) + (hue_bins[light, a] << 5) + hue_bins[light, b]
            )
    return bins


def histogram(bins: Pixels) -> Pixels:
    """Smoothed shares that sum to 1, or zeros where there are no pixels."""
    counts = np.bincount(bins.ravel(), minlength=np.prod(BINS)).astype(np.float32)
    smooth = _HUE_BLUR @ _blur_down(counts.reshape(BINS[0], -1), 1.0).reshape(BINS) @ _HUE_BLUR.T
    return smooth.ravel() / max(bins.size, 1)


def bins_in(image: Pixels, mask: Mask) -> Pixels:
    """The bins of a sample of the mask's pixels, away from its blurred edge where possible."""
    box = mask.box
    shrink = min(SAMPLE_SIDE / box.area**0.5, 1)
    size = max(round(box.width * shrink), 1), max(round(box.height * shrink), 1)
    share = mask.within(box, size)
    inside = share >= share.max() / 2
    core = cv2.erode(np.pad(inside, 1).astype(np.uint8), np.ones((3, 3)))[1:-1, 1:-1] > 0
    return bins_of(lab(crop(image, box, size)))[core if 3 * core.sum() > inside.sum() else inside]


def colours_in(image: Pixels, mask: Mask) -> Pixels:
    return histogram(bins_in(image, mask))


def likeness(first: Pixels, second: Pixels) -> float:
    """The Bhattacharyya coefficient: 1 for the same colours, 0 for none in common."""
    return float(np.sqrt(first * second).sum())


def in_any_light(known: Pixels) -> list[Pixels]:
    """The histogram as it is, and as it would be in two depths of shadow."""
    levels = np.arange(BINS[0])
    moves = (np.maximum(1 - np.abs(levels[:, None] - levels * light), 0) for light in SHADOW_LIGHTS)
    return [
        known,
        *((move.astype(np.float32) @ known.reshape(BINS[0], -1)).ravel() for move in moves),
    ]


def with_shadows(known: Pixels) -> Pixels:
    return np.average(in_any_light(known), axis=0, weights=(0.7, 0.2, 0.1)).astype(np.float32)


def likeness_in_any_light(known: Pixels, shown: Pixels) -> float:
    lit, *shaded = (likeness(version, shown) for version in in_any_light(known))
    return max(lit, 0.95 * max(shaded))


def bins_around(image: Pixels, mask: Mask) -> Pixels:
    """The bins of a sample of what surrounds the mask."""
    window, size = mask.box.grown(1.7).clipped(size_of(image)), (SAMPLE_SIDE, SAMPLE_SIDE)
    outside = cv2.dilate(mask.within(window, size), np.ones((5, 5))) < 0.1
    return bins_of(lab(crop(image, window, size)))[outside]


def commonness(known: Pixels, bins: Pixels, common_share: float = 1.0) -> float:
    """From 0 to 1: how usual these pixels' colours are in the known thing, not merely present.

    A bin with `common_share` is common enough, however plain the rest of the known thing is.
    """
    typical = min(float(known @ known), common_share)
    return (
        float(np.sqrt(np.minimum(known[bins] / typical, 1)).mean())
        if typical and bins.size
        else 0.0
    )


def odds_table(thing: Pixels, scene: Pixels) -> Pixels:
    """For each bin, how much more common it is in the thing than in the scene."""
    # A colour that is rare in the thing is more likely a newcomer's, such as a hand's.
    return thing / (scene + np.float32(2e-5 + 0.01 * (thing @ thing)))
