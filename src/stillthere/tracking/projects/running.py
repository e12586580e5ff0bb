"""Run a project to its end."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from stillthere.core.errors import InputError, StillthereError
from stillthere.core.outputs import AnyPath
from stillthere.core.progress import Progress, no_progress
from stillthere.results.result import Result
from stillthere.tracking.loop import MakeSource
from stillthere.tracking.projects.file import read_project
from stillthere.tracking.projects.plan import Plan
from stillthere.tracking.projects.project import Project
from stillthere.tracking.projects.solution import ProjectSolver
from stillthere.tracking.projects.takes import Takes, Watch, record
from stillthere.video import Video


def track_project(
    path: AnyPath,
    *,
    device: str = "auto",
    progress: Progress | None = None,
    source: MakeSource | None = None,
) -> Result:
    """The result of a project that `stillthere open` saved, with its corrections.

    Sightings that are stored beside the project are used, and those that are missing are added.
    """
    project, video = read_project(Path(path))
    video.frame(project.last_frame, longest_side=16)  # Refuses a frame past the end.
    project = replace(project, settings=replace(project.settings, device=device, source=source))
    takes = Takes(Path(path), project)
    plan = meet_needs(lambda: project, video, takes, progress or no_progress, lambda _: None)
    return ProjectSolver(video).solve(plan)


def meet_needs(
    current: Callable[[], Project], video: Video, takes: Takes, progress: Progress, watch: Watch
) -> Plan:
    """Make takes until the project, which may change meanwhile, needs no more."""
    if not current().with_role("target"):
        raise InputError("There is nothing to track.\nPoint at a target first.")
    tried = []
    while (plan := Plan(current(), takes)).needs:
        need = plan.needs[0]
        if need in tried:
            raise StillthereError(
                f"{video.path} gave fewer frames than it did before.\n"
                "Check the file, and delete the project's .sightings folder."
            )
        record(need, video, plan.project.settings, takes, progress, watch)
        tried.append(need)
    return plan
