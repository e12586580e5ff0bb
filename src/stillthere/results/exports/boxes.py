"""The field's formats for boxes. They get every row that has one."""

from __future__ import annotations

import json
import warnings
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, TextIO

from stillthere.core.errors import InputError
from stillthere.formats import coco, cvat, mot, segmentations
from stillthere.formats.box_table import MAX_FRAMES, BoxTable, Entry, Picture, number_names
from stillthere.formats.frame_names import named_frames, namer
from stillthere.formats.rows import join_holders
from stillthere.results.exports.options import Options, require_size

if TYPE_CHECKING:
    from stillthere.results.result import Result

MOST_EMPTY_IMAGES = 100_000


def write_mot(result: Result, file: TextIO, options: Options) -> None:
    result = options.applied(result)
    mot.write_entries(_entries(result, _ids(result)), file)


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
    table = as_box_table(result)
    content = coco.coco_content(replace(table, pictures=_pictures(result, table.frame_count)))
    if kind != "none":
        size = require_size(result.size)
        segmentations.add_to_coco(content, options.masks_of(result), size, kind)
    if result.size is None:
        warnings.warn(
            "The picture's size is unknown, so COCO's images get a width and a height of 0. Track "
            "with the video or --size, or make the Result with a size.",
            stacklevel=2,
        )
    file.write(json.dumps(content) + "\n")


def _pictures(result: Result, count: int) -> dict[int, Picture]:
    """One for each frame, under the input's own name. Vast empty stretches are left out."""
    name_of, named = namer(result.meta), named_frames(result.meta)
    frames: Iterable[int] = range(named.start, max(count, named.stop))
    if count - named.start > len(result.frames) + len(named) + MOST_EMPTY_IMAGES:
        frames = ()
    own = (frame.index for frame in result.frames if frame.rows)
    return {frame: Picture(name_of(frame)) for frame in sorted({*frames, *own})}


def as_box_table(result: Result) -> BoxTable:
    """The rows that have a box."""
    ids, length = _ids(result), result.meta.get("frame_count")
    count = result.frames[-1].index + 1 if len(result.frames) else 0
    count = max(count, length if isinstance(length, int) else 0)
    if count > MAX_FRAMES or (count and result.frames[0].index < 0):
        raise InputError(f"The result's frames are not from 0 to {MAX_FRAMES}.\nMend its rows.")
    names = {number: name for name, number in ids.items()}
    return BoxTable(list(_entries(result, ids)), count, result.size, result.fps, names=names)


def _ids(result: Result) -> dict[str, int]:
    return number_names(list(dict.fromkeys(row.target for row in result.rows() if row.box)))


def _entries(result: Result, ids: Mapping[str, int]) -> Iterator[Entry]:
    classes = result.meta.get("classes")
    if not isinstance(classes, dict):
        # Objects that were pointed at have no class but their names.
        classes = {name: name for name, number in ids.items() if name != str(number)}
    for row in result.rows():
        if row.box is not None:
            what = classes.get(row.target), ids[row.target], row.state, join_holders(row.holders)
            yield Entry(row.frame, row.box, row.confidence, *what)
