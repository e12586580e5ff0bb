"""What can be seen on a frame: the seam between any source and any reasoner."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from stillthere.core.boxes import Box, Size
from stillthere.core.camera import CameraMotion
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.masks import Mask
from stillthere.core.polygons import Polygon


@dataclass(frozen=True, slots=True)
class Sighting:
    """One object that is at least partly in view."""

    id: int
    box: Box
    """The whole object, hidden parts too, as far as the source can tell."""
    score: float = 1.0
    """The probability that the box is on the object that it claims to be on."""
    label: str | None = None
    visibility: float | None = None
    """The share of it in view."""
    in_front_of: tuple[int, ...] = ()
    """Objects that it hides in part, or that vanished into it and have not shown since."""
    might_be: tuple[tuple[int, float], ...] = ()
    """Other ids that it may have had until now, each with its probability.

    A source says this once for each mix-up, on the frame where the look-alikes part.
    """
    outline: Polygon | None = None
    """Around the whole object. What lies in its box but outside this, it does not hide."""
    speed: float | None = None
    """How fast its pixels move through the scene, in pixels a second. A box can drift at rest."""
    agency: float | None = None
    """The probability that it is a hand or a gripper, which brings things and leaves."""
    arrived: float | None = None
    """The share of it that did not stand there a moment before it was first outlined."""
    is_tentative: bool = False
    """A hidden target may have returned here, but the source is still looking elsewhere too."""
    mask: Mask | None = None
    """Its pixels that are in view. Rows pass it on, and no reasoner looks at it."""


@dataclass(frozen=True, slots=True)
class FrameSightings:
    """Everything that was seen on one frame. Ids are unique within it."""

    index: int
    time: float
    size: Size
    sightings: tuple[Sighting, ...] = ()
    camera: CameraMotion | None = None
    """From the frame handled before this one to this one. None where the source cannot tell."""
    is_cut: bool = False
    """This frame begins another shot, so no earlier place means anything."""
    revisited: tuple[Sighting, ...] = ()
    """What a second look from later frames found here. Only hindsight may use it."""
    is_skipped: bool = False
    """Nobody looked at this frame, so what is not among its sightings was not missed."""
    detections: FrameBoxes | None = field(default=None, compare=False)
    """A detector's boxes, from a source that leaves it to the reasoner to tell who is who."""

    def find(self, object_id: int) -> Sighting | None:
        return next((seen for seen in self.sightings if seen.id == object_id), None)

    def renumbered(self, ids: Mapping[int, int | None]) -> FrameSightings:
        """With these ids exchanged for others. What is given None is left out."""

        def mapped(sightings: tuple[Sighting, ...]) -> tuple[Sighting, ...]:
            return tuple(
                replace(
                    seen,
                    id=new,
                    in_front_of=tuple(
                        i for k in seen.in_front_of if (i := ids.get(k, k)) is not None
                    ),
                    might_be=tuple(
                        (i, p) for k, p in seen.might_be if (i := ids.get(k, k)) is not None
                    ),
                )
                for seen in sightings
                if (new := ids.get(seen.id, seen.id)) is not None
            )

        if not ids:
            return self
        return replace(self, sightings=mapped(self.sightings), revisited=mapped(self.revisited))
