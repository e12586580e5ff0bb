"""Stored sightings: JSON Lines, a header and then one frame a line, in the order handled.

Numbers keep every digit, so a reasoner gives the same answer from the file as from the source.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath, atomic_text
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.versions import check_stamp, stamp

VERSION = 2
_MEASURES = ("visibility", "speed", "agency", "arrived")
"""A sighting's numbers that a source may leave out."""


@dataclass(frozen=True, slots=True)
class StoredSightings:
    """What a source saw. Each pass is a stretch of its own for a reasoner."""

    frames: Sequence[FrameSightings]
    """The forward pass."""
    backwards: Sequence[FrameSightings]
    """From the forward pass's first frame down to frame 0. Empty unless it was tracked so."""
    targets: tuple[int, ...]
    names: dict[int, str]


def write_sightings(
    path: AnyPath,
    frames: Iterable[FrameSightings],
    *,
    targets: Sequence[int] = (),
    names: Mapping[int, str] | None = None,
    backwards: Iterable[FrameSightings] = (),
) -> None:
    header = {**stamp("sightings", VERSION), "targets": list(targets), "names": dict(names or {})}
    with atomic_text(path) as file:
        file.write(to_line(header))
        file.writelines(to_line(frame_to_json(frame)) for frame in frames)
        file.writelines(to_line({"backwards": True, **frame_to_json(frame)}) for frame in backwards)


def read_sightings(path: AnyPath) -> StoredSightings:
    passes: tuple[list[FrameSightings], list[FrameSightings]] = [], []
    lines = _lines(Path(path))
    number, first = next(lines, (1, b""))
    try:
        header = json.loads(first)
    except (ValueError, RecursionError):
        header = None
    header = check_stamp(header, "sightings", VERSION, path)
    try:
        targets = tuple(int(target) for target in header["targets"])
        names = {int(key): str(name) for key, name in header["names"].items()}
        for number, line in lines:  # noqa: B007 (the error below names the line)
            entry = json.loads(line)
            passes[bool(entry.get("backwards"))].append(frame_from_json(entry))
    except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
        raise InputError(
            f"{path}, line {number}, is damaged ({error!r}).\nStore the sightings again."
        ) from error
    return StoredSightings(*passes, targets, names)


def to_line(entry: Mapping[str, Any]) -> str:
    return json.dumps(entry, separators=(",", ":"), ensure_ascii=False) + "\n"


def frame_to_json(frame: FrameSightings) -> dict[str, Any]:
    entry: dict[str, Any] = {
        "frame": int(frame.index),
        "time": float(frame.time),
        "size": [int(side) for side in frame.size],
        "sightings": [_sighting_to_json(seen) for seen in frame.sightings],
    }
    if frame.camera is not None:
        entry["camera"] = [float(term) for term in frame.camera]
    if frame.is_cut:
        entry["cut"] = True
    if frame.revisited:
        entry["revisited"] = [_sighting_to_json(seen) for seen in frame.revisited]
    return entry


def frame_from_json(entry: Mapping[str, Any]) -> FrameSightings:
    camera = entry.get("camera")
    return FrameSightings(
        int(entry["frame"]),
        float(entry["time"]),
        Size(*map(int, entry["size"])),
        tuple(_sighting_from_json(seen) for seen in entry["sightings"]),
        None if camera is None else CameraMotion(*map(float, camera)),
        bool(entry.get("cut")),
        tuple(_sighting_from_json(seen) for seen in entry.get("revisited", ())),
    )


def _sighting_to_json(seen: Sighting) -> dict[str, Any]:
    entry = {
        "id": int(seen.id),
        "box": [float(edge) for edge in seen.box],
        "score": float(seen.score),
        "label": seen.label,
        **{name: _number(getattr(seen, name)) for name in _MEASURES},
        "in_front_of": [int(other) for other in seen.in_front_of] or None,
        "might_be": [[int(other), float(chance)] for other, chance in seen.might_be] or None,
        "tentative": seen.is_tentative or None,
        "outline": seen.outline and [[float(x), float(y)] for x, y in seen.outline],
    }
    return {key: value for key, value in entry.items() if value is not None}


def _sighting_from_json(entry: Mapping[str, Any]) -> Sighting:
    return Sighting(
        int(entry["id"]),
        Box(*map(float, entry["box"])),
        float(entry["score"]),
        entry.get("label"),
        in_front_of=tuple(int(other) for other in entry.get("in_front_of", ())),
        might_be=tuple((int(other), float(chance)) for other, chance in entry.get("might_be", ())),
        outline=tuple((float(x), float(y)) for x, y in entry.get("outline", ())) or None,
        is_tentative=bool(entry.get("tentative")),
        **{name: _number(entry.get(name)) for name in _MEASURES},
    )


def _number(value: Any) -> Any:
    return None if value is None else float(value)


def _lines(path: Path) -> Iterator[tuple[int, bytes]]:
    try:
        with path.open("rb") as file:
            yield from ((number, line) for number, line in enumerate(file, 1) if line.strip())
    except OSError as error:
        raise InputError(f"{path} cannot be read: {error.strerror}.\nCheck the path.") from error
