"""Runs a belief for each hidden target, and for each hidden holder of one."""

from __future__ import annotations

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import Protocol

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.prompts import Correction
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning.belief.continuity import Continuity, Lineup, named
from stillthere.reasoning.belief.corrections import as_told, narrowed
from stillthere.reasoning.belief.guesses import never_met
from stillthere.reasoning.belief.hypotheses import Belief
from stillthere.reasoning.belief.scene import Scene, View
from stillthere.reasoning.belief.vanishing import at_vanishing, last_clear_box, last_move

RETURN_SCORE = 0.87


class Observer(Protocol):
    """Is told how each belief fares, so that hindsight can go back over it."""

    def renumbered(
        self, frame: FrameSightings, told: Sequence[Correction], names: Mapping[int, int]
    ) -> None:
        """This frame and its corrections under the filter's ids, and the source's for those."""

    def lasts(self, target: int) -> bool:
        """Whether the source goes on seeing it from this frame, for more than a glimpse."""

    def hidden(self, belief: Belief) -> None:
        """The belief has taken in this frame."""

    def settled(self, belief: Belief, truth: Estimate, by_person: bool) -> None:
        """The belief, moved on to this frame, ends because the truth is now known."""

    def cut(self) -> None:
        """Every belief ends before this frame, and nothing is learned of its truth."""


