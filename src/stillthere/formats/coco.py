"""COCO: a data set with images and annotations, or the bare list that detectors write."""

from __future__ import annotations

import json
from array import array
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, TextIO

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.formats.box_records import Collector
from stillthere.formats.box_table import (
    NO_LABEL,
    BoxTable,
    Entry,
    Picture,
    chosen_frames,
    id_text,
    state_from,
)
from stillthere.formats.frame_numbers import Numbering, several_videos, stem_of
from stillthere.formats.json_lists import json_parts
from stillthere.formats.pictures import ImageList, Pictures
from stillthere.formats.text_files import Opener, opener
from stillthere.formats.versions import stamp

VERSION = 1
_SCORES = ("score", "confidence", "conf")
_FAULTS = (KeyError, TypeError, ValueError, AttributeError, OverflowError)


@dataclass
class _Survey:
    """All of a file but its boxes."""

    has_annotations: bool = False
    info: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    ids: list[Any] = field(default_factory=list)
    images: ImageList = field(default_factory=ImageList)
    numbers: array[int] = field(default_factory=lambda: array("q"))
    videos: set[Any] = field(default_factory=set)
    annotated: set[Any] = field(default_factory=set)

    def take(self, key: str | None, item: Any) -> None:
        if key in (None, "annotations"):
            self.has_annotations |= item == ()
            if isinstance(item, dict) and "image_id" in item:
                self.videos.update([item["video_id"]] if "video_id" in item else [])
                self.annotated.update([] if self.ids else [item["image_id"]])
        elif item == () or item is None:
            return
        elif key == "info" and isinstance(item, dict):
            self.info = item
        elif key == "categories":
            kind = id_text(str(item["id"]))
            self.labels[kind] = str(item.get("name") or kind).strip()
        elif key == "images":
            size = Size(int(item.get("width") or 0), int(item.get("height") or 0))
            self.ids.append(item["id"])
            self.images.add(str(item.get("file_name") or item["id"]), size)
            self.videos.update([item["video_id"]] if "video_id" in item else [])
            if (number := item.get("frame_id", item.get("frame_index"))) is not None:
                self.numbers.append(int(number))


def read_coco(path: Path, numbering: Numbering) -> BoxTable:
    """An image's frame is its `frame_id`, or else follows from its file name."""
    open, survey = opener(path), _Survey()
    try:
        with open() as file:
            for key, item in json_parts(path, file):
                survey.take(key, item)
        if not survey.has_annotations:
            raise InputError(
                f"{path} is not COCO: it has no list of annotations.\nName a COCO file."
            )
        frames, pictures = _frames(path, survey, numbering)
        fps = float(survey.info.get("fps") or 0)
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(f"{path}: {_cause(error)}.\nMend its images and categories.") from error
    boxes = Collector(path, "annotation {}".format)
    called = _collect(path, open, boxes, frames, survey.labels)
    entries = boxes.entries()
    keys = {number: key for number, key in boxes.names.items() if key in called}
    keys |= {int(key): key for key in called.keys() - boxes.names.values()}
    # Some tools put the class there, and a name that two objects share would make them one.
    is_named = len({name or key for key, name in called.items()}) == len(called)
    names = (
        {number: called[key] or key for number, key in keys.items()} if is_named else boxes.names
    )
    return BoxTable(
        entries,
        boxes.frame_count(max(pictures, default=-1) + 1),
        size=pictures.size,
        fps=fps or None,
        labels=tuple(survey.labels.values()),
        names=names,
        pictures=pictures,
        looked_at=chosen_frames(pictures),
    )


