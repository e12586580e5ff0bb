"""Which detection continues which track. Gains are log odds against its being a new object."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stillthere.association.appearance import resemblance
from stillthere.association.cover import at_border, complete, could_hold, cut_by
from stillthere.association.frame_boxes import FrameBoxes
from stillthere.association.geometry import (
    Flags,
    Floats,
    Ints,
    areas,
    best_pairs,
    strongest_of_each,
    to_boxes,
    to_poses,
    touching_pairs,
)
from stillthere.association.motion import detection_noise, surprise, units
from stillthere.association.panning import Panning
from stillthere.association.tracks import Tracks
from stillthere.core.boxes import Size

CONTINUES = 0.5
AFTER_A_MISS = -1.2
UNPROVEN = -3.0
"""For a track that was only just born, which is often a second box on a known object."""
OTHER_KIND = -3.0
LEAP = 3.0
"""How many of its own sizes an object may move in one frame against all expectation."""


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
    margin = 0.05 * np.sqrt(areas(solid))[:, None] * (-1, -1, 1, 1)
    small, large = touching_pairs(frame.boxes, solid + margin)
    bulk = areas(solid[large]) * (small != large)
    largest = np.full(len(frame.boxes), -1)
    best = strongest_of_each(small, bulk)
    largest[small[best]] = np.where(bulk[best] > 2 * areas(solid[small[best]]), large[best], -1)
    pairs = np.flatnonzero(largest[detections] >= 0)
    if len(pairs):
        covers = largest[detections[pairs]]
        kinds = frame.kinds[np.minimum(covers, len(frame.kinds) - 1)]
        own = to_boxes(tracks.motion.pose[rows[pairs]])
        holds = could_hold(solid[covers], kinds, own, tracks.kind[rows[pairs]])
        holds |= covers >= len(frame.boxes)
        cut[pairs] |= cut_by(boxes[pairs], solid[covers]) & holds[:, None]
    return complete(boxes, whole_sides, cut)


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
        shift, shake[:2] = panning.expect(seconds, scale[:, 0].mean())
        motion.pose[:, :2] += shift
    poses = to_poses(frame.boxes)
    if frame.ids is None:
        open_rows = np.flatnonzero(free)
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
        chosen = choose()
    return Match(rows[chosen], detections[chosen], boxes[chosen], shift)


def match_leaps(
    tracks: Tracks, rows: Ints, frame: FrameBoxes, detections: Ints
) -> tuple[Ints, Ints]:
    """Pair what just vanished in plain view with what just appeared near it, if it is as large.

    That is a bounce, a sudden start or a thing faster than any filter expects at first sight.
    """
    own, poses = tracks.motion.pose[rows], to_poses(frame.boxes[detections])
    scale = units(own)[:, :2]
    around = np.concatenate([own[:, :2] - LEAP * scale, own[:, :2] + LEAP * scale], axis=1)
    first, second = touching_pairs(around, poses[:, [0, 1, 0, 1]])
    errors = poses[second] - own[first]
    distance = np.linalg.norm(errors[:, :2] / scale[first], axis=1)
    gains = 1 - distance / LEAP - np.abs(errors[:, 2:]).sum(axis=1) / 0.4
    gains += np.minimum(affinity(tracks, rows[first], frame, detections[second]), 0)
    chosen = best_pairs(first, second, gains)
    return rows[first[chosen]], detections[second[chosen]]
