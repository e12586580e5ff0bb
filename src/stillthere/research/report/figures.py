"""The paper's three kinds of chart."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.sightings import FrameSightings
from stillthere.formats.cater_scenes import read_scene
from stillthere.formats.lacater import read_labels
from stillthere.reasoning.learned.running import Runner
from stillthere.research.charts import chart
from stillthere.research.evaluation import Trial
from stillthere.research.metrics import COLUMNS
from stillthere.research.perceptions import TARGET
from stillthere.research.report.entries import Entry, table_entries
from stillthere.research.report.tables import Scores
from stillthere.research.splits import Split
from stillthere.research.training.recipes import Setting

_PAIRS = (("opnet", "transformer-lstm"), ("opnet", "opnet-mlp"), ("belief", "opnet"))
_MANY_FRAMES = 0.07
_VIDEOS_SHOWN = 3


def map_curves(scores: Scores, path: Path) -> None:
    with chart(path, 2, 2) as (figure, panels):
        for panel, column in zip(panels, COLUMNS, strict=False):
            for entry in table_entries(Setting.DETECTOR):
                curves, style = scores[entry]["map"], "-" if entry.is_trained_here else "--"
                shares = np.array(curves[column], float)
                panel.plot(curves["thresholds"], shares, style, label=_plain(entry))
            panel.set(title=column, xlabel="IoU threshold", ylabel="MAP, %", ylim=(0, 101))
        handles = panels[0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)


def scatter_plots(scores: Scores, path: Path) -> None:
    with chart(path, 1, len(_PAIRS), (3.6, 3.9)) as (figure, panels):
        for panel, models in zip(panels, _PAIRS, strict=True):
            up, across = (Entry(Setting.DETECTOR, model) for model in models)
            y, x = (_per_video(scores, entry, "overall_iou") for entry in (up, across))
            frames = _per_video(scores, up, "overall_frames")
            panel.axline((0, 0), slope=1, color="0.8", zorder=0)
            panel.scatter(x, y, 8, "0.6", label="a video")
            for column, marker in (("carried", "^"), ("occluded", "x")):
                many = _per_video(scores, up, f"{column}_frames") > _MANY_FRAMES * frames
                label = f"over {100 * _MANY_FRAMES:.0f} % {column}"
                panel.scatter(x[many], y[many], 16, marker=marker, label=label)
            panel.set(xlabel=_plain(across), ylabel=_plain(up), xlim=(0, 100), ylim=(0, 100))
        handles = panels[0].get_legend_handles_labels()
        figure.legend(*handles, loc="outside lower center", ncols=3, frameon=False)


def attention(trial: Trial, names: Sequence[str], path: Path) -> None:
    """Of the first few videos named. The true holder needs a scene file."""
    trained, shown = trial.model.trained, names[:_VIDEOS_SHOWN]
    assert trained is not None
    with chart(path, len(shown), 1, (9, 2.2)) as (figure, panels):
        for panel, name in zip(panels, shown, strict=True):
            perceived = trial.perceive(name)
            guesses = Runner(trained.network, TARGET).run(perceived.frames)
            ids = sorted(perceived.kinds)
            shares = [[guess.attention.get(number, 0) for guess in guesses] for number in ids]
            image = panel.imshow(
                shares, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest"
            )
            if trial.split.scene_path(name).exists():
                panel.plot(_true_holders(trial.split, name, perceived.frames), "r_", markersize=3)
            kinds = [perceived.kinds[number] for number in ids[1:]]
            labels = ["snitch", *(f"{kind.size} {kind.color} {kind.shape}" for kind in kinds)]
            panel.set_yticks(ids, labels, fontsize=8)
            panel.set_title(name, fontsize=9)
        panels[-1].set_xlabel("frame")
        figure.colorbar(image, ax=panels, label="attention", aspect=40)


def _true_holders(split: Split, name: str, frames: Sequence[FrameSightings]) -> list[float]:
    """On each frame the id of the outermost holder, or the target's. NaN if that is unseen."""
    labels, scene = read_labels(split.labels_path(name)), read_scene(split.scene_path(name))
    holders: list[float] = []
    for frame, chain in zip(frames, scene.holders(scene.snitch), strict=False):
        if not chain:
            holders.append(TARGET)
            continue
        true = Box(*labels.boxes[frame.index, labels.names.index(scene.objects[chain[-1]].label)])
        holders.append(next((s.id for s in frame.sightings if s.box.iou(true) > 0.9), np.nan))
    return holders


def _per_video(scores: Scores, entry: Entry, key: str) -> np.ndarray:
    return np.array([row[key] for row in scores[entry]["videos"]], float)


def _plain(entry: Entry) -> str:
    return entry.title.replace("`", "")
