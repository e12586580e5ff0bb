"""The scores of many videos as one JSON object, as a table to read, and as CSV.

Shares are in percent, and null where there was nothing to measure. The object's keys:

- visible, occluded, contained, carried, overall: each has `iou` and `sem`.
- state_accuracy, holder_accuracy, frame_shares: a number for each of those five.
- map: `thresholds`, and a curve for each of the five.
- snitch: `fixed_homography` and `estimated_camera`, each with `accuracy`, `sem` and `distance`.
- videos: the rows of the CSV.
- format, version, model, mode, split, perception, noise, video_count: what was run.
"""

from __future__ import annotations

import csv
import math
from collections.abc import Iterable, Sequence
from typing import Any, TextIO

import numpy as np

from stillthere.formats.cater_scenes import cell_distance
from stillthere.formats.versions import stamp
from stillthere.research.evaluation import BoxScore, Cells, Trial, VideoScore
from stillthere.research.metrics import COLUMNS, THRESHOLDS, over_videos

Summary = dict[str, Any]

_MAPPINGS = Cells._fields[1:]
_SHOWN_THRESHOLDS = (0.3, 0.5, 0.7, 0.9)


def summarize(trial: Trial, scores: Sequence[VideoScore]) -> Summary:
    """What `evaluate --json` prints. Shares are percent, and None where nothing was measured."""
    boxes = [score.boxes for score in scores if score.boxes is not None]
    cells = [score.cells for score in scores if score.cells is not None]
    noise = trial.noise
    return {
        **_iou(boxes),
        **stamp("evaluation", 1),
        "model": trial.model.title,
        "mode": "live" if trial.model.live else "hindsight",
        "split": str(trial.split.folder),
        "perception": str(trial.perception),
        "noise": {"jitter_px": noise.jitter_px, "drop_share": noise.drop_share, "seed": noise.seed},
        "video_count": len(scores),
        "frame_shares": _means([score.frames / score.frames[-1] for score in boxes]),
        "state_accuracy": _means([score.state_right for score in boxes]),
        "holder_accuracy": _means([score.holder_right for score in boxes]),
        "map": _map_curves(boxes),
        "snitch": {mapping: _snitch(cells, mapping) for mapping in _MAPPINGS} if cells else None,
        "videos": [_row(score) for score in scores],
    }


def _percent(share: float | None) -> float | None:
    return None if share is None or math.isnan(share) else round(100 * float(share), 4)


def _iou(boxes: list[BoxScore]) -> dict[str, Any]:
    means = [over_videos(score.iou[index] for score in boxes) for index in range(len(COLUMNS))]
    return {
        column: {"iou": _percent(mean.value), "sem": _percent(mean.sem)}
        for column, mean in zip(COLUMNS, means, strict=True)
    }


def _means(rows: Sequence[Any]) -> dict[str, float | None]:
    return {
        column: _percent(over_videos(row[index] for row in rows).value)
        for index, column in enumerate(COLUMNS)
    }


def _map_curves(boxes: list[BoxScore]) -> dict[str, Any]:
    points = [
        _means([score.above_thresholds[:, step] for score in boxes])
        for step in range(len(THRESHOLDS))
    ]
    curves = {column: [point[column] for point in points] for column in COLUMNS}
    return {"thresholds": list(THRESHOLDS), **curves}


def _snitch(cells: list[Cells], mapping: str) -> dict[str, float | None]:
    distances = np.array([cell_distance(cell.true, getattr(cell, mapping)) for cell in cells])
    right = over_videos((distances == 0).tolist())
    return {
        "accuracy": _percent(right.value),
        "sem": _percent(right.sem),
        "distance": round(float(distances.mean()), 4),
    }


def _row(score: VideoScore) -> dict[str, Any]:
    row: dict[str, Any] = {"video": score.name}
    if boxes := score.boxes:
        row |= {f"{c}_iou": _percent(iou) for c, iou in zip(COLUMNS, boxes.iou, strict=True)}
        row |= {f"{c}_frames": int(n) for c, n in zip(COLUMNS, boxes.frames, strict=True)}
        row["state_accuracy"] = _percent(boxes.state_right[-1])
        row["holder_accuracy"] = _percent(boxes.holder_right[-1])
    if score.cells:
        row |= {f"{name}_cell": cell for name, cell in score.cells._asdict().items()}
    return row


def write_rows(summary: Summary, file: TextIO) -> None:
    """A CSV row for each video."""
    writer = csv.DictWriter(file, list(summary["videos"][0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows(summary["videos"])


def as_text(summary: Summary) -> str:
    noise = summary["noise"]
    heading = f"{summary['model']}, {summary['mode']}, {summary['video_count']} videos"
    if noise["jitter_px"] or noise["drop_share"]:
        heading += f", {noise['jitter_px']:g} px of jitter, {100 * noise['drop_share']:g} % dropped"
    lines = [heading]
    if summary["overall"]["iou"] is not None:
        lines += ["", *_table(summary)]
    if summary["snitch"]:
        lines.append("")
        lines += [
            f"snitch cell, {mapping.replace('_', ' ')}: {found['accuracy']:.1f} % right, "
            f"{found['distance']:.2f} cells off on average"
            for mapping, found in summary["snitch"].items()
        ]
    return "\n".join(lines)


def _table(summary: Summary) -> list[str]:
    def line(title: str, values: Iterable[float | None]) -> str:
        cells = ("-" if value is None else f"{value:.2f}" for value in values)
        return f"{title:<18}" + "".join(f"{cell:>11}" for cell in cells)

    curves = summary["map"]
    return [
        f"{'percent':<18}" + "".join(f"{column:>11}" for column in COLUMNS),
        line("mean IoU", (summary[column]["iou"] for column in COLUMNS)),
        line("  standard error", (summary[column]["sem"] for column in COLUMNS)),
        *(
            line(f"MAP at {level}", (curves[c][curves["thresholds"].index(level)] for c in COLUMNS))
            for level in _SHOWN_THRESHOLDS
        ),
        line("state right", summary["state_accuracy"].values()),
        line("holder right", summary["holder_accuracy"].values()),
        line("share of frames", summary["frame_shares"].values()),
    ]
