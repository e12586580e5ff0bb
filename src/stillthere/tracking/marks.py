"""What a person pointed at, as flags, keywords and tables give it."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count
from numbers import Real
from typing import Any, Literal
from unicodedata import category

from stillthere.core.boxes import UNBOUNDED, Box, Size
from stillthere.core.errors import InputError
from stillthere.core.prompts import Prompt
from stillthere.core.questions import is_number
from stillthere.core.regions import REGION_FORM, Region, numbers_in
from stillthere.sources.settings import check_whole

MAX_OBJECTS = 100
MAX_CLICKS = 50
BOX_FORM = "Boxes are X1,Y1,X2,Y2 in pixels of the upright frame."
POINT_FORM = "Points are X,Y in pixels of the upright frame."
_JOINERS = "\u200c\u200d"

Role = Literal["target", "holder", "shelter", "zone"]
Place = Sequence[Any] | str
Places = Place | Sequence[Place] | Mapping[str, Place] | None
"""One place, a list of them, or a dict of them by name. As text, each is NAME=NUMBERS@FRAME."""
Frames = int | Mapping[str, int]
"""One frame for all that is pointed at, or a frame by name."""


@dataclass(frozen=True, slots=True)
class Mark:
    """A target or a holder on one frame, or a shelter or a zone, which stays where it is."""

    id: int
    name: str
    role: Role
    frame: int = 0
    box: Box | None = None
    point: tuple[float, float] | None = None
    clicks: tuple[tuple[float, float, bool], ...] = ()
    region: Region | None = None

    @property
    def is_fixed(self) -> bool:
        return self.role in ("shelter", "zone")

    @property
    def key(self) -> str:
        """Tells its sightings from others'. It has no name in it, so renaming makes none stale."""
        place = ",".join(f"{number:.2f}" for number in self.box or self.point or ()) or self.name
        clicks = "".join(f" {'+' if is_on else '-'}{x:.2f},{y:.2f}" for x, y, is_on in self.clicks)
        return f"{self.role} at {place}{clicks} on frame {self.frame}"

    def prompt(self, object_id: int) -> Prompt:
        return Prompt(object_id, self.box, self.point, self.role == "holder", self.clicks)

    def within(self, size: Size) -> Mark:
        """The same, with a box cut to the picture. What lies wholly outside it is refused."""
        flag = "--box" if self.role == "target" else f"--{self.role}"
        for x, y, *_ in (*self.clicks, *filter(None, [self.point])):
            if not (0 <= x < size.width and 0 <= y < size.height):
                raise _outside("--point", (x, y), size, POINT_FORM)
        if self.region and size != UNBOUNDED:
            inside = box_within(self.region.box, size, flag, REGION_FORM)
            return replace(self, region=Region(inside)) if self.region.shape == "box" else self
        return replace(self, box=box_within(self.box, size, flag)) if self.box else self

    def to_json(self) -> dict[str, Any]:
        place = {"box": self.box, "point": self.point, "clicks": [list(c) for c in self.clicks]}
        return {
            "id": self.id,
            "name": self.name,
            "role": self.role,
            "frame": self.frame,
            **{key: list(numbers) for key, numbers in place.items() if numbers},
            **(self.region.to_json() if self.region else {}),
        }


def make_mark(role: Role, name: str | None, place: Any, frame: int, is_point: bool = False) -> Mark:
    """It has no id, and perhaps no name, until it is `numbered`."""
    check_whole(frame, "--frame", 0)
    mark = Mark(-1, "" if name is None else checked_name(name), role, int(frame))
    if mark.is_fixed:
        return replace(mark, name=mark.name or role, region=Region.of(place, f"--{role}"))
    if is_point:
        return replace(mark, point=checked_point(place))
    return replace(mark, box=checked_box(place, "--box" if role == "target" else f"--{role}"))


def marks_of(
    box: Places = None,
    point: Places = None,
    holders: Places = None,
    shelters: Places = None,
    zones: Places = None,
    frame: Frames = 0,
) -> list[Mark]:
    groups: list[tuple[Role, Places]] = [("target", box), ("target", point), ("holder", holders)]
    groups += [("shelter", shelters), ("zone", zones)]
    frames = frame if isinstance(frame, Mapping) else {}
    marks = [
        make_mark(role, name, place, _frame_of(name, at, frame), is_point=number == 1)
        for number, (role, places) in enumerate(groups)
        for name, place, at in _entries(places, may_be_polygon=number > 2)
    ]
    for name in frames.keys() - {mark.name for mark in marks}:
        raise InputError(
            f"A frame is given for {name!r}, and nothing is called so.\nMend the name."
        )
    return marks


