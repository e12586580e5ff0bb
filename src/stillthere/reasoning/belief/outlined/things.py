"""A thing in view, as something that an object could be behind, in, or about to fall into."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import exp, hypot

from stillthere.core.boxes import Box, side
from stillthere.core.polygons import Polygon, area_of, corners_of, crossings, share_covered
from stillthere.core.sightings import Sighting
from stillthere.reasoning.belief.outlined.rates import RATES
from stillthere.reasoning.belief.scene import View
from stillthere.reasoning.belief.tracks import CAMERA_SLIP, INSTANT_S, Track

HIDDEN_SHARE = 0.85
SETTLED_WIDTHS_PER_S = 1.5
UNCOVERED = 1.8
_WAYS = [(x / hypot(x, y), y / hypot(x, y)) for x in (-1, 0, 1) for y in (-1, 0, 1) if x or y]


@dataclass(frozen=True, slots=True)
class Thing:
    seen: Sighting
    track: Track
    outline: Polygon
    area: float
    speed: float
    """Through the scene, in pixels a second, less what parallax may explain."""

    @property
    def id(self) -> int:
        return self.seen.id

    @property
    def agency(self) -> float:
        """The few per cent that any thing gets would add up over a long rest."""
        return min(max(((self.seen.agency or 0.0) - 0.25) / 0.5, 0.0), 1.0)

    @property
    def is_uncovered(self) -> bool:
        """It came with a hand, and until this frame was known only by a part that showed."""
        trail, has_come = self.track.trail, (self.seen.arrived or 0.0) > 0.5
        return (
            has_come
            and len(trail) > 1
            and self.seen.box.area > UNCOVERED * Box(*trail[-2][1:5]).area
        )

    def share_of(self, box: Box) -> float:
        return share_covered(box, self.outline) if box.shared_area(self.seen.box) else 0.0

    def room_for(self, box: Box) -> float:
        """From 0 to 1: whether it is a real thing, and large enough to have the object in it."""
        return self.seen.score * min(max((self.area / (0.785 * box.area) - 1.1) / 0.5, 0.02), 1.0)

    def opens_for(self, box: Box) -> float:
        """From 0 to 1: whether it could be a container to put the object in, and not a backdrop."""
        roomy = min(max((self.area / (0.785 * box.area) - 1.2) / 1.3, 0.02), 1.0)
        return roomy * self.seen.score**2 * (1 - max(self.agency, self.seen.agency or 0.0))

    def settled(self, velocity: tuple[float, float] = (0.0, 0.0)) -> float:
        """From 0 to 1: whether it keeps still against an object with this velocity."""
        slip = self.speed
        if any(velocity):
            vx, vy = self.track.travel(INSTANT_S).velocity
            slip = hypot(vx - velocity[0], vy - velocity[1])
        return 1 / (1 + (slip / self.area**0.5 / SETTLED_WIDTHS_PER_S) ** 4)

    def tucked_in(self, box: Box) -> Box:
        """The box, moved about as little as it takes to lie within the outline."""
        share, step = self.share_of(box), side(box) / 8
        if share < 0.3:
            box = self._nearest_inside(box)
            share = self.share_of(box)
        for _ in range(12):
            if share >= HIDDEN_SHARE:
                break
            moves = (box.moved(x * step, y * step) for x, y in _WAYS)
            better, moved = max((self.share_of(each), each) for each in moves)
            if better < share + 0.01:
                break
            share, box = better, moved
        return box

    def catches(self, box: Box) -> float:
        """From 0 to 1: whether an object that is let go here ends up in it."""
        own, size = self.seen.box, side(box)
        beside = max(own.x1 - box.center_x, box.center_x - own.x2, 0.0) / size
        above, below = max(own.y1 - box.y2, 0.0) / size, max(box.center_y - own.y2, 0.0) / size
        aim = exp(-2 * (beside + below) - above / RATES.fall_sizes)
        return aim * self.opens_for(box)

    def _nearest_inside(self, box: Box) -> Box:
        own, (x, y) = self.seen.box, box.center
        places = [own.center]
        for level in (own.y1 + own.height * row / 12 for row in range(1, 12)):
            edges = crossings(self.outline, level)
            for start, end in zip(edges[::2], edges[1::2], strict=True):
                inset = min(box.width, end - start) / 2
                if 2 * inset > 0.5 * box.width:
                    places.append((min(max(x, start + inset), end - inset), level))
        nearest = min(places[1:] or places, key=lambda place: hypot(place[0] - x, place[1] - y))
        return Box.around(*nearest, box.width, box.height)


Things = Mapping[int, Thing]


def catchers(things: Iterable[Thing], box: Box) -> Iterator[tuple[Thing, float]]:
    """The chance of each thing catching what is let go here. The highest has the first turn."""
    left = 1.0
    for thing in sorted(
        things, key=lambda thing: max(thing.seen.box.y1 - box.y2, 0) + 1e-9 * thing.area
    ):
        if (chance := left * thing.catches(box)) > 1e-3:
            yield thing, chance
            left -= chance


def things_in(view: View, but: int) -> dict[int, Thing]:
    scene, things = view.scene, {}
    for object_id, seen in view.seen.items():
        if object_id != but:
            track, outline = scene.tracks[object_id], seen.outline or corners_of(seen.box)
            speed = seen.speed
            if speed is None:
                speed = hypot(*track.travel(INSTANT_S).velocity)
            else:
                camera_speed = scene.slip(seen.box) / CAMERA_SLIP / scene.step_s
                speed = max(speed - track.parallax * camera_speed, 0.0)
            things[object_id] = Thing(seen, track, outline, max(area_of(outline), 1.0), speed)
    return things
