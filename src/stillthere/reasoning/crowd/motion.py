"""How objects move: a Kalman filter for each of centre x, centre y, log width and log height.

Lengths are in the object's own size and times in seconds, so one set of numbers serves any
picture size and frame rate. All objects are filtered at once, a row each.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.core.camera import CameraMotion
from stillthere.reasoning.crowd.columns import Rows
from stillthere.reasoning.crowd.pairing import clip, row_sums

JITTER = np.array([0.035, 0.022, 0.055, 0.03])
"""A sure detection's error, in widths, heights and log units."""
DOUBT_JITTER = 4.0
"""How many times that is added for a detection of score 0."""
WANDER = np.array([0.10, 0.08, 0.10, 0.08])
"""Motion that says nothing of the course, such as a gait's sway, per root second."""
SWERVE = np.array([0.25, 0.08, 0.05, 0.05])
"""The change of velocity per root second, before a scene's own unrest is known."""
COURSE_S = np.array([60.0, 20.0, 2.0, 4.0])
"""How long a velocity lasts."""
FIRST_SPEED = np.array([1.2, 0.4, 0.1, 0.1])
"""The spread of a new object's velocity."""
TAILS = 4.0
"""Degrees of freedom of the errors: detectors slip far more often than a Gaussian allows."""
TURN_S = 0.15
"""How long errors must keep one sign to count as a turn."""


def units(poses: Floats) -> Floats:
    """What one unit of motion is for each row: its mean side for the centre, 1 for the logs."""
    result = np.ones(poses.shape)
    result[:, :2] = np.exp((poses[:, 2:3] + poses[:, 3:4]) / 2)
    return result


def detection_noise(poses: Floats, scores: Floats) -> Floats:
    """The variance of each coordinate of each detection."""
    spread = JITTER * (1 + DOUBT_JITTER * (1 - scores))[:, None]
    spread[:, :2] *= np.exp(poses[:, 2:])
    return spread**2


def surprise(errors: Floats, variances: Floats, scale: Floats) -> Floats:
    """The negative log density of each row of errors, up to a constant, in units of `scale`."""
    misfit = (TAILS + errors.shape[1]) / 2 * np.log1p(row_sums(errors**2 / variances) / TAILS)
    return misfit + row_sums(np.log(variances / scale**2)) / 2


def move_poses(poses: Floats, camera: CameraMotion) -> Floats:
    moved = poses + np.log(camera.zoom)
    moved[:, 0] = camera.xx * poses[:, 0] + camera.xy * poses[:, 1] + camera.dx
    moved[:, 1] = camera.yx * poses[:, 0] + camera.yy * poses[:, 1] + camera.dy
    return moved


def learn_unrest(unrest: Floats, persistence: Floats, seconds: float) -> Floats:
    """How much more than usual things swerve in this scene, after one more frame.

    A well-tuned filter's errors are unrelated from frame to frame, so errors that persist
    loosen it and errors that do not tighten it: mice end up looser than walkers.
    """
    excess = (persistence - 0.05).sum(axis=0) / (len(persistence) + 3)
    return clip(unrest * np.exp(8 * min(seconds, 0.25) * excess), 0.4, 150)


@dataclass(slots=True)
class Motion(Rows):
    pose: Floats
    velocity: Floats
    pose_variance: Floats
    covariance: Floats
    velocity_variance: Floats
    lag: Floats
    """The recent mean error of the predictions. It stays near 0 until the object turns."""
    roughness: Floats
    """The recent mean square of those errors, as a share of the expected one."""

    @classmethod
    def starting_at(cls, poses: Floats, noise: Floats) -> Motion:
        still = np.zeros_like(poses)
        speeds = (FIRST_SPEED * units(poses)) ** 2
        return cls(
            poses.copy(), still, noise.copy(), still.copy(), speeds, still.copy(), still + 0.5
        )

    def predict(self, seconds: float, unrest: Floats) -> None:
        kept = np.exp(-seconds / COURSE_S)
        travel = (1 - kept) * COURSE_S
        scale = units(self.pose) ** 2
        swerve = SWERVE**2 * unrest * seconds * scale
        self.pose = self.pose + travel * self.velocity
        self.velocity = self.velocity * kept
        carried = self.covariance + travel * self.velocity_variance
        self.pose_variance = (
            self.pose_variance
            + travel * (self.covariance + carried)
            + WANDER**2 * seconds * scale
            + swerve * (seconds**2 / 3)
        )
        self.covariance = kept * carried + swerve * (travel / 2)
        self.velocity_variance = kept**2 * self.velocity_variance + swerve

    def follow(self, camera: CameraMotion) -> None:
        self.pose = move_poses(self.pose, camera)
        self.velocity[:, :2] *= camera.zoom

    def correct(self, rows: Ints, poses: Floats, noise: Floats, seconds: float) -> Floats:
        """Take in these rows' detections. Returns how far each error repeats the last ones."""
        errors = poses - self.pose[rows]
        variance = self.pose_variance[rows]
        relative = errors / np.sqrt(variance + noise)
        lag = self.lag[rows]
        persistence = clip(lag, -1, 1) * clip(relative, -1.5, 1.5)
        fresh = -np.expm1(-seconds / TURN_S)
        lag += fresh * (clip(relative, -4, 4) - lag)
        self.lag[rows] = lag
        rough = self.roughness[rows]
        self.roughness[rows] = rough - np.expm1(-seconds / 0.4) * (
            np.minimum(relative**2, 9) - rough
        )
        # Errors that keep one sign mean a turn, not noise: loosen the filter until it catches up.
        turning = np.maximum(lag**2 - 1, 0) * (variance + noise)
        rate = fresh / seconds
        variance = variance + turning
        covariance = self.covariance[rows] + turning * rate
        total = variance + noise
        self.pose[rows] += variance / total * errors
        self.velocity[rows] += covariance / total * errors
        self.pose_variance[rows] = variance * noise / total
        self.covariance[rows] = covariance * noise / total
        self.velocity_variance[rows] += 2 * turning * rate**2 - covariance**2 / total
        # One wild box must not make a hidden object swell or shrink without end.
        self.velocity[:, 2:] = clip(self.velocity[:, 2:], -1, 1)
        return persistence
