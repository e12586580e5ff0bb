"""Trains OPNet's first stage so that what it learns about one row holds for all of them.

The LSTM's units are shared out: some for the whole scene, and an equal group for each row after the
target's. Every group has the same weights. Spelled out, they are the weights of a plain LSTM.
"""

from __future__ import annotations

import torch
from torch import Tensor, nn

from stillthere.reasoning.learned.architectures import ROWS, Architecture

_OTHERS = ROWS - 1
_GATES = 4
_SUM_GAIN = 0.4
"""A sum over all rows is scaled to about the size of one."""


class TiedAttention(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self._row = row = architecture.row_width
        self._group = group = architecture.who_width // (_OTHERS + 2)
        self._scene = scene = architecture.who_width - _OTHERS * group
        self.scene_gates = _weights(_GATES * scene, 2 * row + scene + group)
        self.row_gates = _weights(_GATES * group, 3 * row + scene + 2 * group)
        self.target_score = _weights(1, scene + group)
        self.row_score = _weights(1, group)

    def forward(self) -> dict[str, Tensor]:
        """OPNet's weights, by their names."""
        row, scene, group = self._row, self._scene, self._group
        of_scene = self.scene_gates.unflatten(0, (_GATES, scene)).split([row, row, scene, group], 2)
        sizes = [row, row, row, scene, group, group]
        of_row = self.row_gates.unflatten(0, (_GATES, group)).split(sizes, 2)
        of_target = self.target_score[None].split([scene, group], 2)
        of_other = [self.row_score.new_zeros(1, 1, scene), self.row_score[None], 0 * of_target[1]]
        return {
            "object_to_track_LSTM.weight_ih_l0": _spelled_out(*of_scene[:2], *of_row[:3]),
            "object_to_track_LSTM.weight_hh_l0": _spelled_out(*of_scene[2:], *of_row[3:]),
            "object_to_track_prediction.weight": _spelled_out(*of_target, *of_other),
        }


def _weights(outputs: int, inputs: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(outputs, inputs).uniform_(-1, 1) / inputs**0.5)


def _spelled_out(
    first_from_first: Tensor,
    first_from_all: Tensor,
    each_from_first: Tensor,
    each_from_itself: Tensor,
    each_from_all: Tensor,
) -> Tensor:
    """One matrix, whose inputs and outputs are a first block and then one for each other row.

    Each part is gates x outputs x inputs.
    """
    diagonal = torch.eye(_OTHERS, device=each_from_all.device)[None]
    own = torch.kron(diagonal, each_from_itself.contiguous())
    among = own + _SUM_GAIN * each_from_all.repeat(1, _OTHERS, _OTHERS)
    top = torch.cat([first_from_first, _SUM_GAIN * first_from_all.repeat(1, 1, _OTHERS)], dim=2)
    rest = torch.cat([each_from_first.repeat(1, _OTHERS, 1), among], dim=2)
    return torch.cat([top, rest], dim=1).flatten(0, 1)
