"""Track a file or a folder of images: forwards, backwards, and then with hindsight."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache
from importlib.metadata import version
from typing import Any

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath, atomic_text, is_file_name
from stillthere.core.progress import Progress
from stillthere.core.rows import TrackedFrame
from stillthere.formats.rows import FORMATS, RecordWriter, format_of, row_to_record
from stillthere.formats.sightings import StoredSightings
from stillthere.results.result import Result
from stillthere.tracking.job import Job
from stillthere.tracking.loop import Loop, on_frame
from stillthere.tracking.revisiting import revisited
from stillthere.tracking.solving import Solver, joined
from stillthere.tracking.workspace import RunState, Workspace
from stillthere.video import Video, open_video

AddRows = Callable[[TrackedFrame], None]


def prints_as_it_goes(job: Job, output: AnyPath | None, format: str | None = None) -> bool:
    """Live rows are final, so standard output or a pipe need not wait for the last one."""
    return (
        job.live and output is not None and not is_file_name(output) and format in (None, *FORMATS)
    )


@contextmanager
def track_recorded(
    job: Job, output: AnyPath | None, resume: bool, progress: Progress, format: str | None = None
) -> Iterator[Result]:
    """The result. Write it inside the block: the checkpoint beside `output` stays until then.

    Where `prints_as_it_goes`, its rows have been written already.
    """
    keeps_checkpoint = output is not None and is_file_name(output)
    if resume and not keeps_checkpoint:
        raise InputError(
            "--resume needs an output file, beside which the checkpoint is kept.\nName it with -o."
        )
    video = open_video(job.video, job.fps)
    job = job.within(video.size)
    video.frame(job.frame, longest_side=16)  # Refuses a frame past the end before a model loads.
    meta = job.describe(str(job.video))
    if output is not None and keeps_checkpoint:
        with Workspace.open(output, _identity(video, meta), meta, resume) as workspace:
            yield _Run(job, video, workspace, progress, workspace.add_rows).result(meta)
    elif output is not None and prints_as_it_goes(job, output, format):
        with _printer(output, format or format_of(output)) as print_rows:
            result = _Run(job, video, None, progress, print_rows).result(meta)
        yield result
    else:
        yield _Run(job, video, None, progress, None).result(meta)


@contextmanager
def _printer(output: AnyPath, format: str) -> Iterator[AddRows]:
    with atomic_text(output) as file:
        # The header waits for the first row, so that a run that cannot start prints nothing.
        writer = cache(lambda: RecordWriter(file, format))

        def print_rows(frame: TrackedFrame) -> None:
            writer().write(map(row_to_record, frame.rows))
            file.flush()

        yield print_rows


class _Run:
    def __init__(
        self,
        job: Job,
        video: Video,
        workspace: Workspace | None,
        progress: Progress,
        add_rows: AddRows | None,
    ) -> None:
        self._job = job
        self._video = video
        self._workspace = workspace
        self._state = workspace.state if workspace else RunState()
        self._progress = progress
        self._add_rows = add_rows

    def result(self, meta: dict[str, Any]) -> Result:
        job, state = self._job, self._state
        if state.passes_done == 0:
            self._follow(is_backwards=False)
        if state.passes_done == 1 and job.frame and not job.live:
            self._follow(is_backwards=True)
        forwards, backwards = state.forwards, state.backwards
        targets, names = job.pointing.targets, dict(job.pointing.names)
        frames, seen = forwards.live, forwards.sightings
        if not job.live:
            if job.settings.source is None and job.settings.model == "belief":
                seen = revisited(
                    self._video, seen, frames, job.pointing, job.settings, state.free_id
                )
            solver = Solver(job.settings.model, targets, names, job.corrections)
            frames = joined(
                solver.hindsight(seen, forwards.live),
                solver.hindsight(backwards.sightings, backwards.live) if job.frame else (),
                job.frame + len(frames),
                self._progress,
            )
        meta = {**meta, "models": state.revisions, "frames": len(frames), "warnings": state.damage}
        sightings = StoredSightings(seen, backwards.sightings, targets, names)
        return Result(frames, self._video.size, self._video.fps, meta, sightings)

    def _follow(self, is_backwards: bool) -> None:
        """Run a pass to its end, from its start or from its checkpoint."""
        job, state, workspace = self._job, self._state, self._workspace
        own = state.backwards if is_backwards else state.forwards
        stage = "tracking backwards" if is_backwards else "tracking"
        total = job.frame + 1 if is_backwards else self._frames_ahead()
        self._progress(stage, len(own.live), total)
        # What the backward pass finds gets new ids: nothing says which forward one it is.
        loop = Loop(job.pointing, job.settings, state.free_id)
        if state.loop:
            loop.restore(state.loop)
        side = job.settings.longest_side(self._video.size)
        if is_backwards:
            frames = self._video.frames_backwards(job.frame - len(own.live), longest_side=side)
        else:
            frames = self._video.frames(job.frame + len(own.live), job.end, longest_side=side)
        with closing(frames):
            for frame in frames:
                seen, tracked = loop.step(frame, on_frame(job.corrections, frame.index))
                own.sightings.append(seen)
                own.live.append(tracked)
                if self._add_rows and not is_backwards:
                    self._add_rows(tracked)
                if workspace and workspace.is_checkpoint_due:
                    state.loop = loop.snapshot()
                    workspace.checkpoint()
                self._progress(stage, len(own.live), total and max(total, len(own.live)))
        self._progress(stage, len(own.live), len(own.live))
        state.passes_done += 1
        state.loop, state.free_id = None, loop.free_id
        state.revisions |= loop.revisions
        state.damage = list(dict.fromkeys([*state.damage, *self._video.damage]))
        if workspace and workspace.has_checkpoint:
            workspace.checkpoint()

    def _frames_ahead(self) -> int | None:
        ends = [end for end in (self._job.end, self._video.frame_count_hint) if end]
        return max(min(ends) - self._job.frame, 1) if ends else None


def _identity(video: Video, meta: dict[str, Any]) -> dict[str, Any]:
    """What must stay the same for a checkpoint to hold: not the video's path, nor the device."""
    settings = {key: value for key, value in meta["settings"].items() if key != "device"}
    return {
        "video": video.fingerprint(),
        "release": version("stillthere"),
        "mode": meta["mode"],
        **settings,
    }
