"""The chances and rates of the ways in which things hide."""

from __future__ import annotations

import json
from dataclasses import dataclass
from pathlib import Path

RATES_FILE = Path(__file__).with_name("rates.json")


@dataclass(slots=True)
class Rates:
    exposed_s: float
    """How long an explanation outlives its place being in plain view."""
    shove_cost: float
    """Log odds against being one own size away from the predicted place."""
    pushed_along: float
    falls: float
    vanishes: float
    """What a refuted explanation gives to a leaving cover, to a thing below, and to `lost`."""
    holds_when_come: float
    holds_when_dropped_in: float
    holds_when_rolled_behind: float
    """That a thing has the object: if it came to it, was entered from above, or from the side."""
    agent_holds: float
    agent_beside_container: float
    """That a hand has it, and what is left of that where a container covers the place too."""
    drops_at_once: float
    """That what vanishes from a hand over a container has just fallen in."""
    scenery_hides: float
    """That what stood still behind a cover has the object, when that cover leaves."""
    hand_empties_a_second: float
    """A hand seldom keeps a thing out of sight for long."""
    lets_go_a_second: float
    """For a hand that pauses in or over a container."""
    fall_sizes: float
    """How far things usually drop, in their own sizes."""
    left_behind: float
    left_in_scenery: float
    """The odds for a thing that turns up where a hand had paused: a new one, and an old one."""
    confidence_slope: float
    """From the log odds of the agreeing explanations to those of being right. A tie stays a tie."""


RATES = Rates(**json.loads(RATES_FILE.read_bytes()))
