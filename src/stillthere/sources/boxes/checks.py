"""A table's boxes are checked against their picture, and its scores against their scale."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator

import numpy as np

from stillthere.core.box_arrays import Floats
from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.formats.box_records import STATES, Block, Entries

SCORE_OVERSHOOT = 0.1
"""Rounding, and the fusing of boxes, can lift a probability this far above 1."""
LARGEST_SHARE = 1.5
SAME_SHAPE = 0.02
OUTSIDE_WARNING_SHARE = 0.25

_IS_HIDDEN = np.array([bool(state and state.is_hidden) for state in STATES])
_SCALES: dict[str, Callable[[Floats], Floats]] = {
    "probability": lambda scores: scores.clip(0, 1),
    "percent": lambda scores: (scores / 100).clip(0, 1),
    "log-odds": lambda scores: (1 + np.tanh(scores / 2)) / 2,
}


def measured(block: Block) -> Block:
    """Boxes that the file calls hidden were guesses, and not detections."""
    return block[~_IS_HIDDEN[block["state"]]]


def measured_blocks(entries: Entries) -> Iterator[Block]:
    return (block for block in map(measured, entries.records.blocks()) if len(block))


def warn_of_unseen(entries: Entries, name: object) -> None:
    """An object whose every box is marked as hidden gets no rows."""
    seen, hidden = set[int](), set[int]()
    for block in entries.records.blocks():
        is_hidden = _IS_HIDDEN[block["state"]]
        hidden.update(block["id"][is_hidden].tolist())
        seen.update(block["id"][~is_hidden].tolist())
    if count := len(hidden - seen):
        warnings.warn(
            f"{name}: {count} of its objects are marked as occluded or hidden on every frame, "
            "and are left out. Mark each as in view on at least one.",
            stacklevel=2,
        )


def score_reader(entries: Entries, name: object, scale: str | None) -> Callable[[Floats], Floats]:
    """What turns the file's scores into probabilities. Their scale is never guessed."""
    if scale is not None:
        return _SCALES[scale]
    # MOT has no empty cell, so trackers fill the column with one of these.
    for filler in (-1, 0):
        if all((block["score"] == filler).all() for block in measured_blocks(entries)):
            return np.ones_like
    for block in measured_blocks(entries):
        for record in block[(block["score"] < 0) | (block["score"] > 1 + SCORE_OVERSHOOT)][:1]:
            raise InputError(
                f"{name}, {entries.place(int(record['place']))}: the score {record['score']:g} is "
                "not from 0 to 1.\nMend it, or say what the scores are with --score-scale percent, "
                "log-odds, or probability to clip them."
            )
    return _SCALES["probability"]


def pixel_factors(entries: Entries, name: object, stated: Size | None, size: Size | None) -> Floats:
    """What makes the file's boxes pixels of the picture. `stated` is the size that it gives."""
    factors = np.ones(2)
    largest = max((block["box"].max() for block in measured_blocks(entries)), default=None)
    if largest is not None and largest <= LARGEST_SHARE:
        if size is None:
            raise InputError(
                f"The boxes in {name} are shares of a picture of unknown size.\n"
                "Give the video too, or --size WIDTHxHEIGHT."
            )
        factors = np.array(size, float)
    elif stated and size and stated != size:
        factors = np.divide(size, stated)
        cause = (
            f"{name} is about pictures of {stated.width}x{stated.height}, but the video is "
            f"{size.width}x{size.height}"
        )
        if abs(factors[0] / factors[1] - 1) > SAME_SHAPE:
            raise InputError(f"{cause}.\nCheck that the two belong together, and the rotation.")
        warnings.warn(f"{cause}. Its boxes are scaled to fit.", stacklevel=2)
    if size is not None:
        _check_inside(entries, name, np.tile(factors, 2), size)
    return np.tile(factors, 2)


def _check_inside(entries: Entries, name: object, factors: Floats, size: Size) -> None:
    outside = count = 0
    for block in measured_blocks(entries):
        boxes = block["box"] * factors
        outside += int(((boxes[:, :2] >= size) | (boxes[:, 2:] <= 0)).any(axis=1).sum())
        count += len(block)
    where = f"boxes in {name} lie outside the picture ({size.width}x{size.height})"
    mend = "Check that they are in pixels of this video, upright, and check --size."
    if outside == count > 0:
        raise InputError(f"All the {where}.\n{mend}")
    if outside > OUTSIDE_WARNING_SHARE * count:
        warnings.warn(f"{outside} of the {count} {where}. {mend}", stacklevel=3)
