"""When and where to survey for what hides an object, since each survey is dear."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from stillthere.core.boxes import Box
from stillthere.sources.pixels.lookouts import Visited
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.moment import Moment, span

SECOND_LOOK_S = 0.2
SHORTEST_WAIT_S, LONGEST_WAIT_S = 0.25, 4.0
RESTING_SPANS_A_SECOND = 2.0
MOST_PLACES = 3
CLEAR_SIZES = 2.0


@dataclass
class SurveyPlan:
    surveyed_s: float
    place: Box
    """Where the object was last believed to be."""
    stops: list[Box]
    """Where it vanished, and where a hand that may hold it has paused since."""
    surveys: int = 1
    visited: Visited = field(default_factory=Visited)

    def next_place(
        self,
        moment: Moment,
        believed: Box | None,
        agents: Sequence[Mask],
        containers: Sequence[Mask],
    ) -> Box | None:
        """Where to survey on this frame, if anywhere."""
        self.stops = [moment.camera.move_box(stop) for stop in self.stops]
        before = moment.camera.move_box(self.place)
        self.place = place = believed or before
        in_hand, in_container = (_is_covered(place, masks) for masks in (agents, containers))
        moved = math.dist(before.center, place.center) / span(place)
        pauses = in_hand and moved < RESTING_SPANS_A_SECOND * moment.step_s
        if pauses and all(stop.iou(place) < 0.15 for stop in self.stops):
            self.stops = [*self.stops[1 - MOST_PLACES :], place]
        waited_s = moment.clock_s - self.surveyed_s
        if self.surveys == 1:
            return self._go(moment, place) if waited_s >= SECOND_LOOK_S else None
        if waited_s < SHORTEST_WAIT_S:
            return None
        for stop in self.stops[::-1]:
            around = Mask.filling(stop.grown(CLEAR_SIZES))
            if all(around.share_within(agent) < 0.05 for agent in agents):
                self.stops.remove(stop)
                if not _is_covered(stop, containers) and self.visited.is_news(moment, stop):
                    return self._go(moment, stop)
        wait_s = min(SHORTEST_WAIT_S * 2.0 ** min(self.surveys - 2, 9), LONGEST_WAIT_S)
        is_open = not in_container and (pauses or not in_hand)
        if is_open and waited_s >= wait_s * (1 + in_hand) and self.visited.is_news(moment, place):
            return self._go(moment, place)
        return None

    def _go(self, moment: Moment, place: Box) -> Box:
        self.surveyed_s, self.surveys = moment.clock_s, self.surveys + 1
        self.visited.note(moment, place)
        return place


def _is_covered(place: Box, masks: Sequence[Mask]) -> bool:
    return any(Mask.filling(place).share_within(mask) > 0.55 for mask in masks)
