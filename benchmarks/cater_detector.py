"""The `cater` detector: its speed, its mAP on held-out renders, and the real CATER video.

The video is tracked live with no box given, and judged by ../shared/check-clips.
"""

import argparse
import csv
import json
import runpy
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from footage import DATA

from stillthere import Box, load_detector, open_video
from stillthere.core.box_arrays import areas, clipped
from stillthere.formats.cater_classes import SNITCH_CLASS
from stillthere.research.cater_detector.pictures import random_picture
from stillthere.research.cater_detector.spoiling import spoiled
from stillthere.simulation.cater import Part


def random_frames(count):
    for number in range(count):
        picture = random_picture(Part.TEST, number)
        boxes = clipped(picture.boxes, (320, 240))
        shares = picture.shares * areas(boxes) / areas(picture.boxes)
        yield (
            spoiled(np.random.default_rng(number), picture.image),
            boxes,
            picture.class_ids,
            shares,
        )


def on_renders(detector, count):
    from cater_pictures import CLASS_IDS, mean_average_precision, scored_frames

    CLASS_IDS["snitch"] = SNITCH_CLASS

    frames = {"LA-CATER renders": scored_frames(count), "random": list(random_frames(count))}
    for name, scored in frames.items():
        print(f"mAP at IoU 0.5, {count} {name}: {mean_average_precision(detector, scored):.1f}")
    began = time.process_time()
    for image, *_ in frames["random"]:
        detector.detect(image)
    print(f"Frames a second of CPU time: {count / (time.process_time() - began):.0f}")


def tracked_rows(video, detector, model):
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "snitch.csv"
        options = ["--detector", detector, "--target", "snitch", "--model", model, "--live"]
        command = [sys.executable, "-m", "stillthere", "track", video, *options, "-o", result]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        with result.open(newline="") as file:
            return {int(row["frame"]): row for row in csv.DictReader(file)}


def on_real_video(name):
    cases, judging = DATA / "clips" / "cases.json", DATA.parent / "check-clips"
    if not (cases.is_file() and judging.is_file()):
        return print(f"skipped the real video: there is no footage in {DATA}")
    case, judge = json.loads(cases.read_text())["cater"], runpy.run_path(str(judging))["judge"]
    video, detector = cases.parent / case["video"], load_detector(name)
    visible = {check["frame"]: check["box"] for check in case["checks"] if check["is"] == "visible"}
    hits = 0
    for frame in (frame for frame in open_video(video).frames() if frame.index in visible):
        found = detector.detect(frame)
        if "snitch" in found.labels:
            best = Box(*found.boxes[found.labels.index("snitch")])
            hits += best.iou(Box(*visible[frame.index])) >= 0.5
    print(f"{video.name}: the snitch is found on {hits} of {len(visible)} visible checkpoints")
    for model in ("belief", "opnet"):
        rows, hidden, seen_box = tracked_rows(video, name, model), [], None
        for check in case["checks"]:
            if check["is"] == "visible":
                seen_box = check["box"]
            else:
                hidden.append(judge(check, rows.get(check["frame"]), seen_box))
        placed, right = sum(bool(v.placed) for v in hidden), sum(not v.fault for v in hidden)
        print(
            f"{model}: in the labelled place on {placed} of {len(hidden)} hidden checkpoints "
            f"({100 * placed / len(hidden):.0f} %); with state, holder and size right on {right}"
        )
        for verdict in (verdict for verdict in hidden if verdict.fault):
            print(f"    frame {verdict.frame}: {verdict.fault}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--detector", default="cater")
    parser.add_argument("--frames", type=int, default=300, help="of each kind of render, or 0")
    args = parser.parse_args()
    if args.frames:
        on_renders(load_detector(args.detector), args.frames)
    on_real_video(args.detector)


if __name__ == "__main__":
    main()
