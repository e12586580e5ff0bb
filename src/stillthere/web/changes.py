"""Changes to single things of a project, so that edits from several tabs can all hold.

A change is `{kind, key, before, after}`. The kind is `object` (keyed by id), `correction` (by
target and frame) or `scale`. With no `after` the thing goes, and with no `before` it comes. An
object that has both gets only the fields that they name. Making a change twice does no harm, so a
page may send it again when the answer was lost.
"""

from __future__ import annotations

from itertools import count
from typing import Any

from stillthere.core.errors import InputError, StillthereError

Json = dict[str, Any]


class ConflictError(StillthereError):
    """What was asked for no longer fits, because of what someone else has done since."""


class Inputs:
    """A project's objects, corrections and scale, in their JSON form by id."""

    def __init__(self, document: Json, is_strict: bool) -> None:
        """Undo and redo are strict: they leave alone what is not as they expect it."""
        self._objects: list[Json] = list(document["objects"])
        self._corrections = {(own["target"], own["frame"]): own for own in document["corrections"]}
        self._scale, self._next_id = document["scale"], document["next_id"]
        self._is_strict = is_strict
        self.added: Json | None = None
        """A new object, whose id and name may differ from those that were proposed."""

    def changed(self, changes: Any) -> Json:
        ids = {thing["id"] for thing in self._objects}
        try:
            for change in changes:
                self._apply(change)
        except (KeyError, TypeError, AttributeError, ValueError) as error:
            raise InputError(f"The change is malformed: {error!r}.\nReload the page.") from error
        now = {thing["id"] for thing in self._objects}
        for said in self._corrections.values():
            if {said["target"], said.get("holder"), said.get("with")} & (ids - now):
                raise ConflictError(
                    "It was not removed, because it has a correction from another tab or program.\n"
                    "Remove it again if that should go too."
                )
        return {
            "objects": self._objects,
            "corrections": list(self._corrections.values()),
            "scale": self._scale,
            "next_id": self._next_id,
        }

    def _apply(self, change: Json) -> None:
        kind, before, after = change["kind"], change.get("before"), change.get("after")
        if kind == "scale":
            self._expect(self._scale, before, after)
            self._scale = after
        elif kind == "correction":
            self._correct(tuple(change["key"]), before, after)
        elif kind != "object":
            raise ValueError(kind)
        elif change.get("isNew"):
            self._add(change["after"])
        else:
            self._change_object(change["key"], before, after)

    def _correct(self, key: tuple[Any, ...], before: Json | None, after: Json | None) -> None:
        self._expect(self._corrections.pop(key, None), before, after)
        if after:
            named = (after.get(field) for field in ("target", "holder", "with"))
            if not all(self._find(own) for own in named if isinstance(own, int)):
                raise _removed()
            self._corrections[key] = after

    def _add(self, thing: Json) -> None:
        place = {key: value for key, value in thing.items() if key not in ("id", "name")}
        later = (own for own in self._objects if own["id"] >= thing["id"])
        self.added = next((own for own in later if _part(own, place) == place), None)
        if self.added is None:
            names = {own["name"] for own in self._objects}
            others = (f"{thing['role']} {number}" for number in count(2))
            name = thing["name"]
            name = next(own for own in others if own not in names) if name in names else name
            self.added = {**thing, "id": max(thing["id"], self._next_id), "name": name}
            self._objects.append(self.added)
            self._next_id = self.added["id"] + 1

    def _change_object(self, key: int, before: Json | None, after: Json | None) -> None:
        thing = self._find(key)
        if before and after:
            if thing is None:
                raise _removed()
            self._expect(_part(thing, after), before, after)
            fields = {name: value for name, value in (thing | after).items() if value is not None}
            self._objects[self._objects.index(thing)] = fields
            return
        self._expect(thing, before, after)
        self._objects = [own for own in self._objects if own is not thing]
        if after:
            later = (at for at, own in enumerate(self._objects) if own["id"] > key)
            self._objects.insert(next(later, len(self._objects)), after)

    def _find(self, key: int) -> Json | None:
        return next((thing for thing in self._objects if thing["id"] == key), None)

    def _expect(self, now: Json | None, before: Json | None, after: Json | None) -> None:
        if self._is_strict and now not in (before, after):
            raise ConflictError(
                "That step was left as it is, because another tab or program has changed the same "
                "thing since.\nChange it by hand if it is still wrong."
            )


def _part(thing: Json, fields: Json) -> Json:
    return {name: thing.get(name) for name in fields}


def _removed() -> ConflictError:
    return ConflictError(
        "This change was not saved, because what it is about was removed in another tab or "
        "program.\nUndo that there, or mark it again."
    )
