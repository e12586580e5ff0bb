"""How many true answers bring each real clip's checkpoints right, and how soon each one shows.

It plays a person at the page, who goes to the first wrong checkpoint and says what the label says:
the box, "it is gone", or "it is in that one" of the outlined thing that fits the labelled place.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from statistics import median

from footage import DATA, require_data
from review import load_judge, wrong_frames

import stillthere
from stillthere import Box
from stillthere.reasoning.solver.solving import solve
from stillthere.tracking.footage import Footage
from stillthere.tracking.planning import Plan
from stillthere.tracking.project_file import read_project
from stillthere.tracking.run import recordings_of

MOST_ANSWERS = 5


def true_answer(check, frame):
    said = {"target": "it", "frame": check["frame"]}
    if check["is"] == "gone":
        return said | {"kind": "gone"}
    if check["is"] == "visible":
        return said | {"kind": "here", "box": check["box"]}
    place = Box(*check["box"])
    fitting = [box for box in frame.holders.values() if box.iou(place) > 0.5]
    return said | {"kind": "in", "box": max(fitting, key=place.iou, default=place)}


def seconds_to_show(path):
    """Until the page has rows that heed the answer. A second look at the video comes after."""
    project = read_project(path)
    recordings = recordings_of(project, Footage(project))
    Plan(project, recordings, can_point=True)  # The page has the sightings in memory already.
    began = time.process_time()
    solve(Plan(project, recordings, can_point=True).sightings, live=False)
    return time.process_time() - began


def mend(judge, name, case, folder):
    """The wrong checkpoints before each answer and after the last, and each answer's times."""
    checks, path = case["checks"], folder / f"{name}.json"
    first = checks[0]
    project = {
        "video": str(DATA / "clips" / case["video"]),
        "settings": {"end": checks[-1]["frame"] + 1},
        "objects": [{"name": "it", "frame": first["frame"], "box": first["box"]}],
        "corrections": [],
    }
    counts, times = [], []
    while True:
        path.write_text(json.dumps(project))
        shown_s = seconds_to_show(path) if counts else 0.0
        began = time.process_time()
        result = stillthere.track_project(path)
        times += [(shown_s, time.process_time() - began)] if counts else []
        wrong = list(wrong_frames(judge, result, checks))
        counts.append(len(wrong))
        left = [n for n in wrong if all(n != said["frame"] for said in project["corrections"])]
        if not left or len(counts) > MOST_ANSWERS:
            return counts, times
        check = next(check for check in checks if check["frame"] == left[0])
        project["corrections"].append(true_answer(check, result.frames[left[0]]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="clips; by default all")
    parser.add_argument("--keep", type=Path, help="a folder for the sightings, to use them again")
    args = parser.parse_args()
    require_data()
    judge, every = load_judge(), []
    cases = json.loads((DATA / "clips/cases.json").read_text())
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in args.names or sorted(cases):
            counts, times = mend(judge, name, cases[name], folder)
            every += times
            verdict = "still wrong" if counts[-1] else "right"
            steps = " > ".join(map(str, counts))
            print(f"{name}: {verdict} after {len(times)} answers (wrong: {steps})", flush=True)
    if every:
        shown, done = (median(column) for column in zip(*every, strict=True))
        print(f"median CPU time: {shown:.2f} s to show, {done:.2f} s with the second look")


if __name__ == "__main__":
    main()
