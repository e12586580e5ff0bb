"""What goes into one step of association, and what comes out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.core.camera import CameraMotion
from stillthere.core.errors import InputError
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning.crowd.pairing import MOST_NEIGHBOURS, touching_pairs
from stillthere.reasoning.crowd.whereabouts import MixUps, Moment

MOST_PILED = 300
"""How many boxes of a frame may each overlap `MOST_NEIGHBOURS` others."""


class Step(NamedTuple):
    """What association made of one frame. The arrays have a row for each detection."""

    moment: Moment
    estimates: Estimates
    ids: Ints
    """NOBODY for a detection that is not, or not yet, believed."""
    serials: Ints
    boxes: Floats
    """Made whole."""
    sureness: Floats
    revealed: Flags
    """Whether it came out of a holder or a shelter."""
    leapt: Flags
    camera: CameraMotion
    unrest: Floats
    mix_ups: MixUps
    sheltered: dict[int, float]
    """The ids in shelters, each with how sure its identity is."""

    def sightings(self, labels: Sequence[str] = ()) -> FrameSightings:
        return self.moment.sightings(labels=labels, mix_ups=self.mix_ups)


def checked(frame: FrameBoxes) -> FrameBoxes:
    """With arrays of the one layout that the kernels are compiled for."""
    boxes, scores = np.array(frame.boxes, float, order="C"), np.array(frame.scores, float)
    if len(boxes) > MOST_PILED:
        neighbours = np.bincount(touching_pairs(boxes, boxes)[0])
        if (piled := int((neighbours >= MOST_NEIGHBOURS).sum())) > MOST_PILED:
            raise InputError(
                f"On frame {frame.index}, {piled} boxes each overlap {MOST_NEIGHBOURS - 1} others "
                "or more.\nApply the detector's non-maximum suppression first."
            )
    kinds = np.array(frame.kinds, np.int64)
    rest = frame.ids, frame.looks, frame.camera
    return FrameBoxes(frame.index, frame.time, boxes, scores, kinds, *rest)
