"""Fixed places that hide any number of objects for any time: a nest box, a tunnel."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from math import exp, hypot, log, pi

import numpy as np

from stillthere.core.box_arrays import Floats
from stillthere.core.boxes import Box, blend, distance, side
from stillthere.core.estimates import Estimate, State
from stillthere.core.regions import Region

LEAST_SHARE = 0.3
"""How much of an unseen object's predicted box must be in a shelter for it to have gone in."""
CERTAINTY = 0.98
"""That what went in is still inside: a detector can miss its way out."""
KEEPS_GOING = 0.5
"""The probability that an object goes straight through."""
USUAL_STAY_S = 3.0
DASH = 3.0
"""The speed at which an object may cross a shelter, in its own sizes a second or entry speeds."""


@dataclass(frozen=True, slots=True)
class Stay:
    shelter: int
    since: float
    entry: Box
    velocity: tuple[float, float]

    def straight_on(self, time: float) -> Box:
        """Where it would be if it had neither stopped nor turned."""
        seconds = time - self.since
        return self.entry.moved(self.velocity[0] * seconds, self.velocity[1] * seconds)


class Shelters:
    def __init__(self, regions: Mapping[int, Region] | None = None) -> None:
        self.regions = dict(regions or {})
        self.boxes = {shelter: region.box for shelter, region in self.regions.items()}
        self.array: Floats = np.array([*self.boxes.values()], float).reshape(-1, 4)

    def entered(self, box: Box) -> int | None:
        """The shelter that an unseen object at this place is in."""
        shares = {shelter: region.share_of(box) for shelter, region in self.regions.items()}
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best is not None and shares[best] >= LEAST_SHARE else None

    def borders(self, shelter: int, box: Box) -> bool:
        """Whether something first seen here can have just come out."""
        return self.regions[shelter].share_of(box.grown(3)) > 0

    def at(self, box: Box) -> int | None:
        """The shelter that a thing with this box is, or is a large part of."""
        for shelter, walls in self.boxes.items():
            is_part = box.share_within(walls) > 0.8 and box.area > 0.4 * walls.area
            if is_part or box.iou(walls) > 0.5:
                return shelter
        return None

    def inside(self, shelter: int, box: Box, sureness: float) -> Estimate:
        """The estimate for an object in the shelter, as near to `box` as the walls allow."""
        walls, region = self.boxes[shelter], self.regions[shelter]
        slack_x = max(walls.width - box.width, 0) / 2
        slack_y = max(walls.height - box.height, 0) / 2
        x = min(max(box.center_x, walls.center_x - slack_x), walls.center_x + slack_x)
        y = min(max(box.center_y, walls.center_y - slack_y), walls.center_y + slack_y)
        place = Box.around(x, y, box.width, box.height)
        if region.shape != "box":
            middle = Box.around(*walls.center, box.width, box.height)
            steps = (blend(place, middle, step / 8) for step in range(9))
            place = max(steps, key=lambda step: min(region.share_of(step), 0.9))
        return Estimate(place, State.CONTAINED, (shelter,), CERTAINTY * sureness)

    def likely_place(self, stay: Stay, time: float) -> Box:
        """Straight on at first. The longer it stays, the less its way in says."""
        box, walls = stay.straight_on(time), self.boxes[stay.shelter]
        x, y = (
            min(max(box.center_x, walls.x1), walls.x2),
            min(max(box.center_y, walls.y1), walls.y2),
        )
        here, middle = (Box.around(*at, box.width, box.height) for at in ((x, y), walls.center))
        return blend(middle, here, 1 / (1 + ((time - stay.since) / (3 * USUAL_STAY_S)) ** 2))

    def exit_odds(self, stay: Stay, box: Box, time: float) -> float:
        """The log odds of coming out here and now, against an object that has long been in.

        It either runs straight through or stops. One that stops must turn round and reach the
        door, so its rate of leaving rises from nothing to a constant, as for a gamma-distributed
        stay. A rate, unlike a density, allows for the others' not having left.
        """
        expected, walls = stay.straight_on(time), self.boxes[stay.shelter]
        size, seconds = side(stay.entry), max(time - stay.since, 0.0)
        speed = hypot(*stay.velocity)
        spread = 0.5 * size + 0.15 * speed * seconds
        # Both are by the time of the exit and its place along the walls.
        through = speed * exp(-((distance(box, expected) / spread) ** 2) / 2) / (2 * pi * spread**2)
        settled = 1 / (2 * (walls.width + walls.height) * USUAL_STAY_S)
        ready = seconds / (seconds + USUAL_STAY_S / 2)
        reach = size + DASH * max(speed, size) * seconds
        in_time = 1 / (1 + (distance(box, stay.entry) / reach) ** 4)
        return log((1 - KEEPS_GOING) * ready * in_time + KEEPS_GOING * through / settled + 1e-3)
