import json
import pickle

import pytest
from support import toy

import stillthere
from stillthere import Correction, InputError, State
from stillthere.reasoning.solver import hindsight


def track(video, box=toy.BALL, **options):
    return stillthere.track(video, box, source=toy.ColorSource, **options)


@pytest.mark.parametrize("live", [True, False])
def test_ball_travels_with_the_cup_that_covered_it(game, live):
    rows = list(track(game, {"ball": toy.BALL}, live=live).rows("ball"))
    assert [row.frame for row in rows] == list(range(toy.LENGTH))
    assert [rows[n].state for n in (0, 27, 42, 58, 79)] == [
        "visible",
        "contained",
        "carried",
        "contained",
        "visible",
    ]
    assert rows[42].holders == ("2",)
    assert rows[42].time == pytest.approx(42 / toy.FPS)
    assert rows[58].box == pytest.approx(toy.BALL_AT_THE_END, abs=3)


def test_cutting_the_video_changes_no_live_row(game):
    whole = track(game, live=True)
    for end in (18, 40):
        assert track(game, live=True, end=end).frames == whole.frames[:end]


def test_live_rows_begin_at_the_frame_pointed_at(game):
    result = track(game, live=True, frame=3, end=10)
    assert [frame.index for frame in result.frames] == list(range(3, 10))


def test_frames_before_the_one_pointed_at_are_tracked_backwards(game):
    result = track(game, toy.BALL_AT_THE_END, frame=75)
    rows = list(result.rows())
    assert [row.frame for row in rows] == list(range(toy.LENGTH))
    assert rows[40].state is State.CARRIED
    assert rows[25].box == pytest.approx(toy.BALL, abs=3)
    assert rows[0].state is State.VISIBLE
    # Both directions found the cup, and it has one number.
    assert (list(result.frames[76].holders), rows[40].holders) == (["2"], ("2",))


def test_a_named_holder_keeps_its_name_in_both_directions(game):
    holders = {"cup": toy.cup_box(75)}
    result = track(game, toy.BALL_AT_THE_END, frame=75, holders=holders)
    assert result.frames[40]["1"].holders == ("cup",)
    assert result.frames[79].holders["cup"] == pytest.approx(toy.cup_box(79), abs=1)
    assert result.targets == ("1",)


def test_boxes_and_points_make_several_targets(game):
    result = track(game, {"2": toy.BALL}, point=(146, 26), live=True, end=30)
    assert result.targets == ("2", "1")
    assert result.frames[-1]["1"].box == pytest.approx(toy.GREEN, abs=1)
    assert result.frames[-1]["2"].holders == ("3",)


def test_a_correction_reaches_the_reasoner_and_the_source(game):
    result = track(game, live=True, end=12, corrections=[Correction(1, 4, toy.GREEN)])
    assert result.frames[3]["1"].box == pytest.approx(toy.BALL, abs=1)
    assert result.frames[11]["1"].box == pytest.approx(toy.GREEN, abs=1)


def test_stored_sightings_give_the_same_rows_again(game, tmp_path):
    result = track(game, {"ball": toy.BALL_AT_THE_END}, frame=75)
    result.save_sightings(tmp_path / "seen.jsonl")
    assert stillthere.reason(tmp_path / "seen.jsonl").frames == result.frames
    live = track(game, {"ball": toy.BALL_AT_THE_END}, frame=75, live=True)
    assert stillthere.reason(result, live=True).frames == live.frames


def test_a_correction_needs_no_second_look_at_the_video(game):
    mended = stillthere.reason(track(game), corrections=[Correction(1, 40)])
    assert mended.frames[40]["1"].box is None
    with pytest.raises(InputError, match="target 7"):
        stillthere.reason(mended, corrections=[Correction(7, 40)])


def test_hindsight_in_windows_agrees_with_hindsight_at_once(tmp_path, monkeypatch):
    video = toy.write_video(tmp_path / "long.mp4", 330)
    at_once = track(video, [toy.BALL, toy.GREEN])
    monkeypatch.setattr(hindsight, "WINDOW_FRAMES", 50)
    monkeypatch.setattr(hindsight, "MARGIN_FRAMES", 30)
    in_windows = stillthere.reason(at_once)
    for whole, part in zip(at_once.rows(), in_windows.rows(), strict=True):
        assert (part.frame, part.target, part.state) == (whole.frame, whole.target, whole.state)
        assert part.box == pytest.approx(whole.box, abs=0.5)


def test_an_absence_too_long_for_memory_keeps_its_live_rows(game, monkeypatch):
    live = track(game, live=True)
    monkeypatch.setattr(hindsight, "WINDOW_FRAMES", 10)
    monkeypatch.setattr(hindsight, "LONGEST_ABSENCE_FRAMES", 20)
    result = stillthere.reason(live)
    assert len(result.frames) == toy.LENGTH
    assert result.frames[25:55] == live.frames[25:55]


def test_output_comes_with_its_meta_and_nothing_else(game, tmp_path):
    track(game, end=5, output=tmp_path / "ball.csv")
    assert sorted(file.name for file in tmp_path.iterdir()) == ["ball.csv", "ball.meta.json"]
    meta = json.loads((tmp_path / "ball.meta.json").read_text())
    assert (meta["version"], meta["mode"], meta["source"]) == (1, "hindsight", str(game))
    assert (meta["complete"], meta["models"]) == (True, {"colours": "1"})
    assert meta["settings"]["objects"][0]["box"] == list(toy.BALL)


def test_a_result_can_go_to_another_process(game):
    result = track(game, end=5)
    assert list(pickle.loads(pickle.dumps(result)).rows()) == list(result.rows())


def test_a_box_over_the_edge_is_cut_to_the_picture(game):
    result = track(game, (130, -5, 162, 50), end=1)
    assert result.meta["settings"]["objects"][0]["box"] == [130, 0, 160, 50]
