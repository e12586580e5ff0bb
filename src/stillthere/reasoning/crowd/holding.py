"""Objects that vanished at something that could hold them, each followed by a reasoner.

A reasoner sees only its own object's neighbours, and only while that object is hidden, so a
crowd costs little more than it would without.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace

from stillthere.core.box_arrays import Flags, Floats
from stillthere.core.boxes import Box
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.seam import Reasoner, Snapshot
from stillthere.core.serialising import flatten, rebuild
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.sightings import sightings_spool
from stillthere.formats.spool import Spool
from stillthere.reasoning.crowd.confidence import BLINK_S, CREDIBLE
from stillthere.reasoning.crowd.cover import (
    LEAST_SHARE,
    WHOLLY,
    could_hold,
    entries,
    of_other_classes,
)
from stillthere.reasoning.crowd.pairing import where
from stillthere.reasoning.crowd.passing import Passing
from stillthere.reasoning.crowd.snapshots import KINDS
from stillthere.reasoning.crowd.whereabouts import Moment
from stillthere.reasoning.shelters import Shelters

MakeReasoner = Callable[[Sequence[int]], Reasoner]

ENTRY_S = 1.0
"""How long after its last sighting an object may still be found to have entered something."""
LEAD_IN_S = 0.5
"""How much of the time before it vanished a reasoner is shown."""
PATIENCE_S = 0.5
"""How long a reasoner goes on after it has lost its object."""
FEWEST_SIGHTINGS = 3
"""A glimpse is no ground for saying that something is inside."""
LEAST_BELIEF = 0.3
"""A guess among three cups is still worth reporting, with that confidence."""
SMALL_SCENE = 8
"""Up to this many objects, all are shown, so that a reveal anywhere can mend a wrong guess."""
HELD = (State.CONTAINED, State.CARRIED)


@dataclass
class Episode:
    """One object's time out of sight."""

    target: int
    reasoner: Reasoner
    place: Box
    """Where it was last believed to be."""
    region: Box
    """Around it and its holders: where it can come out."""
    unique: bool = False
    """Whether it has a class of which no other has been seen."""
    estimate: Estimate = LOST
    lost_s: float = 0.0
    shown: Spool[FrameSightings] | None = None
    kinds: dict[int, int] = field(default_factory=dict)
    roomy: set[int] = field(default_factory=set)
    """The holders that were found able to hold it."""
    entered: set[int] = field(default_factory=set)
    """Those that its own course led into, so that only their size is left to check."""
    passing: Passing | None = None

    def vetted(self, estimate: Estimate, frame: FrameSightings) -> Estimate:
        """In a crowd a reasoner can hand it on to a mere neighbour. Then it is lost."""
        if estimate.state is State.VISIBLE and not frame.find(self.target):
            return replace(estimate, state=State.OCCLUDED, visibility=0.0)
        if estimate.state not in HELD or not estimate.holders or estimate.box is None:
            return estimate
        holder = frame.find(estimate.holders[0])
        if holder and holder.id not in self.roomy:
            kinds = self.kinds.get(holder.id), self.kinds.get(self.target, -1)
            box, floor = estimate.box, frame.size.height
            if holder.id in self.entered:
                box = box.moved(0, holder.box.y2 - box.y2)
            if kinds[0] is None or could_hold(holder.box, kinds[0], box, kinds[1], floor):
                self.roomy.add(holder.id)
        return estimate if estimate.holders[0] in self.roomy else LOST


