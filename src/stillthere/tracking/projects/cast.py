"""One id for each object, whichever takes saw it."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.tracking.projects.project import Mark
from stillthere.tracking.projects.takes import Take

SAME_PLACE_IOU = 0.5
SAME_OBJECT_SHARE = 0.8
"""Two tracks are one object if they are in the same place on this share of their common frames."""

Track = dict[int, Sighting]
"""By frame."""


class Cast:
    def __init__(self) -> None:
        self.tracks: dict[int, Track] = {}
        self._targets: set[int] = set()
        self._ids: dict[Take, dict[int, int]] = {}
        self._admitted: dict[Take, Take] = {}

    def admit(self, take: Take, as_target: int | None = None) -> Take:
        """The take with the cast's ids. `as_target` says who its first mark is."""
        if as_target is None and take in self._admitted:
            return self._admitted[take]
        tracks: dict[int, Track] = defaultdict(dict)
        for frame in (*take.backwards, *take.forwards):
            for sighting in frame.sightings:
                tracks[sighting.id][frame.index] = sighting
        marked = dict(enumerate(take.keys, 1))
        ids = {} if as_target is None else {1: as_target}
        for own in sorted({*tracks, *marked} - {*ids}):
            is_target = marked.get(own, "").startswith("target")
            known = None if is_target else self._same_as(tracks[own], ids, tracks)
            ids[own] = known or max([0, *self.tracks]) + 1
            # The take that saw it first goes on saying where it is.
            self.tracks[ids[own]] = tracks[own] | self.tracks.get(ids[own], {})
            if is_target:
                self._targets.add(ids[own])
        renamed = take
        if any(own != shared for own, shared in ids.items()):
            passes = [[_renamed(f, ids) for f in each] for each in (take.forwards, take.backwards)]
            renamed = replace(take, forwards=passes[0], backwards=passes[1])
        if as_target is None:
            self._admitted[take], self._ids[take] = renamed, ids
        return renamed

    def marked(self, take: Take, mark: Mark) -> int:
        """The object that the take followed from this mark."""
        self.admit(take)
        return self._ids[take][take.id_of(mark)]

    def at(self, mark: Mark, other_than: set[int]) -> int | None:
        """The object that was followed through the mark's place, if one was."""
        boxes = {
            object_id: track[mark.frame].box
            for object_id, track in self.tracks.items()
            if mark.frame in track and object_id not in other_than
        }
        if mark.box is None:
            around = [i for i, box in boxes.items() if mark.point and box.contains(*mark.point)]
            return min(around, key=lambda i: boxes[i].area, default=None)
        fits = {object_id: box.iou(mark.box) for object_id, box in boxes.items()}
        best = max(fits, key=fits.__getitem__, default=None)
        return best if best is not None and fits[best] > SAME_PLACE_IOU else None

    def sighting(self, object_id: int, frame: int) -> Sighting | None:
        """With nothing in it that refers to another take's ids."""
        seen = self.tracks[object_id].get(frame)
        return seen and replace(seen, id=object_id, in_front_of=(), might_be=())

    def _same_as(
        self, track: Track, ids: Mapping[int, int], siblings: Mapping[int, Track]
    ) -> int | None:
        # Two things that one take saw side by side are not one object.
        rivals = {ids[own] for own in ids if not track.keys().isdisjoint(siblings[own])}
        shares = {
            object_id: _agreement(track, other)
            for object_id, other in self.tracks.items()
            if object_id not in self._targets and object_id not in rivals
        }
        best = max(shares, key=shares.__getitem__, default=None)
        return best if best is not None and shares[best] >= SAME_OBJECT_SHARE else None


def _agreement(one: Track, two: Track) -> float:
    common = one.keys() & two.keys()
    same = sum(one[frame].box.iou(two[frame].box) > SAME_PLACE_IOU for frame in common)
    return same / len(common) if common else 0.0


def _renamed(frame: FrameSightings, ids: Mapping[int, int]) -> FrameSightings:
    sightings = tuple(
        replace(
            seen,
            id=ids[seen.id],
            in_front_of=tuple(ids[other] for other in seen.in_front_of if other in ids),
            might_be=tuple((ids[other], odds) for other, odds in seen.might_be if other in ids),
        )
        for seen in frame.sightings
    )
    return replace(frame, sightings=sightings)
