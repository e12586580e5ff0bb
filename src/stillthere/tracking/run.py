"""The one run: open the input, claim the outputs, record what is missing, solve, and write."""

from __future__ import annotations

import json
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from importlib.metadata import version
from typing import Any

from stillthere.core.errors import InputError, StillthereError
from stillthere.core.progress import Progress, no_progress
from stillthere.core.questions import Question, StoredSightings
from stillthere.formats.claims import locked
from stillthere.reasoning.solver.solving import Solution, solve
from stillthere.results.result import Result
from stillthere.tracking.checkpoint import ROWS, Checkpoint, workspace
from stillthere.tracking.concluding import describe, result_of
from stillthere.tracking.footage import Footage
from stillthere.tracking.live_rows import AddRows, LiveOutputs, rows_to_go_on_from
from stillthere.tracking.planning import Need, Plan, whole_need
from stillthere.tracking.project import Project
from stillthere.tracking.recorder import Recorder
from stillthere.tracking.recordings import Recordings, short_digest
from stillthere.tracking.refining import refined
from stillthere.tracking.writing import Outputs
from stillthere.video import VideoWarning

NO_OUTPUTS = Outputs()


def run(
    project: Project, outputs: Outputs = NO_OUTPUTS, progress: Progress | None = None
) -> Result:
    return Run(project, progress or no_progress).result(outputs)


def recordings_of(project: Project, footage: Footage) -> Recordings:
    """The folder `NAME.stillthere.sightings`, which the page and the command share."""
    video, own = footage.video, project.settings
    assert project.path and video
    models = project.fps, own.segmenter and str(own.segmenter), own.quality
    source = own.source if isinstance(own.source, str) else None
    unusual = project.end, footage.setup.describe(), footage.setup.classes, source
    more = [value for value in unusual if value]
    prefixes = [short_digest(video.digest(), *models, *more)]
    if project.fingerprint and not more:
        prefixes.append(short_digest(project.fingerprint, *models))  # As release 0.1 named them.
    return Recordings(project.path.with_suffix(".sightings"), prefixes)


