"""CATER's camera, which always looks at the middle of the floor."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from stillthere.formats.cater_scenes import CaterScene
from stillthere.formats.lacater import FRAME_COUNT, FRAME_SIZE
from stillthere.simulation.cater_moves import eased
from stillthere.simulation.pinhole import Camera, Floats

USUAL_POSITION = np.array([7.48113, -6.50764, 5.34367])
POSITION_SPREAD = 0.5
"""Each video's camera stands up to this far from the usual position, on each axis."""

_LOOKS_AT = (0.014, 0.003, 0.001)
_FOCAL_PX = 350.0
_FRAMES_BETWEEN_POSES = 30
_FIT_STEPS, _NUDGE = 8, 1e-6


def camera_at(positions: ArrayLike) -> Camera:
    """The camera at one position, or at one a frame."""
    return Camera.looking_at(positions, _LOOKS_AT, size=FRAME_SIZE, focal_px=_FOCAL_PX)


def draw_camera(random: np.random.Generator, *, moving: bool) -> Camera:
    pose = USUAL_POSITION + random.uniform(-POSITION_SPREAD, POSITION_SPREAD, 3)
    if not moving:
        return camera_at(pose)
    path = np.tile(pose, (FRAME_COUNT + 1, 1))
    progress = eased(np.linspace(0, 1, _FRAMES_BETWEEN_POSES + 1))[:, None]
    for arrival in range(_FRAMES_BETWEEN_POSES, FRAME_COUNT, _FRAMES_BETWEEN_POSES):
        goal = pose.copy()
        goal[random.integers(2)] = random.choice((-10, 10))
        goal[2] = random.choice((8, 10, 12))
        path[arrival - _FRAMES_BETWEEN_POSES : arrival + 1] = pose + progress * (goal - pose)
        path[arrival:] = pose = goal
    return camera_at(path)


def scene_camera(scene: CaterScene) -> Camera:
    """The camera that a scene file states, or else the one that fits its objects' pixels."""
    if scene.camera is not None:
        return camera_at(scene.camera)
    points = np.array([thing.locations[0] for thing in scene.objects])
    pixels = np.array([thing.first_pixel for thing in scene.objects])

    def misfit(position: Floats) -> Floats:
        return (camera_at(position).project(points) - pixels)[:, :2].ravel()

    # Gauss-Newton's steps, undamped: no camera stands far from the usual position.
    position = USUAL_POSITION
    for _ in range(_FIT_STEPS):
        errors = misfit(position)
        slopes = [(misfit(position + nudge) - errors) / _NUDGE for nudge in _NUDGE * np.eye(3)]
        position = position - np.linalg.lstsq(np.transpose(slopes), errors)[0]
    return camera_at(position)
