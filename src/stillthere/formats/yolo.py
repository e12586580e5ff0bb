"""YOLO: a folder with a text file a frame, of `class cx cy w h` as shares of the picture."""

from __future__ import annotations

from collections.abc import Iterable
from pathlib import Path, PureWindowsPath

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.ordering import natural_key
from stillthere.formats.box_records import Collector
from stillthere.formats.box_table import BoxTable, Entry, Picture, chosen_frames, id_text
from stillthere.formats.delimited import Table, read_table
from stillthere.formats.frame_numbers import IMAGE_SUFFIX, Numbering
from stillthere.formats.text_files import find_file, opener, read_text

FORM = "YOLO rows are: class cx cy w h, then perhaps a score and an id."
_LISTS = ("train.txt", "valid.txt", "val.txt", "test.txt")
_NAME_FILES = ("obj.names", "classes.txt", "classes.names", "labels.txt", "_darknet.labels")
_LINES = 2**32
_SIDES = ("cx", "cy", "w", "h")


def read_yolo(folder: Path, size: Size | None, numbering: Numbering) -> BoxTable:
    """Each picture's size is that of its image, if that is at hand, and otherwise `size`."""
    home = _label_folder(folder)
    files = {file.stem: file.name for file in _label_files(home)}
    images, listed = _images(home), _listed(home)
    names = listed if listed.keys() & files.keys() else {}
    names |= {stem: image.name for stem, image in images.items()}
    stems = sorted({*files, *names}, key=natural_key)
    frames = (numbering.of_images if names else numbering.of_label_files)(folder, stems)
    own = sorted((frame, n) for n, frame in enumerate(frames) if frame is not None)
    labels = _labels(home)

    def table_at(number: int) -> Table:
        path = home / files[stems[number]]
        return read_table(path, opener(path), lambda _: 0)

    def place(code: int) -> str:
        return f"{files.get(stem := stems[code // _LINES], stem)}, line {code % _LINES}"

    sixth_is_id = _is_sixth_an_id(table_at(n) for _, n in own if stems[n] in files)
    pictures, boxes, sizes = {}, Collector(folder, place), set()
    for frame, number in own:
        stem = stems[number]
        boxes.reach(number * _LINES + 1, frame)
        sizes.add(own_size := _image_size(images[stem]) if stem in images else size)
        if names or not numbering.is_one_video:
            pictures[frame] = Picture(names.get(stem, stem), own_size, images.get(stem))
        for line, cells in (table := table_at(number)).uneven_rows() if stem in files else ():
            if own_size is None:
                raise InputError(
                    f"{folder} holds YOLO boxes, which are shares of a picture of unknown size.\n"
                    "Give the video too, or --size WIDTHxHEIGHT."
                )
            entry, key = _entry(table, line, cells, own_size, labels, sixth_is_id)
            boxes.add(number * _LINES + line, entry._replace(frame=frame), key)
    entries = boxes.entries()
    return BoxTable(
        entries,
        boxes.frame_count(),
        size=sizes.pop() if len(sizes) == 1 else None,
        labels=labels,
        names=boxes.names,
        pictures=pictures,
        looked_at=chosen_frames([frame for frame, _ in own]),
    )


def _is_sixth_an_id(tables: Iterable[Table]) -> bool:
    """Ultralytics writes a score, an id, or both. Scores are not all whole, nor above 1."""
    is_above_one = False
    for table in tables:
        for _, cells in table.uneven_rows():
            value = table.value(cells[5]) if any(cells[5:]) else 0.0
            if any(cells[6:]) or not value.is_integer():
                return False
            is_above_one |= value > 1
    return is_above_one


def _entry(
    table: Table, line: int, cells: list[str], size: Size, labels: list[str], sixth_is_id: bool
) -> tuple[Entry, str]:
    while not cells[-1]:
        cells.pop()
    if not 5 <= len(cells) <= 7:
        raise table.error(line, f"{len(cells)} columns", FORM)
    kind = table.whole(line, cells[0], "class")
    shares = [table.number(line, cell, name) for cell, name in zip(cells[1:5], _SIDES, strict=True)]
    if max(shares) > 2:
        raise table.error(line, "the box is not in shares of the picture, from 0 to 1", FORM)
    rest = cells[5:]
    if len(rest) == 2 and table.value(rest[1]) % 1 > 0:
        raise table.error(line, f"the id is {rest[1]!r}, which is not a whole number", FORM)
    key = id_text(rest.pop()) if len(rest) + sixth_is_id > 1 else ""
    score = table.number(line, rest[0], "score") if rest else 1.0
    label = labels[kind] if 0 <= kind < len(labels) else str(kind)
    return Entry(0, Box.around(*shares).scaled(*size), score, label), key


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
    return {f.stem: f for each in folders for f in each.iterdir() if IMAGE_SUFFIX.search(f.name)}


def _listed(home: Path) -> dict[str, str]:
    """The images that darknet's lists place in this folder."""
    lists = [file for name in _LISTS if (file := find_file(home.absolute().parent, name))]
    paths = (
        PureWindowsPath(line.strip()) for file in lists for line in read_text(file).splitlines()
    )
    return {path.stem: path.name for path in paths if path.parent.name == home.absolute().name}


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
