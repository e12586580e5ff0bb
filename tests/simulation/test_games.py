from functools import cache
from itertools import combinations, groupby

import numpy as np
import pytest

from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.simulation import stories
from stillthere.simulation.games import LEVELS, demo_game, shell_game
from stillthere.simulation.raytracer import id_map
from stillthere.simulation.rendering import render
from stillthere.simulation.scene import Shape
from stillthere.simulation.scoring import last_seen_share

GAMES = [("normal", seed) for seed in range(12)] + [("hard", seed) for seed in range(4)]
every_game = pytest.mark.parametrize(("level", "seed"), [*GAMES, ("demo", 0)])


@cache
def game_of(level, seed):
    return demo_game((640, 360)) if level == "demo" else shell_game(seed, level)


def story_of(game):
    return [state.value for state, _ in groupby(true.state for true in game.truth)]


@every_game
def test_the_ball_is_shown_hidden_carried_off_and_shown_again(level, seed):
    game = game_of(level, seed)
    assert 6 <= game.frame_count / game.fps <= 8.05
    assert game.truth[0].visibility == game.truth[-1].visibility == 1
    assert game.first_box == game.truth[0].box
    assert story_of(game).count("visible") == 2
    assert "carried" in story_of(game)
    assert not {"outside", "lost"} & set(story_of(game))
    assert last_seen_share(game.truth) < 0.4


@every_game
def test_the_ball_stays_in_one_cup(level, seed):
    held = [t for t in game_of(level, seed).truth if t.state in (State.CONTAINED, State.CARRIED)]
    assert len({true.holders[0] for true in held}) == 1
    assert all(true.boxes[true.holders[0]].contains(*true.box.center) for true in held)


@every_game
def test_cups_never_pass_through_each_other(level, seed):
    cups = [body for body in game_of(level, seed).scene.bodies if body.shape is Shape.CUP]
    for one, other in combinations(cups, 2):
        offsets = one.positions - other.positions
        apart = np.hypot(offsets[:, 0], offsets[:, 1])
        above = np.abs(offsets[:, 2]) > one.extent[2] + other.extent[2]
        nested = (apart < 1e-6) & (one.radius != other.radius)
        assert np.all((apart >= one.radius + other.radius) | above | nested)


@every_game
def test_one_cup_all_but_hides_another(level, seed):
    def is_hidden_by_a_cup(true, rear, front):
        within = true.boxes[rear].share_within(true.boxes[front])
        return (
            true.shares[rear] <= LEVELS.get(level, LEVELS["normal"]).overlap + 0.02 and within > 0.7
        )

    cups = [cup for cup in game_of(level, seed).truth[0].cups if cup != "big cup"]
    assert any(
        is_hidden_by_a_cup(true, rear, front)
        for true in game_of(level, seed).truth
        for rear in cups
        for front in cups
        if rear != front
    )


def test_twelve_seeds_in_a_row_have_every_twist():
    games = [game_of("normal", seed) for seed in range(12)]
    truths = [true for game in games for true in game.truth]
    assert {sum(cup != "big cup" for cup in true.cups) for true in truths} == {3, 4, 5}
    assert any(true.holders[1:] == ("big cup",) for true in truths)
    assert any(true.state is State.OCCLUDED and "hand" in true.holders[0] for true in truths)
    assert any(true.shares.get("left hand", 0) > 0 for true in truths)
    assert {game.scene.camera.moves for game in games} == {True, False}


def test_the_ball_is_labelled_visible_exactly_where_a_pixel_shows_it():
    game = game_of("normal", 0)
    for frame in range(10, 36):
        shows = (id_map(game.scene, frame) == game.scene.index_of("ball")).any()
        assert shows == (game.truth[frame].state is State.VISIBLE)
    assert game.truth[10].state is not game.truth[35].state


def test_no_pixel_gives_the_hidden_ball_away():
    game = demo_game((320, 180))
    ball = game.scene.bodies[game.scene.index_of("ball")]
    hidden = [t for t, true in enumerate(game.truth) if true.state is State.CARRIED][::12]
    with_ball = list(render(game.scene, frames=hidden))
    ball.positions[:, 2] = -50
    for honest, empty in zip(with_ball, render(game.scene, frames=hidden), strict=True):
        assert np.abs(honest.astype(int) - empty).max() <= 1


def test_a_seed_is_the_same_game_each_time_and_at_each_size():
    game, half = game_of("normal", 4), shell_game(4, size=(320, 180))
    assert half.truth[90].box == pytest.approx(game.truth[90].box.scaled(0.5, 0.5))
    assert np.array_equal(next(game.images()), next(shell_game(4).images()))
    frame = next(half.frames())
    assert (frame.index, frame.size, frame.image.shape) == (0, (320, 180), (180, 320, 3))


@pytest.mark.parametrize(
    ("story", "states"),
    [
        (stories.passing_cover, "visible occluded visible"),
        (stories.ball_rolls_out, "visible outside"),
        (stories.cup_carries_out, "visible contained carried outside"),
        (stories.vanished_ball, "visible contained carried contained lost"),
        (stories.behind_screen, "visible occluded visible"),
    ],
)
def test_each_story_tells_what_its_name_says(story, states):
    game = story()
    assert story_of(game) == states.split()
    assert (game.truth[-1].box is None) == (not states.endswith("visible"))


def test_a_bad_level_or_seed_is_refused():
    with pytest.raises(InputError, match="normal or hard"):
        shell_game(0, "easy")
    with pytest.raises(InputError, match="negative"):
        shell_game(-1)
