"""The filter: a probability over the explanations of why one object cannot be seen."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from math import exp, hypot, sqrt
from typing import NamedTuple

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.sightings import Sighting
from stillthere.reasoning.cues import chance_of_holding, rise_of
from stillthere.reasoning.explanations import Held, Loose, Past
from stillthere.reasoning.geometry import Grip, blend, distance, kept_within, seated, side
from stillthere.reasoning.scene import Scene
from stillthere.reasoning.tracks import Track

MISSED = 0.15
"""The chance that a source overlooks something in plain view."""
MISS_LASTS_S = 0.12
VANISHES = 0.03
"""The share of a refuted explanation that goes to causes beyond the model."""
SOFT = 4.0
COINCIDENCE = 20.0
SHOVE_COST = 10.0
"""Log odds against being one own size away from the predicted place."""
LIFT_CAP = 6.5
LIFT_EVIDENCE = 7.0
"""Log odds for being left behind, for each own height by which the holder rises."""
DISOWNED_S = 0.04
SETTLING_S = 0.3
CARRIED_WIDTHS_PER_S = 0.5
TRUST = 0.985
GUESS_TRUST = 0.6
GIVE_UP_BELOW = 0.08
NEGLIGIBLE = 1e-4
MOST_EXPLANATIONS = 12

OUTSIDE = Estimate(None, State.OUTSIDE)


class View(NamedTuple):
    """One frame, as a belief sees it."""

    scene: Scene
    seen: dict[int, Sighting]
    locate: Callable[[int], Estimate]
    """Where a holder that cannot be seen is believed to be."""


@dataclass(slots=True)
class Belief:
    id: int
    loose: list[Loose] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    lost: float = 0.0
    claimants: tuple[int, ...] = ()
    """The things that the source says it vanished into."""
    last_box: Box | None = None
    serials: int = 0
    is_guess: bool = False
    """The object has never been seen, so even its size is a guess."""
    estimate: Estimate = LOST

    def predict(self, view: View) -> None:
        """Move each explanation on to this frame."""
        scene = view.scene
        camera = scene.camera
        for loose in self.loose:
            if camera:
                loose.spread += scene.slip(loose.box)
                loose.box = scene.carry(loose.box)
            loose.roll(scene.step_s)
        if camera and self.last_box:
            self.last_box = scene.carry(self.last_box)
        if self.held and any(sighting.might_be for sighting in view.seen.values()):
            self._share_among_look_alikes(view.seen)
        for held in self.held:
            self._follow_holder(held, view)

    def weigh(self, view: View) -> None:
        """Take in that the object was not seen on this frame."""
        claimants = tuple(s.id for s in view.seen.values() if self.id in s.in_front_of)
        for held in self.held:
            self._heed_claims(held, claimants, view)
        for claimant in claimants:
            if claimant not in self.claimants and self.lost > 0.5 and self.last_box:
                self._revive(view.scene.tracks[claimant])
        self.claimants = claimants
        for loose in self.loose:
            self._hide(loose, view)
        self._normalise()
        self.estimate = self._conclude(view)
        if self.estimate.box:
            self.last_box = self.estimate.box

    def remember(self) -> None:
        """Add this frame to each explanation's past, for hindsight."""
        for loose in self.loose:
            loose.past = Past(loose.estimate, None, loose.past)
        for held in self.held:
            held.past = Past(held.estimate, held.grip, held.past)

    def _share_among_look_alikes(self, seen: dict[int, Sighting]) -> None:
        for held in list(self.held):
            heirs = dict(seen[held.holder].might_be) if held.holder in seen else {}
            for sighting in seen.values():
                if chance := dict(sighting.might_be).get(held.holder):
                    heirs[sighting.id] = chance
            heirs = {heir: p for heir, p in heirs.items() if heir in seen and heir != held.holder}
            total = sum(heirs.values())
            for heir, chance in heirs.items():
                weight = held.weight * chance / max(total, 1.0)
                self.held.append(replace(held, weight=weight, holder=heir, was_claimed=False))
            if heirs:
                held.weight *= max(1 - total, 0.0)
                held.origin = None

    def _follow_holder(self, held: Held, view: View) -> None:
        scene = view.scene
        held.floor = scene.carry(held.floor)
        held.age_s += scene.step_s
        if scene.camera and scene.camera_guess.evidence and not held.grip.view_turns:
            held.grip = held.grip._replace(view_turns=True)
        held.settling_s -= scene.step_s
        if held.holder not in view.seen:
            outer = view.locate(held.holder)
            if outer.box:
                held.floor = held.box = held.grip.place(outer.box)
            return
        track = scene.tracks[held.holder]
        held.box = held.grip.place(track.box)
        rise = rise_of(track) / held.box.height
        if not rise:
            held.floor, held.risen = held.box, 0.0
            return
        # A source that watches the holder says so itself when a lift shows an empty place.
        rise = min(rise, (0.12 if held.was_claimed else LIFT_CAP) / LIFT_EVIDENCE - held.risen)
        if rise > 0:
            held.risen += rise
            self._release(held, 1 - exp(-LIFT_EVIDENCE * rise))

    def _release(self, held: Held, share: float) -> None:
        weight = held.weight * share
        held.weight -= weight
        for loose in self.loose:
            if distance(loose.box, held.floor) < 0.15 * side(held.floor):
                if weight > loose.weight:
                    loose.past, loose.exposed_s = held.past, 0.0
                loose.weight += weight
                return
        self.serials += 1
        left = Loose(weight, held.floor, offers={held.holder: 2.0}, serial=self.serials)
        left.past = held.past
        self.loose.append(left)

    def _heed_claims(self, held: Held, claimants: tuple[int, ...], view: View) -> None:
        if held.holder in claimants:
            held.was_claimed, held.disowned_s = True, 0.0
        elif held.was_claimed and held.holder in view.seen:
            if any(other.holder in claimants for other in self.held):
                # The source now follows a rival explanation, perhaps only because we do.
                held.was_claimed = False
                return
            step_s = view.scene.step_s
            if held.disowned_s:
                doubt = held.weight * (1 - exp(-step_s / DISOWNED_S))
                held.weight -= doubt
                self.lost += VANISHES * doubt
            held.disowned_s += step_s

    def _revive(self, claimant: Track) -> None:
        """The source has found a cover for an object that had been given up."""
        assert self.last_box is not None
        self.serials += 1
        box = kept_within(self.last_box, claimant.box, 1.0)
        self.loose.append(Loose(20 * self.lost, box, cover=claimant.id, serial=self.serials))

    def _hide(self, loose: Loose, view: View) -> None:
        """Find what hides a loose explanation's place, or count it against the explanation."""
        scene, claimants = view.scene, self.claimants
        covers = scene.covers(loose.box, self.id)
        share, cover = 0.0, None
        for part, track in covers:
            rank = part + (0.5 if track.id in claimants else 0.05 * (track.id == loose.cover))
            if rank > share:
                share, cover = rank, track
        if claimants and (cover is None or cover.id not in claimants):
            cover = min(
                (scene.tracks[claimant] for claimant in claimants),
                key=lambda track: distance(track.box, loose.box),
            )
            if any(held.holder == cover.id and held.origin != loose.serial for held in self.held):
                cover = max(covers, key=lambda found: found[0])[1] if covers else None
        is_claimed = cover is not None and cover.id in claimants
        share = loose.box.share_within(cover.box) if cover else 0.0
        shoved = 0.0
        if not is_claimed and share < scene.hiding_share and _has_left(loose, scene):
            loose.is_outside = True
            return
        loose.is_outside = False
        if cover and (is_claimed or share > 0.35):
            if share < scene.hiding_share:
                shoved = self._shove(loose, cover, scene, is_claimed)
            loose.cover, loose.exposed_s = cover.id, 0.0
        else:
            kept = exp(-scene.step_s / MISS_LASTS_S)
            self.lost += VANISHES * loose.weight * (1 - kept) / (MISSED if loose.exposed_s else 1)
            loose.weight *= kept if loose.exposed_s else MISSED
            loose.cover, loose.exposed_s = None, loose.exposed_s + scene.step_s
        if loose.offers:
            over = [track.id for _, track in covers]
            loose.offers = {i: p for i, p in loose.offers.items() if i in over or i in claimants}
        for part, track in covers:
            if (part > 0.5 or track.id in claimants) and track.id in view.seen:
                chance = chance_of_holding(loose, track, claimants, shoved * (track is cover))
                self._offer(loose, track, chance)

    def _shove(self, loose: Loose, cover: Track, scene: Scene, is_claimed: bool) -> float:
        """Move it back behind its cover, at a cost. Returns the share of its weight lost."""
        before, loose.box = loose.box, kept_within(loose.box, cover.box, scene.hiding_share)
        dx, dy = loose.box.x1 - before.x1, loose.box.y1 - before.y1
        if loose.cover != cover.id and is_claimed:
            return 0.0
        cost = 1 - exp(-SHOVE_COST * hypot(dx, dy) / (side(before) + SOFT * loose.spread))
        cost = min(cost, 0.95)
        self.lost += VANISHES * loose.weight * cost * (not is_claimed)
        loose.weight *= 1 - cost
        return cost

    def _offer(self, loose: Loose, holder: Track, chance: float) -> None:
        """Give the chance that this cover holds it: once an encounter, at the best moment."""
        offered = loose.offers.get(holder.id, 0.0)
        if chance < 0.97 * offered or chance < 1e-3:
            return
        weight = loose.weight * max(chance - offered, 0.0) / (1 - offered)
        loose.weight -= weight
        loose.offers[holder.id] = max(chance, offered)
        box = kept_within(loose.box, holder.box, 0.6)
        if chance > 0.2 and loose.spread:
            doubt = loose.spread**2 / (loose.spread**2 + (0.1 * holder.box.width) ** 2)
            # A cover that lands squarely on a hidden place seldom does so by chance.
            weight *= (
                1 + COINCIDENCE * chance * loose.has_rolled + COINCIDENCE * chance * self.is_guess
            )
            box = blend(box, seated(box, holder.box), doubt * (not self.claimants))
        grip = Grip.of(box, holder.box)
        for held in self.held:
            if held.origin == loose.serial and held.holder == holder.id:
                is_near = distance(held.box, box) < 0.25 * side(box)
                if weight > 0.2 * held.weight:
                    held.settling_s = SETTLING_S
                    held.past = loose.past if weight > held.weight else held.past
                elif not is_near or held.settling_s <= 0 or any(loose.velocity):
                    held.weight += weight
                    return
                held.weight += weight
                held.box, held.floor, held.grip, held.age_s = box, box, grip, 0.0
                return
        if weight:
            held = Held(weight, box, holder.id, grip, box, origin=loose.serial, past=loose.past)
            held.settling_s, held.was_claimed = SETTLING_S, holder.id in self.claimants
            self.held.append(held)

    def _normalise(self) -> None:
        if len(self.held) > 1:
            self._merge_held()
        total = self.lost + sum([e.weight for e in self.loose]) + sum([e.weight for e in self.held])
        least = NEGLIGIBLE * total
        self.loose = [loose for loose in self.loose if loose.weight > 10 * least]
        self.held = [held for held in self.held if held.weight > least][:MOST_EXPLANATIONS]
        if len(self.loose) > 2 * MOST_EXPLANATIONS:
            self.loose.remove(min(self.loose, key=lambda loose: loose.weight))
        self.lost = self.lost / total if total else 1.0
        if self.is_guess and total:
            # Most guesses are bound to be refuted, which says nothing against the rest.
            self.lost = 0.0
        for loose in self.loose:
            loose.weight /= total
        for held in self.held:
            held.weight /= total

    def _merge_held(self) -> None:
        kept: list[Held] = []
        for held in sorted(self.held, key=lambda held: -held.weight):
            for twin in kept:
                if twin.holder == held.holder and distance(twin.box, held.box) < side(held.box) / 4:
                    twin.weight += held.weight
                    break
            else:
                kept.append(held)
        self.held = kept

    def _conclude(self, view: View) -> Estimate:
        """The likeliest explanation, with the weight of all that agree with it."""
        for loose in self.loose:
            loose.estimate = _say_loose(loose)
        for held in self.held:
            held.estimate = _say_held(held, self.id, view)
        explanations: list[Loose | Held] = [*self.held, *self.loose]
        if not explanations:
            return Estimate(None, State.LOST)
        best = self._likeliest()
        support = sum(
            [e.weight * e.estimate.confidence for e in explanations if agree(best, e.estimate)]
        )
        if best.box is None:
            return best if best.state is State.OUTSIDE and self.lost < 0.5 else LOST
        if support < GIVE_UP_BELOW and self.lost > 0.9:
            return LOST
        trust = GUESS_TRUST if self.is_guess else TRUST
        return Estimate(best.box, best.state, best.holders, trust * min(support, 1.0))

    def _likeliest(self) -> Estimate:
        """The best held explanation, or the middle of the best group that shares a cover."""
        groups: dict[tuple[int | None, bool], list[Loose]] = {}
        for loose in self.loose:
            groups.setdefault((loose.cover, loose.is_outside), []).append(loose)
        group = max(groups.values(), key=_weight, default=[])
        held = self.held[0] if self.held else None
        if held and held.weight > RIVAL * _weight(group):
            return held.estimate
        if len(group) == 1:
            return group[0].estimate
        half = _weight(group) / 2
        x = _median(sorted((e.box[0], e.weight) for e in group), half)
        y = _median(sorted((e.box[1], e.weight) for e in group), half)
        return min(group, key=lambda e: abs(e.box[0] - x) + abs(e.box[1] - y)).estimate


