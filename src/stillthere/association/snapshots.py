"""Association's state as plain JSON values, and back, to the last digit."""

from __future__ import annotations

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from stillthere.association.motion import Motion
from stillthere.association.panning import Panning
from stillthere.association.shelters import Stay
from stillthere.association.tracks import Tracks
from stillthere.association.whereabouts import Moment, Whereabouts
from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.core.estimates import Estimate, State

_RECORDS = (Box, CameraMotion, Estimate, Moment, Motion, Panning, Size, Stay, Tracks, Whereabouts)
_KINDS: dict[str, Any] = {
    **{kind.__name__: kind for kind in _RECORDS},
    "dict": lambda *items: dict(items),
    "list": lambda *items: list(items),
    "set": lambda *items: set(items),
    "tuple": lambda *items: items,
}


def plain(value: Any) -> Any:
    """A number stays as it is. Anything else becomes its kind's name followed by its parts."""
    if isinstance(value, np.ndarray):
        return ["array", value.dtype.name, list(value.shape), value.ravel().tolist()]
    if isinstance(value, State):
        return ["State", value.value]
    if is_dataclass(value):
        parts = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, dict | list | set | tuple):
        parts = list(value.items() if isinstance(value, dict) else value)
    else:
        return value.item() if isinstance(value, np.generic) else value
    return [type(value).__name__, *map(plain, parts)]


def built(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, *parts = value
    if kind == "array":
        dtype, shape, items = parts
        return np.array(items, dtype).reshape(shape)
    return State(*parts) if kind == "State" else _KINDS[kind](*map(built, parts))
