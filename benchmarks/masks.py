"""Mean mask IoU from the first box: on DAVIS's sequences, and on simulated shell games.

A sequence is a folder with NAME.mp4, groundtruth_rect.txt and masks/00000.png. Every frame counts,
and one on which both masks are empty scores 1. Games are tracked live, and kept in --cache.
"""

import argparse
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image

import stillthere
from stillthere.simulation.games import shell_game
from stillthere.simulation.raytracer import id_map
from stillthere.simulation.truth import BALL
from stillthere.video import VideoWriter

SEQUENCES = Path("../shared/data/sequences")


def iou(mask, truth):
    found = mask.to_array() if mask else np.zeros_like(truth)
    either = np.count_nonzero(found | truth)
    return np.count_nonzero(found & truth) / either if either else 1.0


def timed(work):
    start = time.process_time()
    return work(), time.process_time() - start


def sequence(folder):
    x, y, width, height = np.loadtxt(folder / "groundtruth_rect.txt", delimiter=",", max_rows=1)
    video, box = folder / f"{folder.name}.mp4", (x, y, x + width, y + height)
    tracked, tracking_s = timed(lambda: stillthere.track(video, box))
    refined, refining_s = timed(lambda: stillthere.refine_masks(tracked))
    truths = [np.array(Image.open(path)) > 0 for path in sorted(folder.glob("masks/*.png"))]
    for name, result, seconds in (
        ("tracked", tracked, tracking_s),
        ("refined", refined, refining_s),
    ):
        mean = np.mean([iou(r.mask, own) for r, own in zip(result.rows(), truths, strict=True)])
        print(f"{folder.name}, {name}: {mean:.3f}, {seconds / len(truths):.2f} CPU s a frame")


def game(seed, cache, refine):
    """The IoUs of whole masks while the ball is hidden, and of visible ones while it is not."""
    own, video = shell_game(seed, "normal"), cache / f"normal-{seed}.mp4"
    if not video.exists():
        with VideoWriter(video, own.size, own.fps, crf=16) as writer:
            for image in own.images():
                writer.write(image)
    result = stillthere.track(video, own.first_box, live=True, refine=refine)
    ball = own.scene.index_of(BALL)
    alone = replace(own.scene, bodies=(own.scene.bodies[ball],))
    hidden, visible = [], []
    for row, truth in zip(result.rows(), own.truth, strict=True):
        if truth.state.is_hidden:
            hidden.append(iou(row.whole_mask, id_map(alone, row.frame) == 0))
        elif truth.state is stillthere.State.VISIBLE:
            visible.append(iou(row.mask, id_map(own.scene, row.frame) == ball))
    print(f"seed {seed}: hidden {np.mean(hidden):.3f}, visible {np.mean(visible):.3f}", flush=True)
    return hidden, visible


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    usual = [SEQUENCES / "libby", SEQUENCES / "bmx-trees"]
    parser.add_argument("--sequences", type=Path, nargs="*", default=usual)
    parser.add_argument("--games", type=int, default=12)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--refine-games", action="store_true")
    parser.add_argument("--cache", type=Path, default=Path("out/games"))
    args = parser.parse_args()
    for folder in args.sequences:
        sequence(folder)
    seeds = range(args.first_seed, args.first_seed + args.games)
    games = [game(seed, args.cache, args.refine_games) for seed in seeds]
    for name, ious in zip(("whole, hidden", "visible"), zip(*games, strict=True), strict=False):
        pooled = np.concatenate(ious)
        print(f"games, {name}: {pooled.mean():.3f} over {len(pooled)} frames")


if __name__ == "__main__":
    main()
