"""Small scenes as a detector would box them, with known answers."""

from pathlib import Path

import numpy as np
import pytest

import stillthere
from stillthere import Box

FPS = 30
SIZE = (640, 480)
SHARED = Path(__file__).parents[3] / "shared" / "data"


def shared(name):
    if not (SHARED / name).exists():
        pytest.skip("the shared data is not beside this checkout")
    return SHARED / name


MODES = pytest.mark.parametrize("live", [True, False], ids=["live", "hindsight"])


def oracle(name):
    return pytest.importorskip(name, reason=f"{name} is not installed: see tests/oracles.txt")


def course(width, height, *keys):
    """The box on each frame, going straight between keys of (frame, centre x, centre y)."""
    frames, xs, ys = zip(*keys, strict=True)
    return lambda frame: Box.around(
        float(np.interp(frame, frames, xs)), float(np.interp(frame, frames, ys)), width, height
    )


def detect(count, things, hidden_by=(), lost_at=0.7, jitter=0.0, drop=0.0, seed=0):
    """Each frame's {name: box}. Later things, and the fixed `hidden_by`, hide earlier things."""
    random = np.random.default_rng(seed)
    frames = []
    for frame in range(count):
        boxes = {name: thing(frame) for name, thing in things.items()}
        found = {}
        for depth, (name, box) in enumerate(boxes.items()):
            covers = [*list(boxes.values())[depth + 1 :], *(Box(*b) for b in hidden_by)]
            hidden = any(box.share_within(cover) >= lost_at for cover in covers)
            inside = box.share_within(Box(0, 0, *SIZE)) > 0.3
            if inside and not hidden and random.random() >= drop:
                found[name] = Box(*(box + random.normal(0, jitter, 4))).clipped(SIZE)
        frames.append(found)
    return frames


def write_csv(path, frames, labelled=False):
    """A name's letters are its class."""
    lines = ["frame,x1,y1,x2,y2,score,label"]
    for frame, found in enumerate(frames):
        for name, box in found.items():
            label = name.rstrip("0123456789") if labelled else ""
            lines.append(f"{frame},{','.join(f'{edge:.2f}' for edge in box)},0.9,{label}")
    path.write_text("\n".join([*lines, f"{len(frames) - 1},,,,,,"]) + "\n")
    return path


def follow(tmp_path, frames, labelled=False, **settings):
    path = write_csv(tmp_path / "boxes.csv", frames, labelled)
    return stillthere.track_detections(path, **{"fps": FPS, "size": SIZE, **settings})


def target_at(result, frame, box):
    rows = (row for row in result.frames[frame].rows if row.box)
    return max(rows, key=lambda row: row.box.iou(box)).target


def shell_game():
    """A cup comes down on the ball by frame 40, slides from 60 to 100, and lifts from 150."""
    return {
        "ball": course(30, 30, (60, 200, 330), (100, 420, 330)),
        "cup1": course(
            80, 110, (20, 200, 170), (40, 200, 300), (60, 200, 300), (100, 420, 300),
            (150, 420, 300), (170, 420, 170),
        ),
        "cup2": course(80, 110, (0, 550, 300)),
    }  # fmt: skip


def ids_of(result, frames, name):
    """The ids that were on this thing's boxes, and on how many frames none was."""
    ids = []
    for found, tracked in zip(frames, result.frames, strict=True):
        if box := found.get(name):
            rows = (row for row in tracked.rows if row.state == "visible")
            overlap, target = max(
                [(0, None), *((row.box.iou(box) + 1e-9, row.target) for row in rows)]
            )
            ids.append(target if overlap > 0.3 else None)
    return set(ids) - {None}, ids.count(None)
