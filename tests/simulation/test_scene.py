import numpy as np
import pytest
from support.studio import EYE, body, camera, studio

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.simulation.meshes import mesh_of
from stillthere.simulation.outlines import depths, whole_boxes
from stillthere.simulation.pinhole import Camera
from stillthere.simulation.scene import Scene, Shape, turned_about

LEVEL = Camera.looking_at((0, -10, 0), (0, 0, 0), size=Size(200, 100), focal_px=100)


def test_right_in_the_world_is_right_in_the_picture_and_up_is_up():
    assert LEVEL.project([(1, 0, 2)])[0] == pytest.approx((110, 30, 10))


def test_a_moving_camera_projects_each_frame_from_its_own_pose():
    eyes = [(0, -10, 0), (0, 5, 0)]
    moving = Camera.looking_at(eyes, (0, 0, 0), size=Size(200, 100), focal_px=100)
    expected = np.array([(110, 50, 10), (80, 50, 5)])
    assert moving.project([(1, 0, 0), (1, 0, 0)]) == pytest.approx(expected)


def test_a_sphere_is_boxed_by_its_tangents():
    scene = Scene(LEVEL, (body(places=[(0, 0, 0)], radius=6),))
    # The tangents of a 6-8-10 triangle have a slope of 3/4.
    assert whole_boxes(scene, clip=False)[0, 0] == pytest.approx((25, -25, 175, 125))
    assert whole_boxes(scene)[0, 0] == pytest.approx((25, 0, 175, 100))
    assert depths(scene)[0, 0] == pytest.approx(10)


@pytest.mark.parametrize("shape", Shape)
def test_boxes_match_the_projected_mesh_in_any_pose(shape):
    rng = np.random.default_rng(0)
    places, turns = rng.uniform(-3, 3, (8, 3)), turned_about((1, 2, 0.5), rng.uniform(0, 6, 8))
    thing = body(shape, places, rotations=turns)
    scene = studio(thing, eye=EYE + rng.uniform(-1, 1, (8, 3)))
    points = np.einsum("tij,nj->nti", turns, mesh_of(thing).vertices) + places
    pixels = scene.camera.project(points)[..., :2]
    expected = np.hstack([pixels.min(axis=0), pixels.max(axis=0)])
    assert whole_boxes(scene, clip=False)[:, 0] == pytest.approx(expected, abs=0.3)


@pytest.mark.parametrize("place", [(40, 0, 0), (0, -20, 0)], ids=["beside", "behind"])
def test_a_body_out_of_view_has_a_box_of_no_area(place):
    x1, y1, x2, y2 = whole_boxes(Scene(LEVEL, (body(places=[place]),)))[0, 0]
    assert (x2 - x1) * (y2 - y1) == 0


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (studio, "no bodies"),
        (lambda: studio(body(), body(Shape.CONE, [(0, 0, 1)] * 2)), "poses of cone"),
        (lambda: studio(body(), eye=[EYE, EYE]), "2 poses for 1 frames"),
        (lambda: camera(eye=(0, 0, 5)), "straight up or down"),
        (lambda: camera(width=0), "is empty"),
        (lambda: body(radius=0), "no size"),
    ],
)
def test_an_impossible_scene_is_refused(make, words):
    with pytest.raises(InputError, match=words):
        make()
