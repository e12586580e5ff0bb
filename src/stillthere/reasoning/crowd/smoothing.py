"""Courses through known detections, filtered forwards and backwards in time and then joined."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints, to_poses
from stillthere.core.camera import CameraMotion
from stillthere.reasoning.crowd.columns import Rows
from stillthere.reasoning.crowd.motion import Motion, detection_noise


@dataclass(slots=True)
class Seen(Rows):
    """Detections with their owners, in the order of their frames."""

    frame: Ints
    """The position in the clip, from 0."""
    owner: Ints
    live_id: Ints
    box: Floats
    score: Floats
    kind: Ints
    sureness: Floats
    revealed: Flags


@dataclass(frozen=True, slots=True)
class Clip:
    times: Floats
    cameras: Sequence[CameraMotion]
    unrest: Floats


@dataclass(frozen=True, slots=True)
class Courses:
    """A row for each owner and frame, ordered by owner and then by frame."""

    frame: Ints
    owner: Ints
    pose: Floats
    velocity: Floats
    variance: Floats
    roughness: Floats


def spans(seen: Seen) -> tuple[Ints, Ints]:
    """Each owner's first and last row. Owners count from 0 with none left out."""
    _, first = np.unique(seen.owner, return_index=True)
    _, from_end = np.unique(seen.owner[::-1], return_index=True)
    return first, len(seen.owner) - 1 - from_end


def sweep(
    seen: Seen, clip: Clip, coast_s: Floats, backwards: bool
) -> Iterator[tuple[int, Ints, Motion]]:
    """Each frame's position, the owners that are under way on it, and their motion.

    An owner goes on for its `coast_s` beyond its last detection. The motion is only lent.
    """
    count = len(clip.times)
    starts = np.searchsorted(seen.frame, np.arange(count + 1))
    first, last = spans(seen)
    clock = -clip.times if backwards else clip.times
    until = clock[seen.frame[first if backwards else last]] + coast_s
    poses = to_poses(seen.box)
    noise = detection_noise(poses, seen.score)
    owners, motion = np.zeros(0, np.int64), Motion.starting_at(poses[:0], noise[:0])
    row_of = np.full(len(first), -1)
    previous = None
    for frame in reversed(range(count)) if backwards else range(count):
        seconds = 1e-3
        if previous is not None:
            seconds = max(clock[frame] - clock[previous], 1e-3)
            motion.predict(min(seconds, 60.0), clip.unrest[frame])
            motion.follow(clip.cameras[previous].inverse() if backwards else clip.cameras[frame])
        previous = frame
        if not (going := until[owners] >= clock[frame]).all():
            owners, motion = owners[going], motion[going]
            row_of[owners] = np.arange(len(owners))
        here = np.arange(starts[frame], starts[frame + 1])
        rows = row_of[seen.owner[here]]
        old, new = here[rows >= 0], here[rows < 0]
        motion.correct(rows[rows >= 0], poses[old], noise[old], seconds)
        if len(new):
            row_of[seen.owner[new]] = len(owners) + np.arange(len(new))
            owners = np.concatenate([owners, seen.owner[new]])
            motion = Motion.joined([motion, Motion.starting_at(poses[new], noise[new])])
        yield frame, owners, motion


def smooth(seen: Seen, clip: Clip, coast_s: Floats) -> Courses:
    count = len(clip.times)
    keys, beliefs = [], []
    for backwards in (False, True):
        parts = [
            (owners * count + frame, _information(motion, backwards))
            for frame, owners, motion in sweep(seen, clip, coast_s, backwards)
        ]
        keys.append(np.concatenate([key for key, _ in parts]))
        beliefs.append(np.concatenate([belief for _, belief in parts], axis=1))
    # What the past says and what the future says are independent, so their information adds.
    every = np.union1d(*keys)
    total = np.zeros((6, len(every), 4))
    for key, belief in zip(keys, beliefs, strict=True):
        total[:, np.searchsorted(every, key)] += belief
    of_pose, shared, of_velocity, pose_pull, velocity_pull, rough = total
    determinant = of_pose * of_velocity - shared**2
    poses = (of_velocity * pose_pull - shared * velocity_pull) / determinant
    velocities = (of_pose * velocity_pull - shared * pose_pull) / determinant
    roughness = (rough / of_pose).mean(axis=1)
    variances = of_velocity / determinant
    return Courses(every % count, every // count, poses, velocities, variances, roughness)


def _information(motion: Motion, backwards: bool) -> Floats:
    sign = -1 if backwards else 1
    velocity, covariance = sign * motion.velocity, sign * motion.covariance
    determinant = motion.pose_variance * motion.velocity_variance - covariance**2
    of_pose, of_velocity = motion.velocity_variance, motion.pose_variance
    parts = [
        of_pose,
        -covariance,
        of_velocity,
        of_pose * motion.pose - covariance * velocity,
        of_velocity * velocity - covariance * motion.pose,
        of_pose * motion.roughness,
    ]
    return np.stack(parts) / determinant
