"""Each step's batch. It depends only on the seed and the step, so a run can resume anywhere."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from stillthere.formats.lacater import FRAME_COUNT
from stillthere.research.training.lessons import ROW_UNITS, Lessons
from stillthere.research.training.recipes import Recipe


class Batch(NamedTuple):
    """Each begins with videos x frames. Edges are shares of the picture's sides."""

    rows: Tensor
    boxes: Tensor
    subtasks: Tensor

    def to(self, device: str) -> Batch:
        return Batch(*(part.to(device) for part in self))


def training_batch(lessons: Lessons, recipe: Recipe, step: int) -> Batch:
    epoch, place = divmod(step, math.ceil(len(lessons) / recipe.batch))
    order = np.random.default_rng([recipe.seed, 0, epoch]).permutation(len(lessons))
    videos = order[place * recipe.batch :][: recipe.batch]
    random = np.random.default_rng([recipe.seed, 1, step])
    starts = np.arange(0, FRAME_COUNT, recipe.frame_step)
    frames = starts + random.integers(recipe.frame_step, size=(len(videos), len(starts)))
    rows, boxes, _ = batch = take(lessons, videos, frames, recipe)
    if recipe.mirror:
        chosen = torch.from_numpy(random.random(len(videos)) < 0.5)[:, None, None]
        rows[..., [0, 2]] = torch.where(
            chosen[..., None], rows[..., 4:5] - rows[..., [2, 0]], rows[..., [0, 2]]
        )
        boxes[..., [0, 2]] = torch.where(chosen, 1 - boxes[..., [2, 0]], boxes[..., [0, 2]])
    if recipe.aims_mid_pixel:
        boxes += torch.from_numpy(0.5 / ROW_UNITS[:4])
    return batch


def take(lessons: Lessons, videos: np.ndarray, frames: np.ndarray, recipe: Recipe) -> Batch:
    picked = videos[:, None], frames
    rows = (lessons["rows"][picked] / ROW_UNITS)[..., : recipe.architecture.row_width]
    parts = rows, lessons["boxes"][picked] / ROW_UNITS[:4], lessons["subtasks"][picked]
    return Batch(*(torch.from_numpy(np.ascontiguousarray(part)) for part in parts))
