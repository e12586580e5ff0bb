import json
import subprocess
import sys

import cv2
import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file
from support.command import run
from support.shapes import SIZE, box_of, draw, hurry, write_video

import stillthere
from stillthere import Box, InputError, State
from stillthere.core.prompts import Prompt
from stillthere.sources import setup_for
from stillthere.sources.settings import Settings

ELSEWHERE = ("cone", 45, 90), ("ball", 110, 40), ("ball", 160, 110)


def assert_finds(detector, *things, among=()):
    found = detector.detect(draw(*among, *things))
    assert sorted(found.labels) == sorted(name for name, *_ in things)
    for thing in things:
        alike = [b for b, label in zip(found.boxes, found.labels, strict=True) if label == thing[0]]
        assert max(Box(*box).iou(box_of(*thing)) for box in alike) > 0.7


def test_it_finds_what_it_was_taught_in_new_places_and_nothing_else(taught):
    detector = stillthere.load_detector(taught.path)
    assert detector.classes == ("ball", "cone")
    assert "Examples: 3. Pictures: 1. Classes: ball, cone." in taught.outcome.out
    assert_finds(detector, *ELSEWHERE, among=[("bar", 110, 115)])
    assert_finds(detector)


def test_boxes_are_in_the_pictures_own_pixels_at_any_resolution(taught):
    large = cv2.resize(draw(("cone", 45, 90)), None, fx=4, fy=4)
    (box,) = stillthere.load_detector(taught.path).detect(large).boxes
    assert Box(*box).iou(box_of("cone", 45, 90).scaled(4, 4)) > 0.7


@pytest.mark.parametrize("shape", [(1, 1, 3), (2, 500, 3), (37, 11, 3)])
def test_odd_pictures_hold_nothing(taught, shape):
    assert not len(stillthere.load_detector(taught.path).detect(np.full(shape, 130, np.uint8)))


def test_a_class_is_added_although_it_was_once_background(taught, monkeypatch):
    hurry(monkeypatch)
    before = taught.path.read_bytes()
    marks = {0: {"bar": box_of(*taught.things[3])}}
    # The ball and the cones are on this frame too, and are not marked again.
    detector = stillthere.teach(taught.video, marks, base=taught.path)
    assert detector.classes == ("ball", "cone", "bar")
    assert_finds(detector, *ELSEWHERE, ("bar", 105, 115))
    assert taught.path.read_bytes() == before


def test_a_saved_detector_is_the_same_detector(taught, tmp_path):
    detector = stillthere.load_detector(taught.path)
    detector.save(tmp_path / "copy.safetensors")
    assert (tmp_path / "copy.safetensors").read_bytes() == taught.path.read_bytes()


def test_coco_output_is_read_by_pycocotools(taught, tmp_path):
    coco = pytest.importorskip("pycocotools.coco")
    path = tmp_path / "found.json"
    assert run("detect", taught.video, "--detector", taught.path, "-o", path).code == 0
    found = coco.COCO(str(path))
    assert [entry["name"] for entry in found.cats.values()] == ["ball", "cone"]
    assert len(found.imgs) == 2
    (ball,) = found.loadAnns(found.getAnnIds(imgIds=[2], catIds=[1]))
    assert ball["bbox"] == pytest.approx([18, 88, 24, 24], abs=4)


def test_mot_output_counts_from_one_and_a_lower_score_lets_more_through(taught):
    def rows(*more):
        args = "detect", taught.game, "--detector", taught.path, "--format", "mot", "-o", "-"
        return run(*args, "--end", 9, *more).out.splitlines()

    usual, more = rows(), rows("--min-score", 0)
    assert set(usual) < set(more)
    assert usual[0].startswith("1,-1,")
    assert min(float(row.split(",")[6]) for row in usual) > 0.25


def test_a_folder_may_hold_images_of_any_sizes(taught, tmp_path):
    for name, factor in (("a.png", 1), ("b.png", 2)):
        image = cv2.resize(draw(("cone", 45, 90)), None, fx=factor, fy=factor)
        cv2.imwrite(str(tmp_path / name), image[..., ::-1])
    small, large = stillthere.detect(tmp_path, taught.path, tmp_path / "found.json")
    assert large.boxes == pytest.approx(2 * small.boxes, abs=8)
    images = json.loads((tmp_path / "found.json").read_text())["images"]
    assert [(i["file_name"], i["width"]) for i in images] == [("a.png", 192), ("b.png", 384)]


def test_coco_has_the_folders_own_names_and_replaces_only_its_own(taught, tmp_path):
    for name in ("000001.png", "000002.png"):
        cv2.imwrite(str(tmp_path / name), draw())
    command = "detect", tmp_path, "--detector", taught.path, "-o", tmp_path / "found.json"
    (tmp_path / "found.json").write_text("mine")
    assert "--force" in run(*command).err
    assert (run(*command, "--force").code, run(*command).code) == (0, 0)
    images = json.loads((tmp_path / "found.json").read_text())["images"]
    assert [image["file_name"] for image in images] == ["000001.png", "000002.png"]


