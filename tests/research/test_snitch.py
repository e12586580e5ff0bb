import numpy as np
import pytest

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.formats.lacater import Perception
from stillthere.research import snitch
from stillthere.research.perceptions import to_sightings
from stillthere.simulation.cater import Part, WorldSettings, draw_world
from stillthere.simulation.cater_labels import label_world


def scene(index):
    """A scene's record, its perfect perception, and a model that is always right."""
    world = draw_world(WorldSettings(Part.VAL), index)
    labelled = label_world(world)
    exact = [Estimate(Box(*box), State.VISIBLE) for box in labelled.labels.snitch_boxes.tolist()]
    return world.record, to_sightings(labelled.perception), exact


@pytest.fixture(scope="module")
def scenes():
    return [scene(index) for index in range(40)]


@pytest.mark.parametrize(
    ("x", "y", "cell"),
    [(30, 106, 0), (146, 200, 5), (296, 114, 35), (166, 65, 30), (164, 109.9, 21), (155, 110, 14)],
)
def test_the_fixed_homography_has_the_papers_corners_and_middle(x, y, cell):
    estimates = [Estimate(Box.around(x, y, 20, 20), State.VISIBLE), LOST]
    assert snitch.cell_by_fixed_homography(estimates) == cell


def test_boxes_tell_the_cameras_distance_and_height(scenes):
    for record, perceived, _ in scenes[:8]:
        found, true = snitch.estimate_camera(perceived).position, record.camera
        assert np.linalg.norm(found) == pytest.approx(np.linalg.norm(true), abs=0.08)
        assert found[2] == pytest.approx(true[2], abs=0.2)


def test_the_estimated_camera_beats_the_fixed_homography(scenes):
    fixed = estimated = 0
    for record, perceived, exact in scenes:
        fixed += snitch.cell_by_fixed_homography(exact) == record.last_cell
        estimated += snitch.cell_by_estimated_camera(exact, perceived) == record.last_cell
    assert estimated > fixed
    assert estimated >= 36


def test_a_snitch_that_is_still_coming_down_is_put_where_it_will_land(scenes):
    checked = 0
    for record, perceived, exact in scenes:
        x, y, z = record.objects[record.snitch].locations.T
        for frame in np.flatnonzero((z[:-1] > 0.7) & (z[1:] < 0.35))[:1]:
            if min(x[frame] % 1, y[frame] % 1) > 0.2 and max(x[frame] % 1, y[frame] % 1) < 0.8:
                cell = 6 * (int(np.floor(y[frame])) + 3) + int(np.floor(x[frame])) + 3
                assert snitch.cell_by_estimated_camera(exact[: frame + 1], perceived) == cell
                checked += 1
    assert checked >= 2


def test_with_nothing_seen_the_answer_is_in_the_middle():
    nothing = to_sightings(Perception([np.empty((0, 4))] * 300, [np.empty(0, int)] * 300))
    assert snitch.cell_by_estimated_camera([LOST] * 300, nothing) in (14, 15, 20, 21)
