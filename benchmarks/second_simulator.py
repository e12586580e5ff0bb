"""A second simulator of the LA-CATER world, to check that results do not depend on the first.

    python benchmarks/second_simulator.py FOLDER --scenes 500 --seed 0

It was written from the world's rules alone, and shares only the file formats and the table of
object kinds with `stillthere simulate`. Where the rules are silent, it chooses:

- Objects start at any angle, and may be alike. A floor with no room left is laid out afresh.
- Groups and their moves are drawn uniformly. After 30 collisions in a row a group stays put.
- A failed contain drops its whole segment. A pair that would collide counts as one of the 100.
- An action that would outlast the video is squeezed to end on frame 300.
- Slides, turns and each leg of a pick-place are eased by half a cosine. Turns go anticlockwise.
- Clearance is between origins, in three dimensions, and waived within a stack.
- A cone's origin is at half its height, so it hovers. The snitch's rings are at right angles,
  of radius r and thickness 0.4 r. Box edges are rounded to the nearest pixel.
- Contained includes the contain's last frame and excludes the lift's first. Carried includes
  both ends of a slide, by any cone of the stack.
- Nearer means from the camera to the origin. A contained object hides nothing. An object outside
  the picture is not perceived, and counts as occluded. Perceived boxes come in shuffled order.
"""

from __future__ import annotations

import argparse
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from stillthere.formats import lacater
from stillthere.formats.cater_classes import COLORS, MATERIALS, RADII, SHAPES, SNITCH, Kind

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]
Stack = list[int]
"""Objects that stand on one spot, outermost first."""

LAST_FRAME = lacater.FRAME_COUNT
FRAMES = np.arange(LAST_FRAME + 1)
LAST_SEGMENT_START = 270
FLOOR_REACH = 3.0
CLEARANCE = 0.25
LIFT_HEIGHT = 2.0
CONTAIN_TRIES, MOVE_TRIES, PLACE_TRIES = 100, 30, 50

CAMERA_HOME = np.array([7.48113, -6.50764, 5.34367])
CAMERA_AIM = np.array([0.014, 0.003, 0.001])
FOCAL_LENGTH_PX = 350.0
PICTURE_PX = np.array([320.0, 240.0])


def ease(progress: Floats) -> Floats:
    return (1 - np.cos(np.pi * np.clip(progress, 0, 1))) / 2


def draw_kinds(rng: np.random.Generator) -> list[Kind]:
    def pick(options: tuple[str, ...]) -> str:
        return options[rng.integers(len(options))]

    forms = [("medium", "cone"), ("large", "cone")]
    forms += [(pick(tuple(RADII)), pick(SHAPES)) for _ in range(rng.integers(5, 11) - 3)]
    return [SNITCH, *(Kind(size, pick(COLORS), shape, pick(MATERIALS)) for size, shape in forms)]


def draw_spots(rng: np.random.Generator, radii: Floats) -> Floats:
    spots = np.empty((0, 2))
    while (placed := len(spots)) < len(radii):
        offers = rng.uniform(-FLOOR_REACH, FLOOR_REACH, (PLACE_TRIES, 2))
        gaps = np.linalg.norm(offers[:, None] - spots, axis=2) - radii[:placed] - radii[placed]
        free = offers[(gaps >= CLEARANCE).all(axis=1)]
        spots = np.vstack([spots, free[0]]) if len(free) else np.empty((0, 2))
    return spots


