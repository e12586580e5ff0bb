"""Each state's colour and texture. Either alone tells the states apart."""

from __future__ import annotations

import numpy as np

from stillthere.core.estimates import State
from stillthere.core.frames import Image

Color = tuple[int, int, int]

WHITE: Color = (255, 255, 255)
INK: Color = (17, 20, 26)
MUTED: Color = (200, 205, 214)
SHELTER: Color = (235, 235, 235)
ZONE: Color = (190, 165, 255)

# After Okabe and Ito's palette for colour-blind readers, lightened to stand on footage.
COLORS: dict[State, Color] = {
    State.VISIBLE: (46, 214, 160),
    State.OCCLUDED: (96, 190, 245),
    State.CONTAINED: (245, 226, 80),
    State.CARRIED: (255, 146, 48),
    State.OUTSIDE: (176, 182, 194),
    State.LOST: (238, 128, 186),
}


def texture(state: State, width: int, height: int, period: int) -> Image:
    """A strip in the state's colour: plain, slashed, dotted, arrowed, a thin line or crossed."""
    y, x = np.mgrid[:height, :width] + 0.5
    off_middle = np.abs(y - height / 2)
    stroke = period / 6

    def from_lines(place: np.ndarray) -> np.ndarray:
        return np.abs(place % period - period / 2)

    # How far each pixel lies inside a dark mark; its fraction smooths the edges.
    depth = {
        State.VISIBLE: lambda: np.full(x.shape, -1.0),
        State.OCCLUDED: lambda: stroke - from_lines(x + y),
        State.CONTAINED: lambda: 1.2 * stroke - np.hypot(from_lines(x), off_middle),
        State.CARRIED: lambda: stroke - from_lines(x + off_middle),
        State.OUTSIDE: lambda: off_middle - stroke,
        State.LOST: lambda: stroke - np.minimum(from_lines(x + y), from_lines(x - y)),
    }[state]()
    dark = 0.68 * np.clip(depth + 0.5, 0, 1)[..., None]
    return (np.array(COLORS[state]) * (1 - dark) + np.array(INK) * dark).astype(np.uint8)
