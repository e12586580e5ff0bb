"""A run's learning curves, as a table and as a picture."""

from __future__ import annotations

import csv
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from stillthere.core.outputs import atomic_text
from stillthere.research.charts import chart
from stillthere.research.metrics import COLUMNS


class Point(NamedTuple):
    """The end of a round of training."""

    step: int
    rate: float
    loss: float
    ious: dict[str, float]
    """On the validation split, by subtask."""

    @property
    def score(self) -> float:
        return self.ious.get("overall", self.ious.get("visible", 0.0))


def write_curves(points: Sequence[Point], folder: Path) -> None:
    with atomic_text(folder / "curves.csv") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(["step", "rate", "loss", *(f"{column}_iou" for column in COLUMNS)])
        for point in points:
            numbers = point.rate, point.loss, *map(point.ious.get, COLUMNS)
            writer.writerow([point.step, *("" if n is None else f"{n:.6g}" for n in numbers)])

    steps = [point.step for point in points]
    with chart(folder / "curves.png", columns=2) as (_, (losses, ious)):
        losses.semilogy(steps, [point.loss for point in points], ".-")
        losses.set(xlabel="step", ylabel="training loss")
        for column in points[0].ious:
            ious.plot(steps, [point.ious[column] for point in points], ".-", label=column)
        ious.set(xlabel="step", ylabel="validation mean IoU, %", ylim=(0, 100))
        ious.legend(frameon=False)
