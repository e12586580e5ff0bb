"""Everything that is being followed, and who hides whom."""

from __future__ import annotations

from dataclasses import dataclass, field

from stillthere.core.boxes import Box
from stillthere.perception.extent import WHOLE_SHARE
from stillthere.perception.follower import Follower
from stillthere.perception.hiding import Hiding
from stillthere.perception.lookalikes.group import Group
from stillthere.perception.lookalikes.scout import Scout
from stillthere.perception.masks import Mask
from stillthere.perception.search import Doubt, Search


@dataclass
class Cast:
    """Each object has a follower of its own, or is a member of a group. All dicts are by id."""

    next_id: int
    targets: list[int] = field(default_factory=list)
    named_holders: list[int] = field(default_factory=list)
    followers: dict[int, Follower] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)
    hidings: dict[int, Hiding] = field(default_factory=dict)
    searches: dict[int, Search] = field(default_factory=dict)
    doubts: dict[int, Doubt] = field(default_factory=dict)
    scouts: dict[int, Scout] = field(default_factory=dict)
    cover_tries_s: dict[int, list[float]] = field(default_factory=dict)
    """When to ask again what hides an object, while there is no answer."""
    second_look_s: dict[int, float] = field(default_factory=dict)
    """When to outline a new cover again."""
    needed_s: dict[int, float] = field(default_factory=dict)

    def ids(self) -> list[int]:
        return [*self.followers, *(member for group in self.groups for member in group.ids)]

    def new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def group_of(self, object_id: int) -> Group | None:
        return next((group for group in self.groups if object_id in group.ids), None)

    def shows(self, object_id: int) -> bool:
        group = self.group_of(object_id)
        return group.shows(object_id) if group else self.followers[object_id].mask is not None

    def box(self, object_id: int) -> Box:
        group = self.group_of(object_id)
        return group.box_of(object_id) if group else self.followers[object_id].box

    def whole_mask(self, object_id: int) -> Mask:
        group = self.group_of(object_id)
        return group.whole_mask(object_id) if group else self.followers[object_id].whole_mask

    def chain(self, object_id: int) -> list[int]:
        """The object, its cover, that cover's cover, and so on."""
        chain = [object_id]
        while chain[-1] in self.hidings and self.hidings[chain[-1]].cover not in chain:
            chain.append(self.hidings[chain[-1]].cover)
        return chain

    def wanted(self) -> list[int]:
        """What a person pointed at, and all that hides a target."""
        chains = (self.chain(target) for target in self.targets)
        return list(dict.fromkeys([*(i for chain in chains for i in chain), *self.named_holders]))

    def in_cover(self, object_id: int) -> Box:
        """The object's box, pushed into its outermost cover."""
        box, cover = self.box(object_id), self.box(self.chain(object_id)[-1])
        slack_x, slack_y = (
            max(cover.width - box.width, 0) / 2,
            max(cover.height - box.height, 0) / 2,
        )
        x = min(max(box.center_x, cover.center_x - slack_x), cover.center_x + slack_x)
        y = min(max(box.center_y, cover.center_y - slack_y), cover.center_y + slack_y)
        return Box.around(x, y, box.width, box.height)

    def hidden_by(self, cover: int) -> list[int]:
        wholly = (
            i for i, hiding in self.hidings.items() if hiding.cover == cover and not hiding.released
        )
        return [*wholly, *(target for target in self.targets if self._hides_part(cover, target))]

    def shown_again(self, object_id: int) -> None:
        for record in (self.searches, self.hidings, self.cover_tries_s):
            record.pop(object_id, None)

    def drop_follower(self, object_id: int) -> None:
        for record in (self.followers, self.searches, self.doubts, self.scouts, self.second_look_s):
            record.pop(object_id, None)

    def _hides_part(self, cover: int, target: int) -> bool:
        follower = self.followers.get(target)
        if cover == target or follower is None or follower.mask is None:
            return False
        if follower.extent.visibility > WHOLE_SHARE:
            return False
        return self.shows(cover) and follower.whole_mask.share_within(self.whole_mask(cover)) > 0.2
