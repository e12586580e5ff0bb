"""Rows for the frames that nobody looked at: a camera ran ahead, or a detector took every nth."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from stillthere.core.boxes import blend
from stillthere.core.questions import StoredSightings
from stillthere.core.rows import Row, TrackedFrame
from stillthere.core.sightings import FrameSightings
from stillthere.formats.sightings import sightings_spool
from stillthere.reasoning.solver.masking import masks_at

HALF_LIFE_S = 1.0
LONGEST_PREDICTION_S = 0.5


def predicted(latest: Sequence[TrackedFrame], index: int, time: float) -> TrackedFrame:
    """From the last two frames that were looked at."""
    if not latest:
        return TrackedFrame(index, time)
    before, last = latest[0], latest[-1]
    ahead_s, step_s = time - last.time, last.time - before.time
    steps = min(ahead_s, LONGEST_PREDICTION_S) / step_s if step_s > 0 else 0.0
    earlier = {row.target: row for row in before.rows}

    def carried_on(row: Row) -> Row:
        box, other = row.box, earlier.get(row.target)
        # A change of holder or a reveal is a jump, which says nothing of speed.
        if box and other and other.box and other.holders == row.holders:
            dx, dy = box.center_x - other.box.center_x, box.center_y - other.box.center_y
            box = box.moved(dx * steps, dy * steps)
        confidence = row.confidence * 0.5 ** (ahead_s / HALF_LIFE_S)
        row = replace(row, masks=masks_at(row, box))
        return replace(row, frame=index, time=time, box=box, confidence=confidence, is_skipped=True)

    return TrackedFrame(index, time, tuple(map(carried_on, last.rows)), last.holders)


def without_skipped(seen: StoredSightings) -> StoredSightings:
    """A correction on a skipped frame goes to the one before, whose row that frame repeats.

    Where something else is known of the target on that one, it goes to the one after.
    """
    if not any(frame.is_skipped for frame in seen.frames):
        return seen
    kept = sightings_spool().filled(frame for frame in seen.frames if not frame.is_skipped)
    question, facts = seen.question, []
    taken = {*question.starts.items(), *((own.target, own.frame) for own in question.corrections)}
    for fact in question.corrections:
        place = bisect_right(kept, fact.frame, key=lambda frame: frame.index)
        around = [frame.index for frame in kept[max(place - 1, 0) : place + 1]]
        free = [index for index in around if (fact.target, index) not in taken]
        is_skipped = (
            fact.frame not in around and seen.frames[0].index <= fact.frame <= seen.frames[-1].index
        )
        facts.append(replace(fact, frame=free[0]) if is_skipped and free else fact)
        taken.add((fact.target, facts[-1].frame))
    return replace(seen, frames=kept, question=replace(question, corrections=tuple(facts)))


def filled_in(
    solved: Iterable[TrackedFrame], frames: Iterable[FrameSightings]
) -> Iterator[TrackedFrame]:
    """The solved frames, and between them the skipped ones of `frames`."""
    skipped = ((frame.index, frame.time) for frame in frames if frame.is_skipped)
    waiting = next(skipped, None)
    latest: list[TrackedFrame] = []
    for after in solved:
        while waiting and waiting[0] < after.index:
            yield _between(latest[-1], after, *waiting) if latest else TrackedFrame(*waiting)
            waiting = next(skipped, None)
        yield after
        latest = [*latest[-1:], after]
    while waiting:
        yield predicted(latest, *waiting)
        waiting = next(skipped, None)


def _between(before: TrackedFrame, after: TrackedFrame, index: int, time: float) -> TrackedFrame:
    share = (index - before.index) / (after.index - before.index)
    later = {row.target: row.box for row in after.rows}

    def moved(row: Row) -> Row:
        end = later.get(row.target)
        box = blend(row.box, end, share) if row.box and end else row.box
        return replace(
            row, frame=index, time=time, box=box, is_skipped=True, masks=masks_at(row, box)
        )

    return TrackedFrame(index, time, tuple(map(moved, before.rows)), before.holders)
