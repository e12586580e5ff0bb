"""Short scripted scenes, each with one thing that a tracker must get right."""

from __future__ import annotations

import numpy as np

from stillthere.core.boxes import Size
from stillthere.simulation.looks import Look
from stillthere.simulation.pinhole import Camera
from stillthere.simulation.props import Prop, standing
from stillthere.simulation.scene import Shape
from stillthere.simulation.table import LIFT
from stillthere.simulation.truth import BALL, Game

STORY_SIZE = Size(480, 270)
_FPS = 20.0
_LOOK = Look(ball_radius=0.6)


def passing_cover(size: Size = STORY_SIZE) -> Game:
    """A cup slides by in front of the ball, hides it for a moment, and leaves it in view."""
    stage = _Stage(seconds=2.6)
    stage.ball(x=0)
    cup = stage.cup(x=-4, y=-2)
    cup.shift(0.2, 2.0, (8, 0, 0))
    return stage.game(size)


def ball_rolls_out(size: Size = STORY_SIZE) -> Game:
    """The ball rolls out of the picture, past a cup that stands behind its path."""
    stage = _Stage(seconds=2.5)
    stage.ball(x=0).shift(0.2, 2.4, (14, 0, 0))
    stage.cup(x=3, y=3)
    return stage.game(size)


def cup_carries_out(size: Size = STORY_SIZE) -> Game:
    """A cup covers the ball and slides it out of the picture."""
    stage = _Stage(seconds=3.4)
    ball, cup = stage.ball(x=0), stage.cup(x=0, z=LIFT)
    cup.shift(0.2, 0.6, (0, 0, -LIFT))
    for prop in (ball, cup):
        prop.shift(1.1, 2.4, (14, 0, 0))
    return stage.game(size)


def vanished_ball(size: Size = STORY_SIZE) -> Game:
    """A cup covers the ball and slides. The ball drops through the table, and the cup lifts."""
    stage = _Stage(seconds=4.2)
    ball, cup = stage.ball(x=-2), stage.cup(x=-2, z=LIFT)
    cup.shift(0.2, 0.6, (0, 0, -LIFT))
    for prop in (ball, cup):
        prop.shift(1.0, 1.0, (4, 0, 0))
    ball.shift(2.1, 0.1, (0, 0, -3))
    cup.shift(2.2, 0.6, (0, 0, LIFT))
    return stage.game(size)


def behind_screen(size: Size = STORY_SIZE) -> Game:
    """The ball rolls at a steady speed behind a block, and out on the other side."""
    stage = _Stage(seconds=2.8)
    stage.ball(x=-4.5).places[:, 0] += 3.2 * stage.times
    block = standing(Shape.CUBE, 1.5, _LOOK.big_cup, height=2.6)
    stage.props.append(Prop.at("screen", block, stage.times, (0, -2.3, 0)))
    return stage.game(size)


class _Stage:
    def __init__(self, seconds: float) -> None:
        self.times = np.arange(round(seconds * _FPS)) / _FPS
        self.props: list[Prop] = []

    def ball(self, x: float) -> Prop:
        parts = standing(Shape.SPHERE, _LOOK.ball_radius, _LOOK.ball)
        self.props.append(Prop.at(BALL, parts, self.times, (x, 0, 0)))
        return self.props[-1]

    def cup(self, x: float, y: float = 0, z: float = 0) -> Prop:
        parts = standing(Shape.CUP, 1.0, _LOOK.cup, _LOOK.cup_height)
        self.props.append(Prop.at("cup", parts, self.times, (x, y, z)))
        return self.props[-1]

    def game(self, size: Size) -> Game:
        camera = Camera.looking_at((0, -15, 5), (0, 0, 1.8), size=size, focal_px=1.1 * size[0])
        return Game(_LOOK.scene(camera, self.props, _FPS))
