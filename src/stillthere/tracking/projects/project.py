"""What a person has pointed at and corrected."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from stillthere.core.boxes import Box
from stillthere.core.prompts import Prompt
from stillthere.tracking.loop import Settings

Role = Literal["target", "holder", "shelter"]
Kind = Literal["here", "in", "gone"]


@dataclass(frozen=True, slots=True)
class Mark:
    """A place on one frame from which something is to be followed."""

    frame: int
    box: Box | None = None
    point: tuple[float, float] | None = None
    is_holder: bool = False

    @property
    def key(self) -> str:
        """Has no name in it, so that renaming makes no sightings stale."""
        place = ",".join(f"{number:.2f}" for number in self.box or self.point or ())
        return f"{'holder' if self.is_holder else 'target'} at {place} on frame {self.frame}"

    def prompt(self, object_id: int) -> Prompt:
        return Prompt(object_id, self.box, self.point, self.is_holder)


@dataclass(frozen=True, slots=True)
class Thing:
    """A target, a holder or a shelter, as it was pointed at."""

    id: int
    name: str
    role: Role
    frame: int
    box: Box | None = None
    point: tuple[float, float] | None = None

    @property
    def mark(self) -> Mark:
        return Mark(self.frame, self.box, self.point, self.role != "target")


@dataclass(frozen=True, slots=True)
class Statement:
    """A correction as a person made it.

    For "in", `box` is the holder's. A place still means the same cup after the video has been
    tracked again, where a holder's number might not.
    """

    target: int
    frame: int
    kind: Kind
    box: Box | None = None

    @property
    def mark(self) -> Mark:
        return Mark(self.frame, self.box, is_holder=self.kind == "in")


@dataclass(frozen=True, slots=True)
class Project:
    video: Path
    fingerprint: str
    fps: float | None = None
    settings: Settings = field(default_factory=Settings)
    things: tuple[Thing, ...] = ()
    statements: tuple[Statement, ...] = ()

    @property
    def last_frame(self) -> int:
        """The last that a person has said anything about."""
        return max([0, *(t.frame for t in self.things), *(s.frame for s in self.statements)])

    def with_role(self, role: Role) -> list[Thing]:
        return [thing for thing in self.things if thing.role == role]

    def about(self, target: Thing) -> list[Statement]:
        return [statement for statement in self.statements if statement.target == target.id]

    def shelter_named_by(self, statement: Statement) -> Thing | None:
        named = (shelter for shelter in self.with_role("shelter") if shelter.box == statement.box)
        return next(named, None) if statement.kind == "in" else None
