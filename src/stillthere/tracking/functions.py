"""Track a whole input in one call. Each function only makes a project, and runs it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from stillthere.core.boxes import UNBOUNDED
from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.core.progress import Progress
from stillthere.core.prompts import Correction
from stillthere.core.questions import StoredSightings
from stillthere.core.regions import Scale
from stillthere.formats.sightings import read_sightings
from stillthere.reasoning import make_reasoner
from stillthere.reasoning.solver.solving import solve
from stillthere.results.result import Result
from stillthere.sources.settings import MakeSource
from stillthere.tracking.concluding import result_of
from stillthere.tracking.corrections import (
    by_name,
    checked_corrections,
    correction_to_json,
    correction_within,
)
from stillthere.tracking.keywords import outputs_of, project_of
from stillthere.tracking.marks import Frames, Places
from stillthere.tracking.project_file import read_project
from stillthere.tracking.run import run
from stillthere.video.opening import VideoSource

Corrections = Iterable[Correction | str]


def track(
    video: VideoSource,
    box: Places = None,
    *,
    point: Places = None,
    holders: Places = None,
    shelters: Places = None,
    zones: Places = None,
    scale: Scale | str | None = None,
    detector: Any = None,
    target: str | Sequence[str] | None = None,
    min_score: float | None = None,
    frame: Frames = 0,
    end: int | None = None,
    live: bool = False,
    fps: float | None = None,
    output: AnyPath | None = None,
    masks: AnyPath | None = None,
    refine: bool | None = None,
    resume: bool = False,
    force: bool = False,
    corrections: Corrections = (),
    progress: Progress | None = None,
    model: str = "belief",
    segmenter: AnyPath | None = None,
    backbone: AnyPath | None = None,
    device: str = "auto",
    quality: str = "default",
    source: MakeSource | str | None = None,
) -> Result:
    """Follow what is pointed at through a video, also while it is hidden.

    Args:
        video: A file, a folder of images (with `fps`), an array or an iterable of RGB frames, a
            stream's URL, a pipe, or "camera:0".
        box: (x1, y1, x2, y2) in pixels of the upright picture, a list of them, or a dict by name.
        point: (x, y) on the object, in the same three forms.
        holders: Boxes of things that may come to hide a target, so that they have names.
        shelters: Fixed places to hide in, by name: a box, a circle (x, y, radius) or a polygon.
        zones: Places of the same shapes, for the result's measures.
        scale: Two points and their true distance, as "X1,Y1,X2,Y2=30cm", for the measures.
        detector: In place of boxes and points: a taught detector, its file, or a function from an
            RGB image to what `BoxTracker.update` takes.
        target: The detector's class to follow, or several. Its other classes may be holders.
            Without it, all that a function finds is followed.
        min_score: A detector's weaker boxes continue an object but never start one.
        frame: The frame that the boxes and points refer to, or a dict of frames by name.
        end: Stop before this frame.
        live: Use no later frame for any row, and begin at `frame`. Streams are always live.
        fps: A folder's or an array's frame rate. For a file, it replaces the timestamps.
        output: Save the result here, and keep a checkpoint beside it while running.
        masks: A folder, for an indexed PNG of each frame's visible pixels.
        refine: Make the masks finer, as `refine_masks` does. Unless told, only with `masks`.
        resume: Go on from that checkpoint, if there is one.
        force: Replace an output that was not made from this input.
        corrections: What a person knows to be true on certain frames.
        progress: Called with a stage's name, the frames done and the total. Raise in it to cancel.
        model: The reasoner's name, or a file of weights that `stillthere train` wrote.
        segmenter: SAM 2.1's name on the Hugging Face hub, or a folder that holds it.
        backbone: A folder with the network that the detector was taught with.
        device: "auto", "cpu", "cuda" or "mps".
        quality: "default", or "best" to run the segmenter on every frame.
        source: Makes a source of sightings of your own, in place of the built-in one.
    """
    options = locals()
    return run(project_of(options), outputs_of(options), progress)


def track_detections(
    detections: Any,
    video: VideoSource | None = None,
    *,
    fps: float | None = None,
    size: Sequence[int] | None = None,
    shelters: Places = None,
    zones: Places = None,
    scale: Scale | str | None = None,
    count: int | None = None,
    live: bool = False,
    end: int | None = None,
    detections_format: str | None = None,
    keep_ids: bool = True,
    min_score: float | None = None,
    stride: int | None = None,
    first_frame: int | None = None,
    score_scale: str | None = None,
    sparse: bool = True,
    output: AnyPath | None = None,
    resume: bool = False,
    force: bool = False,
    corrections: Corrections = (),
    progress: Progress | None = None,
    model: str = "belief",
) -> Result:
    """Follow every object in a detector's boxes, also while it is hidden.

    The arguments that are not listed here are those of `track`.

    Args:
        detections: A MOT, COCO, CVAT or CSV file, a folder of YOLO labels, a DataFrame with the
            CSV's columns, or a function from an RGB image to boxes.
        video: The video that they were found in, for the camera's motion and the objects' looks.
        fps: Frames a second, where no video, seqinfo.ini or time column gives them.
        size: The picture's width and height, likewise.
        count: How many objects there are, as in an arena. There are then never more ids.
        detections_format: "mot", "csv", "coco", "cvat" or "yolo", where the file does not tell.
        keep_ids: Keep the file's identities, if it has any.
        min_score: Weaker detections continue an object but never start one. 0.3 by default.
        stride: The detector looked at every nth frame only. By default the boxes show it.
        first_frame: The number that the file has for the video's first frame.
        score_scale: "percent" or "log-odds", or "probability" to clip scores to 0 and 1.
        sparse: False gives every object a row on every frame, also before it came and after.
    """
    options = locals()
    if detections is None:
        raise InputError("No detections were given.\nGive a path, a DataFrame or a function.")
    return run(project_of(options), outputs_of(options), progress)


def track_project(
    path: AnyPath,
    video: VideoSource | None = None,
    *,
    end: int | None = None,
    live: bool = False,
    output: AnyPath | None = None,
    masks: AnyPath | None = None,
    refine: bool | None = None,
    resume: bool = False,
    force: bool = False,
    corrections: Corrections = (),
    device: str = "auto",
    progress: Progress | None = None,
    source: MakeSource | str | None = None,
) -> Result:
    """The result of a project file, with its corrections. The keywords are those of `track`.

    Sightings that are stored beside the project are used, and those that are missing are added.
    With a `video`, the project is a set-up for that one, and its corrections are left out.
    """
    options = locals()
    project = read_project(path)
    project = project if video is None else project.as_set_up()
    return run(project_of(options, project), outputs_of(options), progress)


def reason(
    sightings: Result | AnyPath,
    *,
    live: bool = False,
    model: str | None = None,
    corrections: Corrections = (),
) -> Result:
    """Work the rows out again without the video: in another mode, or with more corrections.

    `sightings` is a result of tracking, or a file from `--sightings`. The run's own shelters,
    corrections and model still hold.
    """
    if isinstance(sightings, str | os.PathLike):
        earlier = Result([], meta={"source": str(sightings)}, sightings=read_sightings(sightings))
    elif isinstance(sightings, Result):
        earlier = sightings
    else:
        raise InputError(f"{sightings!r} holds no sightings.\nGive a result, or their file.")
    seen = earlier.sightings
    if seen is None or not seen.frames or not (seen.question.targets or seen.question.crowd):
        raise InputError(
            f"{sightings} holds no sightings of a target.\n"
            "Store them with `stillthere track --sightings FILE`."
        )
    size = seen.frames[0].size
    added = _corrections_for(earlier, seen, corrections)
    question = replace(seen.question, model=model or seen.question.model).corrected(added)
    make_reasoner(question.model, ())
    seen = replace(seen, question=question)
    settings = {
        **earlier.meta.get("settings", {}),
        "model": question.model,
        "shelters": {
            question.name_of(k): list(own.numbers) for k, own in question.shelters.items()
        },
        "corrections": [correction_to_json(question.by_name(own)) for own in question.corrections],
    }
    meta = {
        **{key: own for key, own in earlier.meta.items() if key not in ("odds", "request")},
        "mode": "live" if live else "hindsight",
        "settings": settings,
    }
    return result_of(
        seen, solve(seen, live), meta, None if size == UNBOUNDED else size, earlier.fps
    )


def _corrections_for(
    earlier: Result, seen: StoredSightings, given: Corrections
) -> list[Correction]:
    """By name, and checked against the run's frames."""
    objects = earlier.meta.get("settings", {}).get("objects", ())
    names = {**seen.question.names, **{entry["id"]: entry["name"] for entry in objects}}
    last = seen.frames[-1]
    told = [by_name(correction, names) for correction in checked_corrections(given)]
    if (frame := max((correction.frame for correction in told), default=0)) > last.index:
        raise InputError(
            f"A correction is on frame {frame}, and the last is {last.index}.\nFrames count from 0."
        )
    return [correction_within(correction, last.size) for correction in told]
