"""The presets: sizes, loss and schedule. This module needs no PyTorch.

Where the paper and its authors' code differ, `paper` follows the paper: rows in order of
appearance, five numbers a row (`is_cone` adds the code's sixth), attention across objects in the
transformer, and a squared consistency loss.

`quick` and `long` give every model the same steps and loss. These are all their departures:

- Smaller layers and no dropout, for time.
- One frame is drawn from each four: a quarter of the work. In use, an LSTM keeps its state every
  sixth of a second, so its memory lasts in seconds at any frame rate.
- Boxes go in and out as centre and sides, centred and scaled, which then need not be learned.
- SOAP with a warm-up, a linear fall and clipped gradients: a box must be right to a pixel in 320.
- Half of the videos are mirrored, for more scenes.
- Carried frames count four times. They are 4 % of frames, and staying put does well on the rest.
- Labels are moved by half a pixel, because the measure truncates.
- The consistency loss is not squared, as in the authors' code: squared, small moves cost nothing.
- In both OPNets, all rows but the target's share their weights in the first LSTM while training.
  What is learned of one row then holds for all, also those that simulated scenes never fill.
- In both OPNets, attention at first also learns through a small head that guesses the snitch's box
  from each row's own. Otherwise OPNet learns only to stay put.

The last two favour the OPNets. No label says who holds the snitch.
"""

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
    """The defaults are the paper's. This module's docstring gives the reason for each departure."""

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
