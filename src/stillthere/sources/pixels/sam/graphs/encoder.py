"""Hiera and its feature pyramid: an RGB crop to features at three scales."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto

from stillthere.pretrained.layers import MEAN, SPREAD, Affine, Layers, enlarged
from stillthere.sources.pixels.sam.graphs.tokens import order, tiles_across

BACKBONE, NECK = "vision_encoder.backbone", "vision_encoder.neck.convs"
PATCH_PX = 4
EPSILON = 1e-6


def encode(net: Layers, config: dict[str, Any], side: int, image: str) -> list[str]:
    hiera = config["vision_config"]["backbone_config"]
    tokens, stages, number = _patches(net, side, image), [], 0
    windows = [
        *((side // (PATCH_PX << n) // hiera["window_size_per_stage"][n]) ** 2 for n in (0, 1)),
        *[tiles_across(side) ** 2] * 2,
    ]
    for stage, count in enumerate(hiera["blocks_per_stage"]):
        for place in range(count):
            pools = stage > 0 and place == 0
            parts = 1 if number in hiera["global_attention_blocks"] else windows[stage - pools]
            heads = hiera["num_attention_heads_per_stage"][stage]
            tokens = _block(net, tokens, f"{BACKBONE}.blocks.{number}", parts, heads, pools)
            number += 1
        stages.append(tokens)
    return _pyramid(net, stages)


def _patches(net: Layers, side: int, image: str) -> str:
    planes = net.add("Cast", net.add("Transpose", image, perm=[2, 0, 1]), to=TensorProto.FLOAT)
    planes = net.add("Sub", net.reshaped(planes, 1, 3, side, side), MEAN[:, None, None])
    name, grid = f"{BACKBONE}.patch_embed.projection", side // PATCH_PX
    kernel, bias = net.tensor(f"{name}.weight") / SPREAD[:, None, None], net.tensor(f"{name}.bias")
    planes = net.add("Conv", planes, kernel, bias, strides=[PATCH_PX] * 2, pads=[3] * 4)
    rows = net.reshaped(net.add("Transpose", planes, perm=[0, 2, 3, 1]), -1, len(bias))
    window = net.tensor(f"{BACKBONE}.pos_embed_window")[0]
    places = enlarged(net.tensor(f"{BACKBONE}.pos_embed")[0], grid)
    places = places + np.tile(window, [grid // window.shape[1]] * 2).reshape(len(bias), -1).T
    own = order(side, PATCH_PX)
    return net.add("Add", net.add("Gather", rows, own), places[own])


def _block(net: Layers, tokens: str, name: str, windows: int, heads: int, pools: bool) -> str:
    matrix, bias = net.affine(f"{name}.attn.qkv")
    width = len(bias) // 3
    layers = list(map(Affine, np.hsplit(matrix, 3), np.split(bias, 3)))
    normed = net.normed(tokens, f"{name}.layer_norm1", EPSILON)
    if pools:
        *asked, skip = net.products(normed, *layers, net.affine(f"{name}.proj"))
        asked[0], tokens = _pooled(net, asked[0], width), _pooled(net, skip, width)
    else:
        asked = net.products(normed, *layers)
    attended = net.attended(*(net.reshaped(a, windows, -1, width) for a in asked), heads=heads)
    change = net.linear(net.reshaped(attended, -1, width), f"{name}.attn.proj")
    tokens = net.add("Add", tokens, change)
    wide = net.linear(net.normed(tokens, f"{name}.layer_norm2", EPSILON), f"{name}.mlp.proj_in")
    return net.add("Add", tokens, net.linear(net.gelu(wide), f"{name}.mlp.proj_out"))


def _pooled(net: Layers, tokens: str, width: int) -> str:
    return net.add("Max", *net.split(net.reshaped(tokens, -1, 4 * width), [width] * 4))


def _pyramid(net: Layers, stages: list[str]) -> list[str]:
    """These are not quantised: a few channels of Hiera's stages are far larger than the rest."""

    def lateral(stage: int, then: str | None = None) -> str:
        layer = net.affine(f"{NECK}.{3 - stage}")
        return net.add("Gemm", stages[stage], *(layer.then(net.affine(then)) if then else layer))

    width = len(net.tensor(f"{NECK}.0.bias"))
    own, above = net.reshaped(lateral(2), -1, 4, width), net.reshaped(lateral(3), -1, 1, width)
    coarse = net.reshaped(net.add("Add", own, above), 1, -1, width)
    return [lateral(0, "mask_decoder.conv_s0"), lateral(1, "mask_decoder.conv_s1"), coarse]
