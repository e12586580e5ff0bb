"""A set of look-alikes, followed jointly."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.sightings import Sighting
from stillthere.sources.pixels.lookalikes import identity
from stillthere.sources.pixels.lookalikes.evidence import Backdrop, Evidence, taken_by
from stillthere.sources.pixels.lookalikes.finder import Finder, confirm
from stillthere.sources.pixels.lookalikes.fit import Fitter
from stillthere.sources.pixels.lookalikes.identity import Account
from stillthere.sources.pixels.lookalikes.looks import Looks, Portrait
from stillthere.sources.pixels.lookalikes.places import nearness, overlaps
from stillthere.sources.pixels.lookalikes.resting import Rests
from stillthere.sources.pixels.lookalikes.silhouettes import Silhouettes
from stillthere.sources.pixels.masks import Mask, Pixels
from stillthere.sources.pixels.moment import Moment, blend

MOST_MEMBERS = 10
STAYS_PUT = 0.9
KEPT_STANCES = 150
TOP_SPEED = 22.0
"""Heights a second by which a member can miss its expected place."""
ABSENT_SHARE = 0.2
STRAYS = 0.5
"""In heights: how far a hidden member is from its place by the time that SAM outlines it."""
RETURNS_WITHIN = 1.5
"""Heights from where it was believed to be."""
PATIENCE_S = 0.12
"""A member stays present through a flick of the hand that is no longer than this."""
COAST_S = 0.35
"""For this long a member that vanished goes on by its own motion, and then with its cover."""
LONGEST_WAIT_S = 1.5
FINDER_EVERY_S = 0.2
FIRST_PORTRAIT_S = 0.8
PORTRAIT_EVERY_S = 4.0

NameMask = Callable[[Mask], int]


@dataclass
class Group:
    looks: Looks
    backdrop: Backdrop
    finder: Finder
    ids: list[int] = field(default_factory=list)
    places: Pixels = field(default_factory=lambda: np.zeros((0, 3)))
    shares: Pixels = field(default_factory=lambda: np.zeros((0, 2)))
    """For each place: the shares in view, and behind other members."""
    missed_s: Pixels = field(default_factory=lambda: np.zeros(0))
    stances: Pixels = field(default_factory=lambda: np.zeros((0, 2)))
    """The base and the height of members that were lately in full view."""
    accounts: list[Account] = field(default_factory=list)
    place_of: list[int] = field(default_factory=list)
    """For each member, the index of its likeliest place."""
    aspect: float = 1.0
    portrayed_s: float = 0.0
    portraits_tried: int = 0
    rests: Rests = field(default_factory=Rests)
    silhouettes: Silhouettes | None = None

    def box_of(self, member_id: int) -> Box:
        return self._box(self.place_of[self.ids.index(member_id)])

    def shows(self, member_id: int) -> bool:
        """False where something other than the members hides it, or it has left the picture."""
        return bool(self._present()[self.place_of[self.ids.index(member_id)]])

    def whole_mask(self, member_id: int) -> Mask:
        return Mask(0, 0, self.looks.mean.inside > 0).fitted(self.box_of(member_id))

    def step(
        self, moment: Moment, believed: Mapping[int, Box], others: list[Mask], name: NameMask
    ) -> None:
        """Move on by one frame. `believed` says where the absent members are hiding."""
        model = self.looks.mean
        seconds = max(moment.step_s, 1e-3)
        before = self._after_camera(moment, believed)
        was_present, seen = self._present(), self.shares[:, 0]
        expected = (
            before
            + self.accounts[0].velocities
            * (seconds, seconds, 0)
            * (self.missed_s < COAST_S)[:, None]
        )
        expected[:, 2] += (
            np.clip(2 * (0.9 - seen), 0, 1)
            * blend(seconds, 0.1)
            * (self._usual_heights(expected) - expected[:, 2])
        )
        boxes = [self._box_at(place) for place in expected]
        outlined = (
            self.silhouettes.find(moment, boxes, seen, model.colours) if self.silhouettes else None
        )
        evidence = self.backdrop.weigh(moment, self.looks.colours, outlined)
        fitter = Fitter(model, evidence)
        reach = before[:, 2] * np.clip(TOP_SPEED * seconds, 0.5, 2.0) * np.where(was_present, 1, 3)
        if self.silhouettes:
            reach = np.where(
                seen < ABSENT_SHARE, np.maximum(reach, 3 * STRAYS * before[:, 2]), reach
            )
        places, present = fitter.fit(expected, reach, seen, was_present)
        owners = fitter.owners(places, present)
        shares = fitter.shares(places, owners) * present[:, None]
        step = identity.Step(
            before,
            places,
            seen,
            shares[:, 0],
            self.missed_s > COAST_S,
            _clutter(evidence, owners, places, model),
            model.aspect,
            seconds,
            STRAYS if self.silhouettes else 0.0,
        )
        self.stances = np.vstack([self.stances, places[shares[:, 0] > 0.8, 1:]])[-KEPT_STANCES:]
        self.accounts = identity.advance(self.accounts, step)
        self.places, self.shares, self.aspect = places, shares, model.aspect
        explained = (shares[:, 0] > ABSENT_SHARE) | (shares.sum(axis=1) > 0.6)
        self.missed_s = np.where(explained, 0, self.missed_s + seconds)
        self.place_of = identity.likeliest_places(self.accounts).tolist()
        self._heed_rests(moment)
        taken = cv2.dilate((owners >= 0).astype(np.uint8), np.ones((5, 5)))
        self.backdrop.update(moment, evidence, taken | taken_by(others, moment, taken))
        self._recruit(moment, model, evidence, taken, name)
        self._portray(moment, model)

    def sightings(self) -> list[Sighting]:
        doubts, present = self._settle_doubts(), self._present()
        depth = nearness(self.places)
        hides = (overlaps(self.places, self.aspect) > 0) & (depth[:, None] > depth)
        members = list(zip(self.ids, self.place_of, strict=True))
        return [
            Sighting(
                member_id,
                self._box(place),
                visibility=float(np.clip(self.shares[place, 0] / 0.9, 0.01, 1)),
                in_front_of=tuple(other for other, there in members if hides[place, there]),
                might_be=doubts.get(member_id, ()),
                outline=self.whole_mask(member_id).outline(),
            )
            for member_id, place in members
            if present[place]
        ]

    def _heed_rests(self, moment: Moment) -> None:
        boxes = [self._box(place) for place in self.place_of]
        speeds = np.linalg.norm(self.accounts[0].velocities[:, :2], axis=1) / self.places[:, 2]
        shares = self.shares[self.place_of, 0].tolist()
        if pair := self.rests.exchanged(moment, boxes, speeds[self.place_of].tolist(), shares):
            order = np.arange(len(self.ids))
            order[list(pair)] = pair[::-1]
            self.accounts = [
                replace(a, members=STAYS_PUT * a.members[order] + (1 - STAYS_PUT) * a.members)
                for a in self.accounts
            ]
            self.place_of = identity.likeliest_places(self.accounts).tolist()

    def _present(self) -> Pixels:
        return self.missed_s <= PATIENCE_S

    def _usual_heights(self, places: Pixels) -> Pixels:
        """On a floor, how low a member stands in the picture tells how tall it looks."""
        if not len(self.stances):
            return places[:, 2]
        base, height = self.stances.mean(axis=0)
        lower, taller = (self.stances - (base, height)).T
        slope = np.clip(lower @ taller / (lower @ lower + len(lower)), 0, 1)
        return height * np.clip(1 + slope * (places[:, 1] - base) / height, 0.6, 1.6)

    def _box(self, place: int) -> Box:
        return self._box_at(self.places[place])

    def _box_at(self, place: Pixels) -> Box:
        x, y, height = (place / self.backdrop.shrink).tolist()
        return Box.around(x, y - height / 2, self.aspect * height, height)

    def _after_camera(self, moment: Moment, believed: Mapping[int, Box]) -> Pixels:
        places = np.empty_like(self.places)
        for member_id, place in zip(self.ids, self.place_of, strict=True):
            held = member_id in believed and self.missed_s[place] > COAST_S
            box = moment.camera.move_box(believed[member_id] if held else self._box(place))
            places[place] = box.center_x, box.y2, box.height
        return places * self.backdrop.shrink

    def add(self, member_id: int, mask: Mask) -> None:
        place, count = self._place_of(mask.box), len(self.ids)
        self.ids.append(member_id)
        self.place_of.append(count)
        self.places = np.vstack([self.places, place])
        self.shares = np.vstack([self.shares, (1, 0)])
        self.missed_s = np.append(self.missed_s, 0)
        accounts = self.accounts or [Account(1.0, np.zeros((0, 3)), np.zeros((0, 0)))]
        self.accounts = []
        for account in accounts:
            members = np.eye(count + 1)
            members[:count, :count] = account.members
            velocities = np.vstack([account.velocities, np.zeros(3)])
            self.accounts.append(Account(account.probability, velocities, members))

    def _recruit(
        self, moment: Moment, model: Portrait, evidence: Evidence, taken: Pixels, name: NameMask
    ) -> None:
        """Take in look-alikes that were hidden or out of the picture until now."""
        if len(self.ids) >= MOST_MEMBERS or not self.finder.is_due(moment, FINDER_EVERY_S):
            return
        height = float(np.median(self.places[:, 2]))
        unclaimed = evidence.member * (1 - taken)
        for mask in self.finder.find(moment, model, unclaimed, self.backdrop.shrink, height):
            seated = (place for place in self.place_of if self._present()[place])
            if all(self._box(place).iou(mask.box) < 0.5 for place in seated):
                self.take_in(mask, name)

    def take_in(self, mask: Mask, name: NameMask) -> None:
        """What turns up beside the hiding place of a member is that member, and no new one."""
        place = self._place_of(mask.box)
        away = np.linalg.norm((self.places - place)[:, :2], axis=1) / self.places[:, 2]
        missing = np.flatnonzero(~self._present() & (away < RETURNS_WITHIN))
        if not missing.size:
            self.add(name(mask), mask)
            return
        own = missing[away[missing].argmin()]
        self.places[own], self.shares[own], self.missed_s[own] = place, (1, 0), 0
        for account in self.accounts:
            account.velocities[own] = 0

    def _place_of(self, box: Box) -> Pixels:
        return np.array([box.center_x, box.y2, box.height]) * self.backdrop.shrink

    def _portray(self, moment: Moment, model: Portrait) -> None:
        """Have the model outline a member that stands clear, so that the looks stay current."""
        if moment.clock_s - self.portrayed_s < (
            0
            if moment.thorough
            else min(FIRST_PORTRAIT_S * 2.0 ** min(self.portraits_tried, 9), PORTRAIT_EVERY_S)
        ):
            return
        alone = overlaps(self.places, self.aspect).max(axis=1) == 0
        slow = np.linalg.norm(self.accounts[0].velocities, axis=1) < self.places[:, 2]
        clear = np.flatnonzero(alone & slow & (self.shares[:, 0] > 0.6))
        if clear.size:
            self.portrayed_s, self.portraits_tried = moment.clock_s, self.portraits_tried + 1
            if mask := confirm(moment, model, self._box(clear[self.portraits_tried % clear.size])):
                self.looks = self.looks.with_one_more(Portrait.of(moment.image, mask))

    def _settle_doubts(self) -> dict[int, tuple[tuple[int, float], ...]]:
        """Once mixed-up members have parted, no more will be learned: hand the doubt on."""
        chances = identity.mixture(self.accounts).members[:, self.place_of]
        mixed = (chances > 0.01) & ~np.eye(len(self.ids), dtype=bool)
        together = overlaps(self.places[self.place_of], self.aspect) > 0.15
        # One that has left the picture must not keep the others' doubt from being told.
        awaited = (~self._present() & (self.missed_s < LONGEST_WAIT_S))[self.place_of]
        if not mixed.any() or (mixed & (together | awaited | awaited[:, None])).any():
            return {}
        certain = np.eye(len(self.ids))[self.place_of]
        self.accounts = [Account(a.probability, a.velocities, certain) for a in self.accounts]
        return {
            member_id: tuple(
                (self.ids[row], float(chances[row, column]))
                for row in np.flatnonzero(mixed[:, column])
            )
            for column, member_id in enumerate(self.ids)
        }


def _clutter(evidence: Evidence, owners: Pixels, places: Pixels, model: Portrait) -> float:
    """The most unexplained member colour around an overlapping copy, as a share of its area."""
    most = 0.0
    for x, y, height in places[overlaps(places, model.aspect).max(axis=1) > 0]:
        width = model.aspect * height
        near = np.s_[
            max(int(y - 1.6 * height), 0) : max(int(y), 0),
            max(int(x - width), 0) : max(int(x + width), 0),
        ]
        most = max(most, float(evidence.member[near][owners[near] < 0].sum()) / (width * height))
    return min(max(most - 0.12, 0.0), 1.0)
