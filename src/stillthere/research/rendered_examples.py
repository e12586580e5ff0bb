"""Single frames of simulated scenes to teach a detector on, without writing whole videos."""

from __future__ import annotations

from dataclasses import replace
from functools import partial

import cv2
import numpy as np

from stillthere.core.frames import Image
from stillthere.detection.examples import Example
from stillthere.research.split_examples import frame_example, spread_frames
from stillthere.simulation.cater import Part, WorldSettings, draw_world
from stillthere.simulation.cater_labels import label_world
from stillthere.simulation.rendering import render
from stillthere.simulation.scene import Scene

TRAINING_SCENES = 2000
_FRAMES_EACH = 2


def training_examples(scenes: int = TRAINING_SCENES) -> list[Example]:
    """Like those that `stillthere teach train_data` takes from that many training videos."""
    examples = []
    for number in range(scenes):
        world = draw_world(WorldSettings(Part.TRAIN), number)
        labels = label_world(world).labels
        for frame in spread_frames(number, _FRAMES_EACH):
            load = partial(picture, still(world.scene, frame))
            examples.append(frame_example(load, labels, world.record, frame))
    return examples


def still(scene: Scene, frame: int) -> Scene:
    """One frame of a scene, as a scene of its own."""
    bodies = tuple(
        replace(
            body,
            positions=body.positions[[frame]],
            rotations=None
            if body.rotations is None
            else body.rotations[[min(frame, len(body.rotations) - 1)]],
        )
        for body in scene.bodies
    )
    return replace(scene, bodies=bodies)


def picture(scene: Scene) -> Image:
    """Through JPEG, as the videos are."""
    (image,) = render(scene, frames=[0])
    _, stored = cv2.imencode(".jpg", image[..., ::-1], [cv2.IMWRITE_JPEG_QUALITY, 90])
    return np.asarray(cv2.imdecode(stored, cv2.IMREAD_COLOR))[..., ::-1].copy()
