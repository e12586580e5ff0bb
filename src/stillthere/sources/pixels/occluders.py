"""Every thing that may hide a target, with its look-alikes. Which one does is not decided here."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

from stillthere.core.boxes import Box
from stillthere.core.sightings import Sighting
from stillthere.sources.pixels.lookalikes.finder import Finder
from stillthere.sources.pixels.lookalikes.founding import found_group
from stillthere.sources.pixels.lookalikes.group import Group, NameMask
from stillthere.sources.pixels.masks import Mask, Pixels
from stillthere.sources.pixels.moment import Moment, edges_touched
from stillthere.sources.pixels.occluder import Occluder
from stillthere.sources.pixels.search import Tip
from stillthere.sources.pixels.survey import Candidate, are_one

MOST_THINGS = 6
FINDER_EVERY_S = 0.4
KEEP_IDLE_S, KEEP_IDLE_GROUP_S = 0.7, 4.0
SAME_IOU = 0.7


@dataclass
class Occluders:
    """Each is followed alone, or as a member of a group. All dicts are by id."""

    things: dict[int, Occluder] = field(default_factory=dict)
    groups: list[Group] = field(default_factory=list)
    finders: dict[int, Finder] = field(default_factory=dict)
    needed_s: dict[int, float] = field(default_factory=dict)
    merged: dict[int, int] = field(default_factory=dict)
    """For each track that turned out on this frame to be another's thing, that other."""

    def ids(self) -> list[int]:
        return [*self.things, *(member for group in self.groups for member in group.ids)]

    def group_of(self, object_id: int) -> Group | None:
        return next((group for group in self.groups if object_id in group.ids), None)

    def shows(self, object_id: int) -> bool:
        group = self.group_of(object_id)
        return group.shows(object_id) if group else self.things[object_id].mask is not None

    def whole_mask(self, object_id: int) -> Mask:
        group = self.group_of(object_id)
        return group.whole_mask(object_id) if group else self.things[object_id].whole_mask

    def masks(self) -> dict[int, Mask]:
        """The whole outlines of those in view."""
        return {i: self.whole_mask(i) for i in self.ids() if self.shows(i)}

    def is_agent(self, object_id: int) -> bool:
        return object_id in self.things and self.things[object_id].agency > 0.5

    def tips(self, moment: Moment) -> list[Tip]:
        """The things that SAM has just outlined. A survey comes after the search, a frame ago."""
        last_s = moment.clock_s - 1.5 * moment.step_s
        return [
            Tip(thing.mask, thing.born_s > last_s)
            for thing in self.things.values()
            if thing.mask and (thing.born_s > last_s or thing.segmented_s == moment.clock_s)
        ]

    def sightings(self) -> list[Sighting]:
        seen = [thing.sighting(i) for i, thing in self.things.items() if thing.mask]
        seen += [sighting for group in self.groups for sighting in group.sightings()]
        for old, new in self.merged.items():
            seen = [
                replace(s, might_be=(*s.might_be, (old, 1.0))) if s.id == new else s for s in seen
            ]
        return seen

    def follow(
        self,
        moment: Moment,
        last_image: Pixels,
        covered: Mapping[int, Box],
        others: list[Mask],
        name: NameMask,
    ) -> None:
        """`covered` says where those are that are hidden themselves."""
        self.merged = {}
        moment.neighbours.extend(thing.box for thing in self.things.values() if thing.mask)
        for object_id, thing in self.things.items():
            thing.step(moment, last_image)
            if thing.mask is None and object_id in covered:
                thing.seek(moment, covered[object_id])
        others = others + [thing.mask for thing in self.things.values() if thing.mask]
        for group in self.groups:
            group.step(moment, covered, others, name)
        self._merge(moment)

    def admit(self, moment: Moment, found: Candidate, new_id: Callable[[], int]) -> None:
        """Follow a thing that a survey outlined, unless it is followed already."""
        for object_id in self.ids():
            thing, mask = self.things.get(object_id), self.whole_mask(object_id)
            if not self.shows(object_id):
                if (
                    thing
                    and thing.could_be(moment, found.mask)
                    and thing.looks_like(moment, found.mask)
                ):
                    self._start(moment, object_id, found)
                    return
            elif are_one(moment, mask, thing.agency if thing else 0.0, found):
                # A thing is first outlined in its fastest, most blurred moment.
                is_young = thing and thing.born_s < moment.clock_s and thing.is_young(moment)
                is_clear = found.proposal.quality > 0.8 and found.mask.area > 0.35 * mask.area
                if is_young and is_clear and mask.iou(found.mask) < 0.8:
                    self._start(moment, object_id, found)
                return
        self._start(moment, new_id(), found)

    def redraw(self, moment: Moment, object_id: int, found: Sequence[Candidate]) -> None:
        """Of a thing that has come apart, keep the piece that hides the target, if that is firm."""
        thing = self.things[object_id]
        thing.surveyed_area, whole = thing.box.area, thing.whole_mask
        for piece in found:
            is_firm = piece.proposal.quality > 0.85 and piece.mask.solidity() > 0.9
            is_part = piece.mask.share_within(whole) > 0.8 and piece.mask.iou(whole) < 0.75
            if is_firm and is_part and piece.hides > 0.7 and piece.smallness < 1:
                self._start(moment, object_id, piece)
                return

    def find_look_alikes(self, moment: Moment, object_id: int, mask: Mask, name: NameMask) -> bool:
        """Whether the thing with this whole outline is now a member of a new group."""
        # A thing that the picture's edge cuts, such as an arm, has no outline to go by.
        finder = self.finders.setdefault(object_id, Finder())
        if any(edges_touched(mask.box, moment.picture)) or not finder.is_due(
            moment, FINDER_EVERY_S
        ):
            return False
        group = found_group(moment, mask, object_id, finder, name)
        if group:
            self.drop(object_id)
            self.groups.append(group)
        return group is not None

    def drop(self, object_id: int) -> None:
        self.things.pop(object_id, None)
        self.finders.pop(object_id, None)

    def forget_all_but(self, moment: Moment, needed: Collection[int]) -> None:
        """Stop following what has hidden nothing for a while, so that time and memory stay flat."""
        now_s = moment.clock_s
        self.needed_s = {
            i: now_s if i in needed else self.needed_s.get(i, now_s) for i in self.ids()
        }
        idle_s = {i: now_s - needed_s for i, needed_s in self.needed_s.items()}
        for rank, object_id in enumerate(sorted(self.things, key=idle_s.__getitem__)):
            if idle_s[object_id] > (KEEP_IDLE_S if rank < MOST_THINGS else 0):
                self.drop(object_id)
        self.groups = [g for g in self.groups if min(idle_s[i] for i in g.ids) <= KEEP_IDLE_GROUP_S]

    def _start(self, moment: Moment, object_id: int, found: Candidate) -> None:
        self.things[object_id] = Occluder.start(moment, found)
        self.finders.pop(object_id, None)

    def _merge(self, moment: Moment) -> None:
        """One object has one track. The older one, or a group's, goes on."""
        masks = self.masks()
        for object_id in sorted(self.things, reverse=True):
            own = masks.get(object_id)
            for other, mask in masks.items():
                goes_on = other not in self.merged and (
                    other < object_id or other not in self.things
                )
                if own and goes_on and own.iou(mask) > SAME_IOU:
                    self.merged[object_id] = other
                    self.drop(object_id)
                    break
