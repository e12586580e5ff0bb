"""COCO: a data set with images and annotations, or the bare list that detectors write."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any, TextIO

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.ordering import natural_key
from stillthere.formats.box_table import NO_LABEL, BoxTable, Collector, Entry, Picture, state_from
from stillthere.formats.delimited import read_text
from stillthere.formats.versions import stamp

VERSION = 1
_FAULTS = (KeyError, TypeError, ValueError, AttributeError, OverflowError)


def read_coco(path: Path) -> BoxTable:
    """Images are frames, in the order of their `frame_id` or else of their file names."""
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}.\nMend the JSON.") from error
    except RecursionError as error:
        raise InputError(f"{path} is nested too deeply.\nName a COCO file.") from error
    if isinstance(content, list):
        content = {"annotations": content}
    if not isinstance(content, dict) or not isinstance(content.get("annotations"), list):
        raise InputError(f"{path} is not COCO: it has no list of annotations.\nName a COCO file.")
    try:
        frames, pictures = _frames(path, content)
        labels = {entry["id"]: str(entry["name"]) for entry in content.get("categories", ())}
        fps = float((content.get("info") or {}).get("fps") or 0)
    except InputError:
        raise
    except _FAULTS as error:
        raise InputError(f"{path}: {_cause(error)}.\nMend its images and categories.") from error

    boxes, names = Collector(path), {}
    for number, annotation in enumerate(content["annotations"], 1):
        try:
            if annotation.get("iscrowd"):
                continue  # A region of many objects is none that could be followed.
            entry, name = _entry(annotation, frames, labels)
        except _FAULTS as error:
            raise InputError(f"{path}, annotation {number}: {_cause(error)}.\nMend it.") from error
        boxes.add(f"annotation {number}", entry)
        if entry.id is not None and name:
            names[entry.id] = name
    sizes = {picture.size for picture in pictures}
    return BoxTable(
        boxes.entries(),
        boxes.frame_count(len(pictures)),
        size=sizes.pop() if len(sizes) == 1 else None,
        fps=fps or None,
        labels=tuple(labels.values()),
        names=names,
        pictures=pictures,
    )


def _cause(error: Exception) -> str:
    return f"{error} is missing" if isinstance(error, KeyError) else str(error)


def _frames(path: Path, content: dict[str, Any]) -> tuple[dict[Any, int], list[Picture]]:
    """Each image id's frame, and the frames' pictures."""
    images = content.get("images")
    if not images:
        ids = {annotation["image_id"] for annotation in content["annotations"]}
        if all(isinstance(image, int) for image in ids):
            return {image: image - (0 not in ids) for image in ids}, []
        return {image: n for n, image in enumerate(sorted(ids, key=natural_key))}, []
    if len({image.get("video_id") for image in images}) > 1:
        raise InputError(f"{path} holds several videos.\nMake a file for each.")
    if all("frame_id" in image for image in images):
        images = sorted(images, key=lambda image: int(image["frame_id"]))
    else:
        images = sorted(images, key=lambda image: natural_key(_name(image)))
    frames = {image["id"]: frame for frame, image in enumerate(images)}
    if len(frames) < len(images):
        raise ValueError("two images have the same id")
    sizes = (Size(int(image.get("width") or 0), int(image.get("height") or 0)) for image in images)
    pictures = [
        Picture(_name(image), size if min(size) > 0 else None)
        for image, size in zip(images, sizes, strict=True)
    ]
    return frames, pictures


def _name(image: dict[str, Any]) -> str:
    return str(image.get("file_name") or image["id"])


def _entry(
    annotation: dict[str, Any], frames: dict[Any, int], labels: dict[Any, str]
) -> tuple[Entry, str]:
    if annotation["image_id"] not in frames:
        raise ValueError(f"there is no image {annotation['image_id']!r}")
    if not isinstance(bbox := annotation["bbox"], list) or len(bbox) != 4:
        raise ValueError("bbox is not [x, y, width, height]")
    x, y, width, height = map(float, bbox)
    extra = annotation.get("attributes")
    fields = {**(extra if isinstance(extra, dict) else {}), **annotation}
    category, track = fields.get("category_id"), fields.get("track_id", fields.get("instance_id"))
    entry = Entry(
        frames[annotation["image_id"]],
        Box(x, y, x + width, y + height),
        float(fields.get("score", 1)),
        None if category is None else labels.get(category, str(category)),
        None if track is None or int(track) < 0 else int(track),
        state_from(fields.get("state")),
        str(fields.get("holder") or ""),
    )
    return entry, str(fields.get("name") or "")


def write_coco(table: BoxTable, file: TextIO) -> None:
    file.write(json.dumps(coco_content(table)) + "\n")


def coco_content(table: BoxTable) -> dict[str, Any]:
    """An image for every frame, with the id frame + 1."""
    categories = {label: number for number, label in enumerate(table.all_labels(), 1)}
    pictures = table.pictures or [Picture(f"{n:06d}.jpg") for n in range(table.frame_count)]
    images = []
    for frame, picture in enumerate(pictures):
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
