"""Masks and training sets, as other people's readers see them."""

import json
import shutil
from dataclasses import replace
from xml.etree.ElementTree import parse

import numpy as np
import pytest
import yaml
from PIL import Image
from support import outlined, toy
from support.boxes import oracle
from support.command import run

import stillthere
from stillthere import Box, InputError, Mask, Result, Row, State, TrackedFrame
from stillthere.core.masks import Masks

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")
CHANNELS = {"cap 1": toy.RED_CHANNEL, "cap 2": toy.GREEN_CHANNEL}
LENGTH = 30


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tracked")
    (frames := folder / "game").mkdir()
    for index in range(LENGTH):
        Image.fromarray(outlined.image(index)).save(frames / f"{index:02d}.png")
    boxes = dict(zip(CHANNELS, (toy.BALL, toy.GREEN), strict=True))
    path = folder / "game.csv"
    stillthere.track(frames, boxes, fps=toy.FPS, source=outlined.MaskSource, output=path)
    return path


@pytest.fixture(scope="module")
def result(saved):
    return stillthere.read_result(saved)


def export(saved, output, *flags):
    outcome = run("export", saved, "-o", output, *flags)
    assert outcome.code == 0, outcome.err
    return output


def truth(index, name):
    return outlined.pixels_of(index, CHANNELS[name])


def index_of(path):
    return int(str(path).removesuffix(".jpg")[-6:])


def made_of(*frames):
    """A result of rows that are given as (target, box, state, confidence), and its video."""
    tracked = [
        TrackedFrame(n, n, tuple(Row(n, n, *own[:3], confidence=own[3]) for own in rows))
        for n, rows in enumerate(frames)
    ]
    video = stillthere.open_video(np.zeros((len(frames), 50, 100, 3), np.uint8), 1)
    return Result(tracked, video.size, 1), video


def labels_in(folder):
    return {index_of(path.stem): path.read_text() for path in folder.glob("labels/*/*.txt")}


def test_the_masks_are_a_png_a_frame_with_a_number_for_each_target(saved, tmp_path):
    folder = export(saved, tmp_path / "masks", "--format", "masks")
    assert sorted(p.name for p in folder.iterdir()) == [f"{n:05d}.png" for n in range(LENGTH)]
    for index in range(LENGTH):
        with Image.open(folder / f"{index:05d}.png") as image:
            assert np.array_equal(image, truth(index, "cap 1") + 2 * truth(index, "cap 2"))
            assert image.getpalette()[:12] == [0, 0, 0, 128, 0, 0, 0, 128, 0, 128, 128, 0]
            assert json.loads(image.text["targets"]) == {"cap 1": 1, "cap 2": 2}
    export(saved, folder, "--format", "masks", "--whole")
    with Image.open(folder / "00029.png") as image:
        assert (np.array(image) == 1).sum() == 144 and not truth(29, "cap 1").any()


def test_pycocotools_reads_the_masks(saved, tmp_path):
    coco = oracle("pycocotools.coco").COCO(export(saved, tmp_path / "a.json"))
    assert len(coco.anns) == 2 * LENGTH
    for each in coco.anns.values():
        pixels = truth(each["image_id"] - 1, each["attributes"]["name"])
        assert np.array_equal(coco.annToMask(each), pixels) and each["area"] == pixels.sum()


def test_pycocotools_reads_the_polygons(saved, tmp_path):
    path = export(saved, tmp_path / "a.json", "--segmentation", "polygons", "--visible-only")
    coco = oracle("pycocotools.coco").COCO(path)
    assert LENGTH < len(coco.anns) < 2 * LENGTH
    for each in coco.anns.values():
        pixels = truth(each["image_id"] - 1, each["attributes"]["name"])
        assert (coco.annToMask(each) != pixels).sum() <= (0 if pixels.sum() > 40 else 4)


def test_datumaro_reads_cvats_masks(saved, result, tmp_path):
    path = export(saved, tmp_path / "a.xml", "--segmentation", "masks")
    (tmp_path / "images").mkdir()  # Datumaro insists on them.
    for index in range(LENGTH):
        shutil.copy(
            saved.parent / "game" / "00.png", tmp_path / "images" / f"frame_{index:06d}.png"
        )
    found = {
        (index_of(item.id), each.attributes["name"]): each.image
        for item in oracle("datumaro").Dataset.import_from(str(path), "cvat")
        for each in item.annotations
        if each.type.name == "mask"
    }
    assert found.keys() == {(row.frame, row.target) for row in result.rows() if row.mask}
    assert all(np.array_equal(pixels, truth(*key)) for key, pixels in found.items())


