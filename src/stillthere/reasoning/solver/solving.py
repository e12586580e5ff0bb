"""The rows that follow from a run's sightings."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby

from stillthere.core.progress import Progress, no_progress
from stillthere.core.questions import StoredSightings
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings
from stillthere.formats.spool import Spool, frames_spool
from stillthere.reasoning.shelters import Shelters
from stillthere.reasoning.solver.crowds import Solved, solve_crowd
from stillthere.reasoning.solver.facts import as_absolute, is_relative
from stillthere.reasoning.solver.hindsight import Memo, TargetSolver
from stillthere.reasoning.solver.live import LiveSolver, tracked_frame
from stillthere.reasoning.solver.masking import with_whole_masks
from stillthere.reasoning.solver.relinking import Relinker
from stillthere.reasoning.solver.sheltering import with_shelters
from stillthere.reasoning.solver.skipping import filled_in, without_skipped


@dataclass(slots=True)
class Solution:
    frames: Spool[TrackedFrame] = field(default_factory=frames_spool)
    votes: dict[int, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    """For each object, how often it was seen as each class."""
    skipped: int = 0
    """How many frames nobody looked at."""

    def count_classes(self, seen: FrameSightings | None) -> None:
        for each in seen.sightings if seen else ():
            if each.label is not None:
                self.votes[each.id][each.label] += 1

    def add_live(self, solver: LiveSolver, tracked: TrackedFrame) -> None:
        self.frames.append(tracked)
        self.skipped += any(row.is_skipped for row in tracked.rows)
        self.count_classes(solver.identified)


def solve(
    seen: StoredSightings, live: bool, progress: Progress = no_progress, memo: Memo | None = None
) -> Solution:
    solution = Solution()
    if live:
        solver, no_objects = LiveSolver(seen.question), dict.fromkeys(seen.question.retraced)
        for frame in seen.frames:
            solution.add_live(solver, solver.update(frame.renumbered(no_objects)))
        return solution
    looked, question = without_skipped(seen), seen.question
    solution.skipped = len(seen.frames) - len(looked.frames)
    total = len(seen.frames) + (seen.frames[0].index if seen.backwards and seen.frames else 0)

    def rows() -> Iterator[TrackedFrame]:
        for frame, estimates in _hindsight(with_absolute_facts(looked, memo), memo):
            solution.count_classes(frame)
            followed = {k: own for k, own in estimates.items() if question.follows(k, frame.index)}
            yield tracked_frame(frame, followed, question)

    for tracked in rows() if looked is seen else filled_in(rows(), seen.frames):
        solution.frames.append(tracked)
        progress("hindsight", len(solution.frames), max(total, len(solution.frames)))
    if not seen.question.crowd:
        solution.frames = frames_spool().filled(with_whole_masks(solution.frames, live=False))
    return solution


def with_absolute_facts(seen: StoredSightings, memo: Memo | None) -> StoredSightings:
    """A swap speaks of the rows as they were with all the other corrections."""
    question = seen.question
    facts = [fact for fact in question.corrections if not is_relative(fact)]
    for fact in filter(is_relative, question.corrections):
        so_far = replace(seen, question=replace(question, corrections=tuple(facts)))
        rows = next((own for at, own in _hindsight(so_far, memo) if at.index >= fact.frame), {})
        taken = {(other.target, other.frame) for other in facts}
        facts += [new for new in as_absolute(fact, rows) if (new.target, new.frame) not in taken]
    return replace(seen, question=replace(question, corrections=tuple(facts)))


def _hindsight(seen: StoredSightings, memo: Memo | None) -> Solved:
    if not seen.frames:
        return
    if seen.question.crowd:
        yield from solve_crowd(seen, memo)
        return
    if seen.question.corrections or seen.question.retraced:
        seen = Relinker(seen).relinked()
    question, shelters = seen.question, Shelters(seen.question.shelters)
    columns = {target: TargetSolver(seen, target, memo).column() for target in question.targets}
    heads = {target: next(column, None) for target, column in columns.items()}
    for frame in _in_order_of_time(seen):
        estimates: Estimates = {}
        for target, head in heads.items():
            if head and head[0] == frame.index:
                estimates[target], heads[target] = head[1], next(columns[target], None)
        if estimates:
            yield with_shelters(frame, question, shelters), estimates


def _in_order_of_time(seen: StoredSightings) -> Iterator[FrameSightings]:
    """A frame that both passes looked at has what either saw."""
    merged = heapq.merge(seen.frames, reversed(seen.backwards), key=lambda frame: frame.index)
    for _, (frame, *others) in groupby(merged, lambda frame: frame.index):
        more = (each for other in others for each in other.sightings if not frame.find(each.id))
        yield replace(frame, sightings=(*frame.sightings, *more)) if others else frame
