"""CVAT 1.1: writing the tracks of a video."""

from __future__ import annotations

import re
from collections import defaultdict
from typing import TextIO
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stillthere.core.estimates import State
from stillthere.formats.box_table import (
    NO_LABEL,
    BoxTable,
    Entry,
    decimal,
)

EDGES = ("xtl", "ytl", "xbr", "ybr")
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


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
    shape.attrib.update(zip(EDGES, map(decimal, entry.box), strict=True), z_order="0")
    attributes = {
        "name": "" if entry.id is None else table.name_of(entry.id),
        "state": state.value,
        "holder": entry.holder,
        "confidence": decimal(entry.score, 3),
    }
    for key, text in attributes.items():
        SubElement(shape, "attribute", name=key).text = text
