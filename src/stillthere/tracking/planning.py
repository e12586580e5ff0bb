"""Match a project with what has been recorded, and say what is still to be looked at."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from stillthere.core.boxes import Box
from stillthere.core.questions import LAST_FRAME, StoredSightings, is_number
from stillthere.core.sightings import FrameSightings
from stillthere.core.trajectories import NEVER_SEEN, Trajectory
from stillthere.reasoning.solver.facts import (
    SAME_PLACE_IOU,
    Boxes,
    Fact,
    holder_at,
    is_covered,
    object_at,
)
from stillthere.reasoning.solver.junctions import Fences, false_stretch
from stillthere.tracking.marks import Mark
from stillthere.tracking.merging import Merger
from stillthere.tracking.project import Project
from stillthere.tracking.recordings import Recording, Recordings

REJOIN_S = 0.5
"""Following from "it is here" stops once it has agreed with the old sightings for this long."""
RUN_UP_S = 1.0
UNPLACED = 10**9
"""The first id for holders that have not been found yet."""


@dataclass(frozen=True, slots=True)
class Need:
    """A recording that is still to be made, both ways from its marks."""

    marks: Mapping[int, Mark]
    keys: Mapping[int, str]
    first: int = 0
    last: int = LAST_FRAME
    is_enough: Callable[[Sequence[FrameSightings]], bool] | None = None
    """Ends a pass early."""
    retraces: Mark | None = None
    """The target that its one mark is, if that can be seen there."""
    if_hidden: Need | None = None
    """What to record where it cannot: its cover, unless that is followed already."""


def whole_need(project: Project, marks: Sequence[Mark]) -> Need:
    numbers, keys = project.numbers, project.keys
    by_id = {numbers[mark.name]: mark for mark in marks}
    return Need(by_id, {number: keys[mark.name] for number, mark in by_id.items()})


class Plan:
    """With `can_point`, the source can follow a holder or a correction from any frame."""

    def __init__(self, project: Project, recordings: Recordings, can_point: bool) -> None:
        self.project, self._recordings = project, recordings
        self.needs: list[Need] = []
        """The first is to be met first: it may answer the others too."""
        asked, self._numbers, self._keys = project.question(), project.numbers, project.keys
        spelt = (int(name) for name in self._numbers if is_number(name))
        self._merger = Merger(asked.starts, {*asked.targets, *spelt})
        self._names = {k: name for k, name in asked.names.items() if k < 0 or k in asked.targets}
        self._spans: dict[int, tuple[int, int]] = {}
        self._retraced: list[int] = []
        self.is_followed = self._place_targets()
        """Whether every target has been followed through the whole video."""
        for holder in project.with_role("holder"):
            self._place_holder(holder)
        question = replace(asked, names=self._names, spans=self._spans)
        self.question = question.corrected(project.corrections)
        if can_point and self.is_followed:
            for fact in self.question.corrections:
                self._look_again(fact)

    @cached_property
    def sightings(self) -> StoredSightings:
        question = replace(self.question, retraced=tuple(self._retraced))
        return StoredSightings(self._merger.frames(False), self._merger.frames(True), question)

    def _place_targets(self) -> bool:
        targets, holders = self.project.with_role("target"), self.project.with_role("holder")
        best = {mark.name: self._recordings.best(self._keys[mark.name]) for mark in targets}
        bases = {
            recording: {
                recording.id_of(self._keys[mark.name]): self._numbers[mark.name]
                for mark in (*targets, *holders)
                if self._keys[mark.name] in recording.keys.values()
                if best.get(mark.name, recording) is recording
            }
            for recording in best.values()
            if recording is not None
        }
        for recording, marked in bases.items():
            self._merger.reserve(recording, marked)
        for recording, marked in bases.items():
            gone = (own for own, key in recording.keys.items() if key not in self._keys.values())
            deleted = [own for own in gone if recording.keys[own].startswith("target")]
            self._merger.admit(recording, marked, True, deleted)
            named = (mark.name for mark in holders if self._numbers[mark.name] in marked.values())
            self._names |= {self._numbers[name]: name for name in named}
        unmet = [mark for mark in targets if not _is_done(best[mark.name])]
        self._spans = {self._numbers[mark.name]: _span(best[mark.name], mark) for mark in unmet}
        if unmet:
            frames = {mark.frame for mark in unmet}
            beside = [holder for holder in holders if holder.frame in frames]
            self.needs.append(whole_need(self.project, [*unmet, *beside]))
        return not unmet

    def _place_holder(self, holder: Mark) -> None:
        """Naming what has been followed anyway needs no pictures."""
        if holder.name in self._names.values():
            return
        key = self._keys[holder.name]
        recording = self._recordings.best(key)
        found = _thing_at(holder, self._boxes_on(holder.frame), self._names)
        if found is None and recording is not None and recording.is_done:
            found = self._merger.admit(recording, {}, False).get(recording.id_of(key))
        elif found is None and self.project.with_role("target"):
            self.needs.append(whole_need(self.project, [holder]))
        is_free = found is not None and found not in self._names
        self._names[found if found and is_free else UNPLACED + len(self._names)] = holder.name

    def _look_again(self, fact: Fact) -> None:
        """Where nothing was seen at a correction's place, the pictures may show it."""
        boxes, target = self._boxes_on(fact.frame), fact.target
        if fact.frame >= (self.project.end or LAST_FRAME):
            return
        if fact.kind == "in" and fact.holder_box:
            if holder_at(fact.holder_box, boxes, [target, *self._retraced]) is None:
                holder = Mark(1, "holder", "holder", fact.frame, fact.holder_box)
                self._take(self._for_the_absence(holder, f"{holder.key}, while it holds", fact))
        elif fact.kind == "here" and fact.box:
            walls = {key: box for key, box in boxes.items() if key < 0}
            is_known = object_at(fact.box, boxes, target) in (
                *self.question.targets,
                *self._retraced,
            )
            if not is_known and not is_covered(fact.box, walls, target):
                self._take(self._retrace(fact, fact.box, is_covered(fact.box, boxes, target)))

    def _retrace(self, fact: Fact, box: Box, has_cover: bool) -> Need:
        name = self.question.name_of(fact.target)
        target = next(mark for mark in self.project.marks if mark.name == name)
        here = Mark(1, name, "target", fact.frame, box)
        key = f"{here.key}, for the {target.key}"
        cover = Mark(1, "holder", "holder", fact.frame, point=box.center)
        is_later = fact.frame > target.frame
        return Need(
            {1: here},
            {1: key},
            target.frame + 1 if is_later else 0,
            LAST_FRAME if is_later else max(target.frame - 1, fact.frame),
            partial(_is_retraced, self._merger.tracks[fact.target], target.frame),
            target,
            Need({}, {1: key}) if has_cover else self._for_the_absence(cover, key, fact),
        )

    def _for_the_absence(self, holder: Mark, key: str, fact: Fact) -> Need:
        """The frames around a fact on which its target was not truly seen, and a run-up."""
        own, start = self._merger.tracks[fact.target], self.question.starts[fact.target]
        if own.row_of(fact.frame) is not None:
            fences = Fences(start, None) if start < fact.frame else Fences(None, start + 1)
            own = Trajectory(own.table[~own.within(*false_stretch(own, fact.frame, fences)[:2])])
        before, after = own.table[own.frames < fact.frame], own.table[own.frames > fact.frame]
        first = before[before[:, 1] >= before[-1, 1] - RUN_UP_S][0, 0] if len(before) else 0
        last = after[after[:, 1] <= after[0, 1] + RUN_UP_S][-1, 0] if len(after) else LAST_FRAME
        return Need({1: holder}, {1: key}, int(first), int(last))

    def _take(self, need: Need) -> None:
        recording = self._recordings.best(need.keys[1])
        if recording is None or not recording.is_done:
            self.needs.append(need)
            return
        marked = {own: self._merger.new_id() for own in recording.targets}
        self._merger.admit(recording, marked, False)
        self._retraced += marked.values()

    def _boxes_on(self, frame: int) -> Boxes:
        tracks = self._merger.tracks.items()
        walls = {key: region.box for key, region in self.project.question().shelters.items()}
        return {key: box for key, own in tracks if (box := own.box_on(frame))} | walls