RIVAL = 1.5


def _weight(group: list[Loose]) -> float:
    return sum([loose.weight for loose in group])


def _median(weighted: list[tuple[float, float]], half: float) -> float:
    for value, weight in weighted:
        half -= weight
        if half <= 0:
            return value
    return weighted[-1][0]


def agree(one: Estimate, other: Estimate) -> bool:
    """Whether the first counts as right if the second is the truth."""
    if one is other:
        return True
    if one.box is None or other.box is None:
        return one.state is other.state
    if one.holders and one.holders[:1] == other.holders[:1]:
        return True
    return other.box.contains(*one.box.center)


def _has_left(loose: Loose, scene: Scene) -> bool:
    in_picture = scene.share_in_picture(loose.box)
    if in_picture < 0.5:
        return True
    (vx, vy), ahead_s = loose.velocity, 2 * scene.step_s
    ahead = scene.share_in_picture(loose.box.moved(vx * ahead_s, vy * ahead_s))
    return in_picture < 1 and (ahead < in_picture or loose.is_outside)


def _say_loose(loose: Loose) -> Estimate:
    if loose.is_outside:
        return OUTSIDE
    if loose.cover is not None:
        return Estimate(loose.box, State.OCCLUDED, (loose.cover,), 1.0)
    on_it = 1 / (1 + (2 * loose.spread / side(loose.box)) ** 2)
    return Estimate(loose.box, State.OCCLUDED, (), on_it)


def _say_held(held: Held, own_id: int, view: View) -> Estimate:
    box, scene = held.box, view.scene
    if held.holder in view.seen:
        track = scene.tracks[held.holder]
        holders, confidence = (held.holder,), track.score
        speed = CARRIED_WIDTHS_PER_S * sqrt(box.width * track.box.width)
        moves = held.age_s > 0 and track.is_faster_than(speed, held.age_s)
        chain: tuple[int, ...] = holders
    else:
        outer = view.locate(held.holder)
        if outer.box is None:
            return outer
        chain = (held.holder, *(h for h in outer.holders if h not in (own_id, held.holder)))
        confidence = outer.confidence
        was_carried = held.estimate.state is State.CARRIED
        moves = outer.state is State.CARRIED or (outer.state is State.OCCLUDED and was_carried)
        if outer.state is State.OCCLUDED and held.estimate.box:
            before = scene.carry(held.estimate.box)
            moves = distance(before, box) > CARRIED_WIDTHS_PER_S * box.width * scene.step_s
    if scene.share_in_picture(box) < 0.25:
        return OUTSIDE
    return Estimate(box, State.CARRIED if moves else State.CONTAINED, chain, confidence)
