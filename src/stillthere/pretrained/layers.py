"""A transformer's layers as ONNX Runtime's fused operations, with int8 weights."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np

from stillthere.pretrained.graphs import RUNTIME_DOMAIN, Floats, Graph
from stillthere.pretrained.runtime import weight_bits

MEAN = np.array([123.675, 116.28, 103.53], np.float32)
SPREAD = np.array([58.395, 57.12, 57.375], np.float32)
"""Of ImageNet's red, green and blue."""


class Affine(NamedTuple):
    """Takes a row x to `x @ matrix + bias`."""

    matrix: Floats
    bias: Floats

    def then(self, other: Affine) -> Affine:
        return Affine(self.matrix @ other.matrix, self.bias @ other.matrix + other.bias)


class Layers(Graph):
    """`read` gives a checkpoint's tensor by its name."""

    def __init__(self, read: Callable[[str], Floats]) -> None:
        super().__init__()
        self._read, self._most = read, 2 ** (weight_bits() - 1) - 1

    def tensor(self, name: str) -> Floats:
        return self._read(name).astype(np.float32, copy=False)

    def affine(self, name: str) -> Affine:
        """A linear layer, or a convolution that is given one patch a row."""
        weight = self.tensor(f"{name}.weight")
        return Affine(weight.reshape(len(weight), -1).T, self.tensor(f"{name}.bias"))

    def linear(self, tokens: str, name: str) -> str:
        return self.product(tokens, self.affine(name))

    def product(self, tokens: str, layer: Affine) -> str:
        steps = np.maximum(np.abs(layer.matrix).max(axis=0), 1e-12) / self._most
        whole = np.rint(layer.matrix / steps).astype(np.int8)
        return self.add(
            "DynamicQuantizeMatMul", tokens, whole, steps, "", layer.bias, domain=RUNTIME_DOMAIN
        )

    def products(self, tokens: str, *layers: Affine) -> list[str]:
        return [self.product(tokens, layer) for layer in layers]

    def normed(self, tokens: str, name: str, epsilon: float = 1e-5) -> str:
        gain, bias = self.tensor(f"{name}.weight"), self.tensor(f"{name}.bias")
        return self.add("LayerNormalization", tokens, gain, bias, epsilon=epsilon)

    def gelu(self, tokens: str) -> str:
        return self.add("Gelu", tokens, domain=RUNTIME_DOMAIN)

    def attended(self, *queries_keys_values: str, heads: int) -> str:
        """Each is of the shape (windows, tokens, channels)."""
        return self.add(
            "MultiHeadAttention", *queries_keys_values, num_heads=heads, domain=RUNTIME_DOMAIN
        )


def enlarged(planes: Floats, grid: int) -> Floats:
    """A learned table of places for another grid, with a row for each place."""
    resized = [cv2.resize(plane, (grid, grid), interpolation=cv2.INTER_CUBIC) for plane in planes]
    return np.reshape(resized, (len(planes), -1)).T
