"""How objects move: a Kalman filter for each of centre x, centre y, log width and log height.

Lengths are in the object's own size and times in seconds, so one set of numbers serves any
picture size and frame rate. A motion is an array of objects x `PARTS` x those four coordinates.
"""

from __future__ import annotations

from math import exp, expm1, hypot, log, sqrt

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.numerics.compiled import kernel

PARTS = 7
POSE, VELOCITY, POSE_VARIANCE, COVARIANCE, VELOCITY_VARIANCE, LAG, ROUGHNESS = range(PARTS)
"""LAG is the recent mean error of the predictions: it stays near 0 until the object turns.
ROUGHNESS is the recent mean square of those errors, as a share of the expected one."""

JITTER = (0.035, 0.022, 0.055, 0.03)
"""A sure detection's error, in widths, heights and log units."""
DOUBT_JITTER = 4.0
"""How many times that is added for a detection of score 0."""
WANDER = (0.10, 0.08, 0.10, 0.08)
"""Motion that says nothing of the course, such as a gait's sway, per root second."""
SWERVE = (0.25, 0.08, 0.05, 0.05)
"""The change of velocity per root second, before a scene's own unrest is known."""
COURSE_S = (60.0, 20.0, 2.0, 4.0)
"""How long a velocity lasts."""
FIRST_SPEED = (1.2, 0.4, 0.1, 0.1)
"""The spread of a new object's velocity."""
NEARING = 0.3
"""The fastest growth, in log height a second, that is put down to coming nearer."""
STRIDE_S = 0.1
"""What travels more than its own size in this time strays by its speed, not by its size."""
TAILS = 4.0
"""Degrees of freedom of the errors: detectors slip far more often than a Gaussian allows."""
TURN_S = 0.15
"""How long errors must keep one sign to count as a turn."""


