"""Who gets an id. With a count there are never more, and what comes back is one of them."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass, field

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.core.errors import InputError
from stillthere.numerics.assignment import best_pairs
from stillthere.reasoning.crowd.matching import OTHER_KIND, resemblance
from stillthere.reasoning.crowd.pairing import where
from stillthere.reasoning.crowd.tracks import NOBODY, PROOF, Tracks
from stillthere.reasoning.crowd.whereabouts import MixUps

NEAR = 4.0
"""Within this many of its sizes from where it vanished, an object is likely to show again."""
FAR_PROOF = 1.5
"""As `PROOF`, for a return anywhere else, so that one false box does not move an object."""
DOUBLED_S = 0.3
"""Two boxes may be on one object for this long."""
SIZE_SPREAD = 0.25
_SURELY = 100.0


@dataclass(slots=True)
class Roster:
    count: int | None = None
    next_id: int = 1
    next_serial: int = 0
    kinds_met: dict[int, int] = field(default_factory=dict)
    births: dict[int, float] = field(default_factory=dict)
    """With a count: by serial, when each track without an id began."""

    def check(self, tracks: Tracks, ids: Ints) -> None:
        """Given ids are kept as they are, so there must not be too many."""
        if self.count and len({*tracks.id.tolist(), *ids.tolist()} - {NOBODY}) > self.count:
            raise InputError(
                f"The boxes have more ids than the count of {self.count}.\n"
                "Leave out the ids (--ignore-ids) to have them worked out afresh."
            )

    def admit(self, tracks: Tracks, time: float, held: Collection[int]) -> tuple[list[int], MixUps]:
        """Give ids to the tracks that have proved real. Returns the rows that lost theirs."""
        rows = where(tracks.id == NOBODY)
        if self.count:
            serials = tracks.serial[rows].tolist()
            self.births = {serial: self.births.get(serial, time) for serial in serials}
        rows = rows[tracks.evidence[rows] >= PROOF] if len(rows) else rows
        ended: list[int] = []
        mix_ups: MixUps = {}
        if self.count and len(rows):
            rows = rows[tracks.missing_s[rows] == 0]
            ended, mix_ups = self._take_back(tracks, rows, time, held)
            rows = rows[tracks.id[rows] == NOBODY]
            best = np.argsort(-tracks.evidence[rows], kind="stable")
            rows = np.sort(rows[best[: self.count + 1 - self.next_id]])
        for row in rows.tolist():
            tracks.id[row], kind = self.next_id, int(tracks.kind[row])
            self.next_id += 1
            self.kinds_met[kind] = self.kinds_met.get(kind, 0) + 1
        return ended, mix_ups

    def _take_back(
        self, tracks: Tracks, newcomers: Ints, time: float, held: Collection[int]
    ) -> tuple[list[int], MixUps]:
        assert self.count
        absent = where((tracks.id != NOBODY) & (tracks.missing_s > 0))
        new, old = np.repeat(newcomers, len(absent)), np.tile(absent, len(newcomers))
        odds, is_near = _return_odds(tracks, new, old)
        born = np.array([self.births[serial] for serial in tracks.serial[new].tolist()])
        beside_s = time - born - tracks.missing_s[old]
        # What was seen beside it is something else, unless it has since outlasted it.
        outlasts = (tracks.missing_s[old] > beside_s) & ~np.isin(tracks.id[old], list(held))
        outlasts &= tracks.score[new] > tracks.score[old] - 0.1
        possible = (beside_s < DOUBLED_S) | outlasts
        possible &= is_near | (tracks.evidence[new] >= FAR_PROOF)
        is_full = self.next_id > self.count
        chosen = best_pairs(new, old, np.where(possible, odds + _SURELY * is_full, 0.0))
        ids, mix_ups = tracks.id.copy(), {}
        for pair in chosen.tolist():
            row, was = new[pair], old[pair]
            rivals = where((new == row) & possible & (old != was))
            weights = np.exp(np.minimum(odds[rivals] - odds[pair], 0))
            total = 1 + weights.sum()
            tracks.id[row], tracks.id[was] = ids[was], NOBODY
            tracks.sureness[row] = tracks.sureness[was] / total
            tracks.sureness[old[rivals]] *= 1 - weights / total
            tracks.seen_s[row] += min(tracks.seen_s[was], 1.0)
            if len(rivals):
                chances = zip(ids[old[rivals]].tolist(), (weights / total).tolist(), strict=True)
                mix_ups[int(ids[was])] = tuple(chances)
            if beside_s[pair] > -1e-6:  # Its earlier boxes are not this object's.
                tracks.serial[row], self.next_serial = self.next_serial, self.next_serial + 1
        if len(chosen):  # However often they mix, a guess is right one time in so many.
            np.maximum(tracks.sureness, 1 / self.count, out=tracks.sureness)
        return old[chosen].tolist(), mix_ups


def _return_odds(tracks: Tracks, new: Ints, old: Ints) -> tuple[Floats, Floats]:
    """The log odds that each newcomer is that absent object and not one yet to be seen."""
    now, then = tracks.last_pose[new], tracks.last_pose[old]
    side = np.exp(then[:, 2:].max(axis=1))
    away = np.hypot(*(now - then)[:, :2].T) / (NEAR * side)
    # The longer side is the one that a turn, or the picture's border, changes least.
    growth = (now[:, 2:].max(axis=1) - np.log(side)) / SIZE_SPREAD
    odds = np.log(0.3 + 6 / (1 + away**2) ** 2) - 2 * np.log1p(growth**2 / 4)
    odds += OTHER_KIND * (tracks.kind[new] != tracks.kind[old])
    return odds + resemblance(tracks.looks[new], tracks.looks[old]), away < 1
