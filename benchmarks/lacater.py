"""Every figure on the recreated LA-CATER test scenes. Scenes that are missing are made first.

python benchmarks/lacater.py                    all rows
python benchmarks/lacater.py belief speed       the rows whose names start so

The rows that end in `-pixels` read the shipped `cater` detector's boxes on the first 200 scenes,
rendered. Making those takes about 20 minutes of CPU time, once.

It exits with 1 if a figure misses its target.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from stillthere.batch.executor import usable_cores
from stillthere.cli.progress import progress_bars
from stillthere.formats.lacater import FRAME_COUNT, read_perception
from stillthere.research.detecting import write_perception
from stillthere.research.evaluation import Trial, evaluate
from stillthere.research.metrics import COLUMNS
from stillthere.research.models import Model
from stillthere.research.perceptions import Noise, to_sightings
from stillthere.research.simulating import PAPER_COUNTS, simulate_split, split_folder
from stillthere.research.splits import PERFECT_PERCEPTION
from stillthere.research.summaries import summarize
from stillthere.simulation.cater import Part, WorldSettings

TEST_SCENES = PAPER_COUNTS[Part.TEST]
RENDERED_SCENES = 200
PAPER_SHARES = (64.13, 3.07, 28.56, 4.24)
PAPER_HEURISTIC = 81.24
NOISY = Noise(jitter_px=0.7, drop_share=0.03)
WORLDS = {
    "static": WorldSettings(),
    "moving": WorldSettings(moving_camera=True),
    "all-moves": WorldSettings(all_moves=True),
}


class Row(NamedTuple):
    model: str
    live: bool = True
    world: str = "static"
    noise: Noise = Noise()
    least_iou: tuple = (None,) * len(COLUMNS)
    snitch_task: bool = False
    least_cells: float | None = None
    detector: str | None = None


ROWS = {
    "last-seen": Row("last-seen"),
    "last-seen-noisy": Row("last-seen", noise=NOISY),
    "last-seen-moving": Row("last-seen", world="moving"),
    "heuristic": Row("heuristic", snitch_task=True),
    "heuristic-noisy": Row("heuristic", noise=NOISY),
    "heuristic-moving": Row("heuristic", world="moving"),
    "tracker": Row("tracker"),
    "belief-live": Row("belief", least_iou=(95, 76, 92, 87, 92.5)),
    "belief-hindsight": Row(
        "belief", live=False, least_iou=(97, 85, 94, 88, 95), snitch_task=True, least_cells=82
    ),
    "belief-noisy": Row("belief", noise=NOISY, least_iou=(87, 70, 82, 72, 84)),
    "belief-moving": Row("belief", world="moving", least_iou=(None, None, None, 70, 85)),
    "belief-pixels": Row("belief", least_iou=(None, None, None, 87, 91), detector="cater"),
    "belief-hindsight-pixels": Row("belief", live=False, detector="cater"),
    "opnet-pixels": Row("opnet", live=False, detector="cater"),
    "belief-all-moves": Row("belief", live=False, world="all-moves", snitch_task=True),
}


class Benchmark:
    def __init__(self, data, workers, progress):
        self.data = data
        self.options = {"workers": workers, "progress": progress}
        self.misses = []

    def check(self, what, value, least=None, most=None):
        if (least is not None and value < least) or (most is not None and value > most):
            wanted = f"at least {least:g}" if most is None else f"{least:g} to {most:g}"
            self.misses.append(f"{what}: {value:.2f}, but the target is {wanted}")

    def split(self, world, count=TEST_SCENES, renderer=None):
        folder = split_folder(self.data / world, Part.TEST)
        return simulate_split(folder, WORLDS[world], count, renderer=renderer, **self.options)

    def score(self, name):
        row = ROWS[name]
        model = Model(row.model, row.live)
        is_rendered = model.needs_pixels or row.detector
        count = RENDERED_SCENES if is_rendered else TEST_SCENES
        split = self.split(row.world, count, "builtin" if is_rendered else None)
        perception = split.folder / (row.detector or PERFECT_PERCEPTION)
        if row.detector:
            write_perception(split, Path(row.detector), perception, limit=count, **self.options)
        trial = Trial(split, perception, model, row.noise, row.snitch_task)
        summary = summarize(trial, evaluate(trial, limit=count, **self.options))

        print(f"{name}: {summary['model']}, {summary['mode']}, {count} {row.world} scenes")
        show("mean IoU", [summary[column]["iou"] for column in COLUMNS])
        show("standard error", [summary[column]["sem"] for column in COLUMNS])
        show("state right", summary["state_accuracy"].values())
        show("holder right", summary["holder_accuracy"].values())
        for column, least in zip(COLUMNS, row.least_iou, strict=True):
            self.check(f"{name}, {column}", summary[column]["iou"], least)
        for mapping, found in (summary["snitch"] or {}).items():
            print(
                f"  snitch cell, {mapping.replace('_', ' ')}: {found['accuracy']:.1f} % "
                f"± {found['sem']:.1f}, distance {found['distance']:.2f}"
            )
        if row.least_cells:
            right = summary["snitch"]["estimated_camera"]["accuracy"]
            self.check(f"{name}, snitch cell", right, row.least_cells)
        if name == "heuristic":
            self.compare_with_paper(summary)

    def compare_with_paper(self, summary):
        shares = list(summary["frame_shares"].values())[:-1]
        show("share of frames", shares)
        show("  in the paper", PAPER_SHARES)
        for column, share, paper in zip(COLUMNS, shares, PAPER_SHARES, strict=False):
            self.check(f"share of {column} frames", share, paper - 3, paper + 3)
        overall = summary["overall"]["iou"]
        self.check("heuristic, overall", overall, PAPER_HEURISTIC - 5, PAPER_HEURISTIC + 5)

    def speed(self):
        """By the wall clock, with the start of the worker processes and the writing of files."""
        workers = self.options["workers"] or usable_cores()
        print(f"speed: {workers} worker processes")
        settings = WorldSettings(Part.VAL)
        scenes, videos, reasoned = 500 * workers, 5 * workers, 100
        with tempfile.TemporaryDirectory(dir=self.data) as scratch:
            folder = Path(scratch)

            def render(count):
                simulate_split(folder, settings, count, renderer="builtin", **self.options)

            started = time.perf_counter()
            split = simulate_split(folder, settings, scenes, **self.options)
            self.rate("scenes without video", scenes, started, least=50)

            render(1)  # The renderer is compiled on its first use.
            started = time.perf_counter()
            render(1 + videos)
            self.rate("rendered frames", videos * (FRAME_COUNT + 1), started, least=100)

            paths = sorted((folder / PERFECT_PERCEPTION).glob("*.pkl"))[:reasoned]
            sightings = {path.stem: to_sightings(read_perception(path)).frames for path in paths}
            for mode, least in (("live", 5000), ("hindsight", None)):
                model = Model("belief", live=mode == "live")
                started = time.perf_counter()
                for name, frames in sightings.items():
                    model.run(frames, split, name)
                what = f"frames through belief, {mode}, in one process"
                self.rate(what, reasoned * FRAME_COUNT, started, least)

    def rate(self, what, count, started, least):
        per_s = count / (time.perf_counter() - started)
        print(f"  {what}: {per_s:,.0f} a second", flush=True)
        self.check(what, per_s, least)


def show(title, values):
    figures = " / ".join("-" if value is None else f"{value:.1f}" for value in values)
    print(f"  {title:<16} {figures}", flush=True)


def main():
    names = [*ROWS, "speed"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("rows", nargs="*", help=", ".join(names))
    parser.add_argument("--data", type=Path, default=Path("build/lacater"), help="for the scenes")
    parser.add_argument("--workers", type=int, help="by default, all cores")
    arguments = parser.parse_args()
    chosen = [name for name in names if name.startswith(tuple(arguments.rows or [""]))]
    for wanted in arguments.rows:
        if not any(name.startswith(wanted) for name in names):
            parser.error(f"no row starts with {wanted}. Choose from {', '.join(names)}.")

    arguments.data.mkdir(parents=True, exist_ok=True)
    print("Percent, as", " / ".join(COLUMNS))
    with progress_bars() as progress:
        benchmark = Benchmark(arguments.data, arguments.workers, progress)
        for name in chosen:
            if name == "speed":
                benchmark.speed()
            else:
                benchmark.score(name)
    for miss in benchmark.misses:
        print("MISSED", miss)
    return 1 if benchmark.misses else 0


if __name__ == "__main__":
    sys.exit(main())
