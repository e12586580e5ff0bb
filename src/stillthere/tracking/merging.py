"""One id for each object, whichever passes saw it, and one sequence of frames each way."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stillthere.core.box_arrays import areas, shared_sides
from stillthere.core.boxes import Box
from stillthere.core.camera import STILL_CAMERA
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.core.trajectories import NEVER_SEEN, Trajectory
from stillthere.formats.sightings import sightings_spool
from stillthere.reasoning.solver.facts import SAME_PLACE_IOU
from stillthere.tracking.recordings import Recording

SAME_OBJECT_SHARE = 0.8
"""Two tracks are one object if they are in the same place on this share of their common frames."""
_EVIDENCE = ("speed", "agency", "arrived")

Ids = dict[int, int | None]


@dataclass(frozen=True, slots=True)
class Part:
    recording: Recording
    ids: Ids
    """The shared id for each of its own. None for what is left out."""
    owned: Collection[int]
    """The targets whose sightings are its to give."""
    is_base: bool
    """A part that is no base adds to the frames of those that are, in both directions."""

    def frame_on(self, index: int, is_backwards: bool) -> FrameSightings | None:
        frame = self.recording.frame_on(index, is_backwards)
        if frame is None and not self.is_base:
            frame = self.recording.frame_on(index, not is_backwards)
            # What happened "until now" does not hold in the other direction.
            plain = (
                (replace(s, in_front_of=(), might_be=()) for s in frame.sightings) if frame else ()
            )
            frame = frame and replace(frame, sightings=tuple(plain))
        return frame and frame.renumbered({k: v for k, v in self.ids.items() if k != v})


class Merger:
    """`starts` has each target's frame, and `reserved` are the ids that nothing found may take."""

    def __init__(self, starts: Mapping[int, int], reserved: Collection[int]) -> None:
        self.tracks: dict[int, Trajectory] = {}
        self._starts, self._used = starts, {*reserved}
        self._parts: list[Part] = []

    def new_id(self) -> int:
        self._used.add(free := max([0, *self._used]) + 1)
        return free

    def reserve(self, recording: Recording, marked: Mapping[int, int]) -> None:
        """Make its marks known, so that what others found in their places gets their ids."""
        for own, shared in marked.items():
            self._add(shared, recording.tracks.get(own, NEVER_SEEN))

    def admit(
        self,
        recording: Recording,
        marked: Mapping[int, int],
        is_base: bool,
        deleted: Collection[int] = (),
    ) -> Ids:
        """`marked` gives the ids that are settled, and `deleted` its targets that are no more."""
        self.reserve(recording, marked)
        tracks, joins = dict(recording.tracks), _across_the_start(recording)
        for backward, forward in joins.items():
            tracks[forward] = tracks[forward].joined(tracks.pop(backward))
        ids: Ids = {**marked, **dict.fromkeys(_left_behind(tracks, marked, deleted))}
        found = sorted(tracks.keys() - ids.keys())
        for own in found:
            ids[own] = self._same_as(tracks[own], ids, tracks)
        # Those whose own number is free keep it, so that adding a target renumbers few.
        for own in sorted(found, key=lambda own: own in self._used):
            if (shared := ids[own]) is None:
                shared = ids[own] = self.new_id() if own in self._used else own
            if shared not in self._starts:
                self._add(shared, tracks[own])
        ids |= {backward: ids[forward] for backward, forward in joins.items()}
        self._parts.append(Part(recording, ids, {*marked.values()}, is_base))
        return ids

    def frames(self, is_backwards: bool) -> Sequence[FrameSightings]:
        passes = [part.recording.passes[is_backwards] for part in self._parts if part.is_base]
        ends = [frames[end].index for frames in passes if frames for end in (0, -1)]
        if not ends:
            return ()
        if len(self._parts) == 1 and all(k == v for k, v in self._parts[0].ids.items()):
            return passes[0]
        indexes = range(min(ends), max(ends) + 1)[:: -1 if is_backwards else 1]
        return sightings_spool().filled(self._merged(indexes, is_backwards))

    def _add(self, shared: int, track: Trajectory) -> None:
        self._used.add(shared)
        self.tracks[shared] = self.tracks.get(shared, NEVER_SEEN).joined(track)

    def _same_as(self, track: Trajectory, ids: Ids, own: Mapping[int, Trajectory]) -> int | None:
        # Two things that one pass saw side by side are not one object.
        rivals = {ids[k] for k in ids if np.isin(track.frames, own.get(k, NEVER_SEEN).frames).any()}
        shares = {
            k: _agreement(track, other) for k, other in self.tracks.items() if k not in rivals
        }
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best is not None and shares[best] >= SAME_OBJECT_SHARE else None

    def _merged(self, indexes: range, is_backwards: bool) -> Iterator[FrameSightings]:
        for index in indexes:
            views = [
                (part, own) for part in self._parts if (own := part.frame_on(index, is_backwards))
            ]
            if not any(part.is_base for part, _ in views):
                continue
            things: dict[int, Sighting] = {}
            claims = (
                (seen.id not in part.owned, seen) for part, own in views for seen in own.sightings
            )
            for is_found, seen in sorted(claims, key=lambda claim: claim[0]):
                start = self._starts.get(seen.id)
                is_tracked = start is not None and (
                    index <= start if is_backwards else index >= start
                )
                if seen.id in things:
                    things[seen.id] = _with_evidence(things[seen.id], seen)
                elif not (is_found and is_tracked):
                    things[seen.id] = seen
            again = {s.id: s for _, own in views for s in own.revisited if s.id not in things}
            yield replace(views[0][1], sightings=(*things.values(),), revisited=(*again.values(),))


