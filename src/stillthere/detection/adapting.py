"""Let a detector learn from unlabelled video."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath, atomic_path
from stillthere.core.progress import Progress, no_progress
from stillthere.detection.base import Detector
from stillthere.detection.cater import refuse_to_learn
from stillthere.detection.embedding_detector import EmbeddingDetector
from stillthere.detection.harvest import Harvest, harvest
from stillthere.detection.loading import as_detector
from stillthere.detection.sheet import SUFFIXES, write_sheet
from stillthere.formats.claims import Origin, claim, digest_of
from stillthere.video import Video, open_video


def adapt(
    detector: Detector | AnyPath,
    videos: AnyPath | Sequence[AnyPath],
    output: AnyPath | None = None,
    *,
    sheet: AnyPath | None = None,
    grow: bool = False,
    fps: float | None = None,
    backbone: AnyPath | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Detector:
    """A new detector, refitted to what this one finds steadily in videos that have no labels.

    Args:
        detector: One that was taught, or its file. It is not changed.
        videos: Files, or folders of images (with `fps`).
        output: Save the new detector here.
        sheet: Where to draw what it learned from. By default a .png beside `output`.
        grow: Also add prototypes for views that match poorly. US patent 9,805,264 claims that step.
        fps: A folder's frame rate. For a file, it replaces the timestamps.
        backbone: A folder with the backbone's weights, where they cannot be had by their name.
        force: Replace outputs that were not made from this detector and these videos.
        progress: Called with a stage's name, the steps done and the total. Raise in it to cancel.
    """
    paths = [videos] if isinstance(videos, str | os.PathLike) else list(videos)
    if not paths:
        raise InputError("There is no video to learn from.\nName at least one.")
    footage = [open_video(path, fps) for path in paths]
    sheet = sheet or (output and sheet_beside(output))
    if sheet and Path(sheet).suffix.lower() not in SUFFIXES:
        raise InputError(f"The sheet {sheet} is not named as a picture.\nEnd it in .png or .jpg.")
    base = None if isinstance(detector, Detector) else detector
    inputs = [base, *(file for video in footage for file in video.files)]
    digests = [video.digest() for video in footage] if output or sheet else []
    origin = Origin(digest_of("adapted", base and Path(base).resolve(), digests))
    with claim([output, sheet], origin, inputs=inputs, force=force), ExitStack() as files:
        new, found = _adapted(
            as_detector(detector, backbone), footage, grow, progress or no_progress
        )
        if sheet:
            write_sheet(found, files.enter_context(atomic_path(sheet)))
        if output is not None:
            new.save(output)
    return new


def _adapted(
    old: Detector, footage: Sequence[Video], grow: bool, report: Progress
) -> tuple[Detector, Harvest]:
    refuse_to_learn(old)
    if grow and not isinstance(old, EmbeddingDetector):
        raise InputError("A Faster R-CNN has no prototypes.\nLeave out --grow.")

    found = harvest(old, footage, report)
    if not found.examples:
        raise InputError(
            "The detector finds nothing steadily enough in these videos to learn from.\n"
            "Mark a few objects in them: stillthere teach VIDEO --box ... --detector FILE"
        )
    if isinstance(old, EmbeddingDetector):
        from stillthere.detection.refitting import refit

        return refit(old, found.examples, grow, report), found
    from stillthere.detection.rcnn import refit_rcnn

    return refit_rcnn(old, found.examples, report), found


def sheet_beside(output: AnyPath) -> Path:
    return Path(output).with_name(f"{Path(output).stem}.sheet.png")
