"""Courses through known detections, filtered forwards and backwards in time and then joined."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.reasoning.crowd.motion import (
    COVARIANCE,
    POSE,
    POSE_VARIANCE,
    ROUGHNESS,
    VELOCITY,
    VELOCITY_VARIANCE,
    filter_courses,
    measure,
)
from stillthere.reasoning.crowd.pairing import where
from stillthere.reasoning.crowd.windows import Clip, Seen


class Courses(NamedTuple):
    """A row for each frame of each course, course after course."""

    course: Ints
    frame: Ints
    source: Ints
    """Its detection, or -1."""
    measured: Ints
    """For each detection, its row."""


def ends_of(keys: Ints) -> tuple[Ints, Ints]:
    """The first and last place of each run of one key."""
    return where(np.diff(keys, prepend=-1) != 0), where(np.diff(keys, append=-1) != 0)


def lay_out(seen: Seen, first: Ints, lows: Ints, highs: Ints) -> Courses:
    """Course i has the detections from `first[i]` on, and the frames `lows[i]` to `highs[i]`."""
    lengths = highs - lows + 1
    offsets = np.cumsum(lengths) - lengths - lows
    course = np.repeat(np.arange(len(first)), lengths)
    measured = seen.frame + np.repeat(offsets, np.diff(first, append=len(seen.frame)))
    source = np.full(len(course), -1)
    source[measured] = np.arange(len(measured))
    return Courses(course, np.arange(len(course)) - offsets[course], source, measured)


def forwards(courses: Courses, seen: Seen, clip: Clip) -> Floats:
    begins = np.diff(courses.course, prepend=-1) != 0
    own = courses.frame, begins, courses.source, *measure(seen.box, seen.score), seen.leapt
    return filter_courses(*own, clip.step_s, clip.camera, clip.unrest)


def backwards(courses: Courses, seen: Seen, clip: Clip) -> Floats:
    """What each row's future says of it."""
    begins = np.diff(courses.course[::-1], prepend=-1) != 0
    own = courses.frame[::-1].copy(), begins, courses.source[::-1].copy()
    maps = np.tile(np.eye(3), (len(clip.time), 1, 1))
    maps[:, :2] = clip.camera.reshape(-1, 2, 3)
    # The way back to a frame, or to a detection, is the way forward to the next.
    leaps, steps_s = np.roll(seen.leapt, -1), np.roll(clip.step_s, -1)
    cameras = np.roll(np.linalg.inv(maps)[:, :2].reshape(-1, 6), -1, axis=0)
    found = measure(seen.box, seen.score)
    motion = filter_courses(*own, *found, leaps, steps_s, cameras, clip.unrest)[::-1]
    motion[:, VELOCITY] *= -1
    motion[:, COVARIANCE] *= -1
    return motion


def smooth(courses: Courses, seen: Seen, clip: Clip) -> Floats:
    """What the past says and what the future says are independent, so their information adds."""
    motion = forwards(courses, seen, clip)
    total = _information(motion)
    total += _information(backwards(courses, seen, clip))
    of_pose, shared, of_velocity, pose_pull, velocity_pull, rough = total
    determinant = of_pose * of_velocity - shared**2
    motion[:, POSE] = (of_velocity * pose_pull - shared * velocity_pull) / determinant
    motion[:, VELOCITY] = (of_pose * velocity_pull - shared * pose_pull) / determinant
    motion[:, POSE_VARIANCE] = of_velocity / determinant
    motion[:, ROUGHNESS] = rough / of_pose
    return motion


def _information(motion: Floats) -> Floats:
    pose, velocity, covariance = motion[:, POSE], motion[:, VELOCITY], motion[:, COVARIANCE]
    of_pose, of_velocity = motion[:, VELOCITY_VARIANCE], motion[:, POSE_VARIANCE]
    parts = np.stack(
        [
            of_pose,
            -covariance,
            of_velocity,
            of_pose * pose - covariance * velocity,
            of_velocity * velocity - covariance * pose,
            of_pose * motion[:, ROUGHNESS],
        ]
    )
    parts /= np.where(of_pose > 0, of_pose * of_velocity - covariance**2, 1)
    return parts
