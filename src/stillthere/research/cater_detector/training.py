"""Render the pictures once, then train for a given time on one core."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch

from stillthere.core.errors import InputError
from stillthere.core.outputs import atomic_path
from stillthere.formats.versions import check_stamp, stamp
from stillthere.research.cater_detector.crops import draw_batch
from stillthere.research.cater_detector.network import Network, losses
from stillthere.research.cater_detector.pictures import Picture, random_picture
from stillthere.simulation.cater import Part

PICTURES_VERSION = 2
"""Goes up whenever a number would give another picture."""
_CHECKPOINT = ("cater-checkpoint", 1)
_SHARD = 100
_BATCHES = ((12, 112), (12, 112), (9, 128), (4, 208))
"""Crops and their side, in turn. In small crops alone, every cell would have an edge in view."""
_RATE, _DECAY, _WARM_STEPS, _REPORT_S = 4e-3, 0.04, 60, 30
Say = Callable[[str], None]


def cached_pictures(folder: Path, count: int, say: Say) -> list[Picture]:
    folder.mkdir(parents=True, exist_ok=True)
    pictures: list[Picture] = []
    for first in range(0, count, _SHARD):
        numbers = range(first, min(first + _SHARD, count))
        path = folder / f"pictures-v{PICTURES_VERSION}-{first}-{numbers.stop}.npz"
        if not path.exists():
            began = time.process_time()
            made = {number: random_picture(Part.TRAIN, number)._asdict() for number in numbers}
            with atomic_path(path) as scratch, scratch.open("wb") as file:
                np.savez(file, **{f"{k}{n}": v for n in numbers for k, v in made[n].items()})
            say(
                f"{numbers.stop} pictures, {len(made) / (time.process_time() - began):.1f} a second"
            )
        with np.load(path) as stored:
            pictures += [Picture(*(stored[f"{k}{n}"] for k in Picture._fields)) for n in numbers]
    return pictures


def train(
    pictures: Sequence[Picture], minutes: float, checkpoint: Path, resume: bool, say: Say
) -> Network:
    """Gives the running average of the weights. `minutes` is CPU time, resumed time included."""
    torch.manual_seed(0)
    network = Network()
    average = deepcopy(network)
    kernels = list(network.convolutions.parameters())
    adam = torch.optim.Adam([*network.norms.parameters(), *network.head.parameters()], fused=True)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    parts = {"network": network, "average": average, "adam": adam}
    step, spent_s = 0, 0.0
    if resume:
        if not checkpoint.is_file():
            raise InputError(f"There is no {checkpoint} to go on from.\nLeave out --resume.")
        state = torch.load(checkpoint)
        check_stamp(state, *_CHECKPOINT, checkpoint)
        step, spent_s, momenta = state["step"], state["spent_s"], state["momenta"]
        for name, part in parts.items():
            part.load_state_dict(state[name])  # type: ignore[attr-defined]
    pairs = list(zip(average.state_dict().values(), network.state_dict().values(), strict=True))
    sums: Counter[str] = Counter()
    origin, reported_s = time.process_time() - spent_s, spent_s
    while spent_s < 60 * minutes:
        rate = _RATE * min((step + 1) / _WARM_STEPS, 1, (1 - spent_s / (60 * minutes)) / 0.7)
        batch = draw_batch(np.random.default_rng(step), pictures, *_BATCHES[step % len(_BATCHES)])
        terms = losses(network(torch.from_numpy(batch.inputs)), batch)
        network.zero_grad()
        torch.stack(list(terms.values())).sum().backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 5, error_if_nonfinite=True)
        adam.param_groups[0]["lr"] = rate
        adam.step()
        with torch.no_grad():
            for kernel, momentum in zip(kernels, momenta, strict=True):
                _muon_step(kernel, momentum, rate)
            for averaged, latest in pairs:
                if latest.is_floating_point():
                    averaged.lerp_(latest, max(0.004, 10 / (step + 10)))
        step, spent_s = step + 1, time.process_time() - origin
        sums.update({name: term.item() for name, term in terms.items()})
        sums.update(steps=1, crops=len(batch.inputs))
        if spent_s - reported_s >= _REPORT_S or spent_s >= 60 * minutes:
            means = ", ".join(f"{name} {sums[name] / sums['steps']:.3f}" for name in terms)
            speed = sums["crops"] / (spent_s - reported_s)
            say(f"{spent_s / 60:.1f} min, step {step}, {speed:.0f} crops a second: {means}")
            sums, reported_s = Counter(), spent_s
            state = {name: part.state_dict() for name, part in parts.items()}  # type: ignore
            state |= {"step": step, "spent_s": spent_s, "momenta": momenta}
            with atomic_path(checkpoint) as scratch:
                torch.save(stamp(*_CHECKPOINT) | state, scratch)
    return average.eval()


def _muon_step(kernel: torch.Tensor, momentum: torch.Tensor, rate: float) -> None:
    """Muon: a step along the momentum, with its singular values brought near 1.

    PyTorch's own takes no convolutions, and works in bfloat16, which most CPUs do slowly.
    """
    assert kernel.grad is not None
    momentum.lerp_(kernel.grad, 0.07)
    way = kernel.grad.lerp(momentum, 0.93).flatten(1)
    way = way / (way.norm() + 1e-12)
    for _ in range(5):
        gram = way @ way.T
        way = torch.addmm(way, -4.775 * gram + 2.0315 * gram @ gram, way, beta=3.4445)
    kernel.mul_(1 - rate * _DECAY)
    kernel.sub_(way.view(kernel.shape), alpha=0.2 * rate * max(way.shape) ** 0.5)