@dataclass(slots=True)
class Filter:
    targets: tuple[int, ...]
    scene: Scene = field(default_factory=Scene)
    beliefs: dict[int, Belief] = field(default_factory=dict)
    impostors: dict[int, Box] = field(default_factory=dict)
    """For a target that a person placed elsewhere, the thing that the source takes for it."""
    promised: dict[int, int] = field(default_factory=dict)
    """For a target that a person put in a holder not yet seen, that holder."""
    continuity: Continuity = field(default_factory=Continuity)

    def update(
        self,
        frame: FrameSightings,
        corrections: Sequence[Correction] = (),
        observer: Observer | None = None,
    ) -> Estimates:
        seen = _usable(frame)
        own = [c for c in corrections if c.target in self.targets]
        self.scene.meet(seen)
        if self.scene.has_only_boxes and not frame.is_cut:
            if changes := self._renumbering(seen, own, observer):
                frame = frame.renumbered(changes)
                seen = _usable(frame)
            own = [self.continuity.translated(correction) for correction in own]
        if observer:
            observer.renumbered(frame, own, self.continuity.names)
        told = {c.target: c for c in own if not c.not_this}
        if told or self.impostors or self.promised:
            self._overrule(seen, told, frame.index)
        if frame.is_cut:
            self._begin_shot(observer)
        for denial in (c for c in own if c.not_this):
            self._deny(denial, seen)
        glimpses = self._doubt_returns(seen, told)
        scene = self.scene
        scene.advance(frame, seen, {i: each.estimate.box for i, each in self.beliefs.items()})
        done: Estimates = {}

        def locate(object_id: int) -> Estimate:
            if object_id not in done:
                done[object_id] = LOST  # Ends a ring of holders that corrections could make.
                done[object_id] = self._locate(object_id, view, told.get(object_id), observer)
            return done[object_id]

        view = View(scene, seen, locate)
        # Holders first: the hindsight of what they hold builds on theirs.
        for object_id in [i for i in self.beliefs if i in seen][::-1]:
            locate(object_id)
        estimates = {
            target: locate(target) if target in told else scene.as_reported(locate(target), target)
            for target in self.targets
        }
        for target, score in glimpses.items():
            hidden = estimates[target]
            estimates[target] = replace(hidden, confidence=hidden.confidence * (1 - score**4))
        # Live, a glimpse is reported as it comes. Hindsight has let through those that last.
        for target, spare in self.continuity.glimpses.items() if observer is None else ():
            box, score = seen[spare].box, seen[spare].score
            estimates[target] = Estimate(box, State.VISIBLE, (), score / 2, 1.0)
        for object_id in [i for i in self.beliefs if i not in done]:
            del self.beliefs[object_id]
        if len(scene.tracks) > len(seen):
            scene.forget_all_but({*self.targets, *self.beliefs})
        return {target: named(each, self.continuity.names) for target, each in estimates.items()}

    def _renumbering(
        self, seen: dict[int, Sighting], told: Sequence[Correction], observer: Observer | None
    ) -> dict[int, int]:
        """The filter's ids for the sightings, where they are not the source's."""
        vouched = [c.target for c in told] + list(self.impostors)
        if not self.scene.errs:  # Exact boxes have exact ids: what turns back at another bounced.
            vouched += self.targets
        lasts = observer.lasts if observer else None
        lineup = Lineup(seen, self.scene, self.beliefs, self.targets, vouched, lasts)
        return {name: own for name, own in self.continuity.own_ids(lineup).items() if name != own}

    def _doubt_returns(self, seen: dict[int, Sighting], told: Container[int]) -> dict[int, float]:
        """Take out a weak likeness of a target that is well accounted for. Gives their scores."""
        weak = {}
        for target in self.targets:
            belief, sighting = self.beliefs.get(target), seen.get(target)
            if belief and sighting and sighting.is_tentative and target not in told:
                is_placed = belief.estimate.holders or belief.estimate.state is State.OUTSIDE
                if is_placed and sighting.score < RETURN_SCORE * belief.estimate.confidence:
                    weak[target] = seen.pop(target).score
        return weak

    def _deny(self, denial: Correction, seen: dict[int, Sighting]) -> None:
        """It is not in that holder, or else not the thing that the source takes for it."""
        target = denial.target
        if denial.holder is not None and target in self.beliefs:
            self.beliefs[target].rule_out(denial.holder, seen)
        elif denial.holder is None and target in seen:
            self.impostors[target] = seen.pop(target).box
            self.scene.tracks.pop(target, None)
            self.beliefs.setdefault(target, Belief(target, is_gone=True))

    def _begin_shot(self, observer: Observer | None) -> None:
        """No place, motion or holder carries over a cut."""
        if observer:
            observer.cut()
        self.scene.tracks, self.continuity = {}, Continuity()
        self.beliefs = {target: Belief(target, is_gone=True) for target in self.targets}

    def _locate(
        self, object_id: int, view: View, correction: Correction | None, observer: Observer | None
    ) -> Estimate:
        belief, sighting = self.beliefs.get(object_id), view.seen.get(object_id)
        if belief:
            belief.predict(view)
        if sighting:
            track = self.scene.tracks[object_id]
            box = sighting.box
            if (
                (track.is_noisy or (track.is_cut and self.scene.errs))
                and not correction
                and self.scene.share_in_picture(track.box) == 1
            ):
                box = track.box
            in_view = 1.0 if sighting.visibility is None else sighting.visibility
            estimate = Estimate(box, State.VISIBLE, (), sighting.score, in_view)
            if belief:
                del self.beliefs[object_id]
                if observer:
                    observer.settled(belief, estimate, correction is not None)
            return estimate
        earlier, belief = belief, belief or self._at_vanishing(object_id)
        belief.weigh(view)
        if correction and not narrowed(belief, correction, view):
            belief = as_told(correction, belief, view)
            if correction.holder is not None and not belief.held:
                self.promised[object_id] = correction.holder
        if correction and earlier and observer:
            observer.settled(earlier, belief.estimate, True)
        self.beliefs[object_id] = belief
        if observer:
            observer.hidden(belief)
        return belief.estimate

    def _at_vanishing(self, object_id: int) -> Belief:
        track = self.scene.tracks.get(object_id)
        if track is None:
            places = never_met(self.scene)
            return Belief(object_id, places, serials=len(places), is_guess=True)
        rolls = at_vanishing(track, self.scene)
        belief = Belief(object_id, rolls, last_box=track.box, serials=len(rolls))
        if self.scene.has_outlines:
            belief.is_holder = object_id not in self.targets
            belief.surest = 1.0 if belief.is_holder else track.sureness
            belief.was_moving, belief.sank = last_move(track)
            belief.clear_box, belief.vanished_s = last_clear_box(track), self.scene.clock
        return belief

    def _overrule(self, seen: dict[int, Sighting], told: dict[int, Correction], index: int) -> None:
        """Take out of the sightings what a person has contradicted, and put in what they saw."""
        for target, last in list(self.impostors.items()):
            if target in seen and seen[target].box.shared_area(last):
                self.impostors[target] = seen.pop(target).box
            else:
                del self.impostors[target]
        for target, holder in list(self.promised.items()):
            if target in seen or target in told or holder in seen:
                del self.promised[target]
                if target not in seen:
                    told.setdefault(target, Correction(target, index, holder=holder))
        for target, correction in told.items():
            sighting = seen.pop(target, None)
            box = correction.box
            named = None if correction.holder is None else seen.get(correction.holder)
            place = box or (named.box if named else None)
            if sighting and not (place and place.shared_area(sighting.box)):
                self.impostors[target] = sighting.box
                sighting = None
            if box is None or correction.holder is not None:
                continue
            if sighting:
                seen[target] = replace(sighting, box=box, score=1.0)
            elif not any(box.share_within(other.box) > 0.7 for other in seen.values()):
                seen[target] = Sighting(target, box)
            if not sighting:
                # A jump to where a person points is no motion of the object's.
                self.scene.tracks.pop(target, None)


def _usable(frame: FrameSightings) -> dict[int, Sighting]:
    return {s.id: s for s in frame.sightings if _is_usable(s.box)}


def _is_usable(box: Box) -> bool:
    width, height = box[2] - box[0], box[3] - box[1]
    return width > 0 and height > 0 and isfinite(width + height)
