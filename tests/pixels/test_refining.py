from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import stillthere
from stillthere import Box, Row, State
from stillthere.core.boxes import Size
from stillthere.core.frames import Frame
from stillthere.core.masks import Masks
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.refining import MaskRefiner
from stillthere.sources.pixels.sam.segmenter import Proposal

LIBBY = Path(__file__).resolve().parents[3] / "shared" / "data" / "sequences" / "libby"
SIZE, TRACKED = Size(200, 100), Box(50, 30, 90, 70)


class Scripted:
    """A segmenter that fills the boxes that it is given."""

    def __init__(self, boxed, recalled):
        self.boxed, self.recalled, self.looks = boxed, recalled, 0

    def view(self, *_):
        self.looks += 1

    def in_box(self, *_):
        return [Proposal(Mask.filling(self.boxed), 0.9, 1.0, None)]

    def recall(self, *_):
        return [Proposal(Mask.filling(self.recalled), 0.9, 1.0, None)]

    def remember(self, *_):
        return None


def boxes_from(segmenter, shades):
    masks = Masks(Mask.filling(TRACKED).reported(SIZE, SIZE))
    row, refiner = (
        Row(0, 0, "a", TRACKED, State.VISIBLE, visibility=1, masks=masks),
        MaskRefiner(segmenter),
    )
    images = (np.full((100, 200, 3), shade, np.uint8) for shade in shades)
    return [refiner(Frame(n, n, image, SIZE), row).box for n, image in enumerate(images)]


def test_memory_may_add_a_part_that_tracking_missed():
    closer, with_tail = TRACKED.padded(-1), Box(38, 30, 90, 70)
    assert boxes_from(Scripted(closer, with_tail), [0, 99]) == [closer, with_tail]


@pytest.mark.parametrize("other", [Box(50, 30, 130, 70), Box(90, 30, 130, 70), Box(50, 30, 60, 40)])
def test_a_twin_or_a_mere_part_is_not_taken(other):
    closer = TRACKED.padded(-1)
    assert boxes_from(Scripted(closer, other), [0, 99]) == [closer, closer]
    assert boxes_from(Scripted(other, other), [0, 99]) == [TRACKED, TRACKED]


def test_an_object_that_reaches_the_windows_edge_gets_a_wider_look():
    segmenter = Scripted(TRACKED, Box(34, 30, 90, 70))
    boxes_from(segmenter, [0, 99])
    assert segmenter.looks == 3


def test_what_rests_is_not_looked_at_again():
    segmenter = Scripted(TRACKED, TRACKED)
    boxes_from(segmenter, [0, 1, 2, 99, 99])
    assert segmenter.looks == 2


@pytest.mark.skipif(not LIBBY.exists(), reason="the DAVIS sequences are not beside the checkout")
def test_a_real_dog_is_outlined_closely():
    result = stillthere.track(LIBBY / "libby.mp4", (220, 129, 427, 262), end=4, refine=True)
    for row in result.rows():
        truth = np.array(Image.open(LIBBY / "masks" / f"{row.frame:05d}.png")) > 0
        found = row.mask.to_array()
        assert (found & truth).sum() / (found | truth).sum() > 0.83
