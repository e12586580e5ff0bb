"""Faster R-CNN behind the same commands. A few steps show that it learns, not that it is good."""

from importlib.util import find_spec

import pytest
from support.command import run
from support.shapes import box_of, draw, hurry

import stillthere

needs_extra = pytest.mark.skipif(not find_spec("torchvision"), reason="`make test-rcnn` runs it")
CONE = "cone=56,22,104,78"


@pytest.mark.skipif(bool(find_spec("torchvision")), reason="the rcnn extra is installed")
def test_without_the_extra_the_error_says_how_to_get_it(taught, tmp_path):
    outcome = run("teach", taught.video, "--box", CONE, "--method", "rcnn", "-o", tmp_path / "d")
    assert outcome.code == 1
    assert 'pip install ".[rcnn]"' in outcome.err


def train_for(steps, monkeypatch):
    """A clock that ticks once a step, so that `minutes=1` does not depend on the machine."""
    ticks = (60 * tick / steps for tick in range(10**6))
    monkeypatch.setattr("stillthere.detection.rcnn.monotonic", lambda: next(ticks))


@needs_extra
def test_it_learns_and_goes_through_every_command(taught, tmp_path, monkeypatch):
    hurry(monkeypatch)
    train_for(80, monkeypatch)
    cones = [box_of(*thing) for thing in taught.things if thing[0] == "cone"]
    path, both = tmp_path / "rcnn.safetensors", tmp_path / "both.safetensors"
    detector = stillthere.teach(
        taught.video, {0: {"cone": cones}}, method="rcnn", minutes=1, output=path
    )
    picture = draw(("cone", 60, 80))
    found = stillthere.load_detector(path).detect(picture, min_score=0.05)
    assert stillthere.Box(*found.boxes[0]).iou(box_of("cone", 60, 80)) > 0.5
    assert found.boxes == pytest.approx(detector.detect(picture, min_score=0.05).boxes)

    assert run("detect", taught.video, "--detector", path, "-o", tmp_path / "a.json").code == 0
    assert run("track", taught.video, "--detector", path, "-o", tmp_path / "a.csv").code == 0
    assert "no prototypes" in run("adapt", path, taught.game, "--grow", "-o", both).err
    monkeypatch.setattr("stillthere.detection.rcnn.REFIT_STEPS", 2)
    monkeypatch.setattr("stillthere.detection.tubes.CONFIDENT_SCORE", 0.3)
    assert stillthere.adapt(path, taught.game).revision != detector.revision
    train_for(2, monkeypatch)
    more = "--box", "ball=18,88,42,112", "--detector", path, "--minutes", 1
    assert run("teach", taught.video, *more, "-o", both).code == 0
    assert stillthere.load_detector(both).classes == ("cone", "ball")


@needs_extra
def test_it_starts_from_a_users_own_faster_rcnn(taught, tmp_path, monkeypatch):
    import torch
    from torchvision.models.detection import FasterRCNN, backbone_utils

    pyramid = backbone_utils.resnet_fpn_backbone(backbone_name="resnet18", weights=None)
    state = FasterRCNN(pyramid, num_classes=91).state_dict()
    torch.save(state, tmp_path / "mine.pth")
    train_for(1, monkeypatch)
    marks, mine = {0: {"cone": (56, 22, 104, 78)}}, tmp_path / "mine.pth"
    detector = stillthere.teach(taught.video, marks, method="rcnn", backbone=mine, minutes=1)
    name = "roi_heads.box_head.fc6.weight"
    assert torch.allclose(detector.model.state_dict()[name].cpu(), state[name], atol=1e-3)

    mine.write_bytes(b"not weights")
    with pytest.raises(stillthere.ModelError, match="cannot take weights"):
        stillthere.teach(taught.video, marks, method="rcnn", backbone=mine)
