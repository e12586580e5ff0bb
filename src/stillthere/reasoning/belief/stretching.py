"""When a person names another holder than the reasoner did, that goes for the wrong stretch."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.prompts import Correction
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.belief.corrections import agrees

IMPLIED_CONFIDENCE = 0.9
"""Away from the corrected frame, the holder itself may have been mistaken for a look-alike."""
SUSPECTED = 0.02
MEETING_IOU = 0.15


Solve = Callable[[Sequence[Correction]], list[Estimates]]


def corrected(
    solve: Solve, frames: Sequence[FrameSightings], corrections: Sequence[Correction]
) -> list[Estimates]:
    """A correction that the rows agree with anyway moves none of them. It only makes them surer."""
    places = {frame.index: at for at, frame in enumerate(frames)}
    needed = [told for told in corrections if told.kind not in ("here", "in")]
    waiting = [told for told in corrections if told not in needed and told.frame in places]
    while True:
        rows = _stretched(solve, frames, needed)
        unmet = [c for c in waiting if not agrees(rows[places[c.frame]].get(c.target, LOST), c)]
        if not unmet:
            break
        needed, waiting = needed + unmet, [told for told in waiting if told not in unmet]
    if waiting:
        for row, confirmed in zip(rows, solve([*needed, *waiting]), strict=True):
            for target, own in row.items():
                if own.holders == confirmed[target].holders and own.state.is_hidden:
                    sure = max(own, confirmed[target], key=lambda estimate: estimate.confidence)
                    row[target] = replace(
                        own, confidence=sure.confidence, candidates=sure.candidates
                    )
    for told in waiting:
        own = rows[places[told.frame]][told.target]
        rows[places[told.frame]][told.target] = replace(
            own, box=told.box or own.box, confidence=1.0
        )
    return rows


def _stretched(
    solve: Solve, frames: Sequence[FrameSightings], corrections: Sequence[Correction]
) -> list[Estimates]:
    """Solve with each unforeseen holder repeated on the frames around its correction.

    That reaches to the ends of the absence, or to where the holder met the one that was believed:
    there they may have been mixed up, and what came before stays. Between two corrections that
    name different holders nothing is repeated: `solve` finds where the one gives way to the other.
    """
    rows = solve(corrections)
    places = {frame.index: at for at, frame in enumerate(frames)}
    said = {(places[c.frame], c.target): c for c in corrections if c.frame in places}
    named = {
        (at, target): rows[at][target].holders[0]
        for (at, target), told in said.items()
        if target in rows[at] and rows[at][target].holders and not told.not_this
    }
    if not named:
        return rows
    unaided = solve([told for key, told in said.items() if key not in named])
    implied: dict[tuple[int, int], Correction] = {}
    kept: list[tuple[int, int]] = []
    for (start, target), holder in named.items():
        column = [row[target] for row in unaided]
        if column[start].state is State.VISIBLE or _is_suspected(column[start], holder):
            continue
        words = {at: named.get((at, target)) for at, own in said if own == target}
        for step in (-1, 1):
            reach, beyond = _reach(frames, column, words, start, step)
            shown = (at for at in reach if frames[at].find(holder))
            implied |= {
                (at, target): Correction(target, frames[at].index, holder=holder) for at in shown
            }
            kept += [(at, target) for at in beyond]
    if implied:
        rows = solve([*corrections, *implied.values()])
    for at, target in implied:
        estimate = rows[at][target]
        rows[at][target] = replace(estimate, confidence=IMPLIED_CONFIDENCE * estimate.confidence)
    for at, target in kept:
        rows[at][target] = unaided[at][target]
    return rows


def _is_suspected(estimate: Estimate, holder: int) -> bool:
    """Then one of the reasoner's own explanations tells how it got there."""
    return holder in estimate.holders or dict(estimate.candidates).get(holder, 0) > SUSPECTED


def _reach(
    frames: Sequence[FrameSightings],
    column: Sequence[Estimate],
    words: Mapping[int, int | None],
    start: int,
    step: int,
) -> tuple[range, range]:
    """One way from a correction: the frames that it goes for, and those that stay as they were."""
    holder, end = words[start], start + step
    while 0 <= end < len(column) and end not in words and column[end].state is not State.VISIBLE:
        end += step
    absence = range(start + step, end, step)
    if holder is None or words.get(end) not in (None, holder):
        return range(0), range(0)
    if end in words or not absence:
        return absence, range(0)

    def overlap(at: int) -> float:
        """Of the named holder with the believed one, or else whether it is at that place."""
        own, box = frames[at].find(holder), column[at].box
        believed = next(filter(None, map(frames[at].find, column[at].holders)), None)
        if own and believed:
            return own.box.iou(believed.box)
        return float(bool(own and box and own.box.contains(*box.center)))

    has_ending = 0 <= end < len(column)
    runs = (
        list(run) for meets, run in groupby(absence, lambda at: overlap(at) > MEETING_IOU) if meets
    )
    meeting = next((max(run, key=overlap) for run in runs), None)
    if meeting is None or (has_ending and overlap(absence[-1]) > MEETING_IOU):
        return absence, range(0)
    return range(start + step, meeting, step), range(meeting, end, step) if has_ending else range(0)
