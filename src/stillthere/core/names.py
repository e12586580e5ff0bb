"""What a target's name says about it."""

from __future__ import annotations

import re


def class_of(name: str) -> str:
    """`cup 1` and `cup 2` are two of a kind."""
    return re.sub(r"[\s_-]*[0-9]+$", "", name) or name
