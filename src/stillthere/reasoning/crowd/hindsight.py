"""Solve a whole clip: mend the live identities, then explain each hidden stretch from both ends."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from stillthere.core.box_arrays import Ints, to_boxes
from stillthere.core.boxes import Size
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.regions import Region
from stillthere.core.seam import Estimates
from stillthere.reasoning.crowd.associator import MIN_SCORE, PROOF, Associator, Step
from stillthere.reasoning.crowd.confidence import exposure, on_target, still_there
from stillthere.reasoning.crowd.cover import find_cover
from stillthere.reasoning.crowd.holding import MakeReasoner
from stillthere.reasoning.crowd.linking import relink
from stillthere.reasoning.crowd.pairing import strongest_of_each
from stillthere.reasoning.crowd.smoothing import Clip, Seen, smooth
from stillthere.reasoning.crowd.stretches import fill_holders, fill_shelters
from stillthere.reasoning.crowd.tracks import NOBODY, memory_s
from stillthere.reasoning.crowd.whereabouts import Moment, Whereabouts, explain
from stillthere.reasoning.shelters import Shelters

LASTING_PROOF = 2.0
"""As `PROOF`, for an object's whole life."""
BRIDGED_EXPOSURE = 0.2
"""Being missed in plain view counts for less when the object is found again afterwards."""


@dataclass(frozen=True, slots=True)
class Solution:
    moments: list[Moment]
    estimates: list[Estimates]


def solve(
    frames: Iterable[FrameBoxes],
    make_reasoner: MakeReasoner,
    size: Size | None = None,
    shelters: Mapping[int, Region] | None = None,
    min_score: float = MIN_SCORE,
) -> Solution:
    associator = Associator(make_reasoner, size, shelters, min_score)
    live, cameras, unrest, sureness, rows, looks = [], [], [], [], [], []
    ids_given = False
    for position, frame in enumerate(frames):
        step = associator.update(frame)
        live.append(step.moment)
        cameras.append(step.camera)
        unrest.append(step.unrest)
        sureness.append(step.sheltered)
        ids_given |= frame.ids is not None
        rows.append(_seen_on(position, frame, step))
        if frame.looks is not None:
            looks.append(frame.looks[step.serials != NOBODY].astype(np.float32))
    nothing = Solution([replace(m, objects=m.objects[:0]) for m in live], [{} for _ in live])
    if not any(len(seen.frame) for seen in rows):
        return nothing

    seen = Seen.joined(rows)
    clip = Clip(np.array([moment.time for moment in live]), cameras, np.array(unrest))
    if not ids_given:
        seen.owner = relink(seen, clip, np.concatenate(looks) if len(looks) == len(live) else None)
        seen = _believable(seen, len(live))
        if not len(seen.frame):
            return nothing
    objects = _whereabouts(seen, clip)
    moments = [replace(moment, objects=found) for moment, found in zip(live, objects, strict=True)]
    estimates = [explain(found, size) for found in objects]
    fixed = Shelters(shelters)
    sheltered = fill_shelters(seen, moments, estimates, fixed, sureness)
    fill_holders(seen, moments, estimates, make_reasoner, fixed, sheltered)
    return Solution(moments, estimates)


def _seen_on(position: int, frame: FrameBoxes, step: Step) -> Seen:
    owners = step.serials if frame.ids is None else step.ids
    return Seen(
        frame=np.full(len(owners), position),
        owner=owners,
        live_id=step.ids,
        box=step.boxes,
        score=frame.scores,
        kind=frame.kinds,
        sureness=step.sureness,
        revealed=step.revealed,
    )[owners != NOBODY]


def _believable(seen: Seen, frame_count: int) -> Seen:
    """Without the objects that were barely seen, and with the rest numbered from 1 as they came."""
    proof = min(LASTING_PROOF, PROOF * max(frame_count / 30, 1))
    seen = seen[(np.bincount(seen.owner, seen.score**2) >= proof)[seen.owner]]
    _, first, owners = np.unique(seen.owner, return_index=True, return_inverse=True)
    seen.owner = (np.argsort(np.argsort(first)) + 1)[owners]
    return seen


def _whereabouts(seen: Seen, clip: Clip) -> list[Whereabouts]:
    """Every object on every frame that it is seen on, between, or shortly before or after."""
    ids, dense = np.unique(seen.owner, return_inverse=True)
    seen = replace(seen, owner=dense)
    count, times = len(clip.times), clip.times
    steps_s = np.diff(times, prepend=times[0])
    seen_s = np.bincount(dense, steps_s[seen.frame]).astype(float)
    usual_score = np.bincount(dense, seen.score) / np.bincount(dense)
    courses = smooth(seen, clip, memory_s(seen_s))
    frames, owners = courses.frame, courses.owner
    measured = np.searchsorted(owners * count + frames, dense * count + seen.frame)
    source = np.full(len(frames), -1)
    source[measured] = np.arange(len(measured))
    is_seen, boxes = source >= 0, to_boxes(courses.pose)
    boxes[measured] = seen.box

    ends = np.cumsum(np.bincount(frames, minlength=count))
    by_frame = np.split(np.argsort(frames, kind="stable"), ends[:-1])
    covered, cover = np.zeros(len(frames)), np.full(len(frames), NOBODY)
    for rows in by_frame:
        covered[rows], main = find_cover(boxes[rows], is_seen[rows])
        cover[rows] = np.where(main >= 0, ids[owners[rows[main]]], NOBODY)

    # The rows of each object's nearest sightings. At either end of its life there is only one.
    here = np.arange(len(frames))
    before = np.maximum.accumulate(np.where(is_seen, here, 0))
    after = np.minimum.accumulate(np.where(is_seen, here, len(here) - 1)[::-1])[::-1]
    has_before = is_seen[before] & (owners[before] == owners)
    bridged = has_before & is_seen[after] & (owners[after] == owners)
    anchor = np.where(has_before, before, after)
    exposed = np.cumsum(exposure(covered) * steps_s[frames] * ~is_seen)
    exposed_s = np.abs(exposed - exposed[anchor])
    exposed_s[bridged] = BRIDGED_EXPOSURE * np.minimum(exposed_s, exposed[after] - exposed)[bridged]
    missing_s = np.abs(times[frames] - times[frames[anchor]])

    # Between two sightings the distance travelled is known, so it adds no doubt.
    travel = courses.velocity[:, :2] * (missing_s * ~bridged)[:, None]
    confidence = on_target(courses.pose, courses.variance, travel, courses.roughness)
    confidence *= still_there(seen_s[owners], usual_score[owners], exposed_s)
    confidence[measured] = np.maximum(confidence[measured], seen.score)
    confidence *= seen.sureness[source[anchor]]
    kinds = _usual_kinds(seen)[owners]
    table = Whereabouts(ids[owners], boxes, is_seen, kinds, confidence, covered, cover, missing_s)
    return [table[rows] for rows in by_frame]


def _usual_kinds(seen: Seen) -> Ints:
    pairs, votes = np.unique(np.stack([seen.owner, seen.kind]), axis=1, return_counts=True)
    return pairs[1, strongest_of_each(pairs[0], votes.astype(float))]
