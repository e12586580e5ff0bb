"""Small rendered scenes, tracked from their pixels with the real model."""

from functools import cache

import av
import numpy as np
import pytest

import stillthere
from stillthere import State
from stillthere.core.boxes import Size
from stillthere.core.estimates import Estimate
from stillthere.simulation import stories
from stillthere.simulation.games import shell_game
from stillthere.simulation.scoring import score_game


@cache
def filmed(story):
    game = getattr(stories, story)()
    return game, list(game.images())


def follow(game, images, **pointing):
    tracker = stillthere.Tracker(**(pointing or {"box": game.first_box}), fps=game.fps)
    return [tracker.update(image) for image in images]


@cache
def rows_of(story):
    return [frame.rows[0] for frame in follow(*filmed(story))]


def test_a_cover_that_passes_by_does_not_take_the_ball_along():
    game, rows = filmed("passing_cover")[0], rows_of("passing_cover")
    assert any(row.state.is_hidden for row in rows)
    assert all(row.box.iou(game.first_box) > 0.3 for row in rows)
    assert rows[-1].state is State.VISIBLE


def test_a_ball_rolls_on_behind_a_screen_and_is_found_on_the_far_side():
    game, rows = filmed("behind_screen")[0], rows_of("behind_screen")
    hidden = [
        (row, true) for row, true in zip(rows, game.truth, strict=True) if true.state.is_hidden
    ]
    row, true = hidden[len(hidden) // 2]
    assert row.state is State.OCCLUDED
    assert row.holders
    assert true.box.grown(1.5).contains(*row.box.center)
    assert rows[-1].box.iou(game.truth[-1].box) > 0.7


@pytest.mark.parametrize("story", ["ball_rolls_out", "cup_carries_out"])
def test_what_leaves_the_picture_ends_outside(story):
    last = rows_of(story)[-1]
    assert (last.state, last.box) == (State.OUTSIDE, None)


def test_a_ball_that_is_gone_when_its_cup_lifts_ends_lost():
    rows = rows_of("vanished_ball")
    assert any(row.state is State.CARRIED for row in rows)
    assert (rows[-1].state, rows[-1].box) == (State.LOST, None)


def test_cutting_the_video_changes_no_live_row():
    game, images = filmed("cup_carries_out")
    cut = [frame.rows[0] for frame in follow(game, images[:35])]
    assert cut == rows_of("cup_carries_out")[:35]
    assert cut[-1].state.is_hidden


def test_a_point_selects_the_whole_ball():
    game, images = filmed("passing_cover")
    (frame,) = follow(game, images[:1], point=game.first_box.center)
    assert frame.rows[0].box.iou(game.first_box) > 0.8


def test_best_quality_follows_the_same_ball():
    game, images = filmed("behind_screen")
    frames = follow(game, images[:12], box=game.first_box, quality="best")
    assert frames[-1].rows[0].box.iou(game.truth[11].box) > 0.8


def test_a_sideways_phone_video_is_tracked_upright(tmp_path):
    game, images = filmed("behind_screen")
    with av.open(str(tmp_path / "phone.mp4"), "w") as container:
        stream = container.add_stream("libx264", rate=round(game.fps), options={"crf": "14"})
        stream.width, stream.height = game.size.height, game.size.width
        stream.set_display_rotation(90)
        for image in images[:12]:
            lying = np.ascontiguousarray(np.rot90(image, -1))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(lying, format="rgb24")))
        container.mux(stream.encode())
    *_, last = stillthere.track(tmp_path / "phone.mp4", game.first_box, live=True).rows()
    assert last.box.iou(game.truth[11].box) > 0.7


@pytest.fixture(scope="module")
def shuffle():
    game = shell_game(4, size=Size(480, 270))
    return game, list(game.images())


def test_the_right_cup_is_followed_through_a_shuffle_and_a_saved_tracker_goes_on_alike(
    shuffle, tmp_path
):
    game, images = shuffle
    tracker, half = stillthere.Tracker(game.first_box, fps=game.fps), len(images) // 2
    frames = [tracker.update(image) for image in images[:half]]
    tracker.save(tmp_path / "half.state")
    frames += [tracker.update(image) for image in images[half:]]
    rows = [frame.rows[0] for frame in frames]
    estimates = [Estimate(row.box, row.state, tuple(map(int, row.holders))) for row in rows]
    holders = [{int(name): box for name, box in frame.holders.items()} for frame in frames]
    assert score_game(game.truth, estimates, holders).share_right > 0.9
    assert rows[-1].state is State.VISIBLE

    restored = stillthere.Tracker.load(tmp_path / "half.state")
    assert [restored.update(image).rows[0] for image in images[half:]] == rows[half:]


def test_a_named_holder_keeps_its_name_among_its_look_alikes(shuffle):
    game, images = shuffle
    hidden = next(n for n, true in enumerate(game.truth) if true.state is State.CARRIED)
    cup = game.truth[0].boxes[game.truth[hidden].holders[0]].clipped(game.size)
    frames = follow(game, images[: hidden + 1], box=game.first_box, holders={"mine": cup})
    assert frames[-1].rows[0].holders == ("mine",)


def test_a_cup_that_is_a_target_too_is_kept_apart_from_its_look_alikes(shuffle):
    game, images = shuffle
    first = game.truth[0]
    holder = next(true.holders[0] for true in game.truth if true.state is State.CARRIED)
    cup = next(name for name in first.cups if name != holder)
    frames = follow(game, images, box={"ball": game.first_box, "cup": first.boxes[cup]})
    ious = [
        frame["cup"].box.iou(true.boxes[cup])
        for frame, true in zip(frames, game.truth, strict=True)
    ]
    assert np.mean(np.array(ious) > 0.5) > 0.9