def test_datumaro_reads_cvats_polygons(saved, result, tmp_path):
    path = export(saved, tmp_path / "a.xml", "--segmentation", "polygons")
    found = {
        (index_of(item.id), each.attributes["name"]): each.points
        for item in oracle("datumaro").Dataset.import_from(str(path), "cvat")
        for each in item.annotations
        if each.type.name == "polygon" and not each.attributes["outside"]
    }
    rows = (row for row in result.rows() if row.mask)
    assert found == {(r.frame, r.target): np.ravel(r.mask.polygons()).tolist() for r in rows}
    assert len(parse(path).findall("track/polygon[@outside='1']")) == 1


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_supervision_reads_the_training_set(saved, result, tmp_path, format):
    folder = export(saved, tmp_path / "set", "--format", format, "--every", 3)
    read = oracle("supervision").DetectionDataset
    for split, indexes in (("train", range(0, 24, 3)), ("val", [24, 27])):
        images = str(folder / "images" / split)
        if format == "yolo":
            own = read.from_yolo(images, str(folder / "labels" / split), str(folder / "data.yaml"))
        else:
            own = read.from_coco(images, str(folder / "annotations" / f"instances_{split}.json"))
        assert own.classes == ["cap"] and sorted(map(index_of, own.image_paths)) == list(indexes)
        for path, image, found in own:
            index = index_of(path)
            assert np.abs(image[..., ::-1] - outlined.image(index).astype(int)).max() < 30
            boxes = [row.box for row in result.frames[index].rows]
            np.testing.assert_allclose(found.xyxy, boxes, atol=0.011)
            if format == "coco":
                assert np.array_equal(found.mask, [truth(index, name) for name in CHANNELS])


@pytest.mark.parametrize("format", ["yolo", "coco"])
def test_datumaro_reads_the_training_set(saved, result, tmp_path, format):
    folder = export(saved, tmp_path / "set", "--format", format, "--visible-only", "--val", 0.5)
    items = list(oracle("datumaro").Dataset.import_from(str(folder), format))
    splits = {index_of(item.id): item.subset for item in items}
    assert splits == {n: "train" if n < 15 else "val" for n in range(LENGTH)}
    for item in items:
        rows = [row for row in result.frames[index_of(item.id)].rows if row.mask]
        boxes = [each.points for each in item.annotations if each.type.name == "bbox"]
        np.testing.assert_allclose(sorted(boxes), [row.box for row in rows], atol=0.011)
        assert item.media.data.shape == (120, 160, 3)
        if format == "coco":
            masks = [each.image for each in item.annotations if each.type.name == "mask"]
            masks.sort(key=lambda pixels: pixels.any(axis=0).argmax())
            assert np.array_equal(masks, [truth(row.frame, row.target) for row in rows])


def test_yolos_polygon_takes_in_every_island(tmp_path):
    pixels = np.zeros((50, 100), bool)
    pixels[5:45, 5:40] = pixels[10:40, 60:90] = True
    result, video = made_of([("dog", Box(5, 5, 90, 45), State.VISIBLE, 1)])
    row = replace(result.frames[0].rows[0], masks=Masks(Mask.from_array(pixels)))
    result = replace(result, frames=[TrackedFrame(0, 0, (row,))])
    result.export(tmp_path / "set", "yolo", segmentation="polygons", video=video)
    corners = np.array(labels_in(tmp_path / "set")[0].split()[1:], float).reshape(-1, 2) * (100, 50)
    coco = oracle("pycocotools.mask")
    drawn = coco.decode(coco.frPyObjects([corners.ravel().tolist()], 50, 100))[..., 0]
    assert (drawn != pixels).sum() < 0.03 * pixels.sum()


