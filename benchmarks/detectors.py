"""Every figure of the taught detectors. What is slow is kept in --data, so a second run goes on.

python benchmarks/detectors.py                 all but rcnn, which needs the rcnn extra
python benchmarks/detectors.py clips speed     only those

It exits with 1 if a figure misses its target. After a change to teaching, empty --data.

- clips: each real clip's target, taught on its first box and scored on its other checkpoints. It is
  found by a box with IoU 0.5. No setting was chosen on the clips in SET_ASIDE.
- cups: the cups of two shell games, from one frame each. A frame is right if a box has IoU 0.5
  with the model-labelled checkpoint and there are no more boxes than cups.
- map: taught on 2 frames from each of 2,000 training scenes, and scored by pycocotools on one frame
  from each of 300 test scenes. Objects under 30 % in view are neither hits nor misses.
- rcnn: the same frames, and 30 minutes of training. backbones: 400 of those scenes.
- adapt: low, warm light, a chequered floor and a moved camera, which is the first of three ever
  stronger changes that cost 15 points. It sees 100 unlabelled one-second clips. Its settings were
  chosen on validation frames.
- otb: taught on the first frame, adapted on the first half, scored on every fifth of the second.
"""

import argparse
import json
import sys
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
from cater_pictures import mean_average_precision, scored_frames

import stillthere
from stillthere import Box
from stillthere.batch.executor import usable_cores
from stillthere.cli.progress import progress_bars
from stillthere.core.box_arrays import best_overlaps
from stillthere.detection.teaching import teach_from
from stillthere.formats.cater_classes import SNITCH
from stillthere.formats.lacater import FRAME_SIZE
from stillthere.research.detecting import write_perception
from stillthere.research.evaluation import Trial, evaluate
from stillthere.research.metrics import COLUMNS
from stillthere.research.models import Model
from stillthere.research.rendered_examples import TRAINING_SCENES, training_examples
from stillthere.research.simulating import simulate_split, split_folder
from stillthere.research.summaries import summarize
from stillthere.simulation.cater import Part, WorldSettings, draw_world
from stillthere.simulation.cater_camera import camera_at
from stillthere.simulation.rendering import render
from stillthere.simulation.scene import Light, Material, Pattern, turned_about
from stillthere.video import VideoWriter

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
SCORED_FRAMES, TEST_VIDEOS, RCNN_MINUTES = 300, 200, 30
CLIPS, CLIP_FRAMES, CLIP_FPS = 100, 8, 8
CUPS = {
    "cups": {36: {"cup": [(312, 284, 470, 531), (575, 296, 734, 541), (834, 296, 994, 542)]}},
    "red-cups-back": {260: {"cup": [(508, 353, 617, 503), (680, 320, 785, 462)]}},
}
CLIP_COUNTS = "found on {} of {} with {} other boxes; no box on {} of {} hidden"
HIDDEN = "hidden", "occluded", "unmoved", "carried", "gone"
TWINS = "bowl-trick", "tissue-bin", "twin-balls"
SET_ASIDE = "cabinet", "coffee-pod", "duck", "laptop-taken", "paper", "red-cups", "snack-bag"
GIF_OBJECTS = (  # Model-labelled.
    SNITCH.name,
    "large_brown_sphere_rubber",
    "large_green_cone_rubber",
    "large_red_cylinder_metal",
    "medium_gray_cone_rubber",
    "medium_gray_cylinder_rubber",
    "medium_yellow_sphere_rubber",
    "small_purple_cone_metal",
    "small_red_cone_metal",
)


def elsewhere(scene):
    """Low, warm light from the other side, a chequered floor, and a camera moved around and up."""
    position = turned_about((0, 0, 1), 0.6)[0] @ scene.camera.positions[0] + (0, 0, 2.2)
    return replace(
        scene,
        camera=camera_at(position),
        floor=Material((215, 200, 170), pattern=Pattern.CHECKS, second_color=(60, 75, 85)),
        lights=(
            Light((-0.7, -0.4, 0.5), 0.7, (255, 195, 130)),
            Light((0.8, 0.3, 0.5), 0.25, (255, 210, 160)),
        ),
    )


