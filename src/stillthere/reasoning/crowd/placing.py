"""With hindsight, where each object is: on the frames it is seen on, between, and just beyond."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from stillthere.core.box_arrays import Floats, Ints, to_boxes
from stillthere.core.boxes import Size
from stillthere.core.camera import CameraMotion
from stillthere.reasoning.crowd.confidence import exposure, on_course, trust_steady
from stillthere.reasoning.crowd.cover import find_cover
from stillthere.reasoning.crowd.identities import Identities
from stillthere.reasoning.crowd.motion import POSE
from stillthere.reasoning.crowd.pairing import where
from stillthere.reasoning.crowd.smoothing import Courses, ends_of, lay_out, smooth
from stillthere.reasoning.crowd.tracks import NOBODY, memory_s
from stillthere.reasoning.crowd.whereabouts import Moment, Whereabouts
from stillthere.reasoning.crowd.windows import LONGEST_GAP_S, Clip, Seen, Window

BRIDGED_EXPOSURE = 0.2
"""Being missed in plain view counts for less when the object is found again afterwards."""
LAST_EXPOSURE = 2.0
"""And for more when it is not."""
PARALLAX = 0.3
"""Near things sweep past a moving camera faster than far ones: the doubt for each width swept."""


class Scenes(NamedTuple):
    """A chunk's frames, solved."""

    start: int
    clip: Clip
    objects: Whereabouts
    bounds: Ints
    """Where each frame's rows begin."""
    sheltered: list[dict[int, float]]

    def moments(self, size: Size) -> Iterator[Moment]:
        clip, bounds = self.clip, self.bounds.tolist()
        columns = clip.index, clip.time, clip.camera, clip.is_camera_known
        for at, (index, time, terms, is_known) in enumerate(zip(*(c.tolist() for c in columns))):  # noqa: B905
            camera = CameraMotion(*terms) if is_known else None
            yield Moment(index, time, size, camera, self.objects[bounds[at] : bounds[at + 1]])


class Placed(NamedTuple):
    """A window's objects. The rows are those of the courses, and the detections are by object."""

    seen: Seen
    courses: Courses
    objects: Whereabouts

    def scenes(self, window: Window) -> Scenes:
        core, order = window.core, np.argsort(self.courses.frame, kind="stable")
        bounds = np.searchsorted(self.courses.frame[order], np.arange(core.start, core.stop + 1))
        objects, clip = (
            self.objects[order[bounds[0] : bounds[-1]]],
            window.clip[core.start : core.stop],
        )
        return Scenes(
            window.start + core.start, clip, objects, bounds - bounds[0], window.sheltered
        )


def place(window: Window, identities: Identities) -> Placed:
    clip, seen = window.clip, window.seen
    ids = identities.id[seen.owner]
    order = np.lexsort((seen.frame, ids))
    seen = seen[order[ids[order] != NOBODY]]
    whose = identities[seen.owner]
    seen = replace(seen, owner=whose.id)
    first, courses = _courses(seen, whose, clip)
    whose = whose[first[courses.course]]
    frames, times, is_seen = courses.frame, clip.time[courses.frame], courses.source >= 0
    motion = smooth(courses, seen, clip)
    boxes = to_boxes(motion[:, POSE])
    boxes[courses.measured] = seen.box

    covered, cover = np.zeros(len(frames)), np.full(len(frames), NOBODY)
    order = np.argsort(frames, kind="stable")
    for rows in np.split(order, where(np.diff(frames[order])) + 1):
        covered[rows], main = find_cover(boxes[rows], is_seen[rows])
        cover[rows] = np.where(main >= 0, whose.id[rows[main]], NOBODY)

    # The rows of each course's nearest sightings. At either end of it there is only one.
    here, course = np.arange(len(frames)), courses.course
    before = np.maximum.accumulate(np.where(is_seen, here, 0))
    after = np.minimum.accumulate(np.where(is_seen, here, len(here) - 1)[::-1])[::-1]
    has_before = is_seen[before] & (course[before] == course)
    bridged = has_before & is_seen[after] & (course[after] == course)
    anchor = np.where(has_before, before, after)
    exposed = np.cumsum(exposure(covered, clip.step_s[frames] * ~is_seen))
    exposed_s = np.abs(exposed - exposed[anchor])
    exposed_s[bridged] = BRIDGED_EXPOSURE * np.minimum(exposed_s, exposed[after] - exposed)[bridged]
    exposed_s[~bridged] *= LAST_EXPOSURE
    missing_s = np.abs(times - times[anchor])

    # Between two sightings the distance travelled is known, so it adds no doubt.
    confidence = on_course(motion, missing_s * ~bridged, whose.seen_s, whose.score, exposed_s)
    swept = np.cumsum(_sweep(motion[:, POSE], clip.camera[frames]))
    confidence *= np.exp(-PARALLAX * np.abs(swept - swept[anchor]) * ~bridged)
    in_view = np.bincount(seen.frame, minlength=len(clip.time))[frames]
    nearest_s = np.minimum(missing_s, np.abs(times[after] - times))
    trust_steady(confidence, motion, nearest_s * bridged, whose.seen_s, in_view)
    confidence[courses.measured] = np.maximum(confidence[courses.measured], seen.score)
    confidence *= seen.sureness[courses.source[anchor]]
    table = Whereabouts(whose.id, boxes, is_seen, whose.kind, confidence, covered, cover, missing_s)
    return Placed(seen, courses, table)


def _courses(seen: Seen, whose: Identities, clip: Clip) -> tuple[Ints, Courses]:
    """Each course's first detection, and the courses."""
    times: Floats = clip.time[seen.frame]
    is_long = (np.diff(times, prepend=0) > LONGEST_GAP_S) & (np.diff(seen.frame, prepend=0) > 1)
    first, last = ends_of(np.cumsum(is_long | (np.diff(whose.course, prepend=-1) != 0)))
    coast_s = np.array([memory_s(seen_s) for seen_s in whose.seen_s[first].tolist()])
    lows = np.searchsorted(clip.time, times[first] - coast_s)
    highs = np.searchsorted(clip.time, times[last] + coast_s, "right") - 1
    # Two courses of one object meet halfway.
    again = where(np.diff(seen.owner[first]) == 0)
    middles = (seen.frame[last[again]] + seen.frame[first[again + 1]]) // 2
    highs[again] = np.minimum(highs[again], middles)
    lows[again + 1] = np.maximum(lows[again + 1], middles + 1)
    return first, lay_out(seen, first, lows, highs)


def _sweep(poses: Floats, cameras: Floats) -> Floats:
    """How far one frame's camera motion moves each box, in its own widths."""
    x, y, (xx, xy, dx, yx, yy, dy) = poses[:, 0], poses[:, 1], cameras.T
    return np.hypot((xx - 1) * x + xy * y + dx, yx * x + (yy - 1) * y + dy) / np.exp(poses[:, 2])
