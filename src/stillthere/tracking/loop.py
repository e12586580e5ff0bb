"""A source and the live solver, stepped together. Every frame of every run goes through here."""

from __future__ import annotations

from collections.abc import Iterable

from stillthere.core.estimates import LOST, State
from stillthere.core.frames import Frame
from stillthere.core.prompts import Prompt
from stillthere.core.questions import Question
from stillthere.core.rows import TrackedFrame
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.solver.facts import SAME_PLACE_IOU, Fact, holder_at, is_covered
from stillthere.reasoning.solver.live import LiveSolver
from stillthere.sources.setup import Setup


class Loop:
    """One pass, from the frame `start`. Each prompt comes with the frame that it refers to."""

    def __init__(
        self,
        setup: Setup,
        question: Question,
        prompts: Iterable[tuple[int, Prompt]],
        start: int,
        free_id: int = 0,
        is_backwards: bool = False,
    ) -> None:
        self.solver = LiveSolver(question, is_backwards)
        self._sign = -1 if is_backwards else 1
        self._waiting = list(prompts)
        ids = (*question.names, *(prompt.id for _, prompt in self._waiting))
        self.free_id = max([free_id, 1, *(object_id + 1 for object_id in ids)])
        """The first id that this pass has not used."""
        self.source = setup.make(self._reached(start), self.free_id)
        self.source.use_shelters(question.shelters)

    @property
    def revisions(self) -> dict[str, str]:
        return {**self.source.revisions, **self.solver.revisions}

    def add(self, prompt: Prompt) -> None:
        """Point at one more object on the next frame."""
        self.source.add(prompt)
        self.free_id = max(self.free_id, prompt.id + 1)

    def look(self, frame: Frame) -> FrameSightings:
        for prompt in self._reached(frame.index):
            self.add(prompt)
        for fact in self.solver.told_by(frame.index):
            self._steer(fact)
        seen = self.source.observe(frame, self.solver.believed)
        self._note_ids(seen)
        return seen

    def step(self, frame: Frame) -> tuple[FrameSightings, TrackedFrame]:
        seen = self.look(frame)
        return seen, self.solver.update(seen)

    def replay(self, seen: FrameSightings) -> None:
        """Pass over a frame that the source saw before its state was saved."""
        if not seen.is_skipped:
            self._reached(seen.index)
        self._note_ids(seen)

    def _reached(self, index: int) -> list[Prompt]:
        due = [prompt for frame, prompt in self._waiting if self._sign * (index - frame) >= 0]
        if due:
            self._waiting = [entry for entry in self._waiting if entry[1] not in due]
        return due

    def _note_ids(self, seen: FrameSightings) -> None:
        used = (sighting.id + 1 for sighting in seen.sightings)
        self.free_id = max(self.free_id, self.source.next_id, *used)

    def _steer(self, fact: Fact) -> None:
        """Tell the source what a correction says of its tracks, going by the last frame."""
        last, boxes = self.solver.believed.get(fact.target, LOST), self.solver.boxes
        shown = last.box if last.state is State.VISIBLE else None
        if fact.kind == "here" and fact.box:
            if not (shown and shown.iou(fact.box) > SAME_PLACE_IOU):
                covered = is_covered(fact.box, boxes, fact.target)
                self.source.correct(Prompt(fact.target, fact.box), covered)
            return
        holder = fact.holder_box or (None if fact.holder is None else boxes.get(fact.holder))
        if shown and not (fact.not_this and holder):
            self.source.release(fact.target, not (holder and holder.shared_area(shown)))
        is_new = fact.holder_box and holder_at(fact.holder_box, boxes, [fact.target]) is None
        if is_new and not fact.not_this:
            self.add(Prompt(self.free_id, fact.holder_box, is_holder=True))
