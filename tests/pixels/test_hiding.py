"""The ways that things hide, from pixels, and what was stored by the first release."""

from dataclasses import replace
from pathlib import Path

import pytest

import stillthere
from stillthere import State
from stillthere.core.estimates import Estimate
from stillthere.simulation.hiding import hiding_scene
from stillthere.simulation.scoring import score_hiding
from stillthere.simulation.stories import behind_screen
from stillthere.tracking.footage import Footage
from stillthere.tracking.project import Project
from stillthere.tracking.revisiting import revisited
from stillthere.video import VideoWriter

RELEASED = Path(__file__).resolve().parents[3] / "shared" / "released" / "5a83caf"


def rows_of(scene):
    tracker = stillthere.Tracker(scene.first_box, fps=scene.fps)
    return [tracker.update(image).rows[0] for image in scene.images()]


@pytest.mark.parametrize(("seed", "kind"), [(12, "dropped"), (17, "lifted-box"), (9, "twins")])
def test_a_hidden_target_is_in_its_true_holder(seed, kind):
    scene = hiding_scene(seed)
    rows = [Estimate(row.box, row.state, tuple(map(int, row.holders))) for row in rows_of(scene)]
    assert scene.kind == kind
    assert score_hiding(scene.truth, rows, [{}] * len(rows)).share_right > 0.85


def test_another_shot_has_no_box_and_no_holder():
    scene = hiding_scene(21)
    away = [row for row in rows_of(scene) if row.frame in scene.cut.frames]
    assert {(row.state, row.box, row.holders) for row in away} == {(State.LOST, None, ())}


def test_a_second_look_finds_the_frames_on_which_the_target_was_overlooked(tmp_path):
    game, path = behind_screen(), tmp_path / "ball.mp4"
    with VideoWriter(path, game.size, game.fps, crf=14) as writer:
        for image, _ in zip(game.images(), range(12), strict=False):
            writer.write(image)
    result, missed = stillthere.track(path, game.first_box, live=True), range(3, 9)
    seen = [replace(f, sightings=()) if f.index in missed else f for f in result.sightings.frames]
    again = revisited(Footage(Project(path)), seen, result.sightings.question, free_id=2)
    assert [frame.index for frame in again if frame.revisited] == list(missed)
    assert all(again[n].revisited[0].box.iou(game.truth[n].box) > 0.7 for n in missed)


def test_a_persons_box_on_a_hidden_ball_does_not_make_its_screen_the_ball():
    game = behind_screen()
    hidden = [n for n, true in enumerate(game.truth) if true.visibility == 0]
    tracker, rows = stillthere.Tracker({"ball": game.first_box}, fps=game.fps), []
    for n, image in zip(range(hidden[-1] + 8), game.images(), strict=False):
        if n == hidden[len(hidden) // 2]:
            tracker.correct("ball", box=game.truth[n].box)
        rows.append(tracker.update(image)["ball"])
    assert all(rows[n].state.is_hidden for n in hidden)
    assert rows[-1].state is State.VISIBLE and rows[-1].box.iou(game.truth[len(rows) - 1].box) > 0.5


def test_not_this_one_lets_go_of_what_was_followed():
    game = behind_screen()
    tracker, rows = stillthere.Tracker({"ball": game.first_box}, fps=game.fps), []
    for n, image in zip(range(8), game.images(), strict=False):
        if n == 3:
            tracker.correct("ball", not_this=True)
        rows.append(tracker.update(image)["ball"])
    assert [row.state is State.VISIBLE for row in rows] == [True] * 3 + [False] * 5


@pytest.mark.skipif(not RELEASED.exists(), reason="the released files are not beside the checkout")
def test_a_tracker_saved_by_version_1_goes_on_and_finds_its_ball_again(tmp_path):
    stillthere.Tracker.load(RELEASED / "tracker-at-60.npz").save(tmp_path / "migrated.npz")
    tracker = stillthere.Tracker.load(tmp_path / "migrated.npz")
    rows = [
        tracker.update(f)["ball"] for f in stillthere.open_video(RELEASED / "game.mp4").frames(60)
    ]
    stored = list(stillthere.read_result(RELEASED / "ball.csv").rows())[60:]
    near = [row.box.iou(old.box) > 0.3 for row, old in zip(rows, stored, strict=True)]
    assert sum(near) > 0.9 * len(near)
    assert rows[-1].state is State.VISIBLE
