"""The files of an LA-CATER split: labels, annotations and perceptions."""

from __future__ import annotations

import pickle
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from itertools import accumulate, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.formats.cater_classes import KINDS, SNITCH
from stillthere.formats.cater_files import compact_json, read_json, read_text, rows_as_json
from stillthere.formats.safe_pickle import read_pickle

FRAME_COUNT = 300
"""The labelled frames of a video. The video itself has one more."""
FRAME_SIZE = Size(320, 240)
FPS = 24

ANNOTATIONS_FOLDER = "containment_and_occlusions"
HELD_FILE = "containment_annotations.txt"
CONTAINED_FILE = "containment_only_static_annotations.txt"
CARRIED_FILE = "containment_with_move_annotations.txt"
VISIBLE_FILE = "visibility_rate_gt_0.txt"
CLEARLY_VISIBLE_FILE = "visibility_rate_gt_30.txt"
ANNOTATION_FILES = (HELD_FILE, CONTAINED_FILE, CARRIED_FILE, VISIBLE_FILE, CLEARLY_VISIBLE_FILE)

_CLASS_IDS = frozenset(range(len(KINDS)))

Boxes = NDArray[np.float64]
"""n x (x1, y1, x2, y2)."""


@dataclass(frozen=True, eq=False)
class Perception:
    """What a detector saw in one video: for each frame, boxes and their class ids."""

    boxes: list[Boxes]
    classes: list[NDArray[np.int64]]


@dataclass(frozen=True, eq=False)
class Labels:
    """The true box of every object of one video."""

    names: tuple[str, ...]
    boxes: NDArray[np.float64]
    """Frames x objects x (x1, y1, x2, y2)."""

    @property
    def snitch_boxes(self) -> Boxes:
        return self.boxes[:, [name.startswith(SNITCH.name) for name in self.names].index(True)]


def read_labels(path: Path) -> Labels:
    """Read a `NAME_bb.json`."""
    document = read_json(path)
    if not isinstance(document, dict):
        raise InputError(
            f"{path} does not map objects' names to boxes. "
            "A bare list under this name is a file of predictions, not of labels."
        )
    if not any(name.startswith(SNITCH.name) for name in document):
        raise InputError(f"{path} has no snitch. Expected a key that starts with {SNITCH.name}.")
    tracks = [_boxes(rows, f"{path}: {name}") for name, rows in document.items()]
    for name, track in zip(document, tracks, strict=True):
        _require_every_frame(len(track), f"{path}: {name}")
    boxes = np.stack([track[:FRAME_COUNT] for track in tracks], axis=1)
    boxes[..., 2:] += boxes[..., :2]
    return Labels(tuple(document), boxes)


def labels_text(labels: Labels) -> str:
    """The contents of a `NAME_bb.json`."""
    rows = labels.boxes.transpose(1, 0, 2).astype(int)
    rows[..., 2:] -= rows[..., :2]
    tracks = (
        f"{compact_json(name)}:[{','.join(rows_as_json(track))}]"
        for name, track in zip(labels.names, rows, strict=True)
    )
    return "{" + ",".join(tracks) + "}"


def read_perception(path: Path) -> Perception:
    """Read a `NAME.pkl`."""
    document = read_pickle(path)
    if not isinstance(document, dict) or not all(
        isinstance(frames := document.get(key), list | tuple | np.ndarray)
        and getattr(frames, "ndim", 1) > 0
        for key in ("bb", "labels")
    ):
        raise InputError(f"{path} is not a perception. Expected a dict of lists `bb` and `labels`.")
    _require_every_frame(min(len(document["bb"]), len(document["labels"])), str(path))
    perception = Perception([], [])
    for frame in range(FRAME_COUNT):
        where = f"{path}: frame {frame}"
        boxes = _boxes(document["bb"][frame], where)
        perception.boxes.append(boxes)
        perception.classes.append(_class_ids(document["labels"][frame], len(boxes), where))
    return perception


def perception_bytes(perception: Perception) -> bytes:
    """The contents of a `NAME.pkl`. Boxes are rounded to whole pixels."""
    whole = np.rint(np.concatenate([np.empty((0, 4)), *perception.boxes])).astype(np.int64)
    boxes = by_frame(whole, map(len, perception.boxes))
    return pickle.dumps({"bb": boxes, "labels": perception.classes}, protocol=4)


def by_frame(rows: NDArray[Any], counts: Iterable[int]) -> list[NDArray[Any]]:
    """All frames' rows, cut into an array for each frame."""
    return [rows[start:end] for start, end in pairwise(accumulate(counts, initial=0))]


def read_annotations(path: Path) -> dict[str, NDArray[np.bool_]]:
    """Read one annotations file: for each video, whether each frame is listed."""
    lines = read_text(path).splitlines(keepends=True)
    masks = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        where = f"{path}, line {number}"
        name, tab, listed = line.partition("\t")
        # An editor may trim the tab from a line that lists no frames.
        if not tab and ("," in line or len(line.split()) > 1):
            raise InputError(f"{where}: expected a video's name, a tab, and frames with commas.")
        if not line.endswith(("\n", "\r")):
            raise InputError(
                f"{where}: the file seems cut short, since its last line has no end. "
                "Copy it again or, if it is whole, add a newline."
            )
        if name.strip() in masks:
            raise InputError(f"{where}: {name.strip()} is listed twice. Keep one line a video.")
        masks[name.strip()] = _frame_mask(listed, where)
    return masks


def annotations_text(masks: Mapping[str, NDArray[np.bool_]]) -> str:
    """The contents of one annotations file."""
    return "".join(
        f"{name}\t{','.join(map(str, np.flatnonzero(mask).tolist()))}\n"
        for name, mask in masks.items()
    )


def _frame_mask(listed: str, where: str) -> NDArray[np.bool_]:
    # The authors' script can list the video's extra last frame, which has no label.
    mask = np.zeros(FRAME_COUNT + 1, bool)
    try:
        frames = [int(word) for word in listed.split(",")] if listed.strip() else []
    except ValueError:
        raise InputError(f"{where}: frames must be whole numbers with commas between.") from None
    if frames and not 0 <= min(frames) <= max(frames) <= FRAME_COUNT:
        raise InputError(f"{where}: frames must lie between 0 and {FRAME_COUNT - 1}.")
    mask[frames] = True
    return mask[:FRAME_COUNT]


def _require_every_frame(count: int, where: str) -> None:
    if count < FRAME_COUNT:
        raise InputError(
            f"{where} is short: it has {count} of {FRAME_COUNT} frames. Copy or make it again."
        )


def _boxes(rows: Any, where: str) -> Boxes:
    try:
        boxes = np.array(rows, float, ndmin=1)
    except (TypeError, ValueError, OverflowError):
        boxes = np.full(1, np.nan)
    if boxes.size == 0:
        return np.empty((0, 4))
    if boxes.shape[1:] != (4,) or not np.isfinite(boxes).all():
        raise InputError(f"{where}: expected boxes of four finite numbers each.")
    return boxes


def _class_ids(values: Iterable[Any], count: int, where: str) -> NDArray[np.int64]:
    try:
        ids = np.ravel(np.asarray(values)).tolist()
        valid = len(ids) == count and _CLASS_IDS.issuperset(ids)
    except (TypeError, ValueError):
        valid = False
    if not valid:
        raise InputError(
            f"{where}: expected a class id from 0 to {len(KINDS) - 1} for each of {count} boxes."
        )
    return np.array(ids, np.int64)
