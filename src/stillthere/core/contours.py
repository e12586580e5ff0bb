"""Outlines of the set pixels in an array."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

Corners = NDArray[np.float64]
LONGEST_STEP_PX = 2
"""Two longer edges meet in a true corner, and are no part of a stair."""


def contours(flags: NDArray[np.bool_]) -> list[Corners]:
    """The corners (x, y) of each island's outer edge, largest island first."""
    rim = np.pad(flags, 1).astype(np.int8)
    # Where four pixels meet, the edge turns once, or twice if two of them touch only there.
    turns = rim[:-1, :-1] - rim[:-1, 1:] - rim[1:, :-1] + rim[1:, 1:]
    ys, xs = np.nonzero(turns)
    ys, xs = (np.repeat(each, np.abs(turns[ys, xs])) for each in (ys, xs))
    is_second = np.r_[False, (np.diff(ys) == 0) & (np.diff(xs) == 0)][: len(xs)]
    # In reading order, corners pair up along level edges, and down the columns along upright ones.
    order = np.lexsort((is_second ^ (turns[ys, xs] == -2), ys, xs))
    upright = np.empty(len(xs), int)
    upright[order] = order[np.arange(len(xs)) ^ 1]
    partners, is_done, lines = upright.tolist(), bytearray(len(xs)), []
    for start in range(0, len(xs), 2):
        line, corner = [], start
        while not is_done[corner]:
            line += [corner, corner ^ 1]
            is_done[corner] = is_done[corner ^ 1] = True
            corner = partners[corner ^ 1]
        if line and flags[ys[start], xs[start]]:  # Under a hole's top edge, nothing is set.
            lines.append(np.stack([xs[line], ys[line]], axis=1).astype(float))
    return sorted(lines, key=lambda line: -_area(line))


def simplified(line: Corners, tolerance: float) -> Corners:
    """Douglas and Peucker's method, on a closed line. What would collapse is left as it is."""
    if tolerance <= 0:
        return line
    # The middles of a stair's steps lie on the slope that it stands for. Its corners do not.
    steps = np.roll(line, -1, axis=0) - line
    before, is_long = np.roll(steps, 1, axis=0), np.abs(steps).sum(axis=1) > LONGEST_STEP_PX
    cuts = np.where(is_long & np.roll(is_long, 1), 0, 0.5)[:, None]
    pairs = line - cuts * np.sign(before), line + cuts * np.sign(steps)
    points = np.stack(pairs, axis=1).reshape(-1, 2) @ (1, 1j)
    points = np.append(points, points[0])
    far = int(np.abs(points - points[0]).argmax())
    kept, spans = [0, far], [(0, far), (far, len(points) - 1)]
    while spans:
        first, last = spans.pop()
        chord, offsets = points[last] - points[first], points[first:last] - points[first]
        along = np.clip((offsets / (chord or 1)).real, 0, 1)
        gaps = np.abs(offsets - along * chord)
        if gaps.max() > tolerance:
            kept.append(middle := first + int(gaps.argmax()))
            spans += [(first, middle), (middle, last)]
    chosen = points[sorted(kept)]
    return np.stack([chosen.real, chosen.imag], axis=1) if len(kept) > 3 else line


def _area(line: Corners) -> float:
    return float(abs(line[:, 0] @ (np.roll(line[:, 1], -1) - np.roll(line[:, 1], 1))) / 2)
