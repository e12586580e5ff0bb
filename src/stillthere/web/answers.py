"""What a person can say of a target on one frame, each with the corrections that say it.

The corrections name places and marked things, never a found holder's number or "what the row
says", so they stay true when the video is tracked afresh.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterator
from itertools import takewhile
from math import dist

from stillthere.core.boxes import Box
from stillthere.core.estimates import State
from stillthere.core.prompts import Correction
from stillthere.core.rows import Row, TrackedFrame
from stillthere.reasoning.solver.facts import NEAR_PLACE_IOU, holder_at
from stillthere.results.descriptions import target_name
from stillthere.results.odds import Answer
from stillthere.results.result import Result
from stillthere.results.review import Doubt
from stillthere.results.whereabouts import frame_at
from stillthere.tracking.project import Project
from stillthere.web.changes import Json
from stillthere.web.views import edges

MOST_ANSWERS = 5
MOST_SWAPS = 2
CLEAR_VIEW = 0.8
PARTED_IOU = 0.1
LINKS = {State.OCCLUDED: "behind", State.CONTAINED: "in", State.CARRIED: "by"}


class Answers:
    def __init__(self, result: Result, project: Project) -> None:
        self._result = result
        self._ids = {mark.name: mark.id for mark in project.marks}
        self._shelters = [mark.name for mark in project.with_role("shelter")]

    def on(self, frame: TrackedFrame, row: Row) -> Json:
        """The first answer agrees with the row."""
        swaps = list(self._swaps(frame, row))[:MOST_SWAPS]
        others = [*self._holders(frame, row), *self._denial(frame, row)]
        others = others[: MOST_ANSWERS - 1 - len(swaps)]
        denial = self._not_there(frame, row)
        return {
            "words": self._state_words(frame, row),
            "answers": [self._agreement(frame, row), *others, *swaps],
            "denial": denial and self._said(row, denial),
        }

    def frame_to_judge(self, doubt: Doubt) -> int:
        """Its worst, or the first after that on which a person can tell who is who.

        That is when it comes out of a shared hiding place, or its holder and a look-alike part.
        """
        frames, target = self._result.frames, doubt.target
        start = bisect_left(frames, doubt.worst_frame, key=lambda frame: frame.index)
        later = takewhile(
            lambda frame: any(row.target == target for row in frame.rows),
            (frames[at] for at in range(start, len(frames))),
        )
        worst, others = frames[start], {own.name for own in doubt.answers if own.kind == "swap"}
        holder = worst[target].holders[:1]
        if holder and any(row.target in others and row.holders[:1] == holder for row in worst.rows):
            clear = (frame for frame in later if _is_in_plain_view(frame[target]))
        else:
            clear = (frame for frame in later if not self._is_in_a_huddle(frame, frame[target]))
        return next(clear, worst).index

    def words_for(self, said: Correction) -> str:
        """A holder is named by what is at its place now, whatever it was called then."""
        if said.kind == "swapped":
            return f"swapped with {target_name(str(said.swapped_with))}"
        if said.holder is None and said.holder_box is None:
            return "not that one" if said.not_this else said.kind
        frame = frame_at(self._result, said.frame)
        name = _name_at(said, frame) if said.holder is None else str(said.holder)
        holder = self._label(name, frame) if name and frame else name or "what you pointed at"
        return f"{'not in' if said.not_this else 'in'} {holder}"

    def _state_words(self, frame: TrackedFrame, row: Row) -> str:
        if row.state in LINKS and row.holders:
            holders = ", in ".join(self._label(name, frame) for name in row.holders)
            return f"{row.state.value} {LINKS[row.state]} {holders}"
        return "outside the picture" if row.state is State.OUTSIDE else row.state.value

    def _agreement(self, frame: TrackedFrame, row: Row) -> Json:
        # No correction says "outside": "gone" would turn it into lost.
        place = self._place(frame, row) or ({"kind": "gone"} if row.state is State.LOST else None)
        words = "It is gone" if row.state is State.LOST else "That is right"
        return _answer("right", words, [self._said(row, place)] if place else [], row.box)

    def _holders(self, frame: TrackedFrame, row: Row) -> Iterator[Json]:
        likely = {own.name: own.probability for own in self._result.where(row.target, row.frame)}
        kin = self._result.describer.look_alikes(row.holders[0], frame) if row.holders else {}
        # Something may be called visible where only its holder is.
        near = [name for name, box in frame.holders.items() if row.box and row.box.shared_area(box)]
        rest = [*self._shelters, *frame.holders] if row.state is not State.VISIBLE else []
        own = row.holders if row.state is not State.OCCLUDED else ()
        for name in dict.fromkeys([*likely, *kin, *near, *rest]):
            place = self._inside(frame, name)
            if place and name not in own and not self._is_a_shelter_again(frame, name):
                words, said = f"In {self._label(name, frame)}", [self._said(row, place)]
                yield _answer("in", words, said, frame.box_of(name), likely.get(name))

    def _denial(self, frame: TrackedFrame, row: Row) -> Iterator[Json]:
        if place := self._not_there(frame, row):
            words = "That is something else" if "box" in place else "Not in that one"
            yield _answer("not", words, [self._said(row, place)], None)

    def _swaps(self, frame: TrackedFrame, row: Row) -> Iterator[Json]:
        def away(other: Row) -> float:
            return dist(row.box.center, other.box.center) if row.box and other.box else 0.0

        for other in sorted((o for o in frame.rows if o is not row and o.box), key=away):
            if other.target in row.holders or row.target in other.holders:
                continue
            theirs, own = self._place(frame, other), self._place(frame, row)
            if theirs and theirs != own:
                said = [self._said(row, theirs), self._said(other, own or {"kind": "gone"})]
                yield _answer("swap", f"Swapped with {target_name(other.target)}", said, other.box)

    def _place(self, frame: TrackedFrame, row: Row) -> Json | None:
        is_inside = row.holders and row.state in (State.CONTAINED, State.CARRIED)
        inside = self._inside(frame, row.holders[0]) if is_inside else None
        return inside or self._at(row.box, "here")

    def _inside(self, frame: TrackedFrame, name: str) -> Json | None:
        if name in self._ids:
            return {"kind": "in", "holder": self._ids[name]}
        return self._at(frame.box_of(name), "in")

    def _not_there(self, frame: TrackedFrame, row: Row) -> Json | None:
        if row.state is State.VISIBLE:
            return self._at(row.box, "not")
        inside = self._inside(frame, row.holders[0]) if row.holders else None
        if inside and "box" in inside:
            return {"kind": "not", "in": inside["box"]}
        return inside and {**inside, "kind": "not"}

    def _at(self, box: Box | None, kind: str) -> Json | None:
        size = self._result.size
        box = box.clipped(size) if box and size else box
        # With room to spare, since the edges are rounded.
        return (
            {"kind": kind, "box": edges(box)} if box and min(box.width, box.height) > 1.1 else None
        )

    def _is_in_a_huddle(self, frame: TrackedFrame, row: Row) -> bool:
        box = frame.holders.get(row.holders[0]) if row.holders else None
        kin = self._result.describer.look_alikes(row.holders[0], frame) if box else {}
        return any(box and box.iou(other) > PARTED_IOU for other in kin.values())

    def _is_a_shelter_again(self, frame: TrackedFrame, name: str) -> bool:
        """A source outlines whatever hides a target, also what a person has drawn as a shelter."""
        box, shelters = frame.box_of(name), filter(None, map(frame.box_of, self._shelters))
        is_found = name not in self._ids
        return is_found and any(box and box.iou(own) > NEAR_PLACE_IOU for own in shelters)

    def _said(self, row: Row, place: Json) -> Json:
        return {"target": self._ids[row.target], "frame": row.frame, **place}

    def _label(self, name: str, frame: TrackedFrame) -> str:
        words = self._result.describer.describe(name, frame)
        return Answer(name, None, words).label


def _answer(
    kind: str, words: str, corrections: list[Json], box: Box | None, chance: float | None = None
) -> Json:
    return {
        "kind": kind,
        "words": words,
        "chance": chance,
        "box": edges(box),
        "corrections": corrections,
    }


def _is_in_plain_view(row: Row) -> bool:
    return row.state is State.VISIBLE and row.visibility >= CLEAR_VIEW


def _name_at(said: Correction, frame: TrackedFrame | None) -> str | None:
    if frame is None or said.holder_box is None:
        return None
    names = [*frame.holders, *(row.target for row in frame.rows if row.target != said.target)]
    boxes = {at: box for at, name in enumerate(names) if (box := frame.box_of(name))}
    at = holder_at(said.holder_box, boxes, ())
    if at is not None:
        return names[at]
    rows = (row for row in frame.rows if row.target == said.target and not said.not_this)
    return next((name for row in rows for name in row.holders), None)
