"""What a game looks like: its colours, textures, lights and clutter. Cups have a radius of 1."""

from __future__ import annotations

import colorsys
import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from stillthere.simulation.pinhole import Camera, Floats
from stillthere.simulation.props import Prop, standing
from stillthere.simulation.scene import Color, Light, Material, Pattern, Scene, Shape, Wall

WALL_Y = 8.0
_SKINS = ((241, 194, 167), (224, 172, 135), (190, 135, 98), (141, 92, 62), (101, 67, 48))


class Look(NamedTuple):
    """The defaults are the demo's: red cups and a yellow ball on a pale wooden table."""

    cup: Material = Material((205, 32, 44), gloss=1.0)
    ball: Material = Material((255, 205, 30), gloss=0.6)
    big_cup: Material = Material((40, 110, 200), gloss=1.0)
    skin: Material = Material(_SKINS[1], gloss=0.1)
    sleeve: Material = Material((235, 235, 240))
    floor: Material = Material((226, 196, 152), False, 0, Pattern.WOOD, (186, 144, 98), 11.0)
    wall: Material = Material((52, 84, 104), False, 0, Pattern.STRIPES, (58, 92, 113), 1.8)
    cup_height: float = 2.8
    cup_taper: float = 0.7
    ball_radius: float = 0.5
    light_azimuth: float = -0.85
    """Of the main lamp, in radians to the viewer's right."""
    grain: float = 0.0

    def scene(
        self, camera: Camera, props: Iterable[Prop], fps: float, shutter: float = 0.0
    ) -> Scene:
        azimuth, across = self.light_azimuth, -math.copysign(0.9, self.light_azimuth)
        lights = (
            Light((math.sin(azimuth), -math.cos(azimuth), 1.1), 0.68, (255, 249, 240), 0.16),
            Light((across, -0.7, 0.6), 0.22, (235, 242, 255), 0.25),
        )
        return Scene(
            camera,
            tuple(body for prop in props for body in prop.bodies()),
            fps,
            self.floor,
            Wall(WALL_Y, self.wall),
            lights,
            pool_radius=16.0,
            ambient=0.42,
            shutter=shutter,
            grain=self.grain,
        )


def random_look(rng: Generator) -> Look:
    floor = random_color(rng, (0.0, 0.55), (0.35, 0.95))
    wall = random_color(rng, (0.0, 0.6), (0.25, 0.9), unlike=[floor], by=40)
    cup = random_color(rng, (0.0, 1.0), (0.25, 0.98), unlike=[floor, wall])
    ball = random_color(rng, (0.0, 1.0), (0.6, 1.0), unlike=[floor, cup], by=100)
    big_cup = random_color(rng, (0.3, 1.0), (0.3, 0.95), unlike=[floor, wall, cup])
    prints = (Pattern.BANDS, Pattern.STRIPES, Pattern.DOTS, Pattern.CHECKS, Pattern.MARBLE)
    cup_material = Material(
        cup,
        metal=bool(rng.random() < 0.2),
        gloss=rng.uniform(0, 1),
        pattern=prints[rng.integers(len(prints))] if rng.random() < 0.5 else Pattern.PLAIN,
        second_color=random_color(rng, (0.0, 0.8), (0.2, 1.0), unlike=[cup, ball]),
        pattern_size=rng.uniform(0.7, 1.5),
    )
    return Look(
        cup=cup_material,
        ball=Material(ball, gloss=rng.uniform(0, 1)),
        big_cup=Material(big_cup, gloss=rng.uniform(0, 1)),
        skin=Material(_SKINS[rng.integers(len(_SKINS))], gloss=0.1),
        sleeve=Material(random_color(rng, (0.0, 0.8), (0.2, 0.95))),
        floor=_surface(rng, floor, (Pattern.PLAIN, Pattern.WOOD, Pattern.MARBLE, Pattern.CHECKS)),
        wall=_surface(rng, wall, (Pattern.STRIPES, Pattern.MARBLE, Pattern.WOOD, Pattern.DOTS)),
        cup_height=rng.uniform(2.4, 3.2),
        cup_taper=rng.uniform(0.62, 0.85),
        ball_radius=rng.uniform(0.4, 0.55),
        light_azimuth=rng.uniform(0.3, 1.1) * rng.choice((-1, 1)),
        grain=rng.uniform(0, 2.5),
    )


def clutter(rng: Generator, times: Floats) -> list[Prop]:
    """Up to four things that stand along the wall and take no part."""
    shapes = (Shape.CUBE, Shape.CYLINDER, Shape.CONE, Shape.SPHERE)
    props = []
    for number, x in enumerate(rng.permutation(np.arange(-10, 11, 4))[: rng.integers(5)]):
        shape, radius = shapes[rng.integers(len(shapes))], rng.uniform(0.6, 1.2)
        height = None if shape is Shape.SPHERE else rng.uniform(1.2, 4.0)
        material = Material(
            random_color(rng, (0.1, 0.9), (0.3, 0.95)), bool(rng.random() < 0.3), 0.3
        )
        place = (x + rng.uniform(-0.7, 0.7), WALL_Y - 1.4, 0)
        props.append(
            Prop.at(f"clutter{number}", standing(shape, radius, material, height), times, place)
        )
    return props


def _surface(rng: Generator, color: Color, patterns: Sequence[Pattern]) -> Material:
    pattern = patterns[int(rng.integers(len(patterns)))]
    red, green, blue = (round(level) for level in np.multiply(color, rng.uniform(0.55, 0.8)))
    size = rng.uniform(7, 12) if pattern in (Pattern.WOOD, Pattern.MARBLE) else rng.uniform(1.5, 3)
    return Material(color, pattern=pattern, second_color=(red, green, blue), pattern_size=size)


def random_color(
    rng: Generator,
    saturation: tuple[float, float],
    value: tuple[float, float],
    unlike: Sequence[Color] = (),
    by: float = 75,
) -> Color:
    """A colour of any hue that is at least `by` grey levels from each of `unlike`."""
    while True:
        levels = colorsys.hsv_to_rgb(rng.random(), rng.uniform(*saturation), rng.uniform(*value))
        red, green, blue = (round(255 * level) for level in levels)
        if all(math.dist((red, green, blue), other) >= by for other in unlike):
            return red, green, blue
