"""From solved rows to a `Result` that says how it was made."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from stillthere.core.boxes import Size
from stillthere.core.estimates import State
from stillthere.core.questions import StoredSightings
from stillthere.core.rows import Row, TrackedFrame
from stillthere.formats.claims import digest_of
from stillthere.formats.spool import frames_spool
from stillthere.reasoning.solver.solving import Solution
from stillthere.results.result import Result
from stillthere.sources.setup import Setup
from stillthere.tracking.project import Project


def describe(project: Project, facts: Mapping[str, Any], setup: Setup) -> dict[str, Any]:
    """What the meta file says before there are any rows."""
    mode = "live" if project.live else "hindsight"
    settings = project.describe() | setup.describe()
    # Moving or copying the video keeps this, and so does another device.
    request = digest_of(facts["input"].split()[-1], mode, {**settings, "device": None})
    return {"complete": True, **facts, "mode": mode, "settings": settings, "request": request}


def result_of(
    seen: StoredSightings,
    solution: Solution,
    meta: dict[str, Any],
    size: Size | None,
    fps: float | None,
) -> Result:
    frames: Sequence[TrackedFrame] = solution.frames
    meta = {**meta, "frames": len(frames), "skipped_frames": solution.skipped}
    if seen.question.crowd:
        votes = solution.votes.items()
        meta["classes"] = {seen.question.name_of(k): own.most_common(1)[0][0] for k, own in votes}
        meta["frame_count"] = frames[-1].index + 1 if frames else 0
        if meta.get("settings", {}).get("sparse") is False:
            frames = frames_spool().filled(_dense(frames, meta["mode"] == "live"))
    return Result(frames, size, fps, meta, seen)


def _dense(frames: Sequence[TrackedFrame], is_live: bool) -> Iterator[TrackedFrame]:
    """A row for every object on every frame. What left stays outside, and so was what came in."""
    nearest: dict[str, Row] = {}
    for row in () if is_live else (row for frame in frames for row in frame.rows):
        nearest.setdefault(row.target, row)
    for frame in frames:
        own = {row.target: row for row in frame.rows}
        nearest |= own
        rows = (own.get(name) or _absent(row, frame) for name, row in nearest.items())
        yield replace(frame, rows=tuple(rows))


def _absent(nearest: Row, frame: TrackedFrame) -> Row:
    if nearest.state is State.OUTSIDE:
        return replace(nearest, frame=frame.index, time=frame.time)
    return Row(frame.index, frame.time, nearest.target, None, State.LOST)
