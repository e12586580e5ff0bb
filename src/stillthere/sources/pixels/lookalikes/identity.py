"""Which member is in which place: several accounts of the motion, each with its probability."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from stillthere.numerics.assignment import assign
from stillthere.sources.pixels.lookalikes.places import nearness, overlaps
from stillthere.sources.pixels.masks import Pixels
from stillthere.sources.pixels.moment import blend

KEPT_ACCOUNTS = 6
VELOCITY_S = 0.025
ACCELERATION = np.array([22.0, 9.0, 3.0])
"""Typical for things moved by hand, in heights a second squared: across, down, and in size."""
PLACE_NOISE = np.array([0.02, 0.02, 0.025])
TAIL = 4.0
CAUTION = 1.25
"""Errors of the fit last for several frames, so each frame is weaker evidence than it seems."""
CLUTTER_CAUTION = 4.0
HIDDEN_DEPTH_S = 0.08
PASSING_THROUGH_COST = 6.0
SLIPPING_OUT_COST = 5.0
"""For a member in view changing places with one that is under a cover."""
HOPELESS_COST = 20.0


@dataclass(frozen=True)
class Account:
    probability: float
    velocities: Pixels
    """For each place."""
    members: Pixels
    """The probability of each member (row) being in each place (column)."""


@dataclass(frozen=True)
class Step:
    """The places on two frames, and how much of each could be seen on both."""

    before: Pixels
    after: Pixels
    seen_before: Pixels
    seen_after: Pixels
    absent: Pixels
    """Which of the old places were wholly behind something that is not a member."""
    clutter: float
    """Unexplained pixels in the members' colours beside them, in members' areas up to 1."""
    aspect: float
    seconds: float
    strays: float = 0.0
    """How far to one side of its place a hidden member may really be, in heights."""


def advance(accounts: list[Account], step: Step) -> list[Account]:
    """Accounts that link the places alike have the same future, so they merge. Best first."""
    merged: dict[tuple[int, ...], list[Account]] = {}
    for account in accounts:
        for links, cost in _cheap_links(_motion_costs(account.velocities, step)):
            origin = np.array(links)
            moved = (step.after - step.before[origin]) / step.seconds
            old = account.velocities[origin]
            # A place that is mostly hidden is a poor guide to its speed.
            trust = np.clip(0.1 + 2 * np.minimum(step.seen_after, step.seen_before[origin]), 0, 1)
            velocities = old + blend(step.seconds, VELOCITY_S) * trust[:, None] * (moved - old)
            # Out of sight, a slide goes on, but a rise or an approach is more likely noise.
            velocities[:, 1:] *= 1 - (1 - trust[:, None]) * blend(step.seconds, HIDDEN_DEPTH_S)
            probability = account.probability * np.exp(
                -(cost + _passing_through(origin, step))
                / (CAUTION + CLUTTER_CAUTION * step.clutter)
            )
            merged.setdefault(links, []).append(
                Account(probability, velocities, account.members[:, origin])
            )
    kept = sorted(map(mixture, merged.values()), key=lambda account: -account.probability)
    kept = [a for a in kept[:KEPT_ACCOUNTS] if a.probability >= 1e-4 * kept[0].probability]
    total = sum(account.probability for account in kept)
    return [Account(a.probability / total, a.velocities, a.members) for a in kept]


def mixture(accounts: list[Account]) -> Account:
    weights = np.array([account.probability for account in accounts]) + 1e-300
    return Account(
        float(weights.sum()),
        np.average([account.velocities for account in accounts], axis=0, weights=weights),
        np.average([account.members for account in accounts], axis=0, weights=weights),
    )


def likeliest_places(accounts: list[Account]) -> Pixels:
    """The index of each member's place."""
    return assign(mixture(accounts).members, maximize=True)[1]


def _motion_costs(velocities: Pixels, step: Step) -> Pixels:
    """The surprise of each new place (row) following from each old one (column)."""
    seconds, height = step.seconds, step.before[:, 2:]
    travel = velocities * seconds
    speed = np.linalg.norm(travel[:, :2], axis=1, keepdims=True)
    spread = height * ACCELERATION * min(seconds, 0.1) * seconds + speed * (0.2, 0.12, 0.04)
    hidden = 1 - np.clip(2 * np.minimum(step.seen_after[:, None], step.seen_before), 0, 1)
    spread = spread + height * PLACE_NOISE * (1 + 1.5 * hidden[..., None])
    spread[..., 0] += step.strays * height[:, 0] * np.clip(1.5 - 2.5 * step.seen_before, 0, 1)
    misses = ((step.after[:, None] - step.before - travel) / spread) ** 2
    costs = (TAIL + 3) / 2 * np.log1p(misses.sum(axis=2) / TAIL)
    costs += np.log(spread / height / PLACE_NOISE).sum(axis=2)
    return costs + SLIPPING_OUT_COST * (step.absent[:, None] != step.absent)


def _cheap_links(costs: Pixels) -> Iterator[tuple[tuple[int, ...], float]]:
    """The one-to-one links that cost little more than the best, found by a beam over the rows."""
    rows, columns = assign(costs)
    best = tuple(columns.tolist()), float(costs[rows, columns].sum())
    floor = costs.min(axis=1)
    beam: list[tuple[tuple[int, ...], float]] = [((), 0.0)]
    for row, row_costs in enumerate(costs.tolist()):
        limit = best[1] + HOPELESS_COST - floor[row + 1 :].sum()
        grown = [
            ((*links, column), cost + extra)
            for links, cost in beam
            for column, extra in enumerate(row_costs)
            if column not in links and cost + extra < limit
        ]
        beam = sorted(grown, key=lambda entry: entry[1])[: 2 * KEPT_ACCOUNTS]
    yield best
    yield from (entry for entry in beam[:KEPT_ACCOUNTS] if entry[0] != best[0])


def _passing_through(origin: Pixels, step: Step) -> float:
    """Solid things that overlap on two frames running cannot have swapped front and back."""
    before, after = step.before[origin], step.after
    overlap = np.minimum(overlaps(before, step.aspect), overlaps(after, step.aspect))
    if not overlap.any():
        return 0.0
    was, now = ((nearness(p)[:, None] - nearness(p)) / p[:, 2].mean() for p in (before, after))
    clearly = np.clip(np.minimum(np.abs(was), np.abs(now)) / 0.08, 0, 1) * (was * now < 0)
    return float(PASSING_THROUGH_COST * (clearly * np.clip(4 * overlap, 0, 1)).sum() / 2)
