"""The camera's own motion, from corners spread over the scene."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.camera import STILL_CAMERA, CameraMotion
from stillthere.sources.pixels.masks import Pixels, snapped
from stillthere.sources.pixels.pyramid import Pyramid

THUMBNAIL_SIDE = 320
CELL_PX = 20
FEWEST_CORNERS = 10
NEW_CORNERS_EVERY_S = 0.2
STILL_PX = 0.07
STILL_SHARE = 0.4
AGREEING_PX = 0.4
PROBES = 24


@dataclass
class CameraWatch:
    previous: Pixels | None = None
    corners: Pixels = field(default_factory=lambda: np.zeros((0, 2), np.float32))
    corners_age_s: float = NEW_CORNERS_EVERY_S

    def measure(self, pyramid: Pyramid, step_s: float, movers: Iterable[Box]) -> CameraMotion:
        """The motion since the last call. Corners in `movers` have no say."""
        shrink = min(THUMBNAIL_SIDE / max(pyramid.size), 1)
        grey = cv2.cvtColor(pyramid.shrunk(shrink), cv2.COLOR_RGB2GRAY)
        before, self.previous = self.previous, grey
        if before is None or min(grey.shape) < CELL_PX:
            return STILL_CAMERA
        self.corners_age_s += step_s
        if self.corners_age_s >= NEW_CORNERS_EVERY_S:
            self.corners = _corners(before, [box.scaled(shrink, shrink) for box in movers])
            self.corners_age_s = 0.0
        motion = _fit(before, grey, self.corners)
        if motion != STILL_CAMERA:
            self.corners = cv2.transform(self.corners[None], np.reshape(motion, (2, 3)))[0]
        return rescaled(motion, 1 / shrink)


def rescaled(motion: CameraMotion, factor: float) -> CameraMotion:
    """The same motion in a resized picture."""
    return motion._replace(dx=motion.dx * factor, dy=motion.dy * factor)


def warped(image: Pixels, motion: CameraMotion, interpolation: int = cv2.INTER_LINEAR) -> Pixels:
    if motion == STILL_CAMERA:
        return image
    matrix, size = np.reshape(motion, (2, 3)), image.shape[1::-1]
    return cv2.warpAffine(image, matrix, size, flags=interpolation, borderMode=cv2.BORDER_REPLICATE)


def _corners(grey: Pixels, movers: list[Box]) -> Pixels:
    """The best corner of each cell, so that one richly textured mover cannot outvote the room."""
    strength = cv2.cornerMinEigenVal(grey, 5)
    for box in movers:
        x1, y1, x2, y2 = (max(int(edge), 0) for edge in snapped(box.grown(1.15)))
        strength[y1:y2, x1:x2] = 0
    rows, columns = grey.shape[0] // CELL_PX, grey.shape[1] // CELL_PX
    tiled = strength[: rows * CELL_PX, : columns * CELL_PX].reshape(rows, CELL_PX, columns, CELL_PX)
    cells = tiled.transpose(0, 2, 1, 3).reshape(rows, columns, -1)
    row, column = np.nonzero(cells.max(axis=2) > 4e-5)  # weaker ones are compression noise
    y, x = np.divmod(cells.argmax(axis=2)[row, column], CELL_PX)
    return np.stack([column * CELL_PX + x, row * CELL_PX + y], axis=1).astype(np.float32)


def _fit(before: Pixels, after: Pixels, corners: Pixels) -> CameraMotion:
    if len(corners) < FEWEST_CORNERS:
        return STILL_CAMERA
    # Most cameras stand still, and a few corners are enough to see that.
    probes = corners[np.linspace(0, len(corners) - 1, min(PROBES, len(corners))).astype(int)]
    if _still_share(*_followed(before, after, probes, levels=0)) > STILL_SHARE + 0.1:
        return STILL_CAMERA
    corners, moved = _followed(before, after, corners, levels=3)
    if len(corners) < FEWEST_CORNERS or _still_share(corners, moved) > STILL_SHARE:
        return STILL_CAMERA
    matrix, agreeing = cv2.estimateAffinePartial2D(
        corners, moved, ransacReprojThreshold=AGREEING_PX
    )
    if matrix is None or agreeing.sum() < max(FEWEST_CORNERS, len(corners) / 5):
        return STILL_CAMERA
    motion = CameraMotion(*matrix.ravel().tolist())
    return motion if 0.8 < motion.zoom < 1.25 else STILL_CAMERA


def _followed(before: Pixels, after: Pixels, corners: Pixels, levels: int) -> tuple[Pixels, Pixels]:
    moved, found, _ = cv2.calcOpticalFlowPyrLK(
        before, after, corners, corners.copy(), winSize=(15, 15), maxLevel=levels
    )
    return corners[found.ravel() == 1], moved[found.ravel() == 1]


def _still_share(corners: Pixels, moved: Pixels) -> float:
    return float(np.sum(np.linalg.norm(moved - corners, axis=1) < STILL_PX) / max(len(corners), 1))
