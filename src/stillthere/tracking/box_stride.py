"""Files from a detector that was run on every nth frame only."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import replace

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.camera import CameraMotion
from stillthere.core.estimates import Estimate
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.seam import Estimates
from stillthere.formats.box_table import BoxTable
from stillthere.reasoning.crowd.whereabouts import MixUps, Moment

FEWEST_FRAMES = 6
"""With boxes on fewer frames than this, an even spacing may be chance."""


class Stride:
    """Keeps the frames that nobody looked at from counting as frames where all were missed."""

    def __init__(self, table: BoxTable) -> None:
        frames = np.unique([entry.frame for entry in table.entries])
        self._first, self._step = 0, 1
        if len(frames) >= FEWEST_FRAMES:
            self._first, self._step = int(frames[0]), int(np.gcd.reduce(np.diff(frames)))
        self._skipped: list[list[tuple[int, float]]] = []

    def sample(self, frames: Iterable[FrameBoxes]) -> Iterator[FrameBoxes]:
        camera = None
        for frame in frames:
            camera = _then(camera, frame.camera)
            if frame.index > self._first and (frame.index - self._first) % self._step:
                self._skipped[-1].append((frame.index, frame.time))
            else:
                self._skipped.append([])
                yield replace(frame, camera=camera)
                camera = None

    def fill(
        self, moments: list[Moment], estimates: list[Estimates], mix_ups: list[MixUps], live: bool
    ) -> tuple[list[Moment], list[Estimates], list[MixUps]]:
        """With the skipped frames put back: boxes go on as before, or towards the next ones."""
        filled: tuple[list[Moment], list[Estimates], list[MixUps]] = [], [], []
        for at, (moment, found) in enumerate(zip(moments, estimates, strict=True)):
            filled[0].append(moment)
            filled[1].append(found)
            filled[2].append(mix_ups[at])
            other = max(at - 1, 0) if live or at + 1 == len(moments) else at + 1
            for index, time in self._skipped[at]:
                share = (index - moment.index) / (moments[other].index - moment.index or 1)
                moved = {
                    key: _moved(own, estimates[other].get(key), share) for key, own in found.items()
                }
                filled[0].append(replace(moment, index=index, time=time, camera=None))
                filled[1].append(moved)
                filled[2].append({})
        return filled


def _moved(estimate: Estimate, other: Estimate | None, share: float) -> Estimate:
    if estimate.box is None or other is None or other.box is None:
        return estimate
    start, end = np.array(estimate.box), np.array(other.box)
    between = Box(*(start + (end - start) * share).tolist())
    # Sizes that were extrapolated could turn a box inside out.
    sized = between if share >= 0 else estimate.box
    return replace(estimate, box=Box.around(*between.center, sized.width, sized.height))


def _then(first: CameraMotion | None, second: CameraMotion | None) -> CameraMotion | None:
    if first is None or second is None:
        return first or second
    matrix = np.reshape(second, (2, 3)) @ np.reshape([*first, 0, 0, 1], (3, 3))
    return CameraMotion(*matrix.ravel().tolist())
