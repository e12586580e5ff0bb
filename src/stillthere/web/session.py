"""One open video: its project, its pictures, its result and the work under way."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from stillthere.core.addresses import is_address, shown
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
from stillthere.web.changes import Json
from stillthere.web.editor import Editor
from stillthere.web.pictures import Pictures
from stillthere.web.solution import Solution
from stillthere.web.views import corners, edges, frame_view
from stillthere.web.worker import Job, Worker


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
        self._facts = footage.facts  # Read now, while the video is surely there.
        self.pictures = Pictures(video)
        self.editor = Editor(project, self._fitted)
        self.project_path = str(self.editor.path.absolute())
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
        for address in filter(is_address, (given, path)):
            raise InputError(
                f"{shown(address)} is an address, and the page needs files.\n"
                "Save the video first, or follow it live with `stillthere track`."
            )
        if project_file.is_project(given):
            if path is not None:
                raise InputError(f"{given} is a project already.\nLeave out --project.")
            path, project = Path(given), project_file.read_project(given)
        else:
            if not Path(given).is_dir():
                open_video(given, fps)  # What is no video is refused before its project is read.
            path = path or project_file.default_path(given)
            check_outputs([path], [given])
            project = project_file.read_project(path) if path.exists() else Project(path=path)
            project = replace(project, video=Path(given))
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
                "pixelAspect": video.pixel_aspect,
                "fps": video.fps,
                "frames": self._frame_count or video.frame_count_hint or 1,
                "warnings": list(video.damage),
                "problem": self.pictures.problem(),
                "projectPath": self.project_path,
            },
            # Before the version, so that a job that is seen to be done has its sightings counted.
            "job": job and job.to_json(since if job.id == job_id else 0),
            "project": self.editor.to_json(),
            "version": self.version,
        }

    def solution(self) -> Solution:
        with self._solving:
            version = self.version
            if self._solution is None or self._solution.version != version:
                plan = Plan(self.editor.project, self._recordings, can_point=True)
                self._solution = Solution(version, plan, self._result_of(plan))
            return self._solution

    def outlines(self, index: int, place: Json) -> list[Json]:
        """What pointing there may mean. Tracking takes the first."""
        if not (place.get("box") or place.get("point")):
            raise InputError("An outline needs a box or a point.\nGive one of them.")
        given = {key: place.get(key) for key in ("box", "point", "clicks")}
        (mark,) = project_file.with_inputs(Project(), {"objects": [given]}, "The place").marks
        prompt = mark.within(self.video.size).prompt(1)
        self.pictures.check()
        side = self._footage.setup.longest_side(self.video.size)
        frame = self.video.frame(index, longest_side=side)
        with self._outlining:
            choices = self._previewer.outlines(frame, prompt)
        return [
            {"box": edges(box.clipped(self.video.size)), "polygons": corners(polygons)}
            for box, polygons in choices
        ]

    def track(self, job: Job) -> None:
        self.pictures.check()
        ids: dict[str, int] = {}

        def current() -> Project:
            # A pass keeps the names that it began with, whatever is renamed meanwhile.
            project = self.editor.project
            ids.clear()
            ids.update((target.name, target.id) for target in project.with_role("target"))
            return project

        def watch(frame: TrackedFrame) -> None:
            if frame.rows:
                job.live.append(frame_view(frame, ids))
            if {mark.id for mark in self.editor.project.marks}.isdisjoint(ids.values()):
                job.is_unwanted = True  # All that it is for has been removed.

        Run(current(), job.report, self._footage).complete(current, self._recordings, watch)
        job.report("looking back", job.done, job.total)
        self.solution()

    def _fitted(self, project: Project) -> Project:
        if project.last_frame > self.editor.project.last_frame:
            self.pictures.get(project.last_frame)  # Refuses a frame past the end.
        return project.within(self.video.size)

    def _result_of(self, plan: Plan) -> Result:
        footage, seen = self._footage, plan.sightings
        meta = describe(replace(plan.project, live=False), self._facts, footage.setup)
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
