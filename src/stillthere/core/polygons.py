"""Outlines as plain corners, and how much of a box they cover."""

from __future__ import annotations

from stillthere.core.boxes import Box

Point = tuple[float, float]
Polygon = tuple[Point, ...]

_ROWS = ((-0.33, 0.36), (0.0, 0.48), (0.33, 0.36))
"""Chords of the ellipse in a box: their height and half their length, as shares of its sides."""


def share_covered(box: Box, polygon: Polygon) -> float:
    """How much of a round thing in this box lies inside the polygon, from 0 to 1."""
    (x, y), width, height = box.center, box.width, box.height
    covered = 0.0
    for down, half in _ROWS:
        left, right = x - half * width, x + half * width
        edges = crossings(polygon, y + down * height)
        for start, end in zip(edges[::2], edges[1::2], strict=True):
            covered += max(min(end, right) - max(start, left), 0.0)
    return covered / (2 * width * sum(half for _, half in _ROWS))


def crossings(polygon: Polygon, y: float) -> list[float]:
    """Where a level line goes into and out of the polygon, from the left."""
    found = []
    x1, y1 = polygon[-1]
    for x2, y2 in polygon:
        if (y1 <= y) != (y2 <= y):
            found.append(x1 + (y - y1) * (x2 - x1) / (y2 - y1))
        x1, y1 = x2, y2
    return sorted(found)


def area_of(polygon: Polygon) -> float:
    following = (*polygon[1:], polygon[0])
    return abs(sum(a * d - b * c for (a, b), (c, d) in zip(polygon, following, strict=True))) / 2


def corners_of(box: Box) -> Polygon:
    return (box.x1, box.y1), (box.x2, box.y1), (box.x2, box.y2), (box.x1, box.y2)
