"""The one description of a moving 3-D scene, from which both labels and pictures are made."""

from __future__ import annotations

from dataclasses import dataclass
from enum import StrEnum

import numpy as np
from numpy.typing import ArrayLike

from stillthere.core.errors import InputError
from stillthere.simulation.pinhole import Camera, Floats

Color = tuple[int, int, int]
"""sRGB, 0 to 255."""

SNITCH_TUBE = 0.2
"""The radius of a snitch's wire, as a share of its rings' radius."""

CUP_RIBS = (0.2, 0.27, 0.84)
"""The shares of a cup's height at which it has a moulded rib."""

POOL_DEPTH = 0.6
"""The share of their brightness that the floor and the wall lose far from the origin."""


class Shape(StrEnum):
    """Each is centred on its body's origin, with its axis along the body's z."""

    SPHERE = "sphere"
    CUBE = "cube"
    CYLINDER = "cylinder"
    CONE = "cone"
    SNITCH = "snitch"
    CUP = "cup"
    CAPSULE = "capsule"


class Pattern(StrEnum):
    """How a material's second colour is laid over its first."""

    PLAIN = "plain"
    BANDS = "bands"
    STRIPES = "stripes"
    CHECKS = "checks"
    DOTS = "dots"
    MARBLE = "marble"
    WOOD = "wood"


@dataclass(frozen=True, slots=True)
class Material:
    """Rubber unless `metal`. `gloss` adds a clear shine to it, as on plastic."""

    color: Color
    metal: bool = False
    gloss: float = 0.0
    pattern: Pattern = Pattern.PLAIN
    second_color: Color = (255, 255, 255)
    pattern_size: float = 1.0
    """The length of one repeat, in world units."""


@dataclass(frozen=True, eq=False)
class Body:
    """A rigid shape with a pose on every frame."""

    name: str
    shape: Shape
    radius: float
    """Of a sphere, a base, a cup's mouth or a snitch's rings; a cube's half-side."""
    material: Material
    positions: Floats
    """Frames x 3."""
    rotations: Floats | None = None
    """Frames x 3 x 3 or 1 x 3 x 3, from the body's axes to the world's. None is upright."""
    half_height: float | None = None
    """By default 0.65 radii for a cylinder and one radius otherwise. A capsule's ends add to it."""
    taper: float = 0.7
    """A cup's closed top, as a share of its mouth's radius."""
    half_depth: float | None = None
    """A cube's half-side along its own y, where that is not `radius`."""

    def __post_init__(self) -> None:
        is_flat = self.half_depth is not None and not self.half_depth > 0
        if is_flat or not (self.radius > 0 and self.extent[2] > 0):
            raise InputError(f"{self.name} has no size. Give a radius and a height above 0.")

    @property
    def extent(self) -> tuple[float, float, float]:
        """The radius at the bottom, the radius at the top, and the half-height.

        For a cube, the half-sides along x, y and z.
        """
        usual = self.radius * (0.65 if self.shape is Shape.CYLINDER else 1.0)
        top = {Shape.CONE: 0.0, Shape.CUP: self.taper}.get(self.shape, 1.0) * self.radius
        if self.shape is Shape.CUBE and self.half_depth is not None:
            top = self.half_depth
        return self.radius, top, usual if self.half_height is None else self.half_height

    @property
    def pattern_repeats(self) -> int:
        """How often the pattern goes around the body: a whole number, so that it has no seam."""
        return max(round(2 * np.pi * self.radius / self.material.pattern_size), 1)


@dataclass(frozen=True, slots=True)
class Light:
    """A distant lamp."""

    direction: tuple[float, float, float]
    """From the scene towards the lamp; any length."""
    strength: float
    """1 shows a rubber surface that faces it in its own colour."""
    color: Color = (255, 255, 255)
    softness: float = 0.15
    """Its angular radius in radians, which sets how soft its shadows are."""


@dataclass(frozen=True, slots=True)
class Wall:
    """An endless backdrop that stands on the floor at `y` and faces lower y."""

    y: float
    material: Material


STUDIO_FLOOR = Material((150, 149, 148))
STUDIO_LIGHTS = (
    Light((0.30, -0.75, 0.75), 0.50, (255, 248, 238), softness=0.20),
    Light((-0.75, -0.45, 0.55), 0.28, (232, 240, 255), softness=0.12),
    Light((-0.15, 0.55, 0.80), 0.22, softness=0.25),
)


@dataclass(frozen=True, eq=False)
class Scene:
    """Bodies on the endless floor z = 0. The floor and lights default to CATER's grey studio."""

    camera: Camera
    bodies: tuple[Body, ...]
    fps: float = 24.0
    floor: Material = STUDIO_FLOOR
    wall: Wall | None = None
    lights: tuple[Light, ...] = STUDIO_LIGHTS
    pool_radius: float = 9.0
    """How far from the origin the floor and the wall have dimmed halfway to their darkest."""
    ambient: float = 0.3
    """The strength of the even light from the sky."""
    shutter: float = 0.0
    """The share of a frame's time that is exposed, around that frame's pose. 0 is no blur."""
    grain: float = 0.0
    """The standard deviation of the sensor's noise, in grey levels."""

    def __post_init__(self) -> None:
        if not self.bodies:
            raise InputError("A scene has no bodies. Give it at least one.")
        frames = self.frame_count
        for body in self.bodies:
            turns = 1 if body.rotations is None else len(body.rotations)
            if body.positions.shape != (frames, 3) or turns not in (1, frames):
                raise InputError(
                    f"The poses of {body.name} do not cover the scene's {frames} frames. "
                    "Give positions as frames x 3 and rotations as frames x 3 x 3."
                )
        if len(self.camera.positions) not in (1, frames):
            raise InputError(
                f"The camera has {len(self.camera.positions)} poses for {frames} frames. "
                "Give one pose, or one a frame."
            )

    @property
    def frame_count(self) -> int:
        return len(self.bodies[0].positions)

    def index_of(self, name: str) -> int:
        return [body.name for body in self.bodies].index(name)


def linear(color: Color) -> Floats:
    """An sRGB colour as amounts of light, from 0 to 1."""
    level = np.asarray(color) / 255
    return np.where(level <= 0.04045, level / 12.92, ((level + 0.055) / 1.055) ** 2.4)


def turned_about(axis: ArrayLike, angles: ArrayLike) -> Floats:
    """Rotations, n x 3 x 3, by each of `angles` radians, anticlockwise about one axis."""
    x, y, z = np.asarray(axis, float) / np.linalg.norm(np.asarray(axis, float))
    cross = np.array([(0, -z, y), (z, 0, -x), (-y, x, 0)])
    angle = np.atleast_1d(np.asarray(angles, float))[:, None, None]
    return np.eye(3) + np.sin(angle) * cross + (1 - np.cos(angle)) * (cross @ cross)
