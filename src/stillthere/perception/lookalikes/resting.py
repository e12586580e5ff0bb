"""A member that stood still while others passed over it is most likely still there."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from stillthere.core.boxes import Box
from stillthere.perception.moment import Moment

RESTING_HEIGHTS_A_SECOND = 0.6
SAME_PLACE_IOU, LEFT_IOU = 0.75, 0.5
LONGEST_PASS_S = 0.6


@dataclass
class Rests:
    """By each member's number in its group: where it last stood still and alone, and when."""

    boxes: dict[int, Box] = field(default_factory=dict)
    times_s: dict[int, float] = field(default_factory=dict)

    def exchanges(
        self, moment: Moment, boxes: list[Box], speeds: list[float]
    ) -> Iterator[tuple[int, int]]:
        """Pairs whose ids were likely exchanged, since one now stands where the other rested."""
        alone = [sum(box.shared_area(other) > 0 for other in boxes) == 1 for box in boxes]
        still = np.array(speeds) < RESTING_HEIGHTS_A_SECOND
        for member, place in list(self.boxes.items()):
            self.boxes[member] = place = moment.camera.move_box(place)
            fits = [box.iou(place) for box in boxes]
            there = int(np.argmax(fits))
            was_seen_leaving = alone[member] and there == member and not still[member]
            if was_seen_leaving or moment.clock_s - self.times_s[member] > LONGEST_PASS_S:
                del self.boxes[member]
            elif fits[member] < LEFT_IOU and fits[there] > SAME_PLACE_IOU and still[there]:
                del self.boxes[member]
                yield member, there
                return
        for member, box in enumerate(boxes):
            if alone[member] and still[member]:
                self.boxes[member], self.times_s[member] = box, moment.clock_s
