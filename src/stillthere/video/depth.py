"""Pictures of more than 8 bits. Cameras put 10, 12 or 14 bits in 16, and files do not say which."""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillthere.core.boxes import Size
from stillthere.core.frames import Image
from stillthere.video.base import VideoWarning

FEWEST_SAMPLES = 16
SAMPLED_PIXELS = 2**25
CLIPPED_SHARE = 0.01


def sample_count(size: Size) -> int:
    """How many frames to look at for the brightest value."""
    return max(SAMPLED_PIXELS // (size.width * size.height), FEWEST_SAMPLES)


class Depth:
    """One scale for a whole video: white is the top of the fewest bits that hold the samples."""

    def __init__(self, samples: Iterable[NDArray[Any]], name: object, fewest_bits: int = 8) -> None:
        peak, is_float = 0.0, False
        for sample in samples:
            peak = max(peak, float(sample.max(initial=0, where=np.isfinite(sample))))
            is_float |= sample.dtype.kind == "f"
        bits = max(int(peak).bit_length(), fewest_bits)
        self.white = 1.0 if is_float and peak < 2 else 2.0**bits - 1
        self._name = name
        self._has_warned = False

    def to_8_bits(self, pixels: NDArray[Any]) -> Image:
        if not self._has_warned and np.mean(pixels > self.white) > CLIPPED_SHARE:
            self._has_warned = True
            warnings.warn(
                f"{self._name} has values above {self.white:g}, which the frames sampled for its "
                "range did not have. They are shown as white: convert it to 8 bits to keep them.",
                VideoWarning,
                stacklevel=2,
            )
        scaled = np.nan_to_num(pixels.astype(np.float32) * (255 / self.white), copy=False)
        return np.rint(scaled.clip(0, 255)).astype(np.uint8)
