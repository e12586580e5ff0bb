"""The real footage that benchmarks read from beside the checkout, and how it is scored."""

import json
import re
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from stillthere import Box

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


@dataclass(frozen=True)
class Clip:
    name: str
    video: Path
    first_box: Box
    labels: dict
    """By frame: the whole target's box, or a checkpoint."""


def require_data():
    if not (DATA / "otb").is_dir():
        print(f"skipped: there is no footage in {DATA}")
        sys.exit(0)


def labelled_clips(kind):
    """Those of "otb" or "sequences", which have a box on every frame."""
    for folder in sorted((DATA / kind).iterdir()):
        lines = (folder / "groundtruth_rect.txt").read_text().splitlines()
        numbers = (map(float, re.split(r"[,\s]+", line.strip())) for line in lines if line.strip())
        boxes = [Box(x - 1, y - 1, x - 1 + w, y - 1 + h) for x, y, w, h in numbers]
        yield Clip(folder.name, folder / f"{folder.name}.mp4", boxes[0], dict(enumerate(boxes)))


def otb_clips():
    return labelled_clips("otb")


def cups_clip():
    first, *checks = json.loads((DATA / "clips/cases.json").read_text())["cups"]["checks"]
    return Clip(
        "cups", DATA / "clips/cups.mp4", Box(*first["box"]), {c["frame"]: c for c in checks}
    )


def success_auc(clip, boxes):
    """OTB's measure: the share of frames over an IoU, averaged over 21 thresholds."""
    ious = np.array([box.iou(clip.labels[n]) if box else 0 for n, box in enumerate(boxes)])
    return 100 * float(np.mean([np.mean(ious > level) for level in np.linspace(0, 1, 21)]))


def checkpoints_in_place(clip, boxes):
    """Right and total, by place alone, since the peers have no states."""
    right = [
        box is not None
        and (
            box.iou(Box(*c["box"])) >= 0.5
            if c["is"] == "visible"
            else Box(*c["box"]).contains(*box.center)
        )
        for frame, box in enumerate(boxes)
        if (c := clip.labels.get(frame))
    ]
    return sum(right), len(right)
