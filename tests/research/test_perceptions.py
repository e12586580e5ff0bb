import numpy as np
import pytest

from stillthere.formats.lacater import Perception
from stillthere.research.perceptions import TARGET, Noise, to_sightings


def perception(*frames):
    """Each frame is a list of (class id, left edge)."""
    return Perception(
        [np.array([[x, 0, x + 20, 20] for _, x in seen], float).reshape(-1, 4) for seen in frames],
        [np.array([class_id for class_id, _ in seen], int) for seen in frames],
    )


def places(*frames):
    perceived = to_sightings(perception(*frames))
    return [{seen.id: seen.box.x1 for seen in frame.sightings} for frame in perceived.frames]


def test_ids_say_nothing_of_classes_and_labels_come_only_on_request():
    seen = perception([(140, 90), (0, 60), (77, 30)])
    plain = to_sightings(seen).frames[0].sightings
    assert [(s.id, s.box.x1, s.label) for s in plain] == [
        (0, 90, None),
        (1, 30, None),
        (2, 60, None),
    ]
    assert to_sightings(seen, with_classes=True).frames[0].find(2).label == "large_blue_cone_metal"


def test_two_objects_alike_keep_their_ids_in_any_order_and_through_an_absence():
    assert places(
        [(7, 10), (7, 100)], [(7, 104), (7, 12)], [(7, 108)], [], [(7, 115), (7, 14), (7, 200)]
    ) == [{1: 10, 2: 100}, {1: 12, 2: 104}, {2: 108}, {}, {1: 14, 2: 115, 3: 200}]


def test_an_object_that_passes_where_its_twin_vanished_stays_itself():
    passing = [[(7, x)] for x in range(96, 0, -4)]
    assert all(frame.keys() == {2} for frame in places([(7, 20), (7, 100)], *passing)[1:])


def test_the_first_snitch_box_is_the_target_and_boxes_without_area_are_unseen():
    assert places([(140, 50), (140, 5)]) == [{TARGET: 50}]
    off_screen = Perception([np.array([[0.0, 40, 0, 60]])], [np.array([140])])
    assert to_sightings(off_screen).frames[0].sightings == ()


def test_noise_has_the_size_asked_for_and_depends_on_seed_and_video():
    clean = perception(*[[(3, 100)] * 10] * 500)

    def errors(name="a", seed=0):
        return np.concatenate(Noise(0.7, 0.03, seed).apply(clean, name).boxes) - clean.boxes[0][0]

    assert len(errors()) / 5000 == pytest.approx(0.97, abs=0.01)
    assert errors().std() == pytest.approx(np.sqrt(0.7**2 + 1 / 12), abs=0.02)
    assert errors().mean() == pytest.approx(0, abs=0.02)
    assert np.array_equal(errors(), errors())
    assert not np.array_equal(errors(), errors("b"))
    assert not np.array_equal(errors(), errors(seed=1))
