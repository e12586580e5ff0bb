"""Seeded scenes of the ways that things hide, with exact labels."""

from stillthere.simulation.hiding.footage import HidingScene
from stillthere.simulation.hiding.kinds import KINDS, hiding_scene

__all__ = ["KINDS", "HidingScene", "hiding_scene"]
