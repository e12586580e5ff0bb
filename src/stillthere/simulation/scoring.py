"""How well a tracker followed the ball of a game while it was hidden."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate, State
from stillthere.simulation.truth import Truth

# Below this, a named holder's box is not of the true holder, even if it is of no other cup.
_LEAST_IOU = 0.25


@dataclass(frozen=True, eq=False)
class GameScore:
    """One tracker on one game."""

    right: dict[int, bool]
    """By hidden frame: whether the holder was the right one, with the box's centre in it."""
    confidences: NDArray[np.float64]
    """On the hidden frames where the tracker gave a box."""
    hits: NDArray[np.bool_]
    """On the same frames, what `confidence` predicts: that the centre was in the true holder."""

    @property
    def hidden_frames(self) -> int:
        return len(self.right)

    @property
    def right_frames(self) -> int:
        return sum(self.right.values())

    @property
    def share_right(self) -> float:
        """NaN if the ball is never hidden."""
        return self.right_frames / self.hidden_frames if self.right else float("nan")

    @property
    def right_at_end(self) -> bool:
        """On the last hidden frame, just before the reveal."""
        return bool(self.right) and self.right[max(self.right)]


def score_game(
    truth: Sequence[Truth],
    estimates: Sequence[Estimate],
    holder_boxes: Sequence[Mapping[int, Box]],
) -> GameScore:
    """Score the ball's estimates. `holder_boxes` has each frame's boxes by the tracker's ids."""
    return _score(truth, estimates, holder_boxes, _is_in_holder, _names_the_holder)


def score_hiding(
    truth: Sequence[Truth],
    estimates: Sequence[Estimate],
    holder_boxes: Sequence[Mapping[int, Box]],
) -> GameScore:
    """Score a hiding scene. Any named holder will do, if the state is hidden and the box a hit."""
    return _score(truth, estimates, holder_boxes, _is_in_holder_or_target, _names_any_holder)


def _score(
    truth: Sequence[Truth],
    estimates: Sequence[Estimate],
    holder_boxes: Sequence[Mapping[int, Box]],
    is_hit: Callable[[Box, Truth], bool],
    is_named: Callable[[Estimate, Mapping[int, Box], Truth], bool],
) -> GameScore:
    if not len(truth) == len(estimates) == len(holder_boxes):
        raise InputError(
            f"The game has {len(truth)} frames, but there are estimates for {len(estimates)} "
            f"and holders' boxes for {len(holder_boxes)}. Give one of each for every frame."
        )
    right, confidences, hits = {}, [], []
    for frame, (true, estimate) in enumerate(zip(truth, estimates, strict=True)):
        if not true.state.is_hidden:
            continue
        hit = estimate.box is not None and is_hit(estimate.box, true)
        right[frame] = hit and is_named(estimate, holder_boxes[frame], true)
        if estimate.box is not None:
            confidences.append(estimate.confidence)
            hits.append(hit)
    return GameScore(right, np.array(confidences, float), np.array(hits, bool))


def calibration_error(scores: Iterable[GameScore], bins: int = 10) -> float:
    """The expected gap between `confidence` and the share of hits, over bins of equal width.

    NaN if no hidden frame has a box.
    """
    scored = [score for score in scores if len(score.hits)]
    if not scored:
        return float("nan")
    confidences = np.concatenate([score.confidences for score in scored])
    hits = np.concatenate([score.hits for score in scored])
    bin_of = np.clip((confidences * bins).astype(int), 0, bins - 1)
    return float(np.abs(np.bincount(bin_of, weights=confidences - hits)).sum() / len(hits))


def last_seen_share(truth: Sequence[Truth]) -> float:
    """The share of hidden frames on which the last seen box has its centre in the holder."""
    hits, last_seen = [], None
    for true in truth:
        if true.state is State.VISIBLE:
            last_seen = true.box
        elif true.state.is_hidden:
            hits.append(last_seen is not None and _is_in_holder(last_seen, true))
    return sum(hits) / len(hits) if hits else float("nan")


def _is_in_holder(box: Box, true: Truth) -> bool:
    return true.boxes[true.holders[0]].contains(*box.center)


def _is_in_holder_or_target(box: Box, true: Truth) -> bool:
    return _is_in_holder(box, true) or (true.box is not None and true.box.contains(*box.center))


def _names_any_holder(estimate: Estimate, _boxes: Mapping[int, Box], _true: Truth) -> bool:
    return estimate.state.is_hidden and bool(estimate.holders)


def _names_the_holder(estimate: Estimate, boxes: Mapping[int, Box], true: Truth) -> bool:
    """Whether the innermost named holder with a box fits a true one better than any other cup."""
    named = next((boxes[holder] for holder in estimate.holders if holder in boxes), None)
    if named is None:
        return False
    accepted = set(true.holders)
    # A hand in front of the right cup does hide the ball. So does another cup, but naming that
    # one is the very mistake that the game is about.
    if true.cover is not None and true.cover not in true.cups:
        accepted.add(true.cover)
    fit = max(named.iou(true.boxes[name]) for name in accepted)
    rivals = (named.iou(true.boxes[cup]) for cup in true.cups if cup not in accepted)
    return fit >= _LEAST_IOU and fit > max(rivals, default=0.0)