class Run:
    """Making one opens the input, and checks the project against it."""

    def __init__(
        self, project: Project, progress: Progress, footage: Footage | None = None
    ) -> None:
        self.footage = footage or Footage(project)
        project = self.footage.completed(project)
        self.project = replace(project, live=True) if self.footage.is_stream else project
        self._progress = progress
        self._recorder = Recorder(self.footage, progress, project.end)
        self._question(self.project)  # A correction that names nothing is refused before any work.

    def result(self, outputs: Outputs) -> Result:
        footage, project = self.footage, self.project
        inputs = [*footage.files, project.path]
        outputs.check(inputs)
        outputs.check_against(footage)
        if outputs.resume and outputs.file is None and project.path is None:
            raise InputError(
                "--resume needs an output file, beside which the checkpoint is kept.\n"
                "Name it with -o."
            )
        with ExitStack() as stack:
            stack.enter_context(outputs.claimed(footage.origin, inputs, footage.is_stream))
            if footage.is_stream:
                project = self.project = footage.connected(project)
            meta = describe(project, footage.facts, footage.setup)
            stack.enter_context(self._storage(outputs, meta))
            facts = {**meta, "mode": "live", "complete": False}
            with LiveOutputs(Result([], footage.known_size, footage.fps, facts)) as live:
                has_rows = self._begin_live_outputs(live, outputs)
                seen, solution = self._solved()
            meta |= {"models": self._recorder.revisions, "warnings": self._damage(solution)}
            result = result_of(seen, solution, meta, footage.known_size, footage.fps)
            if outputs.refines and (video := footage.lasting_video):
                result = refined(result, video, footage.setup.refiner(), self._progress)
            outputs.write(result, footage.pictures, has_rows, self._progress)
        return result

    def complete(
        self, current: Callable[[], Project], recordings: Recordings, show: AddRows
    ) -> None:
        """Record what a stored project needs, while a person may go on changing it."""
        self._recorder.show = lambda _, tracked, __: show(tracked)
        with self._beside_the_project(recordings):
            self._meet_needs(current)

    @contextmanager
    def _storage(self, outputs: Outputs, meta: dict[str, Any]) -> Iterator[None]:
        """Sightings stay beside a project for good, and beside an output until it is written."""
        project, recorder = self.project, self._recorder
        if project.path and not project.live and not self.footage.setup.crowd:
            with self._beside_the_project(recordings_of(project, self.footage)):
                yield
        elif outputs.file:
            with workspace(outputs.file, self._identity(meta), outputs.resume) as checkpoint:
                recorder.recordings = Recordings(checkpoint.path.parent)
                recorder.checkpoint = checkpoint
                yield
        else:
            yield

    @contextmanager
    def _beside_the_project(self, recordings: Recordings) -> Iterator[None]:
        assert recordings.folder
        checkpoint = Checkpoint(recordings.folder, {"release": version("stillthere")})
        checkpoint.is_lasting = True
        self._recorder.recordings, self._recorder.checkpoint = recordings, checkpoint
        with locked(recordings.folder):
            try:
                checkpoint.take_up()
            except InputError:
                checkpoint.discard()
            yield
            checkpoint.discard()

    def _identity(self, meta: dict[str, Any]) -> dict[str, Any]:
        """Not the video's path, nor the device. Only live corrections steer the source."""
        left_out = {"device", "zones", "scale"} | (set() if self.project.live else {"corrections"})
        settings = {key: own for key, own in meta["settings"].items() if key not in left_out}
        video = self.footage.name if self.footage.is_stream else meta["input"].split()[-1]
        facts = {"video": video, "release": version("stillthere"), "mode": meta["mode"]}
        return json.loads(json.dumps(facts | settings))

    def _begin_live_outputs(self, live: LiveOutputs, outputs: Outputs) -> bool:
        """Whether the main output gets its rows as they come: live rows are final."""
        project, recorder, stream = self.project, self._recorder, self.footage.stream
        recorder.show = live.show
        if project.live:
            recorder.live = Solution()
        if stream and outputs.render:
            live.draw(stream, outputs.render, outputs.draw_masks)
        if stream and outputs.output:
            is_added_to = outputs.resume and outputs.has_rows_of(self.footage.origin)
            if is_added_to and outputs.file:
                recorder.go_on_after(rows_to_go_on_from(outputs.file))
            live.write_rows(outputs.output, outputs.written_as.name, stream.can_skip, is_added_to)
            return True
        are_final = project.live and project.settings.sparse and outputs.written_as.is_rows
        if are_final and outputs.output and not outputs.file:
            live.write_rows(outputs.output, outputs.written_as.name)
            return True
        if recorder.checkpoint and not recorder.checkpoint.is_lasting:
            live.write_rows(recorder.checkpoint.path.with_name(ROWS), "csv")
        return False

    def _solved(self) -> tuple[StoredSightings, Solution]:
        project, recorder = self.project, self._recorder
        if not project.live and not self.footage.setup.crowd:
            seen = self._meet_needs(lambda: project).sightings
            return seen, solve(seen, False, self._progress)
        need = whole_need(project, [mark for mark in project.marks if not mark.is_fixed])
        question = self._question(project)
        need = need if need.keys else Need({}, {1: "all"})
        recording = None if project.live else recorder.recordings.best(need.keys[1])
        if recording is None or not recording.is_done:
            # Ctrl-C, or a polite kill, is how a camera's run ends.
            endings = (KeyboardInterrupt, SystemExit) if self.footage.is_stream else ()
            with suppress(*endings):
                recorder.record(need, question)
            recording = recorder.recordings.best(next(iter(need.keys.values())))
        assert recording is not None
        if self.footage.is_stream and not (recorder.live and recorder.live.frames):
            raise InputError(
                f"{self.footage.name} ended before frame {project.first_frame}.\n"
                "Choose an earlier one."
            )
        seen = StoredSightings(recording.forwards, (), question)
        return seen, recorder.live or solve(seen, False, self._progress)

    def _meet_needs(self, current: Callable[[], Project]) -> Plan:
        recorder, tried = self._recorder, []
        while (plan := Plan(current(), recorder.recordings, self.footage.setup.is_pointed)).needs:
            need = plan.needs[0]
            if need.keys in tried:
                raise StillthereError(
                    f"The sightings of {self.footage.name} cannot be kept.\n"
                    "Check the disk, and delete the folder that they are in."
                )
            tried.append(need.keys)
            targets = {key: own for key, own in need.marks.items() if own.role == "target"}
            asked = plan.project.question()
            shelters = {key: name for key, name in asked.names.items() if key < 0}
            question = replace(
                asked,
                targets=tuple(targets),
                names={key: mark.name for key, mark in need.marks.items()} | shelters,
                starts={key: mark.frame for key, mark in targets.items()},
            )
            recorder.record(need, question)
        return plan

    def _question(self, project: Project) -> Question:
        setup, asked = self.footage.setup, project.question()
        if clashes := set(setup.names.values()) & set(asked.names.values()):
            raise InputError(f"An object is called {min(clashes)!r} too.\nRename the shelter.")
        asked = replace(asked, names={**setup.names, **asked.names}, crowd=setup.crowd)
        return asked.corrected(project.corrections)

    def _damage(self, solution: Solution) -> list[str]:
        video, stream = self.footage.video, self.footage.stream
        if video:
            self.footage.setup.check_end()
            return list(video.damage)
        if not (stream and stream.failure):
            return []
        if checkpoint := self._recorder.checkpoint:
            checkpoint.is_lasting = True
        damage = f"{stream.name} broke off at frame {solution.frames[-1].index}: {stream.failure}."
        warnings.warn(damage, VideoWarning, stacklevel=2)
        return [damage]
