"""The built-in renderer: a ray tracer that redraws only what changes from frame to frame."""

from stillthere.simulation.raytracer.renderer import Renderer
from stillthere.simulation.raytracer.visibility import id_map, ids_at, visible_shares

__all__ = ["Renderer", "id_map", "ids_at", "visible_shares"]
