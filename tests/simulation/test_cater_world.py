from itertools import combinations, pairwise

import numpy as np
import pytest

from stillthere.formats import lacater
from stillthere.formats.cater_classes import SNITCH, SNITCH_CLASS
from stillthere.formats.cater_scenes import Action
from stillthere.simulation.cater import Part, WorldSettings, draw_world
from stillthere.simulation.cater_labels import covered_shares, label_world


@pytest.fixture(scope="module", params=[False, True], ids=["two moves", "all moves"])
def all_moves(request):
    return request.param


@pytest.fixture(scope="module")
def worlds(all_moves):
    return [draw_world(WorldSettings(Part.VAL, all_moves=all_moves), i) for i in range(30)]


def test_a_scene_depends_on_its_seed_part_and_number_only():
    def start(index=0, **settings):
        return tuple(draw_world(WorldSettings(**settings), index).record.objects[0].locations[0])

    assert start() == start()
    starts = {start(i, part=part, seed=seed) for i in range(3) for part in Part for seed in (0, 1)}
    assert len(starts) == 18


def test_the_first_three_objects_are_the_snitch_and_two_cones(worlds):
    for world in worlds:
        snitch, medium, large, *rest = (thing.kind for thing in world.record.objects)
        assert snitch == SNITCH and SNITCH not in rest
        assert (medium.size, large.size, medium.shape, large.shape) == (
            "medium",
            "large",
            "cone",
            "cone",
        )
    assert {len(world.record.objects) for world in worlds} == set(range(5, 11))


def test_objects_stay_on_the_square_and_apart_unless_one_covers_the_other(worlds):
    for world in worlds:
        objects = world.record.objects
        together = np.zeros((len(objects), len(objects), 301), bool)
        for inner in range(len(objects)):
            for frame, chain in enumerate(world.record.holders(inner)):
                # A cone is near what it covers while it comes down and while it rises.
                together[inner, list(chain), max(frame - 7, 0) : frame + 8] = True
        for (a, first), (b, second) in combinations(enumerate(objects), 2):
            distances = np.linalg.norm(first.locations - second.locations, axis=1)
            gaps = distances - first.kind.radius - second.kind.radius
            assert (gaps[~(together[a, b] | together[b, a])] >= 0.25 - 1e-9).all()
        assert all(abs(thing.locations[:, :2]).max() <= 3 for thing in objects)


def test_objects_move_only_as_their_records_say(worlds):
    for world in worlds:
        for thing in world.record.objects:
            assert all(one.end < two.start for one, two in pairwise(thing.moves))
            may_move = np.zeros(300, bool)
            for action, _, start, end in thing.moves:
                assert 20 <= end - start <= 30
                may_move[start:end] = action not in (Action.ROTATE, Action.WAIT)
                lift = thing.locations[start:end, 2].max() - thing.kind.rest_height
                lifted = action in (Action.PICK_PLACE, Action.CONTAIN)
                assert lift == pytest.approx(2 if lifted else 0)
                assert action != Action.ROTATE or thing.kind.shape not in ("cone", "sphere")
            assert not np.diff(thing.locations, axis=0)[~may_move].any()


def test_contents_are_smaller_than_their_cone_and_go_where_it_goes(worlds):
    depths = set()
    for world in worlds:
        objects = world.record.objects
        for index, inner in enumerate(objects):
            for frame, chain in enumerate(world.record.holders(index)):
                depths.add(len(chain))
                for cone in (objects[holder] for holder in chain):
                    assert cone.kind.shape == "cone" and cone.kind.radius > inner.kind.radius
                    assert inner.kind.shape in ("cone", "sphere", "spl")
                    assert abs(cone.locations[frame, :2] - inner.locations[frame, :2]).max() < 1e-9
    assert depths == {0, 1, 2}


def test_two_stacks_act_at_once_unless_all_do(worlds, all_moves):
    most = 0
    for world in worlds:
        free = world.record.containers() < 0
        acting = np.zeros(301, int)
        for index, thing in enumerate(world.record.objects):
            for move in thing.moves:
                acting[move.start : move.end + 1] += free[move.start, index]
        most = max(most, acting.max())
    assert most == (10 if all_moves else 2)


def test_annotations_and_perfect_perception_agree(worlds):
    carried_frames = 0
    for world in worlds:
        labelled = label_world(world)
        listed = labelled.annotations
        held, carried = listed[lacater.HELD_FILE], listed[lacater.CARRIED_FILE]
        assert np.array_equal(held, carried ^ listed[lacater.CONTAINED_FILE])
        assert not (held & listed[lacater.VISIBLE_FILE]).any()
        boxes = labelled.labels.snitch_boxes
        moved = np.diff(boxes, axis=0).any(axis=1)
        assert not moved[listed[lacater.CONTAINED_FILE][1:] & held[:-1]].any()
        for frame, classes in enumerate(labelled.perception.classes):
            seen = labelled.perception.boxes[frame][classes == SNITCH_CLASS].tolist()
            clear = listed[lacater.CLEARLY_VISIBLE_FILE][frame]
            assert seen == ([boxes[frame].tolist()] if clear else [])
        carried_frames += carried.sum()
    assert carried_frames > 0


def test_only_a_nearer_larger_uncontained_box_covers():
    boxes = np.array([[[0, 0, 9, 9], [3, 0, 40, 40]]], float)
    everyone, near, far = np.array([[True, True]]), np.array([[9.0, 5]]), np.array([[5.0, 9]])
    assert covered_shares(boxes, near, can_cover=everyone).tolist() == [[0.7, 0]]
    assert not covered_shares(boxes, far, can_cover=everyone).any()
    assert not covered_shares(boxes, near, can_cover=~everyone).any()


def test_the_moving_camera_takes_a_new_pose_every_30_frames():
    still, moving = (draw_world(WorldSettings(moving_camera=moves), 4) for moves in (False, True))
    positions = moving.scene.camera.positions
    assert positions[:1].tolist() == still.scene.camera.positions.tolist()
    assert abs(positions[0] - (7.48113, -6.50764, 5.34367)).max() <= 0.5
    for before, after in pairwise(positions[::30]):
        assert after[2] in (8, 10, 12) and 10 in abs(after[:2])
        assert (before[:2] == after[:2]).any()
    assert abs(np.diff(positions, axis=0)).max() <= 1
