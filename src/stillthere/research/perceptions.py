"""From a perception, which has classes but no identities, to sightings with stable ids."""

from __future__ import annotations

import math
import zlib
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.core.sightings import FrameSightings, Sighting
from stillthere.formats.cater_classes import KINDS, SNITCH_CLASS, Kind
from stillthere.formats.lacater import FPS, FRAME_SIZE, Perception

TARGET = 0
"""The snitch's id."""

_STEP_IN_SIZES = 0.2
_GROWTH_IN_SIZES = 0.04
_RETURN_CHANCE = 0.03  # that an unseen object shows on the next frame


@dataclass(frozen=True, slots=True)
class Noise:
    """A detector's errors, drawn afresh for every box on every frame."""

    jitter_px: float = 0.0
    """The standard deviation of each coordinate's error, before it is rounded to a whole pixel."""
    drop_share: float = 0.0
    seed: int = 0

    def __post_init__(self) -> None:
        if not 0 <= self.jitter_px < math.inf:
            raise InputError(f"--jitter {self.jitter_px:g} is no distance.\nGive 0 or more pixels.")
        if not 0 <= self.drop_share <= 1:
            raise InputError(
                f"--drop {self.drop_share:g} is not a share.\nGive 0 to 1, such as 0.03 for 3 %."
            )
        if self.seed < 0:
            raise InputError(f"--seed {self.seed} is negative.\nGive 0 or more.")

    def apply(self, perception: Perception, name: str) -> Perception:
        """The video's name seeds its errors, so they are the same in any run that includes it."""
        if not (self.jitter_px or self.drop_share):
            return perception
        random = np.random.default_rng([self.seed, zlib.crc32(name.encode())])
        noisy = Perception([], [])
        for boxes, classes in zip(perception.boxes, perception.classes, strict=True):
            kept = random.random(len(boxes)) >= self.drop_share
            errors = np.rint(self.jitter_px * random.standard_normal(boxes.shape))
            noisy.boxes.append((boxes + errors)[kept])
            noisy.classes.append(classes[kept])
        return noisy


@dataclass(frozen=True, slots=True)
class Perceived:
    """One video's sightings, and the classes that are kept from the reasoner."""

    frames: list[FrameSightings]
    kinds: dict[int, Kind]
    """By id."""


def to_sightings(perception: Perception, *, with_classes: bool = False) -> Perceived:
    """Give each object an id, from that frame and earlier ones only.

    The snitch is `TARGET`. The others are numbered as they appear, from left to right, so that
    an id says nothing of a class. Only `with_classes` do sightings get a label.
    """
    identities = _Identities()
    frames = []
    for index, (boxes, classes) in enumerate(
        zip(perception.boxes, perception.classes, strict=True)
    ):
        found = [
            (Box(*edges), class_id)
            for edges, class_id in zip(boxes.tolist(), classes.tolist(), strict=True)
            if edges[2] > edges[0] and edges[3] > edges[1]
        ]
        sightings = tuple(
            Sighting(number, box, label=identities.kinds[number].name if with_classes else None)
            for number, box in sorted(identities.assign(found, index).items())
        )
        frames.append(FrameSightings(index, index / FPS, FRAME_SIZE, sightings))
    return Perceived(frames, identities.kinds)


class _Identities:
    """A class has as many ids as the most objects that it has shown at once."""

    def __init__(self) -> None:
        self.kinds = {TARGET: KINDS[SNITCH_CLASS]}
        self._ids: dict[int, list[int]] = defaultdict(list, {SNITCH_CLASS: [TARGET]})
        self._last_seen: dict[int, tuple[Box, int]] = {}

    def assign(self, found: list[tuple[Box, int]], frame: int) -> dict[int, Box]:
        by_class = defaultdict(list)
        for box, class_id in found:
            by_class[class_id].append(box)
        # There is one snitch, and a detector lists its best box first.
        del by_class.get(SNITCH_CLASS, [])[1:]

        assigned: dict[int, Box] = {}
        newcomers: list[tuple[Box, int]] = []
        for class_id, boxes in by_class.items():
            matches = self._match(self._ids[class_id], boxes, frame)
            assigned.update((number, boxes[row]) for row, number in matches.items())
            newcomers += [(box, class_id) for row, box in enumerate(boxes) if row not in matches]
        for box, class_id in sorted(newcomers):
            number = len(self.kinds)
            self.kinds[number] = KINDS[class_id]
            self._ids[class_id].append(number)
            assigned[number] = box
        self._last_seen.update((number, (box, frame)) for number, box in assigned.items())
        return assigned

    def _match(self, ids: list[int], boxes: list[Box], frame: int) -> dict[int, int]:
        """The id of each box that has one, by the box's place in the list."""
        if not ids:
            return {}
        if len(ids) == len(boxes) == 1:
            return {0: ids[0]}
        from stillthere.numerics.assignment import assign

        costs = [[self._surprise(number, box, frame) for number in ids] for box in boxes]
        rows, columns = assign(costs)
        return {row: ids[column] for row, column in zip(rows.tolist(), columns, strict=True)}

    def _surprise(self, number: int, box: Box, frame: int) -> float:
        """The negative log-density of a heavy-tailed walk that widens while it is unseen.

        Size changes far more slowly than place, which tells a near twin from the one it hides.
        """
        last, seen_on = self._last_seen[number]
        frames = frame - seen_on
        surprise = -math.log(_RETURN_CHANCE) if frames > 1 else 0.0
        moved = math.dist(last.center, box.center)
        resized = math.hypot(last.width - box.width, last.height - box.height)
        for change, usual in ((moved, _STEP_IN_SIZES), (resized, _GROWTH_IN_SIZES)):
            reach = usual * math.sqrt(last.area * frames)
            surprise += 2 * math.log(reach) + 2 * math.log1p((change / reach) ** 2)
        return surprise
