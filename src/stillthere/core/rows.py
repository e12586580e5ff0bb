"""The result as users read it: estimates with names in place of ids."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from stillthere.core.boxes import Box
from stillthere.core.estimates import Estimate, State
from stillthere.core.masks import NO_MASKS, HasMasks, Mask


@dataclass(frozen=True, slots=True)
class Row:
    """One target on one frame."""

    frame: int
    """Counted from 0."""
    time: float
    """In seconds."""
    target: str
    box: Box | None
    """The whole object, hidden parts too. None when it is outside or lost."""
    state: State
    holders: tuple[str, ...] = ()
    """What hides it, innermost first."""
    confidence: float = 0.0
    """The probability that the box's centre lies on the object, or in its true holder.

    For `outside`, the probability that it is outside the picture.
    """
    visibility: float = 0.0
    """The share of it in view."""
    candidates: tuple[tuple[str, float], ...] = field(default=(), compare=False)
    """Everything that may be hiding it, each with its probability, likeliest first."""
    is_skipped: bool = False
    """Nobody looked at this frame, so the row is worked out from those around it."""
    masks: HasMasks = field(default=NO_MASKS, compare=False, repr=False)

    @property
    def mask(self) -> Mask | None:
        """Its pixels that are in view. None while it is hidden, and from a source of boxes."""
        return self.masks.visible

    @property
    def whole_mask(self) -> Mask | None:
        """Hidden parts too: its last whole outline, moved and scaled with the box."""
        return self.masks.whole


@dataclass(frozen=True, slots=True)
class TrackedFrame:
    """Every target on one frame. `frame["ball"]` is that target's row."""

    index: int
    time: float
    rows: tuple[Row, ...] = ()
    holders: Mapping[str, Box] = field(default_factory=dict)
    """The boxes of the holders and possible holders in view. A target's own box is in its row."""

    @classmethod
    def from_estimates(
        cls,
        index: int,
        time: float,
        estimates: Mapping[int, Estimate],
        names: Mapping[int, str],
        holders: Mapping[int, Box] | None = None,
    ) -> TrackedFrame:
        """An id that has no name is called by its number."""

        def name(object_id: int) -> str:
            return names.get(object_id) or str(object_id)

        rows = tuple(
            Row(
                index,
                time,
                name(target),
                estimate.box,
                estimate.state,
                tuple(map(name, estimate.holders)),
                estimate.confidence,
                estimate.visibility,
                tuple((name(other), chance) for other, chance in estimate.candidates),
            )
            for target, estimate in estimates.items()
        )
        return cls(index, time, rows, {name(key): box for key, box in (holders or {}).items()})

    def __getitem__(self, target: str) -> Row:
        for row in self.rows:
            if row.target == target:
                return row
        raise KeyError(f"{target!r} is not among {[row.target for row in self.rows]}")

    def box_of(self, name: str) -> Box | None:
        """Where a holder or a target is, if that is known."""
        own = (row.box for row in self.rows if row.target == name)
        return self.holders.get(name) or next(own, None)
