"""Perception's state as plain values and arrays, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.prompts import Prompt
from stillthere.perception.album import Album, Page
from stillthere.perception.camera import CameraWatch
from stillthere.perception.clues import Clues
from stillthere.perception.embedding import Crop
from stillthere.perception.extent import Extent
from stillthere.perception.follower import Follower
from stillthere.perception.glance import Template
from stillthere.perception.identity import Identity, Prototype
from stillthere.perception.lookalikes.evidence import Backdrop
from stillthere.perception.lookalikes.group import Group
from stillthere.perception.lookalikes.identity import Account
from stillthere.perception.lookalikes.looks import Looks, Portrait
from stillthere.perception.lookalikes.resting import Rest, Rests
from stillthere.perception.lookalikes.scout import Refusal, Scout
from stillthere.perception.lookalikes.silhouettes import Silhouettes
from stillthere.perception.lookouts import Visited
from stillthere.perception.masks import Mask
from stillthere.perception.memory import MemoryBank
from stillthere.perception.occluder import Occluder
from stillthere.perception.occluders import Occluders
from stillthere.perception.planning import SurveyPlan
from stillthere.perception.sam.segmenter import Memory
from stillthere.perception.search import Search
from stillthere.perception.shots import ShotWatch
from stillthere.perception.targets import Meeting, Targets
from stillthere.perception.tracks import Tracks
from stillthere.perception.twins import TwinScan

_LOOKS = Album, Page, Crop, Identity, Prototype, Mask, Memory, MemoryBank, Template
_TARGETS = Clues, Extent, Follower, Meeting, Search, Targets, TwinScan, Visited
_SCENE = CameraWatch, Occluder, Occluders, Prompt, ShotWatch, SurveyPlan, Tracks
_GROUPS = Account, Backdrop, Group, Looks, Portrait, Refusal, Rest, Rests, Scout, Silhouettes
_KINDS: dict[str, Any] = {
    kind.__name__: kind for kind in (Box, *_LOOKS, *_TARGETS, *_SCENE, *_GROUPS)
}


def flatten(value: Any) -> Any:
    if isinstance(value, Box):
        return {"kind": "Box", "fields": flatten(value._asdict())}
    if is_dataclass(value):
        content = {field.name: getattr(value, field.name) for field in fields(value)}
        return {"kind": type(value).__name__, "fields": flatten(content)}
    if isinstance(value, dict):
        return {"pairs": [[key, flatten(item)] for key, item in value.items()]}
    if isinstance(value, list | tuple):
        return [flatten(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.copy()
    return value.item() if isinstance(value, np.generic) else value


def rebuild(value: Any, replaced: Mapping[str, Any] | None = None) -> Any:
    """`replaced` gives stand-ins for the classes of an earlier version."""
    if isinstance(value, list):
        return [rebuild(item, replaced) for item in value]
    if isinstance(value, np.ndarray):
        return value.copy()
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return {key: rebuild(item, replaced) for key, item in value["pairs"]}
    kind = (replaced or {}).get(value["kind"]) or _KINDS[value["kind"]]
    return kind(**rebuild(value["fields"], replaced))
