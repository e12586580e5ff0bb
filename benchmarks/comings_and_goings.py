"""How the cost of `stillthere track --detections` grows where objects come and go.

    python benchmarks/comings_and_goings.py [--frames N]

Five objects are in view, and each is replaced every 60 frames. The command runs on N frames and
on ten times as many, live and with hindsight. The exit status is 1 if a target is missed.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

IN_VIEW, LIFE_FRAMES = 5, 60
MOST_GROWTH = {"CPU s": 12, "output MB": 12, "memory MB": 1.5}


def write_boxes(path: Path, frame_count: int) -> None:
    """Each crosses the picture in a lane of its own, and is missed on one frame in twenty."""
    random = np.random.default_rng(0)
    with path.open("w") as file:
        file.write("frame,x1,y1,x2,y2,score\n")
        for frame in range(frame_count):
            for lane in range(IN_VIEW):
                age = (frame + lane * LIFE_FRAMES // IN_VIEW) % LIFE_FRAMES
                x, y = 600 * age / (LIFE_FRAMES - 1), 20 + 90 * lane
                box = np.array([x, y, x + 40, y + 60]) + random.normal(0, 0.7, 4)
                if random.random() > 0.05:
                    file.write(f"{frame},{','.join(f'{edge:.1f}' for edge in box)},0.9\n")


def cost(folder: Path, frame_count: int, mode: str) -> np.ndarray:
    boxes, output = folder / f"boxes-{frame_count}.csv", folder / f"{mode}-{frame_count}.csv"
    if not boxes.exists():
        write_boxes(boxes, frame_count)
    command = [sys.executable, "-m", "stillthere", "track", "--detections", boxes, "-o", output]
    command += ["--fps", "30", "--size", "640x480", *["--live"] * (mode == "live")]
    with tempfile.TemporaryFile("w+") as said:
        process = subprocess.Popen(command, stdout=said, stderr=said)
        _, status, usage = os.wait4(process.pid, 0)
        if status:
            said.seek(0)
            sys.exit(said.read())
    memory_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    return np.array([usage.ru_utime + usage.ru_stime, output.stat().st_size / 1e6, memory_mb])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--frames", type=int, default=3000)
    few, met = parser.parse_args().frames, True
    print("| mode | frames |", " | ".join(MOST_GROWTH), "|\n" + "| --- " * 5 + "|")
    with tempfile.TemporaryDirectory() as scratch:
        for mode in ("live", "hindsight"):
            cost(Path(scratch), LIFE_FRAMES + 1, mode)  # The first run of all compiles.
            short, long = (cost(Path(scratch), count, mode) for count in (few, 10 * few))
            for name, own in ((few, short), (10 * few, long), ("growth", long / short)):
                print(f"| {mode} | {name} |", " | ".join(f"{v:.2f}" for v in own), "|", flush=True)
            met &= bool((long / short <= list(MOST_GROWTH.values())).all())
    print("\nEvery target is met." if met else "\nA target is missed.")
    sys.exit(not met)


if __name__ == "__main__":
    main()
