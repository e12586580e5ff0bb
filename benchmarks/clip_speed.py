"""Frames a second on each real clip, live, from its first checkpoint to its last.

Decoding counts. The clock starts after the first row, so start-up is left out.
"""

import json
import statistics
import time

from footage import DATA, require_data

from stillthere import Tracker, open_video
from stillthere.sources.pixels import working_side


def speed(case):
    first, last = case["checks"][0], case["checks"][-1]
    video, tracker = open_video(DATA / "clips" / case["video"]), Tracker(first["box"])
    frames = video.frames(first["frame"], last["frame"] + 1, longest_side=working_side(video.size))
    tracker.update(next(frames))
    began = time.perf_counter()
    return sum(1 for frame in frames if tracker.update(frame)) / (time.perf_counter() - began)


def main():
    require_data()
    speeds = []
    for name, case in json.loads((DATA / "clips/cases.json").read_text()).items():
        speeds.append(speed(case))
        print(f"{name}: {speeds[-1]:.1f}", flush=True)
    print(f"median {statistics.median(speeds):.1f}, from {min(speeds):.1f} to {max(speeds):.1f}")


if __name__ == "__main__":
    main()
