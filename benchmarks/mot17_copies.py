"""Copy MOT17's boxes as a moving camera, or a slower one, would have seen them.

    python benchmarks/mot17_copies.py SEQUENCE... OUT
    python benchmarks/mot17.py OUT --only accuracy --no-peers

Detections and labels are moved alike. The targets of mot17.py are not for these copies.
"""

from __future__ import annotations

import argparse
from configparser import ConfigParser
from pathlib import Path

import numpy as np

MIDDLE = np.array([960.0, 500.0])
EYE_PX = 1400 * 1.7
"""A person's height in pixels, one metre from the camera."""


def pan(rows: np.ndarray, time: float, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each kind of motion gives every box's zoom about the middle, and one shift."""
    return np.ones(len(rows)), np.array([500 * np.sin(time + np.sin(0.6 * time)), 0])


def zoom(rows: np.ndarray, time: float, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.full(len(rows), 1.35 + 0.35 * np.sin(0.9 * time)), np.zeros(2)


def walk(rows: np.ndarray, time: float, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Forwards at 1.3 m/s. A box is as far away as the labelled one most like it."""
    nearest = np.abs(rows[:, None, 2:6] - truth[:, 2:6]).sum(axis=2).argmin(axis=1)
    left = 1 - (1.3 * time - 6) * truth[nearest, 5] / EYE_PX
    return np.where(left > 0.2, 1 / np.maximum(left, 0.2), np.nan), np.zeros(2)


def still(rows: np.ndarray, time: float, truth: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return np.ones(len(rows)), np.zeros(2)


COPIES = {"pan": (pan, 2), "zoom": (zoom, 1), "walk": (walk, 2), "slow": (still, 6)}
"""The motion, and how many frames make one."""


def write_copy(source: Path, folder: Path, motion, stride: int) -> None:
    facts = ConfigParser()
    facts.optionxform = str
    facts.read(source / "seqinfo.ini")
    own = facts["Sequence"]
    fps, size = own.getint("frameRate"), np.array([own.getint("imWidth"), own.getint("imHeight")])
    frames = range(1, own.getint("seqLength") + 1, stride)
    truth = np.loadtxt(source / "gt/gt.txt", delimiter=",")
    for name in ("det/det.txt", "gt/gt.txt"):
        table, kept = np.loadtxt(source / name, delimiter=","), []
        for number, frame in enumerate(frames, 1):
            rows = table[table[:, 0] == frame]
            scale, shift = motion(rows, frame / fps, truth[truth[:, 0] == frame])
            rows[:, 0] = number
            rows[:, 2:4] = (rows[:, 2:4] - MIDDLE) * scale[:, None] + MIDDLE + shift
            rows[:, 4:6] *= scale[:, None]
            low, high = rows[:, 2:4].clip(0, size), (rows[:, 2:4] + rows[:, 4:6]).clip(0, size)
            share = (high - low).prod(axis=1) / rows[:, 4:6].prod(axis=1)
            if name.startswith("det"):  # A detector boxes only what is in the picture.
                rows[:, 2:6] = np.hstack([low, high - low])
            kept.append(rows[share > (0.5 if name.startswith("det") else 0.15)])
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        np.savetxt(folder / name, np.concatenate(kept), fmt="%.6g", delimiter=",")
    own.update(name=folder.name, frameRate=f"{fps / stride:g}", seqLength=str(len(frames)))
    with (folder / "seqinfo.ini").open("w") as file:
        facts.write(file, space_around_delimiters=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("sequences", nargs="+", type=Path)
    parser.add_argument("out", type=Path)
    options = parser.parse_args()
    for source in options.sequences:
        for name, (motion, stride) in COPIES.items():
            write_copy(source, options.out / f"{source.name}-{name}", motion, stride)


if __name__ == "__main__":
    main()
