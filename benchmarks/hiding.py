"""Accuracy and calibration on simulated scenes of hiding, live, from the pixels alone.

Seeds under 1000 were used for fitting, and 3000 to 3384 for the probes. Videos are kept in --cache.
"""

import argparse
from collections import defaultdict
from multiprocessing import get_context
from pathlib import Path

import stillthere
from stillthere.core.estimates import Estimate
from stillthere.simulation.hiding import hiding_scene
from stillthere.simulation.scoring import calibration_error, score_hiding
from stillthere.video import VideoWriter


def tracked(seed, quality, cache):
    scene, video = hiding_scene(seed), cache / f"{seed}.mp4"
    if not video.exists():
        with VideoWriter(video, scene.size, scene.fps, crf=16) as writer:
            for image in scene.images():
                writer.write(image)
    return scene, stillthere.track(video, scene.first_box, live=True, quality=quality)


def scored(scene, result):
    estimates = [
        Estimate(row.box, row.state, tuple(map(int, row.holders)), row.confidence)
        for row in result.rows()
    ]
    return score_hiding(scene.truth, estimates, [{}] * len(estimates))


def play(job):
    scene, result = tracked(*job)
    return job[0], scene.kind, scored(scene, result)


def share_right(scores):
    return sum(s.right_frames for s in scores) / sum(s.hidden_frames for s in scores)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--scenes", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=1000)
    parser.add_argument("--quality", choices=["default", "best"], default="default")
    parser.add_argument("--workers", type=int, default=1, help="use with OMP_NUM_THREADS=1")
    parser.add_argument("--cache", type=Path, default=Path("out/hiding"))
    args = parser.parse_args()
    seeds = range(args.first_seed, args.first_seed + args.scenes)
    jobs, by_kind = [(seed, args.quality, args.cache) for seed in seeds], defaultdict(list)
    with get_context("spawn").Pool(args.workers) as pool:
        for seed, kind, score in pool.imap(play, jobs):
            print(f"seed {seed}, {kind}: {score.share_right:.0%} right", flush=True)
            by_kind[kind].append(score)
    for kind, scores in by_kind.items():
        print(f"  {kind}: {share_right(scores):.1%}")
    scores = [score for each in by_kind.values() for score in each]
    print(f"{len(scores)} scenes, {args.quality} quality: {share_right(scores):.1%} right")
    print(f"  calibration error {calibration_error(scores):.3f}")


if __name__ == "__main__":
    main()
