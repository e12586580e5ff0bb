"""The "Detector + Heuristic" baseline of "Learning Object Permanence from Video"."""

from __future__ import annotations

import math

from stillthere.core.boxes import Box
from stillthere.core.estimates import Estimate, State
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning.baselines.following import (
    HIDDEN_CONFIDENCE,
    FollowingReasoner,
    Memory,
    has_moved,
    last_seen_box,
)

_LOWER_UNDER_A_LARGE_CONE_PX = 15


class HeuristicReasoner(FollowingReasoner):
    """Whatever vanishes is taken to be inside the nearest object, until it shows again.

    As in the authors' code, it puts the box lower under a sighting whose label is one of CATER's
    large cones. Their code gives no state: here it is `carried` while the holder moves.
    """

    def _hidden(self, target: int, memory: Memory, frame: FrameSightings) -> Estimate:
        own = last_seen_box(memory)
        holders: list[int] = memory["holders"]
        before = Box(*memory.get("followed", own))
        was_following = holders[-1:]
        followed = _follow(target, holders, before, frame)

        state = State.CONTAINED if holders else State.OCCLUDED
        if followed is not None:
            if was_following == [followed.id] and has_moved(memory, followed.box, frame.time):
                state = State.CARRIED
            drop = _LOWER_UNDER_A_LARGE_CONE_PX if _is_large_cone(followed) else 0
            memory.update(followed=list(followed.box), drop=drop, time=frame.time)
        x, y = Box(*memory.get("followed", own)).center
        box = Box.around(x, y + memory.get("drop", 0), own.width, own.height)
        return Estimate(box, state, tuple(holders), HIDDEN_CONFIDENCE)


def _follow(target: int, holders: list[int], before: Box, frame: FrameSightings) -> Sighting | None:
    """The object to follow now. It pushes onto or pops from `holders`, which is innermost first."""
    followed = frame.find(holders[-1]) if holders else None
    if followed is None:
        followed = min(
            (seen for seen in frame.sightings if seen.id != target),
            key=lambda seen: math.dist(seen.box.center, before.center),
            default=None,
        )
        if followed is not None:
            # The authors' stack can hold an object twice. No object can be inside itself.
            if followed.id in holders:
                del holders[holders.index(followed.id) :]
            holders.append(followed.id)
    elif len(holders) > 1 and (inner := frame.find(holders[-2])):
        holders.pop()
        followed = inner
    return followed


def _is_large_cone(seen: Sighting) -> bool:
    return {"large", "cone"} <= set((seen.label or "").split("_"))
