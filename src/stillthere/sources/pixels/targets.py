"""What was pointed at and its twins, followed together so that no two share one object."""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

from stillthere.core.boxes import Box
from stillthere.core.estimates import Estimate, State
from stillthere.core.sightings import Sighting
from stillthere.sources.pixels.evidence import chance
from stillthere.sources.pixels.extent import Extent
from stillthere.sources.pixels.follower import Follower
from stillthere.sources.pixels.keyframes import Keyframes
from stillthere.sources.pixels.masks import Mask, Pixels
from stillthere.sources.pixels.moment import Moment, span
from stillthere.sources.pixels.partition import Rival
from stillthere.sources.pixels.sam.segmenter import Proposal
from stillthere.sources.pixels.search import NEAR_ODDS, Find, Search, Tip
from stillthere.sources.pixels.twins import (
    LIKENESS_WEIGHT,
    NEAR_SPANS,
    TwinScan,
    are_alike,
    learn_scenery,
    part,
)

MOST_TWINS = 3
LEAST_CLAIM = 0.45
"""Under a half, so that one of two hidden targets that are just alike takes what shows."""
LATER_ODDS = 2.5
"""For a twin that was still about, long after the target had gone."""
DOUBLE_COSINE, UNKNOWN_TWIN_ODDS = 0.8, 0.08
LONGEST_TRIAL_S = 2.0
COAST_S = 0.6
"""For this long a look-alike that went behind another still claims its expected place."""
KEEP_TWIN_S = 6.0
TWIN_SPANS_A_SECOND, LEAST_PACE = 3.0, 1.0
MEETING_IOU, SAME_IOU = 0.15, 0.6


@dataclass
class Meeting:
    ids: list[int]
    overlap: float


