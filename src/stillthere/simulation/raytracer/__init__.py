"""The built-in renderer: a ray tracer that redraws only what changes from frame to frame.

It traces one bounce, with soft shadows, and blurs a body's travel but not its turning. After an
edit here, delete this folder's __pycache__: Numba does not notice changes across files.
"""

from stillthere.simulation.raytracer.renderer import Renderer
from stillthere.simulation.raytracer.visibility import id_map, ids_at, visible_shares

__all__ = ["Renderer", "id_map", "ids_at", "visible_shares"]
