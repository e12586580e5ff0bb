"""Pictures with boxes to learn from: as a person marked them, or from a file of labels."""

from __future__ import annotations

import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from stillthere.core.box_arrays import NO_BOXES
from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Image
from stillthere.core.outputs import AnyPath
from stillthere.detection.equations import Floats
from stillthere.formats.box_files import read_boxes
from stillthere.formats.box_table import NO_LABEL, BoxTable, Entry, Picture
from stillthere.formats.frame_numbers import FLAG, Numbering
from stillthere.video import Video
from stillthere.video.base import IMAGE_SUFFIXES
from stillthere.video.folder import ImageFolder
from stillthere.video.images import read_image

MOST_PICTURES = 6000
MOST_FRAMES = 600
"""Of one video, whose neighbouring frames say much the same."""
BOX_FORM = "Boxes are X1,Y1,X2,Y2 in pixels of the upright frame."
NO_EXAMPLES = (
    "There are no examples to learn from.\n"
    "Mark them with --box NAME=X1,Y1,X2,Y2, or give labels that hold at least one box."
)

Marks = Mapping[int, Mapping[str, Any]]
"""By frame and by class, a box or a list of boxes."""


@dataclass(frozen=True, eq=False)
class Example:
    """One picture and every object in it. The rest of the picture is background."""

    load: Callable[[], Image]
    size: Size
    boxes: Floats
    labels: tuple[str, ...]
    doubtful: Floats = field(default_factory=lambda: NO_BOXES)
    """Boxes that count neither as objects nor as background."""
    file: Path | None = None


def marked_examples(video: Video, marks: Marks) -> list[Example]:
    if not isinstance(marks, Mapping) or not all(
        isinstance(frame, int | np.integer) and isinstance(classes, Mapping)
        for frame, classes in marks.items()
    ):
        raise InputError(
            "The boxes are not given by frame and by class.\n"
            'For example: {36: {"cup": [(312, 284, 470, 531), (575, 296, 734, 541)]}}.'
        )
    examples = []
    for frame, classes in sorted(marks.items()):
        marked = [
            (_checked_name(name), _checked_box(place, video.size, f"--box {name}="))
            for name, places in classes.items()
            for place in _several(places)
        ]
        video.frame(frame, longest_side=16)  # Refuses a frame past the end before a model loads.
        examples.append(_example(partial(_frame, video, frame), video.size, marked, video.path))
    return examples


def labelled_examples(
    path: AnyPath,
    images: Path | Video | None = None,
    first_frame: int | None = None,
    stride: int | None = None,
) -> list[Example]:
    """From COCO, YOLO, CVAT, MOT or CSV. `images` is their video, or where to look for them."""
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path} does not exist.\nName a COCO or CVAT file, or a YOLO folder.")
    if isinstance(images, Video):
        numbering = Numbering.of(images, first_frame, stride)
        numbering = replace(numbering, count=images.count(), may_stop_early=True)
        return _on_video(path, read_boxes(path, None, images.size, numbering), images)
    # YOLO's data sets keep their training part apart.
    parts = (path / "labels" / "train", path / "train" / "labels", path / "obj_train_data")
    path = next((part for part in parts if part.is_dir()), path)
    # YOLO's boxes are shares of their picture, so any size does until the picture is read.
    size = Size(1000, 1000) if path.is_dir() else None
    table = read_boxes(path, None, size, Numbering(is_one_video=False))
    if not table.entries:
        raise InputError(f"{path} holds no boxes. {NO_EXAMPLES}")
    if images is not None and (first_frame is not None or not table.pictures):
        return labelled_examples(path, ImageFolder(images, fps=1), first_frame, stride)
    if not table.pictures:
        raise InputError(
            f"{path} labels frames, and names no images that can be found.\n"
            f"Give the video or the folder of frames too: stillthere teach VIDEO --labels {path}"
        )
    examples = []
    for frame in _spread(list(table.pictures), MOST_PICTURES):
        picture = table.pictures[frame]
        file = _find_image(picture, path, images)
        size = Size(*read_image(file).shape[1::-1])
        marked = _marked(table.on(frame), picture.size or size, size, f"{path}, {picture.name}")
        examples.append(_example(partial(read_image, file), size, marked, file))
    return examples


