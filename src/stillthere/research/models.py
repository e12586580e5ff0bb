"""The models that can be scored on a split: every reasoner, and a tracker that needs pixels."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate
from stillthere.core.seam import Reasoner
from stillthere.core.sightings import FrameSightings
from stillthere.reasoning import make_reasoner, reasoner_names
from stillthere.reasoning.registry import weights_of
from stillthere.research.perceptions import TARGET
from stillthere.research.splits import Split

if TYPE_CHECKING:
    from stillthere.reasoning.learned.files import Trained

_TRACKER = "tracker"
_TOLD_CLASSES = ("heuristic",)


@dataclass(frozen=True, slots=True)
class Model:
    name: str = "belief"
    live: bool = False
    weights: Path | None = None

    def __post_init__(self) -> None:
        names = (*reasoner_names(), _TRACKER)
        is_learned = weights_of(self.name) is not None
        if self.name not in names and not is_learned:
            raise InputError(f"There is no model {self.name!r}.\nChoose from {', '.join(names)}.")
        takes_weights = self.name == _TRACKER or (is_learned and self.name in names)
        if self.weights is not None and not takes_weights:
            raise InputError(f"The model {self.name} takes no weights.\nLeave out --weights.")
        found = trained.network.architecture.model if (trained := self.trained) else self.name
        if self.name in names and found != self.name:
            raise InputError(
                f"{self.weights} has the weights of {found}, not of {self.name}.\n"
                f"Give --model {found}."
            )

    @property
    def trained(self) -> Trained | None:
        if (usual := weights_of(self.name)) is None:
            return None
        from stillthere.reasoning.learned.files import load_weights

        return load_weights(self.weights or usual)

    @property
    def needs_classes(self) -> bool:
        if trained := self.trained:
            return trained.network.architecture.needs_classes
        return self.name in _TOLD_CLASSES

    @property
    def needs_pixels(self) -> bool:
        return self.name == _TRACKER

    @property
    def title(self) -> str:
        """The name, with whatever else tells its results from another's."""
        if self.name != _TRACKER:
            return self.name if self.weights is None else f"{self.name} ({self.weights})"
        return f"{self.name} ({'CSRT, not DaSiamRPN' if self.weights is None else 'DaSiamRPN'})"

    def run(self, frames: Sequence[FrameSightings], split: Split, name: str) -> list[Estimate]:
        """The snitch on every frame of one video. Of the split it reads only the pictures."""
        if self.name == _TRACKER:
            return self._run_tracker(frames, split, name)
        reasoner = self._reasoner()
        rows = map(reasoner.update, frames) if self.live else reasoner.hindsight(frames)
        return [row[TARGET] for row in rows]

    def _reasoner(self) -> Reasoner:
        if (trained := self.trained) is None:
            return make_reasoner(self.name, [TARGET])
        from stillthere.reasoning.learned.reasoner import LearnedReasoner

        return LearnedReasoner([TARGET], trained, own_boxes=True)

    def _run_tracker(
        self, frames: Sequence[FrameSightings], split: Split, name: str
    ) -> list[Estimate]:
        from stillthere.research.pixel_tracker import track_through_gaps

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
