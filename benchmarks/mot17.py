"""Score `stillthere track --detections` on MOT17 beside SORT, ByteTrack, OC-SORT and BoT-SORT.

    python benchmarks/mot17.py [FOLDER] [--only accuracy|speed] [--cpu-time] [--no-peers]

FOLDER holds sequences, each with det/det.txt, gt/gt.txt and seqinfo.ini. The peers and trackeval
come from tests/oracles.txt. The exit status is 1 if a target is missed.

Hidden recall is the share of labelled pedestrians under 0.1 visible that get a box at IoU 0.5,
matched one to one on each frame against all pedestrians. The peers have no camera compensation.
"""

from __future__ import annotations

import argparse
import contextlib
import hashlib
import io
import itertools
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path

import numpy as np
import supervision
import trackers
import trackeval
from scipy.optimize import linear_sum_assignment

import stillthere
from stillthere.formats.box_files import read_boxes

ROOT = Path(__file__).resolve().parents[1]
BUFFER_FRAMES = 90
PEERS = {
    "SORT": (trackers.SORTTracker, {}),
    "ByteTrack": (trackers.ByteTrackTracker, {}),
    "OC-SORT": (trackers.OCSORTTracker, {}),
    "BoT-SORT": (trackers.BoTSORTTracker, {"enable_cmc": False}),
}
TARGETS = {"live": (54.0, 13.0), "hindsight": (57.0, 24.0)}
"""HOTA and hidden recall, in per cent."""
HIDDEN_BELOW = 0.1
RUNS = 3


class Sequence:
    def __init__(self, folder: Path) -> None:
        self.name, self.detections = folder.name, folder / "det" / "det.txt"
        self.truth = folder / "gt" / "gt.txt"
        table = read_boxes(self.detections)
        self.fps, self.size, self.length = table.fps, table.size, table.frame_count
        rows = np.array([(*entry.box, entry.score) for entry in table.entries])
        frames = np.array([entry.frame for entry in table.entries])
        self.frames = np.split(rows, frames.searchsorted(range(1, self.length)))


def as_detections(rows: np.ndarray) -> supervision.Detections:
    classes = np.zeros(len(rows), int)
    return supervision.Detections(rows[:, :4], confidence=rows[:, 4], class_id=classes)


def make_peer(name: str, fps: float):
    kind, settings = PEERS[name]
    return kind(lost_track_buffer=BUFFER_FRAMES, frame_rate=fps, **settings)


def peer_rows(name: str, sequence: Sequence, cache: Path) -> np.ndarray:
    """MOT rows of frame, id, left, top, width and height."""
    key = hashlib.sha256(sequence.detections.read_bytes()).hexdigest()[:12]
    path = cache / f"{name}-{version('trackers')}-{BUFFER_FRAMES}-{sequence.fps:g}-{key}.npy"
    if not path.exists():
        peer, rows = make_peer(name, sequence.fps), []
        for frame, boxes in enumerate(sequence.frames, 1):
            found = peer.update(as_detections(boxes))
            for track, (x1, y1, x2, y2) in zip(found.tracker_id, found.xyxy, strict=True):
                if track >= 0:
                    rows.append((frame, track + 1, x1 + 1, y1 + 1, x2 - x1, y2 - y1))
        cache.mkdir(parents=True, exist_ok=True)
        np.save(path, np.array(rows))
    return np.load(path)


def with_gaps_filled(rows: np.ndarray) -> np.ndarray:
    filled = []
    for track in np.unique(rows[:, 1]):
        own = rows[rows[:, 1] == track]
        frames = np.arange(own[0, 0], own[-1, 0] + 1)
        filled.append(np.column_stack([np.interp(frames, own[:, 0], column) for column in own.T]))
    return np.concatenate(filled)


