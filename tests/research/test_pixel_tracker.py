import numpy as np
import pytest

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import ModelError
from stillthere.core.estimates import LOST, State
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.research.pixel_tracker import DASIAMRPN_FILES, track_through_gaps


def follow(seen, weights=None):
    """A textured square is at x = 20 + 3 t. `seen` has the detector's box by frame."""
    texture = (
        np.random.default_rng(0).integers(0, 255, (6, 6, 3), "uint8").repeat(4, 0).repeat(4, 1)
    )
    frames, images = [], np.full((14, 90, 120, 3), 128, "uint8")
    for index, image in enumerate(images):
        image[30:54, 20 + 3 * index : 44 + 3 * index] = texture
        sightings = (Sighting(0, seen[index]),) if index in seen else ()
        frames.append(FrameSightings(index, index / 24, Size(120, 90), sightings))
    return track_through_gaps(frames, images, 0, weights)


def test_the_tracker_bridges_a_gap_and_yields_to_the_detector():
    estimates = follow({1: Box(23, 30, 47, 54), 13: Box(1, 2, 30, 40)})
    assert estimates[0] == LOST
    assert estimates[12].state is State.OCCLUDED
    # It starts one frame late, as in the paper, and so stays 3 px behind.
    assert estimates[12].box.center == pytest.approx((65, 42), abs=3)
    assert estimates[13].box == Box(1, 2, 30, 40)


@pytest.mark.parametrize("box", [Box(119, 10, 140, 40), Box(-9, -9, 5, 5), Box(0, 0, 120, 90)])
def test_boxes_at_the_edge_do_not_stop_it(box):
    assert all(estimate.box for estimate in follow({0: box}))


def test_missing_and_damaged_weights_are_named(tmp_path):
    with pytest.raises(ModelError, match=r"dasiamrpn_model\.onnx is missing"):
        follow({0: Box(20, 30, 44, 54)}, tmp_path)
    for name in DASIAMRPN_FILES.values():
        (tmp_path / name).write_text("not a network")
    with pytest.raises(ModelError, match="cannot use the DaSiamRPN weights"):
        follow({0: Box(20, 30, 44, 54)}, tmp_path)
