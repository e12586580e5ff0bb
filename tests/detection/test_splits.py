"""Teaching from an LA-CATER split, and writing a perception for one."""

import json

import numpy as np
import pytest
from support.command import run
from support.shapes import hurry

from stillthere.formats.cater_classes import SNITCH
from stillthere.formats.lacater import Labels, read_perception
from stillthere.research.split_examples import frame_example
from stillthere.research.splits import Split
from stillthere.simulation.cater import WorldSettings, draw_world
from stillthere.simulation.cater_labels import label_world
from stillthere.simulation.raytracer import visible_shares
from stillthere.simulation.rendering import render
from stillthere.video import VideoWriter


@pytest.mark.parametrize("has_scene", [True, False])
def test_what_cannot_be_seen_is_no_example(has_scene):
    hidden = clear = wrongly_taught = missed = 0
    for number in range(4):
        world = draw_world(WorldSettings(), number)
        labels, shares = label_world(world).labels, visible_shares(world.scene, rays_a_side=12)
        for frame in range(0, 300, 20):
            example = frame_example(None, labels, world.record if has_scene else None, frame)
            taught = np.array(
                [box in example.boxes.tolist() for box in labels.boxes[frame].tolist()]
            )
            hidden += (shares[frame] == 0).sum()
            clear += (shares[frame] > 0.6).sum()
            wrongly_taught += (taught & (shares[frame] == 0)).sum()
            missed += (~taught & (shares[frame] > 0.6)).sum()
    assert hidden > 20
    assert wrongly_taught <= 0.1 * hidden
    assert missed <= 0.02 * clear


def test_a_cones_box_hides_only_what_is_behind_the_cone():
    names = "large_red_cone_metal_Cone_0", f"{SNITCH.name}_Spl_0", "small_blue_cube_metal_Cube_0"
    boxes = np.array([[[100, 60, 170, 140], [125, 110, 145, 130], [100, 60, 116, 76]]], float)
    example = frame_example(None, Labels(names, boxes), None, 0)
    assert example.labels == ("large_red_cone_metal", "small_blue_cube_metal")


def test_teach_on_a_split_then_detect_then_evaluate(tmp_path, monkeypatch, taught):
    hurry(monkeypatch, views=30, steps=120)
    monkeypatch.setattr("stillthere.research.split_examples.MOST_A_VIDEO", 2)
    assert run("simulate", tmp_path, "--test", 1, "--workers", 1).code == 0
    split, path = Split(tmp_path / "test_data"), tmp_path / "cater.safetensors"
    assert "is missing" in run("teach", split.folder, "-o", path).err

    # A world that stands still, so that it takes one frame to render and to detect.
    world, (name,) = draw_world(WorldSettings(), 0), split.labelled_names()
    labels = json.loads(split.labels_path(name).read_text())
    split.labels_path(name).write_text(json.dumps({k: v[:1] * 300 for k, v in labels.items()}))
    split.scene_path(name).unlink()
    (image,) = render(world.scene, frames=[0])
    with VideoWriter(split.video_path(name), (320, 240), 24) as writer:
        for _ in range(300):
            writer.write(image)

    assert "no class of LA-CATER" in run("detect", split.folder, "--detector", taught.path).err
    assert run("teach", split.folder, "-o", path).code == 0
    assert run("detect", split.folder, "--detector", path, "-o", "found").code == 0
    found = read_perception(split.folder / "found" / f"{name}.pkl").classes[299]
    there = label_world(world).perception.classes[0]
    assert len(set(found) & set(there)) >= len(set(there)) - 2
    assert run("evaluate", split.folder, "--perception", "found", "--workers", 1).code == 0
    again = run("detect", split.folder, "--detector", path, "-o", "perfect_perception")
    assert "holds something other" in again.err