def _with_evidence(seen: Sighting, other: Sighting) -> Sighting:
    more = {key: getattr(other, key) for key in _EVIDENCE if getattr(seen, key) is None}
    behind = tuple(dict.fromkeys((*seen.in_front_of, *other.in_front_of)))
    return replace(seen, in_front_of=behind, might_be=seen.might_be or other.might_be, **more)


def _agreement(one: Trajectory, two: Trajectory) -> float:
    _, first, second = np.intersect1d(one.frames, two.frames, return_indices=True)
    shared = shared_sides(one.boxes[first], two.boxes[second]).prod(axis=1)
    overlaps = shared / (areas(one.boxes[first]) + areas(two.boxes[second]) - shared)
    return float((overlaps > SAME_PLACE_IOU).mean()) if len(first) else 0.0


def _across_the_start(recording: Recording) -> dict[int, int]:
    """For each thing that the backward pass found, the forward one that stands in its place."""
    if not recording.backwards:
        return {}
    turn = recording.backwards[0].index
    later, earlier = (_first_places(frames, turn, recording.keys) for frames in recording.passes)
    fits = sorted(
        (box.iou(other), own, k) for own, box in earlier.items() for k, other in later.items()
    )
    joins: dict[int, int] = {}
    for overlap, backward, forward in reversed(fits):
        is_free = backward not in joins and forward not in joins.values() and backward not in later
        if overlap > SAME_PLACE_IOU and is_free:
            joins[backward] = forward
    return joins


def _first_places(
    frames: Sequence[FrameSightings], turn: int, marks: Collection[int]
) -> dict[int, Box]:
    """Where each found thing is first seen from the turn on, in the picture of the turn."""
    places: dict[int, Box] = {}
    camera, has_turned = STILL_CAMERA, False
    for frame in frames:
        if has_turned and frame.is_cut:
            break
        camera = camera.then(frame.camera or STILL_CAMERA) if has_turned else camera
        has_turned |= frame.index == turn
        for seen in frame.sightings if has_turned else ():
            if seen.id not in places and seen.id not in marks and seen.box.area:
                places[seen.id] = camera.inverse().move_box(seen.box)
    return places


def _left_behind(
    tracks: Mapping[int, Trajectory], kept: Collection[int], deleted: Collection[int]
) -> list[int]:
    """Deleted targets and what was followed for their sake, but for what also meets a kept one."""

    def meets(own: int, others: Collection[int]) -> bool:
        return any(
            own == other or _meet(tracks[own], tracks.get(other, NEVER_SEEN)) for other in others
        )

    return [own for own in tracks if meets(own, deleted) and not meets(own, kept)]


def _meet(thing: Trajectory, target: Trajectory) -> bool:
    if not len(target):
        return False
    boxes = np.stack([np.interp(thing.frames, target.frames, edge) for edge in target.boxes.T], 1)
    return bool(shared_sides(thing.boxes, boxes).prod(axis=1).any())
