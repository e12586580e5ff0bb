"""What the paper's models share: each target is followed alone, with no hindsight."""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import deepcopy
from typing import Any

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.prompts import Correction
from stillthere.core.seam import Estimates, Snapshot
from stillthere.core.sightings import FrameSightings, Sighting

Memory = dict[str, Any]
"""JSON values about one target. `box` is where it was last seen. Empty while it is lost."""

HIDDEN_CONFIDENCE = 0.5
"""These rules have no measure of doubt, so every hidden frame gets the same figure."""
CARRIED_WIDTHS_PER_S = 0.5


class FollowingReasoner(ABC):
    """Gives a target's own box while it is seen, and leaves the other frames to a rule."""

    def __init__(self, targets: Sequence[int]) -> None:
        self.revisions: Mapping[str, str] = {}
        self._memories: dict[int, Memory] = {target: {} for target in targets}

    @abstractmethod
    def _hidden(self, target: int, memory: Memory, frame: FrameSightings) -> Estimate:
        """Where an unseen target is. `memory["holders"]` has what a person said holds it."""

    def update(self, frame: FrameSightings, corrections: Sequence[Correction] = ()) -> Estimates:
        told = {correction.target: correction for correction in corrections}
        return {target: self._step(target, frame, told.get(target)) for target in self._memories}

    def hindsight(
        self, frames: Sequence[FrameSightings], corrections: Sequence[Correction] = ()
    ) -> list[Estimates]:
        fresh = type(self)(list(self._memories))
        return [
            fresh.update(frame, [told for told in corrections if told.frame == frame.index])
            for frame in frames
        ]

    def snapshot(self) -> Snapshot:
        return {str(target): deepcopy(memory) for target, memory in self._memories.items()}

    def restore(self, snapshot: Snapshot) -> None:
        self._memories = {int(target): deepcopy(memory) for target, memory in snapshot.items()}

    def _step(self, target: int, frame: FrameSightings, told: Correction | None) -> Estimate:
        memory = self._memories[target]
        seen = frame.find(target)
        if told is not None and told.not_this:
            told = Correction(target, told.frame)  # These rules have no second guess.
        if told is not None:
            seen = None if told.box is None else Sighting(target, told.box)
            if told.box is None and told.holder is None:
                memory.clear()
        if seen is not None:
            memory.clear()
            memory.update(box=list(seen.box), holders=[])
        if told is not None and told.holder is not None:
            if not memory and (holder := frame.find(told.holder)):
                memory["box"] = list(holder.box)
            if memory:
                memory["holders"] = [told.holder]
            if seen is not None:
                return Estimate(seen.box, State.CONTAINED, (told.holder,), 1.0)
        if seen is not None:
            visibility = 1.0 if seen.visibility is None else seen.visibility
            return Estimate(seen.box, State.VISIBLE, (), seen.score, visibility)
        return self._hidden(target, memory, frame) if memory else LOST


def last_seen_box(memory: Memory) -> Box:
    return Box(*memory["box"])


def holding(holder: Sighting | None, memory: Memory, time: float) -> State:
    """Carried if the same holder has moved since it was last followed, and otherwise contained."""
    if holder is None:
        return State.CONTAINED
    is_carried = memory.get("following") == holder.id and has_moved(memory, holder.box, time)
    memory.update(following=holder.id, followed=list(holder.box), time=time)
    return State.CARRIED if is_carried else State.CONTAINED


def has_moved(memory: Memory, box: Box, time: float) -> bool:
    before = Box(*memory["followed" if "followed" in memory else "box"])
    least = CARRIED_WIDTHS_PER_S * before.width * abs(time - memory.get("time", time))
    return math.dist(before.center, box.center) > least > 0