class Benchmark:
    def __init__(self, options, progress):
        self.options, self.data, self.progress = options, options.data, progress
        self.misses = []

    def check(self, what, value, least=-np.inf, most=np.inf):
        print(f"  {what}: {value:.1f}", flush=True)
        if not least <= value <= most:
            wanted = f"at least {least:g}" if value < least else f"at most {most:g}"
            self.misses.append(f"{what}: {value:.1f}, but the target is {wanted}")

    def kept(self, name, make):
        """A detector by its name, made if it is not there yet."""
        path = self.data / f"{name}.safetensors"
        if not path.exists():
            wall, cpu = time.perf_counter(), time.process_time()
            make(output=path, progress=self.progress)
            seconds = time.perf_counter() - wall, time.process_time() - cpu
            path.with_suffix(".json").write_text(json.dumps(seconds))
        return path

    def seconds(self, path):
        wall, cpu = json.loads(path.with_suffix(".json").read_text())
        print(f"  made in {wall:.0f} s by the clock, {cpu:.0f} s of CPU")
        return wall

    def taught(self, name, video, marks, **settings):
        return self.kept(name, lambda **more: stillthere.teach(video, marks, **settings, **more))

    def cater(self, name="cater", scenes=None, **settings):
        scenes = scenes or self.options.teach_scenes
        return self.kept(
            name, lambda **more: teach_from(training_examples(scenes), **settings, **more)
        )

    def score(self, path, change=None):
        frames = scored_frames(self.options.frames, change=change)
        return mean_average_precision(stillthere.load_detector(path), frames)

    def strays(self, path):
        """Accepted boxes that are on no object at all, which mAP hardly notices."""
        detector = stillthere.load_detector(path)
        return sum(
            int((best_overlaps(detector.detect(image).boxes, boxes) < 0.5).sum())
            for image, boxes, *_ in scored_frames(self.options.frames, change=elsewhere)
        )

    def clips(self):
        totals = {group: np.zeros(5, int) for group in ("tuned on", "set aside")}
        for clip, case in sorted(cases().items()):
            if clip in TWINS:
                continue
            first = case["checks"][0]
            marks = {first["frame"]: {"target": first["box"]}}
            path = self.taught(f"clip-{clip}", SHARED / "clips" / case["video"], marks)
            seen = checkpoints(path, clip, ("visible",), taught_on=marks)
            hidden = checkpoints(path, clip, HIDDEN)
            found, others = sum(hit for hit, _ in seen), sum(count - hit for hit, count in seen)
            counts = found, len(seen), others, sum(not count for _, count in hidden), len(hidden)
            totals["set aside" if clip in SET_ASIDE else "tuned on"] += counts
            print(f"  {clip}: {CLIP_COUNTS.format(*counts)}", flush=True)
        for group, counts in totals.items():
            print(f"  {group}: {CLIP_COUNTS.format(*counts)}")
        found, visible, _, empty, hidden = sum(totals.values())
        self.check("percent of visible checkpoints found", 100 * found / visible, least=85)
        self.check("percent of hidden ones with no box", 100 * empty / hidden, least=90)

    def cups(self):
        for clip, marks in CUPS.items():
            path = self.taught(f"cups-{clip}", SHARED / "clips" / f"{clip}.mp4", marks)
            self.check(f"seconds to teach {clip}", self.seconds(path), most=60)
            (cups,) = (len(marked["cup"]) for marked in marks.values())
            seen = checkpoints(path, clip, HIDDEN, taught_on=marks)
            right = sum(hit and count <= cups for hit, count in seen)
            self.check(f"percent of {len(seen)} frames right", 100 * right / len(seen), least=80)

    def map(self):
        self.check(f"mAP on {self.options.frames} frames", self.score(self.cater()), least=90)

    def gif(self):
        """The detector of rendered scenes on a real CATER video, as it is and after adapting."""
        video, first = SHARED / "clips" / "cater.gif", self.cater()
        adapted = self.kept("cater-gif", lambda **more: stillthere.adapt(first, video, **more))
        frames = [frame for frame in stillthere.open_video(video).frames() if frame.index % 10 == 0]
        for path in (first, adapted):
            detector = stillthere.load_detector(path)
            found = [Counter(detector.detect(frame).labels) for frame in frames]
            named = sum((each & Counter(GIF_OBJECTS)).total() for each in found)
            boxes = sum(each.total() for each in found)
            print(f"  {path.stem}: {boxes} boxes on {len(frames)} frames, {named} of a class there")
            seen = checkpoints(path, "cater", ("visible",), label=SNITCH.name)
            right = [hit and count == 1 for hit, count in seen]
            print(f"  the snitch on {sum(right)} of {len(right)} checkpoints")

    def pixels(self):
        """Detector and belief, live, on rendered test videos."""
        count, path = self.options.videos, self.cater()
        jobs = {"workers": self.options.workers, "progress": self.progress}
        folder = split_folder(self.options.scenes / "static", Part.TEST)
        split = simulate_split(folder, WorldSettings(), count, renderer="builtin", **jobs)
        perception = self.data / f"perception-{stillthere.load_detector(path).revision[:8]}"
        write_perception(split, path, perception, limit=count, **jobs)
        trial = Trial(split, perception, Model("belief", live=True))
        summary = summarize(trial, evaluate(trial, limit=count, **jobs))
        for column in COLUMNS:
            if (iou := summary[column]["iou"]) is not None:
                what = f"{column} IoU on {count} videos (± {summary[column]['sem'] or 0:.1f})"
                self.check(what, iou, {"overall": 84, "carried": 70}.get(column, 0))

    def adapt(self):
        """It adapts on clips of validation scenes, and is scored on frames of test scenes."""
        first = self.cater()
        home, away = self.score(first), self.score(first, elsewhere)
        print(f"  mAP before: {home:.1f} in the first setting, {away:.1f} in the second")
        print(f"  false boxes before: {(strays := self.strays(first))}")
        self.check("points that the change costs", home - away, least=15)
        videos = [clip_elsewhere(self.data / "elsewhere", number) for number in range(CLIPS)]
        for name, grow in (("adapted", False), ("grown", True)):
            path = self.kept(
                name, lambda grow=grow, **more: stillthere.adapt(first, videos, grow=grow, **more)
            )
            back, now = self.score(path), self.score(path, elsewhere)
            print(f"  mAP {name}: {back:.1f} in the first setting, {now:.1f} in the second")
            counts = [len(stillthere.load_detector(p).embedding.owners_) for p in (first, path)]
            print(f"  prototypes: {counts[0]}, then {counts[1]}")
            self.check(f"false boxes, {name}", self.strays(path), most=strays)
            self.check(f"percent won back, {name}", 100 * (now - away) / (home - away), least=70)
            self.check(f"points lost in the first setting, {name}", home - back, most=1)

    def otb(self):
        """Taught on the first frame, adapted on the first half, scored on the second."""
        for folder in sorted((SHARED / "otb").iterdir()):
            video, name = folder / f"{folder.name}.mp4", f"otb-{folder.name}"
            lines = (folder / "groundtruth_rect.txt").read_text().replace(",", " ").splitlines()
            rows = [[float(cell) for cell in line.split()] for line in lines if line.strip()]
            boxes = [Box(x - 1, y - 1, x - 1 + w, y - 1 + h) for x, y, w, h in rows]
            first, half = self.taught(name, video, {0: {"target": boxes[0]}}), len(boxes) // 2
            early = first_frames(video, half, self.data / f"{name}.avi")
            try:
                adapted = self.kept(
                    f"{name}-adapted", lambda a=(first, early), **more: stillthere.adapt(*a, **more)
                )
            except stillthere.InputError:
                print(f"  {folder.name}: no tubes to learn from")
                adapted = first
            figures = [second_half(path, video, boxes, half) for path in (first, adapted)]
            print(f"  {folder.name}: {figures[0]} before, {figures[1]} after", flush=True)

    def speed(self):
        """Of `detect` on a 320x240 video in which something always moves, decoding included."""
        detector, video = stillthere.load_detector(self.cater()), self.data / "speed.avi"
        if not video.exists():
            scene = replace(draw_world(WorldSettings(Part.VAL), 0).scene, grain=1)
            write_clip(video, render(scene, frames=range(200)), FRAME_SIZE, 24)
        stillthere.detect(video, detector, end=2)
        wall, cpu = time.perf_counter(), time.process_time()
        count = len(stillthere.detect(video, detector))
        self.check("ms of CPU a frame", 1000 * (time.process_time() - cpu) / count)
        rate = count / (time.perf_counter() - wall)
        self.check(f"frames a second on {usable_cores()} cores", rate, least=25)

    def backbones(self):
        """Both taught alike, on a share of the scenes."""
        for name, backbone in (
            ("resnet", "timm/resnet18.a1_in1k"),
            ("dino", "facebook/dinov2-small"),
        ):
            path = self.cater(f"cater-{name}", self.options.backbone_scenes, backbone=backbone)
            frames = scored_frames(self.options.frames)
            detector, cpu = stillthere.load_detector(path), time.process_time()
            self.check(f"{backbone}, mAP", mean_average_precision(detector, frames))
            self.check("ms of CPU a frame", 1000 * (time.process_time() - cpu) / len(frames))

    def rcnn(self):
        minutes = self.options.minutes
        path = self.cater(f"rcnn-{minutes:g}", method="rcnn", minutes=minutes)
        self.seconds(path)
        for name, each in (("Faster R-CNN", path), ("the embedding", self.cater())):
            self.check(f"{name}, mAP on {self.options.frames} frames", self.score(each))


