"""SOAP (Vyas et al., 2024): Adam, run in the eigenbasis of each weight matrix's gradients.

A box has to be right to a three-hundredth of the picture, from inputs that are much alike. Along
the axes, the small differences between them hardly move Adam.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM, _SQUARES = 0.95, 0.99
_REFRESH_EVERY = 20
_WIDEST = 256
"""A longer side of a matrix is left unrotated, which would cost more than the step itself."""


class Soap(torch.optim.Optimizer):
    def __init__(self, parameters: Iterable[Tensor], lr: float) -> None:
        super().__init__(parameters, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weight in group["params"]:
                if weight.grad is not None:
                    weight -= group["lr"] * _direction(weight.grad, self.state[weight])


def _direction(gradient: Tensor, state: dict[str, Tensor]) -> Tensor:
    axes = [axis for axis in (0, 1) if gradient.ndim == 2 and gradient.shape[axis] <= _WIDEST]
    if not state:
        state.update(step=torch.zeros(()), mean=gradient * 0, squares=gradient * 0)
        for axis in axes:
            identity = torch.eye(gradient.shape[axis], device=gradient.device)
            state[f"spread{axis}"], state[f"basis{axis}"] = identity * 0, identity
    for axis in axes:
        across = gradient.movedim(axis, 0)
        state[f"spread{axis}"].lerp_(across @ across.T, 1 - _SQUARES)
        if state["step"] % _REFRESH_EVERY == 0:
            _refresh(state, axis)
    state["step"] += 1
    step = int(state["step"])

    def rotated(values: Tensor, back: bool = False) -> Tensor:
        for axis in axes:
            basis = state[f"basis{axis}"].T if back else state[f"basis{axis}"]
            values = values @ basis if axis else basis.T @ values
        return values

    state["mean"].lerp_(gradient, 1 - _MOMENTUM)
    state["squares"].lerp_(rotated(gradient).square(), 1 - _SQUARES)
    spread = (state["squares"] / (1 - _SQUARES**step)).sqrt() + 1e-8
    return rotated(rotated(state["mean"]) / spread, back=True) / (1 - _MOMENTUM**step)


def _refresh(state: dict[str, Tensor], axis: int) -> None:
    """Take the new eigenvectors, and carry the mean squares over to them."""
    basis = torch.linalg.eigh(state[f"spread{axis}"].double()).eigenvectors.float().contiguous()
    shares = (state[f"basis{axis}"].T @ basis).square()
    state["squares"] = state["squares"] @ shares if axis else shares.T @ state["squares"]
    state[f"basis{axis}"] = basis
