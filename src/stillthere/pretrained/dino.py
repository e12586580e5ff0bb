"""DINOv2 for small square crops, as an int8 ONNX graph that is built straight from its weights."""

from __future__ import annotations

from safetensors import safe_open

from stillthere.core.errors import ModelError
from stillthere.pretrained.graphs import INPUT, Floats
from stillthere.pretrained.layers import MEAN, SPREAD, Affine, Layers, enlarged
from stillthere.pretrained.weights import Weights


class Dino:
    """Takes crops of `grid` patches a side, which is `side` pixels."""

    def __init__(self, weights: Weights, grid: int) -> None:
        config = weights.config()
        self.grid, self._patch = grid, config["patch_size"]
        self.side = grid * self._patch
        epsilon = config["layer_norm_eps"]
        with safe_open(weights.file, "numpy") as file:
            net = Layers(file.get_tensor)
            tokens = _embedded(net, grid)
            for number in range(config["num_hidden_layers"]):
                name = f"encoder.layer.{number}"
                tokens = _block(net, tokens, name, config["num_attention_heads"], epsilon)
            output = net.normed(tokens, "layernorm", epsilon)
        self._run = net.compile(3, output, shares_cores=True)

    def __call__(self, crop: Floats) -> Floats:
        """The class token, and then a token for each patch, row by row."""
        grid, patch = self.grid, self._patch
        patches = ((crop - MEAN) / SPREAD).reshape(grid, patch, grid, patch, 3)
        rows = patches.transpose(0, 2, 4, 1, 3).reshape(1, grid * grid, -1)
        return self._run(rows)[0][0]


def open_dino(weights: Weights, grid: int) -> Dino:
    try:
        return Dino(weights, grid)
    except Exception as error:  # safetensors and ONNX Runtime share no base class
        raise ModelError(
            f"cannot load the model in {weights.folder}: {error}\n"
            "If its files are damaged, delete them and fetch them again."
        ) from error


def _embedded(net: Layers, grid: int) -> str:
    places = net.tensor("embeddings.position_embeddings")[0]
    known = round((len(places) - 1) ** 0.5)
    kernel, bias = net.affine("embeddings.patch_embeddings.projection")
    offsets = enlarged(places[1:].T.reshape(-1, known, known), grid) + bias
    patches = net.add("Add", net.add("MatMul", INPUT, kernel), offsets)
    return net.add("Concat", net.tensor("embeddings.cls_token") + places[0], patches, axis=1)


def _block(net: Layers, tokens: str, name: str, heads: int, epsilon: float) -> str:
    def scaled(layer: str, scale: str) -> Affine:
        gain = net.tensor(f"{name}.{scale}.lambda1")
        return Affine(*(part * gain for part in net.affine(f"{name}.{layer}")))

    normed = net.normed(tokens, f"{name}.norm1", epsilon)
    parts = (net.affine(f"{name}.attention.attention.{n}") for n in ("query", "key", "value"))
    attended = net.attended(*net.products(normed, *parts), heads=heads)
    change = net.product(attended, scaled("attention.output.dense", "layer_scale1"))
    tokens = net.add("Add", tokens, change)
    wide = net.gelu(net.linear(net.normed(tokens, f"{name}.norm2", epsilon), f"{name}.mlp.fc1"))
    return net.add("Add", tokens, net.product(wide, scaled("mlp.fc2", "layer_scale2")))
