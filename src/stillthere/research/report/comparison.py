"""Several models on one video, side by side."""

from __future__ import annotations

import math
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

import cv2
import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.estimates import Estimate, State
from stillthere.core.frames import Image
from stillthere.core.outputs import atomic_path
from stillthere.drawing.pen import Pen
from stillthere.drawing.style import COLORS, WHITE
from stillthere.formats.lacater import FPS, FRAME_COUNT, FRAME_SIZE, read_labels
from stillthere.research.evaluation import Trial
from stillthere.research.splits import SUBTASKS
from stillthere.video import VideoWriter

_ACROSS = 3
_ZOOM = 1.5
_PANEL = Size(round(FRAME_SIZE.width * _ZOOM), round(FRAME_SIZE.height * _ZOOM))


def side_by_side(trials: Mapping[str, Trial], name: str, path: Path) -> None:
    """The video, and beside it a picture of its middle carried frame."""
    split = next(iter(trials.values())).split
    answers = {title: trial.run(name)[1] for title, trial in trials.items()}
    true_boxes = read_labels(split.labels_path(name)).snitch_boxes
    carried = np.flatnonzero(split.subtasks()[name] == SUBTASKS.index(State.CARRIED))
    kept = carried[len(carried) // 2] if len(carried) else 0
    size = Size(_ACROSS * _PANEL.width, math.ceil(len(trials) / _ACROSS) * _PANEL.height)
    frames = split.open_video(name).frames(0, FRAME_COUNT)
    with closing(frames), VideoWriter(path, size, FPS) as writer:
        for frame in frames:
            sheet = np.zeros((size.height, size.width, 3), np.uint8)
            picture = np.asarray(cv2.resize(frame.image, _PANEL), np.uint8)
            true = Box(*true_boxes[frame.index])
            for place, (title, estimates) in enumerate(answers.items()):
                top, left = place // _ACROSS * _PANEL.height, place % _ACROSS * _PANEL.width
                panel = _panel(picture.copy(), title, estimates[frame.index], true)
                sheet[top : top + _PANEL.height, left : left + _PANEL.width] = panel
            writer.write(sheet)
            if frame.index == kept:
                with atomic_path(path.with_suffix(".png")) as scratch:
                    scratch.write_bytes(cv2.imencode(".png", sheet[..., ::-1])[1].tobytes())


def _panel(image: Image, title: str, estimate: Estimate, true: Box) -> Image:
    pen = Pen(_PANEL)
    pen.outline(image, _zoomed(true), WHITE, 1, dashed=True)
    if estimate.box is not None:
        pen.outline(image, _zoomed(estimate.box), COLORS[estimate.state], 2)
    pen.text(image, title, (10, 18), WHITE, 18)
    pen.text(image, estimate.state.value, (10, 40), COLORS[estimate.state], 16)
    return image


def _zoomed(box: Box) -> Box:
    return Box(*(edge * _ZOOM for edge in box))
