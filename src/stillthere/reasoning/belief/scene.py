"""Everything in view, as the stage on which a hidden target is reasoned about."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from math import isfinite
from typing import NamedTuple

from stillthere.core.boxes import Box, Size, distance
from stillthere.core.camera import STILL_CAMERA, CameraMotion
from stillthere.core.estimates import Estimate
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning.belief.mending import CUT_AREA, SETTLED, Mender
from stillthere.reasoning.belief.parallax import CameraGuess, Step
from stillthere.reasoning.belief.tracks import CAMERA_SLIP, Track

SHORTEST_STEP_S = 1e-3
BLINK_S = 0.15
"""An object that was missed for no longer than this still hides what is behind it."""
FORGET_S = 5.0
FOOT = 0.3
"""Things stand on one ground about this far up their boxes, so these points move alike."""


@dataclass(slots=True)
class Scene:
    size: Size = field(default=Size(0, 0))
    time: float | None = None
    clock: float = 0.0
    """Seconds gone by, whichever way the video runs."""
    step_s: float = SHORTEST_STEP_S
    camera: CameraMotion | None = None
    """Since the last frame. None when it stood still."""
    zoom: float = 1.0
    tracks: dict[int, Track] = field(default_factory=dict)
    camera_guess: CameraGuess = field(default_factory=CameraGuess)
    tells_visibility: bool = False
    whole_pixels: bool = True
    """Whether every object so far first came with a box in whole pixels."""
    has_outlines: bool = False
    """Whether the source outlines things, and so says nothing of who holds what."""

    errs: bool = False
    """Whether the boxes are a detector's: they have scores, or they waver, and labels do not."""

    @property
    def hiding_share(self) -> float:
        """How much of a box must be covered for the source to miss it.

        A source that measures the share in view follows a sliver. A detector gives up sooner.
        """
        return 0.9 if self.tells_visibility else 0.7

    @property
    def blink_began(self) -> float:
        """What was last seen since this time is taken to be there still."""
        return self.clock - max(BLINK_S, 1.5 * self.step_s)

    @property
    def has_only_boxes(self) -> bool:
        """A source that watches the pixels knows better who is who, and how large."""
        return not (self.tells_visibility or self.has_outlines)

    def meet(self, seen: dict[int, Sighting]) -> None:
        """Learn from a frame's sightings what kind of source it is."""
        for sighting in seen.values():
            if sighting.visibility is not None:
                self.tells_visibility = True
            if sighting.outline:
                self.has_outlines = True
            if sighting.score < 1:
                self.errs = True
        self.errs = self.errs and self.has_only_boxes

    def advance(
        self, frame: FrameSightings, seen: dict[int, Sighting], expected: Mapping[int, Box | None]
    ) -> None:
        """`expected` is where the objects that were hidden until now were believed to be."""
        if self.time is not None:
            self.step_s = max(abs(frame.time - self.time), SHORTEST_STEP_S)
        camera = frame.camera or self.camera_guess.update(self._steps(seen), self.step_s)
        self.camera = camera if camera and camera != STILL_CAMERA and _is_sane(camera) else None
        self.time, self.size = frame.time, frame.size
        self.clock = clock = self.clock + self.step_s
        tracks = self.tracks
        if self.camera:
            self.zoom = zoom = self.camera.zoom if frame.camera else self._growth(seen)
            for known in tracks.values():
                known.follow_camera(self.camera, zoom)
        since, has_only_boxes = self.blink_began, self.has_only_boxes
        for object_id, sighting in seen.items():
            track = tracks.get(object_id)
            if track is None:
                track = tracks[object_id] = Track(object_id, sighting.box, sighting.box, clock)
                self.whole_pixels &= all(edge == int(edge) for edge in sighting.box)
            if not has_only_boxes:
                track.mender = None
                track.see(sighting, clock, frame.size)
                track.note_score(sighting.score, self.step_s)
                camera_px = self.slip(sighting.box) / CAMERA_SLIP
                if sighting.speed is not None and camera_px > 1:
                    track.learn_parallax(sighting.speed * self.step_s, camera_px, self.step_s)
            elif track.mender is None or track.seen_at < since:
                self._see_anew(track, sighting, expected.get(object_id), _touches(sighting, seen))
            elif sighting.box == track.box:
                track.see(sighting, clock, frame.size)
            else:
                track.see(sighting, clock, frame.size, _touches(sighting, seen))
                self.errs = self.errs or sum([own.wavers for own in tracks.values()]) > 1

    def _see_anew(
        self, track: Track, sighting: Sighting, expected: Box | None, is_touched: bool
    ) -> None:
        """What shows again in part of the place where it was believed to be is still cut."""
        box, track.mender = sighting.box, None
        expected = expected and self.carry(expected)
        if expected and box.area < CUT_AREA * expected.area and box.share_within(expected) > 0.7:
            track.box, track.mender = expected, Mender.starting_at(expected, SETTLED)
        track.see(sighting, self.clock, self.size, is_touched)
        is_in_place = expected is not None and box.iou(expected) > 0.6
        track.mender = track.mender or Mender.starting_at(track.box, SETTLED * is_in_place)

    def _steps(self, seen: dict[int, Sighting]) -> list[Step]:
        steps = []
        for object_id, sighting in seen.items():
            track = self.tracks.get(object_id)
            if track is not None and track.seen_at == self.clock:
                a1, b1, a2, b2 = track.reported
                x1, y1, x2, y2 = sighting.box
                x, y = (a1 + a2) / 2, b2 - FOOT * (b2 - b1)
                error = 1.0 + 4 * track.jitter * track.jitter
                steps.append((object_id, x, y, (x1 + x2) / 2 - x, y2 - FOOT * (y2 - y1) - y, error))
        return steps

    def _growth(self, seen: dict[int, Sighting]) -> float:
        """How much still things grew. Places alone cannot tell a zoom from a change of view."""
        before = after = 0.0
        for object_id, weight in self.camera_guess.stillness.items():
            if object_id in seen and object_id in self.tracks:
                old, new = self.tracks[object_id].reported, seen[object_id].box
                before += weight * (old[2] - old[0] + old[3] - old[1])
                after += weight * (new[2] - new[0] + new[3] - new[1])
        return after / before if before else 1.0

    def carry(self, box: Box) -> Box:
        """Where a still thing that had this box on the last frame is now."""
        if self.camera is None:
            return box
        x1, y1, x2, y2 = box
        x, y = self.camera.move_point((x1 + x2) / 2, (y1 + y2) / 2)
        return Box.around(x, y, (x2 - x1) * self.zoom, (y2 - y1) * self.zoom)

    def slip(self, box: Box) -> float:
        """How far parallax may have moved this box from where `carry` puts it."""
        return CAMERA_SLIP * distance(box, self.carry(box)) if self.camera else 0.0

    def forget_all_but(self, needed: set[int]) -> None:
        """Drop what has been gone for long, so that memory stays flat."""
        since = self.clock - FORGET_S
        for track in [t for t in self.tracks.values() if t.seen_at < since]:
            if track.id not in needed:
                del self.tracks[track.id]

    def covers(self, box: Box, but: int) -> list[tuple[float, Track]]:
        """The things that lie over this box, each with the share of it that it covers."""
        x1, y1, x2, y2 = box
        area, since = (x2 - x1) * (y2 - y1), self.blink_began
        found = []
        for track in self.tracks.values():
            a1, b1, a2, b2 = track.box
            if a1 < x2 and x1 < a2 and b1 < y2 and y1 < b2 and track.seen_at >= since:
                shared = (min(x2, a2) - max(x1, a1)) * (min(y2, b2) - max(y1, b1))
                if track.id != but and shared > 0:
                    found.append((shared / area, track))
        return found

    def as_reported(self, estimate: Estimate, target: int) -> Estimate:
        """The estimate, to no finer a pixel than the source's own boxes can tell."""
        box, track = estimate.box, self.tracks.get(target)
        if box is None or not (self.whole_pixels or (track and track.is_noisy)):
            return estimate
        if track and box is track.reported:
            return estimate
        x1, y1, x2, y2 = map(float, map(round, box))
        if x2 - x1 < 4 or y2 - y1 < 4:
            return estimate
        return replace(estimate, box=Box(x1, y1, x2, y2))

    def has_left(self, box: Box, velocity: tuple[float, float], was_outside: bool) -> bool:
        in_picture = self.share_in_picture(box)
        if in_picture < 0.5:
            return True
        (vx, vy), ahead_s = velocity, 2 * self.step_s
        ahead = self.share_in_picture(box.moved(vx * ahead_s, vy * ahead_s))
        return in_picture < 1 and (ahead < in_picture or was_outside)

    def share_in_picture(self, box: Box) -> float:
        width, height = self.size
        if box[0] >= 0 and box[1] >= 0 and box[2] <= width and box[3] <= height:
            return 1.0
        return box.share_within(Box(0, 0, width, height))


def _touches(sighting: Sighting, seen: dict[int, Sighting]) -> bool:
    x1, y1, x2, y2 = sighting.box
    for other in seen.values():
        a1, b1, a2, b2 = other.box
        if a1 < x2 and x1 < a2 and b1 < y2 and y1 < b2 and other is not sighting:
            return True
    return False


def _is_sane(camera: CameraMotion) -> bool:
    """A map that collapses or explodes the picture is a failed fit, not a camera."""
    return isfinite(sum(camera)) and 0.2 < camera.zoom < 5


class View(NamedTuple):
    """One frame, as a belief sees it."""

    scene: Scene
    seen: dict[int, Sighting]
    locate: Callable[[int], Estimate]
    """Where a holder that cannot be seen is believed to be."""
