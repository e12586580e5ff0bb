"""The things on a game's table, and the moves that they make."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from stillthere.simulation.pinhole import Floats
from stillthere.simulation.scene import Body, Material, Shape, turned_about

Path = Callable[[Floats], Floats]
"""From progress, n x 1 and from 0 to 1, to the offset from where a move began, n x 3."""


@dataclass(eq=False)
class Prop:
    """One thing, made of bodies that move together. Its place is that of its foot."""

    name: str
    parts: tuple[Body, ...]
    """Each with one pose, relative to the foot."""
    times: Floats
    places: Floats
    tilt_when_lifted: float = 0.0
    """Radians by which its mouth turns to the viewer once it is well clear of the floor."""

    @classmethod
    def at(cls, name: str, parts: Iterable[Body], times: Floats, place: ArrayLike) -> Prop:
        return cls(name, tuple(parts), times, np.tile(np.asarray(place, float), (len(times), 1)))

    def move(self, start_s: float, seconds: float, path: Path) -> None:
        """Add an eased move. Moves that overlap in time add up."""
        self.places += path(eased((self.times[:, None] - start_s) / seconds))

    def shift(self, start_s: float, seconds: float, offset: ArrayLike) -> None:
        self.move(start_s, seconds, lambda progress: progress * np.asarray(offset))

    def bodies(self) -> list[Body]:
        bodies = [
            replace(part, name=self.name, positions=self.places + part.positions)
            for part in self.parts
        ]
        if self.tilt_when_lifted:
            clear = eased(self.places[:, 2] / self.parts[0].radius - 1.1)
            turns = turned_about((-1, 0, 0), self.tilt_when_lifted * clear)
            bodies = [replace(body, rotations=turns) for body in bodies]
        return bodies


def eased(progress: Floats) -> Floats:
    """From rest at 0 to rest at 1."""
    progress = np.clip(progress, 0, 1)
    return progress * progress * (3 - 2 * progress)


def standing(
    shape: Shape, radius: float, material: Material, height: float | None = None, taper: float = 0.7
) -> tuple[Body]:
    """The parts of a simple shape that stands on its foot."""
    half = radius if height is None else height / 2
    return (Body("", shape, radius, material, np.array([[0, 0, half]]), None, half, taper),)


def open_hand(skin: Material, sleeve: Material, lean: float) -> list[Body]:
    """A flat hand that hangs from above, fingers down and together. It can hide a unit cup."""
    parts = []
    for x, tip in ((-0.84, 0.75), (-0.29, 0.36), (0.27, 0.31), (0.82, 0.5)):
        parts.append(_limb((x, 0, tip), (x, -0.15, 2.1), 0.3, skin))
        parts.append(_limb((0.85 * x, -0.08, 2.1), (0.4 * x + 0.1 * lean, 0, 3.7), 0.44, skin))
    parts.append(_limb((0.6, 0, 3.3), (1.5, 0, 1.9), 0.33, skin))
    return parts + _forearm((0.1 * lean, 0, 3.8), (lean, 0.1, 1), skin, sleeve)


def gripping_hand(cup: Body, side: int, skin: Material, sleeve: Material) -> list[Body]:
    """A hand that holds the top of a cup with the same foot, reaching in from side -1 or 1."""
    bottom, top, half = cup.extent
    wrist = np.array([0.75 * side, 0.45, 2 * half + 1.6])
    parts = []
    for degrees, length in ((-20, 0.5), (18, 0.85), (55, 0.95), (92, 0.8), (205, 0.55)):
        # Fingers spread from the hand's side round the front; the last is the thumb, opposite.
        out = np.array([side * np.cos(np.radians(degrees)), -np.sin(np.radians(degrees)), 0])
        knuckle = out * (top + 0.05) + (0, 0, 2 * half + 0.38)
        tip = out * (top + (bottom - top) * length / (2 * half) + 0.19) + (0, 0, 2 * half - length)
        parts += [
            _limb(knuckle, tip, 0.2, skin),
            _limb(wrist, 0.8 * knuckle + 0.2 * wrist, 0.36, skin),
        ]
    return parts + _forearm(wrist, (0.55 * side, 0.35, 1), skin, sleeve)


def _forearm(wrist: ArrayLike, towards: ArrayLike, skin: Material, sleeve: Material) -> list[Body]:
    start, way = np.asarray(wrist, float), np.asarray(towards) / np.linalg.norm(towards)
    return [
        _limb(start, start + 2.4 * way, 0.58, skin),
        _limb(start + 2.4 * way, start + 7 * way, 0.76, sleeve),
    ]


def _limb(start: ArrayLike, end: ArrayLike, radius: float, material: Material) -> Body:
    span = np.subtract(end, start)
    length = float(np.linalg.norm(span))
    turn = turned_about(np.cross((0, 0, 1), span), np.arccos(span[2] / length))
    return Body("", Shape.CAPSULE, radius, material, np.add(start, end)[None] / 2, turn, length / 2)
