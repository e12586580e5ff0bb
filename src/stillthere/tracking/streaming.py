"""Track a camera, a stream or a pipe, and write each row as it comes."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import TextIO

from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.core.outputs import STANDARD_OUTPUT, AnyPath
from stillthere.core.progress import Progress
from stillthere.core.rows import Row, TrackedFrame
from stillthere.formats.rows import RecordWriter, format_of, row_to_record
from stillthere.formats.sightings import StoredSightings
from stillthere.formats.spool import frames_spool, sightings_spool
from stillthere.results.result import Result
from stillthere.tracking.job import Job
from stillthere.tracking.loop import Loop
from stillthere.video import VideoWarning
from stillthere.video.stream import Skipped, Stream

PREDICTION_HALF_LIFE_S = 1.0
LONGEST_PREDICTION_S = 0.5


def track_stream(
    job: Job,
    output: AnyPath | None,
    progress: Progress,
    *,
    format: str | None = None,
    watch: Callable[[Frame, TrackedFrame], None] | None = None,
) -> Result:
    """Run until the stream ends or Ctrl-C. Until then the .meta.json says `"complete": false`."""
    # The models load first: a stream that is open goes on meanwhile, and the target moves.
    loop = Loop(job.pointing, job.settings)
    stream = Stream(job.video, job.fps)
    try:
        checked = job.within(stream.size)
    except InputError:
        stream.close()
        raise
    if checked.pointing != job.pointing:  # A box was cut to the picture.
        loop = Loop(checked.pointing, job.settings)
    job = replace(checked, live=True)
    meta = job.describe(stream.name)
    frames, sightings = frames_spool(), sightings_spool()
    latest: list[TrackedFrame] = []
    side = job.settings.longest_side(stream.size)
    with ExitStack() as files, suppress(KeyboardInterrupt):
        for frame in stream.frames(job.frame, job.end, longest_side=side):
            if isinstance(frame, Skipped):
                tracked = predicted(latest, frame.number, frame.time)
            else:
                # A correction on a skipped frame falls to the next one that is looked at.
                since = latest[-1].index if latest else frame.index - 1
                due = [each for each in job.corrections if since < each.frame <= frame.index]
                seen, tracked = loop.step(frame, [replace(c, frame=frame.index) for c in due])
                sightings.append(seen)
                latest = [*latest[-1:], tracked]
                if watch:
                    watch(frame, tracked)
            if output is not None:
                if not frames:
                    Result([], stream.size, stream.fps, {**meta, "complete": False}).save_meta(
                        output
                    )
                    file = _open_in_place(output, files)
                    writer = RecordWriter(file, format or format_of(output))
                writer.write(map(row_to_record, tracked.rows))
                file.flush()
            frames.append(tracked)
            progress("tracking", len(frames), job.end and job.end - job.frame)
    if not frames:
        raise InputError(f"{stream.name} ended before frame {job.frame}.\nChoose an earlier one.")
    damage = []
    if stream.failure:
        damage.append(f"{stream.name} broke off at frame {frames[-1].index}: {stream.failure}.")
        warnings.warn(damage[0], VideoWarning, stacklevel=2)
    meta |= {
        "models": loop.revisions,
        "frames": len(frames),
        "skipped_frames": max(len(frames) - len(sightings), 0),
        "warnings": damage,
    }
    stored = StoredSightings(sightings, [], job.pointing.targets, dict(job.pointing.names))
    result = Result(frames, stream.size, stream.fps, meta, stored)
    if output is not None:
        result.save_meta(output)
    return result


def predicted(latest: list[TrackedFrame], index: int, time: float) -> TrackedFrame:
    """Rows for a frame that was not looked at, from the last two that were."""
    before, last = latest[0], latest[-1]
    ahead_s = time - last.time
    step_s = last.time - before.time
    steps = min(ahead_s, LONGEST_PREDICTION_S) / step_s if step_s > 0 else 0.0

    def carried_on(earlier: Row, row: Row) -> Row:
        box = row.box
        # A change of holder or a reveal is a jump, which says nothing of speed.
        if box and earlier.box and earlier.holders == row.holders:
            dx, dy = box.center_x - earlier.box.center_x, box.center_y - earlier.box.center_y
            box = box.moved(dx * steps, dy * steps)
        confidence = row.confidence * 0.5 ** (ahead_s / PREDICTION_HALF_LIFE_S)
        return replace(row, frame=index, time=time, box=box, confidence=confidence)

    return TrackedFrame(index, time, tuple(map(carried_on, before.rows, last.rows)))


def _open_in_place(output: AnyPath, files: ExitStack) -> TextIO:
    if str(output) in STANDARD_OUTPUT:
        return sys.stdout
    return files.enter_context(Path(output).open("w", encoding="utf-8", newline=""))
