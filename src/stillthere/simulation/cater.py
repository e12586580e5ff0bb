"""Seeded scenes by the rules of CATER and LA-CATER.

- There are 5 to 10 objects: the gold snitch, a medium cone, a large cone, and then any of 4 shapes,
  3 sizes, 8 colours and 2 materials. They stand on a square of side 6, with gaps of 0.25.
- A move is a slide, a pick-place or a quarter turn. It starts 0 to 10 frames into its segment and
  lasts 20 to 30. One that would collide is drawn again.
- Half of the segments try to have an empty cone cover a smaller cone, a sphere or the snitch. It
  may be covered in turn. It slides with its contents, or lifts off and frees one level.
- The camera is a pinhole of 350 px, up to 0.5 off its usual place on each axis.
- Contained lasts from the end of the cone's move to the start of its next pick-place, and carried
  is the slides within that. Occluded is where the larger box of one nearer, uncontained object
  covers the snitch's whole box.
- Perfect perception is the true boxes, less those that are contained, outside, or 70 % covered. So
  even an ideal model calls some visible frames occluded.

Where the sources differ or are silent:

- The paper says that no two objects are alike. Its code does not enforce that, and nor does this.
- CATER's scene files list positions at an even speed, and its code sets Blender key frames. Here
  moves are eased from rest to rest, in labels, scenes and videos alike.
- The code checks only where a containing cone lands. Here its whole path is checked.
- The code judges what is nearer from one fixed camera. Here it is the video's own.
"""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from stillthere.formats.cater_classes import COLORS, MATERIALS, RADII, SHAPES, SNITCH, Kind
from stillthere.formats.cater_scenes import CaterObject, CaterScene
from stillthere.formats.lacater import FPS
from stillthere.simulation.cater_camera import draw_camera
from stillthere.simulation.cater_moves import Choreography
from stillthere.simulation.pinhole import Floats
from stillthere.simulation.scene import Body, Material, Scene, Shape, turned_about

RULES_VERSION = 1
"""Goes up whenever a seed would give another scene."""

_FEWEST_OBJECTS, _MOST_OBJECTS = 5, 10
_PAINTS = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
    "gold": (255, 200, 30),
}
# The authors' scripts find cones and the snitch by these names.
_INSTANCES = {
    "spl": "Spl",
    "cone": "Cone",
    "cube": "SmoothCube_v2",
    "cylinder": "SmoothCylinder-Short",
    "sphere": "Sphere",
}


class Part(StrEnum):
    """A part of a data set. Each has random streams of its own, so no two share a scene."""

    TRAIN = "train"
    VAL = "val"
    TEST = "test"


@dataclass(frozen=True, slots=True)
class WorldSettings:
    part: Part = Part.TEST
    seed: int = 0
    moving_camera: bool = False
    all_moves: bool = False
    """Every stack acts in each segment, rather than two."""


@dataclass(frozen=True, eq=False)
class World:
    """One scene, as CATER records it and as a renderer takes it."""

    record: CaterScene
    scene: Scene


def draw_world(settings: WorldSettings, index: int) -> World:
    """Scene number `index` of a data set. It depends on nothing but the two arguments."""
    stream = np.random.SeedSequence(
        settings.seed, spawn_key=(list(Part).index(settings.part), index)
    )
    random, camera_random = map(np.random.default_rng, stream.spawn(2))
    kinds = _draw_kinds(random)
    headings = random.uniform(0, 360, len(kinds)).tolist()
    plan = Choreography(kinds, random, most_moves=len(kinds) if settings.all_moves else 2)
    camera = draw_camera(camera_random, moving=settings.moving_camera)
    first_pixels = camera.project(plan.locations)[:, 0].tolist()

    objects, bodies = [], []
    made: Counter[str] = Counter()
    for number, kind in enumerate(kinds):
        x, y, depth = first_pixels[number]
        thing = CaterObject(
            kind=kind,
            instance=f"{_INSTANCES[kind.shape]}_{made[kind.shape]}",
            heading_degrees=headings[number],
            locations=plan.locations[number],
            first_pixel=(round(x), round(y), depth),
            moves=tuple(plan.moves[number]),
        )
        made[kind.shape] += 1
        objects.append(thing)
        rotations = _rotations(thing.heading_degrees, plan.quarter_turns[number])
        bodies.append(body_of(kind, thing.locations, rotations, name=thing.label))
    x, y, z = camera.positions[0].tolist()
    return World(CaterScene(tuple(objects), (x, y, z)), Scene(camera, tuple(bodies), fps=FPS))


def body_of(
    kind: Kind, positions: Floats, rotations: Floats | None = None, *, name: str | None = None
) -> Body:
    shape = Shape.SNITCH if kind == SNITCH else Shape(kind.shape)
    material = Material(_PAINTS[kind.color], metal=kind.material == "metal")
    return Body(name or kind.name, shape, kind.radius, material, positions, rotations)


def _draw_kinds(random: np.random.Generator) -> list[Kind]:
    """The snitch, a medium and a large cone, and then any. Two may be alike, as in CATER's code."""
    choices = (tuple(RADII), COLORS, SHAPES, MATERIALS)
    count = random.integers(_FEWEST_OBJECTS, _MOST_OBJECTS + 1)
    picks = random.integers([len(options) for options in choices], size=(count - 1, len(choices)))
    medium, large, *rest = (
        Kind(*(options[pick] for options, pick in zip(choices, row, strict=True))) for row in picks
    )
    return [
        SNITCH,
        medium._replace(size="medium", shape="cone"),
        large._replace(size="large", shape="cone"),
        *rest,
    ]


def _rotations(heading_degrees: float, quarter_turns: Floats) -> Floats:
    """A quarter turn tips an object over its own level axis, as in CATER's code."""
    heading = turned_about((0, 0, 1), np.radians(heading_degrees))
    if not quarter_turns.any():
        return heading
    return heading @ turned_about((0, 1, 0), quarter_turns * np.pi / 2)
