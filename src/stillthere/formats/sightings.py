"""Stored sightings: JSON Lines, a header and then one frame a line, in the order handled.

Numbers keep every digit, so a reasoner gives the same answer from the file as from the source.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.core.errors import InputError
from stillthere.core.frame_boxes import LOOKS, FrameBoxes
from stillthere.core.outputs import AnyPath, atomic_text
from stillthere.core.prompts import Correction
from stillthere.core.questions import CrowdSettings, Question, StoredSightings
from stillthere.core.regions import Region
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.spool import Spool, mask_from_json, mask_to_json
from stillthere.formats.versions import check_stamp, stamp

VERSION = 3
_MEASURES = ("visibility", "speed", "agency", "arrived")
"""A sighting's numbers that a source may leave out."""
_FAULTS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError)


def sightings_spool() -> Spool[FrameSightings]:
    return Spool(frame_to_json, frame_from_json)


def write_sightings(path: AnyPath, seen: StoredSightings) -> None:
    with atomic_text(path) as file:
        file.write(header_line(seen.question))
        file.writelines(frame_line(frame, False) for frame in seen.frames)
        file.writelines(frame_line(frame, True) for frame in seen.backwards)


def read_question(path: AnyPath) -> Question:
    """From the first line alone."""
    return _question_in(_lines(Path(path)), path)


def read_sightings(path: AnyPath) -> StoredSightings:
    passes = sightings_spool(), sightings_spool()
    lines = _lines(Path(path))
    question = _question_in(lines, path)
    for number, line in lines:
        try:
            entry = json.loads(line)
            passes[bool(entry.get("backwards"))].append(frame_from_json(entry))
        except _FAULTS as error:
            raise _damaged(path, number, error) from error
    return StoredSightings(*passes, question)


def header_line(question: Question) -> str:
    return to_line({**stamp("sightings", VERSION), **question_to_json(question)})


def frame_line(frame: FrameSightings, is_backwards: bool) -> str:
    entry = frame_to_json(frame)
    return to_line({"backwards": True, **entry} if is_backwards else entry)


def question_to_json(question: Question) -> dict[str, Any]:
    crowd = question.crowd
    more = {
        "starts": dict(question.starts),
        "spans": dict(question.spans),
        "shelters": {key: region.numbers for key, region in question.shelters.items()},
        "corrections": [asdict(correction) for correction in question.corrections],
        "retraced": question.retraced,
        "crowd": crowd and {**asdict(crowd), "labels": list(crowd.labels)},
    }
    known = {"targets": question.targets, "names": dict(question.names), "model": question.model}
    return json.loads(json.dumps(known | {key: value for key, value in more.items() if value}))


def question_from_json(header: Mapping[str, Any]) -> Question:
    def by_id(key: str) -> Iterator[tuple[int, Any]]:
        return ((int(number), value) for number, value in header.get(key, {}).items())

    def correction(entry: dict[str, Any]) -> Correction[int]:
        boxes: dict[str, Any] = {
            key: Box(*entry[key]) for key in ("box", "holder_box") if entry.get(key)
        }
        return Correction(**entry | boxes)

    return Question(
        targets=tuple(map(int, header["targets"])),
        names={key: str(name) for key, name in by_id("names")},
        starts={key: int(frame) for key, frame in by_id("starts")},
        spans={key: (int(first), int(last)) for key, (first, last) in by_id("spans")},
        shelters={key: Region.of(place, "The shelter") for key, place in by_id("shelters")},
        corrections=tuple(map(correction, header.get("corrections", ()))),
        retraced=tuple(map(int, header.get("retraced", ()))),
        model=str(header.get("model", "belief")),
        crowd=CrowdSettings(**header["crowd"]) if "crowd" in header else None,
    )


def _question_in(lines: Iterator[tuple[int, bytes]], path: AnyPath) -> Question:
    number, first = next(lines, (1, b""))
    try:
        header = json.loads(first)
    except (ValueError, RecursionError):
        header = None
    header = check_stamp(header, "sightings", VERSION, path)
    try:
        return question_from_json(header)
    except _FAULTS as error:
        raise _damaged(path, number, error) from error


def _damaged(path: AnyPath, number: int, error: Exception) -> InputError:
    return InputError(f"{path}, line {number}, is damaged ({error!r}).\nStore the sightings again.")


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
    if frame.is_skipped:
        entry["skipped"] = True
    if frame.detections is not None:
        entry["detections"] = _detections_to_json(frame.detections)
    if frame.revisited:
        entry["revisited"] = [_sighting_to_json(seen) for seen in frame.revisited]
    return entry


def frame_from_json(entry: Mapping[str, Any]) -> FrameSightings:
    index, time = int(entry["frame"]), float(entry["time"])
    camera = CameraMotion(*map(float, entry["camera"])) if entry.get("camera") else None
    found = entry.get("detections")
    return FrameSightings(
        index,
        time,
        Size(*map(int, entry["size"])),
        tuple(_sighting_from_json(seen) for seen in entry["sightings"]),
        camera,
        bool(entry.get("cut")),
        tuple(_sighting_from_json(seen) for seen in entry.get("revisited", ())),
        bool(entry.get("skipped")),
        None if found is None else _detections_from_json(found, index, time, camera),
    )


def _detections_to_json(found: FrameBoxes) -> dict[str, Any]:
    columns = {"boxes": found.boxes, "scores": found.scores, "classes": found.kinds}
    optional = {"ids": found.ids, "looks": found.looks}
    return {key: own.tolist() for key, own in (columns | optional).items() if own is not None}


def _detections_from_json(
    entry: Mapping[str, Any], index: int, time: float, camera: CameraMotion | None
) -> FrameBoxes:
    count = len(entry["scores"])
    return FrameBoxes(
        index,
        time,
        np.array(entry["boxes"], float).reshape(count, 4),
        np.array(entry["scores"], float),
        np.array(entry["classes"], np.int64).reshape(count),
        np.array(entry["ids"], np.int64).reshape(count) if "ids" in entry else None,
        np.array(entry["looks"], float).reshape(count, LOOKS) if "looks" in entry else None,
        camera,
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
        "mask": mask_to_json(seen.mask),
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
        mask=mask_from_json(entry.get("mask")),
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
