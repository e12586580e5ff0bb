"""Live association: one update a frame, from that frame and the earlier ones."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints, to_boxes
from stillthere.core.boxes import UNBOUNDED, Box, Size
from stillthere.core.estimates import LOST, State
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.regions import Region
from stillthere.core.seam import Estimates, Snapshot
from stillthere.core.serialising import flatten, rebuild
from stillthere.reasoning.crowd.cover import Cuts, at_border, doubles
from stillthere.reasoning.crowd.holding import ENTRY_S, Holdings, MakeReasoner, overrules
from stillthere.reasoning.crowd.leaps import match_leaps
from stillthere.reasoning.crowd.locating import locate
from stillthere.reasoning.crowd.matching import match
from stillthere.reasoning.crowd.motion import (
    POSE,
    VELOCITY,
    correct,
    follow,
    leap,
    measure,
    predict,
    start,
)
from stillthere.reasoning.crowd.pairing import where
from stillthere.reasoning.crowd.panning import CameraGuess
from stillthere.reasoning.crowd.reveals import Reveal, find_reveals, share_doubt
from stillthere.reasoning.crowd.roster import Roster
from stillthere.reasoning.crowd.snapshots import KINDS
from stillthere.reasoning.crowd.steps import Step, checked
from stillthere.reasoning.crowd.tracks import NOBODY, Tracks
from stillthere.reasoning.crowd.whereabouts import LEFT, Moment, explain
from stillthere.reasoning.shelters import Shelters, Stay

MIN_SCORE = 0.3
"""Weaker detections continue an object but never start one."""
GRACE_S = 0.25
"""For this long, an object that seems to have entered something may only have been missed."""
FEW_WITNESSES = 5
"""Fewer objects that move as one may well be moving, so no reasoner is told it was the camera."""
_SAVED = ("_stays", "_panning", "_unrest", "_time", "_roster", "_tracks", "_covered")


class Associator:
    def __init__(
        self,
        make_reasoner: MakeReasoner,
        size: Size | None = None,
        shelters: Mapping[int, Region] | None = None,
        min_score: float = MIN_SCORE,
        count: int | None = None,
    ) -> None:
        self.size = size
        self.shelters = Shelters(shelters)
        self._min_score = min_score
        self._holdings = Holdings(make_reasoner, self.shelters)
        self._stays: dict[int, Stay] = {}
        # Shelters are fixed in the picture, so whoever draws one has a camera that stands still.
        self._panning = None if shelters else CameraGuess()
        self._unrest = np.ones(4)
        self._time: float | None = None
        self._roster = Roster(count)
        none = np.zeros(0, np.int64)
        empty = FrameBoxes(0, 0.0, np.zeros((0, 4)), np.zeros(0), none)
        self._tracks = Tracks.starting_from(empty, none, 0)
        self._covered = np.zeros(0)

    def update(self, frame: FrameBoxes, explains: bool = True) -> Step:
        """Without `explains`, the step has no estimates."""
        frame, tracks = checked(frame), self._tracks
        if frame.ids is not None:
            self._roster.check(tracks, frame.ids)
        seconds = 1e-3 if self._time is None else max(float(frame.time - self._time), 1e-3)
        self._time = frame.time
        predict(tracks.motion, seconds, self._unrest)
        if frame.camera is not None:
            follow(tracks.motion, np.array(frame.camera, float))
        cuts = Cuts(frame.boxes, frame.kinds, self.size, self.shelters.array)
        guess = self._panning if frame.camera is None else None
        found = match(tracks, self._free(), frame, seconds, cuts, guess)
        camera = frame.camera or found.camera

        boxes, owners = frame.boxes.copy(), np.full(len(frame.boxes), -1)
        boxes[found.detections], owners[found.detections] = found.boxes, found.rows
        revealed, leapt = np.zeros(len(boxes), bool), np.zeros(len(boxes), bool)
        if held := {*self._stays, *self._holdings.held()}:
            revealed[found.detections] = [key in held for key in tracks.id[found.rows].tolist()]
        spare, mix_ups = self._spare(frame, owners), {}
        if len(spare) and frame.ids is None:
            reveals = self._reveal(frame, boxes, owners, spare, cuts)
            revealed[[reveal.detection for reveal in reveals]] = True
            mix_ups = share_doubt(tracks, reveals)
            leapt[self._leap(frame, owners, spare[owners[spare] < 0], seconds)] = True
            spare = spare[owners[spare] < 0]
        poses, noise = measure(boxes, frame.scores)
        self._unrest = correct(tracks.motion, owners, poses, noise, seconds, self._unrest)
        tracks.note(owners, frame, poses, seconds)
        tracks = self._add_new(frame, owners, spare)
        ended, more = self._roster.admit(tracks, frame.time, held)

        known = frame.camera is not None or len(found.rows) >= FEW_WITNESSES
        objects, self._covered = locate(tracks, owners, boxes, frame.scores, seconds)
        size = self.size or UNBOUNDED
        moment = Moment(frame.index, frame.time, size, camera if known else None, objects)
        if self.shelters.boxes:
            self._update_stays(moment)
        self._holdings.update(moment, exempt=self._stays)
        for object_id, episode in self._holdings.open.items():
            kind = episode.kinds.get(object_id, -1)
            episode.unique = kind >= 0 and self._roster.kinds_met.get(kind) == 1
        ids, serials, sureness = tracks.of_detections(owners)
        step = Step(
            moment,
            self._explain(moment) if explains else {},
            ids,
            serials,
            boxes,
            sureness,
            revealed,
            leapt,
            camera,
            self._unrest,
            mix_ups | more,
            {key: self._sureness(key) for key in self._stays},
        )
        self._forget(ended)
        return step

    def snapshot(self) -> Snapshot:
        own = {name: flatten(getattr(self, name)) for name in _SAVED}
        return {"holdings": self._holdings.snapshot(), **own}

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from the snapshot of one that was made with the same arguments."""
        self._holdings.restore(snapshot["holdings"])
        for name in _SAVED:
            setattr(self, name, rebuild(snapshot[name], KINDS))

    def serials(self) -> set[int]:
        """Of the tracks that may yet go on."""
        return set(self._tracks.serial.tolist())

    def _free(self) -> Flags:
        """The tracks whose own course says where to look for them."""
        tracks = self._tracks
        free = tracks.remembered()
        episodes = self._holdings.open.items()
        carried = (key for key, episode in episodes if episode.estimate.state is State.CARRIED)
        for object_id in (*carried, *self._stays):
            free &= (tracks.id != object_id) | (tracks.missing_s < GRACE_S)
        return free

    def _spare(self, frame: FrameBoxes, owners: Ints) -> Ints:
        """The detections that continue no course, and may be objects."""
        if frame.ids is not None:
            return where((owners < 0) & (frame.ids >= 0))
        spare = where((owners < 0) & (frame.scores >= self._min_score))
        if len(spare):
            spare = spare[~doubles(frame.boxes, frame.scores, frame.kinds, owners, spare)]
        return spare

    def _continued(self, owners: Ints) -> Flags:
        continued = np.zeros(len(self._tracks.id) + 1, bool)
        continued[owners] = True
        return continued[:-1]

    def _reveal(
        self, frame: FrameBoxes, boxes: Floats, owners: Ints, spare: Ints, cuts: Cuts
    ) -> list[Reveal]:
        tracks, stays, episodes = self._tracks, self._stays, self._holdings.open
        if not (stays or episodes):
            return []
        unmatched = where(~self._continued(owners))
        reveals = find_reveals(
            tracks, unmatched, frame, spare, cuts, self.shelters, stays, episodes
        )
        for reveal in reveals:
            owners[reveal.detection], boxes[reveal.detection] = reveal.row, reveal.box
            poses, noise = measure(reveal.box[None], frame.scores[[reveal.detection]])
            start(tracks.motion[reveal.row], poses[0], noise[0])
        return reveals

    def _leap(self, frame: FrameBoxes, owners: Ints, spare: Ints, seconds: float) -> Ints:
        tracks, continued = self._tracks, self._continued(owners)
        vanished = ~continued & (self._covered < 0.1)
        if not (len(spare) and vanished.any()):
            return spare[:0]
        poses, noise = measure(frame.boxes, frame.scores)
        rows, detections = match_leaps(
            tracks, vanished, continued, frame, poses, spare, seconds, self.size
        )
        owners[detections] = rows
        for row, found in zip(rows.tolist(), detections.tolist(), strict=True):
            since_s = seconds + float(tracks.missing_s[row])
            leap(tracks.motion[row], tracks.last_pose[row], poses[found], noise[found], since_s)
        return detections

    def _add_new(self, frame: FrameBoxes, owners: Ints, new: Ints) -> Tracks:
        if len(new):
            owners[new] = len(self._tracks.id) + np.arange(len(new))
            born = Tracks.starting_from(frame, new, self._roster.next_serial)
            self._roster.next_serial += len(new)
            self._tracks = Tracks.joined([self._tracks, born])
        return self._tracks

    def _explain(self, moment: Moment) -> Estimates:
        tracks = self._tracks
        estimates = explain(moment.objects, self.size)
        if self._roster.count and self.size:
            # It has to be somewhere, and was last seen at the picture's edge.
            left = tracks.id[at_border(to_boxes(tracks.last_pose), self.size)].tolist()
            estimates |= {key: LEFT for key in left if estimates.get(key) is LOST}
        for object_id, episode in self._holdings.open.items():
            if overrules(held := episode.estimate, estimates[object_id]):
                confidence = held.confidence * self._sureness(object_id)
                estimates[object_id] = replace(held, confidence=confidence)
        for object_id, stay in self._stays.items():
            sureness = self._sureness(object_id)
            place = self.shelters.likely_place(stay, moment.time)
            estimates[object_id] = self.shelters.inside(stay.shelter, place, sureness)
        return estimates

    def _sureness(self, object_id: int) -> float:
        return float(self._tracks.sureness[self._tracks.id == object_id][0])

    def _update_stays(self, moment: Moment) -> None:
        tracks, objects = self._tracks, moment.objects
        for object_id in objects.id[objects.seen].tolist():
            self._stays.pop(object_id, None)
        gone = (tracks.id != NOBODY) & (tracks.missing_s > 0) & (tracks.exposed_s < ENTRY_S)
        for row in where(gone & tracks.remembered()):
            object_id = int(tracks.id[row])
            episode = self._holdings.open.get(object_id)
            if object_id in self._stays or (episode and episode.estimate.holders):
                continue
            place = Box(*to_boxes(tracks.motion[[row], POSE])[0].tolist())
            if (shelter := self.shelters.entered(place)) is not None:
                dx, dy = tracks.motion[row, VELOCITY, :2].tolist()
                self._stays[object_id] = Stay(shelter, moment.time, place, (dx, dy))

    def _forget(self, ended: list[int]) -> None:
        tracks = self._tracks
        kept = tracks.remembered()
        if self._roster.count:
            tracks.motion[~kept, VELOCITY] = 0
            kept |= tracks.id != NOBODY
            kept[ended] = False
        for object_id in (*self._stays, *self._holdings.open):
            held = tracks.id == object_id
            kept |= held
            tracks.motion[held, VELOCITY, 2:] = 0  # It will come out as large as it went in.
        if len(rows := where(kept)) < len(kept):
            self._tracks, self._covered = tracks[rows], self._covered[rows]
