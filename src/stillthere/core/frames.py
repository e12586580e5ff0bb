"""One picture of a video."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stillthere.core.boxes import Size

Image = NDArray[np.uint8]
"""Height x width x 3, RGB."""


@dataclass(frozen=True, slots=True)
class Frame:
    """An upright picture. `image` may be shrunk for speed; boxes always refer to `size`."""

    index: int
    time: float
    image: Image
    size: Size