def _cause(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def _frames(
    path: Path, survey: _Survey, numbering: Numbering
) -> tuple[dict[Any, int | None], Pictures]:
    """Each image id's frame, and the frames' pictures."""
    if len(survey.videos) > 1 and numbering.is_one_video:
        raise several_videos(path, "it has more than one video_id")
    if not survey.ids:
        ids, unlisted = list(survey.annotated), Pictures(survey.images, [])
        if all(isinstance(image, int) for image in ids):
            first = numbering.first_or(0 not in survey.annotated)
            return {image: image - first for image in ids}, unlisted
        stems = [stem_of(str(image)) for image in ids]
        return dict(zip(ids, numbering.of_label_files(path, stems), strict=True)), unlisted
    numbers = survey.numbers if len(survey.numbers) == len(survey.ids) else None
    # What is converted from MOT counts from 1.
    is_ours = stamp("coco", VERSION)["format"] == survey.info.get("format")
    first = int(min(survey.numbers, default=0) == 1 and not is_ours)
    frames = numbering.of_images(path, survey.images, numbers, first)
    by_id = dict(zip(survey.ids, frames, strict=True))
    if len(by_id) < len(frames):
        raise ValueError("two images have the same id")
    return by_id, Pictures(survey.images, frames)


def _collect(
    path: Path,
    open: Opener,
    boxes: Collector,
    frames: dict[Any, int | None],
    labels: dict[str, str],
) -> dict[str, str]:
    """Gives each id's name, which may be empty."""
    names: dict[str, str] = {}
    with open() as file:
        parts = json_parts(path, file)
        annotations = (item for key, item in parts if key in (None, "annotations") and item != ())
        for number, annotation in enumerate(annotations, 1):
            try:
                if annotation["image_id"] not in frames:
                    raise ValueError(f"there is no image {annotation['image_id']!r}")
                frame = frames[annotation["image_id"]]
                # A region of many objects is none that could be followed.
                if frame is None or _is_true(annotation.get("iscrowd")):
                    continue
                entry, key, name = _entry(annotation, frame, labels)
            except _FAULTS as error:
                cause = _cause(error)
                raise InputError(f"{path}, annotation {number}: {cause}.\nMend it.") from error
            boxes.add(number, entry, key)
            if key:
                names[key] = name or names.get(key, "")
    return names


def _entry(
    annotation: dict[str, Any], frame: int, labels: dict[str, str]
) -> tuple[Entry, str, str]:
    if not isinstance(bbox := annotation["bbox"], list) or len(bbox) != 4:
        raise ValueError("bbox is not [x, y, width, height]")
    x, y, width, height = map(float, bbox)
    extra = annotation.get("attributes")
    fields = {**(extra if isinstance(extra, dict) else {}), **annotation}
    category, track = fields.get("category_id"), fields.get("track_id", fields.get("instance_id"))
    state = state_from(fields.get("state"))
    if _is_true(fields.get("occluded")) and not (state and state.is_hidden):
        state = State.OCCLUDED
    score = next((own for key in _SCORES if (own := fields.get(key)) is not None), 1)
    label = None if category is None else labels.get(kind := id_text(str(category)), kind)
    box, holder = Box(x, y, x + width, y + height), str(fields.get("holder") or "")
    entry = Entry(frame, box, float(score), label, None, state, holder)
    return entry, "" if track is None else id_text(str(track)), str(fields.get("name") or "")


def _is_true(flag: object) -> bool:
    return str(flag).lower() in ("1", "1.0", "true")


def write_coco(table: BoxTable, file: TextIO) -> None:
    file.write(json.dumps(coco_content(table)) + "\n")


def coco_content(table: BoxTable) -> dict[str, Any]:
    """An image for every frame, with the id frame + 1."""
    categories = {label: number for number, label in enumerate(table.all_labels(), 1)}
    pictures = table.pictures or {n: Picture(f"{n:06d}.jpg") for n in range(table.frame_count)}
    images = []
    for frame, picture in pictures.items():
        width, height = picture.size or table.size or (0, 0)
        image = {"id": frame + 1, "file_name": picture.name, "frame_id": frame}
        images.append({**image, "width": int(width), "height": int(height)})
    return {
        "info": {**stamp("coco", VERSION), "fps": table.fps},
        "licenses": [],
        "categories": [
            {"id": number, "name": label, "supercategory": ""}
            for label, number in categories.items()
        ],
        "images": images,
        "annotations": [
            _annotation(table, entry, number, categories[entry.label or NO_LABEL])
            for number, entry in enumerate(table.entries, 1)
        ],
    }


def _annotation(table: BoxTable, entry: Entry, number: int, category: int) -> dict[str, Any]:
    box = entry.box
    annotation: dict[str, Any] = {
        "id": number,
        "image_id": entry.frame + 1,
        "category_id": category,
        "bbox": [round(float(side), 2) for side in (box.x1, box.y1, box.width, box.height)],
        "area": round(float(box.area), 2),
        "iscrowd": 0,
        "segmentation": [],
        "score": round(float(entry.score), 3),
    }
    # Video tools look for track_id on the annotation, and CVAT among its attributes.
    attributes: dict[str, Any] = {}
    if entry.id is not None:
        annotation["track_id"] = entry.id
        attributes |= {"track_id": entry.id, "name": table.name_of(entry.id)}
    if entry.state is not None:
        hidden = entry.state.is_hidden
        attributes |= {"state": entry.state.value, "holder": entry.holder, "occluded": hidden}
    return {**annotation, "attributes": attributes}
