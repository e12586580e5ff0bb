"""From a plan to rows. Only the stretches whose sightings or corrections changed are redone."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stillthere.core.estimates import Estimate
from stillthere.core.prompts import Correction
from stillthere.core.rows import TrackedFrame
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning import make_reasoner
from stillthere.results.result import Result
from stillthere.tracking.loop import on_frame
from stillthere.tracking.projects.file import inputs_to_json
from stillthere.tracking.projects.plan import Plan
from stillthere.tracking.projects.scenes import Scene
from stillthere.tracking.projects.sheltering import shelter_names, sheltered
from stillthere.tracking.solving import MARGIN_FRAMES, SURELY_SEEN, windows
from stillthere.video import Video

Question = tuple[str, int, bool, tuple[FrameSightings, ...], tuple[Correction, ...]]
"""The reasoner, the target, whether hindsight fits in memory, the sightings, the corrections."""


class ProjectSolver:
    """Remembers the answers that its last result was made of."""

    def __init__(self, video: Video) -> None:
        self._video = video
        self._earlier: dict[Question, list[Estimate]] = {}
        self._answers: dict[Question, list[Estimate]] = {}

    def solve(self, plan: Plan) -> Result:
        project = plan.project
        self._earlier, self._answers = self._answers, {}
        columns = [
            sheltered(dict(self._estimates(scene, project.settings.model)), scene.thing, project)
            for scene in plan.scenes
        ]
        self._earlier = {}
        names = plan.names() | shelter_names(project)
        indexes = sorted({index for scene in plan.scenes for index in scene.frames})
        frames = [_tracked(index, plan, columns, names) for index in indexes]
        meta = {
            "source": str(project.video),
            "mode": "hindsight",
            "complete": not plan.needs,
            "settings": {
                "fps": project.fps,
                **inputs_to_json(project),
                **project.settings.to_json(),
            },
            "frames": len(frames),
            "warnings": list(self._video.damage),
        }
        return Result(frames, self._video.size, self._video.fps, meta)

    def _estimates(self, scene: Scene, model: str) -> Iterator[tuple[int, Estimate]]:
        for frames in filter(None, scene.passes()):
            seen = (frame.find(scene.id) for frame in frames)
            seen_at = (at for at, own in enumerate(seen) if own and own.score >= SURELY_SEEN)
            for start, end, fits in windows(seen_at, len(frames)):
                first = max(start - MARGIN_FRAMES, 0)
                window = tuple(frames[first : end + MARGIN_FRAMES])
                low, high = sorted((window[0].index, window[-1].index))
                told = tuple(each for each in scene.corrections if low <= each.frame <= high)
                answer = self._answer((model, scene.id, fits, window, told))
                for at in range(start, end):
                    yield frames[at].index, answer[at - first]

    def _answer(self, question: Question) -> list[Estimate]:
        model, target, in_hindsight, frames, told = question
        answer = self._answers.get(question) or self._earlier.get(question)
        if answer is None:
            reasoner = make_reasoner(model, [target])
            if in_hindsight:
                solved = reasoner.hindsight(frames, told)
            else:
                solved = [reasoner.update(frame, on_frame(told, frame.index)) for frame in frames]
            answer = [estimates[target] for estimates in solved]
        self._answers[question] = answer
        return answer


def _tracked(
    index: int, plan: Plan, columns: Sequence[dict[int, Estimate]], names: dict[int, str]
) -> TrackedFrame:
    present = [pair for pair in zip(plan.scenes, columns, strict=True) if index in pair[1]]
    targets = {scene.id for scene in plan.scenes}
    holders, rows = {}, []
    for scene, column in present:
        estimate, frame = column[index], scene.frames[index]
        for seen in frame.sightings:
            name = names[seen.id]
            if seen.id not in targets and (name not in holders or seen.id in estimate.holders):
                holders[name] = seen.box
        own = TrackedFrame.from_estimates(index, frame.time, {scene.id: estimate}, names)
        rows.append(replace(own.rows[0], target=scene.thing.name))
    holders |= {each.name: each.box for each in plan.project.with_role("shelter") if each.box}
    return TrackedFrame(index, rows[0].time, tuple(rows), holders)
