"""How likely a predicted box is to be on its object."""

from __future__ import annotations

import numpy as np
from scipy.special import erf

from stillthere.core.box_arrays import Floats
from stillthere.reasoning.crowd.pairing import clip

CREDIBLE = 0.45
"""Below this confidence a hidden object is reported as lost."""
BLINK_S = 0.1
"""A detector that misses something in plain view for this long has only blinked."""
PLAIN_VIEW_S = 1.2
"""How long a detector usually goes on missing something that no box covers."""


def exposure(covered: Floats) -> Floats:
    """How far a detector should have seen it. Most detectors lose an object once half is hidden."""
    return clip((0.5 - covered) / 0.4, 0, 1)


def on_target(poses: Floats, variances: Floats, travel: Floats, roughness: Floats) -> Floats:
    """The probability that each predicted centre is within the object's own box.

    The error grows with the `travel` since it was seen, and with how rough its course has been:
    a ball that rolled evenly is trusted for longer than a walker who jostled.
    """
    spread = np.maximum(roughness, 0.02)[:, None] * (1.5 * variances[:, :2] + 0.5 * travel**2)
    return erf(np.exp(poses[:, 2:]) / 2 / np.sqrt(2 * spread)).prod(axis=1)


def still_there(seen_s: Floats, score: Floats, exposed_s: Floats) -> Floats:
    """The probability that an unseen object was real and has kept to its course."""
    real = (1 - 0.55 * np.exp(-seen_s / 1.5)) * np.sqrt(score)
    return real * np.exp(-exposed_s / PLAIN_VIEW_S)
