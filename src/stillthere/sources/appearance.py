"""What a box's contents look like: enough to tell a white mouse from a brown one."""

from __future__ import annotations

import numpy as np

from stillthere.core.box_arrays import Floats
from stillthere.core.frame_boxes import LOOKS
from stillthere.core.frames import Frame

_LEVELS = round(LOOKS ** (1 / 3))
_SAMPLES = np.linspace(0.2, 0.8, 10)
"""Where in a box to look. Its rim is mostly background."""


def describe(frame: Frame, boxes: Floats) -> Floats:
    """The square root of each box's colour histogram, which is a unit vector."""
    height, width = frame.image.shape[:2]
    scaled = boxes * np.tile([width / frame.size.width, height / frame.size.height], 2)
    places = scaled[:, :2, None] + (scaled[:, 2:] - scaled[:, :2])[:, :, None] * _SAMPLES
    xs = places[:, 0].clip(0, width - 1).astype(np.int64)
    ys = places[:, 1].clip(0, height - 1).astype(np.int64)
    colours = frame.image[ys[:, :, None], xs[:, None, :]].reshape(-1, len(_SAMPLES) ** 2, 3)
    # Each pixel is shared between neighbouring levels, so a change of light moves it gradually.
    levels = colours[..., None] * ((_LEVELS - 1) / 255)
    red, green, blue = np.moveaxis(np.maximum(1 - np.abs(levels - np.arange(_LEVELS)), 0), 2, 0)
    counts = np.einsum("npr,npg,npb->nrgb", red, green, blue).reshape(-1, LOOKS)
    return np.sqrt(counts / len(_SAMPLES) ** 2)
