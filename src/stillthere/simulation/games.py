"""Seeded shell games: a cup covers the ball, the cups are shuffled, and the cup lifts.

A game lasts 6.5 to 8 s. It has 3 + `seed % 3` cups, and `seed % 4` picks a twist: none, hands that
make the moves, a larger cup over one, or a hand that hides the view. So any 12 seeds in a row have
every pairing. "hard" has faster swaps, more blur, a level view and feints.

A game is drawn again until its cups overlap deeply enough, and until holding the last seen box is
right on under 40 % of its hidden frames. No tracker has a part in that choice. Cups never spin and
hands are rigid, so a score here does not stand in for one on real footage.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from enum import Enum

import numpy as np
from numpy.random import Generator

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.simulation.looks import Look, clutter, random_look
from stillthere.simulation.pinhole import Camera, Floats
from stillthere.simulation.raytracer import visible_shares
from stillthere.simulation.scene import Scene, Shape
from stillthere.simulation.scoring import last_seen_share
from stillthere.simulation.table import Swap, Table
from stillthere.simulation.truth import Game

__all__ = ["LEVELS", "Game", "demo_game", "least_cup_share", "shell_game"]

GAME_SIZE = Size(640, 360)
DEMO_SIZE = Size(960, 540)
LAST_SEEN_LIMIT = 0.4
_REVEAL_S = 1.1


@dataclass(frozen=True, slots=True)
class Level:
    """How hard a game is. Pairs are the ranges that values are drawn from."""

    swap_s: tuple[float, float]
    pause_s: tuple[float, float]
    shutter: tuple[float, float]
    degrees_above_cups: tuple[float, float]
    """How far the eye looks down on the cups' tops. At 0, one cup can wholly hide another."""
    feint_chance: float
    double_chance: float
    """That two pairs swap at once."""
    overlap: float
    """On some frame, other cups leave no more than this share of a cup in view."""
    hand_returns: bool = False
    """Whether an open hand that hid the ball at the start also sweeps across the shuffle."""


LEVELS = {
    "normal": Level((0.55, 0.95), (0.03, 0.2), (0.0, 0.6), (3, 14), 0.0, 0.0, overlap=0.15),
    "hard": Level(
        (0.28, 0.48), (0.0, 0.08), (0.7, 1.0), (-2, 2), 0.45, 0.5, overlap=0.02, hand_returns=True
    ),
}


class _Twist(Enum):
    NONE = 0
    GRIPPING_HANDS = 1
    CUP_OVER_CUP = 2
    OPEN_HAND = 3


def shell_game(seed: int, level: str = "normal", size: Size = GAME_SIZE) -> Game:
    """The game of this seed. Any 12 seeds in a row have each number of cups with each twist."""
    if level not in LEVELS:
        raise InputError(f"There is no level '{level}'. Choose {' or '.join(LEVELS)}.")
    if seed < 0:
        raise InputError(f"The seed {seed} is negative. Give a whole number from 0 up.")
    rng = np.random.default_rng([seed, list(LEVELS).index(level)])
    look = random_look(rng)
    while True:
        # Judged at one size, so that a seed is the same game at every size.
        game = Game(_stage(rng, LEVELS[level], look, 3 + seed % 3, _Twist(seed % 4)))
        if (
            least_cup_share(game.scene) <= LEVELS[level].overlap
            and last_seen_share(game.truth) < LAST_SEEN_LIMIT
        ):
            return game if size == game.size else _resized(game.scene, size)


def demo_game(size: Size = DEMO_SIZE) -> Game:
    """Three red cups on a wooden table, and six swaps with the ball in four of them."""
    look, fps = Look(), 30.0
    times = np.arange(round(7.6 * fps)) / fps
    eye = np.array([0.0, -15.0, 5.4])
    table = Table(look, times, cups=3, ball_slot=0, spacing=3.2, eye=eye)
    table.holder.tilt_when_lifted = 0.2
    table.cover(0.5, 0.6)
    swaps = [(0, 1, True), (1, 2, False), (0, 1, False), (0, 2, False), (1, 2, True), (0, 1, False)]
    start_s = 1.3
    for left, right, left_in_front in swaps:
        seconds = 0.7 if right - left == 1 else 1.0
        table.swap(start_s, Swap(left, right, seconds, left_in_front, clearance=0.25))
        start_s += seconds + 0.08
    table.reveal(start_s + 0.15, 0.6)
    camera = Camera.looking_at(eye, (0, 0, 1.9), size=GAME_SIZE, focal_px=690)
    return _resized(look.scene(camera, table.props, fps, shutter=0.25), size)


def least_cup_share(scene: Scene) -> float:
    """The least that the look-alike cups ever leave in view of one of them."""
    cups = tuple(body for body in scene.bodies if body.shape is Shape.CUP and body.radius == 1)
    shares = visible_shares(replace(scene, bodies=cups), rays_a_side=24)
    on_floor = np.stack([cup.positions[:, 2] < cup.extent[2] + 1e-6 for cup in cups], axis=1)
    return float(shares[on_floor].min())


def _resized(scene: Scene, size: Size) -> Game:
    return Game(replace(scene, camera=scene.camera.resized(size)))


