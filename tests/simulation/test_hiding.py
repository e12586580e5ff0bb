import math
from dataclasses import replace
from functools import cache
from statistics import mode

import numpy as np
import pytest
from support.studio import body, box_of, studio

from stillthere.core.errors import InputError
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.simulation.hiding import KINDS, hiding_scene
from stillthere.simulation.hiding.things import clearance
from stillthere.simulation.meshes import mesh_of
from stillthere.simulation.outlines import whole_boxes
from stillthere.simulation.raytracer import id_map
from stillthere.simulation.scene import Shape, turned_about
from stillthere.simulation.scoring import calibration_error, score_hiding
from stillthere.simulation.truth import BALL

HOLDERS = {
    "covered": {"cover"},
    "dropped": {"pot", "box"},
    "put-in": {"pot", "box"},
    "drawer": {"cabinet"},
    "door": {"cabinet"},
    "in-hand": {"hand"},
    "lifted-box": {"box"},
    "shelter": {"shelter"},
    "screen": {"screen"},
}


@cache
def scenes(kind):
    return [hiding_scene(KINDS.index(kind) + turn * len(KINDS)) for turn in range(3)]


@pytest.mark.parametrize("kind", KINDS)
def test_a_short_scene_shows_the_target_and_then_hides_it(kind):
    for scene in scenes(kind):
        assert (scene.kind, scene.size) == (kind, (480, 270))
        assert 3.5 * scene.fps <= scene.frame_count == len(scene.truth) <= 60
        assert scene.first_box == scene.truth[0].box
        assert all(true.visibility == 1 for true in scene.truth[: math.ceil(0.4 * scene.fps)])
        hidden = [true for true in scene.truth if true.state.is_hidden]
        assert len(hidden) >= scene.frame_count / 4
        assert all(true.boxes[true.holders[0]].contains(*true.box.center) for true in hidden)


@pytest.mark.parametrize("kind", HOLDERS)
def test_the_holder_is_the_container_and_not_the_hand_that_moves_it(kind):
    for scene in scenes(kind):
        hidden = [true for true in scene.truth if true.state.is_hidden]
        assert mode(true.holders[0] for true in hidden) in HOLDERS[kind]
        inside = {true.holders for true in hidden if true.state is not State.OCCLUDED}
        assert len(inside) == (0 if kind == "screen" else 1)


@pytest.mark.parametrize("kind", KINDS)
def test_the_target_passes_through_no_board(kind):
    for scene in scenes(kind):
        target = scene.scene.bodies[scene.scene.index_of(BALL)]
        boards = [
            part
            for part in scene.scene.bodies
            if part.half_depth is not None and "hand" not in part.name
        ]
        assert clearance(target.positions, boards) > 0.9 * min(target.radius, target.extent[2])


def test_a_lifted_box_carries_the_target_off_the_table():
    for scene in scenes("lifted-box"):
        heights = scene.scene.bodies[scene.scene.index_of(BALL)].positions[:, 2]
        carried = [true.state is State.CARRIED and true.holders == ("box",) for true in scene.truth]
        assert heights[carried].max() > heights[-1] + 0.8
        assert scene.truth[-1].state is State.CONTAINED


def test_a_twin_looks_the_same_and_shows_while_the_target_hides():
    for scene in scenes("twins"):
        target, twin = (scene.scene.bodies[scene.scene.index_of(n)] for n in (BALL, "twin0"))
        assert (twin.shape, twin.extent) == (target.shape, target.extent)
        assert twin.material == target.material
        assert any(true.state.is_hidden and true.shares["twin0"] > 0.5 for true in scene.truth)


def test_the_target_is_lost_in_the_other_shot_and_only_there():
    for scene in scenes("cut"):
        lost = [t for t, true in enumerate(scene.truth) if true.state is State.LOST]
        assert lost == list(scene.cut.frames)
        away = scene.truth[lost[0]]
        assert (away.box, away.visibility) == (None, 0)
        assert not away.boxes.keys() & scene.truth[0].boxes.keys()
        before, after = scene.images(frames=[lost[0] - 1, lost[0]])
        assert np.abs(before.astype(int) - after).mean() > 10


def test_night_mode_is_grey_and_dimmer():
    scene = replace(scenes("shelter")[0], grey_from=1, grey_gain=0.5)
    day, night = scene.images(frames=[0, 1])
    assert np.ptp(day, axis=2).any()
    assert not np.ptp(night, axis=2).any()
    assert night.mean() < 0.7 * day.mean()


def test_a_seed_gives_the_same_scene_twice():
    assert hiding_scene(1).truth == scenes(KINDS[1])[0].truth


def test_a_negative_seed_is_refused():
    with pytest.raises(InputError, match="negative"):
        hiding_scene(-1)


def test_a_right_frame_needs_a_hidden_state_a_holder_and_the_place():
    true = scenes("put-in")[0].truth[-1]
    holder = true.boxes[true.holders[0]]
    estimates = [
        Estimate(holder, State.OCCLUDED, (3,), 1.0),
        Estimate(true.box, State.VISIBLE, (3,), 1.0),
        Estimate(true.box, State.CONTAINED, (), 1.0),
        Estimate(holder.moved(holder.width, 0), State.CONTAINED, (3,), 1.0),
        LOST,
    ]
    score = score_hiding([true] * 5, estimates, [{}] * 5)
    assert list(score.right.values()) == [True, False, False, False, False]
    assert calibration_error([score]) == pytest.approx(0.25)


def test_the_targets_own_box_is_a_right_place_too():
    true = scenes("put-in")[0].truth[-1]
    apart = replace(true, box=true.box.moved(300, 0))
    assert score_hiding([apart], [Estimate(apart.box, State.CARRIED, (3,))], [{}]).right_at_end


def test_a_cuboid_has_three_sizes_in_the_picture_the_label_and_the_mesh():
    cube = body(Shape.CUBE, [(0.5, 0, 2)], rotations=turned_about((1, 0.3, 0), 0.9))
    board = replace(cube, radius=1.5, half_depth=0.3, half_height=0.8)
    scene = studio(board, eye=(9, -8, 6))
    assert box_of(id_map(scene, 0) == 0) == pytest.approx(whole_boxes(scene)[0, 0], abs=1.5)
    assert mesh_of(board).vertices.max(axis=0) == pytest.approx((1.5, 0.3, 0.8))