@kernel
def measure(boxes: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """Each detection's pose, and the variance of each of its coordinates."""
    poses, noise = np.empty((len(boxes), 4)), np.empty((len(boxes), 4))
    for row in range(len(boxes)):
        doubt = 1 + DOUBT_JITTER * (1 - scores[row])
        for axis in range(2):
            side = boxes[row, axis + 2] - boxes[row, axis]
            poses[row, axis], poses[row, axis + 2] = boxes[row, axis] + side / 2, log(side)
            noise[row, axis] = (JITTER[axis] * doubt * side) ** 2
            noise[row, axis + 2] = (JITTER[axis + 2] * doubt) ** 2
    return poses, noise


@kernel
def _unit(own: Floats) -> float:
    size = exp((own[POSE, 2] + own[POSE, 3]) / 2)
    return max(size, STRIDE_S * hypot(own[VELOCITY, 0], own[VELOCITY, 1]))


@kernel
def units(motion: Floats) -> Floats:
    """The length that each object's centre is measured in."""
    result = np.empty(len(motion))
    for row in range(len(motion)):
        result[row] = _unit(motion[row])
    return result


@kernel
def start(own: Floats, pose: Floats, noise: Floats) -> None:
    """Begin one object's filter at a detection."""
    size = exp((pose[2] + pose[3]) / 2)
    for axis in range(4):
        own[POSE, axis], own[POSE_VARIANCE, axis] = pose[axis], noise[axis]
        own[VELOCITY, axis] = own[COVARIANCE, axis] = own[LAG, axis] = 0.0
        own[VELOCITY_VARIANCE, axis] = (FIRST_SPEED[axis] * (size if axis < 2 else 1.0)) ** 2
        own[ROUGHNESS, axis] = 0.5


@kernel
def leap(own: Floats, last: Floats, pose: Floats, noise: Floats, seconds: float) -> None:
    """Begin it again, on the course from the `last` detection to this one."""
    start(own, pose, noise)
    for axis in range(2):
        own[VELOCITY, axis] = (pose[axis] - last[axis]) / seconds
        # It may have bounced at any time between the two.
        own[VELOCITY_VARIANCE, axis] += own[VELOCITY, axis] ** 2 / 2


@kernel
def _predict(own: Floats, seconds: float, unrest: Floats) -> None:
    unit, seconds = _unit(own), min(seconds, 60.0)
    # In perspective, a steady course crosses the picture as fast as the square of the size.
    hastened = exp(2 * min(seconds, 1.0) * min(max(own[VELOCITY, 3], -NEARING), NEARING))
    for axis in range(4):
        kept = exp(-seconds / COURSE_S[axis])
        travel = (1 - kept) * COURSE_S[axis]
        spread = seconds * (unit * unit if axis < 2 else 1.0)
        swerve = SWERVE[axis] ** 2 * unrest[axis] * spread
        carried = own[COVARIANCE, axis] + travel * own[VELOCITY_VARIANCE, axis]
        own[POSE, axis] += travel * own[VELOCITY, axis]
        own[VELOCITY, axis] *= kept * hastened if axis < 2 else kept
        own[POSE_VARIANCE, axis] += travel * (own[COVARIANCE, axis] + carried)
        own[POSE_VARIANCE, axis] += WANDER[axis] ** 2 * spread + swerve * seconds**2 / 3
        own[COVARIANCE, axis] = kept * carried + swerve * travel / 2
        own[VELOCITY_VARIANCE, axis] = kept**2 * own[VELOCITY_VARIANCE, axis] + swerve


@kernel
def _follow(own: Floats, camera: Floats) -> None:
    zoom = sqrt(abs(camera[0] * camera[4] - camera[1] * camera[3]))
    x, y = own[POSE, 0], own[POSE, 1]
    for axis in range(2):
        own[POSE, axis] = camera[3 * axis] * x + camera[3 * axis + 1] * y + camera[3 * axis + 2]
        own[POSE, axis + 2] += log(zoom)
        own[VELOCITY, axis] *= zoom


@kernel
def _correct(own: Floats, pose: Floats, noise: Floats, seconds: float, repeats: Floats) -> None:
    """Adds to `repeats` how far each error repeats the last ones."""
    fresh, forgotten = -expm1(-seconds / TURN_S), -expm1(-seconds / 0.4)
    for axis in range(4):
        error, expected = pose[axis] - own[POSE, axis], own[POSE_VARIANCE, axis] + noise[axis]
        relative, lag = error / sqrt(expected), own[LAG, axis]
        repeats[axis] += min(max(lag, -1.0), 1.0) * min(max(relative, -1.5), 1.5)
        lag = own[LAG, axis] = lag + fresh * (min(max(relative, -4.0), 4.0) - lag)
        own[ROUGHNESS, axis] += forgotten * (min(relative**2, 9.0) - own[ROUGHNESS, axis])
        # Errors that keep one sign mean a turn, not noise: loosen the filter until it catches up.
        turning, rate = max(lag**2 - 1, 0.0) * expected, fresh / seconds
        variance = own[POSE_VARIANCE, axis] + turning
        covariance, total = own[COVARIANCE, axis] + turning * rate, variance + noise[axis]
        own[POSE, axis] += variance / total * error
        own[VELOCITY, axis] += covariance / total * error
        own[POSE_VARIANCE, axis] = variance * noise[axis] / total
        own[COVARIANCE, axis] = covariance * noise[axis] / total
        own[VELOCITY_VARIANCE, axis] += 2 * turning * rate**2 - covariance**2 / total
        if axis >= 2:  # One wild box must not make a hidden object swell or shrink without end.
            own[VELOCITY, axis] = min(max(own[VELOCITY, axis], -1.0), 1.0)


@kernel
def predict(motion: Floats, seconds: float, unrest: Floats) -> None:
    for row in range(len(motion)):
        _predict(motion[row], seconds, unrest)


@kernel
def follow(motion: Floats, camera: Floats) -> None:
    """Move all with the camera, which is given as the six terms of a `CameraMotion`."""
    for row in range(len(motion)):
        _follow(motion[row], camera)


@kernel
def correct(
    motion: Floats, owners: Ints, poses: Floats, noise: Floats, seconds: float, unrest: Floats
) -> Floats:
    """Take in the detections that have an owner. Returns how much things swerve in this scene.

    A well-tuned filter's errors are unrelated from frame to frame, so errors that persist
    loosen it and errors that do not tighten it: mice end up looser than walkers.
    """
    repeats, count = np.empty(4), 0
    for axis in range(4):
        repeats[axis] = 0.0
    for row in range(len(owners)):
        if owners[row] >= 0:
            _correct(motion[owners[row]], poses[row], noise[row], seconds, repeats)
            count += 1
    for axis in range(4):
        excess = (repeats[axis] - 0.05 * count) / (count + 3)
        repeats[axis] = min(max(unrest[axis] * exp(8 * min(seconds, 0.25) * excess), 0.4), 150.0)
    return repeats


@kernel
def filter_courses(
    frames: Ints,
    begins: Flags,
    sources: Ints,
    poses: Floats,
    noise: Floats,
    leaps: Flags,
    steps_s: Floats,
    cameras: Floats,
    unrest: Floats,
) -> Floats:
    """The motion on each row of courses that lie end to end, a row for each frame.

    A row's source is its detection, or -1. Before its first detection a course is all zeros.
    `leaps` is by detection, and the last three are by frame: all tell of the way there.
    """
    motion, repeats = np.empty((len(frames), PARTS, 4)), np.empty(4)
    last, since_s = -1, 0.0
    for row in range(len(frames)):
        own, frame, source = motion[row], frames[row], sources[row]
        if begins[row]:
            last = -1
        for part in range(PARTS):
            for axis in range(4):
                own[part, axis] = motion[row - 1, part, axis] if last >= 0 else 0.0
        if last >= 0:
            _predict(own, steps_s[frame], unrest[frame])
            _follow(own, cameras[frame])
            since_s += steps_s[frame]
        if source >= 0:
            if last < 0:
                start(own, poses[source], noise[source])
            elif leaps[source]:
                leap(own, poses[last], poses[source], noise[source], since_s)
            else:
                _correct(own, poses[source], noise[source], steps_s[frame], repeats)
            last, since_s = source, 0.0
    return motion
