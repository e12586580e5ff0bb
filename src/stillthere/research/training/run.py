"""One run of training: its steps, its validation, and the checkpoint that it resumes from."""

from __future__ import annotations

import math
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from filelock import FileLock, Timeout

from stillthere.core.errors import InputError, StillthereError
from stillthere.core.progress import Progress, no_progress
from stillthere.formats.lacater import FRAME_COUNT
from stillthere.formats.snapshots import read_snapshot, write_snapshot
from stillthere.pretrained.runtime import pick_device
from stillthere.reasoning.learned.files import save_weights
from stillthere.research import metrics
from stillthere.research.training.batches import take, training_batch
from stillthere.research.training.curves import Point, write_curves
from stillthere.research.training.learner import VISIBLE, Learner
from stillthere.research.training.lessons import ROW_UNITS, Lessons, lessons_checksum
from stillthere.research.training.recipes import Recipe, Setting
from stillthere.research.training.soap import Soap

WEIGHTS, CHECKPOINT = "weights.safetensors", "checkpoint.npz"
CHECKPOINT_EVERY_S = 30.0
_KIND = "training"
_PLATEAU_FACTOR, _PLATEAU_EPOCHS = 0.8, 3
_WARM_UP_STEPS, _FALLING_SHARE, _LONGEST_GRADIENT = 50, 0.7, 0.1


def train(
    recipe: Recipe,
    training: Lessons,
    validation: Lessons,
    folder: Path,
    device: str = "cpu",
    progress: Progress = no_progress,
) -> Path:
    """Train, or go on from the folder's checkpoint. Gives the weights of the best validation."""
    check_folder(folder, recipe)
    with _claimed(folder):
        run = _Run(recipe, training, validation, device)
        if (folder / CHECKPOINT).exists():
            run.restore(read_snapshot(folder / CHECKPOINT, _KIND), folder)
        with _repeatable(run.threads):
            saved_at = -math.inf
            while run.step < run.total:
                ended_round = run.advance()
                if run.step == run.total or time.monotonic() - saved_at >= CHECKPOINT_EVERY_S:
                    write_snapshot(folder / CHECKPOINT, run.snapshot(), _KIND)
                    saved_at = time.monotonic()
                if ended_round:
                    write_curves(run.curve, folder)
                progress(f"training {recipe.architecture.model}", run.step, run.total)
        write_curves(run.curve, folder)
        save_weights(folder / WEIGHTS, recipe.architecture, run.best_weights, run.record())
    return folder / WEIGHTS


def training_device(name: str) -> str:
    """Apple's GPUs lack the double precision that SOAP needs."""
    device = pick_device(name)
    if device == "mps" and name != "auto":
        raise InputError("Training does not run on mps.\nUse --device cpu.")
    return "cpu" if device == "mps" else device


def check_folder(folder: Path, recipe: Recipe) -> None:
    """Refuse a folder that holds anything but a run of this recipe."""
    if (folder / CHECKPOINT).exists():
        saved = read_snapshot(folder / CHECKPOINT, _KIND)["recipe"]
        wanted = asdict(recipe)
        theirs, ours = (each.pop("architecture") | each for each in (saved, wanted))
        if key := next(
            (key for key in ("model", *wanted, *ours) if ours[key] != theirs.get(key)), None
        ):
            raise InputError(
                f"{folder} is a run with {key.replace('_', ' ')} = {theirs.get(key)}, not "
                f"{ours[key]}.\nUse the same options to go on, or choose another folder with -o."
            )
    elif folder.is_file() or any(folder.glob("[!.]*")):
        raise InputError(
            f"{folder} holds something other than a run of training.\nChoose another place with -o."
        )