def _stage(rng: Generator, level: Level, look: Look, cups: int, twist: _Twist) -> Scene:
    fps = float(rng.choice((24, 25, 30)))
    times = np.arange(round(rng.uniform(6.5, 8) * fps)) / fps
    spacing = rng.uniform(2.8, 3.4)
    camera = _camera(rng, level, look, (cups - 1) * spacing, times)
    table = Table(look, times, cups, int(rng.integers(cups)), spacing, camera.positions.mean(0))
    table.ball.places[:, :2] += rng.uniform(-0.15, 0.15, 2)

    start_s, cover_s = rng.uniform(0.35, 0.6), rng.uniform(0.4, 0.7)
    hand_hides_ball = twist is _Twist.OPEN_HAND and rng.random() < 0.5
    if hand_hides_ball:
        table.screen_with_hand(start_s - 0.2, 1.1 + cover_s, table.slot_x[table.ball_slot])
        start_s += 0.3
    table.cover(start_s, cover_s)
    start_s += cover_s + rng.uniform(0.25, 0.4)
    end_s = _shuffle(rng, level, table, twist, start_s, times[-1] - _REVEAL_S)
    table.reveal(end_s + 0.1, 0.5)

    if twist is _Twist.GRIPPING_HANDS:
        table.add_gripping_hands(reach_s=_hop_s(level))
    else:
        table.holder.tilt_when_lifted = rng.uniform(0, 0.3)
    if twist is _Twist.OPEN_HAND and (level.hand_returns or not hand_hides_ball):
        edge = table.slot_x[-1] * rng.choice((-1, 1))
        table.screen_with_hand(rng.uniform(start_s + 0.5, end_s - 2.2), 2.2, edge, -1.6 * edge)
    props = table.props + clutter(rng, times)
    return look.scene(camera, props, fps, rng.uniform(*level.shutter))


def _hop_s(level: Level) -> float:
    return 0.4 * level.swap_s[0]


def _shuffle(
    rng: Generator, level: Level, table: Table, twist: _Twist, now_s: float, limit_s: float
) -> float:
    """Swap cups for as long as there is time, and return when the last move is over."""
    pace_s = rng.uniform(*level.swap_s)
    least_pause_s = _hop_s(level) if twist is _Twist.GRIPPING_HANDS else 0.0
    nest_at = int(rng.integers(1, 3)) if twist is _Twist.CUP_OVER_CUP else -1
    cups, done = len(table.cups), 0
    while True:
        slot = table.ball_slot if rng.random() < 0.7 else int(rng.integers(cups))
        swap = _random_swap(rng, level, cups, slot, pace_s)
        nests = done == nest_at
        if now_s + swap.seconds + 1.5 * nests > limit_s:
            if done > nest_at:
                return now_s
            swap = replace(swap, seconds=max(limit_s - now_s - 1.5, level.swap_s[0]))
        if nests:
            table.lower_big_cup(now_s - 0.1, 0.85, slot)
            now_s += 0.8
        table.swap(now_s, swap)
        idle = [s for s in range(cups - 1) if s + 1 < swap.left or s > swap.right]
        if idle and twist is not _Twist.GRIPPING_HANDS and rng.random() < level.double_chance:
            left = idle[rng.integers(len(idle))]
            table.swap(now_s, Swap(left, left + 1, swap.seconds, bool(rng.random() < 0.5)))
        now_s += swap.seconds + max(rng.uniform(*level.pause_s), least_pause_s)
        if nests:
            table.raise_big_cup(now_s, 0.85)
            now_s += 0.6
        done += 1


def _random_swap(rng: Generator, level: Level, cups: int, slot: int, pace_s: float) -> Swap:
    apart = 2 if rng.random() < 0.25 else 1
    partners = [other for other in (slot - apart, slot + apart) if 0 <= other < cups]
    partner = int(rng.choice(partners or [slot - 1, slot + 1]))
    feints = bool(rng.random() < level.feint_chance)
    seconds = pace_s * rng.uniform(0.85, 1.15) * math.sqrt(abs(partner - slot))
    return Swap(
        min(slot, partner),
        max(slot, partner),
        seconds * (1.4 if feints else 1.0),
        left_in_front=bool(rng.random() < 0.5),
        clearance=rng.uniform(0.08, 0.4),
        hesitates=feints,
        turns_back=feints and bool(rng.random() < 0.5),
    )


def _camera(rng: Generator, level: Level, look: Look, row_length: float, times: Floats) -> Camera:
    view_width = max(row_length + rng.uniform(6.5, 9), 14.5)
    distance = view_width * rng.uniform(0.85, 1.35)
    turn = math.radians(rng.uniform(-18, 18))
    height = look.cup_height + distance * math.tan(
        math.radians(rng.uniform(*level.degrees_above_cups))
    )
    eye = np.array([distance * math.sin(turn), -distance * math.cos(turn), height])
    target = np.array([rng.uniform(-0.6, 0.6), 0, rng.uniform(1.2, 2.0)])
    focal_px = GAME_SIZE.width * float(np.linalg.norm(target - eye)) / view_width
    if rng.random() < 0.4:
        eye = eye + drift(rng, times) * (1.0, 0.8, 0.2)
        target = target + drift(rng, times) * (0.8, 0.0, 0.4)
    return Camera.looking_at(eye, target, size=GAME_SIZE, focal_px=focal_px)


def drift(rng: Generator, times: Floats) -> Floats:
    """The slow sway and slight tremor of a camera in a hand, within about 1 on each axis."""
    offsets = np.zeros((len(times), 3))
    for size, hertz in ((0.8, 0.14), (0.18, 0.5), (0.025, 2.2)):
        cycles = times[:, None] * hertz * rng.uniform(0.7, 1.3, 3) + rng.random(3)
        offsets += size * np.sin(2 * np.pi * cycles)
    return offsets
