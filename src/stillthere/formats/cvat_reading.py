"""CVAT 1.1: reading the tracks of a video, or the boxes of separate images."""

from __future__ import annotations

import io
import math
import re
from array import array
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple
from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import iterparse

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.formats.box_records import Collector
from stillthere.formats.box_table import (
    MAX_FRAMES,
    BoxTable,
    Entry,
    chosen_frames,
    state_from,
)
from stillthere.formats.cvat import EDGES
from stillthere.formats.frame_numbers import Numbering
from stillthere.formats.pictures import ImageList, Pictures
from stillthere.formats.text_files import reading

MAX_INTERPOLATED = 20_000_000


class _Track(NamedTuple):
    id: str
    name: str
    label: str
    only_frame: int | None
    """Where it has one box in view and no more, which is how CVAT exports a shape."""


def read_cvat(path: Path, numbering: Numbering) -> BoxTable:
    """Frames are the video's own, whatever the task's start and step. Other shapes are skipped."""
    try:
        with reading(path):
            piped = None if path.is_file() else path.read_bytes()
            return _read(path, lambda: _parts(path, piped), numbering)
    except InputError:
        raise
    except DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities.\nRemove its DOCTYPE.") from error
    except (ParseError, LookupError) as error:
        raise InputError(f"{path} is not well-formed XML: {error}.\nExport it again.") from error
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}.\nMend it, or export it again.") from error


def _parts(path: Path, piped: bytes | None) -> Iterator[Element]:
    """The root's children, of which only one is in memory at a time."""
    with path.open("rb") if piped is None else io.BytesIO(piped) as file:
        events, depth = iterparse(file, ("start", "end")), 0
        _, root = next(events)
        if root.tag != "annotations":
            raise InputError(f"{path} is not from CVAT.\nExport it as CVAT for video 1.1.")
        for event, element in events:
            depth += 1 if event == "start" else -1
            if event == "end" and depth == 0:
                yield element
                root.clear()


def _read(path: Path, parts: Callable[[], Iterator[Element]], numbering: Numbering) -> BoxTable:
    meta, listed, numbers = Element("meta"), ImageList(), array("q")
    tracks: list[_Track] = []
    for part in parts():
        if part.tag == "meta":
            meta = part
        elif part.tag == "track":
            tracks.append(_surveyed(part, len(tracks)))
        elif part.tag == "image":
            own = Size(int(part.get("width", 0)), int(part.get("height", 0)))
            numbers.append(int(part.get("id", len(numbers))))
            listed.add(part.get("name", str(numbers[-1])), own)
    if len(meta.findall("project/tasks/task")) > 1 and (tracks or numbering.is_one_video):
        raise InputError(f"{path} holds several tasks.\nExport each by itself.")

    def fact(name: str) -> int:
        places = (f"*/{name}", f".//task/{name}", name)
        return int(next(filter(None, map(meta.findtext, places)), 0))

    def place(code: int) -> str:
        number, frame = divmod(code, MAX_FRAMES)
        if number >= len(tracks):
            return f"image {listed[number - len(tracks)]}"
        return f"track {tracks[number].name or tracks[number].id}, frame {frame}"

    stepping = re.search(r"step\s*=\s*(\d+)", meta.findtext(".//frame_filter") or "")
    step, first = max(int(stepping[1]), 1) if stepping else 1, numbering.first_or(0)
    frames = numbering.of_images(path, listed, numbers) if listed else []
    boxes, count = Collector(path, place), 0
    keys, images = enumerate(_identities(tracks)), enumerate(frames, len(tracks))
    for part in parts():
        if part.tag == "track":
            number, key = next(keys)
            for entry in _track_entries(part, tracks[number].id, step):
                code = number * MAX_FRAMES + entry.frame
                boxes.add(code, entry._replace(frame=entry.frame - first), key)
                if (count := count + 1) > MAX_INTERPOLATED:
                    raise ValueError(f"it has more than the limit of {MAX_INTERPOLATED} boxes")
        elif part.tag == "image":
            number, frame = next(images)
            for shape in part.findall("box"):
                if frame is not None and not _is_set(shape, "outside"):
                    code = number * MAX_FRAMES
                    boxes.add(code, _entry(shape, frame, shape.get("label"), place(code)))

    named = Pictures(listed, frames)
    size = Size(fact("original_size/width"), fact("original_size/height"))
    length = fact("stop_frame") + 1 - first if fact("stop_frame") else fact("size")
    entries = boxes.entries()
    return BoxTable(
        entries,
        boxes.frame_count(max(named) + 1 if named else length),
        size=size if min(size) > 0 else named.size,
        labels=tuple(name.text or "" for name in meta.findall("*/labels/label/name")),
        names=boxes.names,
        pictures=named,
        looked_at=chosen_frames(named),
    )


