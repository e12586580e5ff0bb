"""Pictures of a scene, from either renderer."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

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

        images = render_in_blender(scene, frames)
    else:
        from stillthere.simulation.raytracer import Renderer

        images = map(Renderer(scene).draw, frames)
    return _with_grain(images, frames, scene) if scene.grain else images


def _with_grain(images: Iterator[Image], frames: Sequence[int], scene: Scene) -> Iterator[Image]:
    """Each frame gets its own stretch of one strip of noise: drawing afresh would be slower."""
    import cv2

    width, height = scene.camera.size
    strip = np.random.default_rng(0).normal(0, scene.grain, (2 * width * height, 1))
    strip = np.repeat(np.rint(strip).astype(np.int16), 3, axis=1)
    for image, frame in zip(images, frames, strict=True):
        start = np.random.default_rng(frame).integers(width * height)
        noise = strip[start : start + width * height].reshape(image.shape)
        yield np.asarray(cv2.add(image, noise, dtype=cv2.CV_8U), np.uint8)
