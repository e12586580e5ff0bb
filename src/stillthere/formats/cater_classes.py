"""CATER's objects, and the 193 class ids by which LA-CATER's perception files name them."""

from __future__ import annotations

from itertools import product
from typing import NamedTuple

from stillthere.core.errors import InputError

RADII = {"large": 0.75, "medium": 0.5, "small": 0.25}
MATERIALS = ("metal", "rubber")
COLORS = ("blue", "brown", "cyan", "gray", "green", "purple", "red", "yellow")
SHAPES = ("cone", "cube", "cylinder", "sphere")

_HOVER = {"cone": 0.18095, "spl": 0.04215}


class Kind(NamedTuple):
    """What an object looks like. Two objects in one video may be of the same kind."""

    size: str
    color: str
    shape: str
    material: str

    @classmethod
    def named(cls, name: str) -> Kind:
        """The kind that starts a name such as `large_red_cone_metal_Cone_1`."""
        words = tuple(name.split("_")[:4])
        if words not in _CLASS_IDS:
            raise InputError(
                f"{name!r} names no CATER object. "
                "Expected size_colour_shape_material, such as large_red_cone_metal."
            )
        return cls(*words)

    @property
    def name(self) -> str:
        return "_".join(self)

    @property
    def class_id(self) -> int:
        return _CLASS_IDS[self]

    @property
    def radius(self) -> float:
        return 0.3 if self.shape == "spl" else RADII[self.size]

    @property
    def rest_height(self) -> float:
        """How high its origin is while it stands on the floor."""
        return self.radius + _HOVER.get(self.shape, 0.0)


SNITCH = Kind("small", "gold", "spl", "metal")
SNITCH_CLASS = 140

_PLAIN_KINDS = [
    Kind(size, color, shape, material)
    for size, material, color, shape in product(RADII, MATERIALS, COLORS, SHAPES)
]
KINDS = (*_PLAIN_KINDS[:SNITCH_CLASS], SNITCH, *_PLAIN_KINDS[SNITCH_CLASS:])
"""By class id."""

_CLASS_IDS: dict[tuple[str, ...], int] = {kind: class_id for class_id, kind in enumerate(KINDS)}
