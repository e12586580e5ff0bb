"""The settings of tracking from boxes, checked at the door."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.reasoning.crowd.shelters import shelter_id
from stillthere.tracking.pointing import box_within, checked_box

Shelters = Mapping[str, Sequence[float]] | None


def checked_fps(fps: float) -> float:
    if not 0 < fps < math.inf:
        raise InputError(f"The frame rate is {fps}.\nGive --fps a positive number, such as 30.")
    return float(fps)


def checked_size(size: Any) -> Size | None:
    if size is None:
        return None
    try:
        checked = Size(*map(int, size))
    except (TypeError, ValueError, OverflowError):
        checked = Size(0, 0)
    if not 0 < min(checked) <= max(checked) < 10**6:
        raise InputError(f"The size {size} is not a width and a height.\nFor example: 1920x1080.")
    return checked


def check_min_score(score: float) -> float:
    if not 0 <= score <= 1:
        raise InputError(f"The least score is {score}.\nGive --min-score a number from 0 to 1.")
    return score


def checked_shelters(shelters: Shelters, size: Size | None) -> dict[str, Box]:
    if shelters is not None and not isinstance(shelters, Mapping):
        raise InputError("Shelters need names.\nGive them as {'nest': (x1, y1, x2, y2)}.")
    checked = {}
    for name, place in (shelters or {}).items():
        if not isinstance(name, str) or not name.strip() or name.isdigit():
            raise InputError(
                f"{name!r} cannot name a shelter, because objects are called by numbers.\n"
                "Use a word, as in --shelter nest=X1,Y1,X2,Y2."
            )
        box = checked_box(place, "--shelter")
        checked[name] = box_within(box, size, "--shelter") if size else box
    return checked


def shelter_names(shelters: Mapping[str, Box]) -> dict[int, str]:
    return {shelter_id(number): name for number, name in enumerate(shelters)}
