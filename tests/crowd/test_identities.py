"""One id for each object: small and fast, boxed twice, missed for a while, or counted."""

import numpy as np
import pytest
from support.boxes import MODES, SIZE, course, detect, follow, ids_of, shell_game

import stillthere
from stillthere import Box
from stillthere.reasoning.crowd import windows


def bouncing(side, step, start=0, top=20, height=440):
    def fold(way, span):
        return span - abs(way % (2 * span) - span)

    return lambda frame: Box.around(
        20 + fold(start + 0.9 * step * frame, 600),
        top + fold(0.43 * step * frame, height),
        side,
        side,
    )


@MODES
@pytest.mark.parametrize("drop", [0, 0.1])
@pytest.mark.parametrize(
    ("side", "step", "fps"), [(5, 18, 60), (8, 45, 30), (12, 70, 25), (6, 60, 120), (20, 90, 8)]
)
def test_a_small_fast_ball_has_one_id(tmp_path, live, side, step, fps, drop):
    frames = detect(70, {"ball": bouncing(side, step)}, jitter=0.4, drop=drop, seed=step)
    result = follow(tmp_path, frames, live=live, fps=fps)
    assert ids_of(result, frames, "ball") == ({"1"}, 0)
    assert len(result.targets) == 1


@MODES
def test_two_fast_balls_among_players_keep_their_ids(tmp_path, live):
    balls = {"ball1": bouncing(8, 35, height=150), "ball2": bouncing(8, 28, 500, 300, 150)}
    players = {
        f"player{n}": course(40, 100, (0, 90 * n, 240), (60, 90 * n + 60, 230)) for n in range(1, 6)
    }
    frames = detect(60, players | balls, jitter=0.4)
    result = follow(tmp_path, frames, labelled=True, live=live)
    assert [len(ids_of(result, frames, name)[0]) for name in balls] == [1, 1]
    assert len(result.targets) == 7


@MODES
@pytest.mark.parametrize("spells", [[(0, 9), (40, 45)], [(15, 70)], [(0, 90)]])
@pytest.mark.parametrize(("growth", "step"), [(1.0, 0), (1.1, 3), (0.92, 5)])
def test_two_boxes_of_different_classes_are_one_object(tmp_path, live, spells, growth, step):
    frames = detect(
        90, {"car": course(80, 50, (0, 90, 200), (90, 90 + 90 * step, 200))}, jitter=0.5
    )
    for first, last in spells:
        for found in frames[first:last]:
            found["truck"] = found["car"].grown(growth)
    for found in frames[50:53]:
        found["truck"] = found.pop("car")
    result = follow(tmp_path, frames, labelled=True, live=live)
    assert [(row.target, row.state) for row in result.rows()] == [("1", "visible")] * 90


