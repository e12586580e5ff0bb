"""The filter's state as plain JSON values, and back."""

from __future__ import annotations

from collections import deque
from typing import Any

from stillthere.core.errors import InputError
from stillthere.core.seam import Snapshot
from stillthere.core.serialising import flatten, kinds_of, rebuild
from stillthere.reasoning.belief.continuity import Continuity
from stillthere.reasoning.belief.explanations import Held, Loose
from stillthere.reasoning.belief.filter import Filter
from stillthere.reasoning.belief.grips import Grip
from stillthere.reasoning.belief.hypotheses import Belief
from stillthere.reasoning.belief.mending import Extent, Mender
from stillthere.reasoning.belief.parallax import CameraGuess
from stillthere.reasoning.belief.scene import Scene
from stillthere.reasoning.belief.tracks import TRAIL_SAMPLES, Track

VERSION = 3
KINDS = kinds_of(
    Filter, Scene, Track, CameraGuess, Continuity, Belief, Loose, Held, Grip, Extent, Mender
)


def save(state: Filter) -> Snapshot:
    return {"reasoner": "belief", "version": VERSION, "state": flatten(state)}


def load(snapshot: Snapshot) -> Filter:
    mend = "Track the video again from its start."
    if snapshot.get("reasoner") != "belief" or snapshot.get("version") not in range(1, VERSION + 1):
        raise InputError(
            f"the saved state is not version {VERSION} of a belief reasoner's.\n{mend}"
        )
    try:
        stored = snapshot["state"]
        state = rebuild(stored, KINDS) if snapshot["version"] > 2 else _from_positions(stored)
    except (KeyError, TypeError, ValueError) as error:
        raise InputError(f"the belief reasoner's saved state is damaged.\n{mend}") from error
    if not isinstance(state, Filter):
        raise InputError(f"the belief reasoner's saved state is damaged.\n{mend}")
    return state


def _from_positions(value: Any) -> Any:
    """Versions 1 and 2 list a record's kind and then its fields. Those that they lack come last."""
    if not isinstance(value, list):
        return value
    kind, parts = value[0], [_from_positions(part) for part in value[1:]]
    if kind == "deque":
        return deque(parts, TRAIL_SAMPLES)
    collection = {"tuple": tuple, "list": list, "dict": dict}.get(kind)
    return collection(parts) if collection else KINDS[kind](*parts)
