"""The belief reasoner: its filter when live, and its smoother with hindsight."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from stillthere.core.errors import InputError
from stillthere.core.prompts import Correction
from stillthere.core.seam import Estimates, Snapshot
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.belief import snapshots
from stillthere.reasoning.belief.filter import Filter
from stillthere.reasoning.belief.outlined.retrospect import backdated, in_retrospect, steadied
from stillthere.reasoning.belief.smoother import Smoother
from stillthere.reasoning.belief.stretching import corrected


class BeliefReasoner:
    """Keeps a probability over the explanations of where each unseen target is."""

    def __init__(self, targets: Sequence[int]) -> None:
        self.revisions: Mapping[str, str] = {}
        self._filter = Filter(tuple(targets))

    def update(self, frame: FrameSightings, corrections: Sequence[Correction] = ()) -> Estimates:
        """Live: take the next frame, and the corrections that are on it."""
        _check(corrections)
        return self._filter.update(frame, corrections)

    def hindsight(
        self, frames: Sequence[FrameSightings], corrections: Sequence[Correction] = ()
    ) -> list[Estimates]:
        """Solve a stretch of frames from all of it. The live state is neither used nor changed."""
        _check(corrections)
        targets = self._filter.targets
        frames = in_retrospect(frames, targets)
        rows = corrected(lambda told: Smoother(targets, frames, told).solve(), frames, corrections)
        return steadied(backdated(rows, frames, {told.frame for told in corrections}), frames)

    def snapshot(self) -> Snapshot:
        return snapshots.save(self._filter)

    def restore(self, snapshot: Snapshot) -> None:
        self._filter = snapshots.load(snapshot)


def _check(corrections: Sequence[Correction]) -> None:
    for correction in corrections:
        where = f"the correction of {correction.target} on frame {correction.frame}"
        if correction.holder == correction.target:
            raise InputError(f"{where} puts it inside itself.\nName another object as the holder.")
        if correction.box is not None and not 0 < correction.box.area < float("inf"):
            raise InputError(f"{where} has a box of no size.\nGive X1,Y1,X2,Y2 with X1<X2, Y1<Y2.")
