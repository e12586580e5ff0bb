"""How the camera's own motion moves the still scene from one frame to the next."""

from __future__ import annotations

import math
from typing import NamedTuple

from stillthere.core.boxes import Box


class CameraMotion(NamedTuple):
    """An affine map of pixels, row by row: x' = xx x + xy y + dx, and y' = yx x + yy y + dy."""

    xx: float = 1.0
    xy: float = 0.0
    dx: float = 0.0
    yx: float = 0.0
    yy: float = 1.0
    dy: float = 0.0

    @property
    def zoom(self) -> float:
        return math.sqrt(abs(self.xx * self.yy - self.xy * self.yx))

    def move_point(self, x: float, y: float) -> tuple[float, float]:
        return self.xx * x + self.xy * y + self.dx, self.yx * x + self.yy * y + self.dy

    def move_box(self, box: Box) -> Box:
        # Boxing the four moved corners would grow the box at every small roll of the camera.
        zoom = self.zoom
        return Box.around(*self.move_point(*box.center), box.width * zoom, box.height * zoom)

    def then(self, later: CameraMotion) -> CameraMotion:
        dx, dy = later.move_point(self.dx, self.dy)
        return CameraMotion(
            later.xx * self.xx + later.xy * self.yx,
            later.xx * self.xy + later.xy * self.yy,
            dx,
            later.yx * self.xx + later.yy * self.yx,
            later.yx * self.xy + later.yy * self.yy,
            dy,
        )

    def inverse(self) -> CameraMotion:
        det = self.xx * self.yy - self.xy * self.yx
        xx, xy, yx, yy = self.yy / det, -self.xy / det, -self.yx / det, self.xx / det
        return CameraMotion(
            xx, xy, -xx * self.dx - xy * self.dy, yx, yy, -yx * self.dx - yy * self.dy
        )


STILL_CAMERA = CameraMotion()
