"""The shipped `cater` detector, and the pictures and training that make it."""

import csv
import pickle
from itertools import product

import numpy as np
import pytest
from PIL import Image
from support.command import run

from stillthere import load_detector
from stillthere.core.box_arrays import clipped, overlaps
from stillthere.detection import cater
from stillthere.detection.loading import SHIPPED, detector_file
from stillthere.formats.cater_classes import KINDS, SNITCH_CLASS
from stillthere.research.cater_detector.crops import draw_batch
from stillthere.research.cater_detector.pictures import random_picture
from stillthere.research.cater_detector.spoiling import ffmpeg_gif
from stillthere.simulation.cater import Part

SIZE = (320, 240)


@pytest.fixture(scope="module")
def pictures():
    return [random_picture(Part.VAL, number) for number in range(12)]


def test_each_cell_of_a_crop_lies_in_its_own_box(pictures):
    batch = draw_batch(np.random.default_rng(0), pictures, 24, 112)
    middles = (np.stack([batch.cells % 28, batch.cells // 28 % 28], axis=1) + 0.5) * cater.STRIDE
    assert len(middles) > 1000
    assert (middles > batch.boxes[:, :2] - 2).all() and (middles < batch.boxes[:, 2:] + 2).all()


def test_a_gif_keeps_the_mean_colour():
    flat = np.full((32, 32, 3), (200, 120, 40), np.uint8)
    dithered = ffmpeg_gif(np.random.default_rng(0), flat).reshape(-1, 3)
    assert dithered.std(axis=0).min() > 5
    assert dithered.mean(axis=0) == pytest.approx(flat[0, 0], abs=20)


@pytest.mark.parametrize("class_id", [0, 77, SNITCH_CLASS, 192])
def test_cells_that_agree_give_one_object_and_a_lone_cell_none(class_id):
    outputs = np.full((60, 80, cater.OUTPUTS), -9.0)
    for row, column in (*product((9, 10, 11), (19, 20, 21)), (40, 40)):
        x, y = (column + 0.5) * 4, (row + 0.5) * 4
        reaches = np.abs(np.array([70, 30, 100, 56]) - (x, y, x, y))
        outputs[row, column, :5] = (3, *np.log(reaches / cater.USUAL_REACH_PX))
        for columns, trait in zip(cater.TRAIT_COLUMNS, cater.TRAITS[class_id], strict=True):
            outputs[row, column, columns][trait] = 9
    boxes, _, class_ids, accepted = cater.voted(outputs, SIZE)
    assert boxes[accepted] == pytest.approx(np.array([[70, 30, 100, 56]]))
    assert class_ids[accepted].tolist() == [class_id]


def test_training_resumes_and_its_file_gives_what_pytorch_gives(pictures, tmp_path):
    torch = pytest.importorskip("torch")
    from stillthere.research.cater_detector.training import train

    checkpoint = tmp_path / "checkpoint.pt"
    first = train(pictures, 0.005, checkpoint, False, print)
    network = train(pictures, 0.005, checkpoint, True, print)
    assert torch.equal(first.head.weight, network.head.weight)
    network.detector().save(tmp_path / "own.safetensors")
    image = pictures[0].image
    expected = network(torch.from_numpy(cater.network_input(image, 0, 240)[None]))[0]
    outputs = load_detector(tmp_path / "own.safetensors").outputs(image)
    np.testing.assert_allclose(outputs, expected.detach().numpy(), atol=1e-3)


def test_a_file_named_cater_wins_and_a_folder_does_not(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "cater").mkdir()
    assert detector_file("cater") == SHIPPED["cater"]
    (tmp_path / "cater").rmdir()
    (tmp_path / "cater").touch()
    assert detector_file("cater").resolve() == tmp_path / "cater"


def test_shipped_file_is_small_and_has_the_class_ids_of_la_cater():
    classes = load_detector("cater").classes
    assert SHIPPED["cater"].stat().st_size < 10e6
    assert (len(classes), classes[0], classes[SNITCH_CLASS]) == (193, KINDS[0].name, "snitch")


@pytest.mark.parametrize("is_gif", [False, True])
def test_shipped_detector_finds_and_names_objects_in_fresh_renders(pictures, is_gif):
    detector, rng = load_detector("cater"), np.random.default_rng(0)
    hits, names, snitches, extras = [], [], [], 0
    for picture in pictures:
        found = detector.detect(ffmpeg_gif(rng, picture.image) if is_gif else picture.image)
        fits, clear = overlaps(clipped(picture.boxes, SIZE), found.boxes), picture.shares > 0.7
        is_named = (found.class_ids[fits.argmax(axis=1)] == picture.class_ids) & (fits.max(1) > 0.5)
        hits += list(fits.max(axis=1)[clear] > 0.5)
        names += list(is_named[clear])
        snitches += list(is_named[clear & (picture.class_ids == SNITCH_CLASS)])
        extras += (fits.max(axis=0) < 0.5).sum()
    assert np.mean(hits) > 0.9 and np.mean(names) > 0.65 and np.mean(snitches) > 0.8
    assert extras <= 6


def test_shipped_detector_takes_any_shape_of_picture_and_pickles(pictures):
    detector = load_detector("cater")
    for shape in ((1, 1), (3, 500), (333, 71)):
        assert not len(detector.detect(np.full((*shape, 3), 128, np.uint8)))
    image = pictures[0].image
    assert (
        pickle.loads(pickle.dumps(detector)).detect(image).labels == detector.detect(image).labels
    )


@pytest.mark.parametrize("model", ["belief", "opnet"])
def test_shipped_detector_tracks_the_snitch_by_name(pictures, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    lone = (each for each in pictures if (each.class_ids == SNITCH_CLASS).sum() == 1)
    picture = max(lone, key=lambda each: (each.ids == 0).sum())
    (tmp_path / "frames").mkdir()
    for number in range(6):
        Image.fromarray(picture.image).save(f"frames/{number}.png")
    options = f"--fps 24 --detector cater --target snitch --model {model} -o snitch.csv"
    outcome = run("track", "frames", *options.split())
    assert outcome.code == 0, outcome.err
    *_, row = csv.DictReader((tmp_path / "snitch.csv").read_text().splitlines())
    box = np.array([[float(row[key]) for key in ("x1", "y1", "x2", "y2")]])
    assert row["state"] == "visible" and overlaps(box, picture.boxes[:1]) > 0.6


def test_shipped_detector_refuses_to_learn(pictures, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(pictures[0].image).save("clip.gif")
    adapting = run("adapt", "cater", "clip.gif")
    teaching = run("teach", "clip.gif", "--box=a=9,9,50,50", "--detector", "cater", "-o", "a.st")
    assert "cater detector is fixed" in adapting.err and "cater detector is fixed" in teaching.err
    assert [path.name for path in tmp_path.iterdir()] == ["clip.gif"]


def test_a_project_in_another_folder_keeps_the_shipped_name(tmp_path, monkeypatch):
    from stillthere.sources.settings import Settings
    from stillthere.tracking.project import Project
    from stillthere.tracking.project_file import project_text

    monkeypatch.chdir(tmp_path)
    project = Project(video=None, settings=Settings(detector="cater", classes=("snitch",)))
    assert '"detector": "cater"' in project_text(project, tmp_path / "a" / "b.stillthere.json")
