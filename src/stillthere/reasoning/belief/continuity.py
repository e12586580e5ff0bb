"""Who is who, where a source's ids follow a detector's classes and so flicker with them.

A box that goes on from another's is that object, whatever it is now called. The filter keeps an
object under its own id, the first, and rows give the source's latest name for it. Nothing is ever
made a target here, but a box with a target's id may be found to be something else.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from stillthere.core.estimates import Estimate
from stillthere.core.prompts import Correction
from stillthere.core.sightings import Sighting
from stillthere.reasoning.belief.courses import (
    PLAINLY_ITSELF,
    Beliefs,
    has_come_out,
    is_a_leap,
    is_far_from_hiding,
    off_course,
)
from stillthere.reasoning.belief.scene import Scene

MARGIN = 0.4
"""By how much better another object must fit a box than the one that its id names."""
ACCOUNTED_FOR = 0.3
PATIENCE_S = 0.3
"""How long a known object is called a target that is missing, before that is believed."""
GLIMPSE_S = 0.4
"""A box from nowhere must last this long to end the belief that the target is hidden elsewhere."""
LONGEST_STEP_S = 0.1
"""Between frames that are further apart, a target can get anywhere."""
FIRST_SPARE_ID = 10**9


class Lineup(NamedTuple):
    """A frame's sightings by the source's ids, and what was known on the frame before."""

    seen: Mapping[int, Sighting]
    scene: Scene
    beliefs: Beliefs
    targets: Collection[int]
    vouched: Collection[int]
    """Targets that are taken at the source's word."""
    lasts: Callable[[int], bool] | None
    """With hindsight, whether a target's id stays in view for more than a glimpse."""

    def off_course(self, name: int, own: int) -> float:
        return off_course(self.seen[name].box, own, self.scene, self.beliefs)


@dataclass(slots=True)
class Continuity:
    names: dict[int, int] = field(default_factory=dict)
    """The source's latest id for each object, where that is not its own."""
    doubts_s: dict[int, float] = field(default_factory=dict)
    """For each object that has a target's id, how much longer that will not be believed."""
    glimpses: dict[int, int] = field(default_factory=dict)
    """For a hidden target, the object from nowhere that may yet turn out to be it."""
    spares: int = 0

    def own_ids(self, lineup: Lineup) -> dict[int, int]:
        """The filter's id for each of the source's."""
        seen, tracks, clock = lineup.seen, lineup.scene.tracks, lineup.scene.clock
        usual = {name: name for name in seen}
        if self.names:
            usual |= {name: own for own, name in self.names.items() if name in seen}
        ids: dict[int, int] = {}
        strays: dict[int, float] = {}
        for name, own in usual.items():
            track = tracks.get(own)
            is_unmoved = track and track.seen_at == clock and track.reported == seen[name].box
            off = 0.0 if is_unmoved or name in lineup.vouched else lineup.off_course(name, own)
            if off < PLAINLY_ITSELF and not (self.names and own in ids.values()):
                ids[name] = own
            else:
                strays[name] = off
        if strays:
            self._follow(strays, usual, ids, lineup)
        for name in [name for name in strays if name not in ids]:
            if name in lineup.targets:
                ids[name] = self._target_or_spare(name, ids, lineup)
            else:
                free = [own for own in (usual[name], name) if own not in ids.values()]
                ids[name] = free[0] if free else self._spare()
        holders = [own for own in lineup.beliefs if own not in lineup.targets]
        for holder in holders:
            _take_back(holder, ids, lineup)
        if strays or holders or self.names or self.doubts_s:
            self._note(ids, lineup)
        return ids

    def translated(self, told: Correction) -> Correction:
        """With its holder under the filter's id."""
        own = next((own for own, name in self.names.items() if name == told.holder), None)
        return told if own is None else replace(told, holder=own)

    def _follow(
        self,
        strays: Mapping[int, float],
        usual: Mapping[int, int],
        ids: dict[int, int],
        lineup: Lineup,
    ) -> None:
        """Give the strays to the objects whose courses they continue, best fits first."""
        pairs = sorted(
            (lineup.off_course(name, own), name, own)
            for name in strays
            for own in lineup.scene.tracks.keys() - {*ids.values(), *lineup.targets}
            if own not in lineup.beliefs or own == usual[name]
        )
        for off, name, own in pairs:
            is_better = own == usual[name] or off + MARGIN < strays[name]
            if off < 1 and is_better and name not in ids and own not in ids.values():
                is_believed = name in lineup.targets and not self._doubt(own, name, lineup)
                ids[name] = name if is_believed else own

    def _doubt(self, own: int, target: int, lineup: Lineup) -> bool:
        """An object must be called the target for as long as it was called anything else."""
        scene, belief = lineup.scene, lineup.beliefs.get(target)
        left_s = self.doubts_s.get(own, scene.tracks[own].sightings * scene.step_s)
        if belief and (belief.is_guess or belief.estimate.confidence < ACCOUNTED_FOR):
            left_s = min(left_s, PATIENCE_S)
        self.doubts_s[own] = left_s
        return left_s > 0

    def _target_or_spare(self, target: int, ids: Mapping[int, int], lineup: Lineup) -> int:
        """A box from nowhere starts as another object if the target cannot have got there."""
        scene, box = lineup.scene, lineup.seen[target].box
        track, belief = scene.tracks.get(target), lineup.beliefs.get(target)
        if track is None or not scene.errs or scene.step_s > LONGEST_STEP_S:
            return target
        if belief is None:
            if not is_a_leap(box, track):
                return target
            self.doubts_s[spare := self._spare()] = track.sightings * scene.step_s
            return spare
        if not is_far_from_hiding(box, belief, scene):
            return target
        if target not in self.glimpses or self.glimpses[target] in ids.values():
            if lineup.lasts and lineup.lasts(target):
                return target
            self.glimpses[target] = self._spare()
        spare = self.glimpses[target]
        return spare if self.doubts_s.setdefault(spare, GLIMPSE_S) > 0 else target

    def _spare(self) -> int:
        self.spares += 1
        return FIRST_SPARE_ID + self.spares

    def _note(self, ids: Mapping[int, int], lineup: Lineup) -> None:
        alive = {*lineup.scene.tracks, *ids.values()}
        doubts_s = {own: left_s for own, left_s in self.doubts_s.items() if own in alive}
        # An id that has moved on to another object no longer names the one that it left.
        names = {own: n for own, n in self.names.items() if own in alive and ids.get(n, own) == own}
        for name, own in ids.items():
            if name == own:
                doubts_s.pop(own, None)
                names.pop(own, None)
            elif name in lineup.targets:
                doubts_s[own] -= lineup.scene.step_s
            else:
                doubts_s.pop(own, None)
                names[own] = name
        self.names, self.doubts_s = names, doubts_s
        self.glimpses = {name: own for name, own in self.glimpses.items() if ids.get(name) == own}


def named(estimate: Estimate, names: Mapping[int, int]) -> Estimate:
    """With its holders under the ids that the source has for them."""
    if not (names and estimate.holders):
        return estimate
    return replace(
        estimate,
        holders=tuple(names.get(own, own) for own in estimate.holders),
        candidates=tuple((names.get(own, own), chance) for own, chance in estimate.candidates),
    )


def _take_back(holder: int, ids: dict[int, int], lineup: Lineup) -> None:
    if holder in ids.values():
        return
    scene = lineup.scene
    for name, own in ids.items():
        track = None if name in lineup.targets else scene.tracks.get(own)
        if track and has_come_out(lineup.seen[name].box, track, holder, scene, lineup.beliefs):
            ids[name] = holder
            return
