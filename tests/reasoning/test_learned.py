"""OPNet and its baselines: their sizes, what they may look at, and their files."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch
from safetensors.torch import save_file
from support.table import BALL, CUP, SIZE, covered_ball

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.prompts import Correction
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.cater_classes import KINDS
from stillthere.reasoning import make_reasoner
from stillthere.reasoning.learned import rows
from stillthere.reasoning.learned.architectures import TITLES, WITH_ATTENTION, Architecture
from stillthere.reasoning.learned.files import load_weights, save_weights
from stillthere.reasoning.learned.inference import FrozenNetwork
from stillthere.reasoning.learned.networks import build_network
from stillthere.reasoning.learned.reasoner import LearnedReasoner
from stillthere.reasoning.learned.running import Runner
from stillthere.reasoning.registry import weights_of
from stillthere.research.perceptions import TARGET, to_sightings
from stillthere.simulation.cater import WorldSettings, draw_world
from stillthere.simulation.cater_labels import label_world

every_model = pytest.mark.parametrize("model", TITLES)
FRAMES = covered_ball().slide(CUP, 200).frames
AUTHORS_OPNET = {
    "object_to_track_LSTM.weight_ih_l0": (1024, 90),
    "object_to_track_LSTM.weight_hh_l0": (1024, 256),
    "object_to_track_prediction.weight": (15, 256),
    "video_LSTM.weight_ih_l0": (2048, 6),
    "video_LSTM.weight_hh_l0": (2048, 512),
    "prediction_layer.weight": (4, 512),
}


def small(model, **more):
    torch.manual_seed(0)
    return build_network(Architecture(model, 32, 16, 8, 16, **more)).eval()


def frozen(network):
    weights = {name: values.numpy() for name, values in network.state_dict().items()}
    return FrozenNetwork(network.architecture, weights)


def seen(number, x=0, label=None, score=1.0):
    return Sighting(number, Box(x, 0, x + 10, 10), score, label)


@pytest.mark.parametrize(
    ("model", "count", "prefixes"),
    [
        ("opnet", 1_421_056, "video_LSTM prediction_layer"),
        ("opnet-mlp", 363_264, "hidden_layer prediction_layer"),
        ("lstm", 1_204_224, "video_LSTM predictions_layer"),
        ("nonlinear-lstm", 11_013_376, "boxes_linear video_LSTM predictions_layer"),
        (
            "transformer-lstm",
            6_303_488,
            "boxes_linear attention_encoder video_LSTM predictions_layer",
        ),
    ],
)
def test_the_paper_sizes_have_the_authors_parameters(model, count, prefixes):
    has_attention = model in WITH_ATTENTION
    state = build_network(Architecture(model, is_cone=has_attention)).state_dict()
    assert sum(values.numel() for values in state.values()) == count
    prefixes += " object_to_track_LSTM object_to_track_prediction" * has_attention
    assert {key.split(".")[0] for key in state} == set(prefixes.split())


@every_model
def test_an_output_depends_on_no_later_frame_and_no_other_video(model):
    network, inputs = small(model), torch.rand(3, 9, 15, 5, requires_grad=True)
    network(inputs).boxes[1, 4].sum().backward()
    matters = inputs.grad.abs().sum(dim=(2, 3)) > 0
    assert matters[1, 4]
    assert matters[1, 3]
    assert not matters[1, 5:].any()
    assert not matters[[0, 2]].any()


def test_the_transformer_gives_row_0_of_pytorchs_encoder():
    network, lifted = small("transformer-lstm"), torch.rand(4, 15, 8)
    whole = network.attention_encoder(lifted)
    assert torch.allclose(network.encoded_first_row(lifted), whole[:, :1], atol=1e-5)


@every_model
@pytest.mark.parametrize("centred", [False, True])
def test_numpy_frame_by_frame_is_pytorch_on_the_whole_sequence(model, centred):
    network, runner = small(model, centred=centred), rows.Seating(BALL)
    table = rows.as_table(FRAMES, [runner.seat(frame.sightings) for frame in FRAMES])
    whole = network(torch.from_numpy(table[None, ..., :5])).boxes[0, :, :2].detach() * torch.tensor(
        SIZE
    )
    runner = Runner(frozen(network), BALL)
    corners = [runner.run([frame])[0].box[:2] for frame in FRAMES]
    assert np.array(corners) == pytest.approx(whole.numpy(), abs=1e-3)


@every_model
def test_hindsight_is_live_made_faster(model):
    def fresh():
        return LearnedReasoner([BALL], load_weights(weights_of(model)), own_boxes=True)

    reasoner = fresh()
    live = [reasoner.update(frame)[BALL].box for frame in FRAMES]
    whole = [row[BALL].box for row in fresh().hindsight(FRAMES)]
    assert np.array(whole) == pytest.approx(np.array(live), abs=0.05)


def test_the_memory_step_is_in_seconds():
    network = frozen(small("opnet", memory_step_s=0.2))
    slow = [replace(frame, time=frame.index / 5) for frame in FRAMES[:20]]
    fast = [replace(f, time=f.time - n / 20) for f in slow for n in (3, 2, 1, 0)][3:]
    boxes = [[guess.box for guess in Runner(network, BALL).run(each)] for each in (slow, fast)]
    assert np.array(boxes[1][::4]) == pytest.approx(np.array(boxes[0]), abs=1e-3)


def test_the_shipped_opnet_follows_and_names_the_cone_that_carries_the_snitch():
    hits = []
    for number in range(24):
        world = draw_world(WorldSettings(seed=7), number)
        labelled, carried = label_world(world), world.record.carried(world.record.snitch)
        frames = to_sightings(labelled.perception).frames
        estimates = make_reasoner("opnet", [TARGET]).hindsight(frames)
        for frame in np.flatnonzero(carried[:300]):
            estimate, true = estimates[frame][TARGET], Box(*labelled.labels.snitch_boxes[frame])
            holder = estimate.holders and frames[frame].find(estimate.holders[0])
            hits.append(
                bool(holder) and min(holder.box.iou(true), estimate.box.iou(true) - 0.5) > 0
            )
    assert len(hits) > 50
    assert np.mean(hits) > 0.85


def test_a_holder_that_a_person_names_carries_the_box():
    hidden = next(frame.index for frame in FRAMES if not frame.find(BALL))
    told = [Correction(BALL, hidden, FRAMES[0].find(BALL).box, CUP)]
    estimates = [row[BALL] for row in make_reasoner("lstm", [BALL]).hindsight(FRAMES, told)]
    assert estimates[-1].holders == (CUP,)
    assert estimates[-1].box.x1 - estimates[hidden].box.x1 == pytest.approx(200, abs=1)
    assert State.CARRIED in {estimate.state for estimate in estimates}


def test_rows_are_filled_as_objects_appear():
    seating = rows.Seating(target=5)
    assert seating.seat([seen(9)]) == {1: seen(9)}
    assert seating.seat([seen(2, 20), seen(5)]) == {0: seen(5), 2: seen(2, 20)}
    assert seating.seat([seen(1, 40), seen(2, 20), seen(9, 60)]) == {
        1: seen(9, 60),
        2: seen(2, 20),
        3: seen(1, 40),
    }


def test_a_sixteenth_object_takes_the_row_that_is_longest_unseen():
    seating = rows.Seating(target=0)
    assert len(seating.seat([seen(number) for number in range(20)])) == 15
    seating.seat([seen(number) for number in range(1, 15) if number != 7])
    assert seating.seat([seen(30, 50)]) == {7: seen(30, 50)}


def test_a_row_is_shares_of_the_picture_and_zero_while_unseen():
    frame = FrameSightings(0, 0, SIZE, (seen(3, 20, "large_red_cone_metal"),))
    (table,) = rows.as_table([frame], [{2: frame.sightings[0]}])
    assert table[2] == pytest.approx([20 / SIZE.width, 0, 30 / SIZE.width, 10 / SIZE.height, 1, 1])
    assert not np.delete(table, 2, axis=0).any()


def test_the_authors_order_is_by_class_over_the_whole_video():
    cone, cube = KINDS[0].name, KINDS[1].name
    video = [[seen(1, 0, cube, 0.8), seen(2, 50, cube, 0.9)], [seen(3, 0, cone), seen(0)]]
    seated = rows.seated_by_class(video, target=0)
    assert [{row: s.id for row, s in seats.items()} for seats in seated] == [{2: 2}, {0: 0, 1: 3}]
    frames = [FrameSightings(0, 0, SIZE)] * 3
    table = rows.with_authors_cone_flags(rows.as_table(frames, [*seated, {}]))
    assert table[:, 1, 5].tolist() == [1, 1, 0]


def test_a_state_dict_with_the_authors_keys_is_a_model(tmp_path):
    state = {key: torch.randn(shape) / 20 for key, shape in AUTHORS_OPNET.items()}
    torch.save(state, tmp_path / "opnet.pth")
    network = load_weights(tmp_path / "opnet.pth").network
    assert network.architecture == Architecture("opnet", is_cone=True, rows_by_class=True)
    assert np.array_equal(
        network.weights["prediction_layer.weight"], state["prediction_layer.weight"]
    )
    estimates = make_reasoner(str(tmp_path / "opnet.pth"), [BALL]).hindsight(FRAMES)
    assert len(estimates) == len(FRAMES)


@every_model
def test_a_bare_state_dict_tells_its_model(model, tmp_path):
    save_file(small(model).state_dict(), tmp_path / "bare.safetensors")
    assert load_weights(tmp_path / "bare.safetensors").network.architecture.model == model


@pytest.mark.parametrize("key", ["video_LSTM.weight_hh_l0", "video_LSTM.bias_hh_l0"])
def test_a_weight_that_does_not_belong_is_named(key, tmp_path):
    save_file(small("opnet").state_dict() | {key: torch.ones(3)}, tmp_path / "odd.safetensors")
    with pytest.raises(InputError, match=key):
        load_weights(tmp_path / "odd.safetensors")


def test_a_file_that_would_run_code_is_refused(tmp_path):
    class Toucher:
        def __reduce__(self):
            return open, (str(tmp_path / "touched"), "w")

    (tmp_path / "model.pth").write_bytes(pickle.dumps(Toucher(), protocol=2))
    with pytest.raises(InputError, match="no reasoner's weights"):
        make_reasoner(str(tmp_path / "model.pth"), [BALL])
    assert not (tmp_path / "touched").exists()


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[:-9], "damaged"),
        (lambda data: data[:-1] + bytes([data[-1] ^ 1]), "have changed"),
        (lambda data: data.replace(b'version\\": 1', b'version\\": 9'), "Upgrade"),
        (lambda data: b"", "damaged"),
    ],
)
def test_a_damaged_file_gets_a_clear_error(damage, message, tmp_path):
    network, path = small("lstm"), tmp_path / "weights.safetensors"
    save_weights(path, network.architecture, network.state_dict(), {})
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match=message):
        load_weights(path)


def test_a_saved_state_is_refused_by_other_weights():
    snapshot = json.loads(json.dumps(make_reasoner("lstm", [BALL]).snapshot()))
    with pytest.raises(InputError, match="other weights"):
        make_reasoner("opnet", [BALL]).restore(snapshot)


def test_an_object_that_comes_back_under_a_new_id_keeps_the_row_of_its_class():
    cone, cube = (Sighting(n, Box(0, 0, 9, 9), label=own) for n, own in ((2, "cone"), (3, "cube")))
    seating = rows.Seating(target=1)
    seating.seat([cone, cube])
    again, second = replace(cone, id=7), replace(cube, id=8)
    assert seating.seat([cube, again, second]) == {1: again, 2: cube, 3: second}


def test_an_object_that_changes_its_id_and_class_keeps_its_row():
    medium, other = seen(2, 50, "medium_gray_cone_rubber"), seen(3, 100, "small_red_cube_metal")
    large = seen(9, 52, "large_gray_cone_rubber")
    seating = rows.Seating(target=1)
    seating.seat([medium, other])
    assert seating.seat([other, large]) == {1: large, 2: other}
    assert seating.seat([other, medium]) == {1: medium, 2: other}
    assert seating.seat([other, medium, large]) == {1: medium, 2: other, 3: large}
