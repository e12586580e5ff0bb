from dataclasses import replace

import pytest

from stillthere import Result, Row, TrackedFrame
from stillthere.cli.demo import verdict
from stillthere.core.boxes import Size
from stillthere.simulation.games import demo_game


@pytest.fixture(scope="module")
def game():
    return demo_game(Size(160, 90))


def perfect_frames(game):
    for index, true in enumerate(game.truth):
        ids = {cup: str(number) for number, cup in enumerate(true.cups, 2)}
        holders = tuple(ids[cup] for cup in true.holders)
        row = Row(index, index / game.fps, "ball", true.box, true.state, holders)
        yield TrackedFrame(index, row.time, (row,), {ids[cup]: true.boxes[cup] for cup in ids})


def test_the_verdict_is_right_only_for_the_true_cup(game):
    frames = list(perfect_frames(game))
    assert verdict(game, Result(frames)).startswith("Right")
    never_moved = [replace(f, rows=(replace(f.rows[0], box=game.first_box),)) for f in frames]
    assert verdict(game, Result(never_moved)).startswith("Wrong")
    only_at_the_end = never_moved[:170] + frames[170:]
    assert verdict(game, Result(only_at_the_end)).startswith("Partly right")
