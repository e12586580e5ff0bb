"""A detector's errors, measured on a few videos and then drawn for many that were not rendered.

Each true box gets the outcome of a measured one that was as much covered: missed, given another
class, or found with that error on its edges. An error stays while its object rests, and changes as
often as the measured ones did. The boxes that were on no object are replayed.
"""

from __future__ import annotations

import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stillthere.core.box_arrays import overlaps, sides
from stillthere.core.errors import InputError
from stillthere.detection.equations import Floats, Ints
from stillthere.formats.cater_classes import KINDS, SNITCH_CLASS, Kind
from stillthere.formats.lacater import Labels, Perception, read_labels, read_perception
from stillthere.numerics.assignment import assign
from stillthere.research.splits import PERFECT_PERCEPTION, Split
from stillthere.simulation.cater_labels import covered_shares

MISSED, FOUND, MISNAMED = 0, 1, 2
_COVERED_STEPS = (0.05, 0.3, 0.5, 0.7, 0.85, 0.99)
_LEAST_IOU, _LEAST_IOU_IN_CLASS = 0.5, 0.2


@dataclass(frozen=True, eq=False)
class DetectorErrors:
    """The first three have an entry for each object on each measured frame, sorted by case."""

    cases: Ints
    outcomes: NDArray[np.int8]
    offsets: Floats
    """Of each edge, in the true box's sides."""
    flicker: float
    """How often the answer changes from one frame to the next for an object at rest."""
    strays: tuple[Perception, ...]
    """Each measured video's boxes that were on no object."""

    @classmethod
    def measure(cls, split: Split, detected: Path) -> DetectorErrors:
        """From the videos of a split that a detector's perception folder has."""
        names = [name for name in split.labelled_names() if (detected / f"{name}.pkl").exists()]
        if not names:
            raise InputError(
                f"{detected} has no video of {split.folder}.\n"
                f"Make it with: stillthere detect {split.folder} --detector FILE --limit 20"
            )
        tables, changes, strays = [], [], []
        for name in names:
            labels = read_labels(split.labels_path(name))
            perfect = read_perception(split.folder / PERFECT_PERCEPTION / f"{name}.pkl")
            cases = _cases(labels, perfect)
            outcomes, offsets, stray = _compared(labels, read_perception(detected / f"{name}.pkl"))
            tables.append((cases.ravel(), outcomes.ravel(), offsets.reshape(-1, 4)))
            changed = _changes(np.dstack([outcomes, offsets]))
            changes.append(changed[~_is_new(labels, cases) & (outcomes != MISSED)])
            strays.append(stray)
        cases, outcomes, offsets = map(np.concatenate, zip(*tables, strict=True))
        order, at_rest = np.argsort(cases, kind="stable"), np.concatenate(changes)
        flicker = float(at_rest.sum() / max(len(at_rest), 1))
        return cls(cases[order], outcomes[order], offsets[order], flicker, tuple(strays))

    def draw(self, labels: Labels, perfect: Perception, name: str) -> Perception:
        """What the detector might make of a video. An error stays while its object is at rest."""
        random = np.random.default_rng(zlib.crc32(name.encode()))
        cases, true_classes = _cases(labels, perfect), _class_ids(labels)
        first, end = (np.searchsorted(self.cases, cases, side) for side in ("left", "right"))
        drawn = first + (random.random(cases.shape) * (end - first)).astype(int)
        is_fresh = _is_new(labels, cases) | (random.random(cases.shape) < self.flicker)
        drawn_on = np.maximum.accumulate(is_fresh * np.arange(len(cases))[:, None])
        drawn = np.take_along_axis(drawn, drawn_on, axis=0).clip(max=len(self.cases) - 1)

        # A case that was never measured is left as perfect perception has it.
        is_measured = end > first
        outcomes = np.where(is_measured, self.outcomes[drawn], cases % 2)
        offsets = self.offsets[drawn] * is_measured[..., None]
        boxes = np.rint(labels.boxes + offsets * np.tile(sides(labels.boxes), 2))
        mistaken_for = random.choice(np.delete(range(len(KINDS)), SNITCH_CLASS), len(true_classes))
        classes = np.where(outcomes == MISNAMED, mistaken_for, true_classes)
        strays = self.strays[random.integers(len(self.strays))]
        shown = outcomes != MISSED
        return Perception(
            [
                np.vstack([b[s], more])
                for b, s, more in zip(boxes, shown, strays.boxes, strict=True)
            ],
            [
                np.append(c[s], more)
                for c, s, more in zip(classes, shown, strays.classes, strict=True)
            ],
        )


def _class_ids(labels: Labels) -> Ints:
    return np.array([Kind.named(name).class_id for name in labels.names])


def _cases(labels: Labels, perfect: Perception) -> Ints:
    """Frames x objects: how hard each is to see. Odd where perfect perception has it."""
    frames = np.repeat(np.arange(len(labels.boxes)), [len(boxes) for boxes in perfect.boxes])
    is_same = (np.abs(labels.boxes[frames] - np.vstack(perfect.boxes)[:, None]) <= 1).all(axis=2)
    is_listed = np.zeros(labels.boxes.shape[:2], bool)
    np.logical_or.at(is_listed, frames, is_same)
    # What stands lower in the picture is nearer. A held object is under whatever is over it.
    distances = np.where(is_listed, -labels.boxes[..., 3], np.inf)
    covered = covered_shares(labels.boxes, distances, can_cover=is_listed)
    is_snitch = _class_ids(labels) == SNITCH_CLASS
    return 4 * np.digitize(covered, _COVERED_STEPS) + 2 * is_snitch + is_listed


def _changes(values: Floats) -> NDArray[np.bool_]:
    return np.asarray(np.diff(values, axis=0, prepend=np.nan).any(axis=2))


def _is_new(labels: Labels, cases: Ints) -> NDArray[np.bool_]:
    return _changes(np.dstack([labels.boxes, cases]))


def _compared(labels: Labels, seen: Perception) -> tuple[NDArray[np.int8], Floats, Perception]:
    outcomes = np.full(labels.boxes.shape[:2], MISSED, np.int8)
    offsets, strays = np.zeros(labels.boxes.shape), Perception([], [])
    true_classes = _class_ids(labels)
    for frame, (boxes, classes) in enumerate(zip(seen.boxes, seen.classes, strict=True)):
        true, alike = labels.boxes[frame], true_classes[:, None] == classes
        fit = overlaps(true, boxes)
        # Another object that is taken for the snitch misleads as a stray box does.
        allowed = np.where(alike, fit >= _LEAST_IOU_IN_CLASS, fit >= _LEAST_IOU)
        allowed &= alike | (classes != SNITCH_CLASS)
        pairs = assign(allowed * (fit + alike), maximize=True)
        objects, found = (side[allowed[pairs]] for side in pairs)
        outcomes[frame, objects] = np.where(alike[objects, found], FOUND, MISNAMED)
        offsets[frame, objects] = (boxes[found] - true[objects]) / np.tile(sides(true[objects]), 2)
        strays.boxes.append(np.delete(boxes, found, axis=0))
        strays.classes.append(np.delete(classes, found))
    return outcomes, offsets, strays
