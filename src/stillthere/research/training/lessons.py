"""A split as the arrays that training draws its batches from."""

from __future__ import annotations

import hashlib
import zlib
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillthere.batch.executor import Workers, run_jobs
from stillthere.core.outputs import atomic_path
from stillthere.core.progress import Progress, no_progress
from stillthere.formats.cater_files import require_file
from stillthere.formats.lacater import FRAME_COUNT, FRAME_SIZE, read_labels, read_perception
from stillthere.reasoning.learned.architectures import ROWS
from stillthere.reasoning.learned.rows import Seating, as_table
from stillthere.research.perceptions import TARGET, to_sightings
from stillthere.research.splits import Split
from stillthere.research.training.detector_errors import DetectorErrors

Lessons = NDArray[np.void]
"""A `LESSON` for each video, mapped from a file so that runs side by side share it."""
LESSON = np.dtype(
    [
        ("rows", np.int16, (FRAME_COUNT, ROWS, 6)),
        ("boxes", np.float32, (FRAME_COUNT, 4)),
        ("subtasks", np.int8, FRAME_COUNT),
    ]
)
ROW_UNITS = np.array([*FRAME_SIZE, *FRAME_SIZE, 1, 1], np.float32)
"""Rows are kept in whole pixels, which is all that a perception file holds."""
_CACHE_VERSION = 1
_VIDEOS_A_JOB = 50


@dataclass(frozen=True, slots=True)
class Material:
    """Where a model's inputs come from. With `errors`, they are drawn onto this perception."""

    split: Split
    perception: Path
    errors: DetectorErrors | None = None
    limit: int | None = None


def prepare_lessons(
    material: Material, cache: Path, workers: Workers = None, progress: Progress = no_progress
) -> Path:
    """The file of a split's lessons. One that was made from the same files is kept."""
    subtasks = material.split.subtasks(material.perception)
    names = list(subtasks)[: material.limit]
    path = cache / f"lessons-{_fingerprint(material, names)}.npy"
    if path.exists():
        return path
    lots = [names[start : start + _VIDEOS_A_JOB] for start in range(0, len(names), _VIDEOS_A_JOB)]
    jobs = run_jobs(partial(_lessons, material), lots, workers=workers)
    with atomic_path(path) as scratch, scratch.open("wb") as file, closing(jobs) as results:
        header = {"descr": LESSON.descr, "fortran_order": False, "shape": (len(names),)}
        np.lib.format.write_array_header_1_0(file, header)
        done = 0
        for lot, lessons in zip(lots, results, strict=True):
            lessons["subtasks"] = [subtasks[name] for name in lot]
            file.write(lessons.tobytes())
            progress(f"reading {material.split.folder.name}", done := done + len(lot), len(names))
    return path


def open_lessons(path: Path) -> Lessons:
    return np.load(path, mmap_mode="r")


def lessons_checksum(lessons: Lessons) -> int:
    return zlib.crc32(lessons.view(np.uint8).data)


def _fingerprint(material: Material, names: Sequence[str]) -> str:
    split = material.split
    files = [material.perception / f"{name}.pkl" for name in names]
    files += [*map(split.labels_path, names), *sorted(split.annotations_path("").iterdir())]
    facts: list[Any] = [_CACHE_VERSION]
    for file in files:
        require_file(file)
        facts.append((file.name, (status := file.stat()).st_size, status.st_mtime_ns))
    digest = hashlib.sha256(repr(facts).encode())
    if errors := material.errors:
        measured: list[NDArray[Any]] = [errors.cases, errors.outcomes, errors.offsets]
        for values in measured + [boxes for video in errors.strays for boxes in video.boxes]:
            digest.update(values.tobytes())
    return digest.hexdigest()[:16]


def _lessons(material: Material, names: Sequence[str]) -> Lessons:
    lessons = np.zeros(len(names), LESSON)
    for place, name in enumerate(names):
        labels = read_labels(material.split.labels_path(name))
        perception = read_perception(material.perception / f"{name}.pkl")
        if material.errors:
            perception = material.errors.draw(labels, perception, name)
        frames, seating = to_sightings(perception, with_classes=True).frames, Seating(TARGET)
        table = as_table(frames, [seating.seat(frame.sightings) for frame in frames])
        lessons["rows"][place] = np.rint(table * ROW_UNITS)
        lessons["boxes"][place] = labels.snitch_boxes
    return lessons
