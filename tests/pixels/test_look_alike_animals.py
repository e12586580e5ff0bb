"""Identical animals, all pointed at: no two targets in view are ever on one of them."""

import csv
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest

import stillthere
from stillthere import Box, State

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
pytestmark = pytest.mark.skipif(not DATA.exists(), reason="the footage is not beside the checkout")


def in_view(frame):
    return [row for row in frame.rows if row.state is State.VISIBLE]


def test_three_flies_that_touch_stay_three():
    folder = DATA / "sequences" / "flies-three"
    x, y, width, height = np.loadtxt(folder / "groundtruth_rect.txt", delimiter=",").T
    labels = np.c_[x - 1, y - 1, x - 1 + width, y - 1 + height]
    flies = {"a": labels[0], "b": (244, 365, 290, 419), "c": (273, 325, 338, 374)}
    frames = stillthere.track(folder / "flies-three.mp4", flies, live=True).frames
    assert all(len(in_view(frame)) == 3 for frame in frames)
    for frame in frames:
        assert all(one.box.iou(other.box) < 0.4 for one, other in combinations(frame.rows, 2))
        assert Box(*labels[frame.index]).contains(*frame["a"].box.center)


def test_two_mice_that_share_a_shelter_are_never_one():
    with (DATA / "drawn" / "two-mice.csv").open(newline="") as file:
        truth = {
            (int(row["frame"]), row["target"]): Box(*(float(row[k]) for k in Box._fields))
            for row in csv.DictReader(file)
        }
    mice = {name: truth[0, name] for name in "ab"}
    frames = stillthere.track(DATA / "drawn" / "two-mice.mp4", mice, live=True).frames
    both = [frame for frame in frames if len(in_view(frame)) == 2]
    assert len(both) > len(frames) / 3
    for frame in both:
        animals = [
            max("ab", key=lambda n: truth[frame.index, n].iou(row.box)) for row in frame.rows
        ]
        assert sorted(animals) == ["a", "b"], frame.index
