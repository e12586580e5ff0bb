"""The frozen, pretrained networks that turn a picture into maps of features."""

from __future__ import annotations

import hashlib
from abc import ABC, abstractmethod
from functools import lru_cache
from itertools import count, takewhile
from typing import NamedTuple

import numpy as np
from safetensors.numpy import load_file

from stillthere.core.errors import ModelError
from stillthere.core.frames import Image
from stillthere.core.installation import require_torch_extra
from stillthere.core.outputs import AnyPath
from stillthere.detection.equations import Floats
from stillthere.pretrained.graphs import INPUT, Graph
from stillthere.pretrained.weights import Weights, locate

DEFAULT_BACKBONE = "timm/resnet18.a1_in1k"
RESNETS = ("resnet18", "resnet34", "resnet50", "resnet101")
CHANNELS = (64, 128, 256)
"""Of the fine, the middle and the coarse map."""

_MEAN = np.array([123.675, 116.28, 103.53], np.float32)[:, None, None]
_SPREAD = np.array([58.395, 57.12, 57.375], np.float32)[:, None, None]


class Map(NamedTuple):
    """Rows x columns x channels. Column i is centred on x = first + i * stride, and so are rows."""

    values: Floats
    stride: float
    first: float


class Backbone(ABC):
    def __init__(self, weights: Weights) -> None:
        self.name = weights.name
        with weights.file.open("rb") as file:
            self.digest = hashlib.file_digest(file, "sha1").hexdigest()

    def __call__(self, image: Image) -> list[Map]:
        maps = self._maps(((image.transpose(2, 0, 1) - _MEAN) / _SPREAD)[None])
        return [_narrowed(*pair) for pair in zip(maps, CHANNELS, strict=True)]

    @abstractmethod
    def _maps(self, batch: Floats) -> list[Map]: ...


def open_backbone(name: AnyPath | None = None) -> Backbone:
    return _opened(locate(str(name or DEFAULT_BACKBONE), DEFAULT_BACKBONE, "--backbone"))


@lru_cache(maxsize=2)
def _opened(weights: Weights) -> Backbone:
    config = weights.config()
    is_resnet = config.get("architecture") in RESNETS
    if not is_resnet and config.get("model_type") != "dinov2":
        raise ModelError(
            f"{weights.name} is neither one of timm's plain ResNets nor a DINOv2.\n"
            f"Use a backbone such as {DEFAULT_BACKBONE} or facebook/dinov2-small."
        )
    if not is_resnet:
        require_torch_extra("A DINOv2 backbone")
    try:
        return ResNet(weights) if is_resnet else Dino(weights)
    except Exception as error:  # safetensors, ONNX Runtime and transformers share no base class
        raise ModelError(
            f"cannot load the model in {weights.folder}: {error}\n"
            "If its files are damaged, delete them and fetch them again."
        ) from error


class ResNet(Backbone):
    """The first three stages. The fourth is too coarse to place a box."""

    def __init__(self, weights: Weights) -> None:
        super().__init__(weights)
        tensors, graph = load_file(weights.file), Graph()

        def convolve(source: str, name: str, norm: str, stride: int) -> str:
            gain = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
            kernel = tensors[f"{name}.weight"] * gain[:, None, None, None]
            bias = tensors[f"{norm}.bias"] - gain * tensors[f"{norm}.running_mean"]
            pads = [kernel.shape[-1] // 2] * 4
            return graph.add("Conv", source, kernel, bias, strides=[stride] * 2, pads=pads)

        def block(source: str, name: str, stride: int) -> str:
            depth = 3 if f"{name}.conv3.weight" in tensors else 2
            value = source
            for n in range(1, depth + 1):
                value = graph.add("Relu", value) if n > 1 else value
                step = stride if n == depth - 1 else 1
                value = convolve(value, f"{name}.conv{n}", f"{name}.bn{n}", step)
            if f"{name}.downsample.0.weight" in tensors:
                source = convolve(source, f"{name}.downsample.0", f"{name}.downsample.1", stride)
            return graph.add("Relu", graph.add("Add", value, source))

        value = graph.add("Relu", convolve(INPUT, "conv1", "bn1", 2))
        value = graph.add("MaxPool", value, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4)
        outputs = []
        for stage in (1, 2, 3):
            names = (f"layer{stage}.{number}" for number in count())
            for name in takewhile(lambda name: f"{name}.conv1.weight" in tensors, names):
                value = block(value, name, 2 if stage > 1 and name.endswith(".0") else 1)
            outputs.append(graph.add("Transpose", value, perm=[0, 2, 3, 1]))
        self._run = graph.compile(4, *outputs)

    def _maps(self, batch: Floats) -> list[Map]:
        return [Map(values[0], 4 << stage, 0.5) for stage, values in enumerate(self._run(batch))]


class Dino(Backbone):
    """The patch tokens of an early, a middle and the last block."""

    def __init__(self, weights: Weights) -> None:
        from transformers import Dinov2Model
        from transformers.utils import logging

        super().__init__(weights)
        logging.disable_progress_bar()
        self._model = Dinov2Model.from_pretrained(weights.folder).eval()

    def _maps(self, batch: Floats) -> list[Map]:
        import torch

        patch, depth = self._model.config.patch_size, self._model.config.num_hidden_layers
        height, width = batch.shape[2:]
        padded = np.pad(batch, ((0, 0), (0, 0), (0, -height % patch), (0, -width % patch)), "edge")
        with torch.inference_mode():
            states = self._model(torch.from_numpy(padded), output_hidden_states=True).hidden_states
            tokens = [self._model.layernorm(states[n])[0, 1:] for n in (1, depth // 2, depth)]
        shape = padded.shape[2] // patch, padded.shape[3] // patch, -1
        return [Map(each.numpy().reshape(shape), patch, patch / 2) for each in tokens]


def _narrowed(features: Map, channels: int) -> Map:
    """Every backbone's maps get ResNet-18's widths, by a fixed random projection."""
    if (width := features.values.shape[2]) == channels:
        return features
    return features._replace(values=features.values @ _projection(width, channels))


@lru_cache
def _projection(width: int, channels: int) -> Floats:
    # Only the legacy generator promises the same numbers in every release of NumPy.
    signs = np.random.RandomState(0).randint(2, size=(width, channels)) * 2 - 1
    return (signs / np.sqrt(width)).astype(np.float32)
