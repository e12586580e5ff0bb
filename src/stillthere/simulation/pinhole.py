"""A pinhole camera that may move. The world has z up; pixels count from the top left."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError

Floats = NDArray[np.float64]


@dataclass(frozen=True, eq=False)
class Camera:
    """A pose for every frame, or one pose for all. The optical axis meets the picture's centre."""

    size: Size
    focal_px: float
    positions: Floats
    """Frames x 3, or 1 x 3."""
    axes: Floats
    """Frames x 3 x 3, or 1 x 3 x 3. The rows point right, down and forward."""

    def __post_init__(self) -> None:
        if min(self.size) < 1:
            raise InputError(
                f"A picture of {self.size[0]}x{self.size[1]} is empty. Give sides of 1 or more."
            )

    @classmethod
    def looking_at(
        cls, position: ArrayLike, target: ArrayLike, *, size: Size, focal_px: float
    ) -> Camera:
        """An upright camera. `position` and `target` are each one point, or one a frame."""
        positions, targets = np.broadcast_arrays(
            np.atleast_2d(np.asarray(position, float)), np.atleast_2d(np.asarray(target, float))
        )
        forward = targets - positions
        right = np.cross(forward, (0.0, 0.0, 1.0))
        if not np.all(np.linalg.norm(right, axis=1) > 0):
            raise InputError(
                "The camera looks straight up or down, so it has no upright. Move it to one side."
            )
        axes = np.stack([right, np.cross(forward, right), forward], axis=1)
        axes /= np.linalg.norm(axes, axis=2, keepdims=True)
        return cls(Size(*size), float(focal_px), positions.copy(), axes)

    @property
    def moves(self) -> bool:
        return len(self.positions) > 1

    def to_view(self, points: ArrayLike) -> Floats:
        """World points, ... x frames x 3, as right, down and depth from the camera."""
        offsets = np.asarray(points, float) - self.positions
        if self.moves:
            return np.einsum("tij,...tj->...ti", self.axes, offsets)
        return offsets @ self.axes[0].T

    def project(self, points: ArrayLike) -> Floats:
        """World points, ... x frames x 3, as x, y and depth. A still camera takes any n x 3."""
        view = self.to_view(points)
        view[..., :2] *= self.focal_px / view[..., 2:]
        view[..., :2] += (self.size.width / 2, self.size.height / 2)
        return view

    def resized(self, size: Size) -> Camera:
        """The same view, with the same horizontal field, in a picture of another size."""
        focal_px = self.focal_px * size[0] / self.size.width
        return Camera(Size(*size), focal_px, self.positions, self.axes)
