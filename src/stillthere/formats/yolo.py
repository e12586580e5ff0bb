"""YOLO: a folder with a text file a frame, of `class cx cy w h` as shares of the picture."""

from __future__ import annotations

import re
from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.ordering import natural_key
from stillthere.formats.box_table import BoxTable, Collector, Entry, Picture
from stillthere.formats.delimited import Table, find_file, read_table, read_text

FORM = "YOLO rows are: class cx cy w h, then perhaps a score and an id."
_LISTS = ("train.txt", "valid.txt", "val.txt", "test.txt")
_NAME_FILES = ("obj.names", "classes.txt", "classes.names", "labels.txt", "_darknet.labels")
_IMAGES = {".bmp", ".jpeg", ".jpg", ".png", ".tif", ".tiff", ".webp"}
_SIDES = ("cx", "cy", "w", "h")


def read_yolo(folder: Path, size: Size | None = None) -> BoxTable:
    """Each picture's size is that of its image, if that is at hand, and otherwise `size`."""
    home = _label_folder(folder)
    files = {file.stem: file for file in _label_files(home)}
    images = _images(home)
    listed = _listed(home)
    frames = _number_frames(files, {*images, *(listed if listed & set(files) else ())})
    labels = _labels(home)
    tables = {stem: read_table(file) for stem, file in files.items()}
    sixths = [table.value(row[5]) for table in tables.values() for _, row in table.rows if row[5:]]
    sixth_is_id = all(value.is_integer() for value in sixths) and max(sixths, default=0) > 1

    pictures, boxes = [], Collector(folder)
    for stem, frame in frames.items():
        own_size = _image_size(images[stem]) if stem in images else size
        pictures.append(Picture(str(images.get(stem, stem)), own_size))
        if stem in tables and tables[stem].rows:
            if own_size is None:
                raise InputError(
                    f"{folder} holds YOLO boxes, which are shares of a picture of unknown size.\n"
                    "Give the video too, or --size WIDTHxHEIGHT."
                )
            for line, cells in tables[stem].rows:
                entry = _entry(tables[stem], line, cells, own_size, labels, sixth_is_id)
                boxes.add(f"{files[stem].name}, line {line}", entry._replace(frame=frame))
    count = boxes.frame_count(max(frames.values()) + 1)
    sizes = {picture.size for picture in pictures}
    return BoxTable(
        boxes.entries(),
        count,
        size=sizes.pop() if len(sizes) == 1 else None,
        labels=labels,
        pictures=pictures if len(pictures) == count else (),
    )


def _entry(
    table: Table, line: int, cells: list[str], size: Size, labels: list[str], sixth_is_id: bool
) -> Entry:
    if not 5 <= len(cells) <= 7:
        raise table.error(line, f"{len(cells)} columns", FORM)
    kind = table.whole(line, cells[0], "class")
    shares = [table.number(line, cell, name) for cell, name in zip(cells[1:5], _SIDES, strict=True)]
    if max(shares) > 2:
        raise table.error(line, "the box is not in shares of the picture, from 0 to 1", FORM)
    rest = cells[5:]
    object_id = table.whole(line, rest.pop(), "id") if len(rest) + sixth_is_id > 1 else -1
    return Entry(
        0,
        Box.around(*shares).scaled(*size),
        table.number(line, rest[0], "score") if rest else 1.0,
        labels[kind] if 0 <= kind < len(labels) else str(kind),
        object_id if object_id >= 0 else None,
    )


def _label_files(folder: Path) -> list[Path]:
    others = {*_LISTS, *_NAME_FILES, "readme.txt"}
    return [
        file
        for file in folder.iterdir()
        if file.suffix.lower() == ".txt" and file.name.lower() not in others and file.name[0] != "."
    ]


def _label_folder(folder: Path) -> Path:
    if _label_files(folder):
        return folder
    inner = [each for each in sorted(folder.iterdir()) if each.is_dir() and _label_files(each)]
    if len(inner) == 1:
        return inner[0]
    if inner:
        names = ", ".join(each.name for each in inner)
        raise InputError(f"{folder} has text files in {names}.\nName one folder, or one MOT file.")
    raise InputError(f"{folder} has no .txt files.\nName a folder of YOLO labels, or a file.")


def _images(home: Path) -> dict[str, Path]:
    """Beside the labels, or in the `images` folder that mirrors `labels`."""
    mirror = Path(*("images" if part == "labels" else part for part in home.absolute().parts))
    folders = [folder for folder in (mirror, home) if folder.is_dir()]
    return {f.stem: f for each in folders for f in each.iterdir() if f.suffix.lower() in _IMAGES}


def _listed(home: Path) -> set[str]:
    """The images that darknet's lists place in this folder."""
    lists = [file for name in _LISTS if (file := find_file(home.absolute().parent, name))]
    paths = (
        PureWindowsPath(line.strip()) for file in lists for line in read_text(file).splitlines()
    )
    return {path.stem for path in paths if path.parent.name == home.absolute().name}


def _number_frames(files: dict[str, Path], known_images: set[str]) -> dict[str, int]:
    """Detectors write no file for an empty frame, so without the images, the names must tell."""
    stems = sorted({*files, *known_images}, key=natural_key)
    parts = [found for stem in stems if (found := re.fullmatch(r"(.*?)(\d{1,7})", stem))]
    numbers = [int(found[2]) for found in parts]
    one_series = len({found[1] for found in parts}) == 1 and len(set(numbers)) == len(stems)
    if known_images or not one_series:
        return {stem: frame for frame, stem in enumerate(stems)}
    first = min(*numbers, 1)
    return {stem: number - first for stem, number in zip(stems, numbers, strict=True)}


def _labels(home: Path) -> list[str]:
    folders = [home, *list(home.absolute().parents)[:2]]
    for folder in folders:
        for name in _NAME_FILES:
            if file := find_file(folder, name):
                return _or_numbers(read_text(file).strip().splitlines())
        if file := find_file(folder, "data.yaml"):
            return _or_numbers(_yaml_labels(file))
    return []


def _or_numbers(names: Iterable[str]) -> list[str]:
    return [name.strip() or str(kind) for kind, name in enumerate(names)]


def _yaml_labels(path: Path) -> list[str]:
    import yaml

    text = read_text(path)
    try:
        # This loader makes only text, so a class called `no` or `007` keeps its name.
        names = yaml.load(text, yaml.BaseLoader).get("names", [])
        if isinstance(names, dict):
            by_kind = {int(kind): name for kind, name in names.items()}
            names = [by_kind.get(kind, "") for kind in range(min(max(by_kind) + 1, 100_000))]
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(f"{path}{line}: {error.problem}.\nMend that line.") from error
    except (yaml.YAMLError, AttributeError, RecursionError, ValueError):
        names = None
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise InputError(f"{path} has no list of names.\nMend or remove it.")
    return names


def _image_size(path: Path) -> Size:
    from PIL import ExifTags, Image

    try:
        with Image.open(path) as image:
            sideways = image.getexif().get(ExifTags.Base.Orientation, 1) > 4
            return Size(*image.size[:: -1 if sideways else 1])
    except (OSError, Image.DecompressionBombError) as error:
        raise InputError(f"{path} is not an image that can be read.\nReplace it.") from error
