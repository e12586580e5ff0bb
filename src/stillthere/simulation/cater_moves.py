"""Plans what CATER's objects do: slide, pick-place, turn and contain, without collisions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cache

import numpy as np

from stillthere.formats.cater_classes import Kind
from stillthere.formats.cater_scenes import Action, Move
from stillthere.formats.lacater import FRAME_COUNT
from stillthere.simulation.pinhole import Floats

FLOOR_HALF_SIDE = 3.0
LEAST_GAP = 0.25
LIFT_HEIGHT = 2.0

_LONGEST_DELAY = 10
_SHORTEST_MOVE, _LONGEST_MOVE = 20, 30
_TRIES = 100
_FITS_UNDER_A_CONE = ("cone", "sphere", "spl")
_TURNS = ("cube", "cylinder", "spl")

Stack = list[int]
"""Objects that stand on one spot and move as one, outermost first."""


def eased(progress: Floats) -> Floats:
    """From rest to rest as `progress` goes from 0 to 1, like Blender between two key frames."""
    progress = np.clip(progress, 0, 1)
    return progress * progress * (3 - 2 * progress)


@cache
def _profile(duration: int, lifted: bool) -> tuple[Floats, Floats]:
    """For each frame of a move, the share of the way covered and the height above the floor."""
    frames = np.arange(duration + 1.0)
    if not lifted:
        return eased(frames / duration), np.zeros(duration + 1)
    # As in CATER's own scene files, it hangs still for one frame between the three parts.
    risen, arrived = int(0.2 * (duration + 1)), int(0.8 * (duration + 1))
    way = eased((frames - risen - 1) / (arrived - risen - 1))
    height = eased(frames / risen) - eased((frames - arrived - 1) / (duration - arrived - 1))
    return way, LIFT_HEIGHT * height


class Choreography:
    """The paths of a scene's objects, drawn one segment of time after another."""

    def __init__(
        self, kinds: Sequence[Kind], random: np.random.Generator, *, most_moves: int
    ) -> None:
        """`most_moves` is how many stacks act in each segment."""
        self._kinds = kinds
        self._random = random
        self._radii = np.array([kind.radius for kind in kinds])
        self._stacks: list[Stack] = [[index] for index in range(len(kinds))]

        self.locations = np.repeat(self._scatter()[:, None], FRAME_COUNT + 1, axis=1)
        """Objects x frames x 3."""
        self.quarter_turns = np.zeros((len(kinds), FRAME_COUNT + 1))
        self.moves: list[list[Move]] = [[] for _ in kinds]

        start = 0
        while start <= FRAME_COUNT - _LONGEST_MOVE:
            if random.random() < 0.5:
                start = self._move_some(self._stacks, most_moves, start) + 1
            elif (covered := self._cover_one(start)) is not None:
                stack, end = covered
                others = [other for other in self._stacks if other is not stack]
                start = max(end, self._move_some(others, most_moves - 1, start)) + 1

    def _scatter(self) -> Floats:
        spots = np.empty((0, 2))
        while len(spots) < len(self._kinds):
            count = len(spots)
            candidates = self._floor_points(_TRIES // 2)
            gaps = np.linalg.norm(candidates[:, None] - spots, axis=2) - self._radii[:count]
            free = np.flatnonzero((gaps - self._radii[count] >= LEAST_GAP).all(axis=1))
            # A floor with no room left is cleared and filled again.
            spots = np.vstack([spots, candidates[free[0]]]) if len(free) else spots[:0]
        return np.column_stack([spots, [kind.rest_height for kind in self._kinds]])

    def _floor_points(self, count: int) -> Floats:
        return self._random.uniform(-FLOOR_HALF_SIDE, FLOOR_HALF_SIDE, (count, 2))

    def _timing(self, segment_start: int) -> tuple[int, int]:
        start = segment_start + int(self._random.integers(_LONGEST_DELAY + 1))
        duration = int(self._random.integers(_SHORTEST_MOVE, _LONGEST_MOVE + 1))
        return start, min(start + duration, FRAME_COUNT)

    def _cover_one(self, segment_start: int) -> tuple[Stack, int] | None:
        """Put an empty cone over a smaller stack. Gives the new stack and the move's end."""
        count = len(self._stacks)
        if count < 2:
            return None
        for first, step in self._random.integers((0, 1), count, (_TRIES, 2)).tolist():
            outer, inner = self._stacks[first], self._stacks[(first + step) % count]
            cone, prey = self._kinds[outer[0]], self._kinds[inner[0]]
            if not (
                len(outer) == 1
                and cone.shape == "cone"
                and prey.shape in _FITS_UNDER_A_CONE
                and cone.radius > prey.radius
            ):
                continue
            start, end = self._timing(segment_start)
            goal = self.locations[inner[0], start, :2]
            paths = self._paths(outer, goal, start, end, lifted=True)
            if self._is_clear(outer, paths, start, ignored=inner):
                self._perform(outer, paths, Move(Action.CONTAIN, inner[0], start, end))
                self._stacks.remove(inner)
                outer.extend(inner)
                return outer, end
        return None

    def _move_some(self, stacks: list[Stack], count: int, segment_start: int) -> int:
        """Move stacks that are chosen at random. Gives the last frame of their moves."""
        chosen = [stacks[index] for index in self._random.permutation(len(stacks))[:count]]
        last = segment_start
        for stack in chosen:
            start, end = self._timing(segment_start)
            self._move(stack, start, end)
            last = max(last, end)
        return last

    def _move(self, stack: Stack, start: int, end: int) -> None:
        actions = [Action.SLIDE, Action.PICK_PLACE]
        if self._kinds[stack[0]].shape in _TURNS:
            actions.append(Action.ROTATE)
        for _ in range(_TRIES):
            move = Move(actions[self._random.integers(len(actions))], None, start, end)
            if move.action is Action.ROTATE:
                progress = (np.arange(FRAME_COUNT + 1) - start) / (end - start)
                self.quarter_turns[stack[0]] += eased(progress)
                self.moves[stack[0]].append(move)
                return
            lifted = move.action is Action.PICK_PLACE
            movers, left = (stack[:1], stack[1:]) if lifted else (stack, [])
            paths = self._paths(movers, self._floor_points(1)[0], start, end, lifted=lifted)
            if self._is_clear(movers, paths, start, ignored=left) and self._lands_clear(
                stack[0], paths[0, -1], left
            ):
                self._perform(movers, paths, move)
                if left:
                    self._wait(left, start, end)
                    del stack[1:]
                    self._stacks.append(left)
                return
        self._wait(stack, start, end)

    def _paths(self, movers: Stack, goal: Floats, start: int, end: int, *, lifted: bool) -> Floats:
        """Movers x frames x 3, from `start` until every move of this segment is over."""
        way, height = _profile(end - start, lifted)
        paths = self.locations[movers, start : start + _LONGEST_DELAY + _LONGEST_MOVE + 1]
        paths[:, : len(way), :2] += way[:, None] * (goal - paths[0, 0, :2])
        paths[:, : len(way), 2] += height
        paths[:, len(way) - 1 :, :2] = goal
        return paths

    def _is_clear(self, movers: Stack, paths: Floats, start: int, *, ignored: Stack) -> bool:
        offsets = paths[:, None] - self.locations[:, start : start + paths.shape[1]]
        nearest = np.sqrt(np.einsum("motk,motk->mot", offsets, offsets).min(axis=2))
        gaps = nearest - self._radii[movers, None] - self._radii
        gaps[:, movers + ignored] = np.inf
        return bool(gaps.min() >= LEAST_GAP)

    def _lands_clear(self, cone: int, landing: Floats, freed: Stack) -> bool:
        if not freed:
            return True
        distances = np.linalg.norm(self.locations[freed, -1] - landing, axis=1)
        return bool((distances - self._radii[freed] - self._radii[cone] >= LEAST_GAP).all())

    def _perform(self, movers: Stack, paths: Floats, move: Move) -> None:
        for mover, path in zip(movers, paths, strict=True):
            self.locations[mover, move.start :] = path[-1]
            self.locations[mover, move.start : move.start + len(path)] = path
            self.moves[mover].append(move)

    def _wait(self, stack: Stack, start: int, end: int) -> None:
        for index in stack:
            self.moves[index].append(Move(Action.WAIT, None, start, end))
