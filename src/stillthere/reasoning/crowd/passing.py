"""A cover that keeps its course, as a passing lorry does, has taken nothing in."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass
from math import hypot

from stillthere.core.boxes import Box, side
from stillthere.core.estimates import Estimate, State
from stillthere.reasoning.crowd.tracks import MEMORY_S
from stillthere.reasoning.crowd.whereabouts import LEAST_COVER, Moment

LOOK_BACK_S = 0.4
LEAST_PACE = 0.45
"""A box that the picture's border cuts moves at half the pace of its object."""
STRAY = 0.3
"""How far to the side of its course it may be, as a share of the way that it has come."""
JITTER = 0.05
"""And in its own sizes."""


@dataclass(frozen=True, slots=True)
class Passing:
    cover: int
    time: float
    x: float
    y: float
    velocity: tuple[float, float]

    @classmethod
    def of(cls, cover: int, recent: Iterable[Moment], now: Moment) -> Passing | None:
        """None, if it is at rest."""
        last = _box_of(cover, now)
        earlier = [own for own in recent if own.time != now.time and _box_of(cover, own)]
        if not (last and earlier):
            return None
        then = min(earlier, key=lambda own: abs(abs(now.time - own.time) - LOOK_BACK_S))
        first = _box_of(cover, then) or last
        dx, dy = last.center_x - first.center_x, last.center_y - first.center_y
        seconds = now.time - then.time
        if hypot(dx, dy) < JITTER * side(last):
            return None
        return cls(cover, now.time, *last.center, (dx / seconds, dy / seconds))

    def goes_on(self, now: Moment) -> bool:
        if (box := _box_of(self.cover, now)) is None:
            return True
        dx, dy = (speed * (now.time - self.time) for speed in self.velocity)
        x, y, way = box.center_x - self.x, box.center_y - self.y, max(hypot(dx, dy), 1e-9)
        along, across, slack = (x * dx + y * dy) / way, (x * dy - y * dx) / way, JITTER * side(box)
        return along > LEAST_PACE * way - slack and abs(across) < STRAY * along + slack

    def behind(self, target: int, now: Moment) -> Estimate | None:
        """The target on its own course, for as long as that is known and out of sight."""
        own = now.objects[now.objects.id == target]
        if not len(own.id) or own.covered[0] < LEAST_COVER or own.missing_s[0] > MEMORY_S:
            return None
        box = Box(*own.box[0].tolist())
        return Estimate(box, State.OCCLUDED, (self.cover,), max(float(own.confidence[0]), 0.5))


def _box_of(object_id: int, moment: Moment) -> Box | None:
    objects = moment.objects
    boxes = objects.box[objects.seen & (objects.id == object_id)].tolist()
    return Box(*boxes[0]) if boxes else None
