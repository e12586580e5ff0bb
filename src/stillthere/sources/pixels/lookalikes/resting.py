"""A member that stood still while others passed in front of it is most likely still there."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np

from stillthere.core.boxes import Box
from stillthere.sources.pixels.moment import Moment

RESTING_HEIGHTS_A_SECOND = 0.6
SAME_PLACE_IOU, LEFT_IOU = 0.75, 0.5
SHORTEST_REST_S, LONGEST_PASS_S = 0.2, 0.6
HIDDEN_SHARE = 0.4


@dataclass
class Rest:
    box: Box
    began_s: float
    last_s: float
    was_hidden: bool = False


@dataclass
class Rests:
    """By each member's number in its group: where it last stood still and alone."""

    rests: dict[int, Rest] = field(default_factory=dict)

    def exchanged(
        self, moment: Moment, boxes: list[Box], speeds: list[float], shares: list[float]
    ) -> tuple[int, int] | None:
        """Two whose ids were likely exchanged, since one now stands where the other rested."""
        now_s, still = moment.clock_s, np.array(speeds) < RESTING_HEIGHTS_A_SECOND
        alone = [sum(box.shared_area(other) > 0 for other in boxes) == 1 for box in boxes]
        for member, rest in list(self.rests.items()):
            rest.box = moment.camera.move_box(rest.box)
            rest.was_hidden |= shares[member] < HIDDEN_SHARE
            fits = [box.iou(rest.box) for box in boxes]
            there, has_left = int(np.argmax(fits)), fits[member] < LEFT_IOU
            was_seen_leaving = not rest.was_hidden and (
                has_left or (alone[member] and not still[member])
            )
            if was_seen_leaving or now_s - rest.last_s > LONGEST_PASS_S:
                del self.rests[member]
            elif has_left and fits[there] > SAME_PLACE_IOU and still[there]:
                del self.rests[member]
                if rest.last_s - rest.began_s >= SHORTEST_REST_S:
                    return member, there
        for member, box in enumerate(boxes):
            if still[member] and alone[member]:
                known = self.rests.get(member)
                began_s = known.began_s if known and known.box.iou(box) > SAME_PLACE_IOU else now_s
                self.rests[member] = Rest(box, began_s, now_s)
        return None
