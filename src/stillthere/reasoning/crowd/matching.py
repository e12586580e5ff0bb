"""Which detection continues which track. Gains are log odds against its being a new object."""

from __future__ import annotations

from math import exp, log, log1p, sqrt
from typing import NamedTuple

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.core.camera import STILL_CAMERA, CameraMotion
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.numerics.assignment import best_pairs
from stillthere.numerics.compiled import kernel
from stillthere.reasoning.crowd.cover import Cuts
from stillthere.reasoning.crowd.motion import POSE, POSE_VARIANCE, TAILS, follow, measure, units
from stillthere.reasoning.crowd.pairing import centres_as_boxes, touching_pairs
from stillthere.reasoning.crowd.panning import CameraGuess
from stillthere.reasoning.crowd.tracks import Tracks

CONTINUES = 0.5
AFTER_A_MISS = -1.2
UNPROVEN = -3.0
"""For a track that was only just born, which is often a second box on a known object."""
OTHER_KIND = -3.0


class Match(NamedTuple):
    rows: Ints
    detections: Ints
    boxes: Floats
    """The detections' boxes, made whole."""
    camera: CameraMotion
    """As inferred from the boxes."""


def affinity(tracks: Tracks, rows: Ints, frame: FrameBoxes, detections: Ints) -> Floats:
    """What class and looks say of each pair."""
    odds = OTHER_KIND * (tracks.kind[rows] != frame.kinds[detections])
    if frame.looks is not None:
        odds += resemblance(tracks.looks[rows], frame.looks[detections])
    return odds


def resemblance(first: Floats, second: Floats) -> Floats:
    """The log odds that each pair is one object. Zero where either look is unknown."""
    odds = np.clip(1.5 - 20 * (1 - (first * second).sum(axis=1)), -4, 1.5)
    return odds * (first.any(axis=1) & second.any(axis=1))


def match(
    tracks: Tracks,
    free: Flags,
    frame: FrameBoxes,
    seconds: float,
    cuts: Cuts,
    guess: CameraGuess | None,
) -> Match:
    """Pair the `free` tracks with detections, and move all tracks as the camera seems to have."""
    motion, camera = tracks.motion, STILL_CAMERA
    if guess and len(motion):
        follow(motion, expected := guess.expect(motion, tracks.missing_s, seconds))
        camera, shake = CameraMotion(*expected.tolist()), guess.doubt(motion)
    else:
        shake = np.zeros((len(motion), 4))
    scale = units(motion)
    poses, noise = measure(frame.boxes, frame.scores)
    if frame.ids is None:
        gates = _gates(motion, free, scale, shake)
        rows, detections = touching_pairs(gates, centres_as_boxes(poses))
    else:
        _, rows, detections = np.intersect1d(tracks.id, frame.ids, return_indices=True)
        rows, detections = rows[frame.ids[detections] >= 0], detections[frame.ids[detections] >= 0]
    boxes = cuts.made_whole(motion, tracks.kind, rows, detections)
    odds = affinity(tracks, rows, frame, detections)
    clocks = tracks.seen_s, tracks.missing_s, tracks.exposed_s
    pairs = rows, detections, boxes, odds, poses, noise, frame.scores

    def choose(shake: Floats) -> tuple[Ints, Floats, Floats]:
        gains, errors, variances = _weigh(motion, scale, shake, *clocks, *pairs)
        chosen = best_pairs(rows, detections, gains) if frame.ids is None else np.arange(len(rows))
        return chosen, errors, variances

    chosen, errors, variances = choose(shake)
    if guess and len(witnesses := chosen[tracks.missing_s[rows[chosen]] == 0]) >= 2:
        their = errors.take(witnesses, 0), variances.take(witnesses, 0)
        follow(motion, jolt := guess.measure(motion, rows[witnesses], *their, seconds))
        camera = camera.then(CameraMotion(*jolt.tolist()))
        # Where every detection has a track and no rival, there is nothing to choose again.
        if len(chosen) < len(poses) or len(rows) > len(chosen):
            chosen, _, _ = choose(guess.doubt(motion))
    return Match(rows[chosen], detections[chosen], boxes.take(chosen, 0), camera)


@kernel
def _gates(motion: Floats, free: Flags, scale: Floats, shake: Floats) -> Floats:
    """Where each track's next centre may be. Nowhere, if it is not free."""
    gates = np.empty((len(motion), 4))
    for row in range(len(motion)):
        for axis in range(2):
            spread = sqrt(motion[row, POSE_VARIANCE, axis] + shake[row, axis])
            reach = 4 * spread + scale[row] if free[row] else -np.inf
            gates[row, axis] = motion[row, POSE, axis] - reach
            gates[row, axis + 2] = motion[row, POSE, axis] + reach
    return gates


@kernel
def _weigh(
    motion: Floats,
    scale: Floats,
    shake: Floats,
    seen_s: Floats,
    missing_s: Floats,
    exposed_s: Floats,
    rows: Ints,
    detections: Ints,
    boxes: Floats,
    odds: Floats,
    poses: Floats,
    noise: Floats,
    scores: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Each pair's gain, and its errors with their variances, which have heavy tails."""
    gains = np.empty(len(rows))
    errors, variances = np.empty((len(rows), 4)), np.empty((len(rows), 4))
    for pair in range(len(rows)):
        row, found, box = rows[pair], detections[pair], boxes[pair]
        misfit, volume = 0.0, 1 / scale[row] ** 4
        for axis in range(4):
            whole = (box[axis] + box[axis + 2]) / 2 if axis < 2 else log(box[axis] - box[axis - 2])
            guessed = (0.3 * (whole - poses[found, axis])) ** 2
            error = errors[pair, axis] = whole - motion[row, POSE, axis]
            variances[pair, axis] = motion[row, POSE_VARIANCE, axis] + noise[found, axis] + guessed
            misfit += error**2 / (variances[pair, axis] + shake[row, axis])
            volume *= variances[pair, axis] + shake[row, axis]
        standing = CONTINUES + AFTER_A_MISS * (missing_s[row] > 0) - exposed_s[row]
        standing += UNPROVEN * exp(-seen_s[row] / 0.3) + log(max(scores[found], 0.01))
        surprise = (TAILS + 4) / 2 * log1p(misfit / TAILS) + log(volume) / 2
        gains[pair] = standing + odds[pair] - surprise
    return gains, errors, variances
