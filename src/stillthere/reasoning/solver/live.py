"""Rows as the frames come, each from its own frame and the earlier ones."""

from __future__ import annotations

import warnings
from dataclasses import replace

from stillthere.core.boxes import Box, distance, side
from stillthere.core.estimates import Estimate, State
from stillthere.core.questions import Question
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import Estimates, Reasoner, Snapshot
from stillthere.core.serialising import flatten, kinds_of, rebuild
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.crowd.reasoner import CrowdReasoner
from stillthere.reasoning.registry import make_reasoner
from stillthere.reasoning.shelters import Shelters
from stillthere.reasoning.solver.facts import Fact, as_absolute, is_relative, with_holder
from stillthere.reasoning.solver.masking import Outline, OutlineMemory, with_visible_masks
from stillthere.reasoning.solver.sheltering import held_by_shelter, stay_of, with_shelters
from stillthere.reasoning.solver.skipping import predicted

_SAVED = ("believed", "boxes", "_tracks", "_stays", "_told_until", "_outlines")


class LiveSolver:
    """Sources and reasoners know tracks. After a swap, a target's track has another's id."""

    def __init__(self, question: Question, is_backwards: bool = False) -> None:
        self.question = question
        """It may be replaced between frames, by one with other targets or more corrections."""
        self.believed: Estimates = {}
        self.boxes: dict[int, Box] = {}
        """Of everything that was in view on the last frame."""
        self.revisions: dict[str, str] = {}
        self.identified: FrameSightings | None = None
        """The last frame, with ids where it came without."""
        self._sign = -1 if is_backwards else 1
        self._shelters = Shelters(question.shelters)
        self._reasoners: dict[tuple[int, ...], Reasoner] = {}
        self._crowd: CrowdReasoner | None = None
        self._tracks: dict[int, int] = {}
        """For each target that was swapped, the track that it is on."""
        self._stays: Estimates = {}
        self._told: list[Fact] = []
        self._told_until = -1
        self._latest: list[TrackedFrame] = []
        self._outlines = OutlineMemory()

    def told_by(self, index: int) -> list[Fact]:
        """The corrections that the coming frame must explain, about tracks.

        One on a skipped frame falls to the next that is looked at.
        """
        since, self._told_until = self._told_until, index
        for correction in self.question.corrections:
            is_due = correction.frame == index != since or 0 <= since < correction.frame < index
            if is_due and self._is_about_followed(correction, index):
                self._told += self._about_tracks(replace(correction, frame=index))
        return self._told

    def update(self, seen: FrameSightings) -> TrackedFrame:
        if seen.is_skipped:
            return predicted(self._latest, seen.index, seen.time)
        told, self._told = self.told_by(seen.index), []
        estimates: Estimates = {}
        if self.question.crowd:
            seen, estimates = self._identify(seen, told)
        else:
            self._begin(self._newcomers(seen.index))
        self.identified, seen = seen, with_shelters(seen, self.question, self._shelters)
        self.boxes = {each.id: each.box for each in seen.sightings}
        facts = [fact for each in told if (fact := with_holder(each, self.boxes))]
        for reasoner in self._reasoners.values():
            answers = reasoner.update(seen, facts)
            estimates |= {key: self._sheltered(key, own, facts) for key, own in answers.items()}
        if self.question.crowd and self.question.model == "belief":
            self._end_asides(estimates)
        tracked = self._outlines.completed(self._rows(seen, estimates))
        self._latest = [*self._latest[-1:], tracked]
        return tracked

    def snapshot(self) -> Snapshot:
        reasoners = [[list(ids), own.snapshot()] for ids, own in self._reasoners.items()]
        own = {name: flatten(getattr(self, name)) for name in _SAVED}
        return {"reasoners": reasoners, "crowd": self._crowd and self._crowd.snapshot(), **own}

    def restore(self, snapshot: Snapshot) -> None:
        for ids, state in snapshot["reasoners"]:
            self._begin(tuple(ids))
            self._reasoners[tuple(ids)].restore(state)
        if snapshot.get("crowd"):
            self._crowd = CrowdReasoner.restored(self.question, snapshot["crowd"])
        for name in snapshot.keys() & _SAVED:
            setattr(self, name, rebuild(snapshot[name], kinds_of(Outline, OutlineMemory)))

    def track_of(self, target: int) -> int:
        return self._tracks.get(target, target)

    def _begun(self) -> set[int]:
        return {track for ids in self._reasoners for track in ids}

    def _newcomers(self, index: int) -> tuple[int, ...]:
        begun, starts = self._begun(), self.question.starts
        waiting = (target for target in self.question.targets if target not in begun)
        return tuple(key for key in waiting if self._sign * (index - starts.get(key, index)) >= 0)

    def _is_about_followed(self, fact: Fact, index: int) -> bool:
        question, begun = self.question, {*self._begun(), *self._newcomers(index)}
        targets = [key for key in (fact.target, fact.swapped_with) if key is not None]
        if not question.crowd and (early := [key for key in targets if key not in begun]):
            warnings.warn(
                f"The correction on frame {fact.frame} comes before the first box of "
                f"{question.name_of(early[0])}, so a live run leaves it out.",
                stacklevel=2,
            )
            return False
        return all(question.follows(key, index) for key in targets)

    def _begin(self, tracks: tuple[int, ...]) -> None:
        if tracks:
            self._reasoners[tracks] = make_reasoner(self.question.model, tracks)
            self.revisions |= self._reasoners[tracks].revisions

    def _identify(self, seen: FrameSightings, told: list[Fact]) -> tuple[FrameSightings, Estimates]:
        """An object of a crowd gets a reasoner of its own only where the crowd's will not do."""
        self._crowd = self._crowd or CrowdReasoner(self.question, seen.size)
        answer = self._crowd.update(seen)
        wanted = {fact.target for fact in told}
        if self.question.model != "belief":
            wanted.update(answer.estimates)
            self._reasoners = {ids: own for ids, own in self._reasoners.items() if ids[0] in wanted}
        for track in wanted - {ids[0] for ids in self._reasoners}:
            self._begin((track,))
        return answer.sightings(self.question), dict(answer.estimates)

    def _end_asides(self, estimates: Estimates) -> None:
        for ids in [ids for ids in self._reasoners if estimates[ids[0]].state is State.VISIBLE]:
            del self._reasoners[ids]

    def _about_tracks(self, fact: Fact) -> list[Fact]:
        target, other = fact.target, fact.swapped_with
        if fact.kind == "here" and fact.box:
            other = self._target_at(fact.box, target)
        if other is not None and other != target:
            self._tracks |= {target: self.track_of(other), other: self.track_of(target)}
        if fact.kind == "swapped":
            return []
        holder = None if fact.holder is None else self.track_of(fact.holder)
        fact = replace(fact, target=self.track_of(target), holder=holder)
        return list(as_absolute(fact, self.believed)) if is_relative(fact) else [fact]

    def _target_at(self, box: Box, target: int) -> int | None:
        """The target that was last in view about there, and about that large."""
        owners = {track: owner for owner, track in self._tracks.items()}
        away = {
            owners.get(track, track): distance(box, own.box) / side(box)
            for track, own in self.believed.items()
            if own.box and (own.state is State.VISIBLE or track == self.track_of(target))
            if 0.5 < own.box.area / box.area < 2
        }
        nearest = min(away, key=away.__getitem__, default=None)
        return nearest if nearest is not None and away[nearest] < 1 else None

    def _sheltered(self, track: int, estimate: Estimate, facts: list[Fact]) -> Estimate:
        is_told = any(fact.target == track for fact in facts)
        if estimate.state is State.VISIBLE or is_told:
            self._stays.pop(track, None)
        if estimate.state is State.VISIBLE or not self._shelters.regions:
            return estimate
        before = self.believed.get(track)
        has_vanished = before and before.state is State.VISIBLE and not is_told
        stay = self._stays.get(track) or held_by_shelter(self._shelters, estimate)
        if before and has_vanished:
            stay = stay_of(self._shelters, before.box, estimate)
        if stay is None:
            return estimate
        self._stays[track] = stay
        return replace(stay, confidence=1.0) if is_told else stay

    def _rows(self, seen: FrameSightings, estimates: Estimates) -> TrackedFrame:
        question, owners = self.question, {track: key for key, track in self._tracks.items()}
        if owners:
            seen = seen.renumbered(owners)
            rows = {owners.get(k, k): _held_by_owners(own, owners) for k, own in estimates.items()}
        else:
            rows = estimates
        order = sorted(rows) if question.crowd else question.targets
        rows = {
            key: rows[key] for key in order if key in rows and question.follows(key, seen.index)
        }
        self.believed = {self.track_of(key): estimates[self.track_of(key)] for key in rows}
        return tracked_frame(seen, rows, question)


def tracked_frame(seen: FrameSightings, estimates: Estimates, question: Question) -> TrackedFrame:
    things = (*seen.sightings, *seen.revisited)
    others = {each.id: each.box for each in things if each.id not in estimates}
    others |= {shelter: region.box for shelter, region in question.shelters.items()}
    tracked = TrackedFrame.from_estimates(seen.index, seen.time, estimates, question.names, others)
    shown = {question.name_of(each.id): each.mask for each in reversed(things) if each.mask}
    return with_visible_masks(tracked, shown)


def _held_by_owners(estimate: Estimate, owners: dict[int, int]) -> Estimate:
    holders = tuple(owners.get(holder, holder) for holder in estimate.holders)
    candidates = tuple((owners.get(key, key), chance) for key, chance in estimate.candidates)
    return replace(estimate, holders=holders, candidates=candidates)
