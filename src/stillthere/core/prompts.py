"""What a person tells the tracker: where to start, and where it went wrong."""

from __future__ import annotations

from dataclasses import dataclass

from stillthere.core.boxes import Box

Click = tuple[float, float, bool]
"""x, y, and whether it is on the object."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """An object that was pointed at, by a box or by a point."""

    id: int
    box: Box | None = None
    point: tuple[float, float] | None = None
    is_holder: bool = False
    clicks: tuple[Click, ...] = ()
    """Further clicks that refine the box or the point."""


@dataclass(frozen=True, slots=True)
class Correction:
    """A constraint on one target on one frame.

    With a `box`, it is here. With a `holder`, it is in that one. With neither, it is gone.
    """

    target: int
    """An id, as in `result.meta["settings"]["objects"]`. So is `holder`."""
    frame: int
    box: Box | None = None
    holder: int | None = None