class Holdings:
    def __init__(
        self, make_reasoner: MakeReasoner, shelters: Shelters, record: bool = False
    ) -> None:
        self.open: dict[int, Episode] = {}
        self.closed: list[Episode] = []
        """Only with `record`, which also keeps what each reasoner was shown."""
        self._make_reasoner = make_reasoner
        self._fixed = [Sighting(shelter_id, box) for shelter_id, box in shelters.boxes.items()]
        self._record = record
        self._recent: deque[Moment] = deque()

    def update(self, moment: Moment, exempt: Collection[int] = ()) -> None:
        """Take the next frame. The `exempt` objects are known to be elsewhere."""
        objects = moment.objects
        seconds = abs(moment.time - self._recent[-1].time) if self._recent else 0.0
        for target, place, holder in self._entering(moment, exempt):
            if target not in self.open:
                self._begin(target, place, Passing.of(holder, self._recent, moment))
            if target in self.open:
                self.open[target].entered.add(holder)
        self._recent.append(moment)
        while len(self._recent) > 2 and (
            abs(moment.time - self._recent[1].time) > ENTRY_S + LEAD_IN_S
        ):
            self._recent.popleft()
        if not self.open:
            return
        seen = set(objects.id[objects.seen].tolist())
        for target, episode in list(self.open.items()):
            over = target in seen or target in exempt
            if not over or self._record:
                self._show(episode, moment)
            episode.lost_s = 0.0 if episode.estimate.holders else episode.lost_s + seconds
            if over or (episode.lost_s > PATIENCE_S and not episode.unique):
                del self.open[target]
                if self._record:
                    self.closed.append(episode)

    def held(self) -> list[int]:
        """The objects that are believed to be inside or under something."""
        return [key for key, episode in self.open.items() if episode.estimate.state in HELD]

    def snapshot(self) -> Snapshot:
        """What later updates depend on, which leaves out what `record` keeps."""
        episodes = [
            [
                episode.reasoner.snapshot(),
                flatten({**vars(episode), "reasoner": None, "shown": None}),
            ]
            for episode in self.open.values()
        ]
        return {"recent": flatten([*self._recent]), "episodes": episodes}

    def restore(self, snapshot: Snapshot) -> None:
        self._recent, self.open = deque(rebuild(snapshot["recent"], KINDS)), {}
        for reasoner, rest in snapshot["episodes"]:
            episode = Episode(**rebuild(rest, KINDS))
            episode.reasoner = self._make_reasoner([episode.target])
            episode.reasoner.restore(reasoner)
            self.open[episode.target] = episode

    def _entering(self, moment: Moment, exempt: Collection[int]) -> list[tuple[int, Box, int]]:
        objects = moment.objects
        gone = where((objects.covered >= LEAST_SHARE) & ~objects.seen)
        step_s = abs(moment.time - self._recent[-1].time) if self._recent else 0.0
        gone = gone[objects.missing_s[gone] <= max(ENTRY_S, 1.5 * step_s)]
        if not len(gone):
            return []
        first, second = entries(objects.box, objects.kind, gone, objects.seen, moment.size.height)
        entering = []
        for inner, outer in zip(first.tolist(), second.tolist(), strict=True):
            box = Box(*objects.box[inner].tolist())
            kind, cover_kind = objects.kind[inner], objects.kind[outer]
            # A flickering box beside a larger look-alike is more often a mistake than its contents.
            steady = objects.confidence[inner] >= CREDIBLE and objects.missing_s[inner] > BLINK_S
            target = int(objects.id[inner])
            if (
                (steady or of_other_classes(kind, cover_kind))
                and target not in exempt
                and target not in self.open
                and not self._was_in_front(target, objects.id[outer])
            ):
                entering.append((target, box, int(objects.id[outer])))
        return entering

    def _was_in_front(self, target: int, other: int) -> bool:
        """Whether it has only ever been seen against the other, like a thing on a table."""
        times = []
        for moment in self._recent:
            objects = moment.objects
            own, back = (objects.box[objects.seen & (objects.id == key)] for key in (target, other))
            if len(own) and len(back):
                if Box(*own[0].tolist()).share_within(Box(*back[0].tolist())) < WHOLLY:
                    return False
                times.append(moment.time)
        return bool(times) and abs(times[-1] - times[0]) >= LEAD_IN_S

    def _begin(self, target: int, place: Box, passing: Passing | None) -> None:
        sighted = [
            moment.time
            for moment in self._recent
            if (moment.objects.seen & (moment.objects.id == target)).any()
        ]
        if len(sighted) < min(FEWEST_SIGHTINGS, len(self._recent) // 3 + 1):
            return
        episode = Episode(target, self._make_reasoner([target]), place, place)
        episode.shown = sightings_spool() if self._record else None
        last = self._recent[-1].time
        for moment in self._recent:
            if abs(last - moment.time) <= abs(last - sighted[-1]) + LEAD_IN_S:
                self._show(episode, moment)
        episode.passing, self.open[target] = passing, episode

    def _show(self, episode: Episode, moment: Moment) -> None:
        objects = moment.objects
        near = _touching(objects.box, episode.region.grown(2)) | (objects.id == episode.target)
        near |= len(near) <= SMALL_SCENE
        for holder in episode.estimate.holders:
            near |= objects.id == holder
        frame = moment.sightings(where(near & objects.seen))
        if self._fixed:
            frame = replace(frame, sightings=(*frame.sightings, *self._fixed))
        if self._record and episode.shown is not None:
            episode.shown.append(frame)
        episode.kinds.update(
            zip(objects.id[near].tolist(), objects.kind[near].tolist(), strict=True)
        )
        answer = episode.reasoner.update(frame)[episode.target]
        estimate = episode.vetted(answer, frame)
        if episode.passing and not episode.passing.goes_on(moment):
            episode.passing = None
        if episode.passing and estimate.holders[:1] == (episode.passing.cover,):
            estimate = episode.passing.behind(episode.target, moment) or estimate
        episode.estimate = estimate
        if estimate.box is not None:
            episode.place = estimate.box
            boxes = [seen.box for seen in frame.sightings if seen.id in estimate.holders]
            episode.region = _around([estimate.box, *boxes])


def overrules(held: Estimate, own: Estimate | None) -> bool:
    """Whether a reasoner's answer is better than the object's own course.

    Behind a cover, the course is the better guess for as long as it is credible.
    """
    if held.state in HELD:
        return held.confidence >= min(max(own.confidence if own else 0, LEAST_BELIEF), 0.5)
    if held.state is State.OUTSIDE:
        return own is None or own.box is None
    return held.box is not None and (own is None or not own.holders) and held.confidence >= 0.5


def _touching(boxes: Floats, region: Box) -> Flags:
    overlaps = (boxes[:, :2] <= region[2:]) & (boxes[:, 2:] >= region[:2])
    return overlaps[:, 0] & overlaps[:, 1]


def _around(boxes: list[Box]) -> Box:
    x1, y1, x2, y2 = zip(*boxes, strict=True)
    return Box(min(x1), min(y1), max(x2), max(y2))
