"""Which network, how large, and how it reads its rows. This module needs no PyTorch."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import product

from stillthere.core.errors import InputError

ROWS = 15
HEADS, ENCODER_LAYERS = 2, 2
"""Of the transformer."""
TITLES = {
    "lstm": "Baseline LSTM",
    "nonlinear-lstm": "Non-linear + LSTM",
    "transformer-lstm": "Transformer + LSTM",
    "opnet-mlp": "OPNet LSTM+MLP",
    "opnet": "OPNet",
}
WITH_ATTENTION = ("opnet-mlp", "opnet")


@dataclass(frozen=True, slots=True)
class Architecture:
    """The defaults are the paper's."""

    model: str
    who_width: int = 256
    """Of the LSTM that chooses who to track."""
    where_width: int = 512
    """Of the layers that give the box."""
    lift_width: int = 256
    """What a baseline makes of each row."""
    feedforward_width: int = 2048
    dropout: float = 0.1
    is_cone: bool = False
    """Whether a row has the authors' sixth number."""
    centred: bool = False
    """Whether a box goes in and out as its centre and sides, scaled to about 1."""
    memory_step_s: float = 0.0
    """The LSTMs keep their state only this often. Frames between start from the last one kept."""
    rows_by_class: bool = False
    """Whether a whole video's rows are in the authors' order, where all of it is at hand."""

    def __post_init__(self) -> None:
        if self.model not in TITLES:
            raise InputError(
                f"There is no learned model {self.model!r}.\nChoose from {', '.join(TITLES)}."
            )
        if self.is_cone and self.model not in WITH_ATTENTION:
            raise InputError(
                f"Only the two OPNets take is-cone, not {self.model}.\nLeave out --is-cone."
            )

    @property
    def row_width(self) -> int:
        return 5 + self.is_cone

    @property
    def needs_classes(self) -> bool:
        return self.is_cone or self.rows_by_class

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Of the weights, by the authors' names."""
        row, who, where, lift = self.row_width, self.who_width, self.where_width, self.lift_width
        if self.model in WITH_ATTENTION:
            mlp = {"hidden_layer.weight": (where, row)}
            return {
                **_lstm_shapes("object_to_track_LSTM", ROWS * row, who),
                "object_to_track_prediction.weight": (ROWS, who),
                **(_lstm_shapes("video_LSTM", row, where) if self.model == "opnet" else mlp),
                "prediction_layer.weight": (4, where),
            }
        shapes: dict[str, tuple[int, ...]] = {"predictions_layer.weight": (4, where)}
        if self.model == "lstm":
            return shapes | _lstm_shapes("video_LSTM", ROWS * row, where)
        shapes |= {"boxes_linear.weight": (lift, row)} | _lstm_shapes("video_LSTM", where, where, 1)
        if self.model == "nonlinear-lstm":
            return shapes | _lstm_shapes("video_LSTM", ROWS * lift, where)
        parts = {
            "self_attn.in_proj_": (3 * lift, lift),
            "self_attn.out_proj.": (lift, lift),
            "linear1.": (self.feedforward_width, lift),
            "linear2.": (lift, self.feedforward_width),
            "norm1.": (lift,),
            "norm2.": (lift,),
        }
        for layer, (part, shape) in product(range(ENCODER_LAYERS), parts.items()):
            name = f"attention_encoder.layers.{layer}.{part}"
            shapes |= {f"{name}weight": shape, f"{name}bias": shape[:1]}
        return shapes | _lstm_shapes("video_LSTM", lift, where)


def _lstm_shapes(name: str, inputs: int, width: int, layer: int = 0) -> dict[str, tuple[int, ...]]:
    return {
        f"{name}.weight_ih_l{layer}": (4 * width, inputs),
        f"{name}.weight_hh_l{layer}": (4 * width, width),
    }
