"""What an export may be told, and the rows that this leaves."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from stillthere.core.errors import InputError
from stillthere.core.estimates import State

if TYPE_CHECKING:
    from stillthere.core.boxes import Size
    from stillthere.core.masks import Mask
    from stillthere.core.rows import Row, TrackedFrame
    from stillthere.results.result import Result

SEGMENTATIONS = ("masks", "polygons", "none")


@dataclass(frozen=True, slots=True)
class Options:
    """`Result.export` describes them."""

    visible_only: bool = False
    min_confidence: float = 0.0
    clip: bool = False
    segmentation: str | None = None
    whole: bool = False
    every: int = 1
    val: float = 0.2
    video: Any = None

    @classmethod
    def of(cls, given: Mapping[str, Any], taken: Collection[str], what: str) -> Options:
        """`what` is the format, which has the options `taken`. None stands for the default."""
        given = {key: value for key, value in given.items() if value is not None}
        for key in given:
            if key not in (own.name for own in fields(cls)):
                raise InputError(f"Exports have no option {key!r}.\n{_choices(taken, what)}")
            if key not in taken and given[key] is not False:
                raise InputError(f"{_flag(key)} does not go with {what}.\n{_choices(taken, what)}")
        return cls(**given)

    def __post_init__(self) -> None:
        least, every, val = self.min_confidence, self.every, self.val
        rules = {
            "min_confidence": (isinstance(least, Real) and 0 <= least <= 1, "a number from 0 to 1"),
            "every": (isinstance(every, Integral) and every >= 1, "a whole number from 1"),
            "val": (isinstance(val, Real) and 0 <= val < 1, "a share from 0 to under 1"),
            "segmentation": (
                self.segmentation in (None, *SEGMENTATIONS),
                "masks, polygons or none",
            ),
        }
        for key, (is_good, form) in rules.items():
            if not is_good:
                raise InputError(f"{_flag(key)} is {getattr(self, key)!r}.\nGive {form}.")

    def segmentation_of(self, result: Result, usual: str = "none") -> str:
        """What was asked for must be there. What is only usual need not be."""
        if self.segmentation is None and not self.whole:
            return usual if usual != "none" and result.has_masks else "none"
        if self.segmentation == "none":
            return "none"
        require_masks(result)
        return self.segmentation or ("polygons" if usual == "none" else usual)

    def mask_of(self, row: Row) -> Mask | None:
        return row.whole_mask if self.whole else row.mask

    def masks_of(self, result: Result) -> dict[tuple[int, str], Mask]:
        """By frame and target."""
        return {(row.frame, row.target): own for row in result.rows() if (own := self.mask_of(row))}

    def rows_of(self, frame: TrackedFrame, size: Size | None) -> Iterator[Row]:
        for row in frame.rows:
            if row.box is None or row.confidence < self.min_confidence:
                continue
            if row.state is State.VISIBLE or not self.visible_only:
                box = row.box.clipped(require_size(size)) if self.clip else row.box
                if box.area:
                    yield replace(row, box=box)

    def applied(self, result: Result) -> Result:
        if not (self.visible_only or self.min_confidence or self.clip):
            return result
        frames = [replace(f, rows=tuple(self.rows_of(f, result.size))) for f in result.frames]
        return replace(result, frames=frames)


def require_masks(result: Result) -> None:
    if not result.has_masks:
        raise InputError(
            "This result has no masks.\nTrack again with --box or --point (for a project, first "
            "delete its .sightings folder), and keep the .masks.gz and .meta.json beside the rows."
        )


def require_size(size: Size | None) -> Size:
    if size is None:
        raise InputError(
            "This result does not say how large its picture is.\n"
            "Keep its .meta.json beside it, or track again with the video or --size."
        )
    return size


def _flag(key: str) -> str:
    return f"--{key.replace('_', '-')}"


def _choices(taken: Collection[str], what: str) -> str:
    return (
        f"The options of {what} are {', '.join(map(_flag, taken))}." if taken else "Leave it out."
    )