def _is_done(recording: Recording | None) -> bool:
    return recording is not None and recording.is_done


def _span(recording: Recording | None, mark: Mark) -> tuple[int, int]:
    if recording is None or not recording.forwards:
        return mark.frame, mark.frame - 1
    reached = recording.backwards[-1].index if recording.backwards else mark.frame
    return min(reached, mark.frame), recording.forwards[-1].index


def _thing_at(holder: Mark, boxes: Boxes, named: Mapping[int, str]) -> int | None:
    if holder.box:
        return holder_at(holder.box, boxes, named)
    around = (k for k, box in boxes.items() if holder.point and box.contains(*holder.point))
    return min(set(around) - set(named), key=lambda key: boxes[key].area, default=None)


def _is_retraced(old: Trajectory, start: int, frames: Sequence[FrameSightings]) -> bool:
    """It has met the old track again or, on the way to the first box, gone out of sight."""
    last, is_agreed = frames[-1], True
    is_unseen = abs(last.index - start) < abs(frames[0].index - start)
    for frame in (frames[place] for place in reversed(range(len(frames)))):
        seen, before = frame.find(1), (old or NEVER_SEEN).box_on(frame.index)
        is_agreed &= bool(seen and before and seen.box.iou(before) > SAME_PLACE_IOU)
        is_unseen &= seen is None
        if not (is_agreed or is_unseen):
            return False
        if abs(frame.time - last.time) >= (REJOIN_S if is_agreed else RUN_UP_S):
            return True
    return False
