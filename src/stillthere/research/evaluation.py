"""Scores a model on a split. The model sees the perception; labels are read only to score it."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from stillthere.batch.executor import Workers, run_jobs
from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.estimates import Estimate
from stillthere.core.progress import Progress, no_progress
from stillthere.formats.cater_files import require_file
from stillthere.formats.cater_scenes import CaterScene, read_scene, read_task_list
from stillthere.formats.lacater import FRAME_COUNT, Labels, read_labels, read_perception
from stillthere.research import metrics
from stillthere.research.models import Model
from stillthere.research.perceptions import Noise, Perceived, to_sightings
from stillthere.research.splits import SUBTASKS, Split, Subtasks

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True)
class Trial:
    """One model on one perception of one split."""

    split: Split
    perception: Path
    model: Model = field(default_factory=Model)
    noise: Noise = field(default_factory=Noise)
    snitch_task: bool = False
    task_list: Path | None = None
    """CATER's list of videos and true cells, which then stands in for labels that are absent."""

    def run(self, name: str) -> tuple[Perceived, list[Estimate]]:
        """What the model was shown of one video, and where it put the snitch on each frame."""
        perceived = self.perceive(name)
        return perceived, self.model.run(perceived.frames, self.split, name)

    def perceive(self, name: str) -> Perceived:
        perception = self.noise.apply(read_perception(self.perception_path(name)), name)
        return to_sightings(perception, with_classes=self.model.needs_classes)

    def perception_path(self, name: str) -> Path:
        return self.perception / f"{name}.pkl"

    def input_files(self) -> list[Path | None]:
        """Every file that the trial might read."""
        in_split = self.split.folder.glob("*/*")
        named = self.task_list, self.model.weights, Path(self.model.name)
        return [*named, self.split.manifest_path, *in_split, *self.perception.iterdir()]


class Cells(NamedTuple):
    """The snitch's last cell."""

    true: int
    fixed_homography: int
    estimated_camera: int


@dataclass(frozen=True, eq=False)
class BoxScore:
    """Each array has a row for each of `metrics.COLUMNS`: a share, or NaN for no such frames."""

    frames: NDArray[np.int64]
    iou: Floats
    above_thresholds: Floats
    state_right: Floats
    holder_right: Floats
    """Of the held frames, where the scene file tells the true holder."""


@dataclass(frozen=True, slots=True)
class VideoScore:
    name: str
    boxes: BoxScore | None
    cells: Cells | None


class _Task(NamedTuple):
    name: str
    subtasks: Subtasks | None
    listed_cell: int | None
    has_scene: bool


def evaluate(
    trial: Trial,
    *,
    limit: int | None = None,
    workers: Workers = None,
    progress: Progress = no_progress,
) -> list[VideoScore]:
    """Score every video, or the first `limit` by name."""
    if limit is not None and limit < 1:
        raise InputError(f"--limit {limit} leaves no videos.\nGive 1 or more.")
    tasks = _tasks(trial)[:limit]
    for task in tasks:
        _require_files(trial, task)
    scores = []
    with closing(run_jobs(partial(_score_video, trial), tasks, workers=workers)) as results:
        for score in results:
            scores.append(score)
            progress(trial.model.title, len(scores), len(tasks))
    return scores


def _tasks(trial: Trial) -> list[_Task]:
    split = trial.split
    has_scenes = split.has_scenes
    if (trial.snitch_task or trial.task_list) and split.camera_moves:
        raise InputError(
            f"The camera moves in {split.folder}, and the snitch task needs a still one.\n"
            "Leave out --snitch and --cells."
        )
    if trial.task_list is None:
        if trial.snitch_task and not has_scenes:
            raise InputError(
                f"The snitch task needs the true cells, and {split.folder / 'scenes'} has no "
                "scene files.\nName CATER's task list with --cells."
            )
        subtasks = split.subtasks(trial.perception)
        return [_Task(name, frames, None, has_scenes) for name, frames in subtasks.items()]

    cells = read_task_list(trial.task_list)
    subtasks = split.subtasks(trial.perception) if split.labelled_names() else {}
    if subtasks and (strangers := sorted(cells.keys() - subtasks.keys())):
        raise InputError(
            f"{trial.task_list} lists {strangers[0]}, but {split.labels_path(strangers[0])} is "
            "missing.\nUse the list that belongs to this split."
        )
    return [
        _Task(name, subtasks.get(name), cell, has_scenes and bool(subtasks))
        for name, cell in sorted(cells.items())
    ]


