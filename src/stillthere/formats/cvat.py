"""CVAT 1.1: tracks of a video, and on reading also the boxes of separate images."""

from __future__ import annotations

import math
import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path
from typing import TextIO
from xml.etree.ElementTree import Element, ParseError, SubElement, indent, tostring

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.formats.box_table import (
    MAX_FRAMES,
    NO_LABEL,
    BoxTable,
    Collector,
    Entry,
    Picture,
    decimal,
    number_names,
    state_from,
)
from stillthere.formats.delimited import read_bytes

_EDGES = ("xtl", "ytl", "xbr", "ybr")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
MAX_INTERPOLATED = 20_000_000


def read_cvat(path: Path) -> BoxTable:
    """Frames are the video's own, whatever the task's start and step. Other shapes are skipped."""
    try:
        root = fromstring(read_bytes(path))
    except DefusedXmlException as error:
        raise InputError(f"{path} declares XML entities.\nRemove its DOCTYPE.") from error
    except (ParseError, LookupError, ValueError) as error:
        raise InputError(f"{path} is not well-formed XML: {error}.\nExport it again.") from error
    if root.tag != "annotations":
        raise InputError(f"{path} is not from CVAT.\nExport it as CVAT for video 1.1.")
    if len(root.findall("meta/project/tasks/task")) > 1:
        raise InputError(f"{path} holds several tasks.\nExport each by itself.")
    try:
        return _read(path, root)
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"{path}: {error}.\nMend it, or export it again.") from error


def _read(path: Path, root: Element) -> BoxTable:
    def meta(name: str) -> int:
        return int(root.findtext(f"meta/*/{name}") or root.findtext(f"meta//task/{name}") or 0)

    stepping = re.search(r"step\s*=\s*(\d+)", root.findtext("meta//frame_filter") or "")
    step = max(int(stepping[1]), 1) if stepping else 1
    boxes, names = Collector(path), {}
    tracks = [track for track in root.findall("track") if track.find("box") is not None]
    given = [track.findtext("box/attribute[@name='name']", "").strip() for track in tracks]
    if not all(given) or len(set(given)) < len(given):
        given = [track.get("id", str(number)) for number, track in enumerate(tracks)]
    ids, count = number_names(given), 0
    for name, track in zip(given, tracks, strict=True):
        if name != str(ids[name]):
            names[ids[name]] = name
        for entry in _track_entries(track, name, step):
            boxes.add(f"track {name}, frame {entry.frame}", entry._replace(id=ids[name]))
            if (count := count + 1) > MAX_INTERPOLATED:
                raise ValueError(f"it has more than the limit of {MAX_INTERPOLATED} boxes")

    pictures = []
    for frame, image in enumerate(sorted(root.findall("image"), key=lambda i: int(i.get("id", 0)))):
        own = Size(int(image.get("width", 0)), int(image.get("height", 0)))
        pictures.append(Picture(image.get("name", str(frame)), own if min(own) > 0 else None))
        for shape in image.findall("box"):
            place = f"image {pictures[-1].name}"
            boxes.add(place, _entry(shape, frame, shape.get("label"), place))

    size = Size(meta("original_size/width"), meta("original_size/height"))
    length = meta("stop_frame") + 1 if meta("stop_frame") else meta("size")
    return BoxTable(
        boxes.entries(),
        boxes.frame_count(len(pictures) or length),
        size=size if min(size) > 0 else None,
        labels=tuple(name.text or "" for name in root.findall("meta/*/labels/label/name")),
        names=names,
        pictures=pictures,
    )


def _track_entries(track: Element, name: str, step: int) -> Iterator[Entry]:
    """Its boxes, with those that CVAT would interpolate between them."""
    keys = []
    for shape in track.findall("box"):
        frame = int(shape.get("frame", ""))
        if not 0 <= frame < MAX_FRAMES:
            raise ValueError(f"track {name} has the frame {frame}")
        entry = _entry(shape, frame, track.get("label"), f"track {name}, frame {frame}")
        keys.append((entry, shape.get("outside") == "1"))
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
    attributes = {each.get("name"): each.text or "" for each in shape.findall("attribute")}
    try:
        box = Box(*(float(shape.get(edge, "")) for edge in _EDGES))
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
    return Entry(frame, box, score, label, None, state, attributes.get("holder", ""))


def write_cvat(table: BoxTable, file: TextIO) -> None:
    write_xml(cvat_content(table), file)


def cvat_content(table: BoxTable) -> Element:
    """Every box is a keyframe, and names go in attributes, because CVAT's import keeps no other."""
    root = Element("annotations")
    SubElement(root, "version").text = "1.1"
    _describe_task(SubElement(SubElement(root, "meta"), "task"), table)
    tracks: dict[tuple[bool, int], list[Entry]] = defaultdict(list)
    for number, entry in enumerate(table.entries):
        tracks[(True, number) if entry.id is None else (False, entry.id)].append(entry)
    for number, entries in enumerate(tracks.values()):
        label = entries[0].label or NO_LABEL
        track = SubElement(root, "track", id=str(number), label=label, source="auto")
        ends = [entry.frame for entry in entries[1:]] + [table.frame_count]
        for entry, next_frame in zip(entries, ends, strict=True):
            _add_box(track, table, entry, outside=False)
            if entry.frame + 1 < next_frame:
                _add_box(track, table, entry._replace(frame=entry.frame + 1), outside=True)
    return root


def write_xml(root: Element, file: TextIO) -> None:
    indent(root)
    file.write('<?xml version="1.0" encoding="utf-8"?>\n')
    file.write(_NOT_IN_XML.sub("\ufffd", tostring(root, encoding="unicode")) + "\n")


def _add_texts(parent: Element, **texts: object) -> None:
    for tag, text in texts.items():
        SubElement(parent, tag).text = str(text)


def _describe_task(task: Element, table: BoxTable) -> None:
    last = max(table.frame_count - 1, 0)
    _add_texts(task, name="stillthere", size=table.frame_count, mode="interpolation")
    _add_texts(task, start_frame=0, stop_frame=last, frame_filter="")
    labels = SubElement(task, "labels")
    for name in table.all_labels():
        label = SubElement(labels, "label")
        _add_texts(label, name=name)
        attributes = SubElement(label, "attributes")
        for key, kind, default, values in (
            ("name", "text", "", ""),
            ("state", "select", State.VISIBLE, "\n".join(State)),
            ("holder", "text", "", ""),
            ("confidence", "number", 1, "0\n1\n0.001"),
        ):
            attribute = SubElement(attributes, "attribute")
            _add_texts(attribute, name=key, mutable=key != "name", input_type=kind)
            _add_texts(attribute, default_value=default, values=values)
    if table.size:
        width, height = table.size
        _add_texts(SubElement(task, "original_size"), width=width, height=height)


def _add_box(track: Element, table: BoxTable, entry: Entry, outside: bool) -> None:
    state = entry.state or State.VISIBLE
    flags = {"frame": entry.frame, "keyframe": 1, "outside": outside, "occluded": state.is_hidden}
    shape = SubElement(track, "box", {key: str(int(value)) for key, value in flags.items()})
    shape.attrib.update(zip(_EDGES, map(decimal, entry.box), strict=True), z_order="0")
    attributes = {
        "name": "" if entry.id is None else table.name_of(entry.id),
        "state": state.value,
        "holder": entry.holder,
        "confidence": decimal(entry.score, 3),
    }
    for key, text in attributes.items():
        SubElement(shape, "attribute", name=key).text = text
