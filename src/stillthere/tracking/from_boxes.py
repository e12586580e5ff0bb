"""Track a whole file of a detector's boxes in one call."""

from __future__ import annotations

from abc import abstractmethod
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import LOST, Estimate, State
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.outputs import AnyPath
from stillthere.core.progress import Progress, no_progress
from stillthere.core.rows import TrackedFrame
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings
from stillthere.formats.box_files import read_boxes
from stillthere.formats.sightings import StoredSightings
from stillthere.reasoning import make_reasoner
from stillthere.reasoning.crowd.associator import MIN_SCORE, Associator
from stillthere.reasoning.crowd.hindsight import solve
from stillthere.reasoning.crowd.whereabouts import MixUps, Moment
from stillthere.results.result import Result
from stillthere.tracking.box_frames import BoxFrames
from stillthere.tracking.box_setup import (
    Shelters,
    check_min_score,
    checked_shelters,
    checked_size,
    shelter_names,
)
from stillthere.tracking.box_stride import Stride

T = TypeVar("T")


def track_detections(
    detections: AnyPath,
    video: AnyPath | None = None,
    *,
    fps: float | None = None,
    size: Sequence[int] | None = None,
    shelters: Shelters = None,
    live: bool = False,
    end: int | None = None,
    detections_format: str | None = None,
    keep_ids: bool = True,
    min_score: float = MIN_SCORE,
    sparse: bool = False,
    progress: Progress | None = None,
) -> Result:
    """Follow every object in a file of boxes, also while it is hidden.

    Args:
        detections: A MOT, COCO, CVAT or CSV file, or a folder of YOLO labels.
        video: The video that they were found in, for the camera's motion and the objects' looks.
        fps: Frames a second, where no video, seqinfo.ini or time column gives them.
        size: The picture's width and height, likewise.
        shelters: Fixed places to hide in, as {name: (x1, y1, x2, y2)}.
        live: Use no later frame for any row.
        end: Stop before this frame.
        detections_format: "mot", "csv", "coco", "cvat" or "yolo", where the file does not tell.
        keep_ids: Keep the file's identities, if it has any.
        min_score: Weaker detections continue an object but never start one.
        sparse: Leave out an object's rows before it arrives and after it is given up.
        progress: Called with a stage's name, the frames done and the total. Raise in it to cancel.
    """
    if end is not None and end < 1:
        raise InputError(f"--end {end} leaves no frames.\nGive the first frame to leave out.")
    check_min_score(min_score)
    picture, footage = checked_size(size), None
    if video is not None:
        from stillthere.video.opening import open_video

        footage = open_video(video, fps)
        if picture not in (None, footage.size):
            raise InputError(f"{video} is not of the size that was given.\nLeave out --size.")
        picture, fps = footage.size, footage.fps
    source = BoxFrames.of(
        read_boxes(detections, detections_format, picture), detections, fps, keep_ids
    )
    table = source.table
    fixed = checked_shelters(shelters, table.size)
    names = {**(table.names if source.has_ids else {}), **shelter_names(fixed)}
    if clash := set(fixed) & set(table.names.values()):
        raise InputError(f"An object is called {clash.pop()!r} too.\nRename the shelter.")

    frames = source.with_video(footage, end, bool(fixed)) if footage else source.boxes(end)
    total = len(source.times[:end])
    stride = Stride(table)
    frames = stride.sample(_reporting(frames, total, progress or no_progress))
    settings = partial(make_reasoner, "belief"), table.size, [*fixed.values()], min_score
    if live:
        steps = list(map(Associator(*settings).update, frames))
        moments, estimates = [step.moment for step in steps], [step.estimates for step in steps]
        mix_ups = [step.mix_ups for step in steps]
    else:
        solution = solve(frames, *settings)
        moments, estimates, mix_ups = (
            solution.moments,
            solution.estimates,
            [{}] * len(solution.moments),
        )

    moments, estimates, mix_ups = stride.fill(moments, estimates, mix_ups, live)
    holders = {key: fixed[name] for key, name in shelter_names(fixed).items()}
    rows = _Frames(moments, estimates, names, holders, sparse, live)
    meta: dict[str, Any] = {
        "source": {"detections": str(detections), "video": video and str(video)},
        "mode": "live" if live else "hindsight",
        "frame_count": len(moments),
        "settings": {
            "model": "belief",
            "shelters": {name: list(box) for name, box in fixed.items()},
            "keep_ids": source.has_ids,
            "min_score": min_score,
            "sparse": sparse,
        },
        "models": {},
        "classes": _classes(moments, source.labels, names),
    }
    seen = _Sightings(moments, source.labels, mix_ups)
    stored = StoredSightings(frames=seen, backwards=(), targets=tuple(rows.lives), names=names)
    return Result(rows, table.size, source.fps, meta, stored)


