"""The second opinion of a detector that was taught from few boxes."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from support.shapes import SIZE, box_of, draw

import stillthere
from stillthere import Box
from stillthere.core.errors import ModelError
from stillthere.detection.examples import marked_examples
from stillthere.detection.props import hand
from stillthere.detection.verifier import Verifier
from stillthere.detection.verifying import with_verifier

BALL, TABLE, CUP, STRANGER = np.eye(4, dtype=np.float32)


def fitted(objects, background):
    is_object = np.arange(len(objects) + len(background)) < len(objects)
    return Verifier.fitted(None, np.array([*objects, *background]), is_object)


def test_what_is_unlike_every_sample_is_not_believed():
    beliefs = fitted([BALL], [TABLE]).belief(np.array([BALL, TABLE, STRANGER]))
    assert beliefs == pytest.approx([0.9, 0, 0], abs=0.06)


def test_what_was_background_is_believed_once_it_is_marked():
    both = fitted([CUP], [TABLE]).after(fitted([BALL], [TABLE, CUP, CUP]))
    assert both.belief(np.array([BALL, CUP, TABLE])) == pytest.approx([0.9, 0.9, 0], abs=0.06)


def test_refitting_learns_a_new_view_and_stores_none():
    old, turned = fitted([BALL], [TABLE]), (0.6 * BALL + 0.8 * STRANGER)[None]
    new = old.refitted(turned.repeat(9, axis=0), np.ones(9, bool))
    assert new.belief(turned) > old.belief(turned) + 0.2
    assert np.array_equal(new.codes, old.codes)


def test_a_box_that_the_verifier_does_not_know_is_refused(taught):
    detector, picture = stillthere.load_detector(taught.path), draw(("cone", 45, 90))
    stranger = replace(detector.verifier, weights=detector.verifier.weights * 0 - 1)
    assert detector.detect(picture).labels == ("cone",)
    assert not len(replace(detector, verifier=stranger).detect(picture))


def test_without_the_verifiers_model_teaching_warns_and_goes_on(taught, monkeypatch, tmp_path):
    def offline(*_):
        raise ModelError("cannot fetch the model")

    monkeypatch.setattr("stillthere.detection.verifier.locate", offline)
    with pytest.raises(ModelError, match="cannot fetch"):
        stillthere.load_detector(taught.path)
    monkeypatch.undo()
    bare = replace(stillthere.load_detector(taught.path), verifier=None)
    monkeypatch.setattr("stillthere.detection.verifier.locate", offline)
    examples = marked_examples(stillthere.open_video(taught.video), {0: {"ball": (1, 1, 9, 9)}})
    with pytest.warns(UserWarning, match="more false boxes"):
        with_verifier(bare, examples, None, print).save(tmp_path / "bare.safetensors")
    loaded = stillthere.load_detector(tmp_path / "bare.safetensors")
    assert loaded.detect(draw(("cone", 45, 90))).labels == ("cone",)


@pytest.mark.parametrize("zoom", [0.55, 1.8])
def test_a_thing_is_found_nearer_and_farther(taught, zoom):
    warp = cv2.getRotationMatrix2D((96, 72), 0, zoom)
    picture = cv2.warpAffine(draw(("cone", 96, 72)), warp, SIZE, borderMode=cv2.BORDER_REPLICATE)
    (box,) = stillthere.load_detector(taught.path).detect(picture).boxes
    assert Box(*box).iou(Box.around(96, 72, 48 * zoom, 56 * zoom)) > 0.5


def test_a_hand_is_no_object_and_does_not_hide_what_half_shows(taught):
    layer = hand(SIZE, np.array([96, 92]), 34, np.random.default_rng(3))
    detector = stillthere.load_detector(taught.path)
    bare, held = (
        np.where(layer[..., 3:] > 127, layer[..., :3], picture)
        for picture in (draw(), draw(("cone", 96, 72)))
    )
    assert (layer[44:100, 72:120, 3] > 127).mean() > 0.25
    assert not len(detector.detect(bare))
    (box,) = detector.detect(held).boxes
    assert Box(*box).iou(box_of("cone", 96, 72)) > 0.5
