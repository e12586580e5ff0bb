"""The field's formats for boxes. They get every row that has one."""

from __future__ import annotations

import json
from typing import TYPE_CHECKING, TextIO

from stillthere.core.errors import InputError
from stillthere.formats import coco, cvat, mot, segmentations
from stillthere.formats.box_table import MAX_FRAMES, BoxTable, Entry, number_names
from stillthere.formats.rows import join_holders
from stillthere.results.exports.options import Options, require_size

if TYPE_CHECKING:
    from stillthere.results.result import Result


def write_mot(result: Result, file: TextIO, options: Options) -> None:
    mot.write_mot(as_box_table(options.applied(result)), file)


def write_cvat(result: Result, file: TextIO, options: Options) -> None:
    kind, result = options.segmentation_of(result), options.applied(result)
    root = cvat.cvat_content(as_box_table(result))
    if kind == "polygons":
        segmentations.add_polygons_to_cvat(root, options.masks_of(result))
    elif kind == "masks":
        segmentations.add_masks_to_cvat(root, options.masks_of(result), require_size(result.size))
    cvat.write_xml(root, file)


def write_coco(result: Result, file: TextIO, options: Options) -> None:
    kind, result = options.segmentation_of(result, "masks"), options.applied(result)
    content = coco.coco_content(as_box_table(result))
    if kind != "none":
        size = require_size(result.size)
        segmentations.add_to_coco(content, options.masks_of(result), size, kind)
    file.write(json.dumps(content) + "\n")


def as_box_table(result: Result) -> BoxTable:
    """The rows that have a box."""
    rows = [row for row in result.rows() if row.box is not None]
    ids = number_names([row.target for row in rows])
    classes, length = result.meta.get("classes"), result.meta.get("frame_count")
    if not isinstance(classes, dict):
        # Objects that were pointed at have no class but their names.
        classes = {name: name for name, number in ids.items() if name != str(number)}
    entries = [
        Entry(
            row.frame,
            row.box,
            row.confidence,
            classes.get(row.target),
            ids[row.target],
            row.state,
            join_holders(row.holders),
        )
        for row in rows
        if row.box is not None
    ]
    count = result.frames[-1].index + 1 if len(result.frames) else 0
    count = max(count, length if isinstance(length, int) else 0)
    if count > MAX_FRAMES or (entries and entries[0].frame < 0):
        raise InputError(f"The result's frames are not from 0 to {MAX_FRAMES}.\nMend its rows.")
    names = {number: name for name, number in ids.items()}
    return BoxTable(entries, count, result.size, result.fps, names=names)
