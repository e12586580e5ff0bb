"""Match a project with its stored sightings, and say what they do not answer."""

from __future__ import annotations

from dataclasses import dataclass, field
from itertools import count

from stillthere.core.prompts import Correction
from stillthere.tracking.projects.cast import Cast
from stillthere.tracking.projects.project import Project, Statement, Thing
from stillthere.tracking.projects.scenes import Scene
from stillthere.tracking.projects.takes import Need, Takes


@dataclass(slots=True)
class Plan:
    project: Project
    takes: Takes
    cast: Cast = field(default_factory=Cast)
    scenes: list[Scene] = field(default_factory=list)
    named: dict[int, Thing] = field(default_factory=dict)
    needs: list[Need] = field(default_factory=list)
    """The first is to be met first: it may answer the others too."""

    def __post_init__(self) -> None:
        self._ask_for(self._place_targets())
        holders = self.project.with_role("holder") if self.project.with_role("target") else []
        self._ask_for([holder for holder in holders if not self._place_holder(holder)])
        for scene in self.scenes:
            for object_id, thing in self.named.items():
                if thing.role == "holder":
                    scene.include(self.cast, object_id)
            statements = [s for s in self.project.about(scene.thing) if s.frame in scene.frames]
            for here in (statement for statement in statements if statement.kind == "here"):
                said_on = [statement.frame for statement in statements]
                if need := scene.follow(here, said_on, self.cast, self.takes):
                    self.needs.append(need)
            for statement in statements:
                self._constrain(scene, statement)

    def names(self) -> dict[int, str]:
        """What nobody has named is called by a number, which follows the targets' own."""
        taken = {thing.name for thing in self.project.things}
        numbers = (str(n) for n in count(len(self.scenes) + 1) if str(n) not in taken)
        # A named holder uses its number up too, so that naming one renumbers no other.
        names = {i: next(numbers) for i in self.cast.tracks if not self._is_target(i)}
        return names | {object_id: thing.name for object_id, thing in self.named.items()}

    def _is_target(self, object_id: int) -> bool:
        return any(scene.id == object_id for scene in self.scenes)

    def _place_targets(self) -> list[Thing]:
        """Returns those that have not been followed through the whole video."""
        unmet = []
        for target in self.project.with_role("target"):
            take = self.takes.best(target.mark)
            if take is None or not take.is_whole:
                unmet.append(target)
            if take is not None:
                object_id = self.cast.marked(take, target.mark)
                self.scenes.append(Scene(target, object_id, self.cast.admit(take)))
                self.named[object_id] = target
        return unmet

    def _place_holder(self, holder: Thing) -> bool:
        """Naming what has been followed anyway needs no pictures."""
        mark = holder.mark
        take = self.takes.best(mark)
        object_id = self.cast.marked(take, mark) if take else self.cast.at(mark, {*self.named})
        if object_id is not None:
            self.named.setdefault(object_id, holder)
        return take.is_whole if take else object_id is not None

    def _ask_for(self, things: list[Thing]) -> None:
        asked = {mark for need in self.needs for mark in need.marks}
        for frame in dict.fromkeys(thing.frame for thing in things if thing.mark not in asked):
            joint = [thing for thing in things if thing.frame == frame]
            if joint[0].role == "target":
                joint += [h for h in self.project.with_role("holder") if h.frame == frame]
            names = {thing.mark: thing.name for thing in joint}
            self.needs.append(Need(tuple(names), tuple(names.values())))

    def _constrain(self, scene: Scene, statement: Statement) -> None:
        box, holder = None, None
        if statement.kind == "here":
            box = statement.box
        elif statement.kind == "in":
            if self.project.shelter_named_by(statement):
                return
            if (holder := self._find_holder(scene, statement)) is None:
                return
            scene.include(self.cast, holder)
        scene.corrections.append(Correction(scene.id, statement.frame, box, holder))

    def _find_holder(self, scene: Scene, statement: Statement) -> int | None:
        mark = statement.mark
        take = self.takes.best(mark)
        if take is None:
            # Another take's view of the same cup would hide the target's own.
            own = {seen.id for seen in scene.frames[mark.frame].sightings}
            strangers = self.cast.tracks.keys() - own
            found = self.cast.at(mark, {scene.id, *strangers}) or self.cast.at(mark, {scene.id})
            if found is not None:
                return found
        first, last = scene.absence_around(mark.frame)
        if take is not None:  # Another target may need the rest of it.
            first, last = min(first, take.span[0]), max(last, take.span[1])
        if take is None or take.span != (first, last):
            self.needs.append(Need((mark,), ("holder",), first, last))
        return self.cast.marked(take, mark) if take else None
