"""What training may learn from, and that it resumes exactly."""

import json
import shutil
import subprocess
import sys
import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import load_file
from support.command import run

from stillthere.formats.cater_classes import SNITCH_CLASS
from stillthere.formats.lacater import Perception, perception_bytes, read_labels, read_perception
from stillthere.formats.snapshots import read_snapshot
from stillthere.reasoning.learned.architectures import TITLES
from stillthere.reasoning.learned.networks import build_network
from stillthere.research.splits import Split
from stillthere.research.training import run as running
from stillthere.research.training.batches import training_batch
from stillthere.research.training.detector_errors import DetectorErrors
from stillthere.research.training.learner import VISIBLE, Learner
from stillthere.research.training.lessons import Material, open_lessons, prepare_lessons
from stillthere.research.training.recipes import Setting, make_recipe
from stillthere.research.training.soap import Soap

PERFECT = "perfect_perception"
both_presets = pytest.mark.parametrize("preset", ["quick", "paper"])


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("lacater")
    assert run("simulate", folder, "--train", 6, "--val", 3, "--test", 2, "--workers", 1).code == 0
    return folder


@pytest.fixture(scope="module")
def lessons(data):
    split = Split(data / "train_data")
    return open_lessons(prepare_lessons(Material(split, split.folder / PERFECT), data, 1))


def small(preset, model="opnet", setting=Setting.PERFECT, **more):
    recipe = make_recipe(preset, model, setting, **more)
    sizes = {"who_width": 32, "where_width": 16, "lift_width": 8, "feedforward_width": 8}
    return replace(recipe, architecture=replace(recipe.architecture, **sizes), batch=4)


def gradients(recipe, batch, share_done=0.0):
    torch.manual_seed(0)
    learner = Learner(recipe)
    sum(learner.losses(batch, share_done)).backward()
    return {name: p.grad for name, p in learner.named_parameters() if p.grad is not None}


def are_equal(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[k], second[k]) for k in first)


def weights_in(folder):
    return load_file(folder / "weights.safetensors")


def test_who_holds_the_snitch_never_reaches_training(data, lessons, tmp_path):
    """Scene files and the other objects' labels are all that could supervise the attention."""
    split = Split(shutil.copytree(data / "train_data", tmp_path / "split"))
    shutil.rmtree(split.folder / "scenes")
    for path in split.folder.glob("labels/*"):
        labels = json.loads(path.read_text())
        path.write_text(json.dumps({k: v for k, v in labels.items() if "spl" in k}))
    bare = open_lessons(prepare_lessons(Material(split, split.folder / PERFECT), tmp_path, 1))
    assert bare.tobytes() == lessons.tobytes()


def test_attention_learns_only_through_the_box(lessons):
    recipe = small("paper")
    learner, batch = Learner(recipe), training_batch(lessons, recipe, 0)
    choosing = learner.network.object_to_track_prediction.weight
    sum(learner.losses(batch, 0)).backward()
    assert choosing.grad.any()
    learner.zero_grad()
    learner.network.prediction_layer.weight.data.zero_()
    sum(learner.losses(batch, 0)).backward()
    assert not choosing.grad.any()


@pytest.mark.parametrize("seed", range(8))
def test_the_guide_starts_by_favouring_the_snitch_in_view_over_empty_rows(seed, lessons):
    recipe = small("quick", setting=Setting.VISIBLE)
    batch = training_batch(lessons, recipe, 0)
    torch.manual_seed(seed)
    learner = Learner(recipe)
    logits = torch.zeros(batch.rows.shape[:3], requires_grad=True)
    guidance = learner._guidance(batch.rows, logits.softmax(dim=2), batch.boxes)
    guidance[batch.subtasks == VISIBLE].sum().backward()
    pulls = -logits.grad
    assert pulls[..., 0].sum() > 0 > pulls[batch.rows[..., 4] == 0].sum()


@both_presets
@pytest.mark.parametrize("model", TITLES)
def test_hidden_labels_move_no_gradient_in_the_visible_only_setting(preset, model, lessons):
    recipe = small(preset, model, Setting.VISIBLE)
    batch = training_batch(lessons, recipe, 0)
    hidden = batch.subtasks != VISIBLE
    other = batch._replace(
        boxes=torch.where(hidden[..., None], -1 - batch.boxes, batch.boxes),
        subtasks=torch.where(hidden, batch.subtasks % 3 + 1, VISIBLE),
    )
    assert are_equal(gradients(recipe, batch), gradients(recipe, other))
    told_all = replace(recipe, setting=Setting.DETECTOR)
    assert not are_equal(gradients(told_all, batch), gradients(told_all, other))


