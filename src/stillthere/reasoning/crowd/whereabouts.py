"""Where all the objects are on one frame, and how their own courses explain the unseen ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning.crowd.columns import Rows
from stillthere.reasoning.crowd.confidence import CREDIBLE
from stillthere.reasoning.crowd.pairing import where

MixUps = dict[int, tuple[tuple[int, float], ...]]
"""By id, the other ids that an object may have had, each with its probability."""

LEFT = Estimate(None, State.OUTSIDE, (), 0.5)
LEAST_COVER = 0.15
"""A neighbour that overlaps less than this is not what hides an object."""


@dataclass(slots=True)
class Whereabouts(Rows):
    id: Ints
    box: Floats
    """Measured where it is seen, and otherwise from its own course."""
    seen: Flags
    kind: Ints
    confidence: Floats
    covered: Floats
    cover: Ints
    """The id of what covers the most of it, or -1."""
    missing_s: Floats


@dataclass(frozen=True, slots=True)
class Moment:
    """One frame's objects."""

    index: int
    time: float
    size: Size
    camera: CameraMotion | None
    objects: Whereabouts

    def sightings(
        self,
        rows: Ints | None = None,
        labels: Sequence[str] = (),
        mix_ups: MixUps | None = None,
    ) -> FrameSightings:
        """The seen objects, or just these rows of them, for any reasoner."""
        objects = self.objects
        if rows is None:
            rows = where(objects.seen)
        columns = objects.id, objects.box, objects.confidence, objects.kind
        seen = tuple(
            Sighting(
                object_id,
                Box(*box),
                score,
                labels[kind] if 0 <= kind < len(labels) else None,
                might_be=mix_ups.get(object_id, ()) if mix_ups else (),
            )
            for object_id, box, score, kind in zip(
                *(column[rows].tolist() for column in columns), strict=True
            )
        )
        return FrameSightings(self.index, self.time, self.size, seen, self.camera)


def explain(objects: Whereabouts, size: Size | None) -> Estimates:
    """Each object's state if nothing holds it. Without a size, nothing is known to be outside."""
    width, height = size or (0, 0)
    estimates = {}
    for object_id, (x1, y1, x2, y2), seen, confidence, covered, cover in zip(
        objects.id.tolist(),
        objects.box.tolist(),
        objects.seen.tolist(),
        objects.confidence.tolist(),
        objects.covered.tolist(),
        objects.cover.tolist(),
        strict=True,
    ):
        box, within = Box(x1, y1, x2, y2), 1.0
        if size and (x1 < 0 or y1 < 0 or x2 > width or y2 > height):
            across, down = min(x2, width) - max(x1, 0), min(y2, height) - max(y1, 0)
            within = across * down / ((x2 - x1) * (y2 - y1)) if min(across, down) > 0 else 0.0
        if seen:
            in_view = max(within * (1 - covered), 0.01)
            estimate = Estimate(box, State.VISIBLE, (), confidence, in_view)
        elif within < 0.4 or (within < 0.9 and confidence < CREDIBLE and covered < 0.5):
            estimate = Estimate(None, State.OUTSIDE, (), max(1 - within, 0.5))
        elif confidence < CREDIBLE:
            estimate = LOST
        elif covered >= LEAST_COVER and cover >= 0:
            estimate = Estimate(box, State.OCCLUDED, (cover,), confidence)
        else:
            estimate = Estimate(box, State.OCCLUDED, (), confidence)
        estimates[object_id] = estimate
    return estimates
