"""The names of the frames' images, kept in a result's meta file as runs of numbered names."""

from __future__ import annotations

import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from stillthere.core.errors import InputError
from stillthere.formats.box_table import MAX_FRAMES

_NUMBERED = re.compile(r"(.*?)([0-9]{1,18})(\D*|\.\w+)", re.DOTALL)


def as_runs(names: Iterable[tuple[int, str]]) -> list[dict[str, Any]]:
    """From (frame, name) in order. From a run's first name, the number rises by `step` a frame."""
    runs: list[dict[str, Any]] = []
    for frame, name in names:
        if runs:
            run = runs[-1]
            step = run["step"] or _step(run["name"], name, frame - run["first"])
            if step and _later(run["name"], step * (frame - run["first"])) == name:
                run.update(last=frame, step=step)
                continue
        runs.append({"first": frame, "last": frame, "name": name, "step": 0})
    return runs


def image_names(meta: Mapping[str, Any]) -> list[str]:
    """By frame, up to the last that has one of its own."""
    return list(map(namer(meta), range(named_frames(meta).stop)))


def named_frames(meta: Mapping[str, Any]) -> range:
    known = _runs(meta)
    return range(known[0][0], known[-1][1] + 1) if known else range(0)


def _runs(meta: Mapping[str, Any]) -> list[tuple[int, int, str, int]]:
    try:
        runs = meta.get("frame_names") or ()
        known = [(int(r["first"]), int(r["last"]), str(r["name"]), int(r["step"])) for r in runs]
        if not all(0 <= run[0] <= run[1] < MAX_FRAMES for run in known):
            raise ValueError
    except (KeyError, TypeError, ValueError, OverflowError) as error:
        raise InputError(
            "The frame_names in the result's meta file are damaged.\nMend or remove them."
        ) from error
    return known


def namer(meta: Mapping[str, Any]) -> Callable[[int], str]:
    """What gives any frame a name: its own, or else the next of the only series, or a plain one."""
    known = _runs(meta)

    def name_of(frame: int) -> str:
        if not known:
            return f"{frame:06d}.jpg"
        first, last, name, step = known[max(bisect_right(known, frame, key=lambda r: r[0]) - 1, 0)]
        is_named = first <= frame <= last or (len(known) == 1 and step)
        return (is_named and _later(name, step * (frame - first))) or f"unnamed_{frame:06d}.jpg"

    return name_of


def _step(name: str, later: str, frames: int) -> int:
    one, other = _NUMBERED.fullmatch(name), _NUMBERED.fullmatch(later)
    return max(int(other[2]) - int(one[2]), 0) // frames if one and other else 0


def _later(name: str, by: int) -> str | None:
    if not by:
        return name
    found = _NUMBERED.fullmatch(name)
    if not found or int(found[2]) + by < 0:
        return None
    return f"{found[1]}{int(found[2]) + by:0{len(found[2])}d}{found[3]}"