class Scene:
    """One video's objects. Each action overwrites the future of those that it moves."""

    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.camera = CAMERA_HOME + rng.uniform(-0.5, 0.5, 3)
        self.kinds = draw_kinds(rng)
        self.radii = np.array([kind.radius for kind in self.kinds])
        heights = [kind.rest_height for kind in self.kinds]
        starts = np.column_stack([draw_spots(rng, self.radii), heights])
        # All of these are frames x objects.
        self.origins = np.tile(starts, (len(FRAMES), 1, 1))
        self.angles = np.tile(rng.uniform(0, 2 * np.pi, len(starts)), (len(FRAMES), 1))
        self.held = np.zeros(self.angles.shape, bool)
        self.carried = np.zeros(self.angles.shape, bool)
        self.stacks: list[Stack] = [[index] for index in range(len(starts))]
        now = 0
        while now <= LAST_SEGMENT_START:
            now = self.play_segment(now)

    def play_segment(self, now: int) -> int:
        """Play the segment that starts now, and return the start of the next."""
        first, second = self.draw_span(now), self.draw_span(now)
        # Copies, since a stack that is made or freed in this segment must not move again in it.
        idle = [list(self.stacks[index]) for index in self.rng.permutation(len(self.stacks))]
        if self.rng.random() < 0.5:
            if not (busy := self.contain(*first)):
                return now
        else:
            busy = idle[0]
            self.move(busy, *first)
        if other := next((stack for stack in idle if stack[0] not in busy), None):
            self.move(other, *second)
            return max(first[1], second[1]) + 1
        return first[1] + 1

    def draw_span(self, now: int) -> tuple[int, int]:
        start = now + int(self.rng.integers(0, 11))
        return start, min(start + int(self.rng.integers(20, 31)), LAST_FRAME)

    def contain(self, start: int, end: int) -> Stack:
        """Put some cone over something smaller. Returns the new stack, empty if none was made."""
        for outer_index, inner_index in self.rng.integers(0, len(self.stacks), (CONTAIN_TRIES, 2)):
            outer, inner = self.stacks[outer_index], self.stacks[inner_index]
            cone, prey = self.kinds[outer[0]], self.kinds[inner[0]]
            fits = prey.shape in ("cone", "sphere", "spl") and prey.radius < cone.radius
            if len(outer) > 1 or cone.shape != "cone" or not fits:
                continue
            spot = self.origins[start, inner[0], :2]
            if self.travel(outer, spot, start, end, lifted=True, ignoring=inner):
                self.held[end:, inner] = True
                self.stacks = [stack for stack in self.stacks if stack not in (outer, inner)]
                self.stacks.append(outer + inner)
                return outer + inner
        return []

    def move(self, stack: Stack, start: int, end: int) -> None:
        top, contents = stack[0], stack[1:]
        turns = self.kinds[top].shape in ("cube", "cylinder", "spl")
        actions = ("slide", "pick-place", "turn") if turns else ("slide", "pick-place")
        for _ in range(MOVE_TRIES):
            action = actions[self.rng.integers(len(actions))]
            spot = self.rng.uniform(-FLOOR_REACH, FLOOR_REACH, 2)
            if action == "turn":
                self.angles[:, top] += np.pi / 2 * ease((FRAMES - start) / (end - start))
                return
            if action == "slide":
                if self.travel(stack, spot, start, end, lifted=False, ignoring=[]):
                    self.carried[start : end + 1, contents] = True
                    return
            elif self.lands_clear(top, spot, contents) and self.travel(
                [top], spot, start, end, lifted=True, ignoring=contents
            ):
                if contents:
                    self.held[start:, contents[0]] = False
                    self.stacks.remove(stack)
                    self.stacks += [[top], contents]
                return

    def lands_clear(self, cone: int, spot: Floats, freed: Stack) -> bool:
        distances = np.linalg.norm(self.origins[-1, freed, :2] - spot, axis=1)
        return bool((distances - self.radii[freed] - self.radii[cone] >= CLEARANCE).all())

    def travel(
        self, movers: Stack, spot: Floats, start: int, end: int, *, lifted: bool, ignoring: Stack
    ) -> bool:
        """Take objects to a spot, unless the outermost would ever come too near another."""
        top = movers[0]
        progress = (FRAMES[start:] - start) / (end - start)
        across = ease((progress - 0.2) / 0.6 if lifted else progress)
        shift = np.zeros((len(progress), 3))
        shift[:, :2] = across[:, None] * (spot - self.origins[start, top, :2])
        if lifted:
            shift[:, 2] = LIFT_HEIGHT * ease(np.minimum(progress, 1 - progress) / 0.2)
        offsets = self.origins[start:] - (self.origins[start:, top] + shift)[:, None]
        distances = np.sqrt(np.einsum("fox,fox->fo", offsets, offsets).min(axis=0))
        too_near = distances - self.radii - self.radii[top] < CLEARANCE
        too_near[movers + ignoring] = False
        if too_near.any():
            return False
        self.origins[start:, movers] += shift[:, None]
        return True


def outlines() -> dict[str, tuple[Floats, float]]:
    """Each shape of radius 1 as points, and the radius of a ball around each of those points."""
    around = np.linspace(0, 2 * np.pi, 32, endpoint=False)
    ring = np.column_stack([np.cos(around), np.sin(around), np.zeros_like(around)])
    up = np.array([0.0, 0.0, 1.0])
    corners = [(x, y, z) for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)]
    return {
        "sphere": (np.zeros((1, 3)), 1.0),
        "cube": (np.array(corners, float), 0.0),
        "cylinder": (np.vstack([ring - 0.65 * up, ring + 0.65 * up]), 0.0),
        "cone": (np.vstack([ring - up, up]), 0.0),
        "spl": (np.vstack([np.roll(ring, axes, axis=1) for axes in range(3)]), 0.2),
    }


OUTLINES = outlines()


def project(kind: Kind, origins: Floats, angles: Floats, camera: Floats) -> Floats:
    """One object's box on each frame, in whole pixels."""
    forward = (CAMERA_AIM - camera) / np.linalg.norm(CAMERA_AIM - camera)
    right = np.array([forward[1], -forward[0], 0]) / np.hypot(*forward[:2])
    camera_axes = np.column_stack([right, np.cross(forward, right), forward])

    # Objects mostly stand still, so project only the poses that are new.
    poses = np.column_stack([origins, angles])
    is_new = np.append(True, (poses[1:] != poses[:-1]).any(axis=1))
    points, ball_radius = (part * kind.radius for part in OUTLINES[kind.shape])
    turned = np.exp(1j * angles[is_new, None]) * (points[:, 0] + 1j * points[:, 1])
    offsets = np.stack(np.broadcast_arrays(turned.real, turned.imag, points[:, 2]), axis=-1)
    seen = (origins[is_new, None] + offsets - camera) @ camera_axes

    # A ball's box is bounded by the planes through the camera that touch it.
    sideways, depth = seen[..., :2], seen[..., 2:]
    bearing = np.arctan2(sideways, depth)
    spread = np.arcsin(ball_radius / np.hypot(sideways, depth))
    edges = np.tan([(bearing - spread).min(axis=1), (bearing + spread).max(axis=1)])
    pixels = np.clip(PICTURE_PX / 2 + FOCAL_LENGTH_PX * edges, 0, PICTURE_PX)
    return np.rint(np.hstack(pixels))[np.cumsum(is_new) - 1]


