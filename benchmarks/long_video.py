"""Peak memory and time of `stillthere track` on a short video and on one ten times as long.

The video is a simulated shell game at 320x240, played forwards and backwards in turn. It fails if
the long run takes over 20 % more memory, or over eleven times as long.
"""

import argparse
import csv
import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

MOST_MEMORY, MOST_TIME = 1.2, 11


class Cost(NamedTuple):
    peak_mb: float
    wall_s: float
    cpu_s: float
    frames: int
    lost_frames: int


def write_videos(folder, lengths_s):
    """Returns the ball's first box, the frame rate, and the frames of one game."""
    import av

    from stillthere.core.boxes import Size
    from stillthere.simulation.games import demo_game

    game = demo_game(Size(320, 240))
    images, fps = list(game.images()), round(game.fps)
    # One round is encoded, and its packets are repeated. With no B-frames, it can end anywhere.
    with av.open(folder / "round.mp4", "w") as file:
        stream = file.add_stream("libx264", fps, {"bf": "0", "crf": "18"}, width=320, height=240)
        for image in images + images[::-1]:
            file.mux(stream.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        file.mux(stream.encode())
    for length_s in lengths_s:
        with av.open(folder / f"{length_s}.mp4", "w") as file:
            count, stream = 0, None
            while count < length_s * fps:
                with av.open(folder / "round.mp4") as source:
                    stream = stream or file.add_stream_from_template(source.streams.video[0])
                    for packet in source.demux():
                        if packet.size and count < length_s * fps:
                            packet.pts = packet.dts = round(count / packet.time_base / fps)
                            packet.stream, count = stream, count + 1
                            file.mux(packet)
    return ",".join(f"{edge:.0f}" for edge in game.first_box), fps, len(images)


def measure(video, box, *options):
    """One run, in a process of its own."""
    rows = video.with_suffix(".csv")
    command = [sys.executable, "-m", "stillthere", "track", video, "--box", box, "-o", rows]
    began = time.perf_counter()
    process = subprocess.Popen([*command, *options], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wall_s = time.perf_counter() - began
    if status:
        sys.exit(f"tracking {video.name} failed")
    with rows.open(newline="") as file:
        is_lost = [row["state"] == "lost" for row in csv.DictReader(file)]
    peak_mb = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return Cost(peak_mb, wall_s, usage.ru_utime + usage.ru_stime, len(is_lost), sum(is_lost))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=int, default=60, help="the short video's length")
    parser.add_argument("--mode", choices=["live", "hindsight"], action="append")
    parser.add_argument("--clock", choices=["wall", "cpu"], default="wall", help="the one to judge")
    args = parser.parse_args()
    lengths_s, misses = (args.seconds, 10 * args.seconds), []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        # A child's peak starts at its parent's size, so this process must stay small.
        with get_context("spawn").Pool(1) as pool:
            box, fps, game_frames = pool.apply(write_videos, (folder, lengths_s))
        # Converting the model and compiling kernels would swell the short run, and flatter both
        # ratios. A whole game reaches every kernel.
        measure(folder / "round.mp4", box, "--end", str(game_frames))
        for mode in args.mode or ["live", "hindsight"]:
            costs, options = [], ["--live"] if mode == "live" else []
            for length_s in lengths_s:
                costs.append(cost := measure(folder / f"{length_s}.mp4", box, *options))
                print(
                    f"{mode}, {length_s} s: {cost.peak_mb:.0f} MB, {cost.wall_s:.0f} s, "
                    f"{cost.cpu_s:.0f} s of CPU; {cost.frames} rows, {cost.lost_frames} lost",
                    flush=True,
                )
                if cost.frames != length_s * fps:
                    sys.exit(f"there should be {length_s * fps} rows")
            memory, wall, cpu = (costs[1][place] / costs[0][place] for place in range(3))
            print(
                f"{mode}: memory {memory - 1:+.1%}, {wall:.1f} times as long, "
                f"{cpu:.1f} times the CPU",
                flush=True,
            )
            if memory > MOST_MEMORY or (cpu if args.clock == "cpu" else wall) > MOST_TIME:
                misses.append(mode)
    if misses:
        sys.exit(f"past the limits: {', '.join(misses)}")


if __name__ == "__main__":
    main()
