"""CPU time and peak memory of reading boxes and results, for ten times the frames.

    python benchmarks/reading.py [--boxes 1000000] [FORM ...]

Each file is read in a process of its own. Detections are read, checked, and handed out frame by
frame as a run takes them, but not tracked.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

IN_VIEW = 5
MOST_TIME, MOST_MEMORY = 12, 1.5
SUFFIXES = {"csv": "csv", "mot": "txt", "coco": "json", "cvat": "xml", "result": "csv"}
READ = """
import resource, sys, time
import stillthere
from stillthere.tracking.footage import Footage
from stillthere.tracking.keywords import project_of
from stillthere.sources.boxes import setup
form, path = sys.argv[1:]
start = time.process_time()
if form == "result":
    sum(1 for _ in stillthere.read_result(path).rows())
else:
    footage = Footage(project_of({"detections": path, "fps": 30}))
    source = footage.setup.make((), 1)
    for frame in footage.video.frames():
        source.observe(frame, {})
print(time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
"""


def lines(form: str, frames: int) -> Iterator[str]:
    """Five objects in view, each replaced every 60 frames. MOT and CVAT are in order of id."""
    lives = [(start, n) for start in range(0, frames, 60) for n in range(IN_VIEW)]
    by_id = ((f, s // 12 + n, 100.5 * n + f % 60) for s, n in lives for f in range(s, s + 60))
    by_frame = (
        (f, f // 60 * IN_VIEW + n, 100.5 * n + f % 60)
        for f in range(frames)
        for n in range(IN_VIEW)
    )
    if form == "csv":
        yield "frame,x1,y1,x2,y2,score,label"
        yield from (f"{f},{x},20,{x + 40},80,0.9,cat" for f, _, x in by_frame)
    elif form == "mot":
        yield from (f"{f + 1},{key},{x},20,40,60,0.9,-1,-1,-1" for f, key, x in by_id)
    elif form == "result":
        yield "frame,time,target,x1,y1,x2,y2,state,holder,confidence,visibility"
        yield from (f"{f},{f / 32},{k},{x},20,{x + 40},80,visible,,0.9,1" for f, k, x in by_frame)
    elif form == "coco":
        yield '{"images": ['
        for f in range(frames):
            yield "," * (f > 0) + json.dumps({"id": f, "file_name": f"{f:06d}.jpg", "frame_id": f})
        yield '], "annotations": ['
        for n, (f, _, x) in enumerate(by_frame):
            yield "," * (n > 0) + json.dumps({"image_id": f, "bbox": [x, 20, 40, 60], "score": 0.9})
        yield "]}"
    else:
        yield "<annotations>"
        for f, key, x in by_id:
            box = f'<box frame="{f}" xtl="{x}" ytl="20" xbr="{x + 40}" ybr="80"/>'
            yield f'<track id="{key}">' * (f % 60 == 0) + box + "</track>" * (f % 60 == 59)
        yield "</annotations>"


def cost(form: str, boxes: int) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, f"boxes.{SUFFIXES[form]}")
        with path.open("w") as file:
            file.writelines(f"{line}\n" for line in lines(form, boxes // IN_VIEW))
        told = subprocess.check_output([sys.executable, "-c", READ, form, path], text=True)
    seconds, megabytes = map(float, told.split())
    return seconds, megabytes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("forms", nargs="*", default=list(SUFFIXES))
    parser.add_argument("--boxes", type=int, default=1_000_000)
    options, misses = parser.parse_args(), 0
    for form in options.forms:
        (time, memory), (more_time, more_memory) = (cost(form, options.boxes // n) for n in (10, 1))
        misses += more_time > MOST_TIME * time or more_memory > MOST_MEMORY * memory
        print(
            f"{form}: {time:.1f} to {more_time:.1f} s ({more_time / time:.1f} times), "
            f"{memory:.0f} to {more_memory:.0f} MB ({more_memory / memory:.2f} times)",
            flush=True,
        )
    return int(misses > 0)


if __name__ == "__main__":
    sys.exit(main())
