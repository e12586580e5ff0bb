import cv2
import numpy as np
import pytest
from support.command import run
from support.shapes import FPS, SIZE, box_of, draw, hurry, write_video

import stillthere
from stillthere.detection.features import Features
from stillthere.detection.networks import embedding_input
from stillthere.video import VideoWriter


def at_dusk(*things):
    return cv2.GaussianBlur((draw(*things) * (0.65, 0.65, 0.8)).astype(np.uint8), (0, 0), 1.2)


@pytest.fixture(scope="module")
def evening(tmp_path_factory):
    path = tmp_path_factory.mktemp("evening") / "evening.mp4"
    with VideoWriter(path, SIZE, FPS, crf=12) as writer:
        for step in range(16):
            writer.write(at_dusk(("ball", 30 + 5 * step, 115), ("cone", 150 - 5 * step, 50)))
    return path


def margin(detector, picture, thing):
    """How far the thing's own class scores above the background's level."""
    rows = Features(detector.backbone, picture).regions(np.array([box_of(*thing)]))
    scores = detector.embedding.decision_function(embedding_input(detector.describer(rows)[0]))
    return scores[0, detector.classes.index(thing[0])] - 1


def test_adapting_widens_the_margins_in_the_new_light_and_keeps_the_old(
    taught, evening, tmp_path, monkeypatch
):
    hurry(monkeypatch)
    before, path = taught.path.read_bytes(), tmp_path / "better.safetensors"
    outcome = run("adapt", taught.path, evening, "-o", path)
    assert outcome.code == 0, outcome.err
    assert taught.path.read_bytes() == before
    old, new = map(stillthere.load_detector, (taught.path, path))
    assert len(new.embedding.prototypes_) == len(old.embedding.prototypes_)

    things = ("ball", 150, 40), ("cone", 50, 90)
    was, now = (min(margin(d, at_dusk(*things), thing) for thing in things) for d in (old, new))
    assert now > was
    for picture in (draw(*things), at_dusk(*things)):
        assert sorted(new.detect(picture).labels) == ["ball", "cone"]
    sheet = cv2.imread(str(tmp_path / "better.sheet.png"))
    assert (np.abs(sheet.astype(int) - (16, 130, 156)).sum(axis=2) < 30).sum() > 5000  # Dim balls.


def test_only_grow_adds_prototypes(taught, evening, monkeypatch):
    hurry(monkeypatch, steps=10)
    monkeypatch.setattr("stillthere.detection.refitting.POOR_SCORE", 100)
    monkeypatch.setattr("stillthere.detection.refitting.PASSES", 0.5)
    plain, grown = (stillthere.adapt(taught.path, evening, grow=grow) for grow in (False, True))
    assert plain.embedding.owners_.tolist() == [0, 0, 1, 1]
    assert grown.embedding.owners_.tolist() == [0, 0, 0, 1, 1, 1]
    assert "9,805,264" in run("adapt", "--help").out


def test_a_video_with_nothing_in_it_teaches_nothing(taught, tmp_path):
    empty = write_video(tmp_path / "empty.mp4", [()] * 6)
    outcome = run("adapt", taught.path, empty, "-o", tmp_path / "new.safetensors")
    assert (outcome.code, list(tmp_path.iterdir())) == (1, [empty])
    assert "finds nothing steadily" in outcome.err
