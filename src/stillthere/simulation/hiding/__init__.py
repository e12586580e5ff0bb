"""Seeded scenes of the ways that things hide, with exact labels.

A scene is 480x270, and at most 60 frames. `seed % len(KINDS)` picks its kind. The target is wholly
in view for the first 0.4 s, hidden on at least a quarter of the frames, and never outside. A hand
that only moves a container is no holder, and a drawer is part of its cabinet. While another shot
is showing, the true state is `lost`.

Hands may clip what they hold and nothing bounces, so a score here does not stand in for one on
real footage.
"""

from stillthere.simulation.hiding.footage import HidingScene
from stillthere.simulation.hiding.kinds import KINDS, hiding_scene

__all__ = ["KINDS", "HidingScene", "hiding_scene"]
