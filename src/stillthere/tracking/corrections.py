"""Corrections as people type and store them, checked at the door."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from numbers import Integral
from typing import Any, get_args

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.prompts import Correction, Kind
from stillthere.core.regions import numbers_in
from stillthere.sources.settings import check_whole
from stillthere.tracking.marks import box_within, checked_box, split_text

CORRECTION_FORM = (
    "Give NAME=X1,Y1,X2,Y2@FRAME, NAME=in:HOLDER@FRAME, NAME=gone@FRAME, NAME=not@FRAME or "
    "NAME=swapped:OTHER@FRAME."
)
_KEYS = ("target", "holder", "swapped_with")
_BOXES = {"box": "The correction's box", "holder_box": "The holder's box"}


def checked_corrections(given: Iterable[Correction | str] | Correction) -> tuple[Correction, ...]:
    if isinstance(given, str | Correction):
        given = [given]
    if not isinstance(given, Iterable) or isinstance(given, Mapping):
        raise InputError(f"{given!r} is not a list of corrections.\nGive `Correction`s or text.")
    return tuple(_checked(_from_text(own) if isinstance(own, str) else own) for own in given)


def correction_within(correction: Correction, size: Size) -> Correction:
    boxes = ((key, getattr(correction, key)) for key in _BOXES)
    cut: dict[str, Any] = {key: box_within(box, size, _BOXES[key]) for key, box in boxes if box}
    return replace(correction, **cut)


def with_keys(correction: Correction, keys: Mapping[Any, Any]) -> Correction:
    """With these names or ids in place of others."""
    own = ((key, getattr(correction, key)) for key in _KEYS)
    return replace(correction, **{key: keys.get(value, value) for key, value in own})


def names_in(correction: Correction) -> set[str]:
    return {str(key) for name in _KEYS if (key := getattr(correction, name)) is not None}


def by_name(correction: Correction, names: Mapping[int, str]) -> Correction:
    """An id is that of something pointed at, or else the number that the rows call a thing by."""
    ids = (key for name in _KEYS if isinstance(key := getattr(correction, name), int))
    return with_keys(correction, {key: names.get(key, str(key)) for key in ids})


def correction_to_json(correction: Correction) -> dict[str, Any]:
    """For `in`, the box is the holder's."""
    own = correction
    place = own.holder_box or own.box
    entry = {"target": own.target, "frame": own.frame, "kind": own.kind}
    more = {"box": place and list(place), "holder": own.holder, "with": own.swapped_with}
    if own.kind == "in" and own.box:
        more |= {"box": own.holder_box and list(own.holder_box), "at": list(own.box)}
    if own.kind == "not" and own.holder_box:
        more |= {"box": None, "in": list(own.holder_box)}
    return entry | {key: value for key, value in more.items() if value is not None}


def correction_from_json(entry: Mapping[str, Any]) -> Correction:
    """A missing key is a `KeyError`."""
    kind = str(entry["kind"]).strip().lower()
    if kind not in get_args(Kind):
        raise ValueError(f"{entry['kind']!r} is none of {', '.join(get_args(Kind))}")
    own = Correction(entry["target"], entry["frame"], holder=entry.get("holder"))
    if kind == "here":
        own = replace(own, box=entry["box"], holder=None)
    elif kind == "in":
        place = entry["box"] if own.holder is None else None
        own = replace(own, box=entry.get("at"), holder_box=place)
    elif kind == "not":
        own = replace(own, box=entry.get("box"), holder_box=entry.get("in"), not_this=True)
    else:
        own = replace(own, holder=None, swapped_with=entry["with"] if kind == "swapped" else None)
    own = _checked(own)
    if own.kind != kind:
        raise ValueError(f"a correction of the kind {kind!r} names nothing")
    return own


def _from_text(text: str) -> Correction:
    target, said, frame = split_text(text)
    word, _, other = (part.strip() for part in said.partition(":"))
    if target and frame is not None:
        plain = Correction(target, frame)
        match word.lower(), bool(other):
            case "gone", False:
                return plain
            case "not", _:
                return replace(plain, not_this=True, holder=other or None)
            case "in", True:
                return replace(plain, holder=other)
            case "swapped", True:
                return replace(plain, swapped_with=other)
            case _ if numbers_in(said):
                return replace(plain, box=checked_box(said, "--correct"))
    raise InputError(f"--correct {text} is not a correction.\n{CORRECTION_FORM}")


def _checked(correction: object) -> Correction:
    if not isinstance(correction, Correction):
        raise InputError(f"{correction!r} is not a correction.\nGive a `Correction`, or text.")
    check_whole(-1 if correction.frame is None else correction.frame, "A correction's frame", 0)
    changes: dict[str, Any] = {"frame": int(correction.frame)}
    for key in _KEYS:
        value = getattr(correction, key)
        if isinstance(value, Integral) and not isinstance(value, bool):
            changes[key] = int(value)
        elif not isinstance(value, str) and (value is not None or key == "target"):
            raise InputError(f"A correction's {key} is {value!r}.\nGive a name.")
    for key, flag in _BOXES.items():
        if (place := getattr(correction, key)) is not None:
            changes[key] = checked_box(place, flag)
    return replace(correction, **changes)
