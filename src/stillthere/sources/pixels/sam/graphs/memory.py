"""The memory encoder and the memory attention. Memories are stored, and so go row by row."""

from __future__ import annotations

from typing import Any

import numpy as np

from stillthere.pretrained.graphs import RUNTIME_DOMAIN, Floats
from stillthere.pretrained.layers import Affine, Layers
from stillthere.sources.pixels.sam.graphs.decoder import AMBIGUOUS, WIDTH, decode, padding
from stillthere.sources.pixels.sam.graphs.tokens import CELL_PX, cells, order, sine_places, slowing
from stillthere.sources.pixels.sam.shapes import MEMORY_AGES

ENCODER, MEMORY_WIDTH = "memory_encoder", 64
EPSILON = 1e-6


def remember(net: Layers, config: dict[str, Any], side: int, coarse: str, mask: str) -> list[str]:
    """A view and the object's mask in it, as a memory."""

    def convolved(pixels: str, name: str, **attributes: Any) -> str:
        kernel, bias = net.tensor(f"{name}.weight"), net.tensor(f"{name}.bias")
        planes = net.add("Transpose", pixels, perm=[0, 3, 1, 2])
        pads = [kernel.shape[-1] // 2] * 4
        planes = net.add("Conv", planes, kernel, bias, pads=pads, **attributes)
        return net.add("Transpose", planes, perm=[0, 2, 3, 1])

    gain, bias = (np.array(config[f"sigmoid_{n}_for_mem_enc"], float) for n in ("scale", "bias"))
    marks = net.reshaped(net.add("Add", net.add("Mul", mask, gain), bias), 1, side, side, 1)
    for number in range(4):
        name = f"{ENCODER}.mask_downsampler.layers.{number}"
        marks = convolved(marks, f"{name}.conv", strides=[2, 2])
        marks = net.gelu(net.normed(marks, f"{name}.layer_norm", EPSILON))
    rows = net.add("Gather", coarse, np.argsort(order(side, CELL_PX)), axis=1)
    seen = net.linear(
        net.reshaped(rows, 1, side // CELL_PX, -1, WIDTH), f"{ENCODER}.feature_projection"
    )
    fused = net.add("Add", seen, net.linear(marks, f"{ENCODER}.mask_downsampler.final_conv"))
    for number in range(config["memory_fuser_num_layers"]):
        name = f"{ENCODER}.memory_fuser.layers.{number}"
        near = convolved(fused, f"{name}.depthwise_conv", group=WIDTH)
        wide = net.linear(
            net.normed(near, f"{name}.layer_norm", EPSILON), f"{name}.pointwise_conv1"
        )
        scale = net.tensor(f"{name}.scale")
        narrow = Affine(*(part * scale for part in net.affine(f"{name}.pointwise_conv2")))
        fused = net.add("Add", fused, net.product(net.gelu(wide), narrow))
    return [net.add("Gemm", net.reshaped(fused, -1, WIDTH), *net.affine(f"{ENCODER}.projection"))]


def recall(net: Layers, config: dict[str, Any], side: int, *inputs: str) -> list[str]:
    """Masks of the object that the memories show."""
    fine, middle, coarse, *remembered = inputs
    own = order(side, CELL_PX)
    tokens = net.add("Add", coarse, 0.1 * sine_places(side, WIDTH)[own])
    memory = net.add("Concat", *(net.reshaped(r, 1, -1, MEMORY_WIDTH) for r in remembered), axis=1)
    places = _memory_places(net, config, side)
    placed = net.add("Add", memory, places)
    # Pointers have no place in the picture, and the first cell's turn is none.
    theirs = np.tile(np.arange(len(own)), len(MEMORY_AGES))
    theirs = np.pad(theirs, (0, len(places) - len(theirs)))
    # The operation wants a table that is as long as its input.
    angles = (cells(side)[theirs, :, None] * slowing(WIDTH // 4)).reshape(len(theirs), -1)
    turns = net.add("Identity", np.cos(angles)), net.add("Identity", np.sin(angles))

    def turned(values: str, at: Floats) -> str:
        where = at[None].astype(np.int64)
        return net.add(
            "RotaryEmbedding", values, where, *turns, interleaved=1, domain=RUNTIME_DOMAIN
        )

    def flipped(rows: str) -> str:
        return net.add("Transpose", rows, perm=[0, 2, 1])

    def product(one: str, other: str, **more: float) -> str:
        # Only with its first factor transposed does it sum in one order, whatever the threads.
        return net.add("FusedMatMul", one, other, transA=1, transB=1, domain=RUNTIME_DOMAIN, **more)

    def answer(queries: str, keys: str, values: str, name: str) -> str:
        # With one head, the values' projection can wait until they have been mixed.
        scores = product(flipped(queries), keys, alpha=WIDTH**-0.5)
        mixed = flipped(product(values, net.add("Softmax", scores)))
        return net.product(mixed, net.affine(f"{name}.v_proj").then(net.affine(f"{name}.o_proj")))

    for number in range(config["memory_attention_num_layers"]):
        layer = f"memory_attention.layers.{number}"
        name, normed = f"{layer}.self_attn", net.normed(tokens, f"{layer}.layer_norm1")
        queries, keys = net.products(normed, *(net.affine(f"{name}.{n}_proj") for n in "qk"))
        change = answer(turned(queries, own), turned(keys, own), normed, name)
        tokens, name = net.add("Add", tokens, change), f"{layer}.cross_attn_image"
        queries = net.linear(net.normed(tokens, f"{layer}.layer_norm2"), f"{name}.q_proj")
        keys = turned(net.linear(placed, f"{name}.k_proj"), theirs)
        tokens = net.add("Add", tokens, answer(turned(queries, own), keys, memory, name))
        wide = net.linear(net.normed(tokens, f"{layer}.layer_norm3"), f"{layer}.linear1")
        tokens = net.add("Add", tokens, net.linear(net.add("Relu", wide), f"{layer}.linear2"))
    coarse = net.normed(tokens, "memory_attention.layer_norm")
    return decode(net, side, (fine, middle, coarse), padding(net, 2), AMBIGUOUS)


def _memory_places(net: Layers, config: dict[str, Any], side: int) -> Floats:
    # The prompted view has age 0, which SAM 2 keeps in the last row of the table.
    by_age = net.tensor("memory_temporal_positional_encoding").reshape(-1, MEMORY_WIDTH)
    views = [sine_places(side, MEMORY_WIDTH) + by_age[age - 1] for age in MEMORY_AGES]
    oldest = config["max_object_pointers_in_encoder"] - 1
    ages = np.array([age or oldest for age in MEMORY_AGES]) / oldest
    angles = ages[:, None] * slowing(WIDTH // 4).repeat(2)
    matrix, bias = net.affine("temporal_positional_encoding_projection_layer")
    pointers = np.hstack([np.sin(angles), np.cos(angles)]) @ matrix + bias
    return np.vstack([*views, pointers.repeat(WIDTH // MEMORY_WIDTH, axis=0)])
