"""The models that can be scored on a split: every reasoner, and a tracker that needs pixels."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate
from stillthere.core.sightings import FrameSightings
from stillthere.lab.perceptions import TARGET
from stillthere.lab.splits import Split
from stillthere.reasoning import make_reasoner, reasoner_names

_TRACKER = "tracker"
_TOLD_CLASSES = ("heuristic",)


@dataclass(frozen=True, slots=True)
class Model:
    name: str = "belief"
    live: bool = False
    weights: Path | None = None

    def __post_init__(self) -> None:
        names = (*reasoner_names(), _TRACKER)
        if self.name not in names:
            raise InputError(f"There is no model {self.name!r}.\nChoose from {', '.join(names)}.")
        if self.weights is not None and self.name != _TRACKER:
            raise InputError(f"The model {self.name} takes no weights.\nLeave out --weights.")

    @property
    def needs_classes(self) -> bool:
        return self.name in _TOLD_CLASSES

    @property
    def needs_pixels(self) -> bool:
        return self.name == _TRACKER

    @property
    def title(self) -> str:
        """The name, with whatever else tells its results from another's."""
        if self.name != _TRACKER:
            return self.name
        return f"{self.name} ({'CSRT, not DaSiamRPN' if self.weights is None else 'DaSiamRPN'})"

    def run(self, frames: Sequence[FrameSightings], split: Split, name: str) -> list[Estimate]:
        """The snitch on every frame of one video. Of the split it reads only the pictures."""
        if self.name == _TRACKER:
            return self._run_tracker(frames, split, name)
        reasoner = make_reasoner(self.name, [TARGET])
        rows = map(reasoner.update, frames) if self.live else reasoner.hindsight(frames)
        return [row[TARGET] for row in rows]

    def _run_tracker(
        self, frames: Sequence[FrameSightings], split: Split, name: str
    ) -> list[Estimate]:
        from stillthere.lab.pixel_tracker import track_through_gaps

        video = split.open_video(name)
        if video.size != frames[0].size:
            raise InputError(
                f"{video.path} is {video.size.width}x{video.size.height}, which is not the size "
                "that LA-CATER's boxes refer to.\nUse the split's own videos."
            )
        with closing(video.frames(end=len(frames))) as pictures:
            images = (picture.image for picture in pictures)
            estimates = track_through_gaps(frames, images, TARGET, self.weights)
        if len(estimates) < len(frames):
            raise InputError(
                f"{video.path} is short: it has {len(estimates)} of {len(frames)} frames.\n"
                "Copy or render it again."
            )
        return estimates
