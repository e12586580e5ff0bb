"""A project from flat options, as the command and the functions take them."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

from stillthere.core.errors import InputError
from stillthere.core.regions import Scale
from stillthere.sources.settings import Settings
from stillthere.tracking.corrections import by_name, checked_corrections
from stillthere.tracking.marks import marks_of
from stillthere.tracking.project import Project
from stillthere.tracking.writing import Outputs

_PLACES = ("box", "point", "holders", "shelters", "zones")
_OWN = ("video", "end", "live", "fps")


def project_of(options: Mapping[str, Any], base: Project | None = None) -> Project:
    """Options that are given add to the base, or replace its own. Unknown ones are not for it."""
    base = base or Project()
    given = {key: value for key, value in options.items() if value is not None}
    frame = given.get("frame", 0)
    places = {key: given.get(key) for key in _PLACES}
    chosen = {own.name: given[own.name] for own in fields(Settings) if own.name in given}
    if "target" in given:
        chosen["classes"] = _classes(given["target"])
    if callable(chosen.get("detector")) and not chosen.get("classes"):
        chosen["detections"] = chosen.pop("detector")  # With no class chosen, all are followed.
    settings = replace(base.settings, **chosen)
    marks = marks_of(**places, frame=frame)
    if settings.detections is not None:  # Its objects are never pointed at, so a holder is fixed.
        fixed = marks_of(shelters=places["holders"])
        marks = [*(mark for mark in marks if mark.role != "holder"), *fixed]
    own = {key: given[key] for key in _OWN if key in given and given[key] is not False}
    if "scale" in given:
        own["scale"] = Scale.of(given["scale"])
    if not isinstance(frame, Mapping) and frame and all(mark.is_fixed for mark in marks):
        own["start"] = frame
    project = replace(base, settings=settings, **own).adding(marks)
    names = {mark.id: mark.name for mark in project.marks if not mark.is_fixed}
    told = checked_corrections(given.get("corrections", ()))
    return project.adding(corrections=[by_name(correction, names) for correction in told])


def outputs_of(options: Mapping[str, Any]) -> Outputs:
    return Outputs(
        **{own.name: options[own.name] for own in fields(Outputs) if own.name in options}
    )


def _classes(target: object) -> tuple[str, ...]:
    names = [target] if isinstance(target, str | int) else target
    if not isinstance(names, Sequence) or not all(isinstance(own, str | int) for own in names):
        raise InputError(f"The target is {target!r}.\nGive a class's name, or a list of them.")
    return tuple(map(str, names))
