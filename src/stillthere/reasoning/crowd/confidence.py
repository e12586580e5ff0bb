"""How likely a predicted box is to be on its object."""

from __future__ import annotations

from math import erf, exp, sqrt

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.numerics.compiled import kernel
from stillthere.reasoning.crowd.motion import POSE, POSE_VARIANCE, ROUGHNESS, VELOCITY

CREDIBLE = 0.45
"""Below this confidence a hidden object is reported as lost."""
BLINK_S = 0.1
"""A detector that misses something in plain view for this long has only blinked."""
PLAIN_VIEW_S = 1.2
"""How long a detector usually goes on missing something that no box covers."""
BRIDGE_S = 1.75
"""How long a lone, steady object is taken to be behind something that has no box."""
STEADY_S = 0.4
"""How long it takes to see that a course is steady."""
FEW = 2
"""With this many others in view, only the smoothest courses count as steady."""
SMOOTH, ROUGH = 0.1, 4.0


@kernel
def exposure(covered: Floats, unseen_s: Floats) -> Floats:
    """For how much of that time each should have been seen. Half hidden, most things are lost."""
    result = np.empty(len(covered))
    for row in range(len(covered)):
        result[row] = unseen_s[row] * min(max(1.25 - 2.5 * covered[row], 0.0), 1.0)
    return result


@kernel
def on_course(
    motion: Floats, coasted_s: Floats, seen_s: Floats, score: Floats, exposed_s: Floats
) -> Floats:
    """The probability that each object is real, and has its predicted centre within its box.

    The error grows with the travel since it was seen, and with how rough its course has been:
    a ball that rolled evenly is trusted for longer than a walker who jostled.
    """
    result = np.empty(len(motion))
    for row in range(len(motion)):
        own, rough = motion[row], 0.0
        for axis in range(4):
            rough += own[ROUGHNESS, axis] / 4
        chance = (1 - 0.55 * exp(-seen_s[row] / 1.5)) * sqrt(score[row])
        for axis in range(2):
            travel = own[VELOCITY, axis] * coasted_s[row]
            spread = max(rough, 0.02) * (1.5 * own[POSE_VARIANCE, axis] + 0.5 * travel**2)
            chance *= erf(exp(own[POSE, axis + 2]) / 2 / sqrt(2 * spread))
        result[row] = chance * exp(-exposed_s[row] / PLAIN_VIEW_S)
    return result


@kernel
def trust_steady(
    confidence: Floats, motion: Floats, missing_s: Floats, seen_s: Floats, in_view: Ints
) -> None:
    """What vanishes from a steady course, with nobody to jostle it, goes on: under a bridge."""
    for row in range(len(motion)):
        rough = 0.0
        for axis in range(4):
            rough += motion[row, ROUGHNESS, axis] / 4
        is_steady = seen_s[row] >= STEADY_S and rough <= (ROUGH if in_view[row] < FEW else SMOOTH)
        if is_steady and 0 < missing_s[row] <= BRIDGE_S:
            floor = CREDIBLE + 0.3 * (1 - missing_s[row] / BRIDGE_S)
            confidence[row] = max(confidence[row], floor)
