import cv2
import numpy as np
import pytest
from scipy import ndimage

from stillthere.core.boxes import Box, Size
from stillthere.core.masks import Mask
from stillthere.core.polygons import crossings


def speckles(seed, shape=(13, 17)):
    random = np.random.default_rng(seed)
    return random.random(shape) < random.uniform(0.05, 1.1)


def disc(radius, side=100):
    y, x = np.mgrid[:side, :side] + 0.5 - side / 2
    return np.hypot(x, y) < radius


def filled(polygons, shape):
    flags = np.zeros(shape, bool)
    for polygon in polygons:
        for y in range(shape[0]):
            edges = np.ceil(np.array(crossings(polygon, y + 0.5)) - 0.5).astype(int)
            for start, end in zip(edges[::2], edges[1::2], strict=True):
                flags[y, start:end] = True
    return flags


def iou(one, other):
    return (one & other).sum() / (one | other).sum()


@pytest.mark.parametrize("seed", range(20))
def test_pixels_come_back_as_an_array_and_as_polygons(seed):
    pixels = speckles(seed)
    mask = Mask.from_array(pixels)
    assert np.array_equal(mask.to_array(), pixels)
    assert mask.area == pixels.sum()
    solid = ndimage.binary_fill_holes(pixels, np.ones((3, 3)))
    assert np.array_equal(filled(mask.polygons(0), pixels.shape), solid)


def test_the_run_length_code_is_that_of_pycocotools():
    coco = pytest.importorskip("pycocotools.mask")
    large = np.zeros((1080, 1920), bool)
    large[900:1000, 1700:1800] = disc(40)
    for pixels in (*map(speckles, range(20)), np.ones((4, 5), bool), large):
        theirs = coco.encode(np.asfortranarray(pixels, np.uint8))
        assert Mask.from_array(pixels).to_rle() == {**theirs, "counts": theirs["counts"].decode()}


def test_no_pixels_make_no_mask():
    assert Mask.from_array(np.zeros((4, 4))) is None


def test_polygons_are_few_corners_close_to_the_pixels():
    (polygon,) = Mask.from_array(disc(40)).polygons()
    assert len(polygon) < 40
    assert iou(filled([polygon], (100, 100)), disc(40)) > 0.98


def test_a_mask_of_a_shrunk_picture_is_smooth_in_the_full_one():
    small = Mask.over(Box(0, 0, 300, 300), Size(300, 300), disc(30))
    blocky = cv2.resize(disc(30).astype(np.uint8), (300, 300), interpolation=cv2.INTER_NEAREST) > 0
    assert iou(small.to_array(), disc(90, 300)) > max(iou(blocky, disc(90, 300)), 0.99)


def test_a_mask_moves_and_grows_with_a_box():
    moved = Mask.from_array(disc(10)).carried(Box(40, 40, 60, 60), Box(40, 30, 80, 70))
    assert iou(moved.to_array(), np.roll(disc(20), 10, axis=1)) > 0.93


@pytest.mark.parametrize(("dx", "share"), [(50, 0.5), (-50, 0.5), (500, 0), (-500, 0)])
def test_what_leaves_the_picture_is_cut_off(dx, share):
    box = Box(40, 40, 60, 60)
    moved = Mask.from_array(disc(10)).carried(box, box.moved(dx, 0))
    assert moved.area == moved.to_array().sum() == share * disc(10).sum()
    assert len(moved.polygons()) == (share > 0)
    assert moved.to_rle()["size"] == [100, 100]
