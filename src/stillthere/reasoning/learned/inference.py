"""The five networks as they run, in NumPy. `networks` has them in PyTorch, for training."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillthere.numerics.activations import sigmoid, softmax
from stillthere.reasoning.learned.architectures import (
    ENCODER_LAYERS,
    HEADS,
    WITH_ATTENTION,
    Architecture,
)
from stillthere.reasoning.learned.coding import box_coding

Floats = NDArray[Any]
Memory = tuple[Floats, ...]
"""Each LSTM's h and c, as layers x frames x width. Empty at the start of a video."""

_NORM_EPSILON = 1e-5


@dataclass(frozen=True, eq=False)
class FrozenNetwork:
    architecture: Architecture
    weights: Mapping[str, Floats]
    """By the names of the PyTorch network's state dict."""

    def step(self, rows: Floats, memory: Memory = ()) -> tuple[Floats, Memory]:
        """A step from `memory` for each of frames x rows x numbers: a box, then any attention."""
        origin, matrix, inverse = box_coding(self.architecture.centred)
        boxes = (rows[..., :4] - origin * rows[..., 4:5]) @ matrix
        rows = np.concatenate([boxes, rows[..., 4:]], axis=-1)
        run = self._opnet if self.architecture.model in WITH_ATTENTION else self._baseline
        outputs, memory = run(rows, memory)
        outputs[:, :4] = outputs[:, :4] @ inverse + origin
        return outputs, memory

    def _opnet(self, rows: Floats, memory: Memory) -> tuple[Floats, Memory]:
        hidden, who = self._lstm("object_to_track_LSTM", rows.reshape(len(rows), -1), memory[:2])
        attention = softmax(self._linear("object_to_track_prediction", hidden), axis=-1)
        tracked = (attention[..., None] * rows).sum(axis=1)
        if self.architecture.model == "opnet":
            hidden, where = self._lstm("video_LSTM", tracked, memory[2:])
        else:
            hidden, where = self._linear("hidden_layer", tracked).clip(0), ()
        return np.hstack([self._linear("prediction_layer", hidden), attention]), (*who, *where)

    def _baseline(self, rows: Floats, memory: Memory) -> tuple[Floats, Memory]:
        if self.architecture.model != "lstm":
            rows = self._linear("boxes_linear", rows).clip(0)
        if self.architecture.model == "transformer-lstm":
            for layer in range(ENCODER_LAYERS):
                rows = self._encoded(f"attention_encoder.layers.{layer}", rows)
            rows = rows[:, 0]
        hidden, memory = self._lstm("video_LSTM", rows.reshape(len(rows), -1), memory)
        return self._linear("predictions_layer", hidden), memory

    def _lstm(self, name: str, values: Floats, memory: Memory) -> tuple[Floats, Memory]:
        hiddens: list[Floats] = []
        cells = []
        while f"{name}.weight_ih_l{(layer := len(hiddens))}" in self.weights:
            gates = values @ self.weights[f"{name}.weight_ih_l{layer}"].T
            if memory:
                gates += memory[0][layer] @ self.weights[f"{name}.weight_hh_l{layer}"].T
            admit, keep, news, show = np.split(gates, 4, axis=1)
            kept = sigmoid(keep) * memory[1][layer] if memory else 0
            cell = sigmoid(admit) * np.tanh(news) + kept
            values = sigmoid(show) * np.tanh(cell)
            hiddens.append(values)
            cells.append(cell)
        return values, (np.stack(hiddens), np.stack(cells))

    def _encoded(self, name: str, rows: Floats) -> Floats:
        """A transformer layer across each frame's rows."""
        asked = rows @ self.weights[f"{name}.self_attn.in_proj_weight"].T
        asked += self.weights[f"{name}.self_attn.in_proj_bias"]
        queries, keys, values = asked.reshape(*rows.shape[:2], 3, HEADS, -1).transpose(
            2, 0, 3, 1, 4
        )
        shares = softmax(queries @ keys.swapaxes(2, 3) / keys.shape[-1] ** 0.5, axis=-1)
        mixed = (shares @ values).swapaxes(1, 2).reshape(rows.shape)
        rows = self._normed(
            f"{name}.norm1", rows + self._linear(f"{name}.self_attn.out_proj", mixed)
        )
        widened = self._linear(f"{name}.linear1", rows).clip(0)
        return self._normed(f"{name}.norm2", rows + self._linear(f"{name}.linear2", widened))

    def _linear(self, name: str, values: Floats) -> Floats:
        return values @ self.weights[f"{name}.weight"].T + self.weights.get(f"{name}.bias", 0)

    def _normed(self, name: str, values: Floats) -> Floats:
        spread = np.sqrt(values.var(axis=-1, keepdims=True) + _NORM_EPSILON)
        normed = (values - values.mean(axis=-1, keepdims=True)) / spread
        return normed * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]