def test_hidden_labels_choose_no_weights_in_the_visible_only_setting(lessons, tmp_path):
    recipe, other = small("quick", "lstm", Setting.VISIBLE, steps=3), lessons.copy()
    other["boxes"][other["subtasks"] != VISIBLE] = (0, 0, 320, 240)
    for name, each in (("a", lessons), ("b", other)):
        running.train(recipe, each, each, tmp_path / name)
    assert (tmp_path / "a/curves.csv").read_text() == (tmp_path / "b/curves.csv").read_text()
    assert are_equal(weights_in(tmp_path / "a"), weights_in(tmp_path / "b"))


def test_the_papers_visible_only_loss(lessons):
    recipe = small("paper", "lstm", Setting.VISIBLE)
    learner, batch = Learner(recipe), training_batch(lessons, recipe, 0)
    boxes = learner(batch.rows).boxes.detach().numpy()
    errors = np.abs(boxes - batch.boxes.numpy())[batch.subtasks == VISIBLE].sum() / boxes.size
    moves = np.square(boxes[:, 1:] - boxes[:, :-1]).sum(axis=2).mean()
    assert learner.losses(batch, 0)[0].item() == pytest.approx(errors + 0.5 * moves, rel=1e-5)


def test_the_papers_schedule():
    recipe = make_recipe("paper", "opnet", Setting.PERFECT)
    assert (recipe.round_steps(9300), recipe.total_steps(9300)) == (582, 160 * 582)
    assert running.rate_after_plateaus(1, [3, 2, 2, 2]) == 1
    assert running.rate_after_plateaus(1, [3, 2, 2, 2, 2, 1, 4, 4, 4]) == pytest.approx(0.64)


def test_tied_weights_are_a_plain_opnet_that_treats_all_rows_alike():
    recipe = small("quick")
    learner, plain = Learner(recipe), build_network(recipe.architecture)
    plain.load_state_dict(learner.weights())
    inputs, order = torch.rand(2, 6, 15, 5), [0, *range(14, 0, -1)]
    assert torch.allclose(plain(inputs).boxes, learner(inputs).boxes, atol=1e-6)
    attention = plain(inputs).attention
    assert attention[..., 1:].std(dim=2).min() > 1e-4
    assert torch.allclose(plain(inputs[:, :, order]).attention, attention[..., order], atol=1e-6)


def test_mirroring_moves_rows_and_labels_together(lessons):
    recipe = replace(small("quick"), batch=6, aims_mid_pixel=False)
    rows, boxes, _ = training_batch(lessons, recipe, 0)
    assert not torch.equal(rows, training_batch(lessons, replace(recipe, mirror=False), 0).rows)
    is_seen = rows[..., 0, 4] == 1
    assert torch.allclose(rows[..., 0, :4][is_seen], boxes[is_seen], atol=1e-6)
    assert not rows[rows[..., 4] == 0].any()


def test_soap_solves_what_adam_cannot_in_as_many_steps():
    def error(optimizer):
        torch.manual_seed(0)
        inputs = torch.randn(200, 1) + 0.02 * torch.randn(200, 6)
        wanted, weight = inputs @ torch.randn(6, 3), torch.zeros(3, 6, requires_grad=True)
        stepper = optimizer([weight], 0.05)
        for step in range(600):
            stepper.param_groups[0]["lr"] = 0.1 * (1 - step / 600)
            stepper.zero_grad()
            (loss := (inputs @ weight.T - wanted).square().mean()).backward()
            stepper.step()
        return loss.item()

    assert error(Soap) < error(torch.optim.Adam) / 10


@pytest.mark.parametrize(
    ("preset", "model"), [("quick", "opnet"), ("paper", "transformer-lstm")], ids=str
)
def test_a_run_that_stops_again_and_again_ends_the_same(
    preset, model, lessons, tmp_path, monkeypatch
):
    monkeypatch.setattr(running, "CHECKPOINT_EVERY_S", 0)
    monkeypatch.setattr(running, "write_curves", lambda *_: None)
    recipe = small(preset, model, steps=24 if preset == "quick" else 7)

    def stop_now_and_then(_, step, total):
        if step % 5 == 3:
            raise KeyboardInterrupt

    running.train(recipe, lessons, lessons[:2], tmp_path / "whole")
    stops = 0
    while not (tmp_path / "broken/weights.safetensors").exists():
        try:
            running.train(
                recipe, lessons, lessons[:2], tmp_path / "broken", "cpu", stop_now_and_then
            )
        except KeyboardInterrupt:
            stops += 1
    assert stops
    whole, broken = (
        read_snapshot(tmp_path / name / "checkpoint.npz", "training")["learner"]
        for name in ("whole", "broken")
    )
    assert all(np.array_equal(whole[name], broken[name]) for name in whole)
    assert are_equal(weights_in(tmp_path / "whole"), weights_in(tmp_path / "broken"))


