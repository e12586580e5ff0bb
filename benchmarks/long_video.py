"""Peak memory and time of `stillthere track` on a short video and on one ten times as long.

The video is a simulated shell game at 320x240, played forwards and backwards in turn.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from multiprocessing import get_context
from pathlib import Path


def write_videos(folder, lengths_s):
    """Returns the ball's first box."""
    from stillthere.core.boxes import Size
    from stillthere.simulation.games import demo_game
    from stillthere.video import VideoWriter

    game = demo_game(Size(320, 240))
    images = list(game.images())
    for length_s in lengths_s:
        with VideoWriter(folder / f"{length_s}.mp4", game.size, game.fps) as writer:
            for image in islice(cycle(images + images[::-1]), round(length_s * game.fps)):
                writer.write(image)
    return ",".join(f"{edge:.0f}" for edge in game.first_box)


def measure(video, box, *options):
    """Seconds, and peak resident megabytes, of one run in a process of its own."""
    command = [sys.executable, "-m", "stillthere", "track", video, "--box", box, *options]
    began = time.perf_counter()
    process = subprocess.Popen(
        [*command, "-o", video.with_suffix(".csv")], stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"tracking {video.name} failed")
    bytes_a_unit = 1 if sys.platform == "darwin" else 1024
    return time.perf_counter() - began, usage.ru_maxrss * bytes_a_unit / 1e6


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="the short video's length")
    parser.add_argument("--mode", choices=["live", "hindsight"], action="append")
    args = parser.parse_args()
    lengths_s = args.seconds, 10 * args.seconds
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A child's peak starts at its parent's size, so this process must stay small.
        with get_context("spawn").Pool(1) as pool:
            box = pool.apply(write_videos, (folder, lengths_s))
        short, long = (folder / f"{length_s}.mp4" for length_s in lengths_s)
        measure(short, box, "--end", "2")  # Fetches and converts the models, if need be.
        for mode in args.mode or ["live", "hindsight"]:
            options = ["--live"] if mode == "live" else []
            (short_s, short_mb), (long_s, long_mb) = (
                measure(video, box, *options) for video in (short, long)
            )
            print(
                f"{mode}: {short_mb:.0f} MB and {long_mb:.0f} MB ({long_mb / short_mb - 1:+.1%}); "
                f"{short_s:.0f} s and {long_s:.0f} s ({long_s / short_s:.1f} times)"
            )


if __name__ == "__main__":
    main()
