"""The request in a tracker's snapshot, and snapshots that an earlier release saved."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate, State
from stillthere.core.seam import Snapshot
from stillthere.core.serialising import flatten
from stillthere.tracking.marks import Mark
from stillthere.tracking.project import Project
from stillthere.tracking.project_file import inputs_to_json, with_inputs

VERSION = 2


def project_to_snapshot(project: Project) -> Snapshot:
    """A detector's classes are targets that have no place."""
    placed = tuple(mark for mark in project.marks if mark.box or mark.point or mark.region)
    settings = project.describe()
    return {
        "project": inputs_to_json(replace(project, marks=placed)),
        "classes": [[mark.id, mark.name] for mark in project.marks if mark not in placed],
        "settings": {key: settings[key] for key in ("model", "segmenter", "quality", "fps")},
    }


def project_from(saved: Snapshot, own: Project) -> Project:
    """Without its corrections, and with the segmenter, the device and the source of `own`."""
    chosen = saved["settings"]
    settings = replace(own.settings, model=chosen["model"], quality=chosen["quality"])
    project = replace(own, settings=settings, fps=chosen["fps"])
    project = with_inputs(project, {**saved["project"], "corrections": ()}, "The snapshot")
    return project.adding([Mark(key, name, "target") for key, name in saved.get("classes", ())])


def migrated(snapshot: Any) -> Snapshot:
    if not isinstance(snapshot, dict) or not snapshot.keys() & {"version", "pointing"}:
        raise InputError("This is not a tracker's snapshot.\nGive what `snapshot()` gave.")
    if snapshot.get("version", 1) > VERSION:
        raise InputError("The tracker was saved by a newer release.\nUpgrade stillthere.")
    return snapshot if "version" in snapshot else _from_version_1(snapshot)


def _from_version_1(old: Snapshot) -> Snapshot:
    objects, loop = old["pointing"], old["loop"]
    targets = [entry["id"] for entry in objects if entry["role"] == "target"]
    names = {str(entry["id"]): entry["name"] for entry in objects}
    question = {"targets": targets, "names": names, "model": old["settings"]["model"]}
    told = [
        {"target": target, "frame": 0, "box": box, "holder": holder}
        for target, _, box, holder in old["corrections"]
    ]
    if loop:
        believed = {
            target: Estimate(box and Box(*box), State(state), tuple(holders), confidence, share)
            for target, box, state, holders, confidence, share, *_ in loop["believed"]
        }
        solver = {"reasoners": [[targets, loop["reasoner"]]], "believed": flatten(believed)}
        loop = {"source": loop["source"], "solver": solver, "free_id": loop["free_id"]}
    return {
        "version": VERSION,
        "project": {"objects": objects},
        "settings": {**old["settings"], "fps": old["fps"]},
        "question": question,
        "new": [] if loop else list(names.values()),
        "told": {**question, "corrections": told},
        "size": old["size"],
        "last": old["last"],
        "loop": loop,
    }
