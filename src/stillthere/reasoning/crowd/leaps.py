"""Pair what just vanished in plain view with what just appeared near it, if it is as large.

That is a bounce, a sudden start, or a thing so small and fast that its boxes never overlap.
"""

from __future__ import annotations

from math import hypot

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.core.boxes import Size
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.numerics.assignment import best_pairs
from stillthere.reasoning.crowd.matching import affinity
from stillthere.reasoning.crowd.motion import POSE, VELOCITY
from stillthere.reasoning.crowd.pairing import centres_as_boxes, touching_pairs, where
from stillthere.reasoning.crowd.tracks import Tracks

LEAP = 3.0
"""How many of its own sizes any object may move in one frame against all expectation."""
LONGEST_LEAP, SHARE_OF_PICTURE = 40.0, 0.25
"""With no slow look-alike near, it may move this many, up to this share of the diagonal."""
USUAL_PICTURE = Size(1280, 720)
MISSED_FRAMES = 3
"""A fast object is blurred, so it may leap over this many frames without a box."""
ALIKE = 0.4
"""How much the logs of the two sides may differ in sum, for a box of many pixels."""
EDGE_PX = 12.0
"""And how many pixels, which counts for a small one."""


def match_leaps(
    tracks: Tracks,
    vanished: Flags,
    continued: Flags,
    frame: FrameBoxes,
    poses: Floats,
    spare: Ints,
    seconds: float,
    size: Size | None,
) -> tuple[Ints, Ints]:
    """The rows that leapt, and their detections."""
    last = tracks.last_pose
    sides = np.exp((last[:, 2] + last[:, 3]) / 2)
    speeds = np.hypot(tracks.motion[:, VELOCITY, 0], tracks.motion[:, VELOCITY, 1])
    is_fast = speeds * seconds > 0.5 * sides
    patience_s = (MISSED_FRAMES + 0.5) * seconds * (is_fast | (tracks.seen_s == 0))
    rows = where(vanished & (tracks.missing_s <= patience_s))
    if not len(rows):
        return rows, rows
    own, side, missing_s = last[rows], sides[rows], tracks.missing_s[rows]
    travel = speeds[rows] * (missing_s + seconds) * is_fast[rows]
    far = np.minimum(LONGEST_LEAP * side, SHARE_OF_PICTURE * hypot(*(size or USUAL_PICTURE)))
    tolerance = ALIKE + np.minimum(EDGE_PX / side, 3.0)

    # Slow look-alikes show that such things do not leap, and make a newcomer likelier.
    slow = where(continued & ~is_fast)
    first, second = touching_pairs(_around(own, 3 * far), centres_as_boxes(last[slow]))
    offsets = last[slow[second]] - own[first]
    alike = np.abs(offsets[:, 2:]).sum(axis=1) < 3 * ALIKE
    alike &= tracks.kind[slow[second]] == tracks.kind[rows[first]]
    np.minimum.at(far, first[alike], np.hypot(offsets[alike, 0], offsets[alike, 1]) / 3)
    reach = np.maximum(np.maximum(far, 2 * travel), LEAP * side * (missing_s == 0)) + 1e-9

    first, second = touching_pairs(_around(own, reach), centres_as_boxes(poses[spare]))
    if not len(first):
        return first, first
    rows, detections = rows[first], spare[second]
    errors, astray = poses[detections] - own[first], poses[detections] - tracks.motion[rows, POSE]
    # A bounce turns it, but leaves it about as fast.
    distance = np.hypot(errors[:, 0], errors[:, 1])
    miss = 0.5 * (np.hypot(astray[:, 0], astray[:, 1]) + np.abs(distance - travel[first]))
    miss = np.where(is_fast[rows], miss / 1.5, distance)
    gains = 1 - miss / reach[first] - np.abs(errors[:, 2:]).sum(axis=1) / tolerance[first]
    gains += np.minimum(affinity(tracks, rows, frame, detections), 0)
    chosen = best_pairs(first, second, gains)
    return rows[chosen], detections[chosen]


def _around(poses: Floats, reach: Floats) -> Floats:
    return np.concatenate([poses[:, :2] - reach[:, None], poses[:, :2] + reach[:, None]], axis=1)
