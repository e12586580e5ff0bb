"""Live, where each object is: at its detection, or else on its own course."""

from __future__ import annotations

from math import exp

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.numerics.compiled import kernel
from stillthere.reasoning.crowd.confidence import exposure, on_course, trust_steady
from stillthere.reasoning.crowd.cover import find_cover
from stillthere.reasoning.crowd.motion import POSE
from stillthere.reasoning.crowd.pairing import where
from stillthere.reasoning.crowd.tracks import MEMORY_S, NOBODY, Tracks
from stillthere.reasoning.crowd.whereabouts import Whereabouts


def locate(
    tracks: Tracks, owners: Ints, boxes: Floats, scores: Floats, seconds: float
) -> tuple[Whereabouts, Floats]:
    """The tracks that have ids, and how much of every track is covered. It counts exposure."""
    motion, missing_s, seen_s = tracks.motion, tracks.missing_s, tracks.seen_s
    places, seen, in_view = _places(motion, tracks.id, owners, boxes)
    covered, cover = find_cover(places, seen)
    tracks.exposed_s += exposure(covered, np.minimum(missing_s, seconds))
    confidence = on_course(motion, missing_s, seen_s, tracks.score, tracks.exposed_s)
    trust_steady(confidence, motion, missing_s, seen_s, in_view)
    _finish(confidence, cover, tracks.id, tracks.sureness, missing_s, owners, scores)
    own = tracks.id.copy(), places, seen, tracks.kind.copy(), confidence, covered, cover
    objects, real = Whereabouts(*own, missing_s.copy()), where(tracks.id != NOBODY)
    return objects if len(real) == len(seen) else objects[real], covered


@kernel
def _places(motion: Floats, ids: Ints, owners: Ints, boxes: Floats) -> tuple[Floats, Flags, Ints]:
    """Each track's box, whether it is an object in view, and how many such there are."""
    places, seen = np.empty((len(ids), 4)), np.empty(len(ids), np.bool_)
    in_view = np.empty(len(ids), np.int64)
    count = 0
    for row in range(len(ids)):
        seen[row] = False
        for axis in range(2):
            centre, half = motion[row, POSE, axis], exp(motion[row, POSE, axis + 2]) / 2
            places[row, axis], places[row, axis + 2] = centre - half, centre + half
    for found in range(len(owners)):
        row = owners[found]
        if row >= 0:
            if ids[row] != NOBODY:
                seen[row] = True
                count += 1
            for edge in range(4):
                places[row, edge] = boxes[found, edge]
    for row in range(len(ids)):
        in_view[row] = count
    return places, seen, in_view


@kernel
def _finish(
    confidence: Floats,
    cover: Ints,
    ids: Ints,
    sureness: Floats,
    missing_s: Floats,
    owners: Ints,
    scores: Floats,
) -> None:
    """Weigh in the detections and the doubts of identity, and name each cover by its id."""
    for found in range(len(owners)):
        if owners[found] >= 0:
            confidence[owners[found]] = max(confidence[owners[found]], scores[found])
    for row in range(len(ids)):
        confidence[row] *= sureness[row] if missing_s[row] <= MEMORY_S else 0.0
        cover[row] = ids[cover[row]] if cover[row] >= 0 else NOBODY
