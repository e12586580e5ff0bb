"""Rigid things that slide and turn, and the room that they take up."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from stillthere.simulation.pinhole import Floats
from stillthere.simulation.props import Prop
from stillthere.simulation.scene import Body, Material, Shape, turned_about

UP = np.array([0.0, 0.0, 1.0])
WALL = 0.12
"""The thickness of a board."""

Span = tuple[float, float]


@dataclass(eq=False)
class Thing(Prop):
    """A prop that may turn about its foot."""

    turns: Floats | None = None
    """Frames x 3 x 3."""

    @property
    def rest(self) -> Floats:
        """Where the moves so far leave it."""
        return self.places[-1].copy()

    def bodies(self) -> list[Body]:
        if self.turns is None:
            return super().bodies()
        return [
            replace(
                part,
                name=self.name,
                positions=self.places + self.turns @ part.positions[0],
                rotations=self.turns if part.rotations is None else self.turns @ part.rotations,
            )
            for part in self.parts
        ]

    def roll(self) -> None:
        """Spin a ball to match its moves so far. Other shapes slide."""
        ball = self.parts[0]
        if ball.shape is not Shape.SPHERE:
            return
        turns = [np.eye(3)]
        for step in np.diff(self.places, axis=0):
            axis = np.cross(UP, step)
            angle = np.linalg.norm(axis) / ball.radius
            turns.append(turned_about(axis, angle)[0] @ turns[-1] if angle else turns[-1])
        self.parts = (replace(ball, rotations=np.array(turns)),)


def move(things: Iterable[Prop], when: Span, offset: ArrayLike, arc: ArrayLike = 0.0) -> None:
    """Move things together. Halfway, they are `arc` off the straight line."""
    straight, bulge = np.asarray(offset, float), np.asarray(arc, float)
    for thing in things:
        thing.move(when[0], when[1] - when[0], lambda p: p * straight + 4 * p * (1 - p) * bulge)


def block(x: Span, y: Span, z: Span, material: Material) -> Body:
    """A cuboid between two bounds on each axis, in either order."""
    bounds = np.array([x, y, z], float)
    across, deep, high = (np.ptp(bounds, axis=1) / 2).tolist()
    center = bounds.mean(axis=1)[None]
    return Body("", Shape.CUBE, across, material, center, half_height=high, half_depth=deep)


def boards(x: Span, y: Span, z: Span, material: Material, without: str) -> list[Body]:
    """A hollow cuboid, less the faces named in `without`, such as "+z" or "-x +x -z"."""
    parts = []
    for axis, letter in enumerate("xyz"):
        low, high = sorted((x, y, z)[axis])
        for sign, board in (("-", (low, low + WALL)), ("+", (high - WALL, high))):
            if sign + letter not in without:
                # Boards end inside each other, since faces in one plane would flicker.
                spans = [(min(span) + 0.01, max(span) - 0.01) for span in (x, y, z)]
                spans[axis] = board
                parts.append(block(spans[0], spans[1], spans[2], material))
    return parts


def clearance(points: Floats, bodies: Iterable[Body]) -> float:
    """The least distance ever from a point, one a frame, to a cuboid around any of the bodies."""
    least = np.inf
    for body in bodies:
        offsets = points - body.positions
        if body.rotations is not None:
            offsets = (offsets[:, None] @ body.rotations)[:, 0]
        bottom, top, half = body.extent
        halves = (
            bottom,
            top if body.shape is Shape.CUBE else bottom,
            half + bottom if body.shape is Shape.CAPSULE else half,
        )
        least = min(least, np.linalg.norm(np.maximum(abs(offsets) - halves, 0), axis=1).min())
    return float(least)
