"""The camera's motion, worked out from boxes alone: it is the motion that most of them share."""

from __future__ import annotations

from dataclasses import dataclass, field

from stillthere.core.camera import CameraMotion

FEWEST_OBJECTS = 3
FREE_FITS = 1.6
"""About how many objects a fitted map explains whatever they do."""
STIFFNESS = 0.02
"""Holds the map near a plain shift along directions in which the objects are not spread."""
MEMORY_S = 2.0

Step = tuple[int, float, float, float, float, float]
"""An object's id, its place, its step from there, and the squared error that a step may have."""


@dataclass(slots=True)
class CameraGuess:
    evidence: float = 0.0
    """Above zero, a moving camera has lately explained the boxes better than a still one."""
    stillness: dict[int, float] = field(default_factory=dict)
    """How well each object kept to the scene on the last frame."""

    def update(self, steps: list[Step], seconds: float) -> CameraMotion | None:
        """The motion since the last frame, or None for a still camera."""
        if len(steps) < FEWEST_OBJECTS:
            return None
        still = sum([error / (error + dx * dx + dy * dy) for _, _, _, dx, dy, error in steps])
        rate = min(seconds / MEMORY_S, 1.0)
        if self.evidence <= 0 and still > len(steps) - FREE_FITS - 1:
            self.evidence -= self.evidence * rate
            return None
        weights = [self.stillness.get(step[0], 0.5) ** 2 + 0.01 for step in steps]
        weights = _agreement(steps, _fit(steps, weights))
        motion = _fit(steps, [weight * weight + 1e-6 for weight in weights])
        weights = _agreement(steps, motion)
        self.stillness = {step[0]: weight for step, weight in zip(steps, weights, strict=True)}
        moving = sum(weights)
        # Once the camera is known to move, its slow stretches must not count as standing still.
        gain = moving - still - (FREE_FITS if self.evidence <= 0 else 0.6)
        if moving < len(steps) / 2:
            gain = min(gain, -0.5)
        self.evidence += (gain - self.evidence) * rate
        return motion if self.evidence > 0.02 else None


def _fit(steps: list[Step], weights: list[float]) -> CameraMotion:
    """Weighted least squares, by hand: NumPy's overhead is ten times the work at this size."""
    total = sx = sy = su = sv = sxx = sxy = syy = sxu = syu = sxv = syv = 0.0
    for (_, x, y, u, v, _), weight in zip(steps, weights, strict=True):
        wx, wy = weight * x, weight * y
        total += weight
        sx += wx
        sy += wy
        su += weight * u
        sv += weight * v
        sxx += wx * x
        sxy += wx * y
        syy += wy * y
        sxu += wx * u
        syu += wy * u
        sxv += wx * v
        syv += wy * v
    x, y, u, v = sx / total, sy / total, su / total, sv / total
    sxx, sxy, syy = sxx - sx * x, sxy - sx * y, syy - sy * y
    sxu, syu, sxv, syv = sxu - sx * u, syu - sy * u, sxv - sx * v, syv - sy * v
    ridge = STIFFNESS * (sxx + syy) / 2 + total
    sxx, syy = sxx + ridge, syy + ridge
    det = sxx * syy - sxy * sxy
    xx, xy = (sxu * syy - syu * sxy) / det, (syu * sxx - sxu * sxy) / det
    yx, yy = (sxv * syy - syv * sxy) / det, (syv * sxx - sxv * sxy) / det
    return CameraMotion(1 + xx, xy, u - xx * x - xy * y, yx, 1 + yy, v - yx * x - yy * y)


def _agreement(steps: list[Step], motion: CameraMotion) -> list[float]:
    xx, xy, dx, yx, yy, dy = motion
    xx, yy = xx - 1, yy - 1
    weights = []
    for _, x, y, u, v, error in steps:
        off_x, off_y = xx * x + xy * y + dx - u, yx * x + yy * y + dy - v
        weights.append(error / (error + off_x * off_x + off_y * off_y))
    return weights
