from dataclasses import replace

import numpy as np
import pytest
from support.studio import RED, body, box_of, is_red, studio

from stillthere.core.errors import InputError
from stillthere.simulation.cater import WorldSettings, draw_world
from stillthere.simulation.games import shell_game
from stillthere.simulation.outlines import whole_boxes
from stillthere.simulation.raytracer import Renderer, id_map, visible_shares
from stillthere.simulation.rendering import render
from stillthere.simulation.scene import Light, Pattern, Shape, turned_about


def picture(scene, frame=0):
    return next(render(scene, frames=[frame])).astype(int)


def pixel_at(scene, point):
    x, y, _ = scene.camera.project([point])[0]
    return int(y), int(x)


@pytest.mark.parametrize("angle", [0, 0.9, 2.2])
@pytest.mark.parametrize("shape", Shape)
def test_each_shape_is_drawn_within_a_pixel_or_two_of_its_label(shape, angle):
    thing = body(shape, [(0.5, 0, 2)], rotations=turned_about((1, 0.3, 0), angle))
    scene = studio(thing, eye=(9, -8, 6))
    label = whole_boxes(scene)[0, 0]
    assert box_of(id_map(scene, 0) == 0) == pytest.approx(label, abs=1.5)
    assert box_of(is_red(picture(scene))) == pytest.approx(label, abs=1.5)


@pytest.mark.parametrize(
    "make",
    [
        lambda: draw_world(WorldSettings(all_moves=True), 0).scene,
        lambda: draw_world(WorldSettings(moving_camera=True), 1).scene,
        lambda: shell_game(1, size=(203, 117)).scene,
        lambda: shell_game(2, size=(320, 180)).scene,
    ],
    ids=["cater", "moving camera", "hands", "cup over cup"],
)
def test_redrawing_only_what_changed_gives_the_same_pixels(make):
    scene = make()
    running = Renderer(scene)
    for frame in [*range(55, 75), 140, 3, 3]:
        assert np.array_equal(running.draw(frame), Renderer(scene).draw(frame)), frame


def test_a_shadow_falls_away_from_the_lamp_and_blurs_with_its_size():
    def along_the_shadow(softness):
        lamp = Light((1, 0, 1), 1.0, softness=softness)
        scene = studio(body(places=[(3, 0, 3)]), lights=(lamp,), ambient=0, pool_radius=1e3)
        image = picture(scene)
        return np.array([image[pixel_at(scene, (0, y, 0))][1] for y in np.linspace(0, -3, 40)])

    hard, soft = along_the_shadow(0.01), along_the_shadow(0.15)
    assert hard[0] == soft[0] == 0
    assert hard[-1] == soft[-1] > 100
    assert np.sum((soft > 0) & (soft < soft[-1])) > 2 * np.sum((hard > 0) & (hard < hard[-1]))


def test_one_body_shadows_another():
    lamps = (Light((0, 0, 1), 1.0),)
    block = body(Shape.CUBE)
    open_air, roofed = studio(block, lights=lamps), studio(block, body(places=[(0, 0, 5)]))
    top = pixel_at(open_air, (0, 0, 2))
    assert picture(replace(roofed, lights=lamps))[top][0] < 0.7 * picture(open_air)[top][0]


def test_metal_has_brighter_glints_and_more_contrast_than_rubber():
    def reds(material):
        scene = studio(body(material=material, radius=1.0))
        return picture(scene)[id_map(scene, 0) == 0][:, 0]

    metal, rubber = reds(replace(RED, metal=True)), reds(RED)
    assert metal.max() > rubber.max() + 30
    assert metal.std() > rubber.std()


@pytest.mark.parametrize("pattern", list(Pattern)[1:])
def test_a_pattern_turns_with_its_body(pattern):
    paint = replace(RED, pattern=pattern, pattern_size=2.0)
    turns = turned_about((1, 0, 0), [0, 1])
    patterned = studio(body(places=[(0, 0, 1)] * 2, material=paint, rotations=turns))
    plain = studio(body(places=[(0, 0, 1)] * 2, rotations=turns))
    assert np.abs(picture(patterned, 0) - picture(patterned, 1)).max() > 50
    assert np.abs(picture(plain, 0) - picture(plain, 1)).max() <= 1


def test_blur_smears_a_moving_body_over_its_way_during_the_exposure():
    way = np.array([1, 1, 0]) * 1.5
    ball = body(places=[(0, 0, 1) + step * way for step in (-1, 0, 1)])
    ends = body(places=[(0, 0, 1) + step * way for step in (-0.5, 0.5)])
    (left, *_), (_, _, right, _) = whole_boxes(studio(ends))[:, 0]
    blurred = picture(studio(ball, shutter=1.0), 1)
    x1, _, x2, _ = box_of(blurred[..., 0] > blurred[..., 1] + 4)
    assert (x1, x2) == pytest.approx((left, right), abs=3)


def test_edges_are_blended():
    scene = studio(body(material=replace(RED, color=(0, 0, 0))), lights=(), ambient=2.0)
    outside = picture(scene)[id_map(scene, 0) < 0][:, 0]
    inside = picture(scene)[id_map(scene, 0) == 0][:, 0]
    assert np.sum(inside > np.median(inside) + 20) > 20
    assert inside.max() < outside.max()


def test_grain_has_the_asked_strength_and_changes_between_frames():
    still = body(places=[(0, 0, 1)] * 2)
    clean, grainy = studio(still), studio(still, grain=3.0)
    assert (picture(grainy) - picture(clean)).std() == pytest.approx(3, rel=0.1)
    assert (picture(grainy, 1) - picture(grainy, 0)).std() == pytest.approx(3 * 2**0.5, rel=0.1)


def test_visible_shares_count_the_pixels_of_the_id_map():
    ball, block = body(places=[(-1.5, 2.5, 1)]), body(Shape.CUBE)
    both, alone = studio(ball, block), studio(ball)
    share = np.sum(id_map(both, 0) == 0) / np.sum(id_map(alone, 0) == 0)
    assert 0.1 < share < 0.9
    assert visible_shares(both)[0] == pytest.approx((share, 1))
    assert visible_shares(both, groups=[0, 0]).tolist() == [[1.0]]


def test_a_cup_is_hollow():
    ball = body(places=[(0, 0, 2)], radius=0.3)
    cup = body(Shape.CUP, [(0, 0, 2)])
    tipped = replace(cup, rotations=turned_about((1, 0, 0), -np.pi / 2))
    assert visible_shares(studio(ball, cup, eye=(0, -12, 3)))[0, 0] == 0
    assert visible_shares(studio(ball, tipped, eye=(0, -12, 3)))[0, 0] == 1


def test_an_unknown_renderer_or_frame_is_refused_before_any_picture():
    with pytest.raises(InputError, match="builtin or blender"):
        render(studio(body()), "povray")
    with pytest.raises(InputError, match="no frame 1"):
        render(studio(body()), frames=[0, 1])
