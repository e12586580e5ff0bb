"""Accuracy and speed of both qualities beside CSRT and SAM 2.1.

Live, with decoding. The clock starts after the first row, so start-up is left out.
"""

import argparse
import os
import platform
import time
from functools import partial
from itertools import islice
from pathlib import Path

import peers
from footage import checkpoints_in_place, cups_clip, otb_clips, require_data, success_auc

from stillthere import Tracker, open_video

SAM_WARM_FRAMES = 7
"""SAM 2.1 slows until its memory of seven frames is full."""


def ours(clip, quality):
    video = open_video(clip.video)
    tracker = Tracker(clip.first_box, quality=quality)
    for frame in video.frames():
        yield tracker.update(frame.image, frame.time).rows[0].box


TRACKERS = {
    "csrt": peers.csrt,
    "default": partial(ours, quality="default"),
    "best": partial(ours, quality="best"),
    "sam": peers.sam_as_shipped,
}


def timed(boxes, warm=1):
    """All the boxes, and the count and seconds of those after the first `warm`."""
    first = list(islice(boxes, warm))
    began = time.perf_counter()
    rest = list(boxes)
    return first + rest, len(rest), time.perf_counter() - began


def on_cups(name, sam_frames):
    clip = cups_clip()
    if name == "sam":
        boxes, count, seconds = timed(islice(TRACKERS[name](clip), sam_frames), SAM_WARM_FRAMES)
    else:
        boxes, count, seconds = timed(TRACKERS[name](clip))
    right, total = checkpoints_in_place(clip, boxes)
    accuracy = f"{right}/{total} checkpoints in {len(boxes)} frames"
    print(f"{name:8} {count / seconds:7.2f} frames/s   {accuracy}", flush=True)
    return count / seconds


def on_otb(name):
    aucs, frames, elapsed_s = {}, 0, 0.0
    for clip in otb_clips():
        boxes, count, seconds = timed(TRACKERS[name](clip))
        aucs[clip.name], frames, elapsed_s = (
            success_auc(clip, boxes),
            frames + count,
            elapsed_s + seconds,
        )
    each = ", ".join(f"{clip} {auc:.1f}" for clip, auc in aucs.items())
    mean = sum(aucs.values()) / len(aucs)
    print(f"{name:8} {frames / elapsed_s:7.2f} frames/s   AUC {mean:.1f} ({each})", flush=True)
    return frames / elapsed_s


def print_ratios(speeds):
    for peer in ("csrt", "sam"):
        if peer in speeds and "default" in speeds:
            print(f"default / {peer}: {speeds['default'] / speeds[peer]:.2f}")


def processor():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.partition(":")[2].strip() for line in lines if line.startswith("model name")]
    return f"{names[0] if names else platform.processor()}, {os.cpu_count()} cores"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trackers", nargs="+", choices=TRACKERS, default=list(TRACKERS))
    parser.add_argument("--footage", nargs="+", choices=["cups", "otb"], default=["cups", "otb"])
    parser.add_argument("--sam-frames", type=int, default=10, help="of cups.mp4; it has 300")
    parser.add_argument("--sam-on-otb", action="store_true", help="takes hours on a CPU")
    args = parser.parse_args()
    require_data()
    print(processor())
    list(islice(TRACKERS["default"](cups_clip()), 60))  # Fetches, converts and compiles.
    if "cups" in args.footage:
        print("\ncups.mp4")
        print_ratios({name: on_cups(name, args.sam_frames) for name in args.trackers})
    if "otb" in args.footage:
        print("\nOTB")
        print_ratios(
            {name: on_otb(name) for name in args.trackers if name != "sam" or args.sam_on_otb}
        )


if __name__ == "__main__":
    main()
