"""The result of the project as it stood at one moment, and all that the page asks of it."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from stillthere.results.result import Result
from stillthere.results.whereabouts import frame_at
from stillthere.tracking.planning import Plan
from stillthere.web.answers import Answers
from stillthere.web.changes import Json
from stillthere.web.views import frame_view, masks_view


@dataclass(frozen=True)
class Solution:
    version: str
    plan: Plan
    result: Result

    def overview(self) -> Json:
        ids, plan = self._ids, self.plan
        return {
            "version": self.version,
            "frames": [frame_view(frame, ids) for frame in self.result.frames],
            "doubts": self._doubts() if plan.is_followed else [],
            "said": {
                f"{ids[str(said.target)]} {said.frame}": self._answers.words_for(said)
                for said in plan.project.corrections
            },
            "isComplete": not plan.needs,
            "isFollowed": plan.is_followed,
        }

    def details(self, index: int) -> Json:
        """By target, what is too bulky to send for all frames at once."""
        frame = frame_at(self.result, index)
        targets = {
            self._ids[row.target]: {**self._answers.on(frame, row), "masks": masks_view(row)}
            for row in (frame.rows if frame else ())
            if frame
        }
        return {"version": self.version, "frame": index, "targets": targets}

    def measures(self) -> Json:
        figures = self.result.measures() if self.result.frames else []
        return {
            "version": self.version,
            "figures": [
                [self._ids[own.target], own.measure, own.place, own.value, own.unit]
                for own in figures
            ],
        }

    def _doubts(self) -> list[Json]:
        """Worst first. Of two that are judged on one frame, the worse stands for both."""
        doubts: dict[tuple[str, int], Json] = {}
        for doubt in self.result.review():
            frame = self._answers.frame_to_judge(doubt)
            stretch = {"first": doubt.first_frame, "last": max(doubt.last_frame, frame)}
            own = {"target": self._ids[doubt.target], "frame": frame, "reason": doubt.reason}
            doubts.setdefault((doubt.target, frame), own | stretch)
        return list(doubts.values())

    @cached_property
    def _ids(self) -> dict[str, int]:
        return {mark.name: mark.id for mark in self.plan.project.with_role("target")}

    @cached_property
    def _answers(self) -> Answers:
        return Answers(self.result, self.plan.project)
