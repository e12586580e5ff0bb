"""Everything that is being followed, and the hand-offs from an object to its cover."""

from __future__ import annotations

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from stillthere.core.boxes import Box
from stillthere.core.sightings import Sighting
from stillthere.perception.covers import Cover, find_cover
from stillthere.perception.hiding import Hiding
from stillthere.perception.extent import WHOLE_SHARE
from stillthere.perception.follower import Follower
from stillthere.perception.lookalikes.group import Group
from stillthere.perception.lookalikes.scout import Scout
from stillthere.perception.masks import Mask, Pixels
from stillthere.perception.moment import Moment, edges_touched, span
from stillthere.perception.sam.segmenter import Proposal
from stillthere.perception.search import Doubt, Search

DEEPEST_NESTING = 3
COVER_TRIES_S = (0.0, 0.1, 0.3)
"""When to ask what hides an object, after it vanished, while there is no answer."""
SECOND_LOOKS_S = (0.2,)
SURE_LIKENESS = 0.85
DOUBT_S = 10.0
SCOUT_EVERY_S = 0.4
KEEP_IDLE_COVER_S = 0.5
KEEP_IDLE_GROUP_S = 4.0


@dataclass
class Stage:
    next_id: int
    targets: list[int] = field(default_factory=list)
    named_holders: list[int] = field(default_factory=list)
    followers: dict[int, Follower] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)
    searches: dict[int, Search] = field(default_factory=dict)
    doubts: dict[int, Doubt] = field(default_factory=dict)
    hidings: dict[int, Hiding] = field(default_factory=dict)
    scouts: dict[int, Scout] = field(default_factory=dict)
    scouted_s: dict[int, float] = field(default_factory=dict)
    cover_tries_s: dict[int, list[float]] = field(default_factory=dict)
    second_looks_s: dict[int, list[float]] = field(default_factory=dict)
    needed_s: dict[int, float] = field(default_factory=dict)
    last_image: Pixels | None = None

    def point_at(self, moment: Moment, object_id: int, proposal: Proposal, is_holder: bool) -> None:
        self.followers[object_id] = Follower.start(moment, proposal)
        self.doubts.pop(object_id, None)
        self._shown_again(object_id)
        if object_id not in self.targets + self.named_holders:
            (self.named_holders if is_holder else self.targets).append(object_id)
        self.next_id = max(self.next_id, object_id + 1)

    def boxes(self) -> list[Box]:
        return [self._box(object_id) for object_id in self._ids() if self._shows(object_id)]

    def step(self, moment: Moment, believed: Mapping[int, Box]) -> None:
        """Move everything on by one frame."""
        for group in self.groups:
            places = {i: self._in_cover(i) for i in group.ids if i in self.hidings}
            group.step(moment, places, [f.mask for f in self.followers.values() if f.mask], self._name)
            for member in filter(group.shows, group.ids):
                self._shown_again(member)
        for object_id, follower in self.followers.items():
            last_mask = follower.mask
            follower.step(moment)
            if last_mask and follower.mask is None and self.last_image is not None:
                self.searches[object_id] = Search.begin(moment, follower, self.last_image, last_mask.box)
        for object_id in list(self.doubts):
            self._reconsider(moment, object_id)
        for object_id in self._wanted():
            if object_id in self.searches:
                self._search(moment, object_id, believed)
        self._hand_off(moment)
        self._find_look_alikes(moment)
        self._forget_idle(moment)

    def sightings(self) -> list[Sighting]:
        seen = [sighting for group in self.groups for sighting in group.sightings()]
        seen += [
            Sighting(object_id, follower.box, follower.score, visibility=follower.extent.visibility)
            for object_id, follower in self.followers.items()
            if follower.mask
        ]
        return [replace(s, in_front_of=tuple(sorted({*s.in_front_of, *self._hidden_by(s.id)}))) for s in seen]

    def _hidden_by(self, cover: int) -> list[int]:
        wholly = [i for i, hiding in self.hidings.items() if hiding.cover == cover and not hiding.released]
        return [*wholly, *(target for target in self.targets if self._hides_part(cover, target))]

    def _hides_part(self, cover: int, target: int) -> bool:
        follower = self.followers[target]
        if cover == target or follower.mask is None or follower.extent.visibility > WHOLE_SHARE:
            return False
        return self._shows(cover) and follower.whole_mask.share_within(self._whole_mask(cover)) > 0.2

    def _ids(self) -> list[int]:
        return [*self.followers, *(member for group in self.groups for member in group.ids)]

    def _group_of(self, object_id: int) -> Group | None:
        return next((group for group in self.groups if object_id in group.ids), None)

    def _shows(self, object_id: int) -> bool:
        group = self._group_of(object_id)
        return group.shows(object_id) if group else self.followers[object_id].mask is not None

    def _box(self, object_id: int) -> Box:
        group = self._group_of(object_id)
        return group.box_of(object_id) if group else self.followers[object_id].box

    def _whole_mask(self, object_id: int) -> Mask:
        group = self._group_of(object_id)
        return group.whole_mask(object_id) if group else self.followers[object_id].whole_mask

    def _chain(self, object_id: int) -> list[int]:
        """The object, its cover, that cover's cover, and so on."""
        chain = [object_id]
        while chain[-1] in self.hidings and self.hidings[chain[-1]].cover not in chain:
            chain.append(self.hidings[chain[-1]].cover)
        return chain

    def _wanted(self) -> list[int]:
        chains = (self._chain(object_id) for object_id in self.targets)
        return list(dict.fromkeys([*(i for chain in chains for i in chain), *self.named_holders]))

    def _in_cover(self, object_id: int) -> Box:
        """The object's box, pushed into its outermost cover."""
        box, cover = self._box(object_id), self._box(self._chain(object_id)[-1])
        slack_x, slack_y = max(cover.width - box.width, 0) / 2, max(cover.height - box.height, 0) / 2
        x = min(max(box.center_x, cover.center_x - slack_x), cover.center_x + slack_x)
        y = min(max(box.center_y, cover.center_y - slack_y), cover.center_y + slack_y)
        return Box.around(x, y, box.width, box.height)

    def _name(self, mask: Mask) -> int:
        """An id for a new member of a group: that of a holder already followed there, or a new one."""
        for object_id, follower in self.followers.items():
            if object_id not in self.targets and follower.mask and follower.mask.iou(mask) > 0.5:
                self._drop_follower(object_id)
                return object_id
        self.next_id += 1
        return self.next_id - 1

    def _shown_again(self, object_id: int) -> None:
        for record in (self.searches, self.hidings, self.cover_tries_s):
            record.pop(object_id, None)

    def _search(self, moment: Moment, object_id: int, believed: Mapping[int, Box]) -> None:
        follower, chain = self.followers[object_id], self._chain(object_id)
        follower.extent.box = self._in_cover(object_id)
        holders = set(chain[1:]).union(*(group.ids for i in chain if (group := self._group_of(i))))
        covers = [self._whole_mask(holder) for holder in sorted(holders)]
        if object_id in self.hidings:
            covers.append(Mask.filling(self.hidings[object_id].stood))
        search = self.searches[object_id]
        find = search.run(moment, follower, believed.get(object_id) or follower.box, covers)
        if find is None:
            return
        if find.likeness < SURE_LIKENESS and object_id in self.targets:
            doubt = Doubt(copy.deepcopy(follower), search, find.likeness, moment.clock_s + DOUBT_S)
            self.doubts.setdefault(object_id, doubt)
        follower.take(moment, find.view, find.proposal, find.hidden_at)
        self._shown_again(object_id)

    def _reconsider(self, moment: Moment, object_id: int) -> None:
        """Change over to a better likeness, should one turn up after a doubtful return."""
        doubt, current = self.doubts[object_id], self.followers[object_id]
        earlier = doubt.follower
        earlier.step(moment)
        if current.mask:
            doubt.likeness = max(doubt.likeness, earlier.likeness(moment, current.mask))
        if doubt.likeness >= SURE_LIKENESS or moment.clock_s > doubt.until_s:
            del self.doubts[object_id]
            return
        find = doubt.search.run(moment, earlier, earlier.box, [], known=current.box)
        if find and find.likeness > doubt.likeness + 0.08:
            earlier.take(moment, find.view, find.proposal, find.hidden_at)
            self.followers[object_id] = self.doubts.pop(object_id).follower
            self._shown_again(object_id)

    def _hand_off(self, moment: Moment) -> None:
        for target in self.targets:
            for object_id in reversed(self._chain(target)[:-1]):
                self._watch_cover(moment, object_id)
            chain = self._chain(target)
            outermost = chain[-1]
            if self._shows(outermost) or len(chain) > DEEPEST_NESTING:
                continue
            tries_s = self.cover_tries_s.setdefault(outermost, [moment.clock_s + s for s in COVER_TRIES_S])
            if tries_s and moment.clock_s >= tries_s[0]:
                del tries_s[0]
                self._find_cover(moment, outermost)

    def _watch_cover(self, moment: Moment, object_id: int) -> None:
        hiding = self.hidings[object_id]
        hiding.follow_camera(moment)
        if not self._shows(hiding.cover):
            return
        hiding.watch_for_lift(moment, self._box(hiding.cover))
        cover, hidden = self.followers.get(hiding.cover), self.followers.get(object_id)
        if cover is None or cover.mask is None:
            return
        if (looks_s := self.second_looks_s.get(hiding.cover)) and moment.clock_s >= looks_s[0]:
            del looks_s[0]
            self._outline_again(moment, object_id, cover.mask)
        elif hidden and hiding.place_has_cleared(cover.mask):
            # The cover may only have screened the place while a second one came down on it.
            found = find_cover(moment, [hidden.shape.fitted(hiding.place)], hidden.surroundings)
            if found is None or self._is_itself(moment, object_id, found.proposal, hiding.place):
                return
            if _is_clearly_a_cover(found) and found.proposal.mask.iou(cover.mask) < 0.1:
                hidden.extent.box = hiding.place
                self._hide(moment, object_id, self._cover_id(moment, object_id, found.proposal))

    def _outline_again(self, moment: Moment, object_id: int, old: Mask) -> None:
        """A cover is first outlined in its fastest, most blurred moment, so it gets a second look."""
        hiding, hidden = self.hidings[object_id], self.followers.get(object_id)
        place = self._whole_mask(object_id).fitted(self._in_cover(object_id))
        found = find_cover(moment, [place], hidden.surroundings if hidden else None)
        if found is None or not _is_clearly_a_cover(found):
            return
        new = found.proposal.mask
        if new.iou(old) < 0.8 and max(new.share_within(old), old.share_within(new)) > 0.6:
            self._follow_cover(moment, hiding.cover, found.proposal)
            hiding.stood = new.box

    def _find_cover(self, moment: Moment, object_id: int) -> None:
        hidden, follower = self._whole_mask(object_id), self.followers.get(object_id)
        if hidden.box.share_within(moment.picture) < 0.5:
            return
        shares = {other: hidden.share_within(mask) for other, mask in self._possible_covers(object_id).items()}
        if max(shares.values(), default=0) > 0.6:
            self._hide(moment, object_id, max(shares, key=shares.__getitem__))
            return
        places = follower.possible_places() if follower else [hidden]
        found = find_cover(moment, places, follower.surroundings if follower else None)
        if found is None or self._is_itself(moment, object_id, found.proposal, hidden.box):
            return
        if follower:
            follower.extent.box = max(places, key=lambda place: place.share_within(found.proposal.mask)).box
        self._hide(moment, object_id, self._cover_id(moment, object_id, found.proposal))

    def _possible_covers(self, object_id: int) -> dict[int, Mask]:
        return {i: self._whole_mask(i) for i in self._ids() if i != object_id and self._shows(i)}

    def _cover_id(self, moment: Moment, object_id: int, proposal: Proposal) -> int:
        for other, mask in self._possible_covers(object_id).items():
            if mask.iou(proposal.mask) > 0.6:
                return other
        cover, self.next_id = self.next_id, self.next_id + 1
        self._follow_cover(moment, cover, proposal)
        self.second_looks_s[cover] = [moment.clock_s + wait_s for wait_s in SECOND_LOOKS_S]
        return cover

    def _follow_cover(self, moment: Moment, cover: int, proposal: Proposal) -> None:
        self.followers[cover] = Follower.start(moment, proposal)
        self.followers[cover].extent.pliant = any(edges_touched(proposal.mask.box, moment.picture))
        self.scouts.pop(cover, None)
        self.scouted_s.pop(cover, None)

    def _hide(self, moment: Moment, object_id: int, cover: int) -> None:
        box, follower = self._box(object_id), self.followers.get(object_id)
        resting = follower is None or math.hypot(follower.extent.vx, follower.extent.vy) < 1.5 * span(box)
        self.hidings[object_id] = Hiding(cover, resting, self._box(cover), box)

    def _is_itself(self, moment: Moment, object_id: int, proposal: Proposal, place: Box) -> bool:
        """The model can miss an object that is still there. It must not become its own cover."""
        follower = self.followers.get(object_id)
        if follower is None or proposal.mask.box.iou(place) < 0.5:
            return False
        if follower.likeness(moment, proposal.mask) < 0.6:
            return False
        view, _ = follower.look(moment, proposal.mask.box)
        follower.take(moment, view, proposal, place.center)
        self._shown_again(object_id)
        return True

    def _find_look_alikes(self, moment: Moment) -> None:
        for object_id in self._wanted():
            follower = self.followers.get(object_id)
            if object_id in self.targets or follower is None or follower.mask is None:
                continue
            if moment.clock_s - self.scouted_s.get(object_id, -SCOUT_EVERY_S) < SCOUT_EVERY_S:
                continue
            # A thing that the picture's edge cuts, such as an arm, has no outline to go by.
            if follower.extent.visibility < 0.85 or any(edges_touched(follower.mask.box, moment.picture)):
                continue
            self.scouted_s[object_id] = moment.clock_s
            scout = self.scouts.setdefault(object_id, Scout())
            if group := Group.around(moment, follower.mask, object_id, scout, self._name):
                self._drop_follower(object_id)
                self.groups.append(group)

    def _forget_idle(self, moment: Moment) -> None:
        """Stop following covers that hide nothing, so that time and memory stay flat."""
        wanted = self._wanted()
        wanted += [i for i in self._ids() if any(self._hides_part(i, t) for t in self.targets)]
        self.needed_s = {
            i: moment.clock_s if i in wanted else self.needed_s.get(i, moment.clock_s) for i in self._ids()
        }
        idle_s = {i: moment.clock_s - needed_s for i, needed_s in self.needed_s.items()}
        for object_id in [i for i in self.followers if idle_s[i] > KEEP_IDLE_COVER_S]:
            self._drop_follower(object_id)
        self.groups = [g for g in self.groups if min(idle_s[i] for i in g.ids) <= KEEP_IDLE_GROUP_S]
        alive = set(self._ids())
        self.hidings = {i: h for i, h in self.hidings.items() if {i, h.cover} <= alive}
        self.cover_tries_s = {i: tries for i, tries in self.cover_tries_s.items() if i in alive}

    def _drop_follower(self, object_id: int) -> None:
        for record in (self.followers, self.searches, self.scouts, self.scouted_s, self.second_looks_s):
            record.pop(object_id, None)


def _is_clearly_a_cover(found: Cover) -> bool:
    return found.proposal.quality > 0.8 and found.hides > 0.7 and found.like_background < 0.4
