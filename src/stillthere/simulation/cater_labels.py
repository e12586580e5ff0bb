"""LA-CATER's labels and its perfect perception, for a simulated scene."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stillthere.formats import lacater
from stillthere.formats.lacater import FRAME_COUNT, Labels, Perception
from stillthere.simulation.cater import World
from stillthere.simulation.outlines import whole_boxes
from stillthere.simulation.pinhole import Floats

_UNSEEN_WHEN_COVERED = 0.7


@dataclass(frozen=True, eq=False)
class LabelledWorld:
    labels: Labels
    annotations: dict[str, NDArray[np.bool_]]
    """By the name of an annotations file, whether it lists each frame."""
    perception: Perception


def label_world(world: World) -> LabelledWorld:
    objects, snitch = world.record.objects, world.record.snitch
    boxes = _whole_pixels(whole_boxes(world.scene)[:FRAME_COUNT])
    held = world.record.containers()[:FRAME_COUNT] >= 0
    offsets = np.stack([thing.locations for thing in objects]) - world.scene.camera.positions
    distances = np.linalg.norm(offsets, axis=2).T[:FRAME_COUNT]
    covered = covered_shares(boxes, distances, can_cover=~held)

    clear = ~held & (covered < _UNSEEN_WHEN_COVERED)
    seen = clear & (boxes[..., 2:] > boxes[..., :2]).all(axis=2)
    counts = seen.sum(axis=1).tolist()
    class_ids = np.array([thing.kind.class_id for thing in objects])
    carried = world.record.carried(snitch)[:FRAME_COUNT]
    return LabelledWorld(
        labels=Labels(tuple(thing.label for thing in objects), boxes),
        annotations={
            lacater.HELD_FILE: held[:, snitch],
            lacater.CONTAINED_FILE: held[:, snitch] & ~carried,
            lacater.CARRIED_FILE: carried,
            lacater.VISIBLE_FILE: ~held[:, snitch] & (covered[:, snitch] < 1),
            lacater.CLEARLY_VISIBLE_FILE: clear[:, snitch],
        },
        perception=Perception(
            lacater.by_frame(boxes[seen], counts),
            lacater.by_frame(class_ids[seen.nonzero()[1]], counts),
        ),
    )


def covered_shares(boxes: Floats, distances: Floats, *, can_cover: NDArray[np.bool_]) -> Floats:
    """Frames x objects: the most of each box that one nearer object's larger box covers."""
    # Covers x objects x frames, so that every step runs over long rows.
    x1, y1, x2, y2 = np.ascontiguousarray(boxes.T)
    widths = np.minimum(x2[:, None], x2) - np.maximum(x1[:, None], x1) + 1
    heights = np.minimum(y2[:, None], y2) - np.maximum(y1[:, None], y1) + 1
    areas = (x2 - x1 + 1) * (y2 - y1 + 1)
    covers = can_cover.T[:, None] & (areas[:, None] > areas) & (distances.T[:, None] < distances.T)
    return ((widths.clip(0) * heights.clip(0) * covers).max(axis=0) / areas).T


def _whole_pixels(boxes: Floats) -> Floats:
    # The authors round the corner and the size, not the two corners.
    corners = np.rint(boxes[..., :2])
    sizes = np.rint(boxes[..., 2:] - boxes[..., :2])
    return np.concatenate([corners, np.minimum(corners + sizes, lacater.FRAME_SIZE)], axis=2)
