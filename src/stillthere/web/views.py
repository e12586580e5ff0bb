"""Rows in the shape in which the page reads them."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from stillthere.core.boxes import Box
from stillthere.core.rows import Row, TrackedFrame


def frame_view(frame: TrackedFrame, ids: Mapping[str, int]) -> list[Any]:
    """Lists and not objects: a long video has many of these."""
    rows = [
        [ids[row.target], row.state.value, round(row.confidence, 2), edges(row.box), row.holders]
        for row in frame.rows
        if row.target in ids
    ]
    holders = [[name, edges(box)] for name, box in frame.holders.items()]
    return [frame.index, round(frame.time, 4), rows, holders]


def masks_view(row: Row) -> dict[str, Any]:
    masks = {"seen": row.mask, "whole": row.whole_mask}
    return {part: corners(mask.polygons()) if mask else [] for part, mask in masks.items()}


def edges(box: Box | None) -> list[float] | None:
    return None if box is None else [round(float(edge), 2) for edge in box]


def corners(polygons: Iterable[Any]) -> list[list[list[float]]]:
    return [[[round(float(x), 1), round(float(y), 1)] for x, y in own] for own in polygons]
