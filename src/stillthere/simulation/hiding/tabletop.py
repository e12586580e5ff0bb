"""What every script starts from: a table, a look and a target, and a record of what holds it."""

from __future__ import annotations

import math
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TypeVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from stillthere.simulation.hiding.hands import Build, Hand
from stillthere.simulation.hiding.things import UP, Span, Thing, clearance
from stillthere.simulation.looks import Look, random_color, random_look
from stillthere.simulation.pinhole import Floats
from stillthere.simulation.props import Prop, standing
from stillthere.simulation.scene import Body, Material, Pattern, Shape, turned_about
from stillthere.simulation.truth import BALL, Holder

# How far the camera looks down, in degrees.
SIDE, OBLIQUE, OVERHEAD = (8.0, 18.0), (22.0, 42.0), (58.0, 80.0)

_SHAPES = (Shape.SPHERE, Shape.SPHERE, Shape.CUBE, Shape.CYLINDER, Shape.CONE, Shape.CAPSULE)
_CARRIED_SPEED = 0.5  # in units a second, about 12 px
_T = TypeVar("_T")


class Tabletop:
    """Scripts give times as shares of the action, from 0 to 1. A unit of length is about 4 cm."""

    def __init__(self, rng: Generator, times: Floats, fps: float, seconds: float) -> None:
        self.rng, self.times, self.fps, self.seconds = rng, times, fps, seconds
        self.look: Look = random_look(rng)
        self.side = self.pick((-1, 1))
        """The sign of x from which the first arm reaches in."""
        self.views: Sequence[Span] = (SIDE, OBLIQUE)
        self.props: list[Prop] = []
        self._insides: list[tuple[Prop, Floats]] = []
        self._grips: list[tuple[Hand, Span]] = []
        self.radius = rng.uniform(0.45, 0.85)
        """Of a circle around the target's foot."""
        paint = self.printed(self.look.ball, chance=0.4, size=self.radius)
        self.target = self.add(BALL, [self.small_body(self.radius, paint)], (0, 0, 0))
        self.height = 2 * float(self.target.parts[0].positions[0, 2])

    def pick(self, options: Sequence[_T]) -> _T:
        return options[int(self.rng.integers(len(options)))]

    def chance(self, probability: float) -> bool:
        return bool(self.rng.random() < probability)

    def spot(self, x: Span, y: Span) -> Floats:
        """A place on the table. Here x counts towards the first arm's side."""
        return np.array([self.side * self.rng.uniform(*x), self.rng.uniform(*y), 0.0])

    def add(self, name: str, parts: Iterable[Body], place: ArrayLike) -> Thing:
        places = np.tile(np.asarray(place, float), (len(self.times), 1))
        thing = Thing(name, tuple(parts), self.times, places)
        self.props.append(thing)
        return thing

    def add_hand(self, name: str = "hand", side: int = 1, fist: float = 0.0) -> Hand:
        """With `side` -1, it comes from the other side. A fist is always human."""
        skin, sleeve, robot = self.look.skin, self.look.sleeve, not fist and self.chance(0.35)
        if robot:
            dark, pale = int(self.rng.integers(25, 70)), int(self.rng.integers(120, 235))
            skin = Material((dark, dark, dark + 4), gloss=0.5)
            sleeve = Material((pale, pale, pale + 6), metal=self.chance(0.6), gloss=0.6)
        forward = math.radians(self.rng.uniform(0, 22))
        heading = -forward if side * self.side > 0 else math.pi + forward
        build = Build(skin, sleeve, robot, heading, math.radians(self.rng.uniform(28, 45)))
        hand = Hand(name, build, self.times, fist)
        self.props.append(hand)
        return hand

    def material(self) -> Material:
        color = random_color(self.rng, (0.0, 0.9), (0.25, 0.95), [self.look.floor.color], by=45)
        plain = Material(color, metal=self.chance(0.15), gloss=self.rng.random())
        return self.printed(plain, chance=0.4, size=1.5)

    def printed(self, plain: Material, chance: float, size: float) -> Material:
        if not self.chance(chance):
            return plain
        return replace(
            plain,
            pattern=self.pick(list(Pattern)[1:]),
            second_color=random_color(self.rng, (0.0, 0.9), (0.2, 1.0), [plain.color]),
            pattern_size=size * self.rng.uniform(0.8, 1.6),
        )

    def small_body(self, radius: float, material: Material) -> Body:
        """Any shape that stands within a circle of this radius, no taller than it is wide."""
        shape, yaw = self.pick(_SHAPES), turned_about(UP, self.rng.uniform(-0.7, 0.7))
        if shape is Shape.CAPSULE:
            lying, center = yaw @ turned_about((0, 1, 0), math.pi / 2), 0.6 * radius * UP[None]
            return Body("", shape, 0.6 * radius, material, center, lying, 0.4 * radius)
        width = radius * {Shape.CUBE: 0.7, Shape.CYLINDER: 0.8}.get(shape, 1.0)
        height = None if shape in (Shape.SPHERE, Shape.CUBE) else radius * self.rng.uniform(1.4, 2)
        return replace(standing(shape, width, material, height)[0], rotations=yaw)

    def bodies(self) -> list[Body]:
        return [body for prop in self.props for body in prop.bodies()]

    def clutter(self, count: int) -> None:
        """Try `count` places near the action, and stand a thing on each that stays free."""
        taken = self.bodies()
        for number in range(count):
            radius, place = self.rng.uniform(0.4, 1.1), self.spot((-8, 8), (-4, 5))
            if clearance((place + radius * UP)[None], taken) > 1.5 * radius:
                body = self.small_body(radius, self.material())
                taken += self.add(f"clutter{number}", [body], place).bodies()

    def hollow(self, prop: Prop, x: Span, y: Span, z: Span) -> None:
        """Note that the prop holds the target whenever its centre is within these bounds."""
        self._insides.append((prop, np.sort(np.array([x, y, z], float), axis=1)))

    def grip(self, hand: Hand, when: Span) -> None:
        self._grips.append((hand, when))

    def holders(self) -> tuple[Holder, ...]:
        center, holders = self.target.places + self.height / 2 * UP, []
        for prop, bounds in self._insides:
            offsets = center - prop.places
            inside = ((offsets >= bounds[:, 0]) & (offsets <= bounds[:, 1])).all(axis=1)
            holders.append(Holder(prop.name, inside, self._carries(prop)))
        for hand, (start, end) in self._grips:
            held = (self.times >= start) & (self.times <= end)
            # What is only pinched may be hidden by something else, and is then behind that.
            covers = () if hand.fist else (hand.name, hand.arm_name)
            for container in holders:
                held &= ~container.inside
            holders.append(Holder(hand.name, held, self._carries(hand), covers))
        return tuple(holders)

    def _carries(self, prop: Prop) -> np.ndarray:
        """On each frame, whether both it and the target move."""
        steps = np.gradient(np.stack([prop.places, self.target.places]), axis=1)
        return np.linalg.norm(steps, axis=2).min(axis=0) * self.fps > _CARRIED_SPEED
