"""Run a detector over an LA-CATER split, and write a perception folder."""

from __future__ import annotations

import json
from contextlib import closing
from functools import lru_cache, partial
from pathlib import Path

import numpy as np

from stillthere.batch.executor import run_jobs
from stillthere.core.errors import InputError
from stillthere.core.outputs import atomic_path, atomic_text
from stillthere.core.progress import Progress, no_progress
from stillthere.detection.base import Detector, check_min_score
from stillthere.detection.loading import load_detector
from stillthere.detection.running import detect_frames
from stillthere.formats.cater_classes import KINDS, SNITCH_CLASS
from stillthere.formats.cater_files import read_json
from stillthere.formats.lacater import FRAME_COUNT, FRAME_SIZE, Perception, perception_bytes
from stillthere.formats.versions import stamp
from stillthere.research.splits import Split

MANIFEST = "detector.json"
_CLASS_IDS = {kind.name: class_id for class_id, kind in enumerate(KINDS)}
_CLASS_IDS["snitch"] = SNITCH_CLASS


def write_perception(
    split: Split,
    detector_path: Path,
    folder: Path,
    *,
    min_score: float | None = None,
    limit: int | None = None,
    backbone: str | None = None,
    workers: int | None = None,
    progress: Progress = no_progress,
) -> int:
    """Gives the number of videos. Those that are done are kept, so a second call goes on."""
    check_min_score(min_score)
    if not (names := split.labelled_names()[:limit]):
        raise InputError(f"{split.folder} has no labels.\nName a split, such as test_data.")
    for name in names:
        split.pictures_path(name)
    detector = load_detector(detector_path, backbone=backbone)
    if strange := [name for name in detector.classes if name not in _CLASS_IDS]:
        raise InputError(
            f"{detector_path} finds {strange[0]!r}, which is no class of LA-CATER.\n"
            "Teach one on a split: stillthere teach train_data"
        )
    _claim(folder, stamp("perception", 1) | {"detector": detector.revision, "min_score": min_score})
    missing = [name for name in names if not (folder / f"{name}.pkl").exists()]
    job = partial(
        _write_one, split, (detector_path, backbone, detector.revision), folder, min_score
    )
    with closing(run_jobs(job, missing, workers=workers)) as videos:
        for done, _ in enumerate(videos, len(names) - len(missing) + 1):
            progress("detecting", done, len(names))
    return len(names)


def _claim(folder: Path, manifest: dict[str, object]) -> None:
    path = folder / MANIFEST
    if path.exists() and read_json(path) == manifest:
        return
    if folder.is_file() or any(file != path for file in folder.glob("[!.]*")):
        raise InputError(
            f"{folder} holds something other than this detector's results at this --min-score.\n"
            "Choose another folder with -o, or delete that one."
        )
    with atomic_text(path) as file:
        file.write(json.dumps(manifest, indent=2) + "\n")


@lru_cache(maxsize=1)
def _loaded(path: Path, backbone: str | None, revision: str) -> Detector:
    """Once for each worker."""
    detector = load_detector(path, backbone=backbone)
    if detector.revision != revision:
        raise InputError(f"{path} changed during the run.\nRun it again, into a new folder.")
    return detector


def _write_one(
    split: Split,
    source: tuple[Path, str | None, str],
    folder: Path,
    min_score: float | None,
    name: str,
) -> None:
    perception, video = Perception([], []), split.open_video(name)
    to_labels = np.tile(np.divide(FRAME_SIZE, video.size), 2)
    with closing(video.frames(0, FRAME_COUNT)) as frames:
        for _, found in detect_frames(frames, _loaded(*source), min_score):
            perception.boxes.append(found.boxes * to_labels)
            perception.classes.append(np.array([_CLASS_IDS[n] for n in found.labels], np.int64))
    if len(perception.boxes) < FRAME_COUNT:
        raise InputError(
            f"{video.path} is short: it has {len(perception.boxes)} of {FRAME_COUNT} frames.\n"
            "Copy or render it again."
        )
    with atomic_path(folder / f"{name}.pkl") as scratch:
        scratch.write_bytes(perception_bytes(perception))
