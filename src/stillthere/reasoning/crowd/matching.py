"""Which detection continues which track. Gains are log odds against its being a new object."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints, areas, sides, to_poses
from stillthere.core.boxes import Box, Size
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.reasoning.crowd.cover import SLACK, at_border, complete, could_hold, cut_by
from stillthere.reasoning.crowd.motion import detection_noise, surprise, units
from stillthere.reasoning.crowd.pairing import best_pairs, touching_pairs, where
from stillthere.reasoning.crowd.panning import Panning
from stillthere.reasoning.crowd.tracks import Tracks

CONTINUES = 0.5
AFTER_A_MISS = -1.2
UNPROVEN = -3.0
"""For a track that was only just born, which is often a second box on a known object."""
OTHER_KIND = -3.0
NOTICEABLE = 0.02
"""A jolt of less than this, in sizes of the smallest object, changes no pairing."""
LEAP = 3.0
"""How many of its own sizes an object may move in one frame against all expectation."""
_OUTWARDS = np.array([[-1.0, 0, 1, 0], [0, -1, 0, 1]])


@dataclass(frozen=True, slots=True)
class Match:
    rows: Ints
    detections: Ints
    boxes: Floats
    """The detections' boxes, made whole."""
    shift: Floats
    """The camera's motion, as inferred from the boxes."""


def affinity(tracks: Tracks, rows: Ints, frame: FrameBoxes, detections: Ints) -> Floats:
    """What class and looks say of each pair."""
    odds = OTHER_KIND * (tracks.kind[rows] != frame.kinds[detections])
    if frame.looks is not None:
        odds += resemblance(tracks.looks[rows], frame.looks[detections])
    return odds


def whole_boxes(
    tracks: Tracks,
    rows: Ints,
    frame: FrameBoxes,
    detections: Ints,
    size: Size | None,
    fixed: Floats,
) -> Floats:
    """Each detection as that track's whole box, where the border or a holder has cut it.

    Among look-alikes nothing is added: detectors of crowds already box the hidden parts.
    """
    boxes = frame.boxes[detections]
    whole_sides = np.exp(tracks.motion.pose[rows, 2:])
    cut = np.zeros(boxes.shape, bool) if size is None else at_border(boxes, size)
    solid = np.concatenate([frame.boxes, fixed])
    bulk = areas(solid)
    if len(rows) and bulk.max() > 2 * bulk.min():
        small, large = touching_pairs(frame.boxes, solid + (sides(solid) * SLACK) @ _OUTWARDS)
        larger = bulk[large] > 2 * bulk[small]
        small, large = small[larger], large[larger]
        for detection, cover, own, outer in zip(
            small.tolist(),
            large.tolist(),
            map(Box._make, solid[small].tolist()),
            map(Box._make, solid[large].tolist()),
            strict=True,
        ):
            if not any(edges := cut_by(own, outer)):
                continue
            for pair in (detections == detection).nonzero()[0].tolist():
                whole = Box.around(*own.center, *whole_sides[pair].tolist())
                kind = tracks.kind[rows[pair]]
                if cover >= len(frame.boxes) or could_hold(outer, frame.kinds[cover], whole, kind):
                    cut[pair] |= edges
    return complete(boxes, whole_sides, cut) if cut.any() else boxes


def match(
    tracks: Tracks,
    free: Flags,
    frame: FrameBoxes,
    seconds: float,
    size: Size | None,
    fixed: Floats,
    panning: Panning | None,
) -> Match:
    """Pair the `free` tracks with detections, and move all tracks by the camera's shift."""
    motion = tracks.motion
    scale = units(motion.pose)
    shift, shake = np.zeros(2), np.zeros(4)
    if panning and len(scale):
        shift, shake[:2] = panning.expect(seconds, scale[:, 0].sum() / len(scale))
        motion.pose[:, :2] += shift
    poses = to_poses(frame.boxes)
    if frame.ids is None:
        open_rows = where(free)
        reach = (4 * np.sqrt(motion.pose_variance + shake) + scale)[open_rows, :2]
        centres = motion.pose[open_rows, :2]
        around = np.concatenate([centres - reach, centres + reach], axis=1)
        rows, detections = touching_pairs(around, poses[:, [0, 1, 0, 1]])
        rows = open_rows[rows]
    else:
        _, rows, detections = np.intersect1d(tracks.id, frame.ids, return_indices=True)

    boxes = whole_boxes(tracks, rows, frame, detections, size, fixed)
    whole = to_poses(boxes)
    errors = whole - motion.pose[rows]
    guessed = (0.3 * (whole - poses[detections])) ** 2
    variances = motion.pose_variance[rows] + detection_noise(poses, frame.scores)[detections]
    variances += guessed
    standing = (
        CONTINUES
        + AFTER_A_MISS * (tracks.missing_s > 0)
        - tracks.exposed_s
        + UNPROVEN * np.exp(-tracks.seen_s / 0.3)
    )
    odds = standing[rows] + np.log(np.maximum(frame.scores[detections], 0.01))
    odds += affinity(tracks, rows, frame, detections)

    def choose() -> Ints:
        if frame.ids is not None:
            return np.arange(len(rows))
        return best_pairs(rows, detections, odds - surprise(errors, variances + shake, scale[rows]))

    chosen = choose()
    if panning and len(scale):
        witnesses = chosen[tracks.missing_s[rows[chosen]] == 0]
        jolt, shake[:2] = panning.measure(
            errors[witnesses, :2], variances[witnesses, :2], shake[:2], seconds
        )
        motion.pose[:, :2] += jolt
        errors[:, :2] -= jolt
        shift = shift + jolt
        if np.abs(jolt).max() > NOTICEABLE * scale[:, 0].min():
            chosen = choose()
    return Match(rows[chosen], detections[chosen], boxes[chosen], shift)


def match_leaps(
    tracks: Tracks, rows: Ints, frame: FrameBoxes, detections: Ints
) -> tuple[Ints, Ints]:
    """Pair what just vanished in plain view with what just appeared near it, if it is as large.

    That is a bounce, a sudden start or a thing faster than any filter expects at first sight.
    """
    own, poses = tracks.last_pose[rows], to_poses(frame.boxes[detections])
    scale = units(own)[:, :2]
    around = np.concatenate([own[:, :2] - LEAP * scale, own[:, :2] + LEAP * scale], axis=1)
    first, second = touching_pairs(around, poses[:, [0, 1, 0, 1]])
    errors = poses[second] - own[first]
    distance = np.linalg.norm(errors[:, :2] / scale[first], axis=1)
    gains = 1 - distance / LEAP - np.abs(errors[:, 2:]).sum(axis=1) / 0.4
    gains += np.minimum(affinity(tracks, rows[first], frame, detections[second]), 0)
    chosen = best_pairs(first, second, gains)
    return rows[first[chosen]], detections[second[chosen]]


def resemblance(first: Floats, second: Floats) -> Floats:
    """The log odds that each pair is one object. Zero where either look is unknown."""
    odds = np.clip(1.5 - 20 * (1 - (first * second).sum(axis=1)), -4, 1.5)
    return odds * (first.any(axis=1) & second.any(axis=1))