def cases():
    return json.loads((SHARED / "clips" / "cases.json").read_text())


def checkpoints(path, clip, kinds, taught_on=(), label=None):
    """For each: whether a box is the labelled one, and how many there are."""
    case = cases()[clip]
    video = stillthere.open_video(SHARED / "clips" / case["video"])
    detector, seen = stillthere.load_detector(path), []
    for check in case["checks"]:
        if check["is"] in kinds and check["frame"] not in taught_on:
            found = detector.detect(video.frame(check["frame"]))
            boxes = found.boxes[[label in (None, name) for name in found.labels]]
            fits = (Box(*box).iou(Box(*check["box"])) for box in boxes if "box" in check)
            seen.append((bool(max(fits, default=0) >= 0.5), len(boxes)))
    return seen


def second_half(path, video, boxes, half, step=5):
    detector, hits, strays, count = stillthere.load_detector(path), 0, 0, 0
    for frame in stillthere.open_video(video).frames(half, len(boxes)):
        if frame.index % step == 0:
            on_it = [
                Box(*box).iou(boxes[frame.index]) >= 0.5 for box in detector.detect(frame).boxes
            ]
            hits, strays, count = hits + any(on_it), strays + on_it.count(False), count + 1
    return f"found on {100 * hits / count:.0f} % of {count} frames with {strays} other boxes"


