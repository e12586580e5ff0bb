"""A row of cups and a ball, with the moves of a shell game. Cups have a radius of 1."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from stillthere.simulation.looks import Look
from stillthere.simulation.pinhole import Floats
from stillthere.simulation.props import Path, Prop, eased, gripping_hand, open_hand, standing
from stillthere.simulation.scene import Shape
from stillthere.simulation.truth import BALL

LIFT = 2.1
OUT_OF_SIGHT = 16.0
_BIG_CUP_RADIUS = 1.32
_HAND_Y = -4.2  # in front of the widest arc that a cup takes


@dataclass(frozen=True, slots=True)
class Swap:
    """The cups in two slots trade places along an ellipse, one in front of the other."""

    left: int
    right: int
    seconds: float
    left_in_front: bool = True
    clearance: float = 0.15
    """The gap between cups as they pass."""
    hesitates: bool = False
    """Whether they stop for a moment where one hides the other."""
    turns_back: bool = False
    """Whether they go back from there."""


class Table:
    """Each move is given the time at which it starts. Give them in that order."""

    def __init__(
        self, look: Look, times: Floats, cups: int, ball_slot: int, spacing: float, eye: Floats
    ) -> None:
        self._look, self._times, self._eye = look, times, eye
        self.slot_x = (np.arange(cups) - (cups - 1) / 2) * spacing
        cup = standing(Shape.CUP, 1.0, look.cup, look.cup_height, look.cup_taper)
        self.cups = [
            Prop.at(f"cup{slot}", cup, times, (x, 0, LIFT if slot == ball_slot else 0))
            for slot, x in enumerate(self.slot_x)
        ]
        self._row = list(self.cups)
        self.holder = self.cups[ball_slot]
        ball = standing(Shape.SPHERE, look.ball_radius, look.ball)
        self.ball = Prop.at(BALL, ball, times, (self.slot_x[ball_slot], 0, 0))
        self.props = [self.ball, *self.cups]
        self._big_cup: Prop | None = None
        self._under_big_cup: Prop | None = None
        self._grips: list[tuple[float, tuple[Prop, ...]]] = []

    @property
    def ball_slot(self) -> int:
        return self._row.index(self.holder)

    def cover(self, start_s: float, seconds: float) -> None:
        self.holder.shift(start_s, seconds, (0, 0, -LIFT))
        self._grips.append((start_s, (self.holder,)))

    def reveal(self, start_s: float, seconds: float) -> None:
        self.holder.shift(start_s, seconds, (0, 0, LIFT))
        self._grips.append((start_s, (self.holder,)))

    def swap(self, start_s: float, swap: Swap) -> None:
        pair = self._row[swap.left], self._row[swap.right]
        half_span = (self.slot_x[swap.right] - self.slot_x[swap.left]) / 2
        widest = 1.0 if self._under_big_cup is None else _BIG_CUP_RADIUS
        depth = 1 + widest + swap.clearance
        if swap.right - swap.left == 1:
            depth /= 2  # no cup stands between them, so each gives way by half
        depth *= 1 if swap.left_in_front else -1
        # The angle round the ellipse at which the two are in line with the eye.
        sight_x = self.slot_x[swap.left] + half_span - self._eye[0]
        in_line = math.pi / 2 - math.atan(depth * sight_x / (half_span * -self._eye[1]))

        if swap.hesitates or swap.turns_back:
            end = 0.0 if swap.turns_back else math.pi
            legs = [(0.0, 0.46, 0.0, in_line), (0.54, 0.46, in_line, end)]
        else:
            legs = [(0.0, 1.0, 0.0, math.pi)]
        for cup, side in zip(pair, (1, -1), strict=True):
            for prop in self._moving_with(cup):
                for begins, lasts, first, last in legs:
                    path = _arc(side * half_span, side * depth, first, last)
                    prop.move(start_s + begins * swap.seconds, lasts * swap.seconds, path)
        if not swap.turns_back:
            self._row[swap.right], self._row[swap.left] = pair
        self._grips.append((start_s, pair))

    def lower_big_cup(self, start_s: float, seconds: float, slot: int) -> None:
        look = self._look
        cup = standing(Shape.CUP, _BIG_CUP_RADIUS, look.big_cup, look.cup_height + 0.5, 0.8)
        self._big_cup = Prop.at("big cup", cup, self._times, (self.slot_x[slot], 0, OUT_OF_SIGHT))
        self._big_cup.move(start_s, seconds, lambda p: _landing(p) * (0, 0, -OUT_OF_SIGHT))
        self._under_big_cup = self._row[slot]
        self.props.append(self._big_cup)

    def raise_big_cup(self, start_s: float, seconds: float) -> None:
        assert self._big_cup is not None
        self._big_cup.move(start_s, seconds, lambda p: (1 - _landing(1 - p)) * (0, 0, OUT_OF_SIGHT))
        self._under_big_cup = None

    def screen_with_hand(self, start_s: float, seconds: float, x: float, sweep: float = 0) -> None:
        """An open hand comes down between the eye and `x`, moves by `sweep`, and goes back up."""
        nearer = _HAND_Y / self._eye[1]
        place = (x + (self._eye[0] - x) * nearer, _HAND_Y, OUT_OF_SIGHT)
        parts = open_hand(self._look.skin, self._look.sleeve, math.copysign(0.3, place[0]))
        hand = Prop.at(f"hand{len(self.props)}", parts, self._times, place)
        travel_s = min(0.6, seconds / 2)
        hand.move(start_s, travel_s, lambda p: _landing(p) * (0, 0, -OUT_OF_SIGHT))
        hand.shift(start_s, seconds, (sweep, 0, 0))
        leaves_s = start_s + seconds - travel_s
        hand.move(leaves_s, travel_s, lambda p: (1 - _landing(1 - p)) * (0, 0, OUT_OF_SIGHT))
        self.props.append(hand)

    def add_gripping_hands(self, reach_s: float) -> None:
        """Two hands that make the moves so far, each hopping to its next cup in `reach_s`."""
        held = [self.holder, next(cup for cup in self.cups if cup is not self.holder)]
        held.sort(key=lambda cup: cup.places[0, 0])
        hands = []
        for side, cup in zip((-1, 1), held, strict=True):
            parts = gripping_hand(cup.parts[0], side, self._look.skin, self._look.sleeve)
            name = "left hand" if side < 0 else "right hand"
            hands.append(Prop(name, tuple(parts), self._times, cup.places.copy()))
        for start_s, cups in self._grips:
            free = [index for index in (0, 1) if held[index] not in cups]
            for index, cup in zip(free, [cup for cup in cups if cup not in held], strict=False):
                progress = (self._times[:, None] - start_s) / reach_s + 1
                places = hands[index].places
                places += (cup.places - places) * eased(1.3 * progress - 0.15)
                places[:, 2:] += 1.3 * np.sqrt(np.clip(4 * progress * (1 - progress), 0, 1))
                held[index] = cup
        self.props += hands

    def _moving_with(self, cup: Prop) -> list[Prop]:
        props = [cup, self.ball] if cup is self.holder else [cup]
        if self._big_cup is not None and cup is self._under_big_cup:
            props.append(self._big_cup)
        return props


def _arc(half_span: float, depth: float, first: float, last: float) -> Path:
    def path(progress: Floats) -> Floats:
        angle = first + (last - first) * progress
        across, back = np.cos(first) - np.cos(angle), np.sin(first) - np.sin(angle)
        return np.hstack([half_span * across, depth * back, np.zeros_like(angle)])

    return path


def _landing(progress: Floats) -> Floats:
    """Covers the way from out of sight quickly, and the last of it at a hand's pace."""
    return 1 - (1 - progress) ** 2
