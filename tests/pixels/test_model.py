import json

import numpy as np
import pytest

from stillthere import Box, InputError, ModelError
from stillthere.simulation.stories import behind_screen
from stillthere.sources.pixels.sam.engines import TorchEngine, open_engine
from stillthere.sources.pixels.sam.segmenter import Segmenter
from stillthere.sources.pixels.sam.shapes import FOLLOW_SIDE, PROMPT_SIDE
from stillthere.sources.pixels.sam.weights import find_weights
from stillthere.sources.pixels.source import PixelSource


@pytest.mark.parametrize("side", [FOLLOW_SIDE, PROMPT_SIDE])
def test_the_int8_graphs_agree_with_the_pytorch_ones_that_gpus_run(side):
    game, weights = behind_screen(), find_weights(None)
    first, second = (image for image, _ in zip(game.images(), range(2), strict=False))
    window = Box(*map(round, game.first_box.grown(3))).clipped(game.size)
    masks = []
    for engine in (open_engine(weights, "cpu"), TorchEngine(weights, "cpu")):
        segmenter = Segmenter(engine)
        view = segmenter.view(first, window, side)
        _, (prompted, *_) = segmenter.in_boxes(view, [window, game.first_box])
        memory = segmenter.remember(view, prompted.mask, prompted.pointer)
        masks.append(segmenter.recall(segmenter.view(second, window, side), [memory] * 4)[0].mask)
    assert masks[0].iou(masks[1]) > 0.93
    assert masks[0].box.iou(game.truth[1].box) > 0.8


def test_a_folder_without_weights_names_the_missing_file(tmp_path):
    (tmp_path / "config.json").write_text("{}")
    with pytest.raises(ModelError, match=r"model\.safetensors"):
        PixelSource([], model=tmp_path)


def test_another_kind_of_model_is_refused(tmp_path):
    (tmp_path / "config.json").write_text(json.dumps({"model_type": "bert"}))
    (tmp_path / "model.safetensors").write_bytes(np.zeros(8).tobytes())
    with pytest.raises(ModelError, match="SAM 2"):
        PixelSource([], model=tmp_path)


@pytest.mark.parametrize("setting", [{"device": "abacus"}, {"quality": "abacus"}])
def test_an_unknown_setting_is_named(setting):
    with pytest.raises(InputError, match="abacus"):
        PixelSource([], **setting)
