"""Hindsight: each hidden stretch is told again once it is known how it ended."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, islice, pairwise

from stillthere.core.boxes import Box, distance, kept_within, side
from stillthere.core.camera import CameraMotion
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.prompts import Correction
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.belief.continuity import GLIMPSE_S, named
from stillthere.reasoning.belief.explanations import Held, Loose, Past
from stillthere.reasoning.belief.filter import Filter
from stillthere.reasoning.belief.hypotheses import Belief
from stillthere.reasoning.belief.mending import STRAY_SIZES
from stillthere.reasoning.belief.paths import bridge, splice
from stillthere.reasoning.belief.tracks import Track
from stillthere.reasoning.belief.vanishing import last_known
from stillthere.reasoning.belief.verdict import GIVE_UP_ABOVE, GUESS_TRUST, TRUST, agree

UNEXPLAINED = 2e-4
"""An ending that the explanations give less chance than this is traced back from the end."""
SURPRISE = 0.03
RUN_UP_S = 0.6


@dataclass(slots=True)
class Stretch:
    """The frames from `start` up to `end` on which one object was hidden, and what ended them."""

    id: int
    start: int
    end: int
    live: list[Estimate]
    stories: list[tuple[float, list[Past | None]]]
    """Each surviving explanation's weight given the ending, and what it said on each frame."""
    velocity: tuple[float, float]
    before: Box | None
    truth: Estimate | None
    by_person: bool
    is_guess: bool = False


