"""Accuracy and calibration on simulated shell games, live, from the pixels alone.

Seeds under 2000 were used in development. Rendered games are kept in --cache.
"""

import argparse
from multiprocessing import get_context
from pathlib import Path

import numpy as np

import stillthere
from stillthere.core.estimates import Estimate
from stillthere.simulation.games import shell_game
from stillthere.simulation.scoring import calibration_error, last_seen_share, score_game
from stillthere.video import VideoWriter


def play(job):
    seed, level, quality, cache = job
    game, video = shell_game(seed, level), cache / f"{level}-{seed}.mp4"
    if not video.exists():
        with VideoWriter(video, game.size, game.fps, crf=16) as writer:
            for image in game.images():
                writer.write(image)
    result = stillthere.track(video, game.first_box, live=True, quality=quality)
    estimates = [
        Estimate(row.box, row.state, tuple(map(int, row.holders)), row.confidence)
        for row in result.rows()
    ]
    holders = [{int(name): box for name, box in frame.holders.items()} for frame in result.frames]
    return seed, score_game(game.truth, estimates, holders), last_seen_share(game.truth)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--games", type=int, default=30)
    parser.add_argument("--first-seed", type=int, default=2000)
    parser.add_argument("--level", choices=["normal", "hard"], default="normal")
    parser.add_argument("--quality", choices=["default", "best"], default="default")
    parser.add_argument("--workers", type=int, default=1, help="use with OMP_NUM_THREADS=1")
    parser.add_argument("--cache", type=Path, default=Path("out/games"))
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.games)
    jobs = [(seed, args.level, args.quality, args.cache) for seed in seeds]
    scores, held = [], []
    with get_context("spawn").Pool(args.workers) as pool:
        for seed, score, last_seen in pool.imap(play, jobs):
            confidence = np.mean(score.confidences) if len(score.confidences) else np.nan
            print(
                f"seed {seed}: {score.share_right:.0%} right, confidence {confidence:.2f}",
                flush=True,
            )
            scores.append(score)
            held.append(last_seen)
    right, hidden = sum(s.right_frames for s in scores), sum(s.hidden_frames for s in scores)
    print(f"{args.level} games, {args.quality} quality")
    print(f"  right on {right} of {hidden} hidden frames: {right / hidden:.1%}")
    print(f"  right before the reveal in {sum(s.right_at_end for s in scores)} of {len(scores)}")
    print(f"  calibration error {calibration_error(scores):.3f}")
    print(f"  the last seen box: {np.mean(held):.1%}, at most {max(held):.1%} in a game")


if __name__ == "__main__":
    main()