def numbered(marks: Sequence[Mark], taken: Sequence[Mark] = (), least: int = 1) -> list[Mark]:
    """Ids count from `least`. A name that is a number is its own id, and no name is the id."""
    used = {mark.id for mark in (*marks, *taken)}
    names = {mark.name for mark in (*marks, *taken)}
    free = (number for number in count(least) if number not in used and str(number) not in names)
    result = []
    for mark in marks:
        if mark.id < 0:
            is_own = is_number(mark.name) and int(mark.name) not in used and len(mark.name) < 10
            mark = replace(mark, id=int(mark.name) if is_own else next(free))
        result.append(replace(mark, name=mark.name or str(mark.id)))
    return result


def check_marks(marks: Sequence[Mark]) -> None:
    if len(marks) > MAX_OBJECTS:
        raise InputError(
            f"{len(marks)} objects are pointed at, past the limit of {MAX_OBJECTS}.\n"
            "Track them in several runs, or from a detector's boxes with --detections."
        )
    names = [mark.name for mark in marks]
    for mark in marks:
        if names.count(mark.name) > 1:
            raise InputError(f"Two objects are called {mark.name!r}.\nGive each a name of its own.")
        if mark.role == "shelter" and mark.name.isdigit():
            raise InputError(
                f"{mark.name!r} cannot name a shelter, because objects are called by numbers.\n"
                "Use a word, as in --shelter nest=X1,Y1,X2,Y2."
            )
    if len({mark.id for mark in marks}) < len(marks):
        raise InputError("Two objects have the same id.\nGive each one of its own.")


def checked_name(name: str) -> str:
    """Any kind of space may stand inside it, as keyboards of other languages type them."""
    shown = "".join(own for own in name if category(own) != "Zs" and own not in _JOINERS)
    if not shown or name != name.strip() or not shown.isprintable():
        raise InputError(
            f"{name!r} cannot be a name.\nUse printable characters, with no space at the ends."
        )
    return name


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


def checked_point(place: Any) -> tuple[float, float]:
    x, y = _numbers(place, 2, "--point", POINT_FORM)
    return x, y


def checked_clicks(clicks: Any) -> tuple[tuple[float, float, bool], ...]:
    if len(clicks) > MAX_CLICKS:
        raise InputError(f"An object has more than {MAX_CLICKS} clicks.\nDraw a box instead.")
    return tuple((*checked_point((x, y)), bool(is_on)) for x, y, is_on in clicks)


def box_within(box: Box, size: Size, flag: str, form: str = BOX_FORM) -> Box:
    inside = Box(*map(float, box.clipped(size)))
    if inside.width < 1 or inside.height < 1:
        raise _outside(flag, box, size, form)
    return inside


def split_text(text: str) -> tuple[str | None, str, int | None]:
    """The three parts of `ball=1,2,3,4@30`, of which only the middle one is needed."""
    name, has_name, rest = text.rpartition("=")
    place, has_frame, frame = rest.partition("@")
    if has_frame and not re.fullmatch(r"\s*[0-9]{1,9}\s*", frame):
        raise InputError(f"In {text}, what follows @ is not a frame.\nFrames count from 0.")
    return name.strip() if has_name else None, place.strip(), int(frame) if has_frame else None


def _entries(places: Places, may_be_polygon: bool) -> Iterator[tuple[str | None, Any, int | None]]:
    pairs: Iterable[tuple[str | None, Any]]
    if places is None:
        pairs = ()
    elif isinstance(places, Mapping):
        pairs = ((str(name), place) for name, place in places.items())
    elif isinstance(places, str) or not isinstance(places, Iterable):
        pairs = [(None, places)]
    else:
        items: list[Any] = list(places)
        first = items[0] if items else ()
        is_number = isinstance(first, Real) or getattr(first, "ndim", None) == 0
        is_corner = may_be_polygon and not isinstance(first, str) and len(numbers_in(first)) == 2
        is_one = is_number or is_corner or (isinstance(first, str) and len(numbers_in(first)) == 1)
        pairs = [(None, items)] if is_one else [(None, place) for place in items]
    for name, place in pairs:
        own, place, frame = split_text(place) if isinstance(place, str) else (None, place, None)
        yield own if name is None else name, place, frame


def _frame_of(name: str | None, own: int | None, frames: Frames) -> int:
    if own is not None:
        return own
    return frames.get(name or "", 0) if isinstance(frames, Mapping) else frames


def _numbers(place: Any, length: int, flag: str, form: str) -> tuple[float, ...]:
    numbers = numbers_in(place)
    if len(numbers) != length:
        shown = ",".join(map(str, place)) if isinstance(place, list | tuple) else str(place)
        raise InputError(f"{flag} {shown[:80]} is not {length} numbers.\n{form}")
    return numbers


def _outside(flag: str, numbers: Iterable[float], size: Size, form: str) -> InputError:
    return InputError(
        f"{flag} {_text(numbers)} lies outside the picture ({size.width}x{size.height}).\n{form}"
    )


def _text(numbers: Iterable[float]) -> str:
    return ",".join(f"{number:g}" for number in numbers)