def write_clip(path, images, size, fps):
    with VideoWriter(path, size, fps) as writer:
        for image in images:
            writer.write(image)


def first_frames(video, count, path):
    if not path.exists():
        source = stillthere.open_video(video)
        write_clip(
            path, (frame.image for frame in source.frames(0, count)), source.size, source.fps
        )
    return path


def clip_elsewhere(folder, number):
    path = folder / f"{number:03d}.avi"
    if not path.exists():
        scene = elsewhere(draw_world(WorldSettings(Part.VAL, seed=1), number).scene)
        step = round(scene.fps / CLIP_FPS)
        start = np.random.default_rng(number).integers(scene.frame_count - step * CLIP_FRAMES)
        frames = range(start, start + step * CLIP_FRAMES, step)
        write_clip(path, render(scene, frames=frames), FRAME_SIZE, CLIP_FPS)
    return path


def main():
    names = ["clips", "cups", "map", "gif", "speed", "adapt", "otb", "backbones", "pixels", "rcnn"]
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=", ".join(names))
    parser.add_argument("--data", type=Path, default=Path("build/detectors"), help="for results")
    parser.add_argument("--scenes", type=Path, default=Path("build/lacater"), help="for videos")
    parser.add_argument("--frames", type=int, default=SCORED_FRAMES, help="to score mAP on")
    parser.add_argument("--videos", type=int, default=TEST_VIDEOS, help="for pixels")
    parser.add_argument("--minutes", type=float, default=RCNN_MINUTES, help="to train rcnn")
    parser.add_argument("--teach-scenes", type=int, default=TRAINING_SCENES, help="to teach on")
    parser.add_argument("--backbone-scenes", type=int, default=400, help="to teach both on")
    parser.add_argument("--workers", type=int, help="by default, all cores")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(names):
        parser.error(f"there is no part {unknown.pop()}. Choose from {', '.join(names)}.")
    options.data.mkdir(parents=True, exist_ok=True)
    with progress_bars() as progress:
        benchmark = Benchmark(options, progress)
        for name in options.parts or names[:-1]:
            if name in ("clips", "cups", "gif", "otb") and not SHARED.is_dir():
                print(f"{name}: skipped, because {SHARED} is absent")
                continue
            print(f"{name}:", flush=True)
            getattr(benchmark, name)()
    for miss in benchmark.misses:
        print("MISSED", miss)
    return bool(benchmark.misses)


if __name__ == "__main__":
    sys.exit(main())
