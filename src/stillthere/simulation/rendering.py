"""Pictures of a scene, from either renderer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from stillthere.core.errors import InputError
from stillthere.core.frames import Image
from stillthere.simulation.scene import Scene

RENDERERS = ("builtin", "blender")


def render(
    scene: Scene, renderer: str = "builtin", frames: Sequence[int] | None = None
) -> Iterator[Image]:
    """An RGB picture for each of `frames`, by default for all."""
    if renderer not in RENDERERS:
        raise InputError(f"There is no renderer '{renderer}'. Choose {' or '.join(RENDERERS)}.")
    frames = range(scene.frame_count) if frames is None else frames
    for frame in frames:
        if not 0 <= frame < scene.frame_count:
            raise InputError(
                f"The scene has no frame {frame}. Choose from 0 to {scene.frame_count - 1}."
            )
    if renderer == "blender":
        from stillthere.simulation.blender import render_in_blender

        return render_in_blender(scene, frames)
    from stillthere.simulation.raytracer import Renderer

    return map(Renderer(scene).draw, frames)
