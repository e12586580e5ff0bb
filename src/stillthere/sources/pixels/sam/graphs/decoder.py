"""The prompt encoder and the mask decoder: masks from features, for points and box corners."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from stillthere.pretrained.graphs import Floats
from stillthere.pretrained.layers import Affine, Layers
from stillthere.sources.pixels.sam.graphs.tokens import CELL_PX, cells, order

DECODER = "mask_decoder.transformer"
HEADS, WIDTH, MASK_PX = 8, 256, 4
AMBIGUOUS, ALL = (1, 2, 3), (0, 1, 2, 3)
"""Of SAM's masks, the first is for a clear prompt."""


def segment(net: Layers, config: dict[str, Any], side: int, *inputs: str) -> list[str]:
    return _prompted(net, side, inputs, AMBIGUOUS)


def click(net: Layers, config: dict[str, Any], side: int, *inputs: str) -> list[str]:
    return _prompted(net, side, inputs, ALL)


def padding(net: Layers, count: int) -> Floats:
    return np.tile(net.tensor("prompt_encoder.not_a_point_embed.weight"), (count, 1))


def decode(
    net: Layers, side: int, features: Sequence[str], prompts: str | Floats, wanted: Sequence[int]
) -> list[str]:
    """The masks' logits, the IoU expected of each, their pointers, and the logit of presence."""
    fine, middle, coarse = features
    kinds = ("obj_score_token", "iou_token", "mask_tokens")
    fixed = np.vstack([net.tensor(f"mask_decoder.{kind}.weight") for kind in kinds])
    first = net.reshaped(net.add("Concat", fixed, prompts, axis=0), 1, -1, WIDTH)
    image = net.add("Add", coarse, net.tensor("prompt_encoder.no_mask_embed.weight"))
    tokens, image = _two_way(net, first, image, _image_places(net, side))

    def picked(*rows: int) -> str:
        return net.add("Gather", net.reshaped(tokens, -1, WIDTH), np.array(rows, np.int64))

    makers = "mask_decoder.output_hypernetworks_mlps"
    filters = [_perceptron(net, picked(2 + mask), f"{makers}.{mask}") for mask in wanted]
    pixels = _upscaled(net, image, middle, fine)
    logits = net.add("Gemm", net.add("Concat", *filters, axis=0), pixels, transB=1)
    logits = net.add("Gather", logits, np.argsort(order(side, MASK_PX)), axis=1)
    ious = net.add("Sigmoid", _perceptron(net, picked(1), "mask_decoder.iou_prediction_head"))
    return [
        net.reshaped(logits, len(wanted), side // MASK_PX, -1),
        net.add("Gather", net.reshaped(ious, -1), np.array(wanted, np.int64)),
        _perceptron(net, picked(*(2 + mask for mask in wanted)), "object_pointer_proj"),
        net.reshaped(_perceptron(net, picked(0), "mask_decoder.pred_obj_score_head"), 1),
    ]


def _prompted(net: Layers, side: int, inputs: Sequence[str], wanted: Sequence[int]) -> list[str]:
    fine, middle, coarse, points, labels = inputs
    waves = 2 * np.pi * net.tensor("prompt_encoder.shared_embedding.positional_embedding")
    angles = net.add("Gemm", points, 2 * waves / side, (1 / side - 1) * waves.sum(axis=0))
    places = net.add("Concat", net.add("Sin", angles), net.add("Cos", angles), axis=1)
    # The label -1 is for padding, which has no place. It picks the last row of each table.
    kinds = np.vstack([net.tensor("prompt_encoder.point_embed.weight"), padding(net, 1)])
    is_placed = np.arange(len(kinds))[:, None] < len(kinds) - 1
    places = net.add("Mul", places, net.add("Gather", is_placed, labels))
    prompts = net.add("Add", places, net.add("Gather", kinds, labels))
    coarse = net.add("Add", coarse, net.tensor("no_memory_embedding"))
    prompts = net.add("Concat", prompts, padding(net, 1), axis=0)
    return decode(net, side, (fine, middle, coarse), prompts, wanted)


def _image_places(net: Layers, side: int) -> Floats:
    middles = (cells(side)[order(side, CELL_PX)] + 0.5) * CELL_PX / side
    waves = 2 * np.pi * net.tensor("shared_image_embedding.positional_embedding")
    angles = (2 * middles - 1) @ waves
    return np.hstack([np.sin(angles), np.cos(angles)])


def _two_way(net: Layers, first: str, image: str, places: Floats) -> tuple[str, str]:
    """The tokens and the image attend to each other by turns."""

    def placed(values: str, layer: str) -> str:
        return net.add("Add", values, places @ net.affine(layer).matrix)

    def own(tokens: str, layer: str) -> str:
        return net.linear(net.add("Add", tokens, first), layer)

    def answer(name: str, *asked: str) -> str:
        return net.linear(net.attended(*asked, heads=HEADS), f"{name}.o_proj")

    def added(values: str, change: str, norm: str) -> str:
        return net.normed(net.add("Add", values, change), norm)

    def looked(tokens: str, keys: str, values: str, name: str, norm: str) -> str:
        asked = own(tokens, f"{name}.q_proj"), placed(keys, f"{name}.k_proj"), values
        return added(tokens, answer(name, *asked), norm)

    tokens = first
    for number in range(2):
        layer = f"{DECODER}.layers.{number}"
        name, there = f"{layer}.self_attn", f"{layer}.cross_attn_token_to_image"
        back = f"{layer}.cross_attn_image_to_token"
        project = own if number else net.linear
        asked = [project(tokens, f"{name}.{part}_proj") for part in "qk"]
        change = answer(name, *asked, net.linear(tokens, f"{name}.v_proj"))
        tokens = net.add("Add", tokens, change) if number else change
        tokens = net.normed(tokens, f"{layer}.layer_norm1")
        parts = f"{there}.k_proj", f"{there}.v_proj", f"{back}.q_proj"
        keys, values, queries = net.products(image, *map(net.affine, parts))
        tokens = looked(tokens, keys, values, there, f"{layer}.layer_norm2")
        wide = net.add("Relu", net.linear(tokens, f"{layer}.mlp.proj_in"))
        tokens = added(tokens, net.linear(wide, f"{layer}.mlp.proj_out"), f"{layer}.layer_norm3")
        asked = [placed(queries, f"{back}.q_proj"), own(tokens, f"{back}.k_proj")]
        change = answer(back, *asked, net.linear(tokens, f"{back}.v_proj"))
        image = added(image, change, f"{layer}.layer_norm4")
    last = f"{DECODER}.final_attn_token_to_image"
    keys, values = net.products(image, *(net.affine(f"{last}.{part}_proj") for part in "kv"))
    return looked(tokens, keys, values, last, f"{DECODER}.layer_norm_final_attn"), image


def _upscaled(net: Layers, image: str, middle: str, fine: str) -> str:
    def doubled(tokens: str, name: str, skip: str) -> str:
        kernel, bias = (net.tensor(f"mask_decoder.{name}.{part}") for part in ("weight", "bias"))
        layer = Affine(kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1), np.tile(bias, 4))
        return net.add("Add", net.reshaped(net.product(tokens, layer), -1, len(bias)), skip)

    halfway = doubled(image, "upscale_conv1", middle)
    halfway = net.gelu(net.normed(halfway, "mask_decoder.upscale_layer_norm", 1e-6))
    return net.gelu(doubled(halfway, "upscale_conv2", fine))


def _perceptron(net: Layers, rows: str, name: str) -> str:
    for layer in ("proj_in", "layers.0"):
        rows = net.add("Relu", net.linear(rows, f"{name}.{layer}"))
    return net.linear(rows, f"{name}.proj_out")
