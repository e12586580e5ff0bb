"""The camera's own motion, from corners spread over the scene."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass

import cv2
import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.camera import STILL_CAMERA, CameraMotion
from stillthere.perception.masks import Pixels, resized, snapped

THUMBNAIL_SIDE = 384
CELL_PX = 24
FEWEST_CORNERS = 10
STILL_PX = 0.08
AGREEING_PX = 0.5


@dataclass
class CameraWatch:
    previous: Pixels | None = None

    def measure(self, image: Pixels, movers: Iterable[Box]) -> CameraMotion:
        """The motion since the last call. Corners in `movers` have no say."""
        height, width = image.shape[:2]
        shrink = min(THUMBNAIL_SIDE / max(width, height), 1)
        size = max(round(width * shrink), 1), max(round(height * shrink), 1)
        grey = cv2.cvtColor(resized(image, size), cv2.COLOR_RGB2GRAY)
        before, self.previous = self.previous, grey
        if before is None or min(size) < CELL_PX:
            return STILL_CAMERA
        corners = _corners(before, [box.scaled(shrink, shrink) for box in movers])
        return rescaled(_fit(before, grey, corners), 1 / shrink)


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
    cells = strength[: rows * CELL_PX, : columns * CELL_PX].reshape(rows, CELL_PX, columns, CELL_PX)
    cells = cells.transpose(0, 2, 1, 3).reshape(rows, columns, -1)
    row, column = np.nonzero(cells.max(axis=2) > 4e-5)  # weaker ones are compression noise
    y, x = np.divmod(cells.argmax(axis=2)[row, column], CELL_PX)
    return np.stack([column * CELL_PX + x, row * CELL_PX + y], axis=1).astype(np.float32)


def _fit(before: Pixels, after: Pixels, corners: Pixels) -> CameraMotion:
    if len(corners) < FEWEST_CORNERS:
        return STILL_CAMERA
    moved, found, _ = cv2.calcOpticalFlowPyrLK(before, after, corners, corners.copy(), winSize=(15, 15))
    corners, moved = corners[found.ravel() == 1], moved[found.ravel() == 1]
    if len(corners) < FEWEST_CORNERS:
        return STILL_CAMERA
    if np.mean(np.linalg.norm(moved - corners, axis=1) < STILL_PX) > 0.4:
        return STILL_CAMERA
    matrix, agreeing = cv2.estimateAffinePartial2D(corners, moved, ransacReprojThreshold=AGREEING_PX)
    if matrix is None or agreeing.sum() < max(FEWEST_CORNERS, len(corners) / 5):
        return STILL_CAMERA
    motion = CameraMotion(*matrix.ravel().tolist())
    return motion if 0.8 < motion.zoom < 1.25 else STILL_CAMERA
