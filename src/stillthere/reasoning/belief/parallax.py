"""The camera's motion, worked out from boxes alone: it is the motion that most of them share."""

from __future__ import annotations

from dataclasses import dataclass, field

from stillthere.core.camera import STILL_CAMERA, CameraMotion

FEWEST_OBJECTS = 3
FREE_FITS = 1.6
"""About how many objects a fitted map explains whatever they do."""
STIFFNESS = 0.03
"""Holds the map near the last one along directions in which the objects are not spread."""
PARALLAX = 0.3
"""The share of the camera's motion by which a still object may stray from the map."""
CONVINCED = 0.15
MOST_EVIDENCE = 2.5
"""In objects that only a moving camera explains, times seconds."""
DOUBT = 0.5
"""What the evidence loses each second."""

Step = tuple[int, float, float, float, float, float]
"""An object's id, its place, its step from there, and the squared error that a step may have."""


@dataclass(slots=True)
class CameraGuess:
    evidence: float = 0.0
    last: CameraMotion = STILL_CAMERA
    stillness: dict[int, float] = field(default_factory=dict)
    """How well each object has lately kept to the scene."""

    def update(self, steps: list[Step], seconds: float) -> CameraMotion | None:
        """The motion since the last frame, or None for a still camera."""
        count = len(steps)
        if count < FEWEST_OBJECTS:
            return None
        unmoved = [error / (error + dx * dx + dy * dy) for _, _, _, dx, dy, error in steps]
        still = sum(unmoved)
        if self.evidence < CONVINCED and still > count - FREE_FITS - 0.5:
            self.evidence, self.last = max(self.evidence - DOUBT * seconds, 0.0), STILL_CAMERA
            return None
        # Objects that move by themselves go on doing so, and a camera does not jerk.
        leeway = PARALLAX**2 * sorted([s[3] * s[3] + s[4] * s[4] for s in steps])[count // 2 - 1]
        known = [self.stillness.get(step[0], 0.5) for step in steps]
        motion = self.last
        for widening in (4.0, 1.0):
            fits = _agreement(steps, motion, widening * leeway)
            motion = _fit(
                steps, [(a * b) ** 2 + 1e-9 for a, b in zip(fits, known, strict=True)], self.last
            )
        fits = _agreement(steps, motion, leeway)
        self.stillness = {
            s[0]: a + 0.3 * (b - a) for s, a, b in zip(steps, known, fits, strict=True)
        }
        self.last = motion
        moving = sum(fits)
        gain = max(moving - still - FREE_FITS, 0.0) if moving > count / 2 else 0.0
        self.evidence += (3 * gain - DOUBT) * seconds
        self.evidence = min(max(self.evidence, 0.0), MOST_EVIDENCE)
        if self.evidence < CONVINCED or (moving < still + 0.5 and still > count / 2 + 0.5):
            return None
        return motion


def _fit(steps: list[Step], weights: list[float], last: CameraMotion) -> CameraMotion:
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
    pull = 0.9 * ridge
    sxu, syu = sxu + pull * (last.xx - 1), syu + pull * last.xy
    sxv, syv = sxv + pull * last.yx, syv + pull * (last.yy - 1)
    det = sxx * syy - sxy * sxy
    xx, xy = (sxu * syy - syu * sxy) / det, (syu * sxx - sxu * sxy) / det
    yx, yy = (sxv * syy - syv * sxy) / det, (syv * sxx - sxv * sxy) / det
    return CameraMotion(1 + xx, xy, u - xx * x - xy * y, yx, 1 + yy, v - yx * x - yy * y)


def _agreement(steps: list[Step], motion: CameraMotion, leeway: float) -> list[float]:
    xx, xy, dx, yx, yy, dy = motion
    xx, yy = xx - 1, yy - 1
    weights = []
    for _, x, y, u, v, error in steps:
        off_x, off_y = xx * x + xy * y + dx - u, yx * x + yy * y + dy - v
        weights.append(1 / (1 + (off_x * off_x + off_y * off_y) / (error + leeway)))
    return weights
