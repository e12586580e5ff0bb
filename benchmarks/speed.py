"""Speed on every real clip and sequence, live, beside CSRT and beside decoding alone.

A clip runs from its first checkpoint to its last. Decoding counts. The clock starts after the first
row, so start-up is left out. Each video weighs the same in the shares of time.
"""

import argparse
import json
import statistics
import time
from collections import Counter
from functools import wraps
from itertools import islice

import cv2
from footage import DATA, labelled_clips, require_data
from side_by_side import processor

from stillthere import Box, Tracker, open_video
from stillthere.pretrained.dino import Dino
from stillthere.reasoning.solver.live import LiveSolver
from stillthere.sources.pixels import camera, occluders, shots, source, targets, tracks
from stillthere.sources.pixels.sam.engines import OnnxEngine

STAGES = {
    "following targets and twins": (targets.Targets, "follow"),
    "following covers": (occluders.Occluders, "follow"),
    "searching": (targets.Targets, "seek"),
    "surveying for covers": (tracks.Tracks, "_survey"),
    "finding look-alikes": (tracks.Tracks, "_find_look_alikes"),
    "camera motion": (camera.CameraWatch, "measure"),
    "cuts": (shots.ShotWatch, "measure"),
    "reasoning": (LiveSolver, "update"),
}
MODELS = {"SAM, within those": (OnnxEngine, "run"), "DINOv2, within those": (Dino, "__call__")}
spent = Counter()


def clock(stage, owner, name):
    method = getattr(owner, name)

    @wraps(method)
    def timed(*args, **keywords):
        began = time.perf_counter()
        try:
            return method(*args, **keywords)
        finally:
            spent[stage] += time.perf_counter() - began

    setattr(owner, name, timed)


def videos():
    """Name, file, first box, first frame and end."""
    for name, case in json.loads((DATA / "clips/cases.json").read_text()).items():
        first, last = case["checks"][0], case["checks"][-1]
        span = first["frame"], last["frame"] + 1
        yield name, DATA / "clips" / case["video"], Box(*first["box"]), *span
    for clip in labelled_clips("sequences"):
        yield clip.name, clip.video, clip.first_box, 0, len(clip.labels)


def ours(path, box, start, end):
    video, tracker = open_video(path), Tracker(box)
    side = source.working_side(video.size)
    return map(tracker.update, video.frames(start, end, longest_side=side))


def csrt(path, box, start, end):
    tracker = cv2.TrackerCSRT_create()
    for frame in open_video(path).frames(start, end):
        image = cv2.cvtColor(frame.image, cv2.COLOR_RGB2BGR)
        if frame.index == start:
            yield tracker.init(image, [round(n) for n in (box.x1, box.y1, box.width, box.height)])
        else:
            yield tracker.update(image)


def decoding(path, box, start, end):
    return open_video(path).frames(start, end)


def seconds(steps):
    next(steps)
    spent.clear()
    began = time.perf_counter()
    for _ in steps:
        pass
    return time.perf_counter() - began


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="default: all")
    names = parser.parse_args().names
    require_data()
    print(processor())
    list(islice(ours(*next(videos())[1:]), 100))  # Fetches, converts and compiles.
    for stage, method in (STAGES | MODELS).items():
        clock(stage, *method)
    figures, shares = [], Counter()
    for name, *video in videos():
        if names and name not in names:
            continue
        peers, own = [seconds(peer(*video)) for peer in (csrt, decoding)], seconds(ours(*video))
        shares.update({stage: each / own for stage, each in spent.items()})
        figures.append(((video[-1] - video[-2] - 1) / own, *(peer / own for peer in peers)))
        line = "{:16}{:6.1f} frames/s {:6.2f} of CSRT {:7.3f} of decoding"
        print(line.format(name, *figures[-1]), flush=True)
    for word, pick in (("median", statistics.median), ("least", min), ("most", max)):
        print(line.format(word, *map(pick, zip(*figures, strict=True))))
    shares["the rest"] = len(figures) - sum(shares[stage] for stage in STAGES)
    for stage in (*STAGES, "the rest", *MODELS):
        print(f"{shares[stage] / len(figures):5.0%}  {stage}")


if __name__ == "__main__":
    main()
