"""Running state as plain values and arrays, and back, to the last digit."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import fields, is_dataclass
from enum import Enum
from typing import Any

import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.core.estimates import Estimate, State
from stillthere.core.masks import Mask

_COMMON = (Box, CameraMotion, Estimate, Mask, Size, State)
_COLLECTIONS: dict[str, Callable[..., Any]] = {
    "tuple": lambda items: tuple(items),
    "set": lambda items: set(items),
    "deque": lambda items, maxlen: deque(items, maxlen),
}


def flatten(value: Any) -> Any:
    """Records are stored by the names of their class and fields, so a rename needs a migration."""
    if isinstance(value, Enum):
        return _record(value, {"value": value.value})
    if is_dataclass(value):
        return _record(value, {field.name: getattr(value, field.name) for field in fields(value)})
    if hasattr(value, "_asdict"):
        return _record(value, value._asdict())
    if isinstance(value, deque):
        return _record(value, {"items": list(value), "maxlen": value.maxlen})
    if isinstance(value, tuple | set):
        return _record(value, {"items": list(value)})
    if isinstance(value, dict):
        return {"pairs": [[flatten(key), flatten(item)] for key, item in value.items()]}
    if isinstance(value, list):
        return [flatten(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.copy()
    return value.item() if isinstance(value, np.generic) else value


def kinds_of(*classes: type) -> dict[str, Callable[..., Any]]:
    """What `rebuild` may make, by name. Nothing else is ever called, so a file runs no code."""
    return {**_COLLECTIONS, **{kind.__name__: kind for kind in (*_COMMON, *classes)}}


def rebuild(value: Any, kinds: Mapping[str, Callable[..., Any]]) -> Any:
    if isinstance(value, list):
        return [rebuild(item, kinds) for item in value]
    if isinstance(value, np.ndarray):
        return value.copy()
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return {rebuild(key, kinds): rebuild(item, kinds) for key, item in value["pairs"]}
    return kinds[value["kind"]](**rebuild(value["fields"], kinds))


def _record(value: object, content: dict[str, Any]) -> dict[str, Any]:
    return {"kind": type(value).__name__, "fields": flatten(content)}
