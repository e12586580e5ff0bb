"""From the weighted explanations to one estimate, and how likely its box is in the true holder."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import exp, log, sqrt

from stillthere.core.estimates import Estimate, State
from stillthere.reasoning.belief.explanations import Held, Loose
from stillthere.reasoning.belief.outlined.rates import RATES
from stillthere.reasoning.belief.outlined.things import Thing
from stillthere.reasoning.belief.verdict import conclude

CARRIED_WIDTHS_PER_S, STOPPED_WIDTHS_PER_S = 0.25, 0.17
"""Apart, so that a slow drawer does not flicker between the two states."""
SUREST = 0.985
"""Something can always happen out of sight that no explanation covers."""
RECOVERY = 0.5
"""The share of its doubt at an unseen hand-off that can go again."""


def as_it_moves(held: Held, said: Estimate, holder: Thing | None) -> Estimate:
    """Where the source measures a holder's speed, that tells carried from contained."""
    if holder is None or said.box is None:
        return said
    if holder.seen.agency is not None:  # Doubt that it is a thing at all is in the weight already.
        said = replace(said, confidence=1.0)
    if holder.seen.speed is None:
        return said
    width = sqrt(held.box.width * min(holder.seen.box.width, 3 * held.box.width))
    least = STOPPED_WIDTHS_PER_S if held.estimate.state is State.CARRIED else CARRIED_WIDTHS_PER_S
    moves = held.speed > least * width and not held.is_sliding_over
    return replace(said, state=State.CARRIED if moves else State.CONTAINED)


def concluded(
    loose: Sequence[Loose], held: Sequence[Held], lost: float, things: Mapping[int, Thing]
) -> Estimate:
    best = conclude(loose, held, lost, 1.0)
    chances: dict[int, float] = {}
    support = 0.0
    explanations: list[Loose | Held] = [*loose, *held]
    for each in explanations:
        said = each.estimate
        for holder in said.holders or ((each.holder,) if isinstance(each, Held) else ()):
            chances[holder] = chances.get(holder, 0.0) + each.weight
        if best.box and said.box:
            holder_there = things.get(said.holders[0]) if said.holders else None
            region = holder_there.seen.box if holder_there else said.box
            if said.holders[:1] == best.holders[:1] != () or region.contains(*best.box.center):
                support += each.weight * said.confidence
    candidates = tuple(sorted(chances.items(), key=lambda pair: -pair[1]))
    confidence = calibrated(support) if best.box else best.confidence
    return replace(best, confidence=confidence, candidates=candidates)


def surest_after(before: Estimate, now: Estimate) -> float:
    """Weight goes on flowing to a new holder by the rates alone, and that settles nothing."""
    is_hand_off = before.holders and now.holders and before.holders[0] != now.holders[0]
    return now.confidence + RECOVERY * (1 - now.confidence) if is_hand_off else 1.0


def calibrated(support: float) -> float:
    support = min(max(support, 0.01), 0.99)
    odds = RATES.confidence_slope * log(support / (1 - support))
    return min(1 / (1 + exp(-odds)), SUREST)
