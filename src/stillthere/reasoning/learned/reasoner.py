"""A trained network behind the sightings seam."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate, State
from stillthere.core.prompts import Correction
from stillthere.core.seam import Estimates, Snapshot
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning.baselines.following import (
    HIDDEN_CONFIDENCE,
    FollowingReasoner,
    Memory,
    holding,
)
from stillthere.reasoning.learned.files import Trained
from stillthere.reasoning.learned.running import Guess, Runner

_VERSION = 1


class LearnedReasoner(FollowingReasoner):
    """The network places a hidden target, and its attention names the holder.

    A target in view has its measured box, and one that was never seen is lost. With `own_boxes`
    those frames get the network's box too, which is what the paper scores.
    """

    def __init__(self, targets: Sequence[int], trained: Trained, own_boxes: bool = False) -> None:
        super().__init__(targets)
        self._trained, self._own_boxes = trained, own_boxes
        self._runners = {target: Runner(trained.network, target) for target in targets}
        self._guesses: dict[int, Guess] = {}
        self.revisions = {trained.network.architecture.model: trained.revision}

    def update(self, frame: FrameSightings, corrections: Sequence[Correction] = ()) -> Estimates:
        return self._run([frame], [corrections], is_whole_video=False)[0]

    def hindsight(
        self, frames: Sequence[FrameSightings], corrections: Sequence[Correction] = ()
    ) -> list[Estimates]:
        """The networks only look back, so this is `update`, made faster."""
        fresh = LearnedReasoner(list(self._runners), self._trained, self._own_boxes)
        told = [[each for each in corrections if each.frame == frame.index] for frame in frames]
        return fresh._run(frames, told, is_whole_video=True)

    def snapshot(self) -> Snapshot:
        return {
            "version": _VERSION,
            "weights": self._trained.revision,
            "rules": super().snapshot(),
            "runners": [[target, runner.snapshot()] for target, runner in self._runners.items()],
        }

    def restore(self, snapshot: Snapshot) -> None:
        if (snapshot.get("version"), snapshot.get("weights")) != (_VERSION, self._trained.revision):
            raise InputError(
                "the saved state is of other weights than this model's.\n"
                "Track the video again from its start."
            )
        super().restore(snapshot["rules"])
        self._runners = {}
        for target, state in snapshot["runners"]:
            self._runners[target] = Runner(self._trained.network, target)
            self._runners[target].restore(state)

    def _run(
        self,
        frames: Sequence[FrameSightings],
        corrections: Sequence[Sequence[Correction]],
        is_whole_video: bool,
    ) -> list[Estimates]:
        shown = list(map(_corrected, frames, corrections))
        guesses = {
            target: runner.run(shown, is_whole_video=is_whole_video)
            for target, runner in self._runners.items()
        }
        rows = []
        for place, (frame, told) in enumerate(zip(frames, corrections, strict=True)):
            self._guesses = {target: each[place] for target, each in guesses.items()}
            row = super().update(frame, told)
            rows.append(self._with_own_boxes(row) if self._own_boxes else row)
        return rows

    def _with_own_boxes(self, row: Estimates) -> Estimates:
        return {
            target: replace(
                estimate,
                box=self._guesses[target].box,
                state=State.OCCLUDED if estimate.box is None else estimate.state,
            )
            for target, estimate in row.items()
        }

    def _hidden(self, target: int, memory: Memory, frame: FrameSightings) -> Estimate:
        box, holder, _ = self._guesses[target]
        if holders := tuple(memory["holders"]):
            holder = frame.find(holders[0])
            box = _moved_with(holder, memory)
        elif holder is not None:
            holders = (holder.id,)
        if not box.clipped(frame.size).area:
            return Estimate(None, State.OUTSIDE, (), HIDDEN_CONFIDENCE)
        state = holding(holder, memory, frame.time) if holders else State.OCCLUDED
        return Estimate(box, state, holders, HIDDEN_CONFIDENCE)


def _corrected(frame: FrameSightings, corrections: Sequence[Correction]) -> FrameSightings:
    """The network sees a person's box as a sighting."""
    if not corrections:
        return frame
    told = {each.target: None if each.not_this else each.box for each in corrections}
    kept = [seen for seen in frame.sightings if seen.id not in told]
    kept += [Sighting(target, box) for target, box in told.items() if box]
    return replace(frame, sightings=tuple(kept))


def _moved_with(holder: Sighting | None, memory: Memory) -> Box:
    """A network cannot be told a holder, so one that a person named carries the last box."""
    box = Box(*memory["box"])
    if holder is not None and memory.get("following") == holder.id:
        before = Box(*memory["followed"])
        box = box.moved(
            holder.box.center_x - before.center_x, holder.box.center_y - before.center_y
        )
        memory["box"] = list(box)
    return box
