"""One frame's work, in order: follow, take back, hand off, find look-alikes, forget."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, replace

from stillthere.core.boxes import Box
from stillthere.core.sightings import Sighting
from stillthere.perception.cast import Cast
from stillthere.perception.follower import Follower
from stillthere.perception.handoff import hand_off
from stillthere.perception.lookalikes.founding import found_group
from stillthere.perception.lookalikes.group import Group
from stillthere.perception.lookalikes.scout import Scout
from stillthere.perception.masks import Mask, Pixels
from stillthere.perception.moment import Moment, edges_touched
from stillthere.perception.returns import take_back
from stillthere.perception.sam.segmenter import Proposal
from stillthere.perception.search import Search

SCOUT_EVERY_S = 0.4
KEEP_IDLE_COVER_S = 0.5
KEEP_IDLE_GROUP_S = 4.0


@dataclass
class Stage:
    cast: Cast
    last_image: Pixels | None = None

    def point_at(self, moment: Moment, object_id: int, proposal: Proposal, is_holder: bool) -> None:
        cast = self.cast
        cast.drop_follower(object_id)
        group = cast.group_of(object_id)
        if group is None or not _is_member_at(group, object_id, proposal.mask, cast):
            cast.followers[object_id] = Follower.start(moment, proposal)
        cast.shown_again(object_id)
        if object_id not in cast.targets + cast.named_holders:
            (cast.named_holders if is_holder else cast.targets).append(object_id)
        self._forget_gone()

    def boxes(self) -> list[Box]:
        return [self.cast.box(i) for i in self.cast.ids() if self.cast.shows(i)]

    def step(self, moment: Moment, believed: Mapping[int, Box]) -> None:
        targets = [
            f.box for i, f in self.cast.followers.items() if i in self.cast.targets and f.mask
        ]
        moment.neighbours.extend(targets if len(targets) > 1 else ())
        self._follow(moment)
        take_back(self.cast, moment, believed)
        hand_off(self.cast, moment)
        self._find_look_alikes(moment)
        self._forget_idle(moment)
        self.last_image = moment.image

    def sightings(self) -> list[Sighting]:
        cast = self.cast
        seen = [sighting for group in cast.groups for sighting in group.sightings()]
        seen += [
            Sighting(object_id, follower.box, follower.score, visibility=follower.extent.visibility)
            for object_id, follower in cast.followers.items()
            if follower.mask
        ]
        return [
            replace(one, in_front_of=tuple(sorted({*one.in_front_of, *cast.hidden_by(one.id)})))
            for one in sorted(seen, key=lambda one: one.id)
        ]

    def _follow(self, moment: Moment) -> None:
        cast = self.cast
        for object_id, follower in cast.followers.items():
            last_mask = follower.mask
            follower.step(moment)
            if last_mask and follower.mask is None and self.last_image is not None:
                cast.searches[object_id] = Search.begin(
                    moment, follower, self.last_image, last_mask.box
                )
        for group in cast.groups:
            covered = {i: cast.in_cover(i) for i in group.ids if i in cast.hidings}
            others = [follower.mask for follower in cast.followers.values() if follower.mask]
            group.step(moment, covered, others, self._name_member)
            for member in filter(group.shows, group.ids):
                cast.shown_again(member)

    def _name_member(self, mask: Mask) -> int:
        """Whatever is already followed there keeps its id, be it a holder or a target."""
        cast = self.cast
        for object_id, follower in cast.followers.items():
            if follower.mask and follower.mask.iou(mask) > 0.5:
                cast.drop_follower(object_id)
                return object_id
        return cast.new_id()

    def _find_look_alikes(self, moment: Moment) -> None:
        cast = self.cast
        for object_id in cast.wanted():
            follower = cast.followers.get(object_id)
            if object_id in cast.targets or follower is None or follower.mask is None:
                continue
            # A thing that the picture's edge cuts, such as an arm, has no outline to go by.
            if follower.extent.visibility < 0.85 or any(
                edges_touched(follower.mask.box, moment.picture)
            ):
                continue
            scout = cast.scouts.setdefault(object_id, Scout())
            if not scout.is_due(moment, SCOUT_EVERY_S):
                continue
            if group := found_group(moment, follower.mask, object_id, scout, self._name_member):
                cast.drop_follower(object_id)
                cast.groups.append(group)

    def _forget_idle(self, moment: Moment) -> None:
        """Stop following covers that hide nothing, so that time and memory stay flat."""
        cast, now_s = self.cast, moment.clock_s
        wanted = cast.wanted()
        cast.needed_s = {
            i: now_s
            if i in wanted or set(cast.hidden_by(i)) & set(cast.targets)
            else cast.needed_s.get(i, now_s)
            for i in cast.ids()
        }
        idle_s = {i: now_s - needed_s for i, needed_s in cast.needed_s.items()}
        for object_id in [i for i in cast.followers if idle_s[i] > KEEP_IDLE_COVER_S]:
            cast.drop_follower(object_id)
        cast.groups = [g for g in cast.groups if min(idle_s[i] for i in g.ids) <= KEEP_IDLE_GROUP_S]
        self._forget_gone()

    def _forget_gone(self) -> None:
        cast = self.cast
        alive = set(cast.ids())
        cast.named_holders = [i for i in cast.named_holders if i in alive]
        cast.hidings = {i: h for i, h in cast.hidings.items() if {i, h.cover} <= alive}
        cast.cover_tries_s = {i: tries for i, tries in cast.cover_tries_s.items() if i in alive}


def _is_member_at(group: Group, member_id: int, mask: Mask, cast: Cast) -> bool:
    """Give the id to the member that is pointed at. If there is none, the id leaves the group."""
    own = group.ids.index(member_id)
    meant = max(group.ids, key=lambda other: group.box_of(other).iou(mask.box))
    if group.box_of(meant).iou(mask.box) < 0.5:
        group.ids[own] = cast.new_id()
        return False
    group.ids[group.ids.index(meant)], group.ids[own] = member_id, meant
    return True
