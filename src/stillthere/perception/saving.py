"""Perception's state as plain values and arrays, and back."""

from __future__ import annotations

from dataclasses import fields, is_dataclass
from typing import Any

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.prompts import Prompt
from stillthere.perception.album import Album, Page
from stillthere.perception.camera import CameraWatch
from stillthere.perception.cast import Cast
from stillthere.perception.clues import Clues
from stillthere.perception.extent import Extent
from stillthere.perception.follower import Follower
from stillthere.perception.glance import Template
from stillthere.perception.hiding import Hiding
from stillthere.perception.lookalikes.evidence import Backdrop
from stillthere.perception.lookalikes.group import Group
from stillthere.perception.lookalikes.identity import Account
from stillthere.perception.lookalikes.looks import Looks, Portrait
from stillthere.perception.lookalikes.scout import Refusal, Scout
from stillthere.perception.masks import Mask
from stillthere.perception.sam.segmenter import Memory
from stillthere.perception.search import Doubt, Search
from stillthere.perception.stage import Stage

_FOLLOWING = (
    Album,
    Page,
    CameraWatch,
    Cast,
    Clues,
    Doubt,
    Extent,
    Follower,
    Hiding,
    Mask,
    Memory,
    Search,
    Stage,
    Template,
)
_GROUPS = Account, Backdrop, Group, Looks, Portrait, Refusal, Scout
_KINDS: dict[str, Any] = {kind.__name__: kind for kind in (Box, Prompt, *_FOLLOWING, *_GROUPS)}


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


def rebuild(value: Any) -> Any:
    if isinstance(value, list):
        return [rebuild(item) for item in value]
    if isinstance(value, np.ndarray):
        return value.copy()
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return {key: rebuild(item) for key, item in value["pairs"]}
    return _KINDS[value["kind"]](**rebuild(value["fields"]))
