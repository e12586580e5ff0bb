"""Look at the video again, backwards from each reveal that the live run did not foresee."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from math import dist

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.frames import Frame
from stillthere.core.prompts import Prompt
from stillthere.core.questions import Question, StoredSightings
from stillthere.core.rows import Row, TrackedFrame
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.sightings import sightings_spool
from stillthere.formats.spool import Spool
from stillthere.reasoning.solver.solving import solve
from stillthere.tracking.footage import Footage
from stillthere.tracking.loop import Loop

SHORTEST_ABSENCE_S, LONGEST_LOOK_S = 0.2, 20.0
CLEAR_WITHIN_S = 1.0
CLEAR_VISIBILITY, CLEAR_CONFIDENCE = 0.8, 0.8
FORESEEN_SIZES = 2.0


@dataclass(frozen=True, slots=True)
class Reveal:
    """The places are in the pass: where the absence began, where it ended, and a clear view."""

    target: int
    start: int
    end: int
    clear: int
    box: Box
    was_foreseen: bool


def revisited(
    footage: Footage, sightings: Spool[FrameSightings], question: Question, free_id: int
) -> Spool[FrameSightings]:
    """A forward pass's sightings, with what was missed on the way added as `revisited`."""
    if question.model != "belief":
        return sightings
    live = solve(StoredSightings(sightings, (), question), live=True).frames
    reveals = [r for key in question.targets for r in _reveals(key, question, live)]
    waiting, found = sorted(reveals, key=lambda reveal: reveal.start), sightings_spool()
    added: dict[int, list[Sighting]] = {}
    for place, frame in enumerate(sightings):
        while waiting and waiting[0].start == place:
            reveal = waiting.pop(0)
            for at, seen in _looked_back(footage, sightings, reveal, question, free_id):
                added.setdefault(at, []).append(seen)
                free_id = max(free_id, seen.id + 1)
        found.append(replace(frame, revisited=tuple(added.pop(place, ()))))
    return found


def _reveals(target: int, question: Question, live: Sequence[TrackedFrame]) -> Iterator[Reveal]:
    name, shelters = question.name_of(target), set(map(question.name_of, question.shelters))
    start, last = 0, None
    for place, frame in enumerate(live):
        row = next((row for row in frame.rows if row.target == name), None)
        if row is None:
            continue
        if row.state is not State.VISIBLE:
            start, last = start if last else place, row
        elif last:
            clear = _first_clear_view(name, live, place)
            if clear is not None and row.time - live[start].time >= SHORTEST_ABSENCE_S:
                while row.time - live[start].time > LONGEST_LOOK_S:
                    start += 1
                box, was_foreseen = live[clear][name].box, _was_foreseen(last, row)
                # What comes out of a cover shows bit by bit. What is whole at once was missed.
                # The time in a shelter is a measure, so there the first sliver counts too.
                is_exit = not shelters.isdisjoint(last.holders)
                if box and (clear == place or not was_foreseen or is_exit):
                    yield Reveal(target, start, place, clear, box, was_foreseen or is_exit)
            last = None


def _first_clear_view(name: str, live: Sequence[TrackedFrame], start: int) -> int | None:
    for place in range(start, len(live)):
        row = live[place][name]
        if row.state is not State.VISIBLE or row.time - live[start].time > CLEAR_WITHIN_S:
            break
        if row.visibility > CLEAR_VISIBILITY and row.confidence > CLEAR_CONFIDENCE:
            return place
    return None


def _was_foreseen(hidden: Row, shown: Row) -> bool:
    if hidden.box is None or shown.box is None:
        return hidden.state is State.OUTSIDE and shown.visibility < CLEAR_VISIBILITY
    return dist(hidden.box.center, shown.box.center) < FORESEEN_SIZES * shown.box.area**0.5


def _looked_back(
    footage: Footage,
    sightings: Sequence[FrameSightings],
    reveal: Reveal,
    question: Question,
    free_id: int,
) -> list[tuple[int, Sighting]]:
    """The target until it vanishes and, if its reveal was a surprise, whatever it came out of."""
    first, target = sightings[0].index, reveal.target
    start, prompt = first + reveal.clear, Prompt(target, reveal.box.clipped(footage.size))
    alone = Question((target,), shelters=question.shelters)
    loop = Loop(footage.setup, alone, [(start, prompt)], start, free_id, is_backwards=True)
    found, is_in_view = [], True
    with closing(footage.frames(start, first + reveal.start, is_backwards=True)) as frames:
        for frame in frames:
            assert isinstance(frame, Frame)
            place = frame.index - first
            try:
                seen, tracked = loop.step(frame)
            except InputError:  # SAM makes out nothing in the box, so there is no more to learn.
                break
            is_in_view &= tracked.rows[0].state is State.VISIBLE
            if seen.is_cut or (reveal.was_foreseen and not is_in_view):
                break
            known = [other.box for other in sightings[place].sightings if other.id != target]
            for each in seen.sightings if place < reveal.end else ():
                is_wanted = is_in_view if each.id == target else not reveal.was_foreseen
                if is_wanted and all(each.box.iou(box) < 0.6 for box in known):
                    found.append((place, replace(each, in_front_of=(), might_be=())))
    return found
