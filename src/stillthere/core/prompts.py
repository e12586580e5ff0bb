"""What a person tells the tracker: where to start, and where it went wrong."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from stillthere.core.boxes import Box

Click = tuple[float, float, bool]
"""x, y, and whether it is on the object."""
Key = TypeVar("Key", bound=str | int)
"""People give names. A reasoner gets ids."""
Kind = Literal["here", "in", "gone", "not", "swapped"]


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
class Correction(Generic[Key]):
    """A fact about one target on one frame, which the result must then explain.

    With a `box`, it is here, seen or not. With a `holder`, it is in that one. With neither, it is
    gone from this frame until it is seen again.
    """

    target: Key
    """Its name, or its id in `result.meta["settings"]["objects"]`."""
    frame: int
    box: Box | None = None
    holder: Key | None = None
    """A name or a number, as the rows give it."""
    holder_box: Box | None = None
    """The holder by its place on this frame, which still means the same after tracking again."""
    not_this: bool = False
    """It is not the thing at `box`, or not in the holder. With neither, not what its row says."""
    swapped_with: Key | None = None
    """Each of the two is where the other's row says."""

    @property
    def kind(self) -> Kind:
        if self.swapped_with is not None:
            return "swapped"
        if self.not_this:
            return "not"
        if self.holder is not None or self.holder_box is not None:
            return "in"
        return "gone" if self.box is None else "here"
