"""Where a target is believed to be."""

from __future__ import annotations

from dataclasses import dataclass, field
from enum import StrEnum

from stillthere.core.boxes import Box


class State(StrEnum):
    """Whether a target can be seen, and if not, why."""

    VISIBLE = "visible"
    OCCLUDED = "occluded"
    CONTAINED = "contained"
    CARRIED = "carried"
    OUTSIDE = "outside"
    LOST = "lost"

    @property
    def is_hidden(self) -> bool:
        """True where the target has a known place in the picture but cannot be seen."""
        return self in (State.OCCLUDED, State.CONTAINED, State.CARRIED)


@dataclass(frozen=True, slots=True)
class Estimate:
    """Where one target is on one frame, seen or not."""

    box: Box | None
    """The whole object. None when it is outside or lost."""
    state: State
    holders: tuple[int, ...] = ()
    """What hides it, innermost first."""
    confidence: float = 0.0
    """The probability that the box's centre lies on the object, or in its true holder.

    For `outside`, the probability that it is outside the picture.
    """
    visibility: float = 0.0
    candidates: tuple[tuple[int, float], ...] = field(default=(), compare=False)
    """Everything that may be hiding it, each with its probability, likeliest first."""


LOST = Estimate(None, State.LOST)
