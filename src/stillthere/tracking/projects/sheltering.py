"""Shelters: what goes out of sight at one stays in it until it is seen again."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby

from stillthere.core.boxes import Box
from stillthere.core.estimates import Estimate, State
from stillthere.reasoning.crowd.shelters import Shelters, shelter_id
from stillthere.tracking.projects.project import Project, Thing


def shelter_names(project: Project) -> dict[int, str]:
    shelters = project.with_role("shelter")
    return {shelter_id(number): shelter.name for number, shelter in enumerate(shelters)}


def sheltered(
    estimates: Mapping[int, Estimate], target: Thing, project: Project
) -> dict[int, Estimate]:
    """The estimates by frame, with what went out of sight at a shelter kept inside it."""
    things = project.with_role("shelter")
    if not things:
        return dict(estimates)
    shelters = Shelters([thing.box for thing in things if thing.box])
    said = {
        statement.frame: shelter_id(things.index(named))
        if (named := project.shelter_named_by(statement))
        else None
        for statement in project.about(target)
    }
    told = dict(estimates)
    for absence in _absences(estimates, {at for at, named in said.items() if named}):
        # It went in at the end of the absence that is nearer to where it was pointed at.
        if absence[-1] < target.frame:
            absence.reverse()
        ends = (absence[0] - 1, absence[0] + 1, absence[0])
        seen = (estimates[at].box for at in ends if at in estimates and at not in absence[1:])
        entry = next((box for box in seen if box), None)
        words = [at for at in absence if at in said]
        shelter = said[words[0]] if words else entry and shelters.entered(entry)
        for at in absence:
            shelter = said.get(at, shelter)
            if shelter is not None:
                box = entry or _small_in(shelters.boxes[shelter])
                inside = shelters.inside(shelter, box, 1.0)
                told[at] = replace(inside, confidence=1.0) if at in said else inside
    return told


def _absences(estimates: Mapping[int, Estimate], hidden_on: set[int]) -> Iterator[list[int]]:
    def is_unseen(at: int) -> bool:
        return estimates[at].state is not State.VISIBLE or at in hidden_on

    return (list(run) for unseen, run in groupby(sorted(estimates), is_unseen) if unseen)


def _small_in(walls: Box) -> Box:
    return walls.grown(0.3)
