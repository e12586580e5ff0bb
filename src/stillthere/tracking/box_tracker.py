"""Object permanence for a detector's boxes, one update a frame."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.core.frames import Frame, Image
from stillthere.core.rows import TrackedFrame
from stillthere.core.sightings import FrameSightings
from stillthere.formats.rows import join_holders
from stillthere.reasoning import make_reasoner
from stillthere.reasoning.crowd.associator import MIN_SCORE, Associator
from stillthere.reasoning.crowd.steps import Step
from stillthere.sources.given_boxes import class_names, given_boxes, is_supervision, sole_result
from stillthere.sources.settings import check_min_score, check_whole, checked_size
from stillthere.tracking.marks import Places, marks_of
from stillthere.tracking.project import Project

if TYPE_CHECKING:
    from stillthere.sources.pictures import Pictures

_STATE_NAMES = {state: state.value for state in State}


@dataclass(frozen=True, slots=True)
class TrackedBoxes:
    """The objects that have a box on one frame, with the fields of `supervision.Detections`."""

    xyxy: NDArray[np.float64]
    confidence: NDArray[np.float64]
    class_id: NDArray[np.int64] | None
    tracker_id: NDArray[np.int64]
    data: dict[str, NDArray[Any]]
    """`state`, `holder`, `visibility`, and `detection`: its row in the input, or -1 if unseen."""

    def __len__(self) -> int:
        return len(self.xyxy)


class BoxTracker:
    """Gives ids to a detector's boxes, and goes on boxing the objects while they are hidden.

    >>> tracker = BoxTracker(fps=30, size=(640, 480))
    >>> tracked = tracker.update([[100, 100, 140, 200]], scores=[0.9])
    >>> tracked.tracker_id.tolist(), tracked.data["state"].tolist()
    ([1], ['visible'])

    Args:
        fps: Frames a second. Not needed if every update has a `time`.
        size: The picture's width and height. Without it or images, nothing is ever `outside`.
        shelters: Fixed places to hide in, as {name: (x1, y1, x2, y2)}.
        min_score: Weaker detections continue an object but never start one.
        count: How many objects there are. What comes back after any time is then one of them.
    """

    def __init__(
        self,
        fps: float | None = None,
        size: Sequence[int] | None = None,
        *,
        shelters: Places = None,
        min_score: float = MIN_SCORE,
        count: int | None = None,
    ) -> None:
        check_min_score(min_score)
        check_whole(count, "count", 1)
        self._size, self._min_score, self._count = checked_size(size), min_score, count
        project = Project(fps=fps).adding(marks_of(shelters=shelters))
        question = (project.within(self._size) if self._size else project).question()
        self._fps, self._shelters, self._names = fps, question.shelters, question.names
        self.reset()

    def reset(self) -> None:
        """Forget everything, for a new video."""
        self._associator = Associator(
            partial(make_reasoner, "belief"),
            self._size,
            self._shelters,
            self._min_score,
            self._count,
        )
        self._step: Step | None = None
        self._pictures: Pictures | None = None
        self._own_data: dict[int, dict[str, Any]] = {}
        self._has_classes = False

    def update(
        self,
        detections: Any,
        scores: ArrayLike | None = None,
        class_ids: ArrayLike | None = None,
        *,
        ids: ArrayLike | None = None,
        image: Image | None = None,
        time: float | None = None,
    ) -> Any:
        """Take the next frame's detections, and give back every object that has a box.

        Args:
            detections: `supervision.Detections`, which come back as such. Or ultralytics'
                `Results` or `Boxes`, or rows of x1, y1, x2, y2, perhaps with a score and a class
                after them, which come back as `TrackedBoxes`.
            scores: From 0 to 1.
            class_ids: Whole numbers from 0.
            ids: Identities to keep, where another tracker has given them.
            image: The frame, height x width x 3, for the camera's motion and the objects' looks.
            time: Seconds, where frames are not evenly spaced.
        """
        detections = sole_result(detections)
        given = given_boxes(detections, scores, class_ids, ids)
        index = 0 if self._step is None else self._step.moment.index + 1
        frame, kept = given.on(index, self._time(time)), given.rows
        if image is not None:
            frame = self._with_picture(frame, image)
        if self._associator.size is None and hasattr(detections, "orig_shape"):
            self._associator.size = checked_size(detections.orig_shape[1::-1])
        step = self._step = self._associator.update(frame)
        self._has_classes = self._has_classes or bool((frame.kinds >= 0).any())
        tracked = self._tracked(step, kept)
        if is_supervision(detections):
            return self._as_detections(detections, tracked)
        if hasattr(detections, "names"):
            kinds = np.full(len(tracked), -1) if tracked.class_id is None else tracked.class_id
            tracked.data["class_name"] = np.array(class_names(detections, kinds), str)
        return tracked

    @property
    def frame(self) -> TrackedFrame:
        """The last update as rows, with the objects that are outside or lost too."""
        step = self._last_step()
        moment = step.moment
        return TrackedFrame.from_estimates(moment.index, moment.time, step.estimates, self._names)

    @property
    def sightings(self) -> FrameSightings:
        """What the last update saw, for a reasoner of your own."""
        return self._last_step().sightings()

    def _last_step(self) -> Step:
        if self._step is None:
            raise InputError("There has been no frame yet.\nCall update first.")
        return self._step

    def _time(self, time: float | None) -> float:
        last = None if self._step is None else self._step.moment.time
        if time is None:
            if self._fps is None:
                raise InputError("The time is unknown.\nGive BoxTracker an fps, or update a time.")
            return 0.0 if last is None else last + 1 / self._fps
        if not math.isfinite(time) or (last is not None and time < last):
            raise InputError(f"The time {time} does not follow {last}.\nFor a new video, reset().")
        return float(time)

    def _with_picture(self, frame: FrameBoxes, image: Image) -> FrameBoxes:
        from stillthere.sources.pictures import Pictures

        image = np.asarray(image)
        if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
            raise InputError(
                f"The image is {image.dtype} of shape {image.shape}.\n"
                "Give height x width x 3 of uint8."
            )
        size = self._associator.size or Size(image.shape[1], image.shape[0])
        self._associator.size = size
        self._pictures = self._pictures or Pictures(still_camera=bool(self._shelters))
        return self._pictures.add(frame, Frame(frame.index, frame.time, image, size))

    def _tracked(self, step: Step, kept: NDArray[np.int64]) -> TrackedBoxes:
        objects = step.moment.objects
        kind_of = dict(zip(objects.id.tolist(), objects.kind.tolist(), strict=True))
        row_of = dict(zip(step.ids.tolist(), kept.tolist(), strict=True))
        boxed = {key: found for key, found in step.estimates.items() if found.box is not None}
        estimates = boxed.values()
        holders = [
            join_holders([self._names.get(key) or str(key) for key in found.holders])
            if found.holders
            else ""
            for found in estimates
        ]
        return TrackedBoxes(
            np.array([edge for found in estimates for edge in found.box or ()], float).reshape(
                -1, 4
            ),
            np.array([found.confidence for found in estimates], float),
            np.array([kind_of[key] for key in boxed], np.int64) if self._has_classes else None,
            np.array(list(boxed), np.int64),
            {
                "state": np.array([_STATE_NAMES[found.state] for found in estimates], str),
                "holder": np.array(holders, str),
                "visibility": np.array([found.visibility for found in estimates], float),
                "detection": np.array([row_of.get(key, -1) for key in boxed], np.int64),
            },
        )

    def _as_detections(self, given: Any, tracked: TrackedBoxes) -> Any:
        """The caller's own data, such as class names, stay with an object while it is hidden."""
        ids, rows = tracked.tracker_id.tolist(), tracked.data["detection"]
        known = self._last_step().estimates
        own = self._own_data = {key: data for key, data in self._own_data.items() if key in known}
        for object_id, row in zip(ids, rows.tolist(), strict=True):
            if row >= 0:
                own[object_id] = {name: column[row] for name, column in given.data.items()}
        remembered = [own.get(object_id, {}) for object_id in ids]
        data = {name: _stacked(name, remembered) for name in (remembered or [given.data])[0]}
        return type(given)(
            xyxy=tracked.xyxy,
            mask=None if given.mask is None else _masks(given.mask, rows),
            confidence=tracked.confidence,
            class_id=tracked.class_id if ids else tracked.tracker_id.copy(),
            tracker_id=tracked.tracker_id,
            data={**data, **tracked.data},
            metadata=given.metadata,
        )


def _masks(given: Any, rows: NDArray[np.int64]) -> Any:
    """Each object's own, and an empty one for row -1."""
    shape = given.shape[1:]
    if isinstance(given, np.ndarray):
        masks = np.zeros((len(rows), *shape), bool)
        masks[rows >= 0] = given[rows[rows >= 0]]
        return masks
    # A `CompactMask` is used because whole pictures would be too large.
    empty = given.from_dense(np.broadcast_to(False, (1, *shape)), np.zeros((1, 4)), shape)
    return given.merge([given, empty])[np.where(rows < 0, len(given), rows)]


def _stacked(name: str, records: Sequence[Mapping[str, Any]]) -> Any:
    values = [record.get(name) for record in records]
    try:
        return np.array(values)
    except ValueError:
        return values
