"""Hands and grippers that open and close, on arms that reach in from the picture's edge."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import ArrayLike

from stillthere.simulation.hiding.things import UP, Span, block, move
from stillthere.simulation.pinhole import Floats
from stillthere.simulation.props import Prop, eased
from stillthere.simulation.scene import Body, Material, Shape, turned_about

_FINGER = 0.19
_OPEN_BY = 0.25
_ARM_JOINTS = (0.0, 3.0, 7.0, 13.0, 24.0)  # short pieces are quicker to trace than one long one
_AWAY = 15.0


@dataclass(frozen=True, slots=True)
class Build:
    """What a hand looks like, and where its arm comes from."""

    skin: Material
    sleeve: Material
    robot: bool
    heading: float
    """From the hand to the shoulder, in radians anticlockwise from +x."""
    pitch: float

    @property
    def way(self) -> Floats:
        level = np.cos(self.pitch)
        x, y = level * np.cos(self.heading), level * np.sin(self.heading)
        return np.array([x, y, np.sin(self.pitch)])


class Hand(Prop):
    """Its place is the top of what it grips, or with a `fist` radius, the fist's centre."""

    def __init__(self, name: str, build: Build, times: Floats, fist: float = 0.0) -> None:
        super().__init__(name, (), times, np.zeros((len(times), 3)))
        self.arm_name = name.replace("hand", "arm")
        self._build, self.fist = build, fist
        self._turn = turned_about(UP, build.heading)
        self._width = np.full(len(times), 0.5)  # half the gap between the fingers

    def enter(self, when: Span, place: ArrayLike, width: float) -> None:
        """Come in from beyond the picture, and close on something `width` in radius."""
        self.places[:] = np.asarray(place) + _AWAY * self._build.way
        self._width[:] = width + _OPEN_BY
        move([self], when, -_AWAY * self._build.way, arc=1.5 * UP)
        self._set_width(when[1], width)

    def reach(self, when: Span, place: ArrayLike, width: float, over: float = 1.5) -> None:
        move([self], when, np.asarray(place) - self.places[-1], arc=over * UP)
        self._set_width(when[1], width)

    def let_go(self, at: float) -> None:
        self._set_width(at + 0.02, self._width[-1] + _OPEN_BY)

    def leave(self, start: float, rise: float = 1.2) -> None:
        """Let go, rise clear, and go back out of the picture."""
        self.let_go(start)
        move([self], (start, start + 0.09), rise * UP)
        move([self], (start + 0.05, start + 0.3), _AWAY * self._build.way)

    def bodies(self) -> list[Body]:
        build = self._build
        if self.fist:
            wrist, parts = self._at(self.fist + 0.2, 0, 0.7), self._clenched()
        elif build.robot:
            wrist, parts = self._at(0, 0, 2.1), self._gripper()
        else:
            wrist, parts = self._at(0.55, 0, 1.7), self._pinching()
        bodies = [replace(part, name=self.name) for part in parts]
        for near, far in pairwise(_ARM_JOINTS):
            radius, material = (0.66, build.sleeve) if near else (0.5, build.skin)
            piece = _limb(wrist + near * build.way, wrist + far * build.way, radius, material)
            bodies.append(replace(piece, name=self.arm_name))
        return bodies

    def _set_width(self, by: float, width: float) -> None:
        self._width += (width - self._width[-1]) * eased((self.times - by) / 0.04 + 1)

    def _at(self, x: ArrayLike, y: ArrayLike, z: ArrayLike) -> Floats:
        """A point of the hand on each frame. Its own x points to the shoulder."""
        own = np.stack(np.broadcast_arrays(x, y, z), axis=-1)
        return self.places + own @ self._turn[0].T

    def _pinching(self) -> Iterator[Body]:
        skin, out, wrist = self._build.skin, self._width + _FINGER, self._at(0.55, 0, 1.7)
        for y in (-0.56, -0.19, 0.19, 0.56):
            knuckle = self._at(-0.45 - 0.2 * out, 0.9 * y, 1.05)
            joint = self._at(-out - 0.12, y, 0.35)
            yield _limb(wrist, knuckle, 0.32, skin)
            yield _limb(knuckle, joint, _FINGER + 0.02, skin)
            yield _limb(joint, self._at(-out, y, -0.35 + 0.3 * abs(y)), _FINGER, skin)
        joint = self._at(out + 0.15, 0, 0.55)
        yield _limb(wrist, joint, 0.34, skin)
        yield _limb(joint, self._at(out, 0, -0.3), _FINGER + 0.03, skin)

    def _gripper(self) -> Iterator[Body]:
        build, out = self._build, self._width + 0.1
        half = float(out.max()) + 0.15
        rail = block((-half, half), (-0.4, 0.4), (0, 0.55), build.skin)
        yield replace(rail, positions=self._at(0, 0, 0.95), rotations=self._turn)
        yield _limb(self._at(0, 0, 1.5), self._at(0, 0, 2.1), 0.55, build.sleeve)
        finger = block((-0.1, 0.1), (-0.22, 0.22), (0, 1.25), build.skin)
        for side in (-1, 1):
            yield replace(finger, positions=self._at(side * out, 0, 0.15), rotations=self._turn)

    def _clenched(self) -> Iterator[Body]:
        skin, radius = self._build.skin, self.fist
        spread = (self._width - self._width.min()) / _OPEN_BY
        wrist = self._at(radius + 0.2, 0, 0.7)
        yield Body("", Shape.SPHERE, radius, skin, self.places)
        for y in radius * np.array([-0.72, -0.24, 0.24, 0.72]):
            knuckle = self._at(-0.6 * radius, y, 0.65 * radius)
            joint = self._at(-radius - 0.1 - 0.35 * spread, y, 0.45 * spread - 0.1)
            tip = self._at(-0.6 * radius - 1.3 * spread, y, (0.5 * spread - 0.5) * radius)
            yield _limb(wrist, knuckle, 0.36, skin)
            yield _limb(knuckle, joint, _FINGER + 0.04, skin)
            yield _limb(joint, tip, _FINGER + 0.02, skin)
        # The thumb is on the viewer's side, whichever side the arm comes from.
        near = -np.sign(np.cos(self._build.heading))
        joint = self._at(0.35 * radius, near * (radius + 0.2 * spread), 0.1)
        yield _limb(wrist, joint, 0.33, skin)
        yield _limb(joint, self._at(-0.5 * radius, near * (radius + 0.6 * spread), 0), 0.23, skin)


def _limb(starts: Floats, ends: Floats, radius: float, material: Material) -> Body:
    """A capsule between two moving joints. It cannot stretch, so it has their mean distance."""
    lengths = np.linalg.norm(ends - starts, axis=1, keepdims=True)
    along = (ends - starts) / lengths
    across = np.cross(along, (0.1, 1.0, 0.0))
    across /= np.linalg.norm(across, axis=1, keepdims=True)
    turns = np.stack([across, np.cross(along, across), along], axis=2)
    half = float(lengths.mean()) / 2
    return Body("", Shape.CAPSULE, radius, material, (starts + ends) / 2, turns, half)
