"""Teach a detector in one call."""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path

from stillthere.core.errors import InputError, refuse
from stillthere.core.outputs import AnyPath
from stillthere.core.progress import Progress, no_progress
from stillthere.detection.backbones import open_backbone
from stillthere.detection.base import Detector
from stillthere.detection.cater import refuse_to_learn
from stillthere.detection.embedding_detector import EmbeddingDetector
from stillthere.detection.examples import (
    NO_EXAMPLES,
    Example,
    Marks,
    labelled_examples,
    marked_examples,
)
from stillthere.detection.loading import as_detector
from stillthere.formats.claims import Origin, claim, digest_of
from stillthere.video import open_video

METHODS = ("embedding", "rcnn")
LABEL_SUFFIXES = (".json", ".xml", ".txt", ".csv")


def teach(
    source: AnyPath,
    boxes: Marks | None = None,
    *,
    labels: AnyPath | None = None,
    base: Detector | AnyPath | None = None,
    output: AnyPath | None = None,
    method: str | None = None,
    backbone: AnyPath | None = None,
    minutes: float | None = None,
    first_frame: int | None = None,
    stride: int | None = None,
    force: bool = False,
    progress: Progress | None = None,
) -> Detector:
    """Learn to find classes of objects. Mark every one in a picture: the rest is background.

    Args:
        source: A video, an image or a folder of images. Or labels that lead to their images.
        boxes: By frame and by class, (x1, y1, x2, y2) or a list of them: {36: {"cup": [...]}}.
        labels: In place of `boxes`, a COCO, CVAT, MOT or CSV file, or a folder of YOLO labels.
        base: A detector to add these classes or examples to. It is not changed.
        output: Save the detector here.
        method: "embedding", or "rcnn" for Faster R-CNN, which needs the rcnn extra.
        backbone: A name on the Hugging Face hub or a folder. For "rcnn", also a file of weights.
        minutes: How long to train "rcnn".
        first_frame: The number that the labels have for the video's first frame.
        stride: The vid_stride with which ultralytics wrote the labels.
        force: Replace an output that is not `base`, and was not taught from the same.
        progress: Called with a stage's name, the steps done and the total. Raise in it to cancel.
    """
    return teach_from(
        read_examples(Path(source), boxes, labels, first_frame, stride),
        base=base,
        output=output,
        method=method,
        backbone=backbone,
        minutes=minutes,
        force=force,
        progress=progress,
        inputs=[source, labels],
    )


def teach_from(
    examples: Sequence[Example],
    *,
    base: Detector | AnyPath | None = None,
    output: AnyPath | None = None,
    method: str | None = None,
    backbone: AnyPath | None = None,
    minutes: float | None = None,
    force: bool = False,
    progress: Progress | None = None,
    inputs: Sequence[AnyPath | None] = (),
) -> Detector:
    names = sorted({label for example in examples for label in example.labels})
    if not names:
        raise InputError(NO_EXAMPLES)
    files = {*inputs, *(example.file for example in examples)}
    # Teaching the same classes from the same source again is how examples are mended.
    origin = Origin(digest_of("detector", [own and Path(own).resolve() for own in inputs], names))
    is_base = (
        output
        and isinstance(base, str | os.PathLike)
        and Path(base).resolve() == Path(output).resolve()
    )
    with claim([output], origin, inputs=files, force=force or bool(is_base)):
        detector = _learned(
            examples, names, base, method, backbone, minutes, progress or no_progress
        )
        if output is not None:
            detector.save(output)
    return detector


def _learned(
    examples: Sequence[Example],
    names: Sequence[str],
    base: Detector | AnyPath | None,
    method: str | None,
    backbone: AnyPath | None,
    minutes: float | None,
    report: Progress,
) -> Detector:
    old = None if base is None else as_detector(base, backbone)
    refuse_to_learn(old)
    method = method or (old.method if old else METHODS[0])
    _check_method(method, old, minutes)
    classes = list(dict.fromkeys([*(old.classes if old else ()), *names]))
    if method == "rcnn":
        from stillthere.detection.rcnn import train_rcnn

        return train_rcnn(examples, classes, backbone, old, minutes, report)
    from stillthere.detection.lessons import learn

    known = old if isinstance(old, EmbeddingDetector) else None
    frozen = known.backbone if known else open_backbone(backbone)
    return learn(examples, classes, frozen, known, report)


def read_examples(
    source: Path,
    boxes: Marks | None,
    labels: AnyPath | None,
    first_frame: int | None = None,
    stride: int | None = None,
) -> list[Example]:
    if labels is None:
        refuse({"--first-frame": first_frame, "--stride": stride}, "goes with --labels")
    if boxes and labels is not None:
        raise InputError("Both boxes and labels were given.\nTeach one, then add the other to it.")
    if not source.exists():
        raise InputError(f"{source} does not exist.\nName a video, images or labels.")
    if boxes:
        return marked_examples(open_video(source, fps=1), boxes)
    if labels is not None:
        images = source if source.is_dir() else open_video(source, fps=1)
        return labelled_examples(labels, images, first_frame, stride)
    holds_labels = source.is_dir() and any(source.rglob("*.txt"))
    if boxes is None and (holds_labels or source.suffix.lower() in LABEL_SUFFIXES):
        return labelled_examples(source)
    raise InputError(NO_EXAMPLES)


def _check_method(method: str, base: Detector | None, minutes: float | None) -> None:
    if method not in METHODS:
        raise InputError(f"There is no method {method!r}.\nUse {' or '.join(METHODS)}.")
    if base and base.method != method:
        raise InputError(f"That detector's method is {base.method}.\nLeave out --method.")
    if minutes is not None and method != "rcnn":
        raise InputError("--minutes is for --method rcnn.\nLeave it out.")
    if minutes is not None and not 0 < minutes < 10**6:
        raise InputError(f"--minutes {minutes:g} is no time to train in.\nGive a number above 0.")
