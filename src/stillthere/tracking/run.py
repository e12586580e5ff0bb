"""Track a whole video in one call."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

from stillthere.core.errors import InputError
from stillthere.core.outputs import STANDARD_OUTPUT, AnyPath, check_outputs, is_file_name
from stillthere.core.progress import Progress, no_progress
from stillthere.core.prompts import Correction
from stillthere.formats.meta import meta_path
from stillthere.results.result import Result
from stillthere.tracking.job import Job
from stillthere.tracking.loop import MakeSource, Settings
from stillthere.tracking.pointing import Places, Pointing
from stillthere.tracking.recorded import prints_as_it_goes, track_recorded
from stillthere.tracking.streaming import track_stream
from stillthere.video.base import IMAGE_SUFFIXES
from stillthere.video.stream import is_stream

if TYPE_CHECKING:
    from stillthere.detection.base import Detector


def track(
    video: AnyPath,
    box: Places = None,
    *,
    point: Places = None,
    holders: Places = None,
    detector: Detector | AnyPath | None = None,
    target: str | Sequence[str] | None = None,
    frame: int = 0,
    end: int | None = None,
    live: bool = False,
    fps: float | None = None,
    output: AnyPath | None = None,
    resume: bool = False,
    corrections: Sequence[Correction] = (),
    progress: Progress | None = None,
    model: str = "belief",
    segmenter: AnyPath | None = None,
    device: str = "auto",
    quality: str = "default",
    source: MakeSource | None = None,
) -> Result:
    """Follow what is pointed at through a video, also while it is hidden.

    Args:
        video: A file, a folder of images (with `fps`), a stream's URL, a pipe, or "camera:0".
        box: (x1, y1, x2, y2) in pixels of the upright picture, a list of them, or a dict by name.
        point: (x, y) on the object, in the same three forms.
        holders: Boxes of things that may come to hide a target, so that they have names.
        detector: In place of those three, a taught detector or its file.
        target: The detector's class to follow, or several. Its other classes may be holders.
        frame: The frame that the boxes and points refer to.
        end: Stop before this frame.
        live: Use no later frame for any row, and begin at `frame`. Streams are always live.
        fps: A folder's frame rate. For a file, it replaces the timestamps.
        output: Save the rows here, and keep a checkpoint beside it while running.
        resume: Go on from that checkpoint, if there is one.
        corrections: What a person knows to be true on certain frames.
        progress: Called with a stage's name, the frames done and the total. Raise in it to cancel.
        model: The reasoner's name, or a file of weights that `stillthere train` wrote.
        segmenter: SAM 2.1's name on the Hugging Face hub, or a folder that holds it.
        device: "auto", "cpu", "cuda" or "mps".
        quality: "default", or "best" to run the segmenter on every frame.
        source: Makes a source of sightings of your own, in place of the built-in perception.
    """
    if detector is not None:
        from stillthere.tracking.detector_source import DetectorSetup

        if any(given is not None for given in (box, point, holders, segmenter, source)):
            raise InputError(
                "A detector finds the objects by itself.\nGive it, or boxes and points."
            )
        source = setup = DetectorSetup.of(detector, target)
        pointing = setup.pointing
    elif target is not None:
        raise InputError("A target is a detector's class.\nGive the detector too.")
    else:
        pointing = Pointing.of(box, point, holders)
    settings = Settings(model, segmenter, device, quality, source)
    job = Job(video, pointing, frame, end, live, fps, settings, tuple(corrections))
    check_run(video, output, resume, detector=detector)
    if is_stream(video):
        return track_stream(job, output, progress or no_progress)
    with track_recorded(job, output, resume, progress or no_progress) as result:
        if output is not None and not prints_as_it_goes(job, output):
            result.save(output)
    return result


def check_run(
    video: AnyPath,
    output: AnyPath | None,
    resume: bool,
    others: Iterable[AnyPath | None] = (),
    detector: object = None,
) -> None:
    """Refuse outputs that cannot be written or would harm the input, before any work."""
    if resume and is_stream(video):
        raise InputError("A stream cannot be resumed.\nLeave out --resume.")
    outputs = [path for path in (output, *others) if path and str(path) not in STANDARD_OUTPUT]
    inputs = [video, *([detector] if isinstance(detector, str | PathLike) else [])]
    if Path(video).is_dir():
        inputs += [file for file in Path(video).iterdir() if file.suffix.lower() in IMAGE_SUFFIXES]
    check_outputs(outputs, inputs)
    if output is not None and is_file_name(output):
        check_outputs([*outputs, meta_path(output)], inputs)
