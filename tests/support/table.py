"""Small stories on a table top, told as sightings, whose right answers are arithmetic."""

import random
from dataclasses import replace

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.core.sightings import FrameSightings, Sighting

SIZE = Size(800, 600)
GROUND = 400
BALL, CUP, TWIN, BOWL, SCREEN = range(1, 6)
SIDES = {BALL: (40, 40), CUP: (80, 120), TWIN: (80, 120), BOWL: (130, 170), SCREEN: (260, 200)}


class Table:
    """Things stand on one line, and a larger one hides those that lie within it.

    With `claims`, the sightings are like those from pixels: they give the share in view, and say
    what a hidden thing vanished into. Without, they are bare boxes, like a detector's.
    """

    def __init__(self, fps=30, claims=False):
        self.fps, self.claims = fps, claims
        self.boxes, self.inside, self.covers = {}, {}, {}
        self.frames, self.truth = [], []
        self._might_be = {}

    @property
    def now(self):
        """The index of the last frame so far."""
        return len(self.frames) - 1

    def put(self, thing, x, above=0):
        width, height = SIDES[thing]
        self.boxes[thing] = Box.around(x, GROUND - above - height / 2, width, height)
        return self

    def remove(self, thing):
        """It is gone by a trick, unseen."""
        del self.boxes[thing]
        self.inside.pop(thing, None)
        return self

    def wait(self, seconds):
        return self.move({}, seconds)

    def slide(self, thing, dx, seconds=1.0):
        return self.move({thing: (dx, 0)}, seconds)

    def cover(self, thing, holder):
        self.put(holder, self.boxes[thing].center_x, above=180).wait(0.3)
        self.move({holder: (0, 185)}, 0.4)
        self.inside[thing] = holder
        return self.wait(0.5)

    def lift(self, holder):
        self.inside = {inner: outer for inner, outer in self.inside.items() if outer != holder}
        return self.move({holder: (0, -185)}, 0.4).wait(0.5)

    def mix_up(self, one, other, chance, swapped=False):
        """The source doubts from the next frame on which is which, and may have them wrong."""
        if chance:
            self._might_be = {one: ((other, chance),), other: ((one, chance),)}
        if swapped:
            names = {one: other, other: one}
            self.boxes = {names.get(thing, thing): box for thing, box in self.boxes.items()}
            self.inside = {inner: names.get(outer, outer) for inner, outer in self.inside.items()}
        return self

    def move(self, shifts, seconds):
        count = round(seconds * self.fps)
        for _ in range(count):
            for thing, box in self.boxes.items():
                mover = thing
                while mover in self.inside:
                    mover = self.inside[mover]
                dx, dy = shifts.get(mover, (0, 0))
                self.boxes[thing] = box.moved(dx / count, dy / count)
            self._look()
        return self

    def _look(self):
        shares = {}
        for thing, box in self.boxes.items():
            larger = [other for other, outer in self.boxes.items() if outer.area > box.area + 1]
            cover = max(larger, key=lambda other: box.share_within(self.boxes[other]), default=None)
            share = box.share_within(self.boxes[cover]) if cover else 0.0
            if thing not in self.inside and share < (0.95 if self.claims else 0.7):
                self.covers.pop(thing, None)
                if box.clipped(SIZE).area > 0.2 * box.area:
                    shares[thing] = 1 - share
            else:
                self.covers.setdefault(thing, cover)
        sightings = [
            Sighting(thing, self.boxes[thing].clipped(SIZE), might_be=self._might_be.get(thing, ()))
            for thing in shares
        ]
        if self.claims:
            held = {thing: cover for thing, cover in self.covers.items() if thing in self.boxes}
            sightings = [
                replace(
                    seen,
                    visibility=shares[seen.id],
                    in_front_of=tuple(thing for thing, cover in held.items() if cover == seen.id),
                )
                for seen in sightings
            ]
        index, self._might_be = len(self.frames), {}
        self.frames.append(FrameSightings(index, index / self.fps, SIZE, tuple(sightings)))
        self.truth.append(self.boxes.get(BALL))


def covered_ball(x=200, **options):
    return Table(**options).put(BALL, x).wait(0.5).cover(BALL, CUP)


def without(frames, thing, start, end):
    """The frames, with a thing overlooked on some of them."""
    return [
        replace(frame, sightings=tuple(seen for seen in frame.sightings if seen.id != thing))
        if start <= frame.index < end
        else frame
        for frame in frames
    ]


def jittered(frames, pixels, drop=0.0, seed=0):
    dice = random.Random(seed)
    return [
        replace(
            frame,
            sightings=tuple(
                replace(seen, box=Box(*(edge + dice.gauss(0, pixels) for edge in seen.box)))
                for seen in frame.sightings
                if dice.random() >= drop
            ),
        )
        for frame in frames
    ]


def filmed(frames, offset, told=1.0):
    """The frames from a camera at `offset(time)`. It reports the share `told` of its motion."""
    result, (last_x, last_y) = [], offset(0)
    for frame in frames:
        x, y = offset(frame.time)
        camera = CameraMotion(dx=(x - last_x) * told, dy=(y - last_y) * told) if told else None
        sightings = tuple(replace(seen, box=seen.box.moved(x, y)) for seen in frame.sightings)
        result.append(replace(frame, sightings=sightings, camera=camera))
        last_x, last_y = x, y
    return result