def write_rows(rows: np.ndarray, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savetxt(path, rows, fmt="%.0f,%.0f,%.2f,%.2f,%.2f,%.2f,1,-1,-1,-1")


def hidden_hits(truth_path: Path, output_path: Path) -> np.ndarray:
    """How many hidden pedestrian boxes get an output box at IoU 0.5, and how many there are."""
    truth = np.loadtxt(truth_path, delimiter=",", ndmin=2)
    truth = truth[(truth[:, 6] == 1) & (truth[:, 7] == 1)]
    output = np.loadtxt(output_path, delimiter=",", ndmin=2)
    hits = 0
    for frame in np.intersect1d(truth[:, 0], output[:, 0]):
        people, boxes = truth[truth[:, 0] == frame], output[output[:, 0] == frame]
        corners = (supervision.xywh_to_xyxy(rows[:, 2:6]) for rows in (people, boxes))
        overlap = supervision.box_iou_batch(*corners)
        overlap[overlap < 0.5] = 0
        rows, columns = linear_sum_assignment(overlap, maximize=True)
        hits += np.sum((overlap[rows, columns] > 0) & (people[rows, 8] < HIDDEN_BELOW))
    return np.array([hits, np.sum(truth[:, 8] < HIDDEN_BELOW)])


def score(folder: Path, sequences: list[Sequence], outputs: Path, run: str) -> dict[str, float]:
    settings = {
        "GT_FOLDER": str(folder),
        "TRACKERS_FOLDER": str(outputs),
        "TRACKERS_TO_EVAL": [run],
        "TRACKER_SUB_FOLDER": "",
        "SKIP_SPLIT_FOL": True,
        "SEQ_INFO": {sequence.name: sequence.length for sequence in sequences},
    }
    with contextlib.redirect_stdout(io.StringIO()):
        dataset = trackeval.datasets.MotChallenge2DBox(settings)
        metric, each = trackeval.metrics.HOTA(), {}
        for sequence in sequences:
            raw = dataset.get_raw_seq_data(run, sequence.name)
            prepared = dataset.get_preprocessed_seq_data(raw, "pedestrian")
            each[sequence.name] = metric.eval_sequence(prepared)
    combined = metric.combine_sequences(each)
    hits, hidden = sum(hidden_hits(s.truth, outputs / run / f"{s.name}.txt") for s in sequences)
    shares = {
        "HOTA": combined["HOTA"].mean(),
        "hidden recall": hits / hidden,
        "DetA": combined["DetA"].mean(),
        "AssA": combined["AssA"].mean(),
        **{name: result["HOTA"].mean() for name, result in each.items()},
    }
    return {name: 100 * share for name, share in shares.items()}


def accuracy(folder: Path, sequences: list[Sequence], cache: Path, peers: bool) -> bool:
    scores = {}
    with tempfile.TemporaryDirectory() as scratch:
        outputs = Path(scratch)
        for mode in TARGETS:
            for tracker in (*(PEERS if peers else ()), "stillthere"):
                run = f"{tracker}, {mode}"
                for sequence in sequences:
                    path = outputs / run / f"{sequence.name}.txt"
                    if tracker in PEERS:
                        rows = peer_rows(tracker, sequence, cache)
                        write_rows(rows if mode == "live" else with_gaps_filled(rows), path)
                    else:
                        result = stillthere.track_detections(
                            sequence.detections, live=mode == "live", sparse=True
                        )
                        result.export(path, "mot")
                found = scores[run] = score(folder, sequences, outputs, run)
                if len(scores) == 1:
                    print(
                        "| tracker |", " | ".join(found), "|\n" + "| --- " * (len(found) + 1) + "|"
                    )
                print(f"| {run} |", " | ".join(f"{v:.1f}" for v in found.values()), "|", flush=True)
    return all(
        scores[f"stillthere, {mode}"]["HOTA"] >= hota
        and scores[f"stillthere, {mode}"]["hidden recall"] >= recall
        for mode, (hota, recall) in TARGETS.items()
    )


def seconds_to_track(
    makers: list[Callable], frames: list[np.ndarray], clock: Callable
) -> np.ndarray:
    """For each tracker, the best of its runs, which take turns, on supervision's Detections."""
    inputs, times = [as_detections(rows) for rows in frames], []
    for make in makers * RUNS:
        tracker, start = make(), clock()
        for detections in inputs:
            tracker.update(detections)
        times.append(clock() - start)
    return np.reshape(times, (RUNS, -1)).min(axis=0)


def tiled(sequence: Sequence, across: int, down: int, clock: Callable) -> tuple[float, float]:
    """Boxes a frame, and the seconds taken, with the sequence repeated side by side."""
    width, height = sequence.size
    shifts = [(x * width, y * height) * 2 + (0,) for x in range(across) for y in range(down)]
    frames = [np.concatenate([rows + shift for shift in shifts]) for rows in sequence.frames[:150]]
    size = across * width, down * height
    (seconds,) = seconds_to_track(
        [partial(stillthere.BoxTracker, sequence.fps, size)], frames, clock
    )
    return np.mean([len(rows) for rows in frames]), seconds


def speed(sequences: list[Sequence], clock: Callable) -> bool:
    print("\n| frames a second, live | stillthere | ByteTrack | ratio |\n" + "| --- " * 4 + "|")
    ratios = []
    for s in sequences:
        makers = [
            partial(stillthere.BoxTracker, s.fps, s.size),
            partial(make_peer, "ByteTrack", s.fps),
        ]
        ours, theirs = s.length / seconds_to_track(makers, s.frames, clock)
        ratios.append(ours / theirs)
        print(f"| {s.name} | {ours:.0f} | {theirs:.0f} | {ratios[-1]:.2f} |", flush=True)
    busiest = max(sequences, key=lambda s: sum(map(len, s.frames)) / s.length)
    runs = [tiled(busiest, *grid, clock) for grid in ((1, 1), (5, 2), (10, 10))]
    growths = []
    for (few, quick), (many, slow) in itertools.pairwise(runs):
        growths.append(slow / quick)
        print(f"From {few:.0f} to {many:.0f} boxes a frame: {slow / quick:.1f} times the time")
    return min(ratios) >= 1 and max(growths) <= 15


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=ROOT.parent / "shared/data/mot17")
    parser.add_argument("--only", choices=["accuracy", "speed"])
    parser.add_argument("--cpu-time", action="store_true", help="for a machine that is busy")
    parser.add_argument("--no-peers", action="store_true", help="score only stillthere")
    parser.add_argument("--cache", type=Path, default=ROOT / "out" / "mot17-peers")
    options = parser.parse_args()
    sequences = [Sequence(path.parents[1]) for path in sorted(options.folder.glob("*/det/det.txt"))]
    if not sequences:
        sys.exit(f"error: {options.folder} holds no NAME/det/det.txt.")
    met = True
    if options.only != "speed":
        met &= accuracy(options.folder, sequences, options.cache, not options.no_peers)
    if options.only != "accuracy":
        met &= speed(sequences, time.process_time if options.cpu_time else time.perf_counter)
    print("\nEvery target is met." if met else "\nA target is missed.")
    sys.exit(not met)


if __name__ == "__main__":
    main()
