"""What start-up, more targets and a 4K picture cost, each through the command, live."""

import os
import subprocess
import sys
import tempfile
import time
from multiprocessing import get_context
from pathlib import Path

CUPS = Path(__file__).resolve().parents[2] / "shared/data/clips/cups.mp4"
BALL = (364, 426, 438, 502)
OTHER_CUPS = ((572, 294, 734, 541), (834, 296, 994, 542))
"""The two cups that stand on the table on frame 0."""
ENLARGED = 3


def run(*arguments):
    """Seconds and peak megabytes of the whole process."""
    began = time.perf_counter()
    command = [sys.executable, "-m", "stillthere", *map(str, arguments)]
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"{' '.join(command)} failed")
    megabytes = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e6
    return time.perf_counter() - began, megabytes


def track(video, boxes):
    """Seconds for the first row alone, seconds more for all rows, and peak megabytes."""
    pointing = [part for box in boxes for part in ("--box", ",".join(map(str, box)))]
    command = "track", video, *pointing, "--live", "-o", "-"
    first_s, _ = run(*command, "--end", 1)
    all_s, megabytes = run(*command)
    return first_s, all_s - first_s, megabytes


def enlarge(path):
    """Writes the 4K copy, and returns the seconds of processor time that decoding each takes."""
    import av
    import cv2

    from stillthere.core.boxes import Size
    from stillthere.video import VideoWriter, open_video

    video = open_video(CUPS)
    size = Size(*(side * ENLARGED for side in video.size))
    with VideoWriter(path, size, video.fps, crf=23) as writer:
        for frame in video.frames():
            writer.write(cv2.resize(frame.image, size, interpolation=cv2.INTER_CUBIC))
    seconds = []
    for file in (CUPS, path):
        began = time.process_time()
        with av.open(str(file)) as container:
            for frame in container.decode(video=0):
                frame.to_ndarray(format="rgb24", width=video.size.width, height=video.size.height)
        seconds.append(time.process_time() - began)
    return seconds


def main():
    if not CUPS.exists():
        print(f"skipped: there is no {CUPS}")
        return
    track(CUPS, [BALL])  # Fetches, converts and compiles.
    print(f"--help: {run('--help')[0]:.2f} s")
    start_s, one_s, one_mb = track(CUPS, [BALL])
    print(f"first row: {start_s:.1f} s")
    print(f"one target: {one_s:.1f} s, {one_mb:.0f} MB")
    _, three_s, three_mb = track(CUPS, [BALL, *OTHER_CUPS])
    print(f"three targets: {three_s:.1f} s ({three_s / one_s:.2f} times), {three_mb:.0f} MB")
    with tempfile.TemporaryDirectory() as scratch:
        copy = Path(scratch) / "4k.mp4"
        # A child's peak starts at its parent's size, so this process must stay small.
        with get_context("spawn").Pool(1) as pool:
            small_decoding_s, large_decoding_s = pool.apply(enlarge, (copy,))
        _, large_s, large_mb = track(copy, [[edge * ENLARGED for edge in BALL]])
    print(f"4K copy: {large_s:.1f} s ({large_s - one_s:+.1f}), {large_mb:.0f} MB")
    print(f"its decoding alone: {large_decoding_s - small_decoding_s:+.1f} s of processor time")


if __name__ == "__main__":
    main()
