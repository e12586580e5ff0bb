"""The request: what to track, in which frames, and how. Every way in makes one."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError, refuse
from stillthere.core.prompts import Correction
from stillthere.core.questions import Question, shelter_id
from stillthere.core.regions import Scale
from stillthere.reasoning import make_reasoner
from stillthere.sources.settings import Settings, check_whole
from stillthere.tracking.corrections import (
    checked_corrections,
    correction_to_json,
    correction_within,
    with_keys,
)
from stillthere.tracking.marks import Mark, Role, check_marks, numbered
from stillthere.video.opening import check_fps


@dataclass(frozen=True, slots=True)
class Project:
    """Making one checks all that needs no picture."""

    video: Any = None
    """A path, a stream's address, an array or an iterable of frames."""
    marks: tuple[Mark, ...] = ()
    corrections: tuple[Correction, ...] = ()
    """By name."""
    settings: Settings = field(default_factory=Settings)
    scale: Scale | None = None
    start: int = 0
    """The frame at which a detector begins. What is pointed at has a frame of its own."""
    end: int | None = None
    live: bool = False
    fps: float | None = None
    fingerprint: str | None = None
    """Of the video that it was made for, if it is to refuse another."""
    path: Path | None = None
    """Its file, beside which its sightings are kept."""
    next_id: int = 1
    """No id below this is given out again."""

    def __post_init__(self) -> None:
        check_whole(self.start, "--frame", 0)
        check_whole(self.end, "--end", 0)
        check_fps(self.fps)
        check_marks(self.marks)
        make_reasoner(self.settings.model, ())
        followed = [*self.with_role("target"), *self.with_role("holder")]
        last = max([self.start, *(mark.frame for mark in followed)])
        if self.end is not None and self.end <= last:
            raise InputError(
                f"--end {self.end} leaves nothing to track from --frame {last}.\n"
                f"It stops before that frame, so make it at least {last + 1}."
            )
        pointed = {_flag_of(mark): True for mark in followed if mark.box or mark.point}
        if self.settings.detector is not None:
            refuse(pointed, "does not go with --detector")
        if self.settings.detections is not None:
            refuse({**pointed, "--frame": self.start > 0}, "does not go with --detections")

    def adding(self, marks: Sequence[Mark] = (), corrections: Iterable[Any] = ()) -> Project:
        """With these too. A later word on one target and frame replaces an earlier one."""
        every = (*self.marks, *numbered(marks, self.marks, self.next_id))
        names = {mark.id: mark.name for mark in every}
        added = (with_keys(own, names) for own in checked_corrections(corrections))
        told = {(own.frame, str(own.target)): own for own in (*self.corrections, *added)}
        next_id = max([self.next_id, *(mark.id + 1 for mark in every)])
        ordered = tuple(told[key] for key in sorted(told))
        return replace(self, marks=every, corrections=ordered, next_id=next_id)

    def with_followed(self, mark: Mark) -> Project:
        """With this target or holder under its own id. Shelters and zones make way for it."""
        followed = tuple(own for own in self.marks if not own.is_fixed)
        fixed = [replace(own, id=-1) for own in self.marks if own.is_fixed]
        return replace(self, marks=(*followed, mark)).adding(fixed)

    def as_set_up(self) -> Project:
        """For another video: without what only holds for its own."""
        return replace(self, video=None, corrections=(), fingerprint=None, path=None)

    def with_role(self, role: Role) -> list[Mark]:
        return [mark for mark in self.marks if mark.role == role]

    @property
    def first_frame(self) -> int:
        followed = (mark.frame for mark in self.marks if not mark.is_fixed)
        return min(followed, default=self.start)

    @property
    def last_frame(self) -> int:
        """The last that a person has said anything about."""
        marked = (mark.frame for mark in self.marks if not mark.is_fixed)
        return max([self.start, *marked, *(correction.frame for correction in self.corrections)])

    @property
    def numbers(self) -> dict[str, int]:
        """The ids in the sightings, by name. They count targets first, whatever was deleted."""
        followed = [*self.with_role("target"), *self.with_role("holder")]
        return {mark.name: mark.id for mark in numbered([replace(m, id=-1) for m in followed])}

    @property
    def keys(self) -> dict[str, str]:
        """What tells each followed object's sightings from the others', by name."""
        keys: dict[str, str] = {}
        for mark in (mark for mark in self.marks if not mark.is_fixed):
            is_repeat = mark.key in keys.values()
            keys[mark.name] = f"{mark.key}, called {mark.name}" if is_repeat else mark.key
        return keys

    def within(self, size: Size) -> Project:
        """The same, checked against the picture's size."""
        marks = tuple(mark.within(size) for mark in self.marks)
        corrections = tuple(correction_within(own, size) for own in self.corrections)
        return replace(self, marks=marks, corrections=corrections)

    def question(self) -> Question:
        """Without the corrections, which may name what only a source can."""
        numbers, targets = self.numbers, self.with_role("target")
        shelters = {shelter_id(n): own for n, own in enumerate(self.with_role("shelter"))}
        names = {number: name for name, number in numbers.items()}
        return Question(
            targets=tuple(numbers[mark.name] for mark in targets),
            names=names | {key: mark.name for key, mark in shelters.items()},
            starts={numbers[mark.name]: mark.frame for mark in targets},
            shelters={key: mark.region for key, mark in shelters.items() if mark.region},
            model=self.settings.model,
        )

    def describe(self) -> dict[str, Any]:
        """As the .meta.json records it."""
        own = self.settings
        regions = {
            f"{role}s": {m.name: list(m.region.numbers) for m in self.with_role(role) if m.region}
            for role in ("shelter", "zone")
        }
        return {
            "frame": self.first_frame,
            "end": self.end and int(self.end),
            "fps": self.fps and float(self.fps),
            "objects": [mark.to_json() for mark in self.marks if not mark.is_fixed],
            **regions,
            "scale": self.scale and self.scale.to_json(),
            "corrections": [correction_to_json(correction) for correction in self.corrections],
            "model": own.model,
            "segmenter": None if own.segmenter is None else str(own.segmenter),
            "device": own.device,
            "quality": own.quality,
        }


def _flag_of(mark: Mark) -> str:
    return "--holder" if mark.role == "holder" else "--point" if mark.point else "--box"
