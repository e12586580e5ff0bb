"""From weighted explanations to the one estimate that a user gets."""

from __future__ import annotations

from collections.abc import Sequence
from math import sqrt

from stillthere.core.boxes import distance, side
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.reasoning.belief.explanations import Held, Loose
from stillthere.reasoning.belief.scene import View

CARRIED_WIDTHS_PER_S = 0.5
HELD_MARGIN = 1.5
"""A box leaves its place with a holder only when that is this many times as likely as staying."""
GIVE_UP_ABOVE = 0.9
TRUST = 0.985
GUESS_TRUST = 0.6
"""What is left of certainty after causes beyond the model, for a seen and a never-seen object."""

OUTSIDE = Estimate(None, State.OUTSIDE, (), 1.0)


def conclude(loose: Sequence[Loose], held: Sequence[Held], lost: float, trust: float) -> Estimate:
    """What the likeliest explanation says, with the weight of all that agree with it."""
    if lost > GIVE_UP_ABOVE or not (loose or held):
        return LOST
    best = _likeliest(loose, held)
    if best.box is None and (lost >= 0.5 or best.state is State.LOST):
        return LOST
    support = 0.0
    for group in (loose, held):
        for explanation in group:
            if agree(best, explanation.estimate):
                support += explanation.weight * explanation.estimate.confidence
    return Estimate(best.box, best.state, best.holders, trust * min(support, 1.0))


def agree(one: Estimate, other: Estimate) -> bool:
    """Whether the first counts as right if the second is the truth."""
    if one is other:
        return True
    if one.box is None or other.box is None:
        return one.state is other.state
    if one.holders and one.holders[:1] == other.holders[:1]:
        return True
    return other.box.contains(*one.box.center)


def say_loose(loose: Loose) -> Estimate:
    if loose.is_outside:
        return OUTSIDE
    if loose.cover is not None:
        return Estimate(loose.box, State.OCCLUDED, (loose.cover,), 1.0)
    on_it = 1 / (1 + (2 * loose.spread / side(loose.box)) ** 2)
    return Estimate(loose.box, State.OCCLUDED, (), on_it)


def say_held(held: Held, own_id: int, view: View) -> Estimate:
    box, scene, before = held.box, view.scene, held.estimate
    chain: tuple[int, ...] = (held.holder,)
    if held.holder in view.seen:
        track = scene.tracks[held.holder]
        confidence = track.score
        speed = CARRIED_WIDTHS_PER_S * sqrt(box.width * track.box.width)
        moves = held.age_s > 0 and track.is_faster_than(speed, held.age_s)
        is_lifting = held.risen and before.state is State.CONTAINED
        if is_lifting and distance(held.floor, box) < 0.4 * box.height:
            box, moves = held.floor, False
    else:
        outer = view.locate(held.holder)
        if outer.box is None:
            return outer
        chain += tuple(i for i in outer.holders if i not in (own_id, held.holder))
        confidence, moves = outer.confidence, outer.state is State.CARRIED
        if outer.state is State.OCCLUDED and before.box:
            step = distance(scene.carry(before.box), box)
            moves = step > CARRIED_WIDTHS_PER_S * box.width * scene.step_s
    if scene.share_in_picture(box) < 0.25:
        return OUTSIDE
    return Estimate(box, State.CARRIED if moves else State.CONTAINED, chain, confidence)


def _likeliest(loose: Sequence[Loose], held: Sequence[Held]) -> Estimate:
    """The best held explanation, or the middle of the best group of those that share a cover."""
    groups: dict[tuple[int | None, bool], list[Loose]] = {}
    for explanation in loose:
        groups.setdefault((explanation.cover, explanation.is_outside), []).append(explanation)
    group = max(groups.values(), key=_weight, default=[])
    if held and held[0].weight > HELD_MARGIN * _weight(group):
        return held[0].estimate
    if len(group) == 1:
        return group[0].estimate
    x, y = _median(group, 0), _median(group, 1)
    return min(group, key=lambda e: abs(e.box[0] - x) + abs(e.box[1] - y)).estimate


def _weight(group: list[Loose]) -> float:
    return sum([loose.weight for loose in group])


def _median(group: list[Loose], edge: int) -> float:
    left = _weight(group) / 2
    for loose in sorted(group, key=lambda loose: loose.box[edge]):
        left -= loose.weight
        if left <= 0:
            break
    return loose.box[edge]
