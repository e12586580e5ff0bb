"""The worst doubts on one page: the first, the worst and the last frame of each."""

from __future__ import annotations

import textwrap
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.frames import Image
from stillthere.core.rows import TrackedFrame
from stillthere.drawing.figures import Picture, literal
from stillthere.drawing.overlay import draw_overlay, shortened
from stillthere.drawing.pen import Pen
from stillthere.results.descriptions import target_name
from stillthere.results.result import Result
from stillthere.results.review import Doubt
from stillthere.results.whereabouts import frame_at
from stillthere.video import Video
from stillthere.video.base import resized

MOST_DOUBTS = 12
TILE = Size(480, 320)
CONTEXT_SIDES = 5
"""A tile shows at least this many of the target's own size around it."""
LETTERS_A_LINE = 150


def contact_sheet(result: Result, doubts: Sequence[Doubt], video: Video) -> Picture:
    shown = doubts[:MOST_DOUBTS]
    figure = Picture(12.0, 3.3 * len(shown) or 1.0)
    if not shown:
        figure.suptitle("Nothing is in doubt.")
        return figure
    for number, (doubt, strip) in enumerate(
        zip(shown, figure.subfigures(len(shown), squeeze=False).flat, strict=True), 1
    ):
        caption = f"{number}. {shortened(target_name(doubt.target))}: {doubt.reason}"
        lines = textwrap.wrap(caption, LETTERS_A_LINE, max_lines=2)
        strip.suptitle(literal("\n".join(lines)), x=0.005, ha="left", fontsize="medium")
        moments = {"first": doubt.first_frame, "worst": doubt.worst_frame, "last": doubt.last_frame}
        frames = [_part(result, doubt, index) for index in moments.values()]
        view = _view(frames, video.size)
        for axes, moment, frame in zip(strip.subplots(1, 3), moments, frames, strict=True):
            axes.imshow(_tile(video.frame(frame.index).image, frame, view))
            axes.set_title(f"{moment}: frame {frame.index}, {frame.time:.2f} s", fontsize="small")
            axes.set_axis_off()
    return figure


def _part(result: Result, doubt: Doubt, index: int) -> TrackedFrame:
    """The frame with only the targets that the doubt is about."""
    frame = frame_at(result, index)
    assert frame is not None  # A doubt begins and ends on rows.
    names = {doubt.target, *(answer.name for answer in doubt.answers)}
    return replace(frame, rows=tuple(row for row in frame.rows if row.target in names))


def _view(frames: Sequence[TrackedFrame], size: Size) -> Box:
    """The part of the picture around their boxes, as near to a tile's shape as it can be."""
    rows = [row for frame in frames for row in frame.rows]
    boxes = np.array([row.box for row in rows if row.box])
    if len(boxes) < len(rows):  # What has no box may be anywhere.
        return Box(0, 0, *size)
    around = Box(*boxes[:, :2].min(0), *boxes[:, 2:].max(0))
    around = around.padded(CONTEXT_SIDES / 2 * float(np.median(boxes[:, 2:] - boxes[:, :2])))
    zoom = max(around.width / TILE.width, around.height / TILE.height, 0.5)
    width, height = min(zoom * TILE.width, size.width), min(zoom * TILE.height, size.height)
    left = min(max(around.center_x - width / 2, 0), size.width - width)
    top = min(max(around.center_y - height / 2, 0), size.height - height)
    return Box(*(round(edge) for edge in (left, top, left + width, top + height)))


def _tile(image: Image, frame: TrackedFrame, view: Box) -> Image:
    zoom = min(TILE.width / view.width, TILE.height / view.height)
    size = Size(max(round(view.width * zoom), 1), max(round(view.height * zoom), 1))
    x1, y1, x2, y2 = map(int, view)
    tile = resized(image[y1:y2, x1:x2].copy(), size)
    rows = tuple(replace(row, box=row.box and row.box.moved(-x1, -y1)) for row in frame.rows)
    holders = {name: box.moved(-x1, -y1) for name, box in frame.holders.items()}
    draw_overlay(
        tile, TrackedFrame(frame.index, frame.time, rows, holders), Pen(size), scale=(zoom, zoom)
    )
    return tile
