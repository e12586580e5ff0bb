"""A place is (x, y, height): a member's base and height, in pixels of the group's small picture."""

from __future__ import annotations

import numpy as np

from stillthere.sources.pixels.masks import Pixels


def nearness(places: Pixels) -> Pixels:
    """On a floor, a nearer thing stands lower in the picture and is larger."""
    return places[..., 1] + places[..., 2]


def overlaps(places: Pixels, aspect: float) -> Pixels:
    """For each pair, how far they overlap in the picture, from 0 to 1."""
    x, y, height = places.T
    mean_height = (height[:, None] + height) / 2
    across = 1 - np.abs(x[:, None] - x) / (aspect * mean_height)
    down = 1 - np.abs(y[:, None] - y) / mean_height
    return np.clip(across, 0, 1) * np.clip(down, 0, 1) * (1 - np.eye(len(places)))
