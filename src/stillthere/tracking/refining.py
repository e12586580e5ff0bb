"""Finer masks for a finished result. Its boxes and states stay as they are."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace

from stillthere.core.errors import InputError
from stillthere.core.masks import Mask, Masks
from stillthere.core.outputs import AnyPath
from stillthere.core.progress import Progress, no_progress
from stillthere.core.rows import TrackedFrame
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.sightings import sightings_spool
from stillthere.formats.spool import frames_spool
from stillthere.reasoning.solver.masking import with_whole_masks
from stillthere.results.exports.options import require_masks
from stillthere.results.footage import own_video
from stillthere.results.result import Result
from stillthere.sources import setup_for
from stillthere.sources.settings import Settings
from stillthere.sources.setup import Refiner
from stillthere.video import Video


def refine_masks(
    result: Result,
    video: AnyPath | Video | None = None,
    *,
    device: str = "auto",
    progress: Progress | None = None,
) -> Result:
    """The result with finer masks, from a closer look at every frame that shows a target.

    Tracking takes only as close a look as it needs. This one takes several times as long.
    `video` says where the video is, if it has moved or was no file.
    """
    require_masks(result)
    footage, settings = own_video(result, video), result.meta.get("settings")
    segmenter = settings.get("segmenter") if isinstance(settings, dict) else None
    refiner = setup_for(Settings(segmenter=segmenter, device=device)).refiner()
    return refined(result, footage, refiner, progress or no_progress)


def refined(result: Result, video: Video, refiner: Refiner | None, progress: Progress) -> Result:
    """The sightings get the finer masks too, so that reasoning about them again keeps those."""
    if refiner is None or not result.has_masks:
        return result
    finer = frames_spool().filled(_finer(result.frames, video, refiner, progress))
    frames = frames_spool().filled(with_whole_masks(finer, result.meta.get("mode") == "live"))
    if seen := result.sightings:
        forwards, backwards = (
            sightings_spool().filled(_updated(frame, result.frames, frames) for frame in own)
            for own in (seen.frames, seen.backwards)
        )
        seen = replace(seen, frames=forwards, backwards=backwards)
    meta = {**result.meta, "refined_masks": True}
    return replace(result, frames=frames, meta=meta, sightings=seen)


def _finer(
    frames: Sequence[TrackedFrame], video: Video, refiner: Refiner, progress: Progress
) -> Iterator[TrackedFrame]:
    with closing(video.frames(frames[0].index, frames[-1].index + 1)) as pictures:
        for done, frame in enumerate(frames, 1):
            picture = next((own for own in pictures if own.index == frame.index), None)
            if picture is None:
                raise InputError(
                    f"{video.name} has no frame {frame.index}, and the result has.\n"
                    "Name its own video with --video."
                )
            rows = (
                replace(row, masks=Masks(refiner(picture, row))) if row.mask else row
                for row in frame.rows
            )
            yield replace(frame, rows=tuple(rows))
            progress("refining masks", done, len(frames))


def _updated(
    seen: FrameSightings, before: Sequence[TrackedFrame], after: Sequence[TrackedFrame]
) -> FrameSightings:
    """A correction may have given a sighting to another target, so it is known by its mask."""
    place = seen.index - before[0].index
    if not (0 <= place < len(before) and before[place].index == seen.index):
        place = min(bisect_left(before, seen.index, key=lambda own: own.index), len(before) - 1)
    if before[place].index != seen.index:
        return seen
    pairs = zip(before[place].rows, after[place].rows, strict=True)
    finer: dict[Mask | None, Mask | None] = {old.mask: new.mask for old, new in pairs}

    def updated(sightings: tuple[Sighting, ...]) -> tuple[Sighting, ...]:
        return tuple(replace(each, mask=finer.get(each.mask, each.mask)) for each in sightings)

    return replace(seen, sightings=updated(seen.sightings), revisited=updated(seen.revisited))
