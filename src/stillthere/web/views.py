"""A result in the shape in which the page reads it."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping
from itertools import groupby
from typing import Any

from stillthere.core.boxes import Box
from stillthere.core.estimates import State
from stillthere.core.rows import Row, TrackedFrame
from stillthere.results.result import Result
from stillthere.tracking.planning import Plan

DOUBTFUL_BELOW = 0.8
SAME_DOUBT_S = 0.5


def result_view(result: Result, plan: Plan) -> dict[str, Any]:
    targets = [mark for mark in plan.project.with_role("target") if mark.name in result.targets]
    ids = {target.name: target.id for target in targets}
    doubts = [
        {"target": target.id, "frame": frame}
        for target in targets
        for frame in doubtful_frames(
            result.rows(target.name),
            {said.frame for said in plan.project.corrections if said.target == target.name},
        )
    ]
    return {
        "frames": [frame_view(frame, ids) for frame in result.frames],
        "doubts": sorted(doubts, key=lambda doubt: doubt["frame"]),
        "isComplete": not plan.needs,
        "isFollowed": plan.is_followed,
    }


def frame_view(frame: TrackedFrame, ids: Mapping[str, int]) -> list[Any]:
    """Lists and not objects: a long video has many of these."""
    rows = [
        [ids[row.target], row.state.value, round(row.confidence, 2), _edges(row.box), row.holders]
        for row in frame.rows
        if row.target in ids
    ]
    return [frame.index, rows, [[name, _edges(box)] for name, box in frame.holders.items()]]


def doubtful_frames(rows: Iterable[Row], corrected: Collection[int]) -> list[int]:
    """The least sure frame of each doubtful stretch, but for those that a person has judged."""
    stretches: list[list[Row]] = []
    for is_doubtful, group in groupby(rows, _is_doubtful):
        if is_doubtful:
            run = list(group)
            if stretches and run[0].time - stretches[-1][-1].time < SAME_DOUBT_S:
                stretches[-1] += run
            else:
                stretches.append(run)
    return [
        min(stretch, key=lambda row: round(row.confidence, 1)).frame
        for stretch in stretches
        if not any(stretch[0].frame - 1 <= at <= stretch[-1].frame + 1 for at in corrected)
    ]


def _is_doubtful(row: Row) -> bool:
    return row.state is State.LOST or row.confidence < DOUBTFUL_BELOW


def _edges(box: Box | None) -> list[float] | None:
    return None if box is None else [round(float(edge), 2) for edge in box]
