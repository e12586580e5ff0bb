"""An LA-CATER split as examples for a detector. Its labels also box what cannot be seen."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial

import cv2
import numpy as np

from stillthere.core.box_arrays import sides
from stillthere.core.errors import InputError
from stillthere.core.frames import Image
from stillthere.core.progress import Progress, no_progress
from stillthere.detection.equations import Floats
from stillthere.detection.examples import Example
from stillthere.formats.cater_classes import Kind
from stillthere.formats.cater_scenes import CaterScene, read_scene
from stillthere.formats.lacater import FRAME_COUNT, FRAME_SIZE, Labels, read_labels
from stillthere.research.splits import Split
from stillthere.simulation.cater_camera import USUAL_POSITION

PICTURES = 4000
MOST_A_VIDEO = 20
CLEAR_SHARE, HIDDEN_SHARE = 0.25, 0.1
"""An object with less in view than the first is doubtful, and than the second is not there."""


def split_examples(
    split: Split, limit: int | None = None, progress: Progress = no_progress
) -> list[Example]:
    """Frames from all over the videos: many scenes teach more than many frames of one."""
    names = split.labelled_names()[:limit][:PICTURES]
    if not names:
        raise InputError(f"{split.folder} has no labels.\nName a split, such as train_data.")
    examples = []
    count = min(math.ceil(PICTURES / len(names)), MOST_A_VIDEO)
    for number, name in enumerate(names):
        split.pictures_path(name)
        labels = read_labels(split.labels_path(name))
        has_scene = split.scene_path(name).exists() and not split.camera_moves
        scene = read_scene(split.scene_path(name)) if has_scene else None
        for frame in spread_frames(number, count):
            examples.append(
                frame_example(partial(_frame, split, name, frame), labels, scene, frame)
            )
        progress("reading labels", number + 1, len(names))
    return examples


def spread_frames(seed: int, count: int) -> list[int]:
    start = np.random.default_rng(seed).random()
    return [int((start + step) * FRAME_COUNT / count) for step in range(count)]


def frame_example(
    load: Callable[[], Image], labels: Labels, scene: CaterScene | None, frame: int
) -> Example:
    boxes, kinds = labels.boxes[frame], [Kind.named(name) for name in labels.names]
    places = {thing.label: thing.locations[frame] for thing in scene.objects} if scene else {}
    if scene and places.keys() >= set(labels.names):
        camera = np.array(scene.camera or USUAL_POSITION)
        distances = np.array([np.linalg.norm(places[name] - camera) for name in labels.names])
        holders = dict(zip(places, scene.containers()[frame], strict=True))
        distances[[holders[name] >= 0 for name in labels.names]] = np.inf
    else:
        distances = -boxes[:, 3]  # What stands lower in the picture is nearer.
    shares = _shares_in_view(boxes, kinds, distances) * (sides(boxes).min(axis=1) >= 3)
    clear = shares >= CLEAR_SHARE
    names = tuple(kind.name for kind, is_clear in zip(kinds, clear, strict=True) if is_clear)
    return Example(load, FRAME_SIZE, boxes[clear], names, boxes[~clear & (shares >= HIDDEN_SHARE)])


def _shares_in_view(boxes: Floats, kinds: Sequence[Kind], distances: Floats) -> Floats:
    """By painting each shape's rough outline into its box, from the farthest to the nearest."""
    owners = np.zeros(FRAME_SIZE[::-1], np.uint8)
    wholes = np.ones(len(boxes))
    for number in np.argsort(-distances).tolist():
        corners = boxes[number, :2] + _outline(kinds[number].shape) * (sides(boxes[number]) - 1)
        cv2.fillConvexPoly(owners, np.rint(corners).astype(np.int32), (number + 1,))
        wholes[number] = np.count_nonzero(owners == number + 1) or 1
    return np.bincount(owners.ravel(), minlength=len(boxes) + 1)[1:] / wholes


def _outline(shape: str) -> Floats:
    """In shares of its box, as CATER's camera sees it."""
    angles = np.linspace(0, math.pi, 7)
    bottom = np.column_stack([0.5 + np.cos(angles) / 2, np.sin(angles)])
    bulge = {"cone": 0.22, "cube": 0.18, "cylinder": 0.25}.get(shape, 0.5)
    bottom[:, 1] = 1 - bulge + bulge * bottom[:, 1]
    return np.vstack([bottom, [(0.5, 0)] if shape == "cone" else 1 - bottom])


def _frame(split: Split, name: str, index: int) -> Image:
    return split.open_video(name).frame(index).image
