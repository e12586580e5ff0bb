import json
import pickle
from pathlib import Path

import numpy as np
import pytest

from stillthere.core.errors import InputError
from stillthere.formats import lacater
from stillthere.formats.cater_classes import KINDS, SNITCH, Kind
from stillthere.formats.cater_scenes import (
    cell_distance,
    floor_cell,
    read_scene,
    read_task_list,
    scene_text,
)
from stillthere.simulation.cater import WorldSettings, draw_world
from stillthere.simulation.cater_camera import scene_camera

REAL_SCENE = Path(__file__).parents[3] / "shared/data/cater/CATER_new_005780.json"


@pytest.fixture
def file(tmp_path):
    def file(content, name="sample.txt"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return file


@pytest.mark.parametrize(
    ("name", "class_id"),
    [
        ("large_blue_cone_metal", 0),
        ("medium_red_cube_rubber", 64 + 32 + 4 * 6 + 1),
        ("small_cyan_sphere_metal", 139),
        ("small_gold_spl_metal_Spl_0", 140),
        ("small_gray_cone_metal", 141),
        ("small_yellow_cylinder_rubber_SmoothCylinder-Short_1", 191),
    ],
)
def test_class_ids_follow_the_authors_table(name, class_id):
    assert Kind.named(name).class_id == class_id
    assert name.startswith(KINDS[class_id].name)


@pytest.mark.skipif(not REAL_SCENE.exists(), reason="the real CATER scene is absent")
def test_the_real_scene_reads_to_its_known_values():
    scene = read_scene(REAL_SCENE)
    held = [frame for frame, chain in enumerate(scene.holders(scene.snitch)) if chain]
    assert held == list(range(103, 120))
    assert not scene.carried(scene.snitch).any()
    assert scene.last_cell == 35

    camera = scene_camera(scene)
    assert camera.positions[0] == pytest.approx((7.462, -6.345, 5.800), abs=0.02)
    for thing in scene.objects:
        x, y, _ = camera.project(thing.locations[:1])[0]
        assert (x, y) == pytest.approx(thing.first_pixel[:2], abs=0.55)
        assert thing.locations[0, 2] == pytest.approx(thing.kind.rest_height, abs=1e-4)


def test_a_scene_survives_its_file(file):
    written = draw_world(WorldSettings(), 0).record
    read = read_scene(file(scene_text(written)))
    assert read.camera == written.camera
    for after, before in zip(read.objects, written.objects, strict=True):
        assert (after.label, after.moves) == (before.label, before.moves)
        assert after.locations == pytest.approx(before.locations, abs=1e-5)


def test_a_scene_without_its_camera_gets_one_from_its_pixels(file):
    document = json.loads(scene_text(draw_world(WorldSettings(), 1).record))
    true = document.pop("camera")
    fitted = scene_camera(read_scene(file(json.dumps(document))))
    assert fitted.positions[0] == pytest.approx(true, abs=0.15)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda scene: scene.pop("movements"), "'movements' is missing"),
        (lambda scene: scene["objects"][1]["locations"].pop("7"), "'7' is missing"),
        (lambda scene: scene["objects"][1].update(shape="torus"), "names no CATER object"),
        (lambda scene: scene.update(stillthere_version=2), "newer stillthere"),
        (lambda scene: scene.update(objects=[]), "no snitch"),
    ],
)
def test_a_damaged_scene_is_named(file, damage, message):
    document = json.loads(scene_text(draw_world(WorldSettings(), 0).record))
    damage(document)
    with pytest.raises(InputError, match=rf"sample\.txt.*{message}"):
        read_scene(file(json.dumps(document)))


def test_cells_count_along_x_then_y():
    corners = [(-3, -3), (2.9, -2.1), (-0.1, 0.1), (3, 3), (-9, 9)]
    assert [floor_cell(x, y) for x, y in corners] == [0, 5, 20, 35, 30]
    assert [cell_distance(5, 6), cell_distance(0, 35), cell_distance(7, 7)] == [6, 10, 0]


def test_task_lists(file):
    listed = file("CATER_new_000001.avi 35\r\n\r\nvideos/CATER_new_000002.avi\t0")
    assert read_task_list(listed) == {"CATER_new_000001": 35, "CATER_new_000002": 0}
    for bad in ("a.avi 36", "a.avi", "a.avi 1,2"):
        with pytest.raises(InputError, match=r"sample\.txt, line 2"):
            read_task_list(file(f"b.avi 1\n{bad}\n"))


def test_labels_are_corner_and_size_in_the_file(file):
    text = json.dumps({f"{SNITCH.name}_Spl_0": [[10, 20, 5, 6]] * 300}, separators=(",", ":"))
    labels = lacater.read_labels(file(text))
    assert labels.snitch_boxes[299].tolist() == [10, 20, 15, 26]
    assert lacater.labels_text(labels) == text


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([[1, 2, 3, 4]] * 300, "predictions"),
        ({"large_blue_cone_metal_Cone_0": [[1, 2, 3, 4]] * 300}, "no snitch"),
        ({f"{SNITCH.name}_Spl_0": [[1, 2, 3, 4]] * 299}, "299 of 300"),
        ({f"{SNITCH.name}_Spl_0": [[1, 2, 3]] * 300}, "four finite numbers"),
        ({f"{SNITCH.name}_Spl_0": [[1, 2, 3, None]] * 300}, "four finite numbers"),
    ],
)
def test_bad_labels_are_named(file, document, message):
    with pytest.raises(InputError, match=rf"sample\.txt.*{message}"):
        lacater.read_labels(file(json.dumps(document)))


def test_annotations_may_list_nothing_and_may_come_from_windows(file):
    masks = lacater.read_annotations(file("\ufeffa\t0,2,299,300\r\nb\t\r\nc\r\n"))
    assert lacater.annotations_text(masks) == "a\t0,2,299\nb\t\nc\t\n"


@pytest.mark.parametrize("line", ["b\t1,2", "b 1,2\n", "b\t1,x\n", "b\t-1\n", "b\t301\n", "a\t1\n"])
def test_a_bad_annotation_is_named_with_its_line(file, line):
    with pytest.raises(InputError, match=r"sample\.txt, line 2"):
        lacater.read_annotations(file("a\t0\n" + line))


def test_a_perception_may_mix_arrays_lists_and_empty_frames(file):
    boxes = [np.array([[1, 2, 3, 4]]), [[1, 2, 3, 4], np.array([5, 6, 7, 8])], []] * 100
    classes = [np.array([140]), [3, 3], np.array([])] * 100
    read = lacater.read_perception(file(pickle.dumps({"bb": boxes, "labels": classes})))
    again = lacater.read_perception(file(lacater.perception_bytes(read)))
    assert [frame.shape for frame in again.boxes[:3]] == [(1, 4), (2, 4), (0, 4)]
    assert [frame.tolist() for frame in again.classes[:3]] == [[140], [3, 3], []]


@pytest.mark.parametrize(
    ("document", "message"),
    [
        ([], "not a perception"),
        ({"bb": [[]] * 300}, "not a perception"),
        ({"bb": [[]] * 300, "labels": [[]] * 12}, "12 of 300"),
        ({"bb": [[[1, 2, 3, 4]]] * 300, "labels": [[]] * 300}, "frame 0.*class id"),
        ({"bb": [[[1, 2, 3, 4]]] * 300, "labels": [[193]] * 300}, "frame 0.*class id"),
    ],
)
def test_a_bad_perception_is_named(file, document, message):
    with pytest.raises(InputError, match=rf"sample\.txt.*{message}"):
        lacater.read_perception(file(pickle.dumps(document)))
