"""An object's stay in or behind a cover, and the two ways in which a cover can be ruled out."""

from __future__ import annotations

from dataclasses import dataclass

from stillthere.core.boxes import Box
from stillthere.perception.masks import Mask
from stillthere.perception.moment import Moment, blend, edges_touched

PLACE_LOOKS_S = (0.25, 0.35)
CLEAR_SIZES = 5.0
"""A second cover shows whole only once the first has left this much around the place."""


@dataclass
class Hiding:
    cover: int
    cover_moved_in: bool
    """The cover came to the object, and not the object to the cover."""
    stood: Box
    """Where the cover last stood."""
    place: Box
    """Where the object vanished."""
    place_looks_s: list[float] | None = None
    """When to look at that place, once the cover has left it."""
    released: bool = False

    def follow_camera(self, moment: Moment) -> None:
        self.stood, self.place = (
            moment.camera.move_box(self.stood),
            moment.camera.move_box(self.place),
        )

    def place_look_is_due(self, moment: Moment, cover: Mask | None) -> bool:
        """When the cover has left the place, a second cover may show there."""
        if self.place_looks_s is None:
            if cover and Mask.filling(self.place).share_within(cover) > 0.15:
                return False
            self.place_looks_s = [moment.clock_s + wait_s for wait_s in PLACE_LOOKS_S]
        around = Mask.filling(self.place.grown(CLEAR_SIZES))
        # A thing no bigger than the object was only passing, and blocks no view.
        blocks_view = cover and cover.area > 1.5 * self.place.area and cover.shared_area(around)
        if len(self.place_looks_s) == len(PLACE_LOOKS_S) and not blocks_view:
            self.place_looks_s = [
                moment.clock_s + wait_s - PLACE_LOOKS_S[0] for wait_s in PLACE_LOOKS_S
            ]
        if not self.place_looks_s or moment.clock_s < self.place_looks_s[0]:
            return False
        del self.place_looks_s[0]
        return True

    def watch_for_lift(self, moment: Moment, cover: Box) -> None:
        """Note when a rigid cover rises straight up, clear of the place that it stood on.

        One that slides away from the camera also rises in the picture, but it shrinks too. A hand
        that picks the object up changes its shape, or is cut by the picture's edge.
        """
        stood = self.stood
        rise, drift = stood.y2 - cover.y2, abs(cover.center_x - stood.center_x)
        rigid = 0.97 < cover.width / stood.width < 1.15 and not any(
            edges_touched(stood, moment.picture)
        )
        if rise < 0.05 * stood.height or drift > 0.3 * rise + 0.1 * stood.width or not rigid:
            weight = 1.0 if rise < 0 or drift > 0.1 * stood.width else blend(moment.step_s, 0.5)
            self.stood = Box(
                *(old + weight * (new - old) for old, new in zip(stood, cover, strict=True))
            )
        elif self.cover_moved_in and rise > max(1.5 * self.place.height, 0.6 * stood.height):
            self.released = True
