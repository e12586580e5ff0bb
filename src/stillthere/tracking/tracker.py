"""Live tracking inside the user's own loop."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import replace
from numbers import Real
from typing import Any

from numpy.typing import ArrayLike

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame, Image
from stillthere.core.outputs import AnyPath
from stillthere.core.prompts import Correction
from stillthere.core.questions import Question, StoredSightings, is_number
from stillthere.core.regions import Scale
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import Snapshot
from stillthere.formats.sightings import question_from_json, question_to_json
from stillthere.formats.snapshots import read_snapshot, write_snapshot
from stillthere.results.result import Result
from stillthere.sources import setup_for
from stillthere.sources.settings import MakeSource
from stillthere.tracking.concluding import describe, result_of
from stillthere.tracking.corrections import checked_corrections, correction_within, names_in
from stillthere.tracking.history import History
from stillthere.tracking.keywords import project_of
from stillthere.tracking.loop import Loop
from stillthere.tracking.marks import Mark, Place, Places, checked_box, make_mark
from stillthere.tracking.tracker_snapshots import (
    VERSION,
    migrated,
    project_from,
    project_to_snapshot,
)
from stillthere.video.arrays import as_rgb
from stillthere.video.base import check_size


class Tracker:
    """Follows what was pointed at, one `update` a frame. Each answer uses no later frame.

    `box`, `point` and `holders` refer to the first frame given, and `add` points at more later.
    `fps` times the frames that come without a time. With `history=False` nothing is kept for
    `result`, so that an endless run needs no disk. The other arguments are those of `track`.
    The models load at the first update.
    """

    def __init__(
        self,
        box: Places = None,
        *,
        point: Places = None,
        holders: Places = None,
        shelters: Places = None,
        zones: Places = None,
        scale: Scale | str | None = None,
        detector: Any = None,
        target: str | Sequence[str] | None = None,
        min_score: float | None = None,
        fps: float = 30.0,
        history: bool = True,
        model: str = "belief",
        segmenter: AnyPath | None = None,
        backbone: AnyPath | None = None,
        device: str = "auto",
        quality: str = "default",
        source: MakeSource | str | None = None,
    ) -> None:
        project = project_of({**locals(), "live": True})
        self._setup = setup_for(project.settings)
        self._project = project.adding([Mark(-1, own, "target") for own in self._setup.classes])
        self._question = replace(self._project.question(), crowd=self._setup.crowd, starts={})
        self._loop: Loop | None = None
        self._size: Size | None = None
        self._last: tuple[int, float | None] = -1, None
        self._new = [mark.name for mark in self._project.marks if not mark.is_fixed]
        self._told: list[Correction] = []
        self._history = History() if history else None

    def update(
        self, image: ArrayLike | Frame, time: float | None = None, *, bgr: bool = False
    ) -> TrackedFrame:
        """Take the next frame: an RGB array (`bgr=True` for OpenCV's), or one from `open_video`."""
        frame = image if isinstance(image, Frame) else self._frame_of(as_rgb(image, bgr), time)
        if self._size not in (None, frame.size):
            raise InputError(
                f"This frame is {frame.size.width}x{frame.size.height}, which is not the size of "
                "the earlier ones.\nResize it, or start a new Tracker."
            )
        loop = self._take_up_changes(frame)
        seen, tracked = loop.step(frame)
        self._size, self._last = frame.size, (frame.index, frame.time)
        if self._history:
            self._history.add(frame, seen, loop.solver, tracked)
        return tracked

    def add(
        self,
        name: str,
        *,
        box: Place | None = None,
        point: Place | None = None,
        holder: bool = False,
    ) -> None:
        """Point at one more target, or a `holder`, on the next frame."""
        if (box is None) == (point is None) or not self._setup.is_pointed:
            raise InputError("An object is added by a box or a point, with no detector.\nGive one.")
        mark = make_mark("target", str(name), point if box is None else box, 0, box is None)
        if mark.name in self._question.names.values():
            raise InputError(f"Two objects are called {name!r}.\nGive each a name of its own.")
        number = self._number_for(mark.name)
        mark = replace(mark, id=number, role="holder" if holder else "target")
        self._project = self._project.with_followed(mark.within(self._size) if self._size else mark)
        own = self._question
        targets = own.targets if holder else (*own.targets, number)
        self._question = replace(own, targets=targets, names={**own.names, number: mark.name})
        self._new.append(mark.name)

    def remove(self, name: str) -> None:
        """Follow this target no more. The rows that it has had stay in `result`."""
        own, target = self._question, self._target(name)
        self._told = [said for said in self._told if own.name_of(target) not in names_in(said)]
        if own.name_of(target) in self._new:
            self._forget(own.name_of(target))
            return
        self._question = replace(own, spans={**own.spans, target: (0, self._last[0])})
        if self._loop:
            self._loop.source.remove(self._loop.solver.track_of(target))

    def correct(
        self,
        target: str,
        *,
        box: Place | None = None,
        holder: str | None = None,
        not_this: bool = False,
        swapped_with: str | None = None,
    ) -> None:
        """Say what is true of a target on the next frame, as a `Correction` does."""
        self._target(target)
        place = None if box is None else checked_box(box, "The correction's box")
        (said,) = checked_corrections(
            Correction(target, 0, place, holder, None, not_this, swapped_with)
        )
        self._question.corrected([said])
        self._told.append(correction_within(said, self._size) if self._size else said)

    def result(self) -> Result:
        """The rows so far, since it was made or loaded. `reason` gives them with hindsight."""
        if not (self._history and self._history.seen):
            raise InputError("There are no rows to give.\nCall update first, with history=True.")
        history, question = self._history.until(), self._question.without(self._new)
        marks = tuple(mark for mark in self._project.marks if mark.name not in self._new)
        facts = {"source": "Tracker.update", "input": history.digest}
        meta = describe(replace(self._project, marks=marks), facts, self._setup)
        meta["models"] = self._loop.revisions if self._loop else {}
        seen = StoredSightings(history.seen, (), question)
        return result_of(seen, history.solution, meta, self._size, self._project.fps)

    def snapshot(self) -> Snapshot:
        """The whole state, as plain values and arrays."""
        loop = self._loop
        told = replace(self._question, corrections=()).corrected(self._told)
        return {
            "version": VERSION,
            **project_to_snapshot(self._project),
            "question": question_to_json(self._question),
            "new": list(self._new),
            "told": question_to_json(told),
            "size": self._size and list(self._size),
            "last": list(self._last),
            "loop": loop
            and {
                "source": loop.source.snapshot(),
                "solver": loop.solver.snapshot(),
                "free_id": loop.free_id,
            },
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Go back to a snapshot. This tracker keeps its own segmenter, device and source."""
        saved = migrated(snapshot)
        project, question = (
            project_from(saved, self._project),
            question_from_json(saved["question"]),
        )
        setup, loop = setup_for(project.settings), None
        classes = [name for _, name in saved.get("classes", ())]
        if bool(question.crowd) != bool(setup.crowd) or not {*classes} <= {*setup.classes}:
            raise InputError(
                "The saved tracker had another detector, or other targets.\n"
                "Give the `detector` and the `target` that it was made with."
            )
        setup.classes = classes
        question = replace(question, crowd=setup.crowd)
        if state := saved["loop"]:
            begun = (
                mark
                for mark in project.marks
                if not mark.is_fixed and mark.name not in saved["new"]
            )
            prompts = [(0, mark.prompt(question.id_of(mark.name))) for mark in begun]
            loop = Loop(setup, question, prompts, 0, state["free_id"])
            loop.source.restore(state["source"])
            loop.solver.restore(state["solver"])
        project = project.adding((), map(question.by_name, question.corrections))
        self._project, self._setup, self._question, self._loop = project, setup, question, loop
        self._new = list(saved["new"])
        self._told = list(question_from_json(saved["told"]).corrections)
        self._size, self._last = saved["size"] and Size(*saved["size"]), tuple(saved["last"])
        self._history = self._history and self._history.until(self._last[0])

    def save(self, path: AnyPath) -> None:
        """Write the state to a file, for `Tracker.load`."""
        write_snapshot(path, self.snapshot(), "tracker")

    @classmethod
    def load(cls, path: AnyPath, **options: Any) -> Tracker:
        """A tracker that goes on from where the saved one stood.

        `segmenter`, `device`, `source`, `detector`, `target` and `history` are as for a new one.
        """
        snapshot = migrated(read_snapshot(path, "tracker"))
        segmenter = options.pop("segmenter", None) or snapshot["settings"]["segmenter"]
        tracker = cls(segmenter=segmenter, **options)
        tracker.restore(snapshot)
        return tracker

    def _take_up_changes(self, frame: Frame) -> Loop:
        """What was added or said since the last frame is about this one."""
        if self._loop and not (self._new or self._told):
            self._loop.solver.question = self._question
            return self._loop
        check_size(frame.size, "The frame")
        marks = (
            replace(m, frame=frame.index) if m.name in self._new else m for m in self._project.marks
        )
        project = replace(self._project, marks=tuple(marks)).within(frame.size)
        told, self._told = [replace(said, frame=frame.index) for said in self._told], []
        question = self._question.corrected([correction_within(own, frame.size) for own in told])
        new = {question.id_of(m.name): m for m in project.marks if m.name in self._new}
        starts = {key: frame.index for key in new if key in question.targets}
        shelters = project.question().shelters
        question = replace(question, starts={**question.starts, **starts}, shelters=shelters)
        prompts = [(frame.index, mark.prompt(key)) for key, mark in new.items()]
        if self._loop is None:
            self._loop = Loop(self._setup, question, prompts, frame.index)
        else:
            for _, prompt in prompts:
                self._loop.add(prompt)
        said = map(question.by_name, question.corrections)
        self._project, self._new = replace(project, corrections=()).adding((), said), []
        self._question = self._loop.solver.question = question
        return self._loop

    def _number_for(self, name: str) -> int:
        """A name that is a number is its own id."""
        used = self._question.names
        free = max(self._loop.free_id if self._loop else 1, max(used, default=0) + 1)
        if not is_number(name) or len(name) > 9:
            return free
        if int(name) < free:
            raise InputError(f"{name} is a number that is in use.\nGive it a word for a name.")
        return int(name)

    def _forget(self, name: str) -> None:
        """It has been on no frame yet, so nothing is left of it."""
        marks = tuple(mark for mark in self._project.marks if mark.name != name)
        self._project = replace(self._project, marks=marks)
        self._question = self._question.without([name])
        self._setup.classes = [own for own in self._setup.classes if own != name]
        self._new.remove(name)

    def _target(self, name: object) -> int:
        own: Question = self._question
        target = own.id_of(str(name))
        if not own.crowd and (target not in own.targets or target in own.spans):
            raise InputError(f"{name!r} is not a target.\nName one that was pointed at.")
        return target

    def _frame_of(self, image: Image, time: float | None) -> Frame:
        index, last = self._last
        if time is None:
            time = 0.0 if last is None else last + 1 / (self._project.fps or 30.0)
        is_finite = isinstance(time, Real) and math.isfinite(time)
        if not is_finite or (last is not None and time < last):
            raise InputError(
                f"The time {time} does not follow the last frame's, {last}.\n"
                "Give rising times in seconds, or none."
            )
        return Frame(index + 1, float(time), image, Size(image.shape[1], image.shape[0]))
