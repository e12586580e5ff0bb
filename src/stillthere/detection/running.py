"""Run a detector over a video or a folder of images, and write what it finds."""

from __future__ import annotations

import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.core.outputs import AnyPath, atomic_text, check_outputs
from stillthere.core.progress import Progress, no_progress
from stillthere.detection.base import Detections, Detector, check_min_score
from stillthere.detection.loading import as_detector
from stillthere.formats.box_files import WRITERS
from stillthere.formats.box_table import BoxTable, Entry, Picture
from stillthere.video import Video, open_video
from stillthere.video.base import Frames
from stillthere.video.folder import ImageFolder
from stillthere.video.images import read_image

FORMATS = {".json": "coco", ".txt": "mot", ".csv": "csv"}
STANDARD_OUTPUT = "-"


def detect(
    video: AnyPath,
    detector: Detector | AnyPath,
    output: AnyPath | None = None,
    *,
    format: str | None = None,
    min_score: float | None = None,
    fps: float | None = None,
    end: int | None = None,
    backbone: AnyPath | None = None,
    progress: Progress | None = None,
) -> list[Detections]:
    """Find a detector's classes on every frame.

    Args:
        video: A file, or a folder of images of any sizes.
        detector: One that was taught, or its file.
        output: Also write the boxes here.
        format: "coco", "mot" (which has no classes) or "csv". By default the suffix tells.
        min_score: Keep what scores this or more, in place of what passes the detector's threshold.
        fps: The frame rate to record, for a folder or for a file with wrong timestamps.
        end: Stop before this frame.
        backbone: A folder with the backbone's weights, where they cannot be had by their name.
        progress: Called with a stage's name, the frames done and the total. Raise in it to cancel.
    """
    check_min_score(min_score)
    if end is not None and end < 1:
        raise InputError(f"--end {end} leaves no frames.\nGive the first frame to leave out.")
    is_timed = fps is not None or not Path(video).is_dir()
    footage = open_video(video, fps if is_timed else 1)
    if output is not None:
        format = _chosen_format(output, format)
        inputs = [*files_of(footage), None if isinstance(detector, Detector) else detector]
        check_outputs([None if str(output) in STANDARD_OUTPUT else output], inputs)
    detector, report = as_detector(detector, backbone), progress or no_progress

    results, pictures, times = [], [], {}
    total = min(filter(None, (footage.frame_count_hint, end)), default=None)
    with closing(_frames(footage, end, detector.longest_side)) as frames:
        for frame, found in detect_frames(frames, detector, min_score):
            results.append(found)
            pictures.append(Picture(_name(footage, frame.index), frame.size))
            times[frame.index] = frame.time
            report("detecting", len(results), total and max(total, len(results)))
    report("detecting", len(results), len(results))
    if output is not None and format is not None:
        rate, times = (footage.fps, times) if is_timed else (None, {})
        entries, labels = _entries(results), detector.classes
        table = BoxTable(entries, len(results), footage.size, rate, labels, {}, pictures, times)
        _write(table, output, format)
    return results


def detect_frames(
    frames: Iterable[Frame], detector: Detector, min_score: float | None = None
) -> Iterator[tuple[Frame, Detections]]:
    """A picture that repeats the last, as in animations and screen recordings, costs nothing."""
    last: Frame | None = None
    for frame in frames:
        if last is None or not np.array_equal(frame.image, last.image):
            found = detector.detect(frame, min_score)
        last = frame
        yield frame, found


def files_of(video: Video) -> list[Path]:
    if isinstance(video, ImageFolder):
        return [video.path / name for name in video.frame_names]
    return [video.path]


def _frames(video: Video, end: int | None, longest_side: int) -> Frames:
    if not isinstance(video, ImageFolder):
        yield from video.frames(0, end, longest_side=longest_side)
        return
    for index, file in enumerate(files_of(video)[:end]):
        image = read_image(file)
        yield Frame(index, index / video.fps, image, Size(*image.shape[1::-1]))


def _name(video: Video, index: int) -> str:
    return video.frame_names[index] if isinstance(video, ImageFolder) else f"{index:06d}.jpg"


def _chosen_format(output: AnyPath, format: str | None) -> str:
    by_name = "coco" if str(output) in STANDARD_OUTPUT else FORMATS.get(Path(output).suffix.lower())
    if (format := format or by_name) is None or format not in FORMATS.values():
        cause = f"There is no format {format!r}" if format else f"{output} does not tell a format"
        raise InputError(f"{cause}.\nEnd the name in .json, or give --format coco, mot or csv.")
    return format


def _entries(results: list[Detections]) -> list[Entry]:
    return [
        Entry(frame, Box(*box), score, label)
        for frame, found in enumerate(results)
        for box, score, label in zip(
            found.boxes.tolist(), found.scores.tolist(), found.labels, strict=True
        )
    ]


def _write(table: BoxTable, output: AnyPath, format: str) -> None:
    if str(output) in STANDARD_OUTPUT:
        return WRITERS[format](table, sys.stdout)
    with atomic_text(output) as file:
        WRITERS[format](table, file)
