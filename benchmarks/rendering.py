"""How fast the built-in renderer draws, in frames a second, with no encoding.

python benchmarks/rendering.py [--workers N] [--scenes N]

It exits with 1 if a kind of LA-CATER scene misses the target.
"""

import argparse
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from stillthere.simulation.cater import WorldSettings, draw_world
from stillthere.simulation.games import shell_game
from stillthere.simulation.rendering import render

TARGET_FPS = 100
WORLDS = {
    "LA-CATER": WorldSettings(),
    "LA-CATER, all moves": WorldSettings(all_moves=True),
    "LA-CATER, moving camera": WorldSettings(moving_camera=True),
}
GAMES = "shell games"


def draw(kind, number, frames=None):
    """Draw one scene. Returns its number of frames and the CPU time that they took."""
    scene = shell_game(number).scene if kind == GAMES else draw_world(WORLDS[kind], number).scene
    started = time.process_time()
    return sum(1 for _ in render(scene, frames=frames)), time.process_time() - started


def warm_up():
    draw(GAMES, 0, frames=[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--workers", type=int, default=2, help="processes (default 2)")
    parser.add_argument("--scenes", type=int, default=12, help="of each kind (default 12)")
    options = parser.parse_args()
    if min(options.workers, options.scenes) < 1:
        parser.error("--workers and --scenes must be at least 1")

    warm_up()  # compiles once, so that the workers only load the code
    missed = False
    print(f"{'':26}{'frames':>8}{'by the clock':>14}{'a CPU second':>14}")
    with ProcessPoolExecutor(options.workers, initializer=warm_up) as pool:
        list(pool.map(time.sleep, [0.5] * options.workers))
        for kind in [*WORLDS, GAMES]:
            started = time.perf_counter()
            drawn = list(pool.map(partial(draw, kind), range(options.scenes)))
            seconds = time.perf_counter() - started
            frames, cpu_seconds = map(sum, zip(*drawn, strict=True))
            slow = kind in WORLDS and frames / seconds < TARGET_FPS
            missed |= slow
            row = f"{kind:26}{frames:8}{frames / seconds:14.0f}{frames / cpu_seconds:14.0f}"
            print(row + (f"  under {TARGET_FPS}" if slow else ""), flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
