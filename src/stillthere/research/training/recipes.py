"""The presets: sizes, loss and schedule. This module needs no PyTorch."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import StrEnum

from stillthere.core.errors import InputError
from stillthere.formats.lacater import FPS
from stillthere.reasoning.learned.architectures import Architecture


class Setting(StrEnum):
    """What a model sees, and which labels it learns from. These are the paper's Tables 2 to 4."""

    DETECTOR = "detector"
    PERFECT = "perfect"
    VISIBLE = "visible"


@dataclass(frozen=True, slots=True)
class Recipe:
    """The defaults are the paper's. docs/training.md gives the reason for each departure."""

    preset: str
    architecture: Architecture
    setting: Setting
    seed: int = 0
    batch: int = 16
    epochs: int = 160
    steps: int | None = None
    """In place of `epochs`."""
    rate: float = 1e-3
    soap: bool = False
    """SOAP with a linear fall of the rate, in place of Adam with a fall on a plateau."""
    frame_step: int = 1
    """Of each so many frames, one is drawn."""
    mirror: bool = False
    carried_weight: float = 1.0
    aims_mid_pixel: bool = False
    squared_moves: bool = True
    """Whether the consistency loss is squared, as in the paper but not in its code."""
    tied_rows: bool = False
    guided_share: float = 0.0
    """Of the steps, at the start, on which attention also learns through a head of its own."""

    def total_steps(self, videos: int) -> int:
        return self.steps or self.epochs * math.ceil(videos / self.batch)

    def round_steps(self, videos: int) -> int:
        """Between two validations. With the paper's schedule that is an epoch."""
        if self.soap:
            return math.ceil(self.total_steps(videos) / _ROUNDS)
        return math.ceil(videos / self.batch)


PRESETS = ("quick", "long", "paper")
_ROUNDS = 20
_FRAME_STEP = 4
_STEPS = {"quick": 4000, "long": 10_000}
_WHERE_WIDTHS = {"lstm": 192, "opnet-mlp": 128, "opnet": 128}


def make_recipe(
    preset: str,
    model: str,
    setting: Setting,
    *,
    is_cone: bool = False,
    seed: int = 0,
    steps: int | None = None,
) -> Recipe:
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}.\nChoose from {', '.join(PRESETS)}.")
    paper = Recipe(preset, Architecture(model, is_cone=is_cone), setting, seed, steps=steps)
    if preset == "paper":
        return paper
    smaller = replace(
        paper.architecture,
        who_width=192,
        where_width=_WHERE_WIDTHS.get(model, 96),
        lift_width=32 if model == "transformer-lstm" else 16,
        feedforward_width=64,
        dropout=0.0,
        centred=True,
        memory_step_s=_FRAME_STEP / FPS,
    )
    return replace(
        paper,
        architecture=smaller,
        steps=steps or _STEPS[preset],
        rate=1e-2,
        soap=True,
        frame_step=_FRAME_STEP,
        mirror=True,
        carried_weight=4.0,
        aims_mid_pixel=True,
        squared_moves=False,
        tied_rows=True,
        guided_share=0.2 if preset == "quick" else 0.08,
    )
