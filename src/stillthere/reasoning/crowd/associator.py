"""Live association: one update a frame, from that frame and the earlier ones."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints, to_boxes, to_poses
from stillthere.core.boxes import UNBOUNDED, Box, Size
from stillthere.core.camera import STILL_CAMERA, CameraMotion
from stillthere.core.estimates import State
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.regions import Region
from stillthere.core.seam import Estimates, Snapshot
from stillthere.core.serialising import flatten, rebuild
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.crowd.confidence import exposure, on_target, still_there
from stillthere.reasoning.crowd.cover import find_cover
from stillthere.reasoning.crowd.holding import ENTRY_S, Holdings, MakeReasoner, overrules
from stillthere.reasoning.crowd.matching import match, match_leaps
from stillthere.reasoning.crowd.motion import Motion, detection_noise, learn_unrest
from stillthere.reasoning.crowd.pairing import row_sums, where
from stillthere.reasoning.crowd.panning import Panning
from stillthere.reasoning.crowd.reveals import Reveal, find_reveals
from stillthere.reasoning.crowd.snapshots import KINDS
from stillthere.reasoning.crowd.tracks import NOBODY, Tracks, memory_s
from stillthere.reasoning.crowd.whereabouts import MixUps, Moment, Whereabouts, explain
from stillthere.reasoning.shelters import Shelters, Stay

MIN_SCORE = 0.3
"""Weaker detections continue an object but never start one."""
PROOF = 0.45
"""The sum of squared scores that makes an object real: one box at 0.7, or two at 0.5."""
UNPROVEN_S = 0.15
GRACE_S = 0.25
"""For this long, an object that seems to have entered something may only have been missed."""
FEW_WITNESSES = 5
"""Fewer objects that move as one may well be moving, so no reasoner is told it was the camera."""
_SAVED = (
    "_stays",
    "_panning",
    "_unrest",
    "_time",
    "_next_id",
    "_next_serial",
    "_tracks",
    "_covered",
)


@dataclass(frozen=True, slots=True)
class Step:
    """What association made of one frame. The arrays have a row for each detection."""

    moment: Moment
    estimates: Estimates
    ids: Ints
    """NOBODY for a detection that is not, or not yet, believed."""
    serials: Ints
    boxes: Floats
    """Made whole."""
    sureness: Floats
    revealed: Flags
    """Whether it came out of a holder or a shelter."""
    camera: CameraMotion
    unrest: Floats
    mix_ups: MixUps
    sheltered: dict[int, float]
    """The ids in shelters, each with how sure its identity is."""

    def sightings(self, labels: Sequence[str] = ()) -> FrameSightings:
        return self.moment.sightings(labels=labels, mix_ups=self.mix_ups)


class Associator:
    def __init__(
        self,
        make_reasoner: MakeReasoner,
        size: Size | None = None,
        shelters: Mapping[int, Region] | None = None,
        min_score: float = MIN_SCORE,
    ) -> None:
        self.size = size
        self.shelters = Shelters(shelters)
        self._min_score = min_score
        self._holdings = Holdings(make_reasoner, self.shelters)
        self._stays: dict[int, Stay] = {}
        # Shelters are fixed in the picture, so whoever draws one has a camera that stands still.
        self._panning = None if shelters else Panning()
        self._unrest = np.ones(4)
        self._time: float | None = None
        self._next_id, self._next_serial = 1, 0
        self._kinds_met: Counter[int] = Counter()
        none = np.zeros(0, np.int64)
        empty = FrameBoxes(0, 0.0, np.zeros((0, 4)), np.zeros(0), none)
        self._tracks = Tracks.starting_from(empty, none, 0)
        self._covered = np.zeros(0)

    def update(self, frame: FrameBoxes) -> Step:
        seconds = 1e-3 if self._time is None else max(frame.time - self._time, 1e-3)
        self._time = frame.time
        tracks = self._tracks
        tracks.motion.predict(min(seconds, 60.0), self._unrest)
        if frame.camera is not None:
            tracks.motion.follow(frame.camera)
        panning = self._panning if frame.camera is None else None
        found = match(tracks, self._free(), frame, seconds, self.size, self.shelters.array, panning)
        camera = frame.camera or STILL_CAMERA._replace(dx=found.shift[0], dy=found.shift[1])

        boxes, owners = frame.boxes.copy(), np.full(len(frame.boxes), -1)
        boxes[found.detections], owners[found.detections] = found.boxes, found.rows
        reveals = self._match_the_rest(frame, boxes, owners, seconds) if frame.ids is None else []
        revealed = np.zeros(len(boxes), bool)
        for reveal in reveals:
            revealed[reveal.detection] = True
        if held := [*self._stays, *self._holdings.held()]:
            revealed[found.detections] = np.isin(tracks.id[found.rows], held)
        mix_ups = self._share_doubt(reveals)
        self._correct(frame, boxes, owners, seconds)
        tracks = self._add_new(frame, owners)

        known = frame.camera is not None or len(found.rows) >= FEW_WITNESSES
        objects = self._whereabouts(frame, boxes, owners, seconds)
        size = self.size or UNBOUNDED
        moment = Moment(frame.index, frame.time, size, camera if known else None, objects)
        estimates = self._explain(moment)

        def of_detections(column: np.ndarray, otherwise: int) -> np.ndarray:
            return np.concatenate([column, [otherwise]])[owners]

        step = Step(
            moment,
            estimates,
            of_detections(tracks.id, NOBODY),
            of_detections(tracks.serial, NOBODY),
            boxes,
            of_detections(tracks.sureness, 1),
            revealed,
            camera,
            self._unrest,
            mix_ups,
            {key: self._sureness(key) for key in self._stays},
        )
        self._forget()
        return step

    def snapshot(self) -> Snapshot:
        return {
            "holdings": self._holdings.snapshot(),
            "kinds_met": flatten(dict(self._kinds_met)),
            **{name: flatten(getattr(self, name)) for name in _SAVED},
        }

    def restore(self, snapshot: Snapshot) -> None:
        """Go on from the snapshot of one that was made with the same arguments."""
        self._holdings.restore(snapshot["holdings"])
        self._kinds_met = Counter(rebuild(snapshot["kinds_met"], KINDS))
        for name in _SAVED:
            setattr(self, name, rebuild(snapshot[name], KINDS))

    def _free(self) -> Flags:
        """The tracks whose own course says where to look for them."""
        tracks = self._tracks
        free = tracks.missing_s <= memory_s(tracks.seen_s)
        for object_id, episode in self._holdings.open.items():
            if episode.estimate.state is State.CARRIED:
                free &= (tracks.id != object_id) | (tracks.missing_s < GRACE_S)
        for object_id in self._stays:
            free &= (tracks.id != object_id) | (tracks.missing_s < GRACE_S)
        return free

    def _match_the_rest(
        self, frame: FrameBoxes, boxes: Floats, owners: Ints, seconds: float
    ) -> list[Reveal]:
        """Offer the detections that continue no course to what was hidden, or has just leapt."""
        tracks = self._tracks
        spare = where((owners < 0) & (frame.scores >= self._min_score))
        if not len(spare):
            return []
        unmatched = np.ones(len(tracks.id), bool)
        unmatched[owners[owners >= 0]] = False
        reveals = find_reveals(
            tracks,
            where(unmatched),
            frame,
            spare,
            self.size,
            self.shelters,
            self._stays,
            self._holdings.open,
        )
        for reveal in reveals:
            owners[reveal.detection], boxes[reveal.detection] = reveal.row, reveal.box
            unmatched[reveal.row] = False
            pose = to_poses(reveal.box[None])
            noise = detection_noise(pose, frame.scores[[reveal.detection]])
            tracks.motion.put([reveal.row], Motion.starting_at(pose, noise))

        in_view = unmatched & (tracks.missing_s == 0) & (self._covered < 0.1)
        if in_view.any():
            rows, detections = match_leaps(tracks, where(in_view), frame, spare[owners[spare] < 0])
            owners[detections] = rows
            if len(rows):
                leapt = to_poses(boxes[detections])
                motion = Motion.starting_at(leapt, detection_noise(leapt, frame.scores[detections]))
                motion.velocity[:, :2] = (leapt - tracks.last_pose[rows])[:, :2] / seconds
                motion.velocity_variance += motion.velocity**2 / 2
                tracks.motion.put(rows, motion)
        return reveals

    def _share_doubt(self, reveals: list[Reveal]) -> MixUps:
        """Where it is unclear who came out, it is as unclear who stayed in."""
        tracks = self._tracks
        out = {reveal.row for reveal in reveals}
        mix_ups = {}
        for reveal in reveals:
            rivals = [(row, chance) for row, chance in reveal.rivals if chance > 0.01]
            doubts = [(row, 1 - chance) for row, chance in rivals if row not in out]
            alone = 1 - sum(chance for _, chance in rivals)
            for row, kept in [(reveal.row, alone), *doubts]:
                # However often they mix, a guess among them is right one time in so many.
                guess = min(1 / (1 + len(rivals)), tracks.sureness[row], kept)
                tracks.sureness[row] = max(tracks.sureness[row] * kept, guess)
            if rivals:
                mix_ups[int(tracks.id[reveal.row])] = tuple(
                    (int(tracks.id[row]), chance) for row, chance in rivals
                )
        return mix_ups

    def _correct(self, frame: FrameBoxes, boxes: Floats, owners: Ints, seconds: float) -> None:
        detections = where(owners >= 0)
        rows, poses = owners[detections], to_poses(boxes[detections])
        noise = detection_noise(poses, frame.scores[detections])
        persistence = self._tracks.motion.correct(rows, poses, noise, seconds)
        self._unrest = learn_unrest(self._unrest, persistence, seconds)
        self._tracks.last_pose[rows] = poses
        self._tracks.note(rows, frame, detections, seconds)

    def _add_new(self, frame: FrameBoxes, owners: Ints) -> Tracks:
        tracks = self._tracks
        wanted = frame.scores >= self._min_score if frame.ids is None else frame.ids >= 0
        new = where((owners < 0) & wanted)
        if len(new):
            owners[new] = len(tracks.id) + np.arange(len(new))
            born = Tracks.starting_from(frame, new, self._next_serial)
            self._next_serial += len(new)
            tracks = self._tracks = Tracks.joined([tracks, born])
        for row in where((tracks.id == NOBODY) & (tracks.evidence >= PROOF)):
            tracks.id[row] = self._next_id
            self._next_id += 1
            self._kinds_met[int(tracks.kind[row])] += 1
        return tracks

    def _whereabouts(
        self, frame: FrameBoxes, boxes: Floats, owners: Ints, seconds: float
    ) -> Whereabouts:
        tracks, motion = self._tracks, self._tracks.motion
        detections = where(owners >= 0)
        rows = owners[detections]
        places = to_boxes(motion.pose)
        places[rows] = boxes[detections]
        seen, real = tracks.missing_s == 0, tracks.id != NOBODY
        self._covered, cover = find_cover(places, seen & real)
        tracks.exposed_s += seconds * ~seen * exposure(self._covered)
        travel = motion.velocity[:, :2] * tracks.missing_s[:, None]
        roughness = row_sums(motion.roughness) / 4
        confidence = on_target(motion.pose, motion.pose_variance, travel, roughness)
        confidence *= still_there(tracks.seen_s, tracks.score, tracks.exposed_s)
        confidence[rows] = np.maximum(frame.scores[detections], confidence[rows])
        return Whereabouts(
            tracks.id,
            places,
            seen,
            tracks.kind,
            confidence * tracks.sureness,
            self._covered,
            np.where(cover >= 0, tracks.id[cover], NOBODY),
            tracks.missing_s,
        )[real]

    def _explain(self, moment: Moment) -> Estimates:
        tracks = self._tracks
        estimates = explain(moment.objects, self.size)
        if self.shelters.boxes:
            self._update_stays(moment)
        self._holdings.update(moment, exempt=self._stays)
        for object_id, episode in self._holdings.open.items():
            (row,) = where(tracks.id == object_id)
            kind, held = int(tracks.kind[row]), episode.estimate
            episode.unique = kind >= 0 and self._kinds_met[kind] == 1
            if overrules(held, estimates[object_id]):
                confidence = held.confidence * float(tracks.sureness[row])
                estimates[object_id] = replace(held, confidence=confidence)
        for object_id, stay in self._stays.items():
            sureness = self._sureness(object_id)
            place = stay.straight_on(moment.time)
            estimates[object_id] = self.shelters.inside(stay.shelter, place, sureness)
        return estimates

    def _sureness(self, object_id: int) -> float:
        return float(self._tracks.sureness[self._tracks.id == object_id][0])

    def _update_stays(self, moment: Moment) -> None:
        tracks, objects = self._tracks, moment.objects
        for object_id in objects.id[objects.seen].tolist():
            self._stays.pop(object_id, None)
        gone = (tracks.id != NOBODY) & (tracks.missing_s > 0) & (tracks.exposed_s < ENTRY_S)
        for row in where(gone & (tracks.missing_s <= memory_s(tracks.seen_s))):
            object_id = int(tracks.id[row])
            episode = self._holdings.open.get(object_id)
            if object_id in self._stays or (episode and episode.estimate.holders):
                continue
            place = Box(*to_boxes(tracks.motion.pose[[row]])[0].tolist())
            if (shelter := self.shelters.entered(place)) is not None:
                dx, dy = tracks.motion.velocity[row, :2].tolist()
                self._stays[object_id] = Stay(shelter, moment.time, place, (dx, dy))

    def _forget(self) -> None:
        tracks = self._tracks
        patience = np.where(tracks.id == NOBODY, UNPROVEN_S, memory_s(tracks.seen_s))
        kept = tracks.missing_s <= patience
        for object_id in (*self._stays, *self._holdings.open):
            held = tracks.id == object_id
            kept |= held
            tracks.motion.velocity[held, 2:] = 0  # It will come out as large as it went in.
        if not kept.all():
            self._tracks, self._covered = tracks[kept], self._covered[kept]
