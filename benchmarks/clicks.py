"""Does one click select the whole object? It clicks the centre of each labelled first box.

The rule that chooses among SAM's masks was tuned on `clips` and `drawn`, and not on the others.
"""

import csv
import json
import re
import time

from footage import DATA, require_data

from stillthere import Box, open_video
from stillthere.core.prompts import Prompt
from stillthere.sources.pixels.source import PixelSource

ENOUGH_IOU = 0.6


def clips():
    for name, case in json.loads((DATA / "clips/cases.json").read_text()).items():
        first = case["checks"][0]
        yield name, DATA / "clips" / case["video"], first["frame"], Box(*first["box"])


def drawn():
    with (DATA / "drawn/two-mice.csv").open() as file:
        for row in csv.DictReader(file):
            if row["frame"] == "0":
                box = Box(*(float(row[edge]) for edge in Box._fields))
                yield f"mouse {row['target']}", DATA / "drawn/two-mice.mp4", 0, box


def sequences():
    for folder in sorted([*(DATA / "otb").iterdir(), *(DATA / "sequences").iterdir()]):
        line = (folder / "groundtruth_rect.txt").read_text().splitlines()[0]
        x, y, width, height = map(float, re.split(r"[,\s]+", line.strip()))
        box = Box(x - 1, y - 1, x - 1 + width, y - 1 + height)
        yield folder.name, folder / f"{folder.name}.mp4", 0, box


def main():
    require_data()
    source = PixelSource([], device="cpu")
    for group in (clips, drawn, sequences):
        scores, spent_s = [], 0.0
        for name, video, index, box in group():
            frame = open_video(video).frame(index)
            start = time.process_time()
            choices = source.outlines(frame, Prompt(1, point=box.center))
            spent_s += time.process_time() - start
            scores.append([choice.iou(box) for choice, _ in choices])
            print(f"  {name:16}", *(f"{iou:.2f}" for iou in scores[-1]), flush=True)
        first = sum(ious[0] >= ENOUGH_IOU for ious in scores)
        offered = sum(max(ious) >= ENOUGH_IOU for ious in scores)
        print(
            f"{group.__name__}: IoU {ENOUGH_IOU} or more on {first} of {len(scores)}, and among "
            f"the choices on {offered}; {spent_s / len(scores):.1f} s of CPU a click"
        )


if __name__ == "__main__":
    main()