@dataclass
class Targets:
    """All dicts are by id."""

    followers: dict[int, Follower] = field(default_factory=dict)
    twin_of: dict[int, int] = field(default_factory=dict)
    scans: dict[int, TwinScan] = field(default_factory=dict)
    searches: dict[int, Search] = field(default_factory=dict)
    trials: dict[int, Follower] = field(default_factory=dict)
    """Returns that are not yet sure. The search goes on meanwhile."""
    retired: dict[int, Follower] = field(default_factory=dict)
    meetings: list[Meeting] = field(default_factory=list)

    def point_at(self, moment: Moment, object_id: int, proposal: Proposal, is_holder: bool) -> None:
        there = [i for i in self.twin_of if self.followers[i].box.iou(proposal.mask.box) > 0.4]
        for known in (object_id, *there):
            self.drop(known)
        follower = self.followers[object_id] = Follower.start(moment, proposal)
        learn_scenery(moment, follower)
        follower.keyframes.offer(moment, follower.box)
        if not is_holder:
            self.scans[object_id] = TwinScan()

    def release(
        self, moment: Moment, target: int, last_image: Pixels, twin: int | None, place: Box | None
    ) -> None:
        """Seek it anew. What was taken for it goes on as a `twin`, so is not taken again."""
        follower = self.followers.get(target)
        if follower is None:
            return
        wrong = self.trials.pop(target, follower)
        if wrong.mask and twin is not None:
            self.followers[twin], self.twin_of[twin] = deepcopy(wrong), target
            self.followers[twin].is_minor, self.followers[twin].prior = True, None
            follower.has_twins = self.followers[twin].has_twins = True
        if follower.mask:
            follower.let_go()
        if place:
            follower.extent = Extent.of(follower.shape.fitted(place))
        self.searches[target] = Search.begin(moment, follower, last_image, follower.box)

    def retire(self, object_id: int) -> None:
        """A group follows it from now on. Its looks are kept, to find it again after a cut."""
        follower = self.followers.get(object_id)
        if follower and not follower.is_minor:
            self.retired[object_id] = follower
        self.drop(object_id)

    def drop(self, object_id: int) -> None:
        for twin in [twin for twin, target in self.twin_of.items() if target == object_id]:
            self.drop(twin)
        for record in (self.followers, self.twin_of, self.scans, self.searches, self.trials):
            record.pop(object_id, None)
        self.meetings = [meeting for meeting in self.meetings if object_id not in meeting.ids]

    def follow(self, moment: Moment, last_image: Pixels) -> None:
        last_masks = {i: follower.mask for i, follower in self.followers.items()}
        for follower in self.followers.values():
            follower.extent.predict(moment)
            follower.keyframes.follow_camera(moment)
        active = [i for i, mask in last_masks.items() if mask or self._is_coasting(moment, i)]
        expected = {i: self.followers[i].as_rival() for i in active}
        if len(active) > 1:
            moment.neighbours.extend(self.followers[i].box for i in active)
        for object_id in active:
            rivals = [expected[i] for i in self._look_alikes(object_id) if i in expected]
            self.followers[object_id].step(moment, last_image, rivals)
        self._keep_apart(moment)
        for object_id, follower in self.followers.items():
            if follower.mask:
                self.searches.pop(object_id, None)
                self.trials.pop(object_id, None)
            elif (last := last_masks[object_id]) and object_id not in self.twin_of:
                self.searches[object_id] = Search.begin(moment, follower, last_image, last.box)
        for object_id, trial in list(self.trials.items()):
            # A restored trial has its own copies, and must share these again.
            hidden = self.followers[object_id]
            trial.identity, trial.keyframes = hidden.identity, hidden.keyframes
            trial.extent.predict(moment)
            trial.step(
                moment, last_image, [Rival(mask) for mask in self._look_alike_masks(object_id)]
            )
            self._try(moment, object_id, trial)

    def after_cut(self, moment: Moment, last_image: Pixels) -> None:
        for twin in list(self.twin_of):
            self.drop(twin)
        self.followers = self.retired | self.followers
        self.meetings, self.trials, self.retired = [], {}, {}
        for object_id, follower in self.followers.items():
            if object_id not in self.searches:
                self.searches[object_id] = Search.begin(moment, follower, last_image, follower.box)
            self.searches[object_id].after_cut(moment)
            follower.mask, follower.keyframes = None, Keyframes()

    def seek(
        self,
        moment: Moment,
        object_id: int,
        belief: Estimate,
        covers: Sequence[Mask],
        tips: Sequence[Tip],
    ) -> None:
        """Look for a hidden one."""
        follower, search = self.followers[object_id], self.searches[object_id]
        place = belief.box if belief.state.is_hidden else None
        if place:
            follower.extent.rescale(span(place) / span(follower.box))
            follower.extent.box = place
        trial, others = self.trials.get(object_id), self._look_alike_masks(object_id)
        others += [trial.mask] if trial and trial.mask else []
        is_lost = belief.state is not State.OUTSIDE and not belief.holders
        find = search.run(moment, follower, place, covers, others, is_lost, () if trial else tips)
        if find is None or self._is_taken(find.judged.mask, object_id):
            return
        # Only what went behind a look-alike can come out of one. Else it is a part of that one.
        if place and not place.shared_area(find.judged.mask.box) and self._is_part(find, object_id):
            return
        if find.is_another:
            follower.identity.note_other(find.judged.likeness)
        elif find.odds > (trial.odds + 1 if trial else 0):
            self._take(moment, object_id, find)

    def sightings(self) -> list[Sighting]:
        return [f.sighting(i) for i, f in (self.followers | self.trials).items() if f.mask]

    def visible_masks(self) -> dict[int, Mask]:
        """Twins have theirs too, since a correction may make one of them the target."""
        return {i: f.mask for i, f in (self.followers | self.trials).items() if f.mask}

    def find_twins(self, moment: Moment, new_id: Callable[[], int]) -> None:
        for target, scan in self.scans.items():
            follower = self.followers[target]
            if follower.mask is None or follower.extent.visibility < 0.5:
                continue
            known = [f.whole_mask for i, f in self.followers.items() if f.mask and i != target]
            for proposal in scan.run(moment, follower, known):
                if not self._is_taken(proposal.mask):
                    twin = new_id()
                    self.followers[twin], self.twin_of[twin] = (
                        follower.twin(moment, proposal),
                        target,
                    )
        self._forget_twins(moment)

    def _take(self, moment: Moment, object_id: int, find: Find) -> None:
        claims = self._claims_of_twins(moment, object_id, find)
        # Where it has had an exact twin, what turns up far from its cover may be one more.
        has_double = self.followers[object_id].identity.twin_cosine > DOUBLE_COSINE
        unknown = UNKNOWN_TWIN_ODDS * (has_double and find.prior < NEAR_ODDS)
        own = math.exp(find.prior) / (math.exp(find.prior) + sum(claims.values()) + unknown)
        rival = max(claims, key=claims.__getitem__, default=None)
        if own < LEAST_CLAIM and rival in self.searches and claims[rival] >= unknown:
            object_id, own = rival, claims[rival] * own / math.exp(find.prior)
        elif own < LEAST_CLAIM:
            if rival in self.twin_of and claims[rival] >= unknown:
                middle = find.judged.mask.box.center
                self.followers[rival] = self.followers[rival].on_trial(
                    moment, find.judged, 0.0, middle
                )
            return
        follower = self.followers[object_id]
        if self.searches[object_id].last_box is None:
            # Another shot may show it at any size.
            follower = replace(follower, extent=Extent.of(find.judged.mask), shape=find.judged.mask)
        trial = follower.on_trial(moment, find.judged, find.prior, find.hidden_at)
        trial.lineage *= own
        self.trials[object_id], self.searches[object_id].tried_s = trial, moment.clock_s
        self._try(moment, object_id, trial)

    def _try(self, moment: Moment, object_id: int, trial: Follower) -> None:
        """End a trial that has failed, or passed, or found no better for long."""
        has_lasted = moment.clock_s - self.searches[object_id].tried_s > LONGEST_TRIAL_S
        if trial.mask is None or self._is_taken(trial.mask, object_id):
            del self.trials[object_id]
        elif trial.prior is None or (has_lasted and trial.odds > 1):
            trial.lineage *= chance(trial.odds) if has_lasted else 1
            trial.prior, self.followers[object_id] = None, trial
            del self.trials[object_id], self.searches[object_id]

    def _look_alike_masks(self, object_id: int) -> list[Mask]:
        return [mask for i in self._look_alikes(object_id) if (mask := self.followers[i].mask)]

    def _look_alikes(self, object_id: int) -> list[int]:
        own, kind = self.followers[object_id], self.twin_of.get(object_id, object_id)
        return [
            i
            for i, other in self.followers.items()
            if i != object_id and (self.twin_of.get(i, i) == kind or are_alike(own, other))
        ]

    def _is_coasting(self, moment: Moment, object_id: int) -> bool:
        is_recent = moment.clock_s - self.followers[object_id].seen_s < COAST_S
        return is_recent and any(object_id in meeting.ids for meeting in self.meetings)

    def _is_taken(self, mask: Mask, seeker: int | None = None) -> bool:
        return any(
            f.mask.iou(mask) > 0.4 or (f.is_minor and f.mask.share_within(mask) > 0.8)
            for i, f in (self.followers | self.trials).items()
            if f.mask and i != seeker
        )

    def _is_part(self, find: Find, seeker: int) -> bool:
        alike = (self.trials.get(i, self.followers[i]) for i in self._look_alikes(seeker))
        box = find.judged.mask.box
        # A twin gets few looks, so its box lags more than a target's.
        return find.judged.proposal.is_shared or any(
            own.mask and box.share_within(own.box.grown(1.2)) > (0.2 if own.is_minor else 0.6)
            for own in alike
        )

    def _keep_apart(self, moment: Moment) -> None:
        for ids in map(list, itertools.combinations(sorted(self.followers), 2)):
            one, other = (self.followers[i] for i in ids)
            overlap = one.box.iou(other.box)
            meeting = next((meeting for meeting in self.meetings if meeting.ids == ids), None)
            if not (overlap or meeting) or not (one.mask and other.mask):
                continue
            is_alike = ids[1] in self._look_alikes(ids[0])
            if overlap > MEETING_IOU and is_alike and not meeting:
                self.meetings.append(meeting := Meeting(ids, overlap))
            if meeting:
                meeting.overlap = max(meeting.overlap, overlap)
                one.learned_s = other.learned_s = moment.clock_s  # A shared view teaches neither.
            if one.mask.iou(other.mask) > SAME_IOU or (is_alike and overlap > SAME_IOU):
                min(one, other, key=lambda f: chance(f.odds) * f.extent.visibility).mask = None
            elif meeting and overlap < MEETING_IOU / 3:
                self.meetings.remove(meeting)
                if meeting.overlap > 2 * MEETING_IOU:
                    part(moment, one, other, meeting.overlap)

    def _claims_of_twins(self, moment: Moment, target: int, find: Find) -> dict[int, float]:
        """For each look-alike that is out of sight too, its odds of turning up at this place."""
        claims = {}
        for twin in self._look_alikes(target):
            follower = self.followers[twin]
            if follower.mask is None and twin not in self.trials:
                reach = 1 + TWIN_SPANS_A_SECOND * (moment.clock_s - follower.seen_s)
                away = math.dist(follower.box.center, find.judged.mask.box.center)
                likeness = follower.identity.compare(
                    moment.embedder, moment.image, find.judged.mask
                )
                lead = float(likeness.cosines.mean() - find.judged.likeness.cosines.mean())
                odds = NEAR_ODDS - away / span(follower.box) / reach
                if twin in self.searches:
                    theirs, own = (self._strain(moment, i, find) for i in (twin, target))
                    odds = find.prior + own - theirs
                odds += LIKENESS_WEIGHT * max(lead, -0.1)
                if follower.is_minor and follower.seen_s > self.followers[target].seen_s + COAST_S:
                    odds += LATER_ODDS
                claims[twin] = math.exp(odds)
        return claims

    def _strain(self, moment: Moment, target: int, find: Find) -> float:
        """The log odds against a hidden target having got to this place by now, at its own pace."""
        follower, search = self.followers[target], self.searches[target]
        away = math.dist(follower.box.center, find.judged.mask.box.center) / span(follower.box)
        reach = 1 + max(search.pace, LEAST_PACE) * (moment.clock_s - follower.seen_s)
        return 3 * math.log1p((away / reach) ** 2)

    def _forget_twins(self, moment: Moment) -> None:
        for target in self.scans:
            own = self.followers[target]
            away = {
                twin: math.dist(self.followers[twin].box.center, own.box.center) / span(own.box)
                for twin, kind in self.twin_of.items()
                if kind == target
            }
            for rank, twin in enumerate(sorted(away, key=away.__getitem__)):
                follower = self.followers[twin]
                unseen_s = moment.clock_s - follower.seen_s
                # One that roams far from a target in view costs much and settles nothing.
                roams = math.hypot(follower.extent.vx, follower.extent.vy) > span(follower.box)
                is_idle = own.mask and (
                    unseen_s > COAST_S or (roams and away[twin] > 2 * NEAR_SPANS)
                )
                if rank >= MOST_TWINS or unseen_s > KEEP_TWIN_S or is_idle:
                    self.drop(twin)

    def masks(self) -> Mapping[int, Mask]:
        """The whole outlines of those in view."""
        return {i: f.whole_mask for i, f in self.followers.items() if f.mask}
