"""The filter: a probability over the explanations of why one object cannot be seen."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from math import exp, hypot

from stillthere.core.boxes import Box, blend, distance, kept_within, side
from stillthere.core.estimates import LOST, Estimate
from stillthere.core.sightings import Sighting
from stillthere.reasoning.belief.cues import chance_of_holding, rise_of, was_redrawn
from stillthere.reasoning.belief.explanations import Held, Loose, Past
from stillthere.reasoning.belief.grips import Grip, seated
from stillthere.reasoning.belief.mixups import share_among_look_alikes
from stillthere.reasoning.belief.outlined import weighing
from stillthere.reasoning.belief.outlined.carrying import carry
from stillthere.reasoning.belief.outlined.things import things_in
from stillthere.reasoning.belief.outlined.verdict import as_it_moves, concluded, surest_after
from stillthere.reasoning.belief.scene import Scene, View
from stillthere.reasoning.belief.tracks import LATELY_S, Track
from stillthere.reasoning.belief.verdict import GUESS_TRUST, TRUST, conclude, say_held, say_loose

MISSED = 0.15
"""The chance that a source overlooks something in plain view, and how long a miss lasts."""
MISS_LASTS_S = 0.12
VANISHES = 0.03
"""The share of a refuted explanation that goes to causes beyond the model."""
NEARLY_HIDDEN = 0.15
SHOVE_COST = 10.0
"""Log odds against being one own size away from the predicted place."""
LIFT_EVIDENCE = 7.0
"""Log odds for being left behind, for each own height by which the holder rises."""
MOST_LIFT_EVIDENCE = 6.5
MOST_CLAIMED_LIFT_EVIDENCE = 0.12
"""A source that watches the holder says so itself when a lift shows an empty place."""
COINCIDENCE = 20.0
"""A cover that lands squarely on a hidden place seldom does so by chance."""
DISOWNED_S = 0.04
SETTLING_S = 0.3
NEVER_AGAIN = 2.0
"""An offer that no chance can better."""
NEGLIGIBLE, UNSUSPECTED = 1e-4, 0.01
MOST_HELD, MOST_LOOSE = 12, 24


@dataclass(slots=True)
class Belief:
    id: int
    loose: list[Loose] = field(default_factory=list)
    held: list[Held] = field(default_factory=list)
    lost: float = 0.0
    claimants: tuple[int, ...] = ()
    """The things that the source says it vanished into."""
    overruled: tuple[int, ...] = ()
    """Those whose claim a person has contradicted."""
    is_gone: bool = False
    """A person said so, or the shot has changed."""
    first_box: Box | None = None
    """Where it vanished."""
    last_box: Box | None = None
    serials: int = 0
    is_guess: bool = False
    """The object has never been seen, so even its size is a guess."""
    estimate: Estimate = LOST
    stops: list[Box] = field(default_factory=list)
    """Where it vanished, and where a hand that may have held it paused."""
    sank: bool = False
    """It was on its way down when it vanished, as into an open container."""
    was_moving: bool = False
    clear_box: Box | None = None
    """Where it was last well in view."""
    vanished_s: float = 0.0
    is_holder: bool = False
    denied: tuple[int, ...] = ()
    """What a person has said it is not in."""
    surest: float = 1.0
    """The confidence that a weak last view and doubtful hand-offs have left it."""

    @property
    def trust(self) -> float:
        return GUESS_TRUST if self.is_guess else TRUST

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
            self.first_box = self.first_box and scene.carry(self.first_box)
            self.clear_box = self.clear_box and scene.carry(self.clear_box)
        if self.held:
            self.held += share_among_look_alikes(self.held, view)
        if not scene.has_outlines:
            for held in self.held:
                self._follow_holder(held, view)
            return
        self.stops, things = [scene.carry(stop) for stop in self.stops], things_in(view, self.id)
        for held in self.held:
            self.lost += VANISHES * carry(held, things.get(held.holder), self.clear_box, view)

    def rule_out(self, holder: int, seen: Mapping[int, Sighting]) -> None:
        """Every thing in view that is as roomy as this holder gets a little of its weight."""
        self.denied, self.overruled = (*self.denied, holder), (*self.overruled, holder)
        if holder not in seen or self.last_box is None:
            return
        outer = seen[holder].box
        grip = Grip.of(kept_within(self.last_box, outer, 1.0), outer)
        for other in seen.values():
            if other.id not in (*self.denied, self.id) and 0.5 < other.box.area / outer.area < 2:
                box = grip.place(other.box)
                self.held.append(Held(UNSUSPECTED, box, other.id, grip, box, age_s=1.0))

    def weigh(self, view: View) -> None:
        """Take in that the object was not seen on this frame."""
        if self.is_gone:
            return
        if view.scene.has_outlines:
            self._weigh_outlines(view)
        else:
            self._weigh_boxes(view)
        if self.estimate.box:
            self.last_box = self.estimate.box
            self.first_box = self.first_box or self.last_box

    def _weigh_outlines(self, view: View) -> None:
        things = things_in(view, self.id)
        weighing.weigh(self, things, view)
        self._normalise()
        for loose in self.loose:
            loose.estimate = say_loose(loose)
        for held in self.held:
            said = say_held(held, self.id, view)
            held.estimate = as_it_moves(held, said, things.get(held.holder))
        best = concluded(self.loose, self.held, self.lost, things)
        if view.scene.clock - self.vanished_s > weighing.JUST_VANISHED_S:
            self.surest = min(self.surest, surest_after(self.estimate, best))
        is_surer = best.box and best.confidence > self.surest
        self.estimate = replace(best, confidence=self.surest) if is_surer else best

    def _weigh_boxes(self, view: View) -> None:
        claimants = tuple(
            sighting.id
            for sighting in view.seen.values()
            if self.id in sighting.in_front_of and sighting.id not in self.overruled
        )
        for held in self.held:
            self._heed_claims(held, claimants, view)
        for claimant in claimants:
            if self._is_news(claimant):
                self._revive(view.scene.tracks[claimant])
        if claimants and not self.claimants and self.loose:
            self.lost *= VANISHES
        self.claimants = claimants
        for loose in self.loose:
            self._hide(loose, view)
        self._normalise()
        for loose in self.loose:
            loose.estimate = say_loose(loose)
        for held in self.held:
            held.estimate = say_held(held, self.id, view)
        self.estimate = conclude(self.loose, self.held, self.lost, self.trust)

    def remember(self) -> None:
        """Add this frame to each explanation's past, for hindsight."""
        for loose in self.loose:
            loose.past = Past(loose.estimate, None, loose.past)
        for held in self.held:
            held.past = Past(held.estimate, held.grip, held.past)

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
        # A detector's odd box passes, but a source that outlines a thing anew keeps to that.
        if scene.tells_visibility and was_redrawn(track):
            dx, dy, _, _ = track.travel(0.0)
            place = kept_within(scene.carry(held.box).moved(dx, dy), track.box, 0.85)
            held.grip = Grip.of(place, track.box)
        rest = track.rest if scene.errs else None
        is_unmoved = track.has_rested_for(held.age_s - LATELY_S, scene.step_s)
        if rest and is_unmoved and not held.grip.view_turns:
            # Nothing has moved since it went in, and the holder's box is better known by now.
            held.grip = Grip.of(scene.carry(held.box), rest)
        held.box = held.grip.place(rest or track.box)
        rise = rise_of(track, held.grip.view_turns, scene.errs) / held.box.height
        if not rise:
            held.floor, held.risen = held.box, 0.0
            return
        most = MOST_CLAIMED_LIFT_EVIDENCE if held.was_claimed else MOST_LIFT_EVIDENCE
        rise = min(rise, most / LIFT_EVIDENCE - held.risen)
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
        left = Loose(weight, held.floor, offers={held.holder: NEVER_AGAIN}, serial=self.serials)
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

    def _is_news(self, claimant: int) -> bool:
        """Whether the source names a cover that no explanation knows, while none holds up."""
        if any(held.holder == claimant for held in self.held):
            return False
        if any(loose.cover == claimant and loose.weight > 0.3 for loose in self.loose):
            return False
        standing = [e.weight for e in self.loose if not e.is_outside]
        standing += [h.weight * h.estimate.confidence for h in self.held if not h.disowned_s]
        return sum(standing) < 0.5

    def _revive(self, claimant: Track) -> None:
        self.serials += 1
        box = self.last_box or claimant.box.grown(0.4)
        if self.first_box and self.first_box.share_within(claimant.box) > 0.7:
            box = self.first_box
        box = kept_within(box, claimant.box, 1.0)
        self.loose.append(Loose(20.0, box, cover=claimant.id, serial=self.serials))

    def _hide(self, loose: Loose, view: View) -> None:
        """Find what hides a loose explanation's place, or count it against the explanation."""
        scene, claimants = view.scene, self.claimants
        covers = scene.covers(loose.box, self.id)
        share, cover = self._best_cover(loose, covers, scene)
        is_claimed = cover is not None and cover.id in claimants
        is_hidden = share >= scene.hiding_share
        loose.is_outside = not (is_claimed or is_hidden) and scene.has_left(
            loose.box, loose.velocity, loose.is_outside
        )
        if loose.is_outside:
            return
        shoved = 0.0
        enough = scene.hiding_share - NEARLY_HIDDEN - loose.spread / side(loose.box)
        if cover and (is_claimed or share > enough):
            if not is_hidden:
                shoved = self._shove(loose, cover, scene, is_claimed)
            loose.cover, loose.exposed_s = cover.id, 0.0
        else:
            self._expose(loose, scene.step_s)
        if loose.offers:
            over = [track.id for _, track in covers]
            loose.offers = {i: p for i, p in loose.offers.items() if i in over or i in claimants}
        for part, track in covers:
            if (part > 0.5 or track.id in claimants) and track.id in view.seen:
                chance = chance_of_holding(loose, track, claimants, shoved * (track is cover))
                self._offer(loose, track, chance)

    def _best_cover(
        self, loose: Loose, covers: list[tuple[float, Track]], scene: Scene
    ) -> tuple[float, Track | None]:
        if self.claimants:
            claimants = [scene.tracks[claimant] for claimant in self.claimants]
            named = max(claimants, key=lambda track: loose.box.share_within(track.box))
            share = loose.box.share_within(named.box)
            # A claimant that has moved off with its own explanation does not draw this one along.
            if share or not any(held.holder == named.id for held in self.held):
                return share, named
        best: tuple[float, Track | None] = (0.0, None)
        most = 0.0
        for found in covers:
            rank = found[0] + 0.05 * (found[1].id == loose.cover)
            if rank > most:
                best, most = found, rank
        return best

    def _expose(self, loose: Loose, seconds: float) -> None:
        """Its place is in plain view, so it is either being overlooked or not there."""
        kept = exp(-seconds / MISS_LASTS_S)
        self.lost += VANISHES * loose.weight * (1 - kept) / (MISSED if loose.exposed_s else 1)
        loose.weight *= kept if loose.exposed_s else MISSED
        loose.cover, loose.exposed_s = None, loose.exposed_s + seconds

    def _shove(self, loose: Loose, cover: Track, scene: Scene, is_claimed: bool) -> float:
        """Move it back behind its cover, at a cost. Returns the share of its weight lost."""
        before, loose.box = loose.box, kept_within(loose.box, cover.box, scene.hiding_share)
        dx, dy = loose.box.x1 - before.x1, loose.box.y1 - before.y1
        if loose.cover != cover.id and is_claimed:
            return 0.0
        cost = 1 - exp(-SHOVE_COST * hypot(dx, dy) / (side(before) + 4 * loose.spread))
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
        box = kept_within(loose.box, holder.box, 0.85 if self.claimants else 0.6)
        if chance > 0.2 and loose.spread and not self.claimants:
            doubt = loose.spread**2 / (loose.spread**2 + (0.1 * holder.box.width) ** 2)
            box = blend(box, seated(box, holder.box), doubt)
        if chance > 0.2 and (loose.has_rolled or self.is_guess):
            weight *= 1 + COINCIDENCE * chance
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
        if self.denied:
            self.held = [held for held in self.held if held.holder not in self.denied]
            self.loose = [loose for loose in self.loose if loose.cover not in self.denied]
        if len(self.held) > 1:
            self._merge_held()
        total = self.lost + sum([e.weight for e in self.loose]) + sum([e.weight for e in self.held])
        least = NEGLIGIBLE * total
        self.loose = [loose for loose in self.loose if loose.weight > 10 * least]
        self.held = [
            held
            for held in self.held[:MOST_HELD]
            if held.weight > (least if held.estimate.box or not held.age_s else 300 * least)
        ]
        while len(self.loose) > MOST_LOOSE:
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
