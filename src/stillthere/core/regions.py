"""Fixed places in the picture: zones and shelters, and the scale that measures them."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from typing import Any, Literal

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.polygons import Polygon, area_of, corners_of, crossings, share_covered

REGION_FORM = (
    "Give a box as X1,Y1,X2,Y2, a circle as X,Y,RADIUS, or a polygon as X1,Y1,X2,Y2,X3,Y3 and so "
    "on, in pixels of the upright frame."
)
SCALE_FORM = "Give two points and the true length between them, as in 100,50,400,50=30cm."
MOST_CORNERS = 1000
CIRCLE_CORNERS = 48

Shape = Literal["box", "circle", "polygon"]


@dataclass(frozen=True)
class Region:
    """A box, a circle or a polygon, which the count of its numbers tells apart."""

    numbers: tuple[float, ...]

    @classmethod
    def of(cls, place: Any, flag: str) -> Region:
        """From numbers, pairs of numbers or their text. `flag` names it in an error."""
        if isinstance(place, Region):
            return place
        numbers = numbers_in(place)
        count, shown = len(numbers), _shown(place, numbers)
        if count != 3 and (count < 4 or count % 2 or count > 2 * MOST_CORNERS):
            raise InputError(f"{flag} {shown} is not a box, a circle or a polygon.\n{REGION_FORM}")
        region = cls(numbers)
        if min(region.box.width, region.box.height) < 1 or area_of(region.outline) < 0.5:
            raise InputError(f"{flag} {shown} has no size.\n{REGION_FORM}")
        return region

    @property
    def shape(self) -> Shape:
        count = len(self.numbers)
        return "circle" if count == 3 else "box" if count == 4 else "polygon"

    @cached_property
    def box(self) -> Box:
        """The tightest one around it."""
        if self.shape == "circle":
            x, y, radius = self.numbers
            return Box.around(x, y, 2 * radius, 2 * radius)
        if self.shape == "box":
            return Box(*self.numbers)
        xs, ys = self.numbers[::2], self.numbers[1::2]
        return Box(min(xs), min(ys), max(xs), max(ys))

    @cached_property
    def outline(self) -> Polygon:
        if self.shape == "circle":
            x, y, radius = self.numbers
            turns = (2 * math.pi * step / CIRCLE_CORNERS for step in range(CIRCLE_CORNERS))
            return tuple((x + radius * math.cos(a), y + radius * math.sin(a)) for a in turns)
        if self.shape == "box":
            return corners_of(self.box)
        return tuple(zip(self.numbers[::2], self.numbers[1::2], strict=True))

    def contains(self, x: float, y: float) -> bool:
        if self.shape == "circle":
            return math.dist((x, y), self.numbers[:2]) <= self.numbers[2]
        if self.shape == "box":
            return self.box.contains(x, y)
        return sum(edge <= x for edge in crossings(self.outline, y)) % 2 == 1

    def share_of(self, box: Box) -> float:
        """How much of an object in this box lies inside, from 0 to 1."""
        if self.shape == "box" or not box.shared_area(self.box):
            return box.share_within(self.box)
        return share_covered(box, self.outline)

    def to_json(self) -> dict[str, Any]:
        if self.shape == "polygon":
            return {"polygon": [list(corner) for corner in self.outline]}
        return {self.shape: list(self.numbers)}


@dataclass(frozen=True)
class Scale:
    """Two points of the picture, and how far apart they are in the world."""

    line: tuple[float, ...]
    length: float
    unit: str

    @classmethod
    def of(cls, given: Any) -> Scale:
        """From `X1,Y1,X2,Y2=30cm`, or from what `to_json` gives."""
        if isinstance(given, Scale):
            return given
        line: tuple[float, ...] = ()
        length, unit = math.nan, ""
        if isinstance(given, dict):
            line, unit = numbers_in(given.get("line")), str(given.get("unit") or "")
            length = next(iter(numbers_in([given.get("length")])), math.nan)
        elif found := re.fullmatch(r"(.*)=\s*(\d*\.?\d+)\s*(\D+)", str(given)):
            line, length, unit = numbers_in(found[1]), float(found[2]), found[3].strip()
        is_line = len(line) == 4 and math.dist(line[:2], line[2:]) >= 1
        if not (is_line and length > 0 and unit.isalpha()):
            raise InputError(f"--scale {given} is not a line and its length.\n{SCALE_FORM}")
        return cls(line, length, unit)

    def units_per_pixel(self, pixel_aspect: float = 1.0) -> float:
        """For a pixel's height, where its width is `pixel_aspect` times that."""
        x1, y1, x2, y2 = self.line
        return self.length / math.hypot((x2 - x1) * pixel_aspect, y2 - y1)

    def to_json(self) -> dict[str, Any]:
        return {"line": list(self.line), "length": self.length, "unit": self.unit}


def numbers_in(place: Any) -> tuple[float, ...]:
    """The finite numbers of a list, a list of pairs, or text as it is pasted. Otherwise none."""
    try:
        if isinstance(place, str):
            parts = re.split(r"\s*[,;]\s*|\s+", re.sub(r"[()\[\]]", " ", place).strip())
        else:
            parts = [n for part in place for n in ([part] if _is_scalar(part) else part)]
        numbers = tuple(float(part) for part in parts)
    except (TypeError, ValueError, OverflowError):
        return ()
    return numbers if all(map(math.isfinite, numbers)) else ()


def _is_scalar(value: Any) -> bool:
    return isinstance(value, Real | str) or getattr(value, "ndim", None) == 0


def _shown(place: Any, numbers: tuple[float, ...]) -> str:
    return ",".join(f"{number:g}" for number in numbers[:12]) or repr(place)[:80]
