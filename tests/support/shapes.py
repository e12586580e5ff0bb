"""A drawn world of discs, triangles and bars on a textured table, with known boxes."""

import cv2
import numpy as np
import pytest

from stillthere import Box
from stillthere.video import VideoWriter

SIZE, FPS = (192, 144), 8
SIDES = {"ball": (24, 24), "cone": (48, 56), "bar": (50, 22)}
COLOURS = {"ball": (240, 200, 20), "cone": (200, 30, 40), "bar": (30, 60, 210)}
TABLE = cv2.resize(
    np.random.default_rng(0).integers(110, 160, (12, 16, 3), np.uint8), SIZE, interpolation=2
)


def box_of(name, x, y):
    return Box.around(x, y, *SIDES[name])


def draw(*things):
    """Each thing is (name, x, y). Later ones are in front."""
    image = TABLE.copy()
    for name, x, y in things:
        x1, y1, x2, y2 = map(round, box_of(name, x, y))
        if name == "ball":
            cv2.circle(image, (round(x), round(y)), 12, COLOURS[name], -1)
        else:
            top = [(x - 14, y1), (x + 14, y1)] if name == "cone" else [(x1, y1), (x2, y1)]
            cv2.fillPoly(image, [np.int32([*top, (x2, y2), (x1, y2)])], COLOURS[name])
    return image


def write_video(path, frames):
    with VideoWriter(path, SIZE, FPS, crf=12) as writer:
        for things in frames:
            writer.write(draw(*things))
    return path


def hurry(patch: pytest.MonkeyPatch, views=40, steps=130):
    """A fraction of the usual effort, which is enough for such plain pictures."""
    patch.setattr("stillthere.detection.views.LEAST_VIEWS", views)
    patch.setattr("stillthere.detection.refitting.LEAST_VIEWS", views // 2)
    patch.setattr("stillthere.detection.verifying.VIEWS", views // 4)
    patch.setattr("stillthere.detection.verifying.FIRST_MISTAKES", 4)
    patch.setattr("stillthere.detection.augment.CANVAS_PX", (160, 128))
    patch.setattr("stillthere.detection.lessons.MINING_ROUNDS", (14,))
    patch.setattr("stillthere.detection.training.LEAST_STEPS", steps)
