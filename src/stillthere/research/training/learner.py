"""A network in training, and its loss. The only label that it ever sees is the snitch's box."""

from __future__ import annotations

from contextlib import ExitStack

import torch
from torch import Tensor, nn
from torch.func import functional_call

from stillthere.core.estimates import State
from stillthere.reasoning.learned.architectures import WITH_ATTENTION
from stillthere.reasoning.learned.networks import Output, build_network
from stillthere.research.splits import SUBTASKS
from stillthere.research.training.batches import Batch
from stillthere.research.training.recipes import Recipe, Setting
from stillthere.research.training.tying import TiedAttention

VISIBLE, CARRIED = SUBTASKS.index(State.VISIBLE), SUBTASKS.index(State.CARRIED)
CONSISTENCY_WEIGHT = 0.5
_ALONE_SHARE = 2 / 3
"""Of the guided steps, on which OPNet's second LSTM may not teach: it would teach staying put."""
_GUIDE_WIDTH = 32
_GUIDE_TOLERANCE = 0.02
"""The error, as a share of the picture, by which one row's box is e times less likely."""


class Learner(nn.Module):
    def __init__(self, recipe: Recipe) -> None:
        super().__init__()
        self.recipe, architecture = recipe, recipe.architecture
        self.network = build_network(architecture)
        has_attention = architecture.model in WITH_ATTENTION
        self.tied = TiedAttention(architecture) if has_attention and recipe.tied_rows else None
        self.guide: nn.Module | None = None
        if has_attention and recipe.guided_share:
            self.guide = nn.Sequential(
                nn.Linear(architecture.row_width, _GUIDE_WIDTH),
                nn.ReLU(),
                nn.Linear(_GUIDE_WIDTH, 4),
            )

    def forward(self, rows: Tensor) -> Output:
        return functional_call(self.network, self.tied() if self.tied else {}, rows)

    def weights(self) -> dict[str, Tensor]:
        """Of the plain network, with nothing left of the aids to training."""
        weights = self.network.state_dict() | (self.tied() if self.tied else {})
        return {name: values.detach().cpu().clone() for name, values in weights.items()}

    def losses(self, batch: Batch, share_done: float) -> tuple[Tensor, Tensor]:
        """The loss that all models share, and what guides the attention at the start."""
        weights = self._frame_weights(batch.subtasks)
        boxes = torch.where(weights[..., None] > 0, batch.boxes, 0)
        is_guided = self.guide is not None and share_done < self.recipe.guided_share
        with ExitStack() as hooks:
            where = getattr(self.network, "video_LSTM", None)
            if is_guided and where and share_done < _ALONE_SHARE * self.recipe.guided_share:
                hooks.enter_context(where.register_forward_pre_hook(_detached))
            output = self(batch.rows)
        loss = ((output.boxes - boxes).abs().mean(dim=2) * weights).mean()
        if self.recipe.setting is Setting.VISIBLE:
            moves = output.boxes.diff(dim=1).norm(dim=2) / self.recipe.frame_step
            moves = moves.square() if self.recipe.squared_moves else moves
            loss = loss + CONSISTENCY_WEIGHT * moves.mean()
        if not is_guided:
            return loss, torch.zeros_like(loss)
        return loss, (self._guidance(batch.rows, output.attention, boxes) * weights).mean()

    def _frame_weights(self, subtasks: Tensor) -> Tensor:
        if self.recipe.setting is Setting.VISIBLE:
            return (subtasks == VISIBLE).float()
        return torch.where(subtasks == CARRIED, self.recipe.carried_weight, 1.0)

    def _guidance(self, rows: Tensor, attention: Tensor, boxes: Tensor) -> Tensor:
        """A small head guesses the box from each row alone, and attention mixes the guesses."""
        assert self.guide is not None
        coding = self.network.coding
        coded = coding.rows_in(rows)
        # A guess starts from the row's own box. Were it random, empty rows would guess best at
        # first, and with some seeds attention would settle on them for good.
        guesses = coding.boxes_out(coded[..., :4] + self.guide(coded))
        errors = (guesses - boxes[:, :, None]).abs().mean(dim=3)
        chances = (attention + 1e-9).log() - errors / _GUIDE_TOLERANCE
        return -_GUIDE_TOLERANCE * chances.logsumexp(dim=2)


def _detached(_: nn.Module, inputs: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
    return inputs[0].detach(), *inputs[1:]
