"""How well a result agrees with labels."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from stillthere.core.box_arrays import Floats, overlaps
from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.rows import Row
from stillthere.numerics.assignment import assign
from stillthere.results.labels import Label, Labels
from stillthere.results.tracking_metrics import (
    RIGHT_IOU,
    ROUNDING,
    Comparison,
    hota,
    idf1,
    pair_totals,
)

if TYPE_CHECKING:
    from stillthere.results.result import Result

MISSED = "missed"

Judged = tuple[list[Label], list[Row]]


@dataclass(frozen=True, slots=True)
class Agreement:
    """Over some labelled boxes. One that has no box to compare with has an IoU of 0."""

    boxes: int
    iou: float
    """The mean."""
    right: float
    """The share with an IoU of 0.5 or more."""


@dataclass(frozen=True)
class Score:
    """Every figure is from 0 to 1. The last four are None if the labels have no identities."""

    frames: int
    overall: Agreement
    by_state: dict[str, Agreement]
    """By the label's state, or else the row's. "missed" has the labels with neither."""
    hota: float | None = None
    det_a: float | None = None
    ass_a: float | None = None
    idf1: float | None = None

    def __str__(self) -> str:
        lines = [f"{'state':<10}{'boxes':>8}{'IoU':>8}{'right':>9}"]
        for name, each in {**self.by_state, "all": self.overall}.items():
            lines.append(f"{name:<10}{each.boxes:>8}{each.iou:>8.3f}{each.right:>9.1%}")
        lines.append(f"{self.frames} frames compared; right is an IoU of {RIGHT_IOU} or more")
        named = {"HOTA": self.hota, "DetA": self.det_a, "AssA": self.ass_a, "IDF1": self.idf1}
        figures = [
            f"{name} {100 * value:.2f}" for name, value in named.items() if value is not None
        ]
        return "\n".join([*lines, "  ".join(figures)]).rstrip()

    def to_json(self) -> dict[str, Any]:
        return asdict(self)


def score(result: Result, labels: Labels) -> Score:
    """Each labelled object is compared with the target of its name, or else its best match."""
    judged = list(_judged(result, labels))
    if not any(own for own, _ in judged):
        raise InputError("The labels have no boxes.\nName a file with the true boxes.")
    ious = [_ious([each.box for each in own], rows) for own, rows in judged]
    if any(each.name is None for own, _ in judged for each in own):
        pairings = [dict(zip(*assign(each, maximize=True), strict=True)) for each in ious]
        return Score(len(judged), *_agreements(judged, ious, pairings))
    truths = _numbered(str(each.name) for own, _ in judged for each in own)
    tracks = _numbered(result.targets)
    shape, frames = (len(truths), len(tracks)), []
    for (own, rows), each in zip(judged, ious, strict=True):
        boxed = [at for at, row in enumerate(rows) if row.box]
        labelled = np.array([truths[str(label.name)] for label in own], int)
        tracked = np.array([tracks[rows[at].target] for at in boxed], int)
        frames.append(Comparison(labelled, tracked, each[:, boxed]))
    partners = _partners(truths, tracks, pair_totals(frames, [f.ious for f in frames], shape))
    pairings = []
    for own, rows in judged:
        places = {row.target: at for at, row in enumerate(rows)}
        names = (partners.get(str(label.name)) for label in own)
        pairings.append({at: places[name] for at, name in enumerate(names) if name in places})
    agreements = _agreements(judged, ious, pairings)
    return Score(len(judged), *agreements, *hota(frames, shape), idf1(frames, shape))


def _judged(result: Result, labels: Labels) -> Iterator[Judged]:
    untracked = dict(labels.by_frame)
    for frame in result.frames:
        if frame.index in labels.judged:
            own, rows = untracked.pop(frame.index, []), list(frame.rows)
            yield own, _less_forgiven(rows, own, labels.ignored.get(frame.index, []))
    yield from ((own, []) for own in untracked.values())


def _less_forgiven(rows: list[Row], own: list[Label], ignored: list[tuple[Box, bool]]) -> list[Row]:
    if not ignored:
        return rows
    truths = [*((label.box, False) for label in own), *ignored]
    ious = _ious([box for box, _ in truths], rows)
    ious[ious < RIGHT_IOU - ROUNDING] = 0
    pairs = zip(*assign(ious, maximize=True), strict=True)
    forgiven = {at for truth, at in pairs if truths[truth][1] and ious[truth, at]}
    return [row for at, row in enumerate(rows) if at not in forgiven]


def _ious(boxes: Sequence[Box], rows: Sequence[Row]) -> Floats:
    tracked = [row.box or (0, 0, 0, 0) for row in rows]
    return overlaps(*(np.array(each, float).reshape(-1, 4) for each in (boxes, tracked)))


def _numbered(names: Any) -> dict[str, int]:
    return {name: number for number, name in enumerate(dict.fromkeys(names))}


def _partners(truths: dict[str, int], tracks: dict[str, int], totals: Floats) -> dict[str, str]:
    """Each object's target. Numbers are given out in any order, so only words pair by name."""
    named = {name: name for name in truths if name in tracks and not name.isdigit()}
    objects, targets = ([name for name in side if name not in named] for side in (truths, tracks))
    free = totals[np.ix_([truths[name] for name in objects], [tracks[name] for name in targets])]
    pairs = zip(*assign(free, maximize=True), strict=True)
    return named | {objects[one]: targets[two] for one, two in pairs}


def _agreements(
    judged: Sequence[Judged], ious: Sequence[Floats], pairings: Sequence[dict[int, int]]
) -> tuple[Agreement, dict[str, Agreement]]:
    found: dict[str, list[float]] = defaultdict(list)
    for (own, rows), each, pairing in zip(judged, ious, pairings, strict=True):
        for at, label in enumerate(own):
            partner = pairing.get(at)
            state = label.state or (MISSED if partner is None else rows[partner].state)
            found[str(state)].append(0.0 if partner is None else each[at, partner])
    by_state = {str(name): _agreement(found[name]) for name in (*State, MISSED) if name in found}
    return _agreement([iou for own in found.values() for iou in own]), by_state


def _agreement(ious: list[float]) -> Agreement:
    is_right = np.array(ious) >= RIGHT_IOU - ROUNDING
    return Agreement(len(ious), float(np.mean(ious)), float(is_right.mean()))
