"""One run's whole description."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath
from stillthere.core.prompts import Correction
from stillthere.reasoning import make_reasoner
from stillthere.tracking.loop import Settings
from stillthere.tracking.pointing import Pointing, checked_corrections


@dataclass(frozen=True, slots=True)
class Job:
    """What to track, in which frames, and how. Making one checks all that needs no picture."""

    video: AnyPath
    pointing: Pointing
    frame: int = 0
    end: int | None = None
    live: bool = False
    fps: float | None = None
    settings: Settings = field(default_factory=Settings)
    corrections: tuple[Correction, ...] = ()

    def __post_init__(self) -> None:
        if self.frame < 0:
            raise InputError(f"--frame {self.frame} is before the start.\nFrames count from 0.")
        if self.end is not None and self.end <= self.frame:
            raise InputError(
                f"--end {self.end} leaves nothing to track from --frame {self.frame}.\n"
                f"It stops before that frame, so make it at least {self.frame + 1}."
            )
        make_reasoner(self.settings.model, self.pointing.targets)

    def within(self, size: Size) -> Job:
        """The same job, checked against the picture's size."""
        corrections = checked_corrections(self.corrections, self.pointing.targets, size)
        return replace(self, pointing=self.pointing.within(size), corrections=corrections)

    def describe(self, source: str) -> dict[str, Any]:
        """The job as the .meta.json records it."""
        settings = {
            "frame": self.frame,
            "end": self.end,
            "fps": self.fps,
            "objects": self.pointing.to_json(),
            "corrections": [asdict(correction) for correction in self.corrections],
            **self.settings.to_json(),
        }
        # Through JSON, so that it equals the same description read back from a file.
        settings = json.loads(json.dumps(settings, default=lambda number: number.item()))
        return {
            "source": source,
            "mode": "live" if self.live else "hindsight",
            "settings": settings,
        }