def _reporting(frames: Iterable[FrameBoxes], total: int, report: Progress) -> Iterator[FrameBoxes]:
    for done, frame in enumerate(frames, 1):
        yield frame
        report("tracking", done, max(total, done))


def _classes(
    moments: Sequence[Moment], labels: Sequence[str], names: Mapping[int, str]
) -> dict[str, str]:
    votes: dict[int, Counter[int]] = defaultdict(Counter)
    for objects in (moment.objects for moment in moments) if labels else ():
        for object_id, kind in zip(objects.id.tolist(), objects.kind.tolist(), strict=True):
            if kind >= 0:
                votes[object_id][kind] += 1
    return {
        names.get(key, str(key)): labels[max(own, key=own.__getitem__)]
        for key, own in votes.items()
    }


class _Made(Sequence[T]):
    """An item for each frame, made when it is asked for."""

    def __init__(self, moments: Sequence[Moment]) -> None:
        self._moments = moments

    @abstractmethod
    def _make(self, position: int) -> T: ...

    def __len__(self) -> int:
        return len(self._moments)

    def __getitem__(self, position: Any) -> Any:
        chosen = range(len(self))[position]
        return [*map(self._make, chosen)] if isinstance(chosen, range) else self._make(chosen)


class _Frames(_Made[TrackedFrame]):
    """The rows. With a row for every object that ever came, a long crowd would not fit at once."""

    def __init__(
        self,
        moments: Sequence[Moment],
        estimates: Sequence[Estimates],
        names: Mapping[int, str],
        holders: Mapping[int, Box],
        sparse: bool,
        live: bool,
    ) -> None:
        super().__init__(moments)
        self._estimates, self._names, self._holders = estimates, names, holders
        self._sparse, self._live = sparse, live
        appearances: dict[int, list[int]] = defaultdict(list)
        for position, found in enumerate(estimates):
            for object_id in found:
                appearances[object_id].append(position)
        self.lives = {key: np.array(appearances[key]) for key in sorted(appearances)}

    def _make(self, position: int) -> TrackedFrame:
        moment, found = self._moments[position], self._estimates[position]
        if self._sparse:
            rows = dict(sorted(found.items()))
        else:
            rows = {
                key: found.get(key) or self._absent(key, position)
                for key, life in self.lives.items()
                if not self._live or life[0] <= position
            }
        return TrackedFrame.from_estimates(
            moment.index, moment.time, rows, self._names, self._holders
        )

    def _absent(self, object_id: int, position: int) -> Estimate:
        """What left the picture stays outside, and what came into it was outside before."""
        life = self.lives[object_id]
        nearest = life[max(int(life.searchsorted(position)) - 1, 0)]
        known = self._estimates[nearest][object_id]
        return known if known.state is State.OUTSIDE else LOST


class _Sightings(_Made[FrameSightings]):
    def __init__(
        self, moments: Sequence[Moment], labels: Sequence[str], mix_ups: Sequence[MixUps]
    ) -> None:
        super().__init__(moments)
        self._labels, self._mix_ups = labels, mix_ups

    def _make(self, position: int) -> FrameSightings:
        return self._moments[position].sightings(None, self._labels, self._mix_ups[position])
