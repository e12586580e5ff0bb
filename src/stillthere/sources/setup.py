"""What a run needs to know of a kind of source."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.frames import Frame
from stillthere.core.masks import Mask
from stillthere.core.prompts import Prompt
from stillthere.core.questions import CrowdSettings
from stillthere.core.rows import Row
from stillthere.core.seam import SteerableSource
from stillthere.sources.settings import Settings
from stillthere.video import Video

Refiner = Callable[[Frame, Row], Mask]
"""Gives a finer mask than the row's own. It gets the frames in order."""


class Setup(ABC):
    """Makes the source for each pass over one video. Only `make` has to be written."""

    classes: Sequence[str] = ()
    """The targets, where it finds them by itself."""
    crowd: CrowdSettings | None = None
    """Set where it gives boxes without identities, so that every object is a target."""
    looks_again: bool = False
    """Whether a second look, backwards from a reveal, can find what the first one missed."""
    is_live: bool = False
    """Set before `open`. Then what it gives for a frame may not depend on a later one."""
    is_corrected: bool = False
    """Set before `open`. Then a person may have spoken of any frame."""
    files: Sequence[Path] = ()
    """What it reads, beside the video."""
    digests: Sequence[str | None] = ()
    """Where the result is that of other boxes and not of the video alone, what tells those."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.names: Mapping[int, str] = {}
        """Of the objects that come with names of their own."""

    @abstractmethod
    def make(self, prompts: Sequence[Prompt], first_free_id: int) -> SteerableSource: ...

    @property
    def is_pointed(self) -> bool:
        """Whether it follows what is pointed at, on any frame."""
        return not self.classes and self.crowd is None

    def open(self, video: Video | None, fps: float | None, has_shelters: bool) -> Video:
        """The frames to go through, given the video that was named, if one was."""
        if video is None:
            raise InputError(
                "No video was given.\nFor example: stillthere track game.mp4 --point X,Y"
            )
        return video

    def load(self) -> None:
        """Load the models now, so that the first `make` is quick."""
        if self.is_pointed:
            self.make((), 1)

    def refiner(self) -> Refiner | None:
        """Where a closer look than tracking takes makes better masks."""
        return None

    def longest_side(self, size: Size) -> int | None:
        """How far pictures may be shrunk before the source sees them."""
        return None

    def describe(self) -> dict[str, Any]:
        """The settings of its own on which the sightings depend, as JSON values."""
        return {}

    def check_end(self) -> None:
        """The run is over: warn of whatever was left unused."""

    def facts(self, video_name: str) -> dict[str, Any]:
        """More for the result's meta file."""
        return {}