def _require_files(trial: Trial, task: _Task) -> None:
    """A missing file should stop the run before it starts, not after an hour."""
    require_file(trial.perception_path(task.name))
    if task.subtasks is not None:
        require_file(trial.split.labels_path(task.name))
    if task.has_scene:
        require_file(trial.split.scene_path(task.name))
    if trial.model.needs_pixels:
        trial.split.pictures_path(task.name)


def _score_video(trial: Trial, task: _Task) -> VideoScore:
    perceived, estimates = trial.run(task.name)
    scene = _read_whole_scene(trial.split.scene_path(task.name)) if task.has_scene else None

    boxes = None
    if task.subtasks is not None:
        labels = read_labels(trial.split.labels_path(task.name))
        holder_right = np.full(FRAME_COUNT, np.nan)
        if scene is not None:
            holder_right = _holder_hits(estimates, perceived, labels, scene)
        boxes = _score_boxes(estimates, labels, task.subtasks, holder_right)

    true_cell = task.listed_cell
    if true_cell is None and trial.snitch_task and scene is not None:
        true_cell = scene.last_cell
    if true_cell is None:
        return VideoScore(task.name, boxes, None)

    from stillthere.research import snitch

    fixed = snitch.cell_by_fixed_homography(estimates)
    estimated = snitch.cell_by_estimated_camera(estimates, perceived)
    return VideoScore(task.name, boxes, Cells(true_cell, fixed, estimated))


def _read_whole_scene(path: Path) -> CaterScene:
    scene = read_scene(path)
    if (count := len(scene.objects[0].locations)) < FRAME_COUNT:
        raise InputError(
            f"{path} is short: it has {count} of {FRAME_COUNT} frames.\nCopy or make it again."
        )
    return scene


def _score_boxes(
    estimates: Sequence[Estimate], labels: Labels, subtasks: Subtasks, holder_right: Floats
) -> BoxScore:
    ious = metrics.pixel_iou(metrics.predicted_boxes(estimates), labels.snitch_boxes)
    state_right = [
        estimate.state is SUBTASKS[true] for estimate, true in zip(estimates, subtasks, strict=True)
    ]
    held = ~np.isnan(holder_right)
    return BoxScore(
        frames=np.append(np.bincount(subtasks, minlength=len(SUBTASKS)), len(subtasks)),
        iou=metrics.by_subtask(ious, subtasks),
        above_thresholds=metrics.by_subtask(metrics.above_thresholds(ious), subtasks),
        state_right=metrics.by_subtask(np.array(state_right), subtasks),
        holder_right=metrics.by_subtask(holder_right[held], subtasks[held]),
    )


def _holder_hits(
    estimates: Sequence[Estimate], perceived: Perceived, labels: Labels, scene: CaterScene
) -> Floats:
    """For each frame, whether the outermost holder named is the true one. NaN if none holds it."""
    hits = np.full(FRAME_COUNT, np.nan)
    chains = scene.holders(scene.snitch)
    last_seen: dict[int, tuple[int, Box]] = {}
    for frame, estimate, chain in zip(perceived.frames, estimates, chains, strict=False):
        last_seen.update((seen.id, (frame.index, seen.box)) for seen in frame.sightings)
        if not chain:
            continue
        hits[frame.index] = 0
        if estimate.holders and estimate.holders[-1] in last_seen:
            # An id stands for the object that it lay on, so a detector's wrong class does no harm.
            seen_on, box = last_seen[estimate.holders[-1]]
            overlaps = [box.iou(Box(*true)) for true in labels.boxes[seen_on].tolist()]
            named = labels.names[overlaps.index(max(overlaps))]
            hits[frame.index] = max(overlaps) > 0 and named == scene.objects[chain[-1]].label
    return hits
