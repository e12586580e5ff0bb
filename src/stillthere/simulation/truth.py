"""A staged scene with a ball in it, and the exact labels that follow from its geometry."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.estimates import State
from stillthere.core.frames import Frame, Image
from stillthere.simulation.outlines import whole_boxes
from stillthere.simulation.rendering import render
from stillthere.simulation.scene import Body, Scene, Shape

BALL = "ball"


@dataclass(frozen=True, slots=True)
class Truth:
    """Where the ball really is on one frame."""

    box: Box | None
    """The whole ball. None when it is outside the picture or gone from the scene."""
    state: State
    holders: tuple[str, ...]
    """While it is hidden: the things that it is in, innermost first, or else what it is behind."""
    cover: str | None
    """While it is hidden: what shows at its centre."""
    boxes: dict[str, Box]
    """Of every thing, whole, and not clipped to the picture."""
    shares: dict[str, float]
    """How much of every thing is in view."""
    cups: tuple[str, ...]

    @property
    def visibility(self) -> float:
        return self.shares[BALL]


@dataclass(frozen=True, eq=False)
class Holder:
    """A thing that may have the ball. The arrays have a flag for each frame."""

    name: str
    inside: np.ndarray
    moving: np.ndarray
    only_behind: tuple[str, ...] = ()
    """If given, it counts only while one of these covers the ball."""

    def holds(self, frame: int, cover: str) -> bool:
        return bool(self.inside[frame]) and (not self.only_behind or cover in self.only_behind)


@dataclass(frozen=True, eq=False)
class Game:
    """A scene with a body named "ball". Bodies that share a name are parts of one thing."""

    scene: Scene

    @property
    def size(self) -> Size:
        return self.scene.camera.size

    @property
    def fps(self) -> float:
        return self.scene.fps

    @property
    def frame_count(self) -> int:
        return self.scene.frame_count

    @property
    def first_box(self) -> Box:
        """The ball on frame 0: all that a tracker is told."""
        return Box(*whole_boxes(self.scene)[0, self.scene.index_of(BALL)].tolist())

    @cached_property
    def truth(self) -> tuple[Truth, ...]:
        ball = self.scene.bodies[self.scene.index_of(BALL)]
        cups = [
            Holder(cup.name, _is_in(ball, cup), _is_moving(cup, self.fps))
            for cup in _cups(self.scene)
        ]
        return tuple(label(self.scene, cups))

    def images(self, renderer: str = "builtin") -> Iterator[Image]:
        return render(self.scene, renderer)

    def frames(self) -> Iterator[Frame]:
        for index, image in enumerate(self.images()):
            yield Frame(index, index / self.fps, image, self.size)


def things_in(scene: Scene) -> list[tuple[dict[str, Box], dict[str, float]]]:
    """For each frame, by name: every thing's whole box, and the share of it in view."""
    from stillthere.simulation.raytracer import visible_shares

    names = list(dict.fromkeys(body.name for body in scene.bodies))
    groups = np.array([names.index(body.name) for body in scene.bodies])
    shares = visible_shares(scene, groups.tolist())
    boxes = np.empty((scene.frame_count, len(names), 4))
    part_boxes = whole_boxes(scene, clip=False)
    for group in range(len(names)):
        boxes[:, group, :2] = part_boxes[:, groups == group, :2].min(axis=1)
        boxes[:, group, 2:] = part_boxes[:, groups == group, 2:].max(axis=1)
    return [
        (
            {name: Box(*box) for name, box in zip(names, boxes[t].tolist(), strict=True)},
            dict(zip(names, shares[t].tolist(), strict=True)),
        )
        for t in range(scene.frame_count)
    ]


def label(scene: Scene, candidates: Sequence[Holder]) -> Iterator[Truth]:
    """The truth on each frame, given what may hold the ball, innermost first."""
    from stillthere.simulation.raytracer import ids_at

    frames = things_in(scene)
    ball = scene.bodies[scene.index_of(BALL)]
    shown = [things[BALL].clipped(scene.camera.size).center for things, _ in frames]
    covers = ids_at(scene, np.array(shown))
    cups = tuple(cup.name for cup in _cups(scene))

    for t, (things, in_view) in enumerate(frames):
        box, cover = things[BALL], None
        holders: tuple[str, ...] = ()
        if ball.positions[t, 2] < -ball.radius:
            state = State.LOST
        elif in_view[BALL] > 0:
            state = State.VISIBLE
        elif not box.clipped(scene.camera.size).area or covers[t] in (-1, scene.index_of(BALL)):
            # The second case is a sliver at the picture's edge that no pixel's centre meets.
            state = State.OUTSIDE
        else:
            cover = scene.bodies[covers[t]].name
            holding = [holder for holder in candidates if holder.holds(t, cover)]
            if holding:
                state = State.CARRIED if holding[0].moving[t] else State.CONTAINED
                holders = tuple(holder.name for holder in holding)
            else:
                state, holders = State.OCCLUDED, (cover,)
        placed = state not in (State.LOST, State.OUTSIDE)
        yield Truth(box if placed else None, state, holders, cover, things, in_view, cups)


def _cups(scene: Scene) -> list[Body]:
    return sorted((b for b in scene.bodies if b.shape is Shape.CUP), key=lambda cup: cup.radius)


def _is_in(ball: Body, cup: Body) -> np.ndarray:
    """On each frame, whether the ball's centre is within the cup."""
    offsets = ball.positions - cup.positions
    return (np.hypot(*offsets[:, :2].T) < cup.radius) & (np.abs(offsets[:, 2]) < cup.extent[2])


def _is_moving(cup: Body, fps: float) -> np.ndarray:
    """On each frame, whether it slides faster than half its own width a second."""
    return np.linalg.norm(np.gradient(cup.positions[:, :2], axis=0), axis=1) * fps > cup.radius
