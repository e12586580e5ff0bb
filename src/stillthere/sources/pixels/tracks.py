"""One frame's work, in order: follow, seek, survey, find look-alikes, forget."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.sightings import Sighting
from stillthere.sources.pixels.lookalikes.group import Group
from stillthere.sources.pixels.masks import Mask, Pixels
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.occluders import Occluders
from stillthere.sources.pixels.planning import SurveyPlan
from stillthere.sources.pixels.sam.segmenter import Proposal
from stillthere.sources.pixels.shots import Light
from stillthere.sources.pixels.survey import Scenery, survey
from stillthere.sources.pixels.targets import Targets

WORTH_FOLLOWING, LIKELY = 0.02, 0.2
"""The probability of holding a target at which a thing is kept, and at which it is a suspect."""
SHELTERED = 0.5

Beliefs = Mapping[int, Estimate]


@dataclass
class Tracks:
    """Everything that is being followed. The reasoner's beliefs only say where to look."""

    next_id: int
    pointed: list[int] = field(default_factory=list)
    targets: Targets = field(default_factory=Targets)
    occluders: Occluders = field(default_factory=Occluders)
    plans: dict[int, SurveyPlan] = field(default_factory=dict)
    last_image: Pixels | None = None

    def new_id(self) -> int:
        self.next_id += 1
        return self.next_id - 1

    def point_at(self, moment: Moment, object_id: int, proposal: Proposal, is_holder: bool) -> None:
        group = self.occluders.group_of(object_id)
        if group is None or not self._is_member_at(group, object_id, proposal.mask):
            self.targets.point_at(moment, object_id, proposal, is_holder)
        self.pointed = list(dict.fromkeys([*self.pointed, object_id]))

    def boxes(self) -> list[Box]:
        return [mask.box for mask in self._masks().values()]

    def sightings(self) -> list[Sighting]:
        seen = [*self.targets.sightings(), *self.occluders.sightings()]
        return sorted(seen, key=lambda one: one.id)

    def forget(self, object_id: int) -> None:
        self.targets.drop(object_id)
        self.targets.retired.pop(object_id, None)
        self.pointed = [other for other in self.pointed if other != object_id]

    def release(
        self, moment: Moment, target: int, is_another: bool, place: Box | None = None
    ) -> None:
        """A person has said that the target cannot be seen, and perhaps at which `place` it is."""
        if self.last_image is not None:
            twin = self.new_id() if is_another else None
            self.targets.release(moment, target, self.last_image, twin, place)
            self.plans.pop(target, None)

    def step(
        self,
        moment: Moment,
        believed: Beliefs,
        is_cut: bool,
        light: Light | None,
        shelters: Mapping[int, Mask],
    ) -> None:
        last_image, self.last_image = self.last_image, moment.image
        if last_image is None:
            return
        if is_cut:
            self._after_cut(moment, last_image)
            believed = {}
        else:
            if light:
                self._relight(moment, light)
            self.targets.follow(moment, last_image)
            others = list(self.targets.masks().values())
            self.occluders.follow(moment, last_image, self._covered(believed), others, self._name)
        for object_id in list(self.targets.searches):
            belief = believed.get(object_id, LOST)
            if object_id in self.targets.searches:  # A look-alike's search may have found it.
                exits = self._exits(belief, shelters)
                self.targets.seek(moment, object_id, belief, exits, self.occluders.tips(moment))
        self._survey(moment, believed, shelters)
        self._find_look_alikes(moment, believed)
        self.occluders.forget_all_but(moment, self._needed(believed))

    def _masks(self) -> dict[int, Mask]:
        return {**self.targets.masks(), **self.occluders.masks()}

    def _after_cut(self, moment: Moment, last_image: Pixels) -> None:
        self.targets.after_cut(moment, last_image)
        self.occluders, self.plans = Occluders(), {}

    def _relight(self, moment: Moment, light: Light) -> None:
        for follower in self.targets.followers.values():
            follower.relight(moment, light)
        for thing in self.occluders.things.values():
            thing.identity.relight(moment.embedder, light)
        for object_id, search in self.targets.searches.items():
            search.relight(moment, self.targets.followers[object_id])

    def _suspects(self, belief: Estimate, least: float) -> list[int]:
        likely = (i for i, probability in belief.candidates if probability > least)
        return list(dict.fromkeys([*belief.holders, *likely]))

    def _covered(self, believed: Beliefs) -> dict[int, Box]:
        """For each suspect that is out of sight, where it would be around its target."""
        known, masks, covered = self.occluders.ids(), self._masks(), {}
        for belief in believed.values():
            outermost = masks.get(belief.holders[-1]) if belief.holders else None
            for holder in self._suspects(belief, LIKELY):
                if holder in known and holder not in masks:
                    box = self.occluders.whole_mask(holder).box
                    is_nested = holder in belief.holders and not any(
                        map(self.occluders.is_agent, belief.holders)
                    )
                    covered[holder] = (
                        _pushed_into(box, outermost.box) if outermost and is_nested else box
                    )
        return covered

    def _exits(self, belief: Estimate, shelters: Mapping[int, Mask]) -> list[Mask]:
        """All that a target may come out of: the suspects, and under their look-alikes."""
        masks, suspects = {**self._masks(), **shelters}, self._suspects(belief, WORTH_FOLLOWING)
        exits = [masks[i] for i in suspects if i in masks]
        for group in self.occluders.groups:
            if set(group.ids) & set(suspects):
                boxes = (group.box_of(member) for member in group.ids)
                feet = (Box.around(b.center_x, b.y2, b.width / 2, b.height / 2) for b in boxes)
                exits += map(Mask.filling, feet)
        return exits

    def _survey(self, moment: Moment, believed: Beliefs, shelters: Mapping[int, Mask]) -> None:
        """Outline what may hide each unseen target, and each unseen holder of one."""
        plans, self.plans = self.plans, {}
        covered = self._covered(believed)
        for target, belief in believed.items():
            follower, search = self.targets.followers.get(target), self.targets.searches.get(target)
            is_tried = target in self.targets.trials and belief.state is State.VISIBLE
            if not (follower and search and search.last_box) or is_tried:
                continue
            whole = follower.whole_mask
            if shelters.keys() & belief.holders or any(
                whole.share_within(own) > SHELTERED for own in shelters.values()
            ):
                continue
            scenery = Scenery(follower.keyframes, follower.surroundings)
            holder = next(iter(belief.holders), None)
            if holder in self.occluders.things and self.occluders.things[holder].has_come_apart():
                self.occluders.redraw(moment, holder, survey(moment, [whole], scenery))
            if holder in covered and not self.occluders.is_agent(holder):
                places = [self.occluders.whole_mask(holder).fitted(covered[holder])]
                self._survey_for(moment, holder, places, scenery, plans)
                if target in plans:
                    self.plans[target] = plans[target]
            else:
                self._survey_for(moment, target, follower.possible_places(), scenery, plans)

    def _survey_for(
        self,
        moment: Moment,
        hidden: int,
        places: list[Mask],
        scenery: Scenery,
        plans: Mapping[int, SurveyPlan],
    ) -> None:
        masks, box = self._masks(), places[0].box
        agents = [mask for i, mask in masks.items() if self.occluders.is_agent(i)]
        containers = [mask for i, mask in masks.items() if not self.occluders.is_agent(i)]
        plan = self.plans[hidden] = plans.get(hidden) or SurveyPlan(moment.clock_s, box, [box])
        if hidden in plans:
            place = plan.next_place(moment, box, agents, containers)
            places = [places[0].fitted(place)] if place else []
        # What has been followed for long needs no second outline.
        young = [i for i, thing in self.occluders.things.items() if thing.is_young(moment)]
        settled = (m for i, m in masks.items() if i not in young and not self.occluders.is_agent(i))
        if not places or any(places[0].share_within(mask) > 0.7 for mask in settled):
            return
        if places[0].box.share_within(moment.picture) < 0.5:
            return
        for found in survey(moment, places, scenery):
            if all(found.mask.iou(mask) < 0.6 for mask in self.targets.masks().values()):
                self.occluders.admit(moment, found, self.new_id)

    def _find_look_alikes(self, moment: Moment, believed: Beliefs) -> None:
        self.targets.find_twins(moment, self.new_id)
        for holder in {i for belief in believed.values() for i in self._suspects(belief, LIKELY)}:
            is_named = holder in self.pointed and holder not in self.targets.scans
            track = (
                self.targets.followers.get(holder)
                if is_named
                else self.occluders.things.get(holder)
            )
            if track and track.mask and track.extent.visibility > 0.85:
                is_agent = self.occluders.is_agent(holder)
                if not is_agent and self.occluders.find_look_alikes(
                    moment, holder, track.mask, self._name
                ):
                    self.targets.retire(holder)

    def _needed(self, believed: Beliefs) -> set[int]:
        needed, masks = set(self.pointed), self.occluders.masks()
        for target, belief in believed.items():
            if target in self.targets.trials:
                needed.update(masks)
            needed.update(self._suspects(belief, WORTH_FOLLOWING))
            if belief.state is State.VISIBLE and belief.box:
                # It may only be peeping out.
                near = Mask.filling(belief.box.grown(1.2))
                is_partly_hidden = belief.visibility < 0.75
                needed.update(
                    i for i, m in masks.items() if is_partly_hidden and m.shared_area(near)
                )
            elif target in self.plans and all(map(self.occluders.is_agent, belief.holders[:1])):
                # A hand may yet put it into any of them.
                needed.update(i for i in masks if not self.occluders.is_agent(i))
        return needed

    def _name(self, mask: Mask) -> int:
        """The id of a group's new member. Whatever is already followed there keeps its own."""
        for object_id, known in self._masks().items():
            if self.occluders.group_of(object_id) is None and known.iou(mask) > 0.5:
                self.targets.retire(object_id)
                self.occluders.drop(object_id)
                return object_id
        return self.new_id()

    def _is_member_at(self, group: Group, member_id: int, mask: Mask) -> bool:
        """Give the id to the member that is pointed at. With none there, the id leaves."""
        own = group.ids.index(member_id)
        meant = max(group.ids, key=lambda other: group.box_of(other).iou(mask.box))
        if group.box_of(meant).iou(mask.box) < 0.5:
            group.ids[own] = self.new_id()
            return False
        group.ids[group.ids.index(meant)], group.ids[own] = member_id, meant
        return True


def _pushed_into(box: Box, cover: Box) -> Box:
    slack_x, slack_y = max(cover.width - box.width, 0) / 2, max(cover.height - box.height, 0) / 2
    x = min(max(box.center_x, cover.center_x - slack_x), cover.center_x + slack_x)
    y = min(max(box.center_y, cover.center_y - slack_y), cover.center_y + slack_y)
    return Box.around(x, y, box.width, box.height)
