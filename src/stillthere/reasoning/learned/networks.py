"""The five networks, for training. Their layers have the authors' names."""

from __future__ import annotations

from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from stillthere.reasoning.learned.architectures import (
    ENCODER_LAYERS,
    HEADS,
    ROWS,
    WITH_ATTENTION,
    Architecture,
)
from stillthere.reasoning.learned.coding import box_coding

Memory = tuple[Tensor, ...]
"""Each LSTM's h and c, as layers x videos x width. Empty at the start of a video."""


class Output(NamedTuple):
    boxes: Tensor
    """Videos x frames x (x1, y1, x2, y2), in shares of the picture's sides."""
    attention: Tensor | None
    """Videos x frames x rows."""
    memory: Memory


class Coding(nn.Module):
    """A fixed linear change of units around a network. An unseen object's row stays zero."""

    origin: Tensor
    matrix: Tensor
    inverse: Tensor

    def __init__(self, centred: bool) -> None:
        super().__init__()
        for name, values in zip(("origin", "matrix", "inverse"), box_coding(centred), strict=True):
            self.register_buffer(name, torch.tensor(values), persistent=False)

    def rows_in(self, rows: Tensor) -> Tensor:
        boxes = (rows[..., :4] - self.origin * rows[..., 4:5]) @ self.matrix
        return torch.cat([boxes, rows[..., 4:]], dim=-1)

    def boxes_out(self, outputs: Tensor) -> Tensor:
        return outputs @ self.inverse + self.origin


class Network(nn.Module):
    """Called with videos x frames x rows x numbers, and the memory of the frames before."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        self.coding = Coding(architecture.centred)


class OPNet(Network):
    """Who to track: attention over the rows. Where is it: an LSTM or an MLP on their mean."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        row, who, where = architecture.row_width, architecture.who_width, architecture.where_width
        self.object_to_track_LSTM = _lstm(ROWS * row, who)
        self.object_to_track_prediction = _linear(who, ROWS)
        if architecture.model == "opnet":
            self.video_LSTM = _lstm(row, where)
        else:
            self.hidden_layer = _linear(row, where)
        self.prediction_layer = _linear(where, 4)

    def forward(self, rows: Tensor, memory: Memory = ()) -> Output:
        rows = self.coding.rows_in(rows)
        hidden, who_memory = self.object_to_track_LSTM(rows.flatten(2), memory[:2] or None)
        attention = self.object_to_track_prediction(hidden).softmax(dim=-1)
        tracked = attended(rows, attention)
        if self.architecture.model == "opnet":
            hidden, where_memory = self.video_LSTM(tracked, memory[2:] or None)
        else:
            hidden, where_memory = self.hidden_layer(tracked).relu(), ()
        boxes = self.coding.boxes_out(self.prediction_layer(hidden))
        return Output(boxes, attention, (*who_memory, *where_memory))


class Baseline(Network):
    """An LSTM over each frame's rows: as they are, lifted, or through a transformer."""

    def __init__(self, architecture: Architecture) -> None:
        super().__init__(architecture)
        row, lift = architecture.row_width, architecture.lift_width
        width, layers = ROWS * row, 1
        if architecture.model != "lstm":
            self.boxes_linear = _linear(row, lift)
            width, layers = ROWS * lift, 2
        if architecture.model == "transformer-lstm":
            sizes = lift, HEADS, architecture.feedforward_width, architecture.dropout
            layer = nn.TransformerEncoderLayer(*sizes, batch_first=True)
            self.attention_encoder = nn.TransformerEncoder(
                layer, ENCODER_LAYERS, enable_nested_tensor=False
            )
            width = lift
        self.video_LSTM = _lstm(width, architecture.where_width, layers)
        self.predictions_layer = _linear(architecture.where_width, 4)

    def forward(self, rows: Tensor, memory: Memory = ()) -> Output:
        features = self.coding.rows_in(rows)
        if self.architecture.model != "lstm":
            features = self.boxes_linear(features).relu()
        if self.architecture.model == "transformer-lstm":
            # Each frame is a sequence of its own, so attention runs across its objects only.
            features = self.encoded_first_row(features.flatten(0, 1)).unflatten(0, rows.shape[:2])
        hidden, memory = self.video_LSTM(features.flatten(2), memory or None)
        return Output(self.coding.boxes_out(self.predictions_layer(hidden)), None, memory)

    def encoded_first_row(self, rows: Tensor) -> Tensor:
        """Row 0 of the encoder's output, without the last layer's work on the other rows."""
        layers: list[Any] = list(self.attention_encoder.layers)
        for layer in layers:
            wanted = rows[:, :1] if layer is layers[-1] else rows
            rows = layer.norm1(wanted + layer.dropout1(layer.self_attn(wanted, rows, rows)[0]))
            widened = layer.dropout(layer.linear1(rows).relu())
            rows = layer.norm2(rows + layer.dropout2(layer.linear2(widened)))
        return rows


def build_network(architecture: Architecture) -> Network:
    return (OPNet if architecture.model in WITH_ATTENTION else Baseline)(architecture)


def attended(rows: Tensor, attention: Tensor) -> Tensor:
    return (attention[..., None] * rows).sum(dim=2)


def _lstm(inputs: int, width: int, layers: int = 1) -> nn.LSTM:
    return nn.LSTM(inputs, width, layers, bias=False, batch_first=True)


def _linear(inputs: int, outputs: int) -> nn.Linear:
    return nn.Linear(inputs, outputs, bias=False)
