"""What must hold of any box and any motion of the camera."""

import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=60)
places, sides = st.integers(0, 30), st.integers(0, 20)
boxes = st.builds(lambda x, y, w, h: Box(x, y, x + w, y + h), places, places, sides, sides)
shifts, factors = st.floats(-1000, 1000), st.floats(0.1, 10)


def pixels(box):
    mask = np.zeros((50, 50), bool)
    mask[box.y1 : box.y2, box.x1 : box.x2] = True
    return mask


@seeded
@given(boxes, boxes)
def test_overlaps_agree_with_counting_pixels(first, second):
    both, either = (pixels(first) & pixels(second)).sum(), (pixels(first) | pixels(second)).sum()
    assert first.shared_area(second) == both
    assert first.iou(second) == second.iou(first) == pytest.approx(both / max(either, 1))
    assert first.share_within(second) == pytest.approx(both / max(pixels(first).sum(), 1))


@seeded
@given(boxes, boxes, shifts, shifts, factors, factors)
def test_overlap_does_not_depend_on_the_pictures_origin_or_size(first, second, dx, dy, fx, fy):
    one, other = (box.moved(dx, dy).scaled(fx, fy) for box in (first, second))
    assert one.iou(other) == pytest.approx(first.iou(second), abs=1e-9)


@seeded
@given(boxes, st.integers(-40, 40), st.integers(-40, 40))
def test_clipping_keeps_exactly_the_part_in_the_picture(box, dx, dy):
    box, size = box.moved(dx, dy), Size(32, 24)
    clipped = box.clipped(size)
    assert clipped.area == box.shared_area(Box(0, 0, *size)) == clipped.shared_area(box)
    assert clipped.clipped(size) == clipped


@seeded
@given(boxes, factors, st.floats(-math.pi, math.pi), shifts, shifts)
def test_the_cameras_inverse_brings_a_box_back(box, zoom, turn, dx, dy):
    cos, sin = zoom * math.cos(turn), zoom * math.sin(turn)
    motion = CameraMotion(cos, -sin, dx, sin, cos, dy)
    moved = motion.move_box(box)
    assert moved.width == pytest.approx(box.width * zoom, abs=1e-6)
    assert motion.inverse().move_box(moved) == pytest.approx(box, abs=1e-6)