def hidden_shares(boxes: Floats, distances: Floats, held: Mask) -> Floats:
    """Frames x objects: the most of each box that one nearer, larger, uncontained box covers."""
    x1, y1, x2, y2 = np.moveaxis(boxes, -1, 0)
    areas = (x2 - x1) * (y2 - y1)
    widths = np.minimum(x2[..., None], x2[:, None]) - np.maximum(x1[..., None], x1[:, None])
    heights = np.minimum(y2[..., None], y2[:, None]) - np.maximum(y1[..., None], y1[:, None])
    can_hide = (distances[:, None] < distances[..., None]) & (areas[:, None] > areas[..., None])
    covered = (widths.clip(0) * heights.clip(0) * (can_hide & ~held[:, None])).max(axis=2)
    return np.where(areas > 0, covered / np.maximum(areas, 1), 1.0)


def observe(scene: Scene) -> tuple[lacater.Labels, lacater.Perception, dict[str, Mask]]:
    """A scene's labels, its perfect perception, and the snitch's frames in each annotation."""
    origins, angles = scene.origins[:LAST_FRAME], scene.angles[:LAST_FRAME]
    held, carried = scene.held[:LAST_FRAME], scene.carried[:LAST_FRAME]
    tracks = [
        project(kind, origins[:, index], angles[:, index], scene.camera)
        for index, kind in enumerate(scene.kinds)
    ]
    boxes = np.stack(tracks, axis=1)
    hidden = hidden_shares(boxes, np.linalg.norm(origins - scene.camera, axis=2), held)
    perceived = ~held & (hidden < 0.7)

    # A detector's order says nothing of identity, so this one must not either.
    order = scene.rng.random(perceived.shape).argsort(axis=1)
    frames, slots = np.nonzero(np.take_along_axis(perceived, order, axis=1))
    objects, counts = order[frames, slots], perceived.sum(axis=1).tolist()
    class_ids = np.array([kind.class_id for kind in scene.kinds], np.int64)
    perception = lacater.Perception(
        lacater.by_frame(boxes[frames, objects], counts),
        lacater.by_frame(class_ids[objects], counts),
    )
    names = (f"{kind.name}_{kind.shape.title()}_{index}" for index, kind in enumerate(scene.kinds))
    annotations = {
        lacater.HELD_FILE: held[:, 0],
        lacater.CONTAINED_FILE: held[:, 0] & ~carried[:, 0],
        lacater.CARRIED_FILE: carried[:, 0],
        lacater.VISIBLE_FILE: ~held[:, 0] & (hidden[:, 0] < 1),
        lacater.CLEARLY_VISIBLE_FILE: perceived[:, 0],
    }
    return lacater.Labels(tuple(names), boxes), perception, annotations


def write_split(folder: Path, scene_count: int, seed: int) -> None:
    for inner in ("labels", "perfect_perception", lacater.ANNOTATIONS_FOLDER):
        (folder / inner).mkdir(parents=True)
    listed: dict[str, dict[str, Mask]] = {file: {} for file in lacater.ANNOTATION_FILES}
    for number in range(scene_count):
        name = f"second_{number:06d}"
        # A stream for each scene, so that a small split is the start of a larger one.
        labels, perception, annotations = observe(Scene(np.random.default_rng([seed, number])))
        (folder / "labels" / f"{name}_bb.json").write_bytes(lacater.labels_text(labels).encode())
        pickled = lacater.perception_bytes(perception)
        (folder / "perfect_perception" / f"{name}.pkl").write_bytes(pickled)
        for file, frames in annotations.items():
            listed[file][name] = frames
    for file, masks in listed.items():
        text = lacater.annotations_text(masks)
        (folder / lacater.ANNOTATIONS_FOLDER / file).write_bytes(text.encode())


def main() -> None:
    parser = argparse.ArgumentParser(description="Write one split in the LA-CATER layout.")
    parser.add_argument("folder", type=Path, help="a new or empty folder, such as test_data")
    parser.add_argument("--scenes", type=int, default=500, help="how many (default: 500)")
    parser.add_argument("--seed", type=int, default=0, help="fixes the scenes (default: 0)")
    options = parser.parse_args()
    if options.scenes < 1 or options.seed < 0:
        parser.error("--scenes must be 1 or more, and --seed 0 or more.")
    folder = options.folder
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        parser.error(f"{folder} is not an empty folder. Name a new or empty one.")
    write_split(folder, options.scenes, options.seed)
    print(f"Wrote {options.scenes} scenes to {folder}.")


if __name__ == "__main__":
    main()