@MODES
@pytest.mark.parametrize(
    ("width", "height", "speed", "fps"),
    [(70, 35, 100, 30), (24, 24, 170, 60), (30, 80, 40, 10), (14, 10, 60, 24), (50, 50, 0, 16)],
)
def test_a_lone_steady_object_keeps_its_box_through_a_gap(
    tmp_path, live, width, height, speed, fps
):
    thing = course(width, height, (0, 50, 200), (4 * fps, 50 + 4 * speed, 200 + speed / 2))
    frames, gap = detect(3 * fps, {"it": thing}, jitter=0.01 * height), range(fps, fps * 5 // 2)
    frames = [{} if frame in gap else found for frame, found in enumerate(frames)]
    result = follow(tmp_path, frames, live=live, fps=fps)
    assert ids_of(result, frames, "it") == ({"1"}, 0)
    for frame in gap:
        (row,) = result.frames[frame].rows
        assert row.state == "occluded"
        assert thing(frame).grown(1.5).contains(*row.box.center)


@MODES
def test_only_what_was_measured_is_visible(tmp_path, live):
    path = tmp_path / "boxes.csv"
    rows = (f"{frame},7,10,10,50,50" for frame in (40, 41, 42, 44, 45))
    path.write_text("\n".join(["frame,id,x1,y1,x2,y2", "0,,,,,", *rows, "60,,,,,"]))
    result = stillthere.track_detections(path, fps=30, live=live)
    assert [row.frame for row in result.rows() if row.state == "visible"] == [40, 41, 42, 44, 45]


@MODES
@pytest.mark.parametrize(("fps", "away_s", "back_at"), [(5, 70, 400), (15, 2, 400), (10, 12, 60)])
def test_a_counted_object_is_outside_until_it_returns(tmp_path, live, fps, away_s, back_at):
    back = 30 + away_s * fps
    keys = (0, 480, 400), (30, 680, 400), (back, 680, back_at), (back + 30, 480, back_at)
    frames = detect(
        back + 30, {"stayer": course(36, 30, (0, 100, 100)), "bird": course(36, 30, *keys)}
    )
    result = follow(tmp_path, frames, live=live, fps=fps, count=2)
    (bird,), missed = ids_of(result, frames, "bird")
    assert (len(result.targets), missed <= 2) == (2, True)
    assert {frame[bird].state for frame in result.frames[30:back]} == {"outside"}


@MODES
def test_of_two_that_are_away_size_tells_which_returns(tmp_path, live):
    things = {
        "small": course(24, 24, (0, 540, 100), (20, 700, 100), (150, 700, 240), (180, 400, 240)),
        "large": course(60, 60, (0, 540, 380), (20, 700, 380), (100, 700, 240), (130, 200, 240)),
    }
    frames = detect(180, things)
    result = follow(tmp_path, frames, live=live, fps=10, count=2)
    assert sorted([*ids_of(result, frames, name)[0]] for name in things) == [["1"], ["2"]]


@MODES
def test_a_counted_object_that_slips_out_of_a_shelter_is_found_again(tmp_path, live):
    frames = detect(30, {"mouse": course(30, 24, (0, 150, 240), (30, 340, 240))})[:24] + [{}] * 80
    frames += [{"mouse": Box.around(560, 60, 30, 24)}] * 10
    result = follow(
        tmp_path, frames, live=live, fps=10, count=1, shelters={"nest": (280, 180, 400, 300)}
    )
    assert result.frames[70]["1"].holders == ("nest",)
    assert [(row.target, row.state) for row in result.frames[-1].rows] == [("1", "visible")]


@MODES
@pytest.mark.parametrize("seed", range(3))
def test_false_boxes_and_misses_never_make_more_ids_than_the_count(tmp_path, live, seed):
    random = np.random.default_rng(seed)
    mice = {
        f"mouse{n}": course(
            30, 24, *((40 * k, random.uniform(40, 600), 80 + 160 * n) for k in range(9))
        )
        for n in range(3)
    }
    frames = detect(300, mice, jitter=1, drop=0.1, seed=seed)
    for frame, found in enumerate(frames):
        if frame > 5 and random.random() < 0.1:
            found["speck"] = Box.around(*random.uniform(20, 460, 2), *random.uniform(8, 60, 2))
        if 100 < frame < 180:
            found.pop("mouse1", None)
    result = follow(tmp_path, frames, live=live, fps=10, count=3)
    assert len(result.targets) == 3
    assert [len(ids_of(result, frames, name)[0]) for name in mice] == [1, 1, 1]


def test_hindsight_does_not_depend_on_where_its_windows_end(tmp_path, monkeypatch):
    frames = detect(190, shell_game(), jitter=0.5, drop=0.05)
    for frame, found in enumerate(frames):
        if frame % 50 < 35:
            found["walker"] = Box.around(30 + 3 * frame, 60, 30, 60)
    results = []
    for chunk_s in (1000, windows.MARGIN_S):
        monkeypatch.setattr(windows, "CHUNK_S", chunk_s)
        results.append(follow(tmp_path, frames, labelled=True, fps=8, size=SIZE))
    for whole, cut in zip(*(result.rows() for result in results), strict=True):
        assert (whole.target, whole.state, whole.holders) == (cut.target, cut.state, cut.holders)
        assert whole.box == pytest.approx(cut.box, abs=0.5)
