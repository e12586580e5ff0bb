"""Where a target may be on one frame."""

from __future__ import annotations

from bisect import bisect_left
from typing import TYPE_CHECKING

from stillthere.core.errors import InputError
from stillthere.core.rows import Row, TrackedFrame
from stillthere.results.descriptions import LOOK_ALIKES
from stillthere.results.footage import ANY_FPS
from stillthere.results.odds import Answer, answers_on, recalled

if TYPE_CHECKING:
    from stillthere.results.result import Result

LOOKING_S = 0.5


def frame_at(result: Result, index: int) -> TrackedFrame | None:
    frames = result.frames
    at = bisect_left(frames, index, key=lambda frame: frame.index)
    return frames[at] if at < len(frames) and frames[at].index == index else None


def holder_words(result: Result, row: Row) -> str:
    """What a person would call the innermost holder of a row, as it takes the target."""
    holder = row.holders[0]
    if not holder.isdigit():
        return holder
    # A holder's look-alikes are looked for only once it hides something, and that takes a moment.
    last = row.frame + LOOKING_S * (result.fps or ANY_FPS)
    soon = (o for o in result.odds.get(row.target, ()) if row.frame < o.first_frame <= last)
    later = [a for odds in soon for a in odds.answers if a.description.endswith(LOOK_ALIKES)]
    now = where(result, row.target, row.frame)
    answers = sorted([*now, *later], key=lambda each: not each.description.endswith(LOOK_ALIKES))
    return next((each.label for each in answers if each.name == holder), holder)


def where(result: Result, target: str, index: int) -> list[Answer]:
    result.rows(target)  # It refuses a name that is no target's.
    frame = frame_at(result, index)
    if frame is None or all(row.target != target for row in frame.rows):
        own = [row.frame for row in result.rows(target)]
        raise InputError(
            f"{target!r} has no row on frame {index}.\nChoose a frame from {own[0]} to {own[-1]}."
        )
    row = frame[target]
    is_saved_row = not (row.candidates or frame.holders)
    stored = recalled(result.odds.get(target, ()), row) if is_saved_row else []
    return stored or answers_on(frame, row, result.describer)