def _on_video(path: Path, table: BoxTable, video: Video) -> list[Example]:
    """A frame with no box may just not have been labelled, so it is left out."""
    frames, examples = sorted({entry.frame for entry in table.entries}), []
    if frames and frames[-1] >= video.count():
        raise InputError(
            f"{path} has boxes on frame {frames[-1]}, but {video.name} has {video.count()} "
            f"frames, counted from 0.\nCheck that the two belong together. {FLAG}"
        )
    for frame in _spread(frames, MOST_FRAMES):
        picture = table.pictures.get(frame)
        stated = (picture.size if picture else table.size) or video.size
        marked = _marked(table.on(frame), stated, video.size, f"{path}, frame {frame}")
        examples.append(_example(partial(_frame, video, frame), video.size, marked, video.path))
    return examples


def _find_image(picture: Picture, labels: Path, folder: Path | None) -> Path:
    name = (
        Path(*PureWindowsPath(picture.name).parts) if "\\" in picture.name else Path(picture.name)
    )
    home = labels if labels.is_dir() else labels.parent
    split = labels.stem.rpartition("_")[2]
    nearby = [home, home / "images", home.parent / "images", home.parent]
    nearby += [home.parent / "images" / split, home.parent / split]
    places = [each / own for each in ([folder] if folder else nearby) for own in (name, name.name)]
    for place in (*places, picture.file) if picture.file else places:
        bare = place.suffix.lower() not in IMAGE_SUFFIXES
        guesses = [Path(f"{place}{suffix}") for suffix in sorted(IMAGE_SUFFIXES)] if bare else []
        if found := next((file for file in (place, *guesses) if file.is_file()), None):
            return found
    raise InputError(
        f"{labels} labels the image {picture.name}, which is missing from {folder or home}.\n"
        f"Put it there, or name the images' folder: stillthere teach FOLDER --labels {labels}"
    )


def _marked(
    entries: Sequence[Entry], stated: Size, size: Size, where: str
) -> list[tuple[str | None, Box]]:
    """An object that the file calls hidden gets no class."""
    factors = size.width / stated.width, size.height / stated.height
    return [
        (
            None if entry.state and entry.state.is_hidden else entry.label or NO_LABEL,
            _checked_box(entry.box.scaled(*factors), size, f"{where}: the box ", tiny=True),
        )
        for entry in entries
    ]


def _example(
    load: Callable[[], Image],
    size: Size,
    marked: Sequence[tuple[str | None, Box]],
    file: Path | None,
) -> Example:
    named = [(name, box) for name, box in marked if name and min(box.width, box.height) >= 2]
    if len(named) < sum(name is not None for name, _ in marked):
        warnings.warn("Boxes under 2 pixels a side are left out.", stacklevel=2)
    boxes = np.array([box for _, box in named], float).reshape(-1, 4)
    doubtful = np.array([box for name, box in marked if (name, box) not in named], float)
    labels = tuple(name for name, _ in named)
    return Example(load, size, boxes, labels, doubtful.reshape(-1, 4), file)


def _frame(video: Video, index: int) -> Image:
    return video.frame(index).image


def _spread(items: Sequence[int], most: int) -> list[int]:
    count = min(len(items), most)
    return [items[place * len(items) // count] for place in range(count)]


def _several(places: Any) -> list[Any]:
    items = list(places) if np.iterable(places) and not isinstance(places, str) else [places]
    return [places] if items and not np.iterable(items[0]) else items


def _checked_name(name: object) -> str:
    if not isinstance(name, str) or not name or name != name.strip() or not name.isprintable():
        raise InputError(f"{name!r} cannot name a class.\nUse a word, as in --box cup=1,2,30,40.")
    return name


def _checked_box(place: Any, size: Size, lead: str, tiny: bool = False) -> Box:
    try:
        box = Box(*map(float, place))
    except (TypeError, ValueError):
        box = Box(math.nan, 0, 0, 0)
    if isinstance(place, str) or not math.isfinite(sum(box)):
        shown = ",".join(map(str, place)) if isinstance(place, list | tuple) else repr(place)
        raise InputError(f"{lead}{shown} is not 4 numbers.\n{BOX_FORM}")
    shown = lead + ",".join(f"{edge:g}" for edge in box)
    if not tiny and min(box.width, box.height) < 2:
        raise InputError(
            f"{shown} has no size.\n{BOX_FORM} They give two corners, not a width and a height."
        )
    if not (inside := box.clipped(size)).area:
        raise InputError(f"{shown} lies outside the picture ({size[0]}x{size[1]}).\n{BOX_FORM}")
    return inside
