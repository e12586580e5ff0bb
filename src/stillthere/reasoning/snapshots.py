"""The filter's state as plain JSON values, and back."""

from __future__ import annotations

from collections import deque
from dataclasses import fields, is_dataclass
from typing import Any

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate, State
from stillthere.core.seam import Snapshot
from stillthere.reasoning.belief import Belief
from stillthere.reasoning.explanations import Held, Loose
from stillthere.reasoning.filter import Filter
from stillthere.reasoning.geometry import Grip
from stillthere.reasoning.parallax import CameraGuess
from stillthere.reasoning.scene import Scene
from stillthere.reasoning.tracks import TRAIL_SAMPLES, Track

VERSION = 2
"""Version 1 lacks the last fields of some records, which then take their defaults."""
_RECORDS = (Filter, Scene, Track, CameraGuess, Belief, Loose, Held, Estimate)
_KINDS: dict[str, Any] = {
    **{kind.__name__: kind for kind in (*_RECORDS, Box, Size, CameraMotion, Grip, State)},
    "tuple": lambda *items: items,
    "list": lambda *items: list(items),
    "dict": lambda *items: dict(items),
    "deque": lambda *items: deque(items, maxlen=TRAIL_SAMPLES),
}


def save(state: Filter) -> Snapshot:
    return {"reasoner": "belief", "version": VERSION, "state": _plain(state)}


def load(snapshot: Snapshot) -> Filter:
    mend = "Track the video again from its start."
    if snapshot.get("reasoner") != "belief" or snapshot.get("version") not in (1, VERSION):
        raise InputError(
            f"the saved state is not version {VERSION} of a belief reasoner's.\n{mend}"
        )
    try:
        state = _built(snapshot["state"])
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the belief reasoner's saved state is damaged.\n{mend}") from error
    if not isinstance(state, Filter):
        raise InputError(f"the belief reasoner's saved state is damaged.\n{mend}")
    return state


def _plain(value: Any) -> Any:
    """A number stays as it is. Anything else becomes its kind's name followed by its parts."""
    if isinstance(value, State):
        return ["State", value.value]
    if is_dataclass(value):
        parts = [getattr(value, field.name) for field in fields(value)]
    elif isinstance(value, dict):
        parts = list(value.items())
    elif isinstance(value, tuple | list | deque):
        parts = list(value)
    else:
        return value.item() if hasattr(value, "item") else value
    return [type(value).__name__, *map(_plain, parts)]


def _built(value: Any) -> Any:
    if not isinstance(value, list):
        return value
    kind, *parts = value
    if kind == "State":
        return State(*parts)
    return _KINDS[kind](*map(_built, parts))