def test_teach_and_adapt_keep_a_file_that_is_not_theirs(taught, tmp_path):
    (mine := tmp_path / "mine.safetensors").write_text("mine")
    assert "--force" in run("teach", taught.video, "--box", "a=9,9,40,40", "-o", mine).err
    assert "--force" in run("adapt", taught.path, taught.video, "-o", mine).err
    assert mine.read_text() == "mine"


def test_detecting_needs_no_pytorch(taught):
    code = "import stillthere, sys; stillthere.detect(*sys.argv[1:]); exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, taught.video, taught.path], check=True)


@pytest.mark.parametrize("mode", [["--live"], []])
def test_track_finds_the_target_and_its_holder_by_itself(taught, tmp_path, mode):
    path = tmp_path / "ball.csv"
    args = "--detector", taught.path, "--target", "ball", "-o", path
    assert run("track", taught.game, *args, *mode).code == 0
    result = stillthere.read_result(path)
    rows = list(result.rows("ball"))
    assert [rows[n].state for n in (0, 18, 33)] == [State.VISIBLE, State.CARRIED, State.VISIBLE]
    assert rows[18].box.center_x == pytest.approx(104, abs=8)
    assert result.meta["models"] == {
        str(taught.path): stillthere.load_detector(taught.path).revision
    }


def test_of_two_alike_the_target_stays_with_its_own(taught, tmp_path):
    both = [("ball", 40, 40), ("ball", 150, 100)]
    video = write_video(tmp_path / "two.mp4", [both[:1]] * 2 + [both] * 8 + [both[1:]] * 3)
    with pytest.warns(UserWarning, match="more than one ball"):
        result = stillthere.track(video, detector=taught.path, target="ball", live=True)
    assert not any(row.box and row.box.center_x > 100 for row in result.rows())


def test_a_restored_source_keeps_the_ids_of_what_is_in_view(taught):
    setup = setup_for(Settings(detector=taught.path, classes=("ball",)))
    video = stillthere.open_video(taught.video)
    first, second = setup.make([Prompt(1)], 50), setup.make([Prompt(1)], 2)
    before = first.observe(video.frame(0), {})
    second.restore(first.snapshot())
    after = second.observe(video.frame(1), {})
    assert {each.id for each in before.sightings} == {1, 50, 51}
    assert all(after.find(each.id).box.iou(each.box) > 0.9 for each in before.sightings)


def cut_short(source, path):
    path.write_bytes(source.read_bytes()[:100_000])


def one_byte_changed(source, path):
    content = bytearray(source.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def from_the_future(source, path):
    with safe_open(source, "numpy") as file:
        header = json.loads(file.metadata()["stillthere"]) | {"version": 99}
    save_file(load_file(source), path, {"stillthere": json.dumps(header)})


@pytest.mark.parametrize(
    ("spoil", "words"),
    [
        (cut_short, "is damaged"),
        (one_byte_changed, "is damaged"),
        (lambda _, path: path.write_bytes(b""), "is damaged"),
        (lambda _, path: save_file({"w": np.zeros(2)}, path), "is not a stillthere detector"),
        (from_the_future, "version 99"),
        (lambda *_: None, "does not exist"),
    ],
)
def test_a_damaged_detector_is_refused_by_every_command(taught, tmp_path, spoil, words):
    path, output = tmp_path / "bad.safetensors", tmp_path / "out.csv"
    spoil(taught.path, path)
    for args in (
        ("detect", taught.video, "--detector", path),
        ("track", taught.video, "--detector", path, "--target", "ball"),
        ("teach", taught.video, "--box", "a=1,1,30,30", "--detector", path),
        ("adapt", path, taught.video),
    ):
        outcome = run(*args, "-o", output)
        assert (outcome.code, output.exists()) == (1, False)
        assert words in outcome.err


@pytest.mark.parametrize(
    ("args", "words"),
    [
        (("track", "--target", "duck"), "no class 'duck'"),
        (("track",), "Give --target"),
        (("track", "--target", "ball", "--box", "1,1,9,9"), "does not go with --detector"),
        (("detect", "--min-score", "7"), "from 0 to 1"),
        (("detect", "-o", "found.xyz"), "does not tell a format"),
        (("detect", "--limit", "3"), "is for an LA-CATER split"),
    ],
)
def test_wrong_options_are_named(taught, args, words):
    outcome = run(*args, taught.video, "--detector", taught.path)
    assert outcome.code == 1
    assert words in outcome.err


def test_no_output_may_replace_the_detector(taught):
    for args in (
        ("detect", taught.video, "--format", "mot", "--detector"),
        ("track", taught.video, "--format", "csv", "--target", "ball", "--detector"),
    ):
        assert "overwrite an input" in run(*args, taught.path, "-o", taught.path).err
    assert "overwrite an input" in run("adapt", taught.path, taught.game, "-o", taught.path).err


def test_a_picture_of_floats_is_refused(taught):
    with pytest.raises(InputError, match="uint8"):
        stillthere.load_detector(taught.path).detect(np.zeros((*SIZE, 3)))
