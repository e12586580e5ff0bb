"""What a click, a box and further clicks select."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest

from stillthere import Box, InputError, open_video
from stillthere.core.boxes import Size
from stillthere.core.frames import Frame
from stillthere.core.prompts import Prompt
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.sam.segmenter import Proposal
from stillthere.sources.pixels.source import PixelSource
from stillthere.sources.pixels.zooms import Zoom, ranked

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"
PICTURE, CLOSER = Box(0, 0, 400, 400), Box(100, 100, 300, 300)
PART, WHOLE = Box(190, 190, 210, 210), Box(160, 160, 240, 240)
HEAD, STICK, LOLLIPOP = Box(130, 50, 190, 110), Box(152, 110, 168, 190), Box(130, 50, 190, 190)
ON_HEAD, ON_STICK = (160, 80), (160, 160)


def mask(box, quality=0.9, stability=0.95):
    return Proposal(Mask.filling(box), quality, 1.0, np.zeros(1), stability)


def order(wide, close):
    found = ranked([Zoom(PICTURE, wide), Zoom(CLOSER, close)], PICTURE)
    return list(dict.fromkeys(each.mask.box for each in found))


def test_the_whole_comes_before_a_part_that_sam_rates_higher():
    both = [mask(PART), mask(WHOLE, quality=0.2)]
    assert order(both, both) == [WHOLE, PART]


def test_a_larger_mask_that_is_soft_or_shows_at_one_zoom_is_no_whole():
    soft = [mask(PART), mask(WHOLE, stability=0.4)]
    assert order(soft, soft)[0] == PART
    assert order([mask(WHOLE), mask(PART)], [mask(PART)])[0] == PART


def test_a_whole_that_the_closer_window_cuts_off_still_counts():
    long, cut = Box(60, 160, 340, 240), Box(100, 160, 300, 240)
    assert order([mask(PART), mask(long)], [mask(PART), mask(cut)]) == [long, PART]


def test_the_ground_comes_last():
    assert order([mask(PICTURE), mask(PART, 0.5)], [mask(CLOSER)]) == [PART, PICTURE]


@pytest.fixture(scope="module")
def source():
    return PixelSource([], device="cpu")


@pytest.fixture(scope="module")
def lollipop():
    image = np.full((240, 320, 3), 205, np.uint8)
    cv2.rectangle(image, STICK[:2], STICK[2:], (90, 60, 30), -1)
    cv2.circle(image, ON_HEAD, 30, (220, 30, 50), -1, cv2.LINE_AA)
    return Frame(0, 0.0, image, Size(320, 240))


@pytest.mark.parametrize(
    ("prompt", "meant"),
    [
        (Prompt(1, point=ON_HEAD, clicks=((*ON_STICK, True),)), LOLLIPOP),
        (Prompt(1, point=ON_HEAD, clicks=((*ON_STICK, False),)), HEAD),
        (Prompt(1, HEAD, clicks=((*ON_STICK, True),)), LOLLIPOP),
        (Prompt(1, Box(126, 46, 194, 135), clicks=((160, 128, False),)), HEAD),
    ],
)
def test_further_clicks_add_and_take_away(source, lollipop, prompt, meant):
    (box, polygons), *_ = source.outlines(lollipop, prompt)
    assert box.iou(meant) > 0.8
    corners = np.vstack(polygons)
    assert [*corners.min(axis=0), *corners.max(axis=0)] == pytest.approx(box, abs=2)


def test_a_choices_box_with_the_clicks_gives_that_choice_and_tracking_starts_there(
    source, lollipop
):
    prompt = Prompt(1, clicks=((*ON_HEAD, True),))
    choices = source.outlines(lollipop, replace(prompt, point=ON_HEAD, clicks=()))
    assert len(choices) > 1
    for box, polygons in choices:
        (again, lines), *_ = source.outlines(lollipop, replace(prompt, box=box))
        assert again == box
        assert np.array_equal(np.vstack(lines), np.vstack(polygons))
    box, _ = choices[1]
    seen = PixelSource([replace(prompt, box=box)], device="cpu").observe(lollipop, {}).find(1)
    assert seen.box.iou(box) > 0.95


def test_a_click_outside_the_picture_is_refused(source, lollipop):
    with pytest.raises(InputError, match="400,10 lies outside"):
        source.outlines(lollipop, Prompt(1, HEAD, clicks=((400, 10, False),)))


@pytest.mark.skipif(not DATA.is_dir(), reason="needs the footage beside the checkout")
@pytest.mark.parametrize(
    ("video", "index", "point", "whole"),
    [
        ("clips/duck.mp4", 176, (292, 262), Box(272, 203, 349, 291)),
        ("drawn/two-mice.mp4", 0, (70, 70), Box(54, 57, 87, 84)),
    ],
)
def test_a_click_takes_the_whole_object_and_no_more(source, video, index, point, whole):
    (box, _), *_ = source.outlines(open_video(DATA / video).frame(index), Prompt(1, point=point))
    assert box.iou(whole) > 0.85
