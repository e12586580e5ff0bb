"""Which models and inputs give the sightings, and which reasoner takes them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError, refuse
from stillthere.core.outputs import AnyPath
from stillthere.core.prompts import Prompt
from stillthere.core.seam import Source

MakeSource = Callable[[Sequence[Prompt], int], Source]
"""Called with what was pointed at, and the first id that it may give to what it finds."""

_FLAGS = {"classes": "--target", "keep_ids": "--ignore-ids", "sparse": "--dense"}
_FOR_PIXELS = ("segmenter", "quality")
_FOR_DETECTORS = ("classes", "backbone")
_FOR_BOXES = ("detections_format", "keep_ids", "size", "count", "stride", "sparse")
_FOR_TABLES = ("first_frame", "score_scale")
SCORE_SCALES = ("probability", "percent", "log-odds")


@dataclass(frozen=True, slots=True)
class Settings:
    """Making one checks all that needs no file."""

    model: str = "belief"
    segmenter: AnyPath | None = None
    device: str = "auto"
    quality: str = "default"
    source: MakeSource | str | None = None
    detector: Any = None
    """A taught detector, its file, or a function from an image to boxes."""
    classes: tuple[str, ...] = ()
    """Those of the detector to follow."""
    backbone: AnyPath | None = None
    min_score: float | None = None
    detections: Any = None
    """A file or a DataFrame of boxes, or a function from an image to boxes."""
    detections_format: str | None = None
    keep_ids: bool = True
    size: Size | None = None
    count: int | None = None
    stride: int | None = None
    sparse: bool = True
    first_frame: int | None = None
    """The number that the detections have for frame 0."""
    score_scale: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "size", checked_size(self.size))
        check_min_score(self.min_score)
        for name in ("count", "stride"):
            check_whole(getattr(self, name), f"--{name}", 1)
        check_whole(self.first_frame, "--first-frame", 0)
        if self.score_scale not in (None, *SCORE_SCALES):
            known = ", ".join(SCORE_SCALES)
            raise InputError(f"There is no --score-scale {self.score_scale!r}.\nUse {known}.")
        if self.detections is None or callable(self.detections):
            self._refuse(_FOR_TABLES, "needs a file of --detections")
        if not isinstance(self.model, str):
            raise InputError(f"The model is {self.model!r}.\nGive a reasoner's name, as text.")
        if self.detector is None:
            self._refuse(_FOR_DETECTORS, "needs --detector")
        else:
            self._refuse((*_FOR_PIXELS, "detections", "source"), "does not go with --detector")
        if self.detections is not None:
            self._refuse((*_FOR_PIXELS, "source"), "does not go with --detections")
        else:
            scored = () if self.detector is not None else ("min_score",)
            self._refuse((*_FOR_BOXES, *scored), "needs --detections")

    def chosen(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        own = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            field.name: value
            for field, value in own
            if value is not None and (field.default is None or value != field.default)
        }

    def _refuse(self, names: Sequence[str], cause: str) -> None:
        chosen = self.chosen()
        refuse({_FLAGS.get(n, f"--{n.replace('_', '-')}"): n in chosen for n in names}, cause)


def check_whole(number: Any, flag: str, least: int) -> None:
    is_whole = isinstance(number, Integral) and not isinstance(number, bool)
    if number is not None and not (is_whole and least <= number < 2**31):
        raise InputError(f"{flag} {number!r} is not a whole number from {least} up.\nGive one.")


def check_min_score(score: object) -> None:
    if score is not None and not (isinstance(score, Real) and 0 <= float(score) <= 1):
        raise InputError(f"The least score is {score}.\nGive --min-score a number from 0 to 1.")


def checked_size(size: Any) -> Size | None:
    if size is None:
        return None
    try:
        checked = Size(*map(int, size))
    except (TypeError, ValueError, OverflowError):
        checked = Size(0, 0)
    if not 0 < min(checked) <= max(checked) < 10**6:
        raise InputError(f"The size {size} is not a width and a height.\nFor example: 1920x1080.")
    return checked
