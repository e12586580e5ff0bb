"""The ways in which an object can be out of sight: loose behind something, or held by it."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import hypot
from typing import NamedTuple

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate
from stillthere.reasoning.belief.grips import Grip

SPEED_DOUBT = 0.1
"""The share of a predicted path by which it may be wrong."""


class Past(NamedTuple):
    """What an explanation said on one frame, linked to what it said on the frame before."""

    estimate: Estimate
    grip: Grip | None
    earlier: Past | None


@dataclass(slots=True, eq=False)
class Loose:
    """It keeps its own place and motion, behind whatever is there."""

    weight: float
    box: Box
    velocity: tuple[float, float] = (0.0, 0.0)
    stops_in_s: float = 0.0
    spread: float = 0.0
    """How far off the box may be, in pixels."""
    cover: int | None = None
    exposed_s: float = 0.0
    """How long its place has been in plain view."""
    cruises_s: float = 0.0
    """For this long yet it keeps its speed, before it starts to slow."""
    has_rolled: bool = False
    is_outside: bool = False
    offers: dict[int, float] = field(default_factory=dict)
    """For each thing that came over it, the chance already given to that thing's holding it."""
    serial: int = 0
    estimate: Estimate = LOST
    past: Past | None = None
    has_fallen: bool = False
    """The things below have had their share of its weight."""

    def roll(self, seconds: float) -> None:
        """Go on, slowing evenly to a stop."""
        if not self.stops_in_s:
            return
        self.has_rolled = True
        cruise_s = min(seconds, self.cruises_s)
        self.cruises_s -= cruise_s
        seconds = min(seconds - cruise_s, self.stops_in_s)
        kept = 1 - seconds / self.stops_in_s
        (vx, vy), reach = self.velocity, cruise_s + seconds * (1 + kept) / 2
        self.box = self.box.moved(vx * reach, vy * reach)
        self.spread += SPEED_DOUBT * hypot(vx, vy) * reach
        self.velocity, self.stops_in_s = (vx * kept, vy * kept), self.stops_in_s - seconds


@dataclass(slots=True, eq=False)
class Held:
    """It is in or under a holder, and goes where that goes."""

    weight: float
    box: Box
    holder: int
    grip: Grip
    floor: Box
    """Where it would be left if the holder's present rise is a lift."""
    risen: float = 0.0
    """In its own heights."""
    age_s: float = 0.0
    """Since the grip was last taken."""
    settling_s: float = 0.0
    """For this long yet, the holder may still shift over an object that stays put."""
    was_claimed: bool = False
    disowned_s: float = 0.0
    crossing: tuple[int, float] | None = None
    """The look-alike that its holder is passing, and their greatest overlap so far."""
    origin: int | None = None
    """The serial of the loose explanation whose place it was picked up from."""
    estimate: Estimate = LOST
    past: Past | None = None
    speed: float = 0.0
    """Its holder's over the last few frames, where the source measures that."""
    is_sliding_over: bool = False
    """Its holder is still coming to a stop over it."""
    stood: Box | None = None
    """Where its holder last stood."""
    is_floorless: bool = False
    """Its holder came down over it, and so leaves it behind when lifted."""