class _Run:
    def __init__(self, recipe: Recipe, training: Lessons, validation: Lessons, device: str) -> None:
        self.recipe, self.training, self.validation = recipe, training, validation
        self.device, self.threads = device, torch.get_num_threads()
        self.total = recipe.total_steps(len(training))
        self.lessons = [lessons_checksum(training), lessons_checksum(validation)]
        torch.manual_seed(recipe.seed)
        self.learner = Learner(recipe).to(device)
        self.parameters = list(self.learner.parameters())
        self.optimizer = (Soap if recipe.soap else torch.optim.Adam)(self.parameters, recipe.rate)
        self.step, self.seconds, self.cpu_seconds = 0, 0.0, 0.0
        self.round_losses: list[float] = []
        self.curve: list[Point] = []
        self.best_weights: dict[str, torch.Tensor] = {}

    def advance(self) -> bool:
        """One step. True if a round ended with it, and was validated."""
        wall, cpu = time.perf_counter(), time.process_time()
        rate = self._rate()
        self.optimizer.param_groups[0]["lr"] = rate
        torch.manual_seed(self.recipe.seed * 1_000_003 + self.step)  # For dropout.
        batch = training_batch(self.training, self.recipe, self.step).to(self.device)
        loss, guidance = self.learner.train().losses(batch, self.step / self.total)
        if not (loss + guidance).isfinite():
            raise StillthereError(
                f"The loss is no number at step {self.step}.\nTry another --seed, in a new folder."
            )
        self.optimizer.zero_grad()
        (loss + guidance).backward()
        if self.recipe.soap:
            torch.nn.utils.clip_grad_norm_(self.parameters, _LONGEST_GRADIENT)
        self.optimizer.step()
        self.round_losses.append(loss.item())
        self.step += 1
        round_steps = self.recipe.round_steps(len(self.training))
        if ends_round := self.step % round_steps == 0 or self.step == self.total:
            self._end_round(rate)
        self.seconds += time.perf_counter() - wall
        self.cpu_seconds += time.process_time() - cpu
        return ends_round

    def _rate(self) -> float:
        if self.recipe.soap:
            falling = (1 - self.step / self.total) / _FALLING_SHARE
            return self.recipe.rate * min((self.step + 1) / _WARM_UP_STEPS, 1, falling)
        return rate_after_plateaus(self.recipe.rate, [point.loss for point in self.curve])

    def _end_round(self, rate: float) -> None:
        point = Point(self.step, rate, float(np.mean(self.round_losses)), self._validate())
        if all(point.score > earlier.score for earlier in self.curve):
            self.best_weights = self.learner.weights()
        self.curve.append(point)
        self.round_losses = []

    def _validate(self) -> dict[str, float]:
        """Mean IoU in percent. Where hidden labels are withheld, they choose no weights either."""
        frames = np.arange(0, FRAME_COUNT, self.recipe.frame_step)
        scores: list[np.ndarray] = []
        for start in range(0, len(self.validation), self.recipe.batch):
            videos = np.arange(len(self.validation))[start : start + self.recipe.batch]
            rows, _, subtasks = take(self.validation, videos, frames, self.recipe)
            with torch.no_grad():
                boxes = self.learner.eval()(rows.to(self.device)).boxes.cpu().numpy()
            true = self.validation["boxes"][videos[:, None], frames]
            ious = map(metrics.pixel_iou, boxes.clip(0, 1) * ROW_UNITS[:4], true)
            scores += map(metrics.by_subtask, ious, subtasks.numpy())
        means = [metrics.over_videos(column).value for column in np.transpose(scores)]
        known = [VISIBLE] if self.recipe.setting is Setting.VISIBLE else range(len(means))
        return {metrics.COLUMNS[i]: 100 * mean for i in known if (mean := means[i]) is not None}

    def record(self) -> dict[str, Any]:
        best = max(self.curve, key=lambda point: point.score)
        recipe = {key: value for key, value in asdict(self.recipe).items() if key != "architecture"}
        return recipe | {
            "steps": self.total,
            "videos": len(self.training),
            "device": self.device,
            "threads": self.threads,
            "seconds": round(self.seconds, 1),
            "cpu_seconds": round(self.cpu_seconds, 1),
            "best_step": best.step,
            "validation": best.ious,
        }

    def snapshot(self) -> dict[str, Any]:
        moments = self.optimizer.state_dict()["state"]
        return {
            "recipe": asdict(self.recipe),
            "lessons": self.lessons,
            "threads": self.threads,
            "step": self.step,
            "seconds": [self.seconds, self.cpu_seconds],
            "round_losses": self.round_losses,
            "curve": self.curve,
            "learner": _arrays(self.learner.state_dict()),
            "optimizer": {str(number): _arrays(each) for number, each in moments.items()},
            "best_weights": _arrays(self.best_weights),
        }

    def restore(self, saved: dict[str, Any], folder: Path) -> None:
        if saved["lessons"] != self.lessons:
            raise InputError(
                f"{folder} was trained on other videos or boxes.\n"
                "Use the same ones to go on, or choose another folder with -o."
            )
        self.threads, self.step = saved["threads"], saved["step"]
        self.seconds, self.cpu_seconds = saved["seconds"]
        self.round_losses, self.curve = saved["round_losses"], [Point(*p) for p in saved["curve"]]
        self.learner.load_state_dict(_tensors(saved["learner"]))
        moments = {int(number): _tensors(each) for number, each in saved["optimizer"].items()}
        self.optimizer.load_state_dict(self.optimizer.state_dict() | {"state": moments})
        self.best_weights = _tensors(saved["best_weights"])


def rate_after_plateaus(rate: float, losses: list[float]) -> float:
    """The paper's schedule, from each epoch's loss so far."""
    best, waited = math.inf, 0
    for loss in losses:
        best, waited = (loss, 0) if loss < best else (best, waited + 1)
        if waited == _PLATEAU_EPOCHS:
            rate, waited = rate * _PLATEAU_FACTOR, 0
    return rate


def _arrays(tensors: dict[str, torch.Tensor]) -> dict[str, np.ndarray]:
    return {name: values.cpu().numpy() for name, values in tensors.items()}


def _tensors(arrays: dict[str, np.ndarray]) -> dict[str, torch.Tensor]:
    return {name: torch.tensor(values) for name, values in arrays.items()}


@contextmanager
def _claimed(folder: Path) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(folder / ".lock").acquire(timeout=0)
    except Timeout:
        raise InputError(
            f"Another run is training in {folder}.\nWait for it, or choose another folder with -o."
        ) from None
    with lock:
        for leftover in folder.glob(".*.partial.*"):
            leftover.unlink()
        yield


@contextmanager
def _repeatable(threads: int) -> Iterator[None]:
    """Sums depend on how many threads share them, so a run keeps the number that it began with."""
    before = torch.get_num_threads()
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    torch.set_num_threads(threads)
    torch.set_flush_denormal(True)  # Fading gradients would slow an LSTM's step by half.
    try:
        yield
    finally:
        torch.set_flush_denormal(False)
        torch.set_num_threads(before)