def _surveyed(track: Element, number: int) -> _Track:
    boxes = track.findall("box")
    shown = [int(box.get("frame", "")) for box in boxes if not _is_set(box, "outside")]
    is_shape = len(shown) == 1 and len(boxes) <= 2
    name = track.findtext("box/attribute[@name='name']", "").strip()
    own_id = track.get("id", str(number)) if boxes else ""
    return _Track(own_id, name, track.get("label", ""), shown[0] if is_shape else None)


def _identities(tracks: list[_Track]) -> list[str]:
    """Each track's id, or nothing where the file does not say who is who."""
    boxed = [track for track in tracks if track.id]
    if all(own.name for own in boxed) and len({own.name for own in boxed}) == len(boxed):
        return [track.name for track in tracks]
    shapes: dict[str, Counter[int]] = defaultdict(Counter)
    for track in boxed:
        if track.only_frame is not None:
            shapes[track.label][track.only_frame] += 1
    if len(boxed) > 1 and all(track.only_frame is not None for track in boxed):
        return [""] * len(tracks)
    # Beside real tracks, a class that was drawn frame by frame is one object, unless two show.
    drawn = {label: frames for label, frames in shapes.items() if len(frames) > 2}
    if any(max(frames.values()) > 1 for frames in drawn.values()):
        return [""] * len(tracks)
    first = {own.label: own.id for own in reversed(boxed) if own.only_frame is not None}
    return [
        first[own.label] if own.label in drawn and own.only_frame is not None else own.id
        for own in tracks
    ]


def _track_entries(track: Element, name: str, step: int) -> Iterator[Entry]:
    """Its boxes, with those that CVAT would interpolate between them."""
    keys = []
    for shape in track.findall("box"):
        frame = int(shape.get("frame", ""))
        if not 0 <= frame < MAX_FRAMES:
            raise ValueError(f"track {name} has the frame {frame}")
        entry = _entry(shape, frame, track.get("label"), f"track {name}, frame {frame}")
        keys.append((entry, _is_set(shape, "outside")))
    keys.sort(key=lambda key: key[0].frame)
    for (entry, outside), (later, _) in pairwise([*keys, *keys[-1:]]):
        if outside:
            continue
        yield entry
        for frame in range(entry.frame + step, later.frame, step):
            share = (frame - entry.frame) / (later.frame - entry.frame)
            edges = (a + (b - a) * share for a, b in zip(entry.box, later.box, strict=True))
            yield entry._replace(frame=frame, box=Box(*edges))


def _entry(shape: Element, frame: int, label: str | None, place: str) -> Entry:
    attributes = {
        each.get("name", "").lower(): (each.text or "").strip()
        for each in shape.findall("attribute")
    }
    try:
        box = Box(*(float(shape.get(edge, "")) for edge in EDGES))
        turn = math.radians(float(shape.get("rotation", 0)))
        score = float(attributes.get("confidence") or attributes.get("score") or 1)
    except ValueError as error:
        raise ValueError(f"{place} has a box whose edges or score are not numbers") from error
    if turn:
        along, across = abs(math.cos(turn)), abs(math.sin(turn))
        width, height = box.width, box.height
        box = Box.around(
            *box.center, along * width + across * height, across * width + along * height
        )
    state = state_from(attributes.get("state"))
    if _is_set(shape, "occluded") and not (state and state.is_hidden):
        state = State.OCCLUDED
    return Entry(frame, box, score, label, None, state, attributes.get("holder", ""))


def _is_set(shape: Element, flag: str) -> bool:
    return shape.get(flag, "").strip().lower() in ("1", "true")
