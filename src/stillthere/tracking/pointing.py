"""What the user pointed at: checked, numbered and named."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Any

import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.prompts import Correction, Prompt

MAX_OBJECTS = 100
BOX_FORM = "Boxes are X1,Y1,X2,Y2 in pixels of the upright frame."
POINT_FORM = "Points are X,Y in pixels of the upright frame."

Place = Sequence[float]
Places = Place | Sequence[Place] | Mapping[str, Place] | None
"""One box or point, a list of them, or a dict of them by name."""
Named = tuple[str | None, Any]


@dataclass(frozen=True, slots=True)
class Pointing:
    """Ids count from 1: boxes, then points, then holders. A name that is a number is its own id."""

    prompts: tuple[Prompt, ...]
    names: Mapping[int, str]

    @classmethod
    def of(cls, box: Places = None, point: Places = None, holders: Places = None) -> Pointing:
        return cls.from_named(_named(box), _named(point), _named(holders))

    @classmethod
    def from_named(
        cls, boxes: Sequence[Named], points: Sequence[Named], holders: Sequence[Named]
    ) -> Pointing:
        if not boxes and not points:
            raise InputError(
                "There is nothing to track.\n"
                "Point at the object with --box X1,Y1,X2,Y2 or --point X,Y."
            )
        given = [name for name, _ in (*boxes, *points, *holders)]
        check_names(given)
        free_ids = (number for number in count(1) if str(number) not in given)
        ids = iter([int(name) if name and _is_id(name) else next(free_ids) for name in given])
        prompts = (
            *(Prompt(next(ids), checked_box(place, "--box")) for _, place in boxes),
            *(Prompt(next(ids), point=checked_point(place)) for _, place in points),
            *(Prompt(next(ids), checked_box(at, "--holder"), is_holder=True) for _, at in holders),
        )
        return cls(
            prompts, {p.id: name or str(p.id) for p, name in zip(prompts, given, strict=True)}
        )

    @property
    def targets(self) -> tuple[int, ...]:
        return tuple(prompt.id for prompt in self.prompts if not prompt.is_holder)

    @property
    def first_free_id(self) -> int:
        return max(self.names) + 1

    def id_of(self, name: str) -> int:
        """The id of something named here, or of a holder that tracking found and numbered."""
        for object_id, known in self.names.items():
            if known == name:
                return object_id
        if not _is_id(name):
            raise InputError(
                f"Nothing is called {name!r}.\n"
                f"Use one of {', '.join(self.names.values())}, or a holder's number."
            )
        return int(name)

    def within(self, size: Size) -> Pointing:
        """The same, with boxes cut to the picture. What lies wholly outside it is refused."""
        return replace(self, prompts=tuple(_prompt_within(p, size) for p in self.prompts))

    def to_json(self) -> list[dict[str, Any]]:
        return [
            {
                "id": prompt.id,
                "name": self.names[prompt.id],
                "role": "holder" if prompt.is_holder else "target",
                **({"box": list(prompt.box)} if prompt.box else {}),
                **({"point": list(prompt.point)} if prompt.point else {}),
            }
            for prompt in self.prompts
        ]

    @classmethod
    def from_json(cls, entries: Sequence[Mapping[str, Any]]) -> Pointing:
        prompts = tuple(
            Prompt(
                entry["id"],
                Box(*entry["box"]) if "box" in entry else None,
                tuple(entry["point"]) if "point" in entry else None,
                entry["role"] == "holder",
            )
            for entry in entries
        )
        return cls(prompts, {entry["id"]: entry["name"] for entry in entries})


def checked_box(place: Any, flag: str) -> Box:
    box = Box(*_numbers(place, 4, flag, BOX_FORM))
    if box.width < 0 or box.height < 0:
        raise InputError(
            f"{flag} {_text(box)} has no size: X2 or Y2 is less than X1 or Y1.\n"
            f"{BOX_FORM} They give two corners, not a width and a height."
        )
    if box.width < 1 or box.height < 1:
        raise InputError(f"{flag} {_text(box)} has no size: a side is under 1 pixel.\n{BOX_FORM}")
    return box


def box_within(box: Box, size: Size, flag: str) -> Box:
    inside = Box(*map(float, box.clipped(size)))
    if inside.width < 1 or inside.height < 1:
        raise InputError(
            f"{flag} {_text(box)} lies outside the picture ({size.width}x{size.height}).\n"
            f"{BOX_FORM}"
        )
    return inside


def checked_corrections(
    corrections: Iterable[Correction], targets: Sequence[int], size: Size
) -> tuple[Correction, ...]:
    checked = []
    for correction in corrections:
        if correction.target not in targets:
            raise InputError(
                f"A correction is for target {correction.target!r}, and there is none.\n"
                f"The targets' ids are {', '.join(map(str, targets))}."
            )
        if correction.holder == correction.target:
            raise InputError("A correction puts a target inside itself.\nName another holder.")
        if correction.box is not None:
            flag = "The correction's box"
            box = box_within(checked_box(correction.box, flag), size, flag)
            correction = replace(correction, box=box)
        checked.append(correction)
    return tuple(checked)


def _named(places: Places) -> list[Named]:
    if places is None:
        return []
    if isinstance(places, Mapping):
        return [(str(name), place) for name, place in places.items()]
    if isinstance(places, str) or not isinstance(places, Iterable):
        return [(None, places)]
    items: list[Any] = list(places)
    is_one = bool(items) and np.ndim(items[0]) == 0
    return [(None, items)] if is_one else [(None, place) for place in items]


def check_names(names: Sequence[str | None]) -> None:
    if len(names) > MAX_OBJECTS:
        raise InputError(
            f"{len(names)} objects are pointed at, past the limit of {MAX_OBJECTS}.\n"
            "Track them in several runs, or from a detector's boxes with --detections."
        )
    for name in (name for name in names if name is not None):
        if not name or name != name.strip() or not name.isprintable():
            raise InputError(
                f"{name!r} cannot be a name.\nUse printable characters, with no space at the ends."
            )
        if names.count(name) > 1:
            raise InputError(f"Two objects are called {name!r}.\nGive each a name of its own.")


def _is_id(name: str) -> bool:
    return name.isascii() and name.isdigit() and len(name) < 10 and str(int(name)) == name


def _numbers(place: Any, length: int, flag: str, form: str) -> list[float]:
    try:
        numbers = [] if isinstance(place, str) else [float(number) for number in place]
    except (TypeError, ValueError):
        numbers = []
    if len(numbers) != length or not all(map(math.isfinite, numbers)):
        shown = ",".join(map(str, place)) if isinstance(place, list | tuple) else repr(place)
        raise InputError(f"{flag} {shown} is not {length} numbers.\n{form}")
    return numbers


def checked_point(place: Any, flag: str = "--point") -> tuple[float, float]:
    x, y = _numbers(place, 2, flag, POINT_FORM)
    return x, y


def _prompt_within(prompt: Prompt, size: Size) -> Prompt:
    if prompt.box is not None:
        flag = "--holder" if prompt.is_holder else "--box"
        return replace(prompt, box=box_within(prompt.box, size, flag))
    if prompt.point and not (0 <= prompt.point[0] < size[0] and 0 <= prompt.point[1] < size[1]):
        raise InputError(
            f"--point {_text(prompt.point)} lies outside the picture "
            f"({size.width}x{size.height}).\n{POINT_FORM}"
        )
    return prompt


def _text(numbers: Iterable[float]) -> str:
    return ",".join(f"{number:g}" for number in numbers)
