"""What a person's word on a hidden object does to the belief about it."""

from __future__ import annotations

from stillthere.core.boxes import Box, distance, side
from stillthere.core.estimates import Estimate, State
from stillthere.core.prompts import Correction
from stillthere.reasoning.belief.explanations import Held, Loose
from stillthere.reasoning.belief.grips import Grip, seated
from stillthere.reasoning.belief.hypotheses import Belief
from stillthere.reasoning.belief.scene import View

FORESEEN = 1e-3
"""Explanations with less weight than this are no better than starting afresh."""
NEAR_SIZES = 0.75
COVERED_SHARE = 0.7
BEHIND = 0.3
"""The odds of only lying behind a thing that covers the place, against being held by it."""


def narrowed(belief: Belief, told: Correction, view: View) -> bool:
    """Keep the explanations that agree, with their pasts. False if there is none to speak of."""
    held = [own for own in belief.held if agrees(own.estimate, told)]
    loose = [own for own in belief.loose if told.holder is None and agrees(own.estimate, told)]
    explanations: list[Held | Loose] = [*held, *loose]
    total = sum(own.weight for own in explanations)
    if total < FORESEEN or belief.is_gone:
        return False
    belief.held, belief.loose, belief.lost, belief.surest = held, loose, 0.0, 1.0
    for own in explanations:
        own.weight, own.box = own.weight / total, told.box or own.box
    for own in held if told.box else ():
        if own.holder in view.seen:
            own.grip, own.floor = Grip.of(own.box, view.scene.tracks[own.holder].box), own.box
    best = max(explanations, key=lambda own: own.weight).estimate
    belief.last_box = told.box or best.box
    belief.estimate = Estimate(belief.last_box, best.state, best.holders, 1.0)
    return True


def as_told(told: Correction, earlier: Belief, view: View) -> Belief:
    """A belief that begins afresh. With a holder that has no place yet, it holds nothing."""
    target, box, holder = told.target, told.box, told.holder
    belief = Belief(target, last_box=box, is_gone=box is None and holder is None)
    belief.overruled = tuple(
        other.id
        for other in view.seen.values()
        if target in other.in_front_of
        and other.id != holder
        and not (box and other.box.contains(*box.center))
    )
    covers = {key: view.scene.tracks[key].box for key in view.seen if box and holder is None}
    if holder is not None:
        outer = view.scene.tracks[holder].box if holder in view.seen else view.locate(holder).box
        if outer:
            box, covers = box or _place_in(holder, outer, earlier), {holder: outer}
    for key, outer in covers.items():
        if box and (key == holder or box.share_within(outer) > COVERED_SHARE):
            # It was in there before it was said, so the holder's recent motion counts.
            snug = box.area / max(outer.area, box.area)
            belief.held.append(Held(snug, box, key, Grip.of(box, outer), box, age_s=1.0))
    if box and not (belief.held and holder is not None):
        belief.loose.append(Loose(BEHIND * max([1e-3, *(h.weight for h in belief.held)]), box))
    belief.weigh(view)
    said = belief.estimate
    if box and (said.box or told.box):
        state = said.state if said.box else State.OCCLUDED
        holders = said.holders if belief.held or holder is None else (holder,)
        belief.estimate = Estimate(box, state, holders, 1.0)
    return belief


def agrees(said: Estimate, told: Correction) -> bool:
    """Whether an estimate has a hidden object where a person put it."""
    if said.box is None or not said.state.is_hidden or told.kind not in ("here", "in"):
        return False
    if told.box and distance(said.box, told.box) > NEAR_SIZES * side(told.box):
        return False
    # A box that fits a holder only loosely may be meant for another that is behind it.
    return told.holder is None or told.holder in said.holders[: None if told.holder_box else 1]


def _place_in(holder: int, outer: Box, earlier: Belief) -> Box:
    """Where in the named holder it would be: as believed, or as in its look-alike."""
    if earlier.held:
        held = max(earlier.held, key=lambda held: (held.holder == holder, held.weight))
        return held.grip.place(outer)
    if earlier.last_box and earlier.last_box.share_within(outer) > COVERED_SHARE:
        return earlier.last_box
    return seated(earlier.last_box or outer.grown(0.5), outer)
