"""Which network, how large, and how it reads its rows. This module needs no PyTorch."""

from __future__ import annotations

from dataclasses import dataclass

from stillthere.core.errors import InputError

ROWS = 15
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