def test_a_killed_command_resumes_to_the_same_weights(data, tmp_path, monkeypatch):
    # Both runs must start with as many threads, and a Dask cluster leaves its own limits behind.
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS"):
        monkeypatch.setenv(name, str(torch.get_num_threads()))
    command = ["train", str(data), "--steps", "40", "--device", "cpu", "-o"]
    killed, whole = tmp_path / "killed", tmp_path / "whole"
    with subprocess.Popen([sys.executable, "-m", "stillthere", *command, killed]) as process:
        while process.poll() is None and not (killed / "curves.csv").exists():
            time.sleep(0.01)
        process.kill()
    assert 0 < read_snapshot(killed / "checkpoint.npz", "training")["step"] < 40
    assert (run(*command, killed).code, run(*command, whole).code) == (0, 0)
    assert are_equal(weights_in(killed), weights_in(whole))

    names = {path.name for path in whole.glob("[!.]*")}
    assert names == {"weights.safetensors", "checkpoint.npz", "curves.csv", "curves.png"}
    losses = np.loadtxt(whole / "curves.csv", delimiter=",", skiprows=1, usecols=2)
    assert losses[-1] < losses[0]
    assert "seed = 0, not 1" in run(*command, whole, "--seed", 1).err
    assert "other videos" in run(*command, whole, "--limit", 2).err

    scoring = "evaluate", data / "test_data", "--weights", whole / "weights.safetensors"
    assert json.loads(run(*scoring, "--model", "opnet", "--json", "--workers", 1).out)["overall"][
        "iou"
    ]
    assert "weights of opnet, not of lstm" in run(*scoring, "--model", "lstm").err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model", "oracle"], "no learned model 'oracle'"),
        (["--model", "lstm", "--is-cone"], "Only the two OPNets"),
        (["--setting", "detector"], "--perception, or"),
        (["--errors", PERFECT], "has no errors"),
        (["--setting", "visible", "--perception", "nothing"], "neither a folder"),
        (["--device", "tpu"], "no device"),
    ],
)
def test_bad_options_leave_nothing_behind(options, message, data, tmp_path):
    outcome = run("train", data, *options, "-o", tmp_path / "run")
    assert (outcome.code, message in outcome.err) == (1, True)
    assert not (tmp_path / "run").exists()


def test_a_folder_of_other_files_is_left_alone(data, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    assert "something other than a run" in run("train", data, "-o", tmp_path).err
    assert "has no train_data" in run("train", tmp_path, "-o", tmp_path / "run").err


def test_drawn_errors_are_the_measured_ones(data, tmp_path):
    """This detector never finds the snitch, and puts all other left edges a tenth too far right."""
    val, train = Split(data / "val_data"), Split(data / "train_data")
    for name in val.labelled_names():
        perfect, seen = read_perception(val.folder / PERFECT / f"{name}.pkl"), Perception([], [])
        for boxes, classes in zip(perfect.boxes, perfect.classes, strict=True):
            boxes[:, 0] += (boxes[:, 2] - boxes[:, 0]) / 10
            seen.boxes.append(boxes[classes != SNITCH_CLASS])
            seen.classes.append(classes[classes != SNITCH_CLASS])
        (tmp_path / f"{name}.pkl").write_bytes(perception_bytes(seen))
    errors, name = DetectorErrors.measure(val, tmp_path), train.labelled_names()[0]
    perfect = read_perception(train.folder / PERFECT / f"{name}.pkl")
    drawn = errors.draw(read_labels(train.labels_path(name)), perfect, name)

    def mean_width(perception):
        boxes = np.vstack(perception.boxes)[np.concatenate(perception.classes) != SNITCH_CLASS]
        return (boxes[:, 2] - boxes[:, 0]).mean()

    snitches = [np.sum(np.concatenate(p.classes) == SNITCH_CLASS) for p in (drawn, perfect)]
    assert snitches[0] < 0.2 * snitches[1]
    assert mean_width(drawn) / mean_width(perfect) == pytest.approx(0.9, abs=0.02)
