"""Turn what a person has marked into examples for a detector."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping, Sequence

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.names import class_of
from stillthere.core.rows import TrackedFrame
from stillthere.tracking.marks import Mark
from stillthere.web.session import Session

PLAIN_VIEW = 0.9


def examples(session: Session) -> dict[int, dict[str, list[Box]]]:
    """Boxes by frame and class: one frame for each on which something was pointed at.

    Whatever has no box there is learned as background, so the other objects' tracked boxes go in.
    """
    solution = session.solution()
    things = [thing for thing in solution.plan.project.marks if not thing.is_fixed]
    if not things:
        raise InputError("There is nothing to teach from.\nPoint at a target first.")
    tracked = {frame.index: frame for frame in solution.result.frames}
    found: dict[int, dict[str, list[Box]]] = {}
    for index in sorted({_frame_for(thing.frame, things, tracked) for thing in things}):
        classes = found[index] = defaultdict(list)
        for thing in things:
            box = _box_of(session, thing, index, tracked.get(index))
            if box and (inside := box.clipped(session.video.size)).area:
                classes[class_of(thing.name)].append(inside)
    return found


def _frame_for(marked: int, things: Sequence[Mark], tracked: Mapping[int, TrackedFrame]) -> int:
    """The nearest frame that shows what was marked, and on which every holder has a box.

    A cup is followed only from when it first hides something, yet it is in view before that.
    """

    def is_known(thing: Mark, frame: TrackedFrame) -> bool:
        if thing.frame == frame.index:
            return True
        if thing.role == "holder":
            return thing.name in frame.holders
        rows = (row for row in frame.rows if row.target == thing.name)
        return thing.frame != marked or any(row.visibility >= PLAIN_VIEW for row in rows)

    whole = (at for at, frame in tracked.items() if all(is_known(each, frame) for each in things))
    return min(whole, key=lambda at: abs(at - marked), default=marked)


def _box_of(session: Session, thing: Mark, index: int, frame: TrackedFrame | None) -> Box | None:
    if thing.frame == index:
        if thing.box and not thing.clicks:
            return thing.box
        return next((Box(*own["box"]) for own in session.outlines(index, thing.to_json())), None)
    if frame is None:
        return None
    rows = (row for row in frame.rows if row.target == thing.name)
    seen = (row.box for row in rows if row.state is State.VISIBLE)
    return frame.holders.get(thing.name) or next(seen, None)