def test_a_frame_that_would_teach_an_object_as_background_is_left_out(tmp_path):
    box, sure = Box(-10, 10, 20, 30), ("b", Box(50, 0, 100, 50), State.VISIBLE, 1)
    result, video = made_of(
        [("no", box, State.VISIBLE, 0.9), sure],
        [("no", box, State.VISIBLE, 0.3), sure],
        [("no", box, State.OCCLUDED, 0.3), sure],
        [("no", None, State.LOST, 0), sure],
        [sure],
        [("no", box, State.OCCLUDED, 0.9), sure],
        [("no", None, State.OUTSIDE, 0.9), sure],
    )
    with pytest.warns(UserWarning, match="4 of 7 frames are left out"):
        result.export(tmp_path / "set", "yolo", video=video, visible_only=True, min_confidence=0.5)
    with pytest.raises(InputError, match="No frame is left"):
        result.export(tmp_path / "set", "yolo", video=video, min_confidence=0.95)
    other = "0 0.75 0.5 0.5 1\n"
    assert labels_in(tmp_path / "set") == {0: "1 0.1 0.4 0.2 0.4\n" + other, 5: other, 6: other}
    assert len(list(tmp_path.glob("set/images/*/*.jpg"))) == 3
    assert yaml.safe_load((tmp_path / "set" / "data.yaml").read_text())["names"] == ["b", "no"]


def test_boxes_are_clipped_only_if_asked(tmp_path):
    boxes = Box(-10, 10, 20, 30), Box(-30, 10, -5, 30)
    result, _ = made_of(*([("a", box, State.VISIBLE, 1)] for box in boxes))
    for clip, expected in (
        (False, [[-10, 10, 30, 20], [-30, 10, 25, 20]]),
        (True, [[0, 10, 20, 20]]),
    ):
        result.export(tmp_path / "a.json", clip=clip)
        annotations = json.loads((tmp_path / "a.json").read_text())["annotations"]
        assert [each["bbox"] for each in annotations] == expected


def test_a_result_without_masks_exports_boxes_and_says_so_when_masks_are_asked_for(saved, tmp_path):
    for path in (saved, saved.with_suffix(".meta.json")):
        shutil.copy(path, tmp_path)
    export(tmp_path / saved.name, tmp_path / "a.json")
    assert json.loads((tmp_path / "a.json").read_text())["annotations"][0]["segmentation"] == []
    for flags in (["--format", "masks"], ["--format", "cvat", "--segmentation", "masks"]):
        outcome = run("export", tmp_path / saved.name, "-o", tmp_path / "out", *flags)
        assert outcome.code == 1 and "has no masks" in outcome.err
        assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-o", "yolo/"], "--format"),
        (["--format", "yolo"], "Name one with -o"),
        (["-o", "a.txt", "--every", 2], "--every does not go with a mot file"),
        (["-o", "set", "--format", "yolo", "--every", 0], "a whole number from 1"),
        (["-o", "set", "--format", "yolo", "--val", 1], "under 1"),
        (["-o", "set", "--format", "yolo", "--segmentation", "masks"], "polygons"),
        (["-o", "set", "--format", "coco", "--video", "nothing.mp4"], "nothing.mp4"),
    ],
)
def test_what_cannot_be_done_is_refused_and_leaves_nothing(
    saved, tmp_path, monkeypatch, flags, words
):
    monkeypatch.chdir(tmp_path)
    outcome = run("export", saved, *flags)
    assert outcome.code == 1 and words in outcome.err
    assert not list(tmp_path.iterdir())


def test_a_folder_with_other_files_is_kept(saved, tmp_path):
    folder = export(saved, tmp_path / "set", "--format", "masks")
    (folder / "notes.txt").write_text("mine")
    assert "--force" in run("export", saved, "-o", folder, "--format", "masks").err
    for place in (saved.parent, saved.parent / "game"):
        assert "an input" in run("export", saved, "-o", place, "--format", "yolo", "--force").err
    assert (folder / "notes.txt").exists()


def test_another_video_under_the_same_name_gives_no_images(result, tmp_path):
    other = toy.write_video(tmp_path / "other.mp4", 5)
    with pytest.raises(InputError, match="no longer the video"):
        replace(result, meta={**result.meta, "source": str(other)}).export(tmp_path / "set", "yolo")
    with pytest.raises(InputError, match="has no frame 5"):
        result.export(tmp_path / "set", "yolo", video=other)
    assert not (tmp_path / "set").exists()
