"""All that was seen of one target and its surroundings, mended where a person knew better."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from stillthere.core.prompts import Correction
from stillthere.core.sightings import FrameSightings
from stillthere.tracking.projects.cast import SAME_PLACE_IOU, Cast
from stillthere.tracking.projects.project import Statement, Thing
from stillthere.tracking.projects.takes import Need, Take, Takes

REJOIN_S = 0.5
"""Following from "it is here" stops once it has agreed with the old sightings for this long."""
COVERED_SHARE = 0.7
RUN_UP_S = 1.0


@dataclass(slots=True)
class Scene:
    thing: Thing
    id: int
    take: Take
    frames: dict[int, FrameSightings] = field(init=False)
    corrections: list[Correction] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.frames = {f.index: f for f in (*self.take.backwards[::-1], *self.take.forwards)}

    def passes(self) -> list[list[FrameSightings]]:
        """Backwards and forwards from where the target was pointed at, as they were handled."""
        backwards = self.take.backwards
        earlier = [*backwards[:1], *(self.frames[frame.index] for frame in backwards[1:])]
        return [earlier, [self.frames[frame.index] for frame in self.take.forwards]]

    def include(self, cast: Cast, object_id: int) -> None:
        """Add an object on the frames where only another take saw it."""
        for index in cast.tracks[object_id].keys() & self.frames.keys():
            frame = self.frames[index]
            if frame.find(object_id) is None and (seen := cast.sighting(object_id, index)):
                self.frames[index] = replace(frame, sightings=(*frame.sightings, seen))

    def absence_around(self, index: int) -> tuple[int, int]:
        """The hidden stretch that holds this frame, with a run-up at both ends."""

        def edge(step: int) -> int:
            at, seen_s = index, None
            while at + step in self.frames:
                at += step
                frame = self.frames[at]
                if seen_s is None and frame.find(self.id):
                    seen_s = frame.time
                if seen_s is not None and abs(frame.time - seen_s) >= RUN_UP_S:
                    break
            return at

        return edge(-1), edge(1)

    def follow(
        self, here: Statement, said_on: Sequence[int], cast: Cast, takes: Takes
    ) -> Need | None:
        """Take in "it is here". Where the sightings do not explain it, pictures are needed.

        `said_on` are the frames of the person's other words on this target: none is crossed.
        """
        if self._explains(here):
            return None
        fences = [*said_on, self.thing.frame]
        first = max([min(self.frames), *(at + 1 for at in fences if at < here.frame)])
        last = min([max(self.frames), *(at - 1 for at in fences if at > here.frame)])
        has_rejoined = partial(self._has_rejoined, dict(self.frames))
        need = Need((here.mark,), (self.thing.name,), first, last, has_rejoined)
        take = takes.best(here.mark)
        if take is None or len(take.keys) > 1:
            return need
        shared, is_met = cast.admit(take, as_target=self.id), True
        for own, seen, limit in (
            (take.backwards or take.forwards[:1], shared.backwards, first),
            (take.forwards, shared.forwards, last),
        ):
            length = abs(limit - here.frame) + 1
            counts = range(1, min(len(own), length) + 1)
            rejoined_at = next((n for n in counts if has_rejoined(own, n)), None)
            is_met &= rejoined_at is not None or len(own) >= length
            stretch = list(seen[: rejoined_at or length])
            is_towards_the_start = (limit - here.frame) * (self.thing.frame - here.frame) > 0
            if is_towards_the_start and rejoined_at is None:
                # It went wrong somewhere on the way here. What came before that still stands.
                while stretch and stretch[-1].find(self.id) is None:
                    stretch.pop()
            for frame in stretch:
                self.frames[frame.index] = self._mended(self.frames[frame.index], frame)
        return None if is_met else need

    def _explains(self, here: Statement) -> bool:
        """Whether it was seen there anyway, or something that could hide it was."""
        assert here.box is not None
        return any(
            seen.box.iou(here.box) > SAME_PLACE_IOU
            if seen.id == self.id
            else here.box.share_within(seen.box) > COVERED_SHARE
            for seen in self.frames[here.frame].sightings
        )

    def _has_rejoined(
        self, old: dict[int, FrameSightings], new: Sequence[FrameSightings], count: int = 0
    ) -> bool:
        count = count or len(new)
        for frame in (new[place] for place in reversed(range(count))):
            one, two = frame.find(1), old[frame.index].find(self.id)
            if not (one and two and one.box.iou(two.box) > SAME_PLACE_IOU):
                return False
            if abs(frame.time - new[count - 1].time) >= REJOIN_S:
                return True
        return False

    def _mended(self, old: FrameSightings, new: FrameSightings) -> FrameSightings:
        """The old frame, with the target and what hides it as the new one has them."""
        covers = {seen.id for seen in new.sightings if self.id in seen.in_front_of}
        sightings = {seen.id: replace(seen, might_be=()) for seen in new.sightings}
        for seen in old.sightings:
            if seen.id != self.id:
                behind = [other for other in seen.in_front_of if other != self.id]
                behind += [self.id] * (seen.id in covers)
                sightings[seen.id] = replace(seen, in_front_of=tuple(behind))
        return replace(old, sightings=tuple(sightings.values()))
