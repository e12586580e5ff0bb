"""The measures of "Learning Object Permanence from Video", with its authors' conventions.

- IoU: predictions are truncated to integers, and a box is x2 - x1 + 1 wide. A subtask's frames are
  averaged within each video, and then the videos that have any. Standard errors are across those.
- MAP: the share of frames with an IoU strictly above a threshold, averaged in the same way.

These are ours: a prediction is clipped to the picture, as labels are; a frame with no box scores 0;
state accuracy; and holder accuracy, the share of held frames whose outermost holder is right.
"""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillthere.core.estimates import Estimate
from stillthere.formats.lacater import FRAME_SIZE, Boxes
from stillthere.research.splits import SUBTASKS, Subtasks

COLUMNS = (*(state.value for state in SUBTASKS), "overall")
THRESHOLDS = tuple(step / 20 for step in range(20))

_FLOAT_SLACK = 1e-6  # 99.99999999 is a rounding error, not pixel 99


class Mean(NamedTuple):
    """A mean over videos and its standard error. Either is None where there are too few."""

    value: float | None
    sem: float | None


def predicted_boxes(estimates: Sequence[Estimate]) -> Boxes:
    """Clipped to the picture, as labels are. A frame with no box is a row of NaN."""
    boxes = np.array([estimate.box or (math.nan,) * 4 for estimate in estimates], float)
    return boxes.clip(0, np.tile(FRAME_SIZE, 2))


def pixel_iou(predicted: Boxes, true: Boxes) -> NDArray[np.float64]:
    """Row by row. Predictions are truncated, both edges count as inside, and NaN scores 0."""
    predicted = np.trunc(predicted + _FLOAT_SLACK)
    overlap = np.concatenate(
        [np.maximum(predicted[:, :2], true[:, :2]), np.minimum(predicted[:, 2:], true[:, 2:])], 1
    )
    shared = _pixels(overlap)
    return np.nan_to_num(shared / np.maximum(_pixels(predicted) + _pixels(true) - shared, 1))


def _pixels(boxes: Boxes) -> NDArray[np.float64]:
    return (boxes[:, 2:] - boxes[:, :2] + 1).clip(0).prod(axis=1)


def above_thresholds(ious: NDArray[np.float64]) -> NDArray[np.bool_]:
    """Frames x `THRESHOLDS`. Its mean is what the paper calls MAP."""
    return ious[:, None] > np.array(THRESHOLDS)


def by_subtask(values: NDArray[np.generic], subtasks: Subtasks) -> NDArray[np.float64]:
    """One video's mean for each of `COLUMNS`, over the first axis. NaN where it has no frames."""
    groups = [values[subtasks == index] for index in range(len(SUBTASKS))] + [values]
    empty = np.full(values.shape[1:], np.nan)
    return np.array([np.mean(group, axis=0) if len(group) else empty for group in groups])


def over_videos(values: Iterable[float]) -> Mean:
    """Videos whose value is NaN are left out."""
    known = np.array([value for value in values if not math.isnan(value)])
    return Mean(
        float(known.mean()) if len(known) else None,
        float(known.std(ddof=1) / math.sqrt(len(known))) if len(known) > 1 else None,
    )
