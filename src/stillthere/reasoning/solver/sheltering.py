"""What goes out of sight at a shelter is in it until it is seen again, whatever the reasoner."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace

from stillthere.core.boxes import Box, blend
from stillthere.core.estimates import Estimate
from stillthere.core.questions import Question
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.reasoning.shelters import Shelters

UNEXPLAINED_EXIT = 0.5
"""The confidence left where it was next seen far from the shelter."""


def with_shelters(frame: FrameSightings, question: Question, shelters: Shelters) -> FrameSightings:
    """Each shelter as a thing at rest, in place of whatever a source found there and numbered."""
    if not shelters.regions:
        return frame
    things = [seen for seen in (*frame.sightings, *frame.revisited) if seen.id >= 0]
    found = (s for s in things if s.id not in question.names and s.id not in question.targets)
    doubles = [] if question.crowd else [seen.id for seen in found if shelters.at(seen.box)]
    has_outlines = any(seen.outline for seen in things)
    fixed = (
        Sighting(key, region.box, outline=region.outline if has_outlines else None, speed=0.0)
        for key, region in shelters.regions.items()
    )
    frame = frame.renumbered(dict.fromkeys(doubles))
    return replace(frame, sightings=(*frame.sightings, *fixed))


def stay_of(shelters: Shelters, last_seen: Box | None, first: Estimate) -> Estimate | None:
    """The stay that an absence begins, from the last box in view and the first estimate."""
    for box in (first.box, last_seen):
        shelter = box and shelters.entered(box)
        if box and shelter:
            return shelters.inside(shelter, box, 1.0)
    return held_by_shelter(shelters, first)


def held_by_shelter(shelters: Shelters, estimate: Estimate) -> Estimate | None:
    """A reasoner may put it behind a shelter, or have the shelter carry it."""
    if estimate.box and estimate.holders and estimate.holders[0] in shelters.regions:
        return shelters.inside(estimate.holders[0], estimate.box, 1.0)
    return None


def sheltered(
    shelters: Shelters, entry: Box | None, absence: Sequence[Estimate], way_out: Box | None
) -> Iterator[Estimate]:
    """An absence, in the order in which it was tracked, between the boxes at its ends."""
    stay, leaving = stay_of(shelters, entry, absence[0]), stay_of(shelters, way_out, absence[-1])
    if stay is None and leaving and leaving.box:
        shelter = leaving.holders[0]
        if entry is None or shelters.borders(shelter, entry):
            stay = shelters.inside(shelter, entry or way_out or absence[-1].box or leaving.box, 1.0)
    if stay is None or stay.box is None:
        yield from (held_by_shelter(shelters, estimate) or estimate for estimate in absence)
        return
    shelter = stay.holders[0]
    is_explained = way_out is None or shelters.borders(shelter, way_out)
    start = entry or stay.box
    end = way_out if way_out and is_explained else start
    for done in range(1, len(absence) + 1):
        place = blend(start, end, done / (len(absence) + 1))
        yield shelters.inside(shelter, place, 1.0 if is_explained else UNEXPLAINED_EXIT)
