"""The plainest baseline: an unseen target is where it was last seen."""

from __future__ import annotations

from stillthere.core.estimates import Estimate, State
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.baselines.following import (
    HIDDEN_CONFIDENCE,
    FollowingReasoner,
    Memory,
    last_seen_box,
)


class LastSeenReasoner(FollowingReasoner):
    """Holds the last box, whatever the camera or any other object does."""

    def _hidden(self, target: int, memory: Memory, frame: FrameSightings) -> Estimate:
        holders = tuple(memory["holders"])
        state = State.CONTAINED if holders else State.OCCLUDED
        return Estimate(last_seen_box(memory), state, holders, HIDDEN_CONFIDENCE)
