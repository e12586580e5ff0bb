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
from stillthere.core.prompts import Prompt
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import Source
from stillthere.reasoning import make_reasoner
from stillthere.results.result import Result
from stillthere.tracking.projects import file
from stillthere.tracking.projects.plan import Plan
from stillthere.tracking.projects.project import Project
from stillthere.tracking.projects.running import meet_needs
from stillthere.tracking.projects.solution import ProjectSolver
from stillthere.tracking.projects.takes import Takes
from stillthere.video import Video, open_video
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
    def __init__(self, path: Path, project: Project, video: Video) -> None:
        self.video = video
        self.editor = Editor(path, project, video.size)
        self.pictures = Pictures(video)
        self.worker = Worker()
        self._takes = Takes(path, project)
        self._solver = ProjectSolver(video)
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
        if file.is_project(given):
            if path is not None:
                raise InputError(f"{given} is a project already.\nLeave out --project.")
            path = Path(given)
            project, video = file.read_project(path)
        elif (path := path or file.default_path(given)).exists():
            check_outputs([path], [given])
            project, video = file.read_project(path, given)
        else:
            video = open_video(given, fps)
            project = Project(video.path, video.fingerprint(), fps)
        if not file.is_project(path):
            raise InputError(f"{path} is no name for a project.\nEnd it in .json.")
        check_outputs([path], [video.path])
        if fps not in (None, project.fps):
            project, video = replace(project, fps=fps), open_video(video.path, fps)
        chosen = {key: value for key, value in settings.items() if value is not None}
        project = replace(project, settings=replace(project.settings, **chosen))
        make_reasoner(project.settings.model, ())
        session = cls(path, project, video)
        if path.exists() and path.read_bytes() != file.project_text(project, path).encode():
            session.editor.save()
        return session

    def close(self) -> None:
        self.worker.close()
        self.pictures.close()
        self._scratch.cleanup()

    @property
    def version(self) -> str:
        """Changes whenever the result may have."""
        return f"{self.editor.revision}-{self.scratch.name}-{self._takes.version}"

    def state(self, job_id: str = "", since: int = 0) -> dict[str, Any]:
        """`since` counts the live frames that the page already has of the job `job_id`."""
        video, job = self.video, self.worker.job
        return {
            "video": {
                "name": video.path.absolute().name,
                "fingerprint": self.editor.project.fingerprint,
                "width": video.size.width,
                "height": video.size.height,
                "fps": video.fps,
                "frames": self._frame_count or video.frame_count_hint or 1,
                "warnings": list(video.damage),
                "projectPath": str(self.editor.path.absolute()),
            },
            # Before the version, so that a job that is seen to be done has its takes counted.
            "job": job and job.to_json(since if job.id == job_id else 0),
            "project": self.editor.to_json(),
            "version": self.version,
        }

    def change(self, request: dict[str, Any]) -> dict[str, Any]:
        earlier = self.editor.project
        project = file.with_inputs(earlier, request, self.video.size, "The change")
        if project.last_frame > earlier.last_frame:
            self.pictures.get(project.last_frame)  # Refuses a frame past the end.
        return self.editor.change(request.get("revision"), project)

    def solution(self) -> Solution:
        with self._solving:
            version = self.version
            if self._solution is None or self._solution.version != version:
                plan = Plan(self.editor.project, self._takes)
                self._solution = Solution(version, plan, self._solver.solve(plan))
            return self._solution

    def outline(self, index: int, place: dict[str, Any]) -> dict[str, Any]:
        """What pointing there would select."""
        if "box" not in place and "point" not in place:
            raise InputError("An outline needs a box or a point.\nGive one of them.")
        prompt = Prompt(1, *file.checked_place(place, self.video.size))
        side = self.editor.project.settings.longest_side(self.video.size)
        frame = self.video.frame(index, longest_side=side)
        with self._outlining:
            outlines = getattr(self._previewer, "outlines", None)
            box, polygons = outlines(frame, prompt)[0] if outlines else (prompt.box, [])
        return {
            "box": box and [round(float(edge), 2) for edge in box],
            "polygons": [polygon.round(1).tolist() for polygon in polygons],
        }

    def track(self, job: Job) -> None:
        ids: dict[str, int] = {}

        def current() -> Project:
            # A take keeps the names that it began with, whatever is renamed meanwhile.
            project = self.editor.project
            ids.update((target.name, target.id) for target in project.with_role("target"))
            return project

        def watch(frame: TrackedFrame) -> None:
            if frame.rows:
                job.live.append(frame_view(frame, ids))

        meet_needs(current, self.video, self._takes, job.report, watch)
        job.report("looking back", job.done, job.total)
        self.solution()

    @cached_property
    def _previewer(self) -> Source:
        return self.editor.project.settings.make_source((), 1)

    def _count_frames(self) -> None:
        # This also finds the key frames, which makes every later jump quick.
        with suppress(StillthereError, OSError):  # The request for a frame reports the same.
            self._frame_count = self.video.count()