class Smoother:
    def __init__(
        self,
        targets: tuple[int, ...],
        frames: Sequence[FrameSightings],
        corrections: Sequence[Correction],
        traces_back: bool = True,
    ) -> None:
        self._traces_back = traces_back
        self._frames = list(frames)
        self._names: list[Mapping[int, int]] = []
        self._told: dict[int, list[Correction]] = {}
        for correction in corrections:
            self._told.setdefault(correction.frame, []).append(correction)
        self._filter = Filter(targets)
        self._now = 0
        self._clocks: list[float] = []
        self._cameras: list[CameraMotion | None] = []
        self._open: dict[int, tuple[Belief, Stretch]] = {}
        self._closed: list[Stretch] = []
        self._solved: dict[tuple[int, int], Estimate] = {}

    def solve(self) -> list[Estimates]:
        rows, scene = [], self._filter.scene
        for at, frame in enumerate(self._frames):
            self._now = at
            rows.append(self._filter.update(frame, self._told.get(frame.index, ()), self))
            self._clocks.append(scene.clock)
            self._cameras.append(scene.camera)
        self.cut()
        targets = self._filter.targets
        for stretch in self._closed:
            for at, estimate in enumerate(map(_no_surer, self._retell(stretch)), stretch.start):
                self._solved[stretch.id, at] = estimate
                told = self._told.get(self._frames[at].index, ())
                if stretch.id in targets and all(c.target != stretch.id for c in told):
                    reported = scene.as_reported(estimate, stretch.id)
                    rows[at][stretch.id] = named(reported, self._names[at])
        return rows

    def renumbered(
        self, frame: FrameSightings, told: Sequence[Correction], names: Mapping[int, int]
    ) -> None:
        self._frames[self._now] = frame
        self._names.append(names)
        if told:
            self._told[frame.index] = list(told)

    def lasts(self, target: int) -> bool:
        began = self._frames[self._now].time
        for frame in islice(self._frames, self._now, None):
            if abs(frame.time - began) > GLIMPSE_S:
                break
            if not frame.find(target):
                return False
        return True

    def hidden(self, belief: Belief) -> None:
        known = self._open.get(belief.id)
        if known is None or known[0] is not belief:
            track = self._filter.scene.tracks.get(belief.id)
            velocity, before = (0.0, 0.0), None
            if track and self._now and track.seen_at == self._clocks[-1]:
                loose, _ = last_known(track)
                velocity, before = loose.velocity, loose.box
            stretch = Stretch(belief.id, self._now, 0, [], [], velocity, before, None, False)
            known = self._open[belief.id] = (belief, stretch)
        belief.remember()
        known[1].live.append(belief.estimate)

    def settled(self, belief: Belief, truth: Estimate, by_person: bool) -> None:
        if belief.id not in self._open:  # It shows on the first frame of a shot.
            return
        _, stretch = self._open.pop(belief.id)
        stretch.truth, stretch.by_person = truth, by_person
        self._close(belief, stretch)

    def cut(self) -> None:
        for belief, stretch in reversed(list(self._open.values())):
            self._close(belief, stretch)
        self._open = {}

    def _close(self, belief: Belief, stretch: Stretch) -> None:
        count, stretch.is_guess = len(stretch.live), belief.is_guess
        stretch.end = stretch.start + count
        explanations: list[Loose | Held] = [*belief.loose, *belief.held]
        for explanation in explanations:
            weight = explanation.weight * _likelihood(explanation, stretch.truth)
            said: list[Past | None] = []
            past = explanation.past
            while past and len(said) < count:
                said.append(past)
                past = past.earlier
            said += [None] * (count - len(said))
            stretch.stories.append((weight, said[::-1]))
        if stretch.truth is None and belief.lost > GIVE_UP_ABOVE:
            stretch.stories = []
        if not belief.is_gone:
            self._closed.append(stretch)

    def _retell(self, stretch: Stretch) -> list[Estimate]:
        truth, count = stretch.truth, len(stretch.live)
        total = sum(weight for weight, _ in stretch.stories)
        if truth is None:
            return self._likeliest(stretch, total) if total else stretch.live
        if truth.box is None:
            live = stretch.live
            return [
                replace(e, confidence=e.confidence * (1 - i / count)) for i, e in enumerate(live)
            ]
        if total > UNEXPLAINED and not stretch.is_guess:
            return self._bent_to_the_end(stretch, self._likeliest(stretch, total))
        if not self._traces_back:
            return stretch.live
        is_named = stretch.by_person and truth.state is not State.VISIBLE
        return splice(stretch.live, self._traced_back(stretch), whole=is_named or stretch.is_guess)

    def _likeliest(self, stretch: Stretch, total: float) -> list[Estimate]:
        stories = [story for story in stretch.stories if story[0] > 0.005 * total]
        _, best = max(stories, key=lambda story: story[0])
        trust = GUESS_TRUST if stretch.is_guess else TRUST
        if not stretch.by_person:
            # An ending that was hardly foreseen hints at mistakes that no explanation has in it.
            trust *= 1 - 0.4 * SURPRISE / (SURPRISE + total)
        told = []
        for offset, past in enumerate(best):
            if past is None or past.estimate.box is None:
                told.append(past.estimate if past else stretch.live[offset])
                continue
            estimate, support = past.estimate, 0.0
            chances: dict[int, float] = {}
            for weight, said in stories:
                other = said[offset]
                if other and agree(estimate, other.estimate):
                    support += weight / total
                for holder in other.estimate.holders if other else ():
                    chances[holder] = chances.get(holder, 0.0) + trust * weight / total
            box, state, holders = past.estimate.box, estimate.state, estimate.holders
            outer = self._solved.get((holders[0], stretch.start + offset)) if past.grip else None
            if past.grip and outer and outer.box:
                box, holders = past.grip.place(outer.box), (holders[0], *outer.holders)
                state = state if outer.state is State.OCCLUDED else outer.state
                support *= outer.confidence
            elif stretch.truth is None:
                support *= estimate.confidence
            candidates = tuple(sorted(chances.items(), key=lambda pair: -pair[1]))
            told.append(Estimate(box, state, holders, trust * min(support, 1.0), 0.0, candidates))
        return told

    def _bent_to_the_end(self, stretch: Stretch, told: list[Estimate]) -> list[Estimate]:
        """Spread the error that the ending shows over the frames on which it can have arisen."""
        assert stretch.truth is not None
        boxes = [estimate.box for estimate in told if estimate.box]
        if len(boxes) < len(told) or stretch.truth.state is not State.VISIBLE:
            return told
        arrival = self._arrival(stretch)
        is_foreseen = distance(boxes[-1], arrival.box) < STRAY_SIZES * side(boxes[-1])
        if is_foreseen and self._filter.scene.errs and told[-1].state is State.CONTAINED:
            return told  # A detector's first boxes are cut, and tell less than the holder did.
        start, end = stretch.start, stretch.end
        if stretch.before and all(e.state is not State.CARRIED for e in told):
            clocks, cameras = self._clocks[start - 1 : end + 1], self._cameras[start : end + 1]
            vx, vy = arrival.velocity
            path = bridge(
                stretch.before, stretch.velocity, arrival.box, (-vx, -vy), clocks, cameras
            )
        else:
            camera = self._cameras[end]
            last = camera.move_box(boxes[-1]) if camera else boxes[-1]
            ways = [0.0, *accumulate(distance(a, b) for a, b in pairwise(boxes))]
            if any(arrival.velocity) or told[-1].state is State.CARRIED or not ways[-1]:
                return told
            error = [b - a for a, b in zip(last, arrival.box, strict=True)]
            path = [
                Box(*(edge + off * way / ways[-1] for edge, off in zip(box, error, strict=True)))
                for box, way in zip(boxes, ways, strict=True)
            ]
        bent = []
        for at, (estimate, box) in enumerate(zip(told, path, strict=True), start):
            cover = next(filter(None, map(self._frames[at].find, estimate.holders)), None)
            if box.width <= 0 or box.height <= 0:
                box = boxes[at - start]
            elif cover:
                box = kept_within(box, cover.box, self._filter.scene.hiding_share - 0.1)
            bent.append(replace(estimate, box=box))
        return bent

    def _run_up(self, end: int) -> int:
        """The frame from which a backward pass has got to know the scene by `end`."""
        last = end
        while last + 1 < len(self._frames) and self._clocks[last] < self._clocks[end] + RUN_UP_S:
            last += 1
        return last

    def _backwards(self, at: int, target: int) -> FrameSightings:
        """A frame as a source running the other way would have given it."""
        frame = self._frames[at]
        later = self._frames[at + 1] if at + 1 < len(self._frames) else None
        camera = self._cameras[at + 1] if later else None
        mixed = {s.id: s.might_be for s in later.sightings if s.might_be} if later else {}
        sightings = tuple(
            replace(s, in_front_of=(), might_be=mixed.get(s.id, ()))
            if s.in_front_of or s.might_be or mixed
            else s
            for s in frame.sightings
        )
        camera = camera.inverse() if camera else CameraMotion()
        is_cut = later is not None and later.is_cut
        return FrameSightings(frame.index, frame.time, frame.size, sightings, camera, is_cut)

    def _arrival(self, stretch: Stretch) -> Loose:
        """The object's whole box where it shows again, and its motion with time reversed."""
        assert stretch.truth is not None and stretch.truth.box is not None
        track = Track(stretch.id, stretch.truth.box, stretch.truth.box, 0.0)
        if not stretch.by_person:
            for at in range(self._run_up(stretch.end), stretch.end - 1, -1):
                camera = self._cameras[at + 1] if at + 1 < len(self._frames) else None
                if camera and track.trail:
                    camera = camera.inverse()
                    track.follow_camera(camera, camera.zoom)
                sighting = self._frames[at].find(stretch.id)
                if sighting and sighting.box.area:
                    track.see(sighting, -self._clocks[at], self._frames[at].size)
        return last_known(track)[0] if track.trail else Loose(1.0, track.box)

    def _traced_back(self, stretch: Stretch) -> list[Estimate]:
        """The stretch as told by a pass that runs backwards from its ending."""
        frames: list[FrameSightings] = []
        corrections: list[Correction] = []
        for at in range(self._run_up(stretch.end), stretch.start - 1, -1):
            frame = self._backwards(at, stretch.id)
            if at >= stretch.end:
                corrections += self._told.get(frame.index, ())
            elif frame.find(stretch.id):
                others = tuple(s for s in frame.sightings if s.id != stretch.id)
                frame = replace(frame, sightings=others)
            frames.append(frame)
        rows = Smoother((stretch.id,), frames, corrections, traces_back=False).solve()
        told = [row[stretch.id] for row in rows[::-1][: len(stretch.live)]]
        return [e if e.holders or not e.box or stretch.is_guess else LOST for e in told]


def _no_surer(estimate: Estimate) -> Estimate:
    """Whatever doubt hindsight casts on a box, it casts on the holders that were weighed for it."""
    chances = dict(estimate.candidates)
    chosen = chances.get(estimate.holders[0], 0.0) if estimate.holders else 0.0
    if chosen <= estimate.confidence:
        return estimate
    share = estimate.confidence / chosen
    return replace(estimate, candidates=tuple((i, share * p) for i, p in estimate.candidates))


def _likelihood(explanation: Loose | Held, truth: Estimate | None) -> float:
    """How well an explanation, moved on to the frame of the ending, foresaw it."""
    if truth is None or truth.box is None:
        return 1.0
    if truth.state in (State.CONTAINED, State.CARRIED):
        holder = explanation.holder if isinstance(explanation, Held) else explanation.cover
        return float(holder == truth.holders[0])
    size = side(explanation.box)
    reach = 0.3 * size + (explanation.spread if isinstance(explanation, Loose) else 0.1 * size)
    off = distance(explanation.box, truth.box) / reach
    return (0.3 * size / reach) / (1 + off * off / 4) ** 3
