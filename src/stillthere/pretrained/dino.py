"""DINOv2 for small square crops, as an int8 ONNX graph that is built straight from its weights."""

from __future__ import annotations

import cv2
import numpy as np
from safetensors import safe_open

from stillthere.pretrained.graphs import INPUT, RUNTIME_DOMAIN, Floats, Graph
from stillthere.pretrained.runtime import weight_bits
from stillthere.pretrained.weights import Weights

MEAN = np.array([123.675, 116.28, 103.53], np.float32)
SPREAD = np.array([58.395, 57.12, 57.375], np.float32)


class Dino:
    """Takes crops of `grid` patches a side, which is `side` pixels."""

    def __init__(self, weights: Weights, grid: int) -> None:
        config = weights.config()
        self.grid, self._patch = grid, config["patch_size"]
        self.side = grid * self._patch
        self._config, self._graph = config, Graph()
        with safe_open(weights.file, "numpy") as file:
            self._tensor = file.get_tensor
            tokens = self._embedded()
            for number in range(config["num_hidden_layers"]):
                tokens = self._block(tokens, f"encoder.layer.{number}")
            output = self._normed(tokens, "layernorm")
        self._run = self._graph.compile(3, output, shares_cores=True)
        del self._graph, self._tensor

    def __call__(self, crop: Floats) -> Floats:
        """The class token, and then a token for each patch, row by row."""
        grid, patch = self.grid, self._patch
        patches = ((crop - MEAN) / SPREAD).reshape(grid, patch, grid, patch, 3)
        rows = patches.transpose(0, 2, 4, 1, 3).reshape(1, grid * grid, -1)
        return self._run(rows)[0][0]

    def _embedded(self) -> str:
        graph, width = self._graph, self._config["hidden_size"]
        places = self._tensor("embeddings.position_embeddings")[0]
        known = round((len(places) - 1) ** 0.5)
        planes = places[1:].T.reshape(width, known, known)
        size = self.grid, self.grid
        resized = np.stack([cv2.resize(p, size, interpolation=cv2.INTER_CUBIC) for p in planes])
        name = "embeddings.patch_embeddings.projection"
        kernel = self._tensor(f"{name}.weight").reshape(width, -1).T
        offsets = resized.reshape(width, -1).T + self._tensor(f"{name}.bias")
        patches = graph.add("Add", graph.add("MatMul", INPUT, kernel), offsets)
        first = self._tensor("embeddings.cls_token") + places[0]
        return graph.add("Concat", first, patches, axis=1)

    def _block(self, tokens: str, name: str) -> str:
        graph, heads = self._graph, self._config["num_attention_heads"]
        normed = self._normed(tokens, f"{name}.norm1")
        parts = (f"{name}.attention.attention.{part}" for part in ("query", "key", "value"))
        asked = [self._linear(normed, part) for part in parts]
        attended = graph.add("MultiHeadAttention", *asked, num_heads=heads, domain=RUNTIME_DOMAIN)
        change = self._linear(attended, f"{name}.attention.output.dense", f"{name}.layer_scale1")
        tokens = graph.add("Add", tokens, change)
        wide = self._linear(self._normed(tokens, f"{name}.norm2"), f"{name}.mlp.fc1")
        wide = graph.add("Gelu", wide, domain=RUNTIME_DOMAIN)
        change = self._linear(wide, f"{name}.mlp.fc2", f"{name}.layer_scale2")
        return graph.add("Add", tokens, change)

    def _normed(self, tokens: str, name: str) -> str:
        gain, bias = self._tensor(f"{name}.weight"), self._tensor(f"{name}.bias")
        epsilon = self._config["layer_norm_eps"]
        return self._graph.add("LayerNormalization", tokens, gain, bias, epsilon=epsilon)

    def _linear(self, tokens: str, name: str, layer_scale: str | None = None) -> str:
        gain = self._tensor(f"{layer_scale}.lambda1") if layer_scale else 1.0
        matrix, bias = self._tensor(f"{name}.weight").T * gain, self._tensor(f"{name}.bias") * gain
        steps = np.maximum(np.abs(matrix).max(axis=0), 1e-12) / (2 ** (weight_bits() - 1) - 1)
        whole = np.rint(matrix / steps).astype(np.int8)
        return self._graph.add(
            "DynamicQuantizeMatMul", tokens, whole, steps, "", bias, domain=RUNTIME_DOMAIN
        )
