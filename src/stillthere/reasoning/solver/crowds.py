"""Hindsight for boxes that came without identities."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.questions import Question, StoredSightings
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings
from stillthere.core.trajectories import Trajectory, trajectories
from stillthere.formats.sightings import sightings_spool
from stillthere.reasoning.crowd.reasoner import CrowdReasoner
from stillthere.reasoning.solver.hindsight import Memo, TargetSolver
from stillthere.reasoning.solver.relinking import Relinker

Solved = Iterator[tuple[FrameSightings, Estimates]]
"""Each frame's objects in view, with their ids, and the estimates. In order of time."""


def solve_crowd(seen: StoredSightings, memo: Memo | None) -> Solved:
    question = seen.question
    if not question.corrections and question.model == "belief":
        return _answers(seen.frames, question)
    identified = sightings_spool().filled(frame for frame, _ in _answers(seen.frames, question))
    ids = tuple(sorted(trajectories(identified)))
    for fact in (fact for fact in question.corrections if fact.target not in ids):
        raise InputError(
            f"A correction is for target {question.name_of(fact.target)!r}, and there is none.\n"
            "Name it as the rows do."
        )
    relinker = Relinker(StoredSightings(identified, (), replace(question, targets=ids)))
    return _mended(seen, relinker, memo)


def _answers(frames: Iterable[FrameSightings], question: Question) -> Solved:
    size = next(iter(frames)).size
    for answer in CrowdReasoner(question, size).hindsight(frames):
        yield answer.sightings(question), answer.estimates


def _mended(seen: StoredSightings, relinker: Relinker, memo: Memo | None) -> Solved:
    """The crowd's own answer stands for every object that no correction touches."""
    mended = relinker.relinked()
    question, targets = mended.question, mended.question.targets
    changed = {key for change in relinker.exchanges for key in (change.one, change.other)}
    told = {fact.target for fact in question.corrections}
    asides = {
        target: _aside(mended, target, relinker.tracks[target], memo)
        for target in (told if question.model == "belief" else targets)
    }
    with_ids = sightings_spool().filled(_as_detections(own, question) for own in mended.frames)
    solutions = _answers(seen.frames, question), _answers(with_ids, question)
    for frame, (_, plain), (_, relinked) in zip(mended.frames, *solutions, strict=True):
        estimates = {key: own for key, own in plain.items() if key not in changed}
        estimates |= {key: own for key, own in relinked.items() if key in changed}
        estimates |= {key: own[frame.index] for key, own in asides.items() if frame.index in own}
        yield frame, dict(sorted(estimates.items()))


def _aside(seen: StoredSightings, target: int, track: Trajectory, memo: Memo | None) -> Estimates:
    """By frame: the absences that a person spoke of, or all of it for another model."""
    told = [fact.frame for fact in seen.question.corrections if fact.target == target]
    start = int(min([*track.frames[:1], *told]))
    alone = replace(seen, question=replace(seen.question, starts={target: start}))
    kept: Estimates = {}
    absence: Estimates = {}
    for index, estimate in TargetSolver(alone, target, memo).column():
        if seen.question.model != "belief" or index in told:
            kept[index] = estimate
        if estimate.state is not State.VISIBLE:
            absence[index] = estimate
        elif absence:
            kept |= absence if absence.keys() & told else {}
            absence = {}
    return kept | (absence if absence.keys() & told else {})


def _as_detections(frame: FrameSightings, question: Question) -> FrameSightings:
    labels = list(question.crowd.labels if question.crowd else ())
    seen = frame.sightings
    found = FrameBoxes(
        frame.index,
        frame.time,
        np.array([each.box for each in seen], float).reshape(-1, 4),
        np.array([each.score for each in seen], float),
        np.array([labels.index(each.label) if each.label else -1 for each in seen], np.int64),
        np.array([each.id for each in seen], np.int64),
        camera=frame.camera,
    )
    return replace(frame, sightings=(), detections=found)
