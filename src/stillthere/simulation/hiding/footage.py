"""A staged scene as a camera delivers it: perhaps grey, and perhaps cut with another shot."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stillthere.core.estimates import State
from stillthere.core.frames import Image
from stillthere.simulation.rendering import render
from stillthere.simulation.scene import Scene
from stillthere.simulation.truth import BALL, Game, Holder, Truth, label, things_in

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)


@dataclass(frozen=True, eq=False)
class Cut:
    """Another shot, which shows in place of the scene on some of its frames."""

    frames: range
    scene: Scene


@dataclass(frozen=True, eq=False)
class HidingScene(Game):
    """A game whose target hides in one of the ways in `KINDS`."""

    kind: str
    holders: tuple[Holder, ...]
    cut: Cut | None = None
    grey_from: int | None = None
    """The first frame without colour."""
    grey_gain: float = 1.0

    @cached_property
    def truth(self) -> tuple[Truth, ...]:
        truth = list(label(self.scene, self.holders))
        if self.cut is not None:
            things = things_in(self.cut.scene)
            for frame in self.cut.frames:
                boxes, shares = things[frame]
                truth[frame] = Truth(None, State.LOST, (), None, boxes, {**shares, BALL: 0.0}, ())
        return tuple(truth)

    def images(
        self, renderer: str = "builtin", frames: Sequence[int] | None = None
    ) -> Iterator[Image]:
        """An RGB picture for each of `frames`, by default for all."""
        frames = range(self.frame_count) if frames is None else frames
        away = self.cut.frames if self.cut else range(0)
        here = render(self.scene, renderer, [frame for frame in frames if frame not in away])
        there = here
        if self.cut is not None:
            there = render(self.cut.scene, renderer, [frame for frame in frames if frame in away])
        for frame in frames:
            image = next(there if frame in away else here)
            if self.grey_from is not None and frame >= self.grey_from:
                grey = np.rint(image @ _LUMA * self.grey_gain).astype(np.uint8)
                image = np.repeat(grey[..., None], 3, axis=2)
            yield image
