import math

import numpy as np
import pytest

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.research import metrics


@pytest.mark.parametrize(
    ("box", "iou"),
    [
        (Box(10, 10, 19, 19), 1),
        (Box(10.9, 10.9, 19.9, 19.9), 1),
        (Box(10 - 1e-12, 10, 19, 19), 1),
        (Box(9.9, 10, 19, 19), 100 / 110),
        (Box(19, 10, 28, 19), 10 / 190),
        (Box(20, 10, 29, 19), 0),
        (Box(-50, 10, 19, 19), 100 / 200),
        (None, 0),
    ],
)
def test_iou_truncates_and_counts_both_edges(box, iou):
    estimate = Estimate(box, State.VISIBLE) if box else LOST
    true = np.array([[10.0, 10, 19, 19]])
    assert metrics.pixel_iou(metrics.predicted_boxes([estimate]), true) == pytest.approx([iou])


def test_map_counts_frames_strictly_above_each_threshold():
    shares = metrics.above_thresholds(np.array([0, 0.5, 0.51, 1])).mean(axis=0)
    curve = dict(zip(metrics.THRESHOLDS, shares, strict=True))
    assert [curve[0], curve[0.45], curve[0.5], curve[0.95]] == [0.75, 0.75, 0.5, 0.25]


def test_each_video_weighs_the_same_and_one_without_such_frames_is_left_out():
    long = metrics.by_subtask(np.array([1, 1, 1, 0.2]), np.array([0, 0, 0, 3]))
    short = metrics.by_subtask(np.array([0, 0.5, 0.5, 0.5]), np.array([0, 2, 2, 2]))
    visible, occluded, contained, carried, overall = map(
        metrics.over_videos, zip(long, short, strict=True)
    )
    assert visible == pytest.approx((0.5, math.sqrt(0.5) / math.sqrt(2)))
    assert (occluded, contained, carried) == ((None, None), (0.5, None), (0.2, None))
    assert overall.value == pytest.approx((0.8 + 0.375) / 2)
