"""Reason again about sightings that are already there."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.core.progress import no_progress
from stillthere.core.prompts import Correction
from stillthere.formats.sightings import read_sightings
from stillthere.formats.spool import frames_spool
from stillthere.results.result import Result
from stillthere.tracking.pointing import checked_corrections
from stillthere.tracking.solving import Solver, joined


def reason(
    sightings: Result | AnyPath,
    *,
    live: bool = False,
    model: str = "belief",
    corrections: Sequence[Correction] = (),
) -> Result:
    """Work the rows out again without the video: in another mode, or with corrections.

    `sightings` is a result of `track`, or a file from `--sightings`.
    """
    earlier = sightings if isinstance(sightings, Result) else _unsolved(sightings)
    seen = earlier.sightings
    if seen is None or not seen.frames or not seen.targets:
        raise InputError(
            f"{sightings} holds no sightings of a target.\n"
            "Store them with `stillthere track --sightings FILE`."
        )
    size = seen.frames[0].size
    corrections = checked_corrections(corrections, seen.targets, size)
    solver = Solver(model, seen.targets, seen.names, corrections)
    if live:
        frames = frames_spool()
        frames.extend(solver.live(seen.frames))
    else:
        backwards = solver.hindsight(seen.backwards) if seen.backwards else ()
        frames = joined(solver.hindsight(seen.frames), backwards, 0, no_progress)
    settings = {"model": model, "corrections": [asdict(each) for each in corrections]}
    meta = {
        **earlier.meta,
        "mode": "live" if live else "hindsight",
        "settings": {**earlier.meta.get("settings", {}), **settings},
    }
    return Result(frames, size, earlier.fps, meta, seen)


def _unsolved(path: AnyPath) -> Result:
    return Result([], meta={"source": str(path)}, sightings=read_sightings(path))
