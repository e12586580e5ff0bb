"""One open video: its project, its pictures, its result and the work under way."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stillthere.core.errors import InputError, StillthereError
from stillthere.core.outputs import AnyPath, check_outputs
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import SteerableSource
from stillthere.reasoning.solver.hindsight import Memo
from stillthere.reasoning.solver.solving import solve
from stillthere.results.result import Result
from stillthere.tracking import project_file
from stillthere.tracking.concluding import describe, result_of
from stillthere.tracking.footage import Footage
from stillthere.tracking.planning import Plan
from stillthere.tracking.project import Project
from stillthere.tracking.run import Run, recordings_of
from stillthere.video import open_video
from stillthere.web.editor import Editor
from stillthere.web.pictures import Pictures
from stillthere.web.views import frame_view
from stillthere.web.worker import Job, Worker


@dataclass(frozen=True, slots=True)
class Solution:
    version: str
    plan: Plan
    result: Result


class Session:
    def __init__(self, project: Project) -> None:
        self._footage = footage = Footage(project)
        if not (footage.pictures and footage.setup.is_pointed):
            raise InputError(
                f"{project.path} does not point at things in a recorded video, as the page does.\n"
                "Run it with `stillthere track`."
            )
        self.video = video = footage.pictures
        project = replace(project, fingerprint=video.fingerprint()).within(video.size)
        self.editor = Editor(project, video.size)
        self.pictures = Pictures(video)
        self.worker = Worker()
        self._recordings = recordings_of(project, footage)
        self._memo = Memo()
        self._solution: Solution | None = None
        self._frame_count: int | None = None
        self._scratch = TemporaryDirectory(prefix="stillthere-", ignore_cleanup_errors=True)
        self.scratch = Path(self._scratch.name)
        self._solving, self._outlining = threading.Lock(), threading.Lock()
        threading.Thread(target=self._count_frames, name="counter", daemon=True).start()

    @classmethod
    def open(
        cls, given: AnyPath, path: Path | None = None, fps: float | None = None, **settings: Any
    ) -> Session:
        """Open a video or a project. `settings` that are not None replace the project's own."""
        if project_file.is_project(given):
            if path is not None:
                raise InputError(f"{given} is a project already.\nLeave out --project.")
            path, project = Path(given), project_file.read_project(given)
        else:
            video = open_video(given, fps) if not Path(given).is_dir() else None
            path = path or project_file.default_path(given)
            check_outputs([path], [given])
            project = project_file.read_project(path) if path.exists() else Project(path=path)
            project = replace(project, video=video.path if video else Path(given))
        if not project_file.is_project(path):
            raise InputError(f"{path} is no name for a project.\nEnd it in .json.")
        chosen = {key: value for key, value in settings.items() if value is not None}
        own = replace(project.settings, **chosen)
        session = cls(replace(project, fps=fps or project.fps, settings=own))
        if path.exists() and (
            replace(own, device="auto"),
            fps or project.fps,
            Path(project.video).resolve(),
        ) != _as_stored(path):
            session.editor.save()
        return session

    def close(self) -> None:
        self.worker.close()
        self.pictures.close()
        self._scratch.cleanup()

    @property
    def version(self) -> str:
        """Changes whenever the result may have."""
        return f"{self.editor.revision}-{self.scratch.name}-{self._recordings.version()}"

    def state(self, job_id: str = "", since: int = 0) -> dict[str, Any]:
        """`since` counts the live frames that the page already has of the job `job_id`."""
        video, job = self.video, self.worker.job
        return {
            "video": {
                "name": Path(video.name).absolute().name,
                "fingerprint": self.editor.project.fingerprint,
                "width": video.size.width,
                "height": video.size.height,
                "fps": video.fps,
                "frames": self._frame_count or video.frame_count_hint or 1,
                "warnings": list(video.damage),
                "projectPath": str(self.editor.path.absolute()),
            },
            # Before the version, so that a job that is seen to be done has its sightings counted.
            "job": job and job.to_json(since if job.id == job_id else 0),
            "project": self.editor.to_json(),
            "version": self.version,
        }

    def change(self, request: dict[str, Any]) -> dict[str, Any]:
        if "objects" not in request:
            raise InputError("The change has no 'objects'.\nSend them all.")
        earlier = self.editor.project
        project = project_file.with_inputs(earlier, request, "The change").within(self.video.size)
        if project.last_frame > earlier.last_frame:
            self.pictures.get(project.last_frame)  # Refuses a frame past the end.
        return self.editor.change(request.get("revision"), project)

    def solution(self) -> Solution:
        with self._solving:
            version = self.version
            if self._solution is None or self._solution.version != version:
                plan = Plan(self.editor.project, self._recordings, can_point=True)
                self._solution = Solution(version, plan, self._result_of(plan))
            return self._solution

    def outline(self, index: int, place: dict[str, Any]) -> dict[str, Any]:
        """What pointing there would select."""
        if "box" not in place and "point" not in place:
            raise InputError("An outline needs a box or a point.\nGive one of them.")
        given = {key: place.get(key) for key in ("box", "point", "clicks")}
        bare = replace(self.editor.project, corrections=())
        (mark,) = project_file.with_inputs(bare, {"objects": [given]}, "The place").marks
        prompt = mark.within(self.video.size).prompt(1)
        frame = self.video.frame(
            index, longest_side=self._footage.setup.longest_side(self.video.size)
        )
        with self._outlining:
            box, polygons = next(iter(self._previewer.outlines(frame, prompt)), (None, []))
        return {
            "box": box and [round(float(edge), 2) for edge in box],
            "polygons": [polygon.round(1).tolist() for polygon in polygons],
        }

    def track(self, job: Job) -> None:
        ids: dict[str, int] = {}

        def current() -> Project:
            # A pass keeps the names that it began with, whatever is renamed meanwhile.
            project = self.editor.project
            ids.update((target.name, target.id) for target in project.with_role("target"))
            return project

        def watch(frame: TrackedFrame) -> None:
            if frame.rows:
                job.live.append(frame_view(frame, ids))

        Run(current(), job.report, self._footage).complete(current, self._recordings, watch)
        job.report("looking back", job.done, job.total)
        self.solution()

    def _result_of(self, plan: Plan) -> Result:
        footage, seen = self._footage, plan.sightings
        meta = describe(replace(plan.project, live=False), footage.facts, footage.setup)
        meta |= {"complete": not plan.needs, "warnings": list(self.video.damage)}
        return result_of(seen, solve(seen, False, memo=self._memo), meta, footage.size, footage.fps)

    @cached_property
    def _previewer(self) -> SteerableSource:
        return self._footage.setup.make((), 1)

    def _count_frames(self) -> None:
        # This also finds the key frames, which makes every later jump quick.
        with suppress(StillthereError, OSError):  # The request for a frame reports the same.
            self._frame_count = self.video.count()


def _as_stored(path: Path) -> tuple[object, ...]:
    stored = project_file.read_project(path)
    return stored.settings, stored.fps, stored.video
