"""Run a detector over a video or a folder of images, and write what it finds."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import numpy as np

from stillthere.core.boxes import Box, Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.core.outputs import STANDARD_OUTPUT, AnyPath, atomic_text
from stillthere.core.progress import Progress, no_progress
from stillthere.detection.base import Detections, Detector, check_min_score
from stillthere.detection.loading import as_detector
from stillthere.formats.box_files import WRITERS
from stillthere.formats.box_table import BoxTable, Entry, Picture
from stillthere.formats.claims import Origin, claim, digest_of
from stillthere.video import Video, open_video
from stillthere.video.base import Frames
from stillthere.video.folder import ImageFolder
from stillthere.video.images import read_image

FORMATS = {".json": "coco", ".txt": "mot", ".csv": "csv"}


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
    force: bool = False,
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
        force: Replace an output that was not made from this video.
        progress: Called with a stage's name, the frames done and the total. Raise in it to cancel.
    """
    check_min_score(min_score)
    if end is not None and end < 1:
        raise InputError(f"--end {end} leaves no frames.\nGive the first frame to leave out.")
    is_timed = fps is not None or not Path(video).is_dir()
    footage = open_video(video, fps if is_timed else 1)
    format = None if output is None else _chosen_format(output, format)
    inputs = [*footage.files, None if isinstance(detector, Detector) else detector]
    origin = Origin(digest_of("detections", output and footage.digest()))
    with claim([output], origin, inputs=inputs, force=force):
        detector, report = as_detector(detector, backbone), progress or no_progress
        results, pictures = [], {}
        total = min(filter(None, (footage.frame_count_hint, end)), default=None)
        with closing(_frames(footage, end, detector.longest_side)) as frames:
            for frame, found in detect_frames(frames, detector, min_score):
                results.append(found)
                pictures[frame.index] = Picture(_name(footage, frame.index), frame.size)
                report("detecting", len(results), total and max(total, len(results)))
        report("detecting", len(results), len(results))
        if output is not None and format is not None:
            rate, labels = footage.fps if is_timed else None, detector.classes
            table = BoxTable(
                _entries(results), len(results), footage.size, rate, labels, {}, pictures
            )
            with atomic_text(output) as file:
                WRITERS[format](table, file)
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


def _frames(video: Video, end: int | None, longest_side: int) -> Frames:
    if not isinstance(video, ImageFolder):
        yield from video.frames(0, end, longest_side=longest_side)
        return
    for index, file in enumerate(video.files[:end]):
        image = read_image(file)
        yield Frame(index, index / video.fps, image, Size(*image.shape[1::-1]))


def _name(video: Video, index: int) -> str:
    return video.frame_names[index] if video.frame_names else f"{index:06d}.jpg"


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
